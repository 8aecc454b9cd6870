//! The values of `--arg`, and the files behind them.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, ensure};
use isakit_emu::{Buffer, Device, Module};

use super::array::{self, Shape};
use super::element::{Declared, Element, numpy_name};
use super::number::{self, integer};

pub const HELP: &str = "\
The kernel's next explicit argument:
  in:FILE              a buffer with the file's content
  out:FILE:BYTES       a buffer of zeros, written to the file afterwards
  out:FILE:f32x4x256   the same, sized as an array of this type and shape
  inout:FILE:OUTFILE   a buffer from one file, written to the other afterwards
  u32:7                a number: u8 to u64, i8 to i64, f16, bf16, f32 or f64
  bytes:HEX            a structure by value
  lds:BYTES            dynamic LDS, for a pointer to it or after the last argument
Files are raw little-endian, or NumPy's .npy and .npz. FILE.npz/NAME is one array of several,
and - is standard input or output.";

#[derive(Debug, Clone)]
pub enum Argument {
    In(PathBuf),
    Out(PathBuf, Size),
    InOut(PathBuf, PathBuf),
    Number(&'static Element, Vec<u8>),
    Value(isakit_emu::Argument),
}

#[derive(Debug, Clone)]
pub enum Size {
    Bytes(u64),
    Array(Shape),
}

/// Splits `FILE:OUTFILE`. Either name may contain colons, so the split is made where the first part names an
/// existing file.
fn two_files(text: &str) -> Result<Argument, String> {
    let splits = text.match_indices(':').map(|(at, _)| (&text[..at], &text[at + 1..]));
    let splits = Vec::from_iter(splits.filter(|(input, output)| !input.is_empty() && !output.is_empty()));
    let can_be_read = |input: &str| {
        let (file, member) = array::source(Path::new(input));
        input == "-" || file.exists() && !file.is_dir() && member.is_none_or(|name| !name.contains(':'))
    };
    let mut existing = splits.iter().filter(|(input, _)| can_be_read(input));
    match (existing.next().or(splits.first()), existing.next()) {
        (None, _) => Err("it must have the form inout:FILE:OUTFILE".to_owned()),
        (Some((input, output)), None) => Ok(Argument::InOut(input.into(), output.into())),
        (Some((one, _)), Some((other, _))) => {
            Err(format!("the input could be {one} or {other}; rename one of them"))
        }
    }
}

impl FromStr for Argument {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, value) =
            text.split_once(':').ok_or("it needs a kind and a value, as in u32:7 or in:FILE")?;
        Ok(match kind {
            "in" => Self::In(value.into()),
            "inout" => two_files(value)?,
            "out" => {
                let parts =
                    value.rsplit_once(':').filter(|(path, size)| !path.is_empty() && !size.is_empty());
                let (path, size) = parts.ok_or("it must have the form out:FILE:BYTES")?;
                let is_array = size.starts_with(char::is_alphabetic);
                Self::Out(
                    path.into(),
                    if is_array { Size::Array(size.parse()?) } else { Size::Bytes(integer(size)?) },
                )
            }
            "lds" => Self::Value(isakit_emu::Argument::Lds(integer(value)?)),
            "bytes" => Self::Value(isakit_emu::Argument::Bytes(
                hex::decode(value).map_err(|error| format!("bad hexadecimal bytes: {error}"))?,
            )),
            _ => match Element::named(kind).zip(number::bytes(kind, value)?) {
                Some((element, bytes)) => Self::Number(element, bytes),
                None => {
                    return Err(format!(
                        "`{kind}` is none of in, out, inout, bytes, lds, u8 to u64, i8 to i64, f16, bf16, f32 and f64"
                    ));
                }
            },
        })
    }
}

impl Argument {
    /// The file that it reads.
    pub fn input(&self) -> Option<&Path> {
        if let Self::In(path) | Self::InOut(path, _) = self { Some(path) } else { None }
    }

    /// The file that it writes.
    pub fn output(&self) -> Option<&Path> {
        if let Self::Out(path, _) | Self::InOut(_, path) = self { Some(path) } else { None }
    }

