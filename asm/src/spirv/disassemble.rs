//! From a module to its text.

use super::Error;
use super::header::{self, Header};
use super::ids::string_bytes;
use super::names::Names;
use super::reader::{Parsed, Reader, Value};

/// Opcodes line up after this.
const INDENT: &[u8] = b"               ";

/// Prints modules as `spirv-dis` does.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Disassembler {
    raw_ids: bool,
    header: bool,
    indent: bool,
}

impl Default for Disassembler {
    fn default() -> Self {
        Self::new()
    }
}

impl Disassembler {
    /// With friendly names, the header and indentation.
    pub fn new() -> Self {
        Self { raw_ids: false, header: true, indent: true }
    }

    /// Whether ids are numbers, as in the module, instead of names. Only numbers assemble back to
    /// the same words.
    pub fn raw_ids(self, raw_ids: bool) -> Self {
        Self { raw_ids, ..self }
    }

    /// Whether the module's header comes first, as comments.
    pub fn header(self, header: bool) -> Self {
        Self { header, ..self }
    }

    /// Whether opcodes line up.
    pub fn indent(self, indent: bool) -> Self {
        Self { indent, ..self }
    }

    /// The text of a module in either byte order.
    pub fn disassemble(self, module: &[u8]) -> Result<Vec<u8>, Error> {
        let words = header::words(module)?;
        let header = Header::read(&words)?;
        let names = if self.raw_ids { Names::raw() } else { Names::friendly(&words)? };
        let mut out = Vec::with_capacity(3 * module.len());
        if self.header {
            header.print(&mut out);
        }
        Reader::for_each(&words, |parsed| self.print(&parsed, &names, &mut out))?;
        Ok(out)
    }

    #[inline]
    fn print(self, parsed: &Parsed<'_, '_>, names: &Names, out: &mut Vec<u8>) {
        if self.indent {
            let used = parsed.result.map_or(0, |id| names.width(id) + "% = ".len());
            // A copy of a fixed size is much faster than one of just the size needed.
            out.extend_from_slice(INDENT);
            out.truncate(out.len() - used.min(INDENT.len()));
        }
        if let Some(id) = parsed.result {
            print_value(Value::Id(id), names, out);
            out.extend_from_slice(b" = ");
        }
        out.extend_from_slice(parsed.instruction.name().as_bytes());
        for &value in parsed.operands.iter().filter(|value| !matches!(value, Value::Result(_))) {
            out.push(b' ');
            print_value(value, names, out);
        }
        out.push(b'\n');
    }
}

#[inline]
pub(super) fn print_value(value: Value<'_>, names: &Names, out: &mut Vec<u8>) {
    match value {
        Value::Id(id) | Value::Result(id) => {
            out.push(b'%');
            names.print(id, out);
        }
        Value::Number(number_type, words) => number_type.print(words, out),
        Value::Name(name) => out.extend_from_slice(name.as_bytes()),
        Value::Enumerant(enumerant) => out.extend_from_slice(enumerant.name().as_bytes()),
        // Some masks have no name for 0.
        Value::Mask(kind, 0) => {
            out.extend_from_slice(kind.enumerant(0).map_or("!0", |none| none.name()).as_bytes())
        }
        Value::Mask(kind, mask) => {
            for bit in kind.bits(mask).flatten() {
                out.extend_from_slice(bit.name().as_bytes());
                out.push(b'|');
            }
            out.pop();
        }
        Value::String(words) => {
            out.push(b'"');
            for byte in string_bytes(words) {
                if matches!(byte, b'"' | b'\\') {
                    out.push(b'\\');
                }
                out.push(byte);
            }
            out.push(b'"');
        }
    }
}
