//! From a module to its text.

use isakit_isa::spirv::{Module, ModuleInstruction, Tables, Unknown, Value};

use super::header::{self, Header};
use super::ids::IdMap;
use super::names::Names;
use super::number::{print_integer, print_number, print_words};
use super::{Error, OPCODE_PREFIX, UNKNOWN_OPCODE};

/// The indentation that lines up the opcodes.
const INDENT: &[u8] = b"               ";

/// Prints modules as `spirv-dis` does. What the grammar lacks is printed as words, which assemble back.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Disassembler {
    raw_ids: bool,
    header: bool,
    indent: bool,
    tables: Tables,
}

/// The text of a module.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// One line for each instruction.
    pub text: Vec<u8>,
    /// One entry for each instruction that is printed as raw words, wholly or in part. It says what the
    /// grammar lacks.
    pub unknown: Vec<Error>,
}

impl Default for Disassembler {
    fn default() -> Self {
        Self::new()
    }
}

impl Disassembler {
    /// A disassembler that prints friendly names, the header and indentation.
    pub fn new() -> Self {
        Self { raw_ids: false, header: true, indent: true, tables: Tables::default() }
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

    /// Uses these grammars instead of the built-in ones.
    pub fn tables(self, tables: Tables) -> Self {
        Self { tables, ..self }
    }

    /// The text of a module in either byte order.
    pub fn disassemble(self, module: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(self.list(module)?.text)
    }

    /// Like [`Disassembler::disassemble`], but also reports the parts of the module that the grammar lacks.
    pub fn list(self, module: &[u8]) -> Result<Listing, Error> {
        let words = header::words(module)?;
        let module = Module::with_tables(&words, self.tables)?;
        let list = |numbered: &[u32]| {
            let names =
                if self.raw_ids { Names::raw() } else { Names::friendly(&module, words.len(), numbered) };
            let listing = Listing { text: Vec::with_capacity(12 * words.len()), unknown: Vec::new() };
            let mut printer = Printer { names, indent: self.indent, listing, unknown_words: Vec::new() };
            if self.header {
                Header::of(&module).print(&mut printer.listing.text);
            }
            for instruction in module.instructions(IdMap::new(words.len())) {
                printer.print(&instruction?)?;
            }
            Ok::<_, Error>(printer)
        };
        let printer = list(&[])?;
        if self.raw_ids || printer.unknown_words.is_empty() {
            return Ok(printer.listing);
        }
        // Any unknown word could be an id, and reassembly renumbers named ids. So list the module again, with
        // those ids printed as numbers.
        Ok(list(&printer.unknown_words)?.listing)
    }
}

struct Printer {
    names: Names,
    indent: bool,
    listing: Listing,
    unknown_words: Vec<u32>,
}

impl Printer {
    #[inline]
    fn print(&mut self, instruction: &ModuleInstruction<'_>) -> Result<(), Error> {
        let out = &mut self.listing.text;
        if self.indent {
            let used = instruction.result().map_or(0, |id| self.names.width(id) + "% = ".len());
            // A copy of a fixed size is much faster than one of just the size needed.
            out.extend_from_slice(INDENT);
            out.truncate(out.len() - used.min(INDENT.len()));
        }
        let Some(info) = instruction.info() else {
            let (opcode, words) = (instruction.opcode().0, instruction.words());
            out.extend_from_slice(UNKNOWN_OPCODE);
            out.extend_from_slice(format!("({opcode}, {})", words.len()).as_bytes());
            self.print_unknown(Unknown::Opcode(opcode), instruction.offset(), &words[1..], b"");
            return Ok(());
        };
        if let Some(id) = instruction.result() {
            print_value(Value::Id(id), &self.names, out);
            out.extend_from_slice(b" = ");
        }
        out.extend_from_slice(info.name().as_bytes());
        for operand in instruction.operands() {
            let operand = operand?;
            match operand.value {
                Value::Result(id) if Some(id) == instruction.result() => {}
                Value::Unknown(unknown) => {
                    self.print_unknown(unknown, operand.offset, operand.words, b"!");
                    return Ok(());
                }
                value => {
                    out.push(b' ');
                    print_value(value, &self.names, out);
                }
            }
        }
        out.push(b'\n');
        Ok(())
    }

    /// Ends the line with `words`, and a comment that says why they have no other spelling.
    #[cold]
    fn print_unknown(&mut self, unknown: Unknown, offset: usize, words: &[u32], prefix: &[u8]) {
        let out = &mut self.listing.text;
        out.extend(words.first().map(|_| b' '));
        print_words(words, prefix, out);
        out.extend_from_slice(format!("  ; {unknown}\n").as_bytes());
        self.listing.unknown.push(Error::at_word(offset, unknown));
        self.unknown_words.extend_from_slice(words);
    }
}

#[inline]
pub(super) fn print_value(value: Value<'_>, names: &Names, out: &mut Vec<u8>) {
    match value {
        Value::Id(id) | Value::Result(id) | Value::ResultType(id) => {
            out.push(b'%');
            names.print(id, out);
        }
        Value::Number(number) => print_number(number, out),
        Value::Operation(operation) => {
            out.extend_from_slice(operation.name().strip_prefix(OPCODE_PREFIX).unwrap_or_default().as_bytes())
        }
        Value::Extended(set, instruction) if set.is_numbered() => print_integer(instruction.opcode(), out),
        Value::Extended(_, instruction) => out.extend_from_slice(instruction.name().as_bytes()),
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
        Value::String(text) => {
            out.push(b'"');
            for byte in text.bytes() {
                if matches!(byte, b'"' | b'\\') {
                    out.push(b'\\');
                }
                out.push(byte);
            }
            out.push(b'"');
        }
        // Unknown words have no value of their own.
        _ => {}
    }
}
