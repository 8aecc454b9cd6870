//! From the text of a module to its words.

use std::fmt::Display;

use isakit_isa::spirv::text::{Expected, Ids, Role};
use isakit_isa::spirv::{
    Category, Fault, IdInfo, Instruction, InstructionSet, Module, NumberType, Operand, OperandKind,
    SpirvVersion, Tables, Unknown,
};

use super::error::{quoted, unknown};
use super::header::Header;
use super::ids::IdMap;
use super::lexer::{Lexer, Token, is_line_break, parse_string};
use super::number::{parse_integer, parse_number};
use super::numbering::Numbering;
use super::{Error, OPCODE_PREFIX, UNKNOWN_OPCODE};

/// Assembles modules as `spirv-as --preserve-numeric-ids` does.
///
/// The header comes from the comments that a disassembly starts with. Without them, a module has
/// the newest version and the generator 0.
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct Assembler {
    version: Option<SpirvVersion>,
    big_endian: bool,
    tables: Tables,
}

impl Assembler {
    /// An assembler that writes little-endian modules.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the version in the module's header, overriding any that the text gives.
    pub fn version(self, version: SpirvVersion) -> Self {
        Self { version: Some(version), ..self }
    }

    /// Whether words are written with their highest byte first.
    pub fn big_endian(self, big_endian: bool) -> Self {
        Self { big_endian, ..self }
    }

    /// Uses these grammars instead of the built-in ones.
    pub fn tables(self, tables: Tables) -> Self {
        Self { tables, ..self }
    }

    /// The module that `text` describes. `%7` is the id 7, and a named id gets the lowest free number.
    /// The text is UTF-8, or UTF-16 with a byte order mark.
    pub fn assemble(self, text: &[u8]) -> Result<Vec<u8>, Error> {
        // A string may hold bytes that are not UTF-8, and the module must keep them.
        let (decoded, encoding, is_malformed) = encoding_rs::UTF_8.decode(text);
        let text = if is_malformed && encoding == encoding_rs::UTF_8 { text } else { decoded.as_bytes() };
        if super::is_module(text) {
            return Err(Error::in_text(text, 0, "this is a binary module, and not its text"));
        }
        let header = Header::from_comments(text, self.tables)?;
        let mut parser = Parser {
            text,
            lexer: Lexer::new(text),
            words: vec![0; Module::HEADER_WORDS],
            numbering: Numbering::new(text, header.bound),
            core: self.tables.core(),
            ids: Ids::new(IdMap::new(text.len()), self.tables),
            expected: Expected::new(&[]),
        };
        while !parser.lexer.peek().is_end() {
            parser.statement()?;
        }
        let (version, bound) = (self.version.unwrap_or(header.version), parser.numbering.bound);
        let mut words = parser.words;
        words[..Module::HEADER_WORDS].copy_from_slice(&Header { version, bound, ..header }.words());
        let bytes = |word: u32| if self.big_endian { word.to_be_bytes() } else { word.to_le_bytes() };
        Ok(words.into_iter().map(bytes).collect::<Vec<_>>().into_flattened())
    }
}

struct Parser<'a> {
    text: &'a [u8],
    lexer: Lexer<'a>,
    words: Vec<u32>,
    numbering: Numbering<'a>,
    core: &'static InstructionSet,
    ids: Ids<IdMap<IdInfo>>,
    expected: Expected,
}

/// The instruction that is being assembled.
struct Current {
    instruction: &'static Instruction,
    /// The position of its first operand in the module's words.
    start: usize,
}

/// What is wrong with an operand.
struct Cause(String);

impl From<String> for Cause {
    fn from(cause: String) -> Self {
        Self(cause)
    }
}

impl From<Fault> for Cause {
    fn from(fault: Fault) -> Self {
        Self(fault.to_string())
    }
}

impl<'a> Parser<'a> {
    fn error(&self, token: Token<'_>, cause: impl Display) -> Error {
        Error::in_text(self.text, token.offset, cause)
    }

    fn statement(&mut self) -> Result<(), Error> {
        let first = self.lexer.take();
        if first.text.starts_with(b"!") {
            self.raw(first)?;
            return self.raw_operands();
        }
        if first.text == UNKNOWN_OPCODE {
            return self.unknown_instruction(first);
        }
        let (result, opcode) = if self.lexer.peek().text == b"=" {
            self.lexer.take();
            (Some(first), self.lexer.take())
        } else {
            (None, first)
        };
        let instruction = self.core.instruction_named(opcode.as_str()).ok_or_else(|| match opcode.text {
            [] => self.error(first, "the text ends before the instruction that defines this"),
            [b'%', ..] if result.is_none() => self.error(
                opcode,
                format_args!("{} is one operand too many, or lacks its `=`", quoted(opcode.text)),
            ),
            name => self.error(opcode, unknown(name, "an instruction", names_of(self.core))),
        })?;
        let name = instruction.name();
        match (instruction.has_result(), result) {
            (true, None) => {
                Err(self.error(opcode, format_args!("{name} has a result: write `%name = {name}`")))
            }
            (false, Some(result)) => Err(self.error(result, format_args!("{name} has no result"))),
            _ => self.instruction(instruction, opcode, result),
        }
    }

