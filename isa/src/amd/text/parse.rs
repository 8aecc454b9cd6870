//! Finds the forms that a mnemonic can mean, and picks the first that accepts the rest of the text.

use core::ops::Range;

use super::cursor::{Cursor, lower_case};
use super::error::{Cause, ParseError};
use super::link;
use super::matcher::Matcher;
use super::tables::{Format, NONE, Op, Tables};
use crate::amd::{Architecture, Instruction, Processor, WaveSize};

/// The rank of the second half of a dual issue.
pub(super) const SECOND_HALF: u8 = u8::MAX;
const LONGEST_MNEMONIC: usize = 64;

/// An instruction that was read from text.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Parsed {
    /// The instruction. The place of a fixup holds 0.
    pub instruction: Instruction,
    /// An expression in it whose value is not known yet.
    pub fixup: Option<Fixup>,
}

/// An expression that the caller must evaluate and put in the instruction, whose size will not change.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fixup {
    /// Where its value goes.
    pub kind: FixupKind,
    /// Its bytes in the text.
    pub span: Range<usize>,
}

/// Where the value of a [`Fixup`] goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FixupKind {
    /// In the literal: the last four bytes.
    Literal,
    /// In a 64-bit literal of CDNA 5: the last eight bytes.
    Literal64,
    /// In the target of a branch, through [`Instruction::set_branch_offset`].
    Branch,
}

/// Reads one instruction in LLVM's syntax, without labels or comments around it.
///
/// `symbols` gives the value of a name, or `None` for one that is undefined or is an address. Such a
/// name can stand where a literal or a branch target can, and gives a [`Fixup`].
pub fn parse(
    architecture: &'static Architecture,
    wave_size: WaveSize,
    text: &str,
    symbols: &dyn Fn(&str) -> Option<i64>,
) -> Result<Parsed, ParseError> {
    let mut cursor = Cursor { text, position: 0 };
    let mnemonic = Mnemonic::read(architecture, &mut cursor)?;
    let mut matcher = Matcher::new(architecture, wave_size, cursor, symbols);
    let mut tried = None;
    loop {
        let untried = mnemonic.forms().filter(|(form, format)| Some((format.rank, *form)) > tried);
        match untried.min_by_key(|(_, format)| format.rank) {
            Some((form, format)) if format.rank != SECOND_HALF => {
                if let Some(parsed) = matcher.instruction(form, format) {
                    return match &parsed.fixup {
                        Some(Fixup { kind, span })
                            if *kind != FixupKind::Branch && mnemonic.has_word(&text[span.clone()]) =>
                        {
                            Err(ParseError::new(
                                span.clone(),
                                Cause::Plain("expected an operand before this modifier"),
                            ))
                        }
                        _ => Ok(parsed),
                    };
                }
                tried = Some((format.rank, form));
            }
            _ if tried.is_some() && !matcher.omits_implied => (matcher.omits_implied, tried) = (true, None),
            _ if tried.is_some() => return Err(matcher.error()),
            Some(_) => {
                return Err(mnemonic.error(Cause::Plain("this can only be the second half of a dual issue")));
            }
            None if mnemonic.suffix != NONE => {
                return Err(mnemonic.error(Cause::NoSuchForm(mnemonic.tables.string(mnemonic.suffix))));
            }
            None => return Err(mnemonic.error(Cause::Plain("this instruction has no assembly format"))),
        }
    }
}

/// Like [`parse`], but refuses the instructions that `processor` lacks.
pub fn parse_for(
    processor: Processor,
    wave_size: WaveSize,
    text: &str,
    symbols: &dyn Fn(&str) -> Option<i64>,
) -> Result<Parsed, ParseError> {
    let parsed = parse(processor.architecture(), wave_size, text, symbols)?;
    let Some(form) = processor.lacked_half(&parsed.instruction) else { return Ok(parsed) };
    let cause = match form.opcode().forms().any(|other| processor.has(other)) {
        true => Cause::LackingForm(processor.name(), form.encoding().name()),
        false => Cause::Lacking(processor.name()),
    };
    Err(Mnemonic::read(processor.architecture(), &mut Cursor { text, position: 0 })?.error(cause))
}

