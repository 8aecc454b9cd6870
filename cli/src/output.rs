//! Where commands put their results. The path `-` is standard output.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use isakit_grammar::output;

use crate::usage_error;

fn is_dash(path: &Path) -> bool {
    path == Path::new("-")
}

/// Fails if an output is one of the inputs, or if two outputs are one file.
pub fn distinct(
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> anyhow::Result<()> {
    let named = |path: &Path, standard: &str| if is_dash(path) { standard.into() } else { path.to_owned() };
    let outputs = Vec::from_iter(outputs.into_iter().map(|path| named(path.as_ref(), "/dev/stdout")));
    for input in inputs.into_iter().map(|path| named(path.as_ref(), "/dev/stdin")) {
        if let Some(same) = outputs.iter().find(|path| is_read(path, &input)) {
            return Err(usage_error(format!("the output {} is also an input", same.display())));
        }
    }
    for (index, path) in outputs.iter().enumerate() {
        if let Some(earlier) = outputs[..index].iter().find(|earlier| output::is_same(earlier, path)) {
            let (earlier, path) = (earlier.display(), path.display());
            return Err(usage_error(format!("the outputs {earlier} and {path} are one file")));
        }
    }
    Ok(())
}

/// Whether `path` is the file `input`, or a specification in the folder `input`.
fn is_read(path: &Path, input: &Path) -> bool {
    if input.is_file() {
        return output::is_same(path, input);
    }
    let ending = path.extension().unwrap_or_default();
    let is_spec = ["xml", "json", "gz", "zip"].iter().any(|known| ending.eq_ignore_ascii_case(known));
    is_spec
        && matches!((path.canonicalize(), input.canonicalize()), (Ok(path), Ok(folder)) if path.starts_with(&folder))
}

/// Writes one output, as [`write_all`] does.
pub fn write(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    write_all(&[(path, bytes)])
}

/// Writes each output, and replaces no file until all are written.
pub fn write_all(outputs: &[(&Path, &[u8])]) -> anyhow::Result<()> {
    let (printed, files): (Vec<_>, Vec<_>) = outputs.iter().copied().partition(|(path, _)| is_dash(path));
    for (_, bytes) in printed {
        Stdout.write_all(bytes).and_then(|()| Stdout.flush()).context("cannot write to standard output")?;
    }
    Ok(output::replace_all(&files)?)
}

/// Standard output for a command that does more than print. If the pipe is closed, further output is dropped,
/// so that the command runs to its end and exits with its own status.
pub struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(io::stdout().write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(io::stdout().flush(), ())
    }
}

fn unless_closed<T>(result: io::Result<T>, otherwise: T) -> io::Result<T> {
    result.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(otherwise) } else { Err(error) })
}

/// Treats a closed pipe as success. Use it only for a command that does all its checks first and then only
/// prints, since such a command leaves nothing else undone.
pub fn printed(result: anyhow::Result<()>) -> anyhow::Result<()> {
    result.or_else(|error| {
        let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
        if causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe) { Ok(()) } else { Err(error) }
    })
}