    fn instruction(
        &mut self,
        instruction: &'static Instruction,
        opcode: Token<'a>,
        result: Option<Token<'a>>,
    ) -> Result<(), Error> {
        let text = self.text;
        let fault = |token: Token<'_>, cause: String| {
            Error::in_text(text, token.offset, format_args!("{}: {cause}", instruction.name()))
        };
        self.words.push(0);
        let current = Current { instruction, start: self.words.len() };
        let (mut result_id, mut is_raw) = (None, false);
        self.expected = Expected::new(instruction.operands());
        while let Some(next) = self.expected.peek() {
            if let (Category::Result, Some(result)) = (next.kind().category(), result) {
                let id = self.numbering.id(result.text).map_err(|cause| fault(result, cause))?;
                self.words.push(id);
                result_id = Some(result);
                self.expected.take().map_err(|cause| fault(result, cause.to_string()))?;
            } else if (self.lexer.is_between_instructions() && !self.is_misspelt_operation(next, opcode))
                || (is_raw && result.is_some() == result_id.is_some())
            {
                break;
            } else if let Some(operand) =
                self.expected.take().map_err(|cause| fault(opcode, cause.to_string()))?
            {
                let token = self.lexer.take();
                is_raw |= token.text.starts_with(b"!");
                if is_raw {
                    self.raw(token)?;
                } else {
                    self.operand(&current, operand, token).map_err(|Cause(cause)| fault(token, cause))?;
                }
            }
        }
        // After a raw word, the grammar no longer says what follows.
        if is_raw {
            self.raw_operands()?;
        } else {
            self.expected.finish().map_err(|cause| fault(opcode, cause.to_string()))?;
        }
        let operands = &self.words[current.start..];
        let count = u16::try_from(1 + operands.len()).map_err(|_| {
            fault(opcode, format!("has {} words, and the limit is {}", 1 + operands.len(), u16::MAX))
        })?;
        if let Some(token) = result_id {
            self.ids.define(instruction, operands).map_err(|cause| fault(token, cause.to_string()))?;
        }
        self.words[current.start - 1] = u32::from(count) << 16 | instruction.opcode();
        let next = self.lexer.peek();
        if !self.lexer.is_between_instructions() && !next.text.starts_with(b"!") && self.continues(opcode) {
            return Err(fault(next, format!("{} is one operand too many", quoted(next.text))));
        }
        Ok(())
    }

    /// Whether the next token is an opcode that was written with its `Op` by mistake. That is so if `next`
    /// expects an opcode operand and the token is on the same line as `opcode`. The token is then that
    /// operand, and not the start of the next instruction.
    fn is_misspelt_operation(&self, next: &Operand, opcode: Token<'_>) -> bool {
        matches!(next.kind().category(), Category::Opcode)
            && self.lexer.peek().is_opcode()
            && self.continues(opcode)
    }

    /// Whether the next token is on the line of `token`.
    fn continues(&self, token: Token<'_>) -> bool {
        !self.text[token.offset..self.lexer.peek().offset].iter().any(is_line_break)
    }

    fn operand(&mut self, current: &Current, operand: &Operand, token: Token<'a>) -> Result<(), Cause> {
        let kind = operand.kind();
        let context = || self.ids.context(current.instruction, &self.words[current.start..]);
        let word = match kind.category() {
            Category::Reference | Category::ResultType => self.numbering.id(token.text)?,
            Category::Integer => return self.number(context().integer_type()?, token),
            Category::Float => return self.number(Some(NumberType::SINGLE), token),
            Category::Typed => return self.number(context().literal_type()?, token),
            Category::String if token.text.starts_with(b"\"") => {
                return Ok(parse_string(token.text, &mut self.words).map_err(str::to_owned)?);
            }
            Category::String => {
                return Err(format!("{} is not a string in double quotes", quoted(token.text)).into());
            }
            Category::Value => {
                let enumerant = kind
                    .enumerant_named(token.as_str())
                    .ok_or_else(|| unknown_enumerant(kind, token.text))?;
                self.expected.insert(enumerant.parameters())?;
                enumerant.value()
            }
            Category::Mask => {
                let mask = kind.parse(token.as_str()).ok_or_else(|| {
                    let bad = token.as_str().split('|').find(|name| kind.enumerant_named(name).is_none());
                    unknown_enumerant(
                        kind,
                        bad.filter(|name| !name.is_empty()).map_or(token.text, str::as_bytes),
                    )
                })?;
                self.expected.insert_mask(kind, mask)?;
                mask
            }
            Category::Opcode => {
                let operation = self.core.instruction_named(&format!("{OPCODE_PREFIX}{}", token.as_str()));
                let operation = operation.ok_or_else(|| unknown_operation(self.core, token))?;
                self.expected.insert_operation(operation)?;
                operation.opcode()
            }
            Category::ExtendedInstruction => {
                let import = context().import()?.ok_or(Fault::NotImported)?;
                match import.set.and_then(|set| set.instruction_named(token.as_str())) {
                    Some(extended) => {
                        self.expected.insert_extended(extended, import.is_non_semantic)?;
                        extended.opcode()
                    }
                    None if import.is_non_semantic && token.text.first().is_some_and(u8::is_ascii_digit) => {
                        return self.number(Some(NumberType::WORD), token);
                    }
                    None => return Err(unknown_extended(import.set, token).into()),
                }
            }
            _ => return Err(format!("its {operand} is not supported").into()),
        };
        self.words.push(word);
        Ok(())
    }

    fn number(&mut self, ty: Option<NumberType>, token: Token<'_>) -> Result<(), Cause> {
        let ty = ty.ok_or_else(|| Unknown::Definition.to_string())?;
        Ok(parse_number(ty, token.text, &mut self.words)?)
    }

    /// Assembles a token that needs no grammar: `!` and a word, an id, a string or a 32-bit number.
    fn raw(&mut self, token: Token<'a>) -> Result<(), Error> {
        let words = &mut self.words;
        let result = match token.text {
            [b'!', number @ ..] => parse_number(NumberType::WORD, number, words),
            [b'%', ..] => self.numbering.id(token.text).map(|id| words.push(id)),
            [b'"', ..] => parse_string(token.text, words).map_err(str::to_owned),
            number if number.contains(&b'.') => parse_number(NumberType::SINGLE, number, words),
            number @ [b'-' | b'+' | b'0'..=b'9', ..] => {
                parse_number(NumberType::Integer { bits: 32, signed: number[0] == b'-' }, number, words)
            }
            other => Err(format!("after a raw word, {} must be a number, a string or an id", quoted(other))),
        };
        result.map_err(|cause| self.error(token, cause))
    }

    fn raw_operands(&mut self) -> Result<(), Error> {
        while !self.lexer.is_between_instructions() {
            let token = self.lexer.take();
            self.raw(token)?;
        }
        Ok(())
    }

    fn unknown_instruction(&mut self, first: Token<'a>) -> Result<(), Error> {
        let [open, opcode, comma, count, close] = [(); 5].map(|()| self.lexer.take().text);
        let numbers = parse_integer(opcode, 16, false).zip(parse_integer(count, 16, false));
        let (b"(", b",", b")", Some((opcode, count))) = (open, comma, close, numbers) else {
            return Err(self.error(first, "expected `(opcode, word count)` after this"));
        };
        let start = self.words.len();
        self.words.push((count << 16 | opcode) as u32);
        self.raw_operands()?;
        match self.words.len() - start {
            actual if actual as u64 == count => Ok(()),
            actual => Err(self
                .error(first, format_args!("the word count is {count}, but the instruction has {actual}"))),
        }
    }
}