    /// Makes its buffer, if it has one, and checks its type against the one that the kernel declares.
    pub fn prepare(
        &self,
        device: &mut Device,
        declared: Option<&Declared>,
        outputs: &mut Vec<Output>,
    ) -> anyhow::Result<isakit_emu::Argument> {
        let (buffer, shape) = match self {
            Self::Value(value) => return Ok(value.clone()),
            Self::Number(element, bytes) => {
                if let Some(declared) = declared {
                    ensure!(
                        declared.takes_number(element),
                        "its type is {}, but it was given {element}",
                        declared.text
                    );
                }
                return Ok(isakit_emu::Argument::Bytes(bytes.clone()));
            }
            Self::In(path) | Self::InOut(path, _) => array::load(path, device)?,
            Self::Out(_, Size::Bytes(bytes)) => (device.allocate(*bytes)?, None),
            Self::Out(_, Size::Array(shape)) => (device.allocate(shape.bytes())?, Some(shape.clone())),
        };
        let element = shape.as_ref().map(|shape| &shape.element);
        if let Some(declared) = declared.filter(|declared| !declared.takes_buffer(element)) {
            let given = element
                .map_or("a buffer".to_owned(), |element| format!("an array of {}", numpy_name(element)));
            let path = self.input().or(self.output()).unwrap_or(Path::new(""));
            anyhow::bail!("its type is {}, but {} is {given}", declared.text, path.display());
        }
        if let Some(path) = self.output() {
            let flat = || Shape::flat(declared.and_then(Declared::pointee), buffer.len());
            outputs.push(Output::new(path, buffer, shape.unwrap_or_else(flat))?);
        }
        Ok(buffer.into())
    }
}

/// A buffer that goes to a file once the run has succeeded.
pub struct Output {
    path: PathBuf,
    buffer: Buffer,
    shape: Shape,
}

impl Output {
    /// Refuses a path that is sure to fail, so that no run is wasted.
    fn new(path: &Path, buffer: Buffer, shape: Shape) -> anyhow::Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        ensure!(
            folder.is_none_or(Path::is_dir),
            "cannot write {}: its folder does not exist",
            path.display()
        );
        ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        Ok(Self { path: path.to_owned(), buffer, shape })
    }

    /// Replaces no file unless all can be written.
    pub fn save_all(outputs: &[Self], device: &mut Device) -> anyhow::Result<()> {
        let mut contents = Vec::new();
        for Self { path, buffer, shape } in outputs {
            contents.push(array::encode(path, shape, device.read(*buffer)?)?);
        }
        let paths = outputs.iter().map(|output| output.path.as_path());
        crate::output::write_all(&Vec::from_iter(paths.zip(contents.iter().map(Vec::as_slice))))
    }
}

/// A device variable and a file.
#[derive(Debug, Clone)]
pub struct Global {
    name: String,
    pub path: PathBuf,
}

impl FromStr for Global {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, path) = text.split_once('=').ok_or("it must have the form NAME=FILE")?;
        Ok(Self { name: name.to_owned(), path: path.into() })
    }
}

impl Global {
    fn find(&self, module: &Module) -> anyhow::Result<Buffer> {
        Ok(module.variable(&self.name)?)
    }

    pub fn fill(&self, device: &mut Device, module: &Module) -> anyhow::Result<()> {
        let (variable, (content, _)) = (self.find(module)?, array::load(&self.path, device)?);
        let (name, path) = (&self.name, self.path.display());
        ensure!(
            content.len() == variable.len(),
            "`{name}` has {} bytes, but {path} has {}",
            variable.len(),
            content.len()
        );
        let bytes = device.read::<u8>(content)?;
        device.free(content);
        device.write(variable, &bytes).with_context(|| format!("cannot fill `{name}` from {path}"))
    }

    pub fn output(&self, module: &Module) -> anyhow::Result<Output> {
        let variable = self.find(module)?;
        Output::new(&self.path, variable, Shape::flat(None, variable.len()))
    }
}