/// The name of an instruction, with the suffix that narrows its forms.
pub(super) struct Mnemonic {
    tables: &'static Tables,
    forms: Range<usize>,
    suffix: u16,
    span: Range<usize>,
}

impl Mnemonic {
    pub fn read(architecture: &'static Architecture, cursor: &mut Cursor<'_>) -> Result<Self, ParseError> {
        let tables = &architecture.syntax;
        cursor.peek();
        let (start, mut buffer, mut length) = (cursor.position, [0; LONGEST_MNEMONIC], 0);
        for &byte in cursor.rest().iter().take(LONGEST_MNEMONIC) {
            let lower @ 1.. = lower_case(byte) else { break };
            (buffer[length % LONGEST_MNEMONIC], length) = (lower, length + 1);
        }
        cursor.position += length;
        if length == 0 {
            return Err(ParseError::new(cursor.token(), Cause::Plain("expected an instruction")));
        }
        let lower = &buffer[..length];
        let split = |&suffix: &u16| {
            let ending = tables.string(suffix).as_bytes();
            // The last byte rules out most suffixes without a call to compare memory.
            Some((Some(lower).filter(|_| lower.last() == ending.last())?.strip_suffix(ending)?, suffix))
        };
        let (stem, suffix) = tables.suffixes.iter().find_map(split).unwrap_or((lower, NONE));

        let instructions = link::instruction_count(architecture);
        let named = |&row: &u16| match usize::from(row).checked_sub(instructions) {
            None => (link::name(architecture, row.into()), row),
            Some(alias) => (tables.string(tables.aliases[alias].1), tables.aliases[alias].0 as u16),
        };
        let (span, bucket) = (start..cursor.position, bucket(stem));
        let rows = &tables.mnemonics[tables.buckets[bucket].into()..tables.buckets[bucket + 1].into()];
        match rows.iter().map(named).find(|(name, _)| name.as_bytes() == stem) {
            Some((_, found)) => {
                Ok(Self { tables, forms: link::forms(architecture, found.into()), suffix, span })
            }
            None => {
                let error = ParseError::new(span, Cause::UnknownInstruction);
                Err(error.suggesting(
                    &cursor.text[start..][..stem.len()],
                    tables.mnemonics.iter().map(|row| named(row).0),
                ))
            }
        }
    }

    pub fn forms(&self) -> impl Iterator<Item = (usize, &'static Format)> {
        let all = self.forms.clone().filter_map(|form| Some((form, self.tables.format(form)?)));
        all.filter(|(_, format)| self.suffix == NONE || self.suffix == format.suffix)
    }

    /// Whether `word` is a modifier in any form of the instruction. If so, it is not taken for a symbol.
    fn has_word(&self, word: &str) -> bool {
        let mut formats = self.forms.clone().filter_map(|form| self.tables.format(form));
        formats.any(|format| has_word(self.tables, format.body, word))
    }

    pub fn error(&self, cause: Cause) -> ParseError {
        ParseError::new(self.span.clone(), cause)
    }
}

fn has_word(tables: &Tables, node: u16, word: &str) -> bool {
    let node = tables.node(node);
    let is_it = |string| tables.string(string).eq_ignore_ascii_case(word);
    let is_in_any = |children: &[u16]| children.iter().any(|&child| has_word(tables, child, word));
    match node.0 {
        Op::Text => is_it(node.1),
        // Shorter names, such as the `x` of an attribute, are parts of words.
        Op::Names => word.contains('_') && tables.names(node.2).iter().any(|name| is_it(name.1)),
        Op::Sequence | Op::Choice => is_in_any(tables.children(node)),
        Op::List | Op::NonEmptyList => is_in_any(tables.list(node).2),
        _ => false,
    }
}

/// The same hash as `isakit_grammar::syntax::tables::bucket`.
#[inline]
fn bucket(name: &[u8]) -> usize {
    let hash = name.iter().fold(0u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
    (hash.wrapping_mul(0x9e37_79b1) >> 23) as usize
}
