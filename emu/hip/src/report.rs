//! What the library prints, and how `isakit exec` learns of a failure.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Write;
use std::sync::Mutex;

use isakit_emu::Error;

use crate::handles::lock;
use crate::status::Code;

/// Prints a message on standard error, in one piece.
pub fn print(message: impl Display) {
    // The message can quote an input, whose control characters must not reach the terminal.
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    _ = std::io::stderr().write_all(format!("{message}\n").replace(is_unsafe, "\u{fffd}").as_bytes());
}

/// Prints a message unless it has been printed before.
pub fn once(message: String) {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if lock(&PRINTED).insert(message.clone()) {
        print(message);
    }
}

/// Prints a message, and makes `isakit exec` fail whatever the program's own status is.
pub fn fail(message: impl Display) {
    print(message);
    if let Some(path) = std::env::var_os("ISAKIT_FAILURE_FILE") {
        _ = std::fs::File::create(path);
    }
}

/// Names something that the library cannot do, and gives the code for that.
pub fn unsupported(what: impl Display) -> Code {
    once(format!("isakit: {what} is not supported"));
    Code::NotSupported
}

/// Prints the cause of an error whose code says too little, and gives the code.
pub fn explain(what: &str, error: &Error) -> Code {
    once(format!("isakit: cannot {what}: {error}"));
    error.into()
}

/// Writes a kernel's text through C's streams, which keeps it in order with the program's own.
#[allow(unsafe_code, reason = "C's buffers are only reached through C")]
pub fn kernel_output(stream: isakit_emu::Stream, text: &[u8]) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
        static stderr: *mut libc::FILE;
    }
    // SAFETY: C's standard streams last as long as the process, and lock themselves.
    unsafe {
        let file = if matches!(stream, isakit_emu::Stream::Out) { stdout } else { stderr };
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), file);
        libc::fflush(file);
    }
}