fn names_of(set: &'static InstructionSet) -> impl Iterator<Item = &'static str> {
    set.instructions().iter().map(Instruction::name)
}

/// The error for an unknown operation of a specialization constant. Such an operation is written without its
/// `Op`.
fn unknown_operation(core: &'static InstructionSet, token: Token<'_>) -> String {
    const WHAT: &str = "an instruction without its `Op`";
    if let Some(bare) = core.instruction_named(token.as_str()).and(token.as_str().strip_prefix(OPCODE_PREFIX))
    {
        return format!("{} is not {WHAT}; did you mean `{bare}`?", quoted(token.text));
    }
    let allowed = core.instructions().iter().filter(|known| known.role() == Role::ConstantOperation);
    unknown(token.text, WHAT, allowed.filter_map(|known| known.name().strip_prefix(OPCODE_PREFIX)))
}

fn unknown_extended(set: Option<&'static InstructionSet>, token: Token<'_>) -> String {
    match set {
        Some(set) => unknown(token.text, "an instruction of its set", names_of(set)),
        None => format!("{} is from a set whose import string no grammar has", quoted(token.text)),
    }
}

fn unknown_enumerant(kind: &OperandKind, name: &[u8]) -> String {
    unknown(
        name,
        &format!("a name of {}", kind.name()),
        kind.enumerants().iter().map(|enumerant| enumerant.name()),
    )
}
