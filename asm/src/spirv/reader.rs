//! Splits a module into instructions and operands. No operand is read from outside its instruction.

use isakit_isa::spirv::{Category, Enumerant, Instruction, Operand, OperandKind, SET};

use super::Error;
use super::expected::{Expected, describe};
use super::header::HEADER_WORDS;
use super::ids::Ids;
use super::number::NumberType;

/// An operand, as read.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Result(u32),
    Id(u32),
    Number(NumberType, &'a [u32]),
    String(&'a [u32]),
    Enumerant(&'static Enumerant),
    /// Every bit has a name.
    Mask(&'static OperandKind, u32),
    /// The name of an inner instruction.
    Name(&'static str),
}

/// An instruction, as read.
pub(super) struct Parsed<'a, 'v> {
    pub instruction: &'static Instruction,
    pub result: Option<u32>,
    pub operands: &'v [Value<'a>],
}

pub(super) struct Reader<'a> {
    words: &'a [u32],
    ids: Ids,
    expected: Expected,
    values: Vec<Value<'a>>,
    result_type: u32,
    result: Option<u32>,
}

impl<'a> Reader<'a> {
    /// Calls `visit` for each instruction of a module whose header is sound.
    pub fn for_each(words: &'a [u32], mut visit: impl FnMut(Parsed<'a, '_>)) -> Result<(), Error> {
        let (ids, expected) = (Ids::new(words.len()), Expected::default());
        let mut reader = Self { words, ids, expected, values: Vec::new(), result_type: 0, result: None };
        let mut offset = HEADER_WORDS;
        while offset < words.len() {
            let (instruction, operands) = reader.frame(offset)?;
            reader.operands(instruction, operands).map_err(|(at, cause)| {
                let start = if at == 0 { String::new() } else { format!(" at word {offset}") };
                Error::at_word(offset + at, format_args!("{}{start}: {cause}", instruction.name()))
            })?;
            visit(Parsed { instruction, result: reader.result, operands: &reader.values });
            offset += 1 + operands.len();
        }
        Ok(())
    }

    /// The instruction at `offset`, and its words after the first.
    #[inline]
    fn frame(&self, offset: usize) -> Result<(&'static Instruction, &'a [u32]), Error> {
        let (count, opcode) = ((self.words[offset] >> 16) as usize, self.words[offset] & 0xffff);
        let unknown = || Error::at_word(offset, format_args!("the opcode {opcode} is unknown"));
        let instruction = SET.instruction(opcode).ok_or_else(unknown)?;
        let operands = self.words.get(offset + 1..offset + count).ok_or_else(|| {
            let (name, left) = (instruction.name(), self.words.len() - offset);
            match count {
                0 => Error::at_word(offset, format_args!("{name} has a word count of 0")),
                _ => Error::at_word(
                    offset,
                    format_args!("{name} has {count} words, but the module ends after {left}"),
                ),
            }
        })?;
        Ok((instruction, operands))
    }

    /// Reads the operands. A fault has its offset within the instruction.
    #[inline]
    fn operands(
        &mut self,
        instruction: &'static Instruction,
        words: &'a [u32],
    ) -> Result<(), (usize, String)> {
        self.expected.start(instruction.operands());
        self.values.clear();
        (self.result_type, self.result) = (0, None);
        let mut at = 0;
        while at < words.len() {
            let surplus =
                || (1 + at, format!("has {} words, but its operands end after {}", 1 + words.len(), 1 + at));
            let operand = self.expected.take().ok_or_else(surplus)?;
            let value = self.operand(instruction, operand, words, at).map_err(|cause| (1 + at, cause))?;
            at += match value {
                Value::Number(_, words) | Value::String(words) => words.len(),
                _ => 1,
            };
            self.values.push(value);
        }
        self.expected.finish().map_err(|cause| (0, cause))?;
        let define = |result| self.ids.define(instruction, self.result_type, result, words);
        self.result.map_or(Ok(()), define).map_err(|cause| (0, cause))
    }

    #[inline]
    fn operand(
        &mut self,
        instruction: &Instruction,
        operand: &Operand,
        words: &'a [u32],
        at: usize,
    ) -> Result<Value<'a>, String> {
        let (kind, word, rest) = (operand.kind(), words[at], &words[at..]);
        let cut_short = || format!("ends inside its {}", describe(operand));
        let number = |of: NumberType| {
            rest.get(..of.words()).map(|words| Value::Number(of, words)).ok_or_else(cut_short)
        };
        Ok(match kind.category() {
            Category::ResultType | Category::Result | Category::Reference if word == 0 => {
                return Err(format!("its {} is 0, which is not an id", describe(operand)));
            }
            Category::Reference => Value::Id(word),
            Category::ResultType => {
                self.result_type = word;
                Value::Id(word)
            }
            Category::Result => {
                self.result = Some(word);
                Value::Result(word)
            }
            Category::Integer => number(self.ids.integer_type(instruction, words)?)?,
            Category::Float => number(NumberType::SINGLE)?,
            Category::Typed => number(self.ids.literal_type(self.result_type)?)?,
            Category::String => {
                let last =
                    rest.iter().position(|word| word.to_le_bytes().contains(&0)).ok_or_else(cut_short)?;
                Value::String(&rest[..=last])
            }
            Category::Value => {
                let enumerant =
                    kind.enumerant(word).ok_or_else(|| format!("the {} {word} is unknown", kind.name()))?;
                self.expected.insert(enumerant.parameters());
                Value::Enumerant(enumerant)
            }
            Category::Mask => {
                self.expected
                    .insert_mask(kind, word)
                    .map_err(|bit| format!("the {} bit {bit:#x} is unknown", kind.name()))?;
                Value::Mask(kind, word)
            }
            Category::Opcode => {
                let operation =
                    SET.instruction(word).ok_or_else(|| format!("the opcode {word} is unknown"))?;
                self.expected.insert_operation(operation)?;
                Value::Name(operation.name().strip_prefix(super::OPCODE_PREFIX).unwrap_or(operation.name()))
            }
            Category::ExtendedInstruction => {
                let import = self.ids.set(&words[..at])?;
                match import.set.filter(|set| !set.is_numbered()).and_then(|set| set.instruction(word)) {
                    Some(extended) => {
                        self.expected.insert_extended(extended, import.is_non_semantic);
                        Value::Name(extended.name())
                    }
                    None if import.is_non_semantic => number(NumberType::WORD)?,
                    None => return Err(format!("its set has no instruction {word}")),
                }
            }
            _ => return Err(format!("its {} is not supported", describe(operand))),
        })
    }
}
