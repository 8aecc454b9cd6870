//! Splits an instruction into typed operands. No operand is read from outside its instruction.

use super::expected::Expected;
use super::{
    Category, Enumerant, Fault, Instruction, InstructionSet, LiteralString, ModuleInstruction, Number,
    NumberType, Operand, OperandKind, ReadError, Unknown, kinds, rows,
};

/// A placeholder for the operands of an unknown opcode.
static ANY_WORDS: [Operand; 1] = [rows::repeated(&kinds::LiteralInteger, "")];

/// An operand in a module.
///
/// The parameters of an enumerant, the parts of a pair and the operands of an inner instruction are each an
/// operand of their own.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct TypedOperand<'a> {
    /// Its kind and its name in the grammar.
    pub info: &'static Operand,
    /// The position of its first word in the module.
    pub offset: usize,
    /// Its words.
    pub words: &'a [u32],
    /// What they mean.
    pub value: Value<'a>,
}

/// What the words of an operand mean.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Value<'a> {
    /// The id of the type of the instruction's result.
    ResultType(u32),
    /// The id of the instruction's result.
    Result(u32),
    /// The id of another instruction's result.
    Id(u32),
    /// A number.
    Number(Number<'a>),
    /// A string.
    String(LiteralString<'a>),
    /// A value of the operand's kind.
    Enumerant(&'static Enumerant),
    /// Bits of this kind, all of which have names.
    Mask(&'static OperandKind, u32),
    /// The core instruction that a specialization constant applies.
    Operation(&'static Instruction),
    /// An instruction of an extended set. One of an unknown non-semantic set is a [`Value::Number`].
    Extended(&'static InstructionSet, &'static Instruction),
    /// All the remaining words of the instruction, which the grammar does not explain.
    Unknown(Unknown),
}

/// The iterator of [`ModuleInstruction::operands`].
#[derive(Debug, Clone)]
pub struct Operands<'a> {
    instruction: ModuleInstruction<'a>,
    expected: Expected,
    /// The position of the next word in the instruction. It is moved past the end when iteration is over.
    at: usize,
}

impl<'a> Iterator for Operands<'a> {
    type Item = Result<TypedOperand<'a>, ReadError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (start, at) = (self.instruction.offset(), self.at);
        let rest = self.instruction.words().get(at..)?;
        self.at = usize::MAX;
        let (offset, fault) = match rest {
            [] => (start, self.expected.finish().err()?),
            _ => match self.read(rest) {
                Ok((info, value)) => {
                    let words = match value {
                        Value::Number(Number { words, .. }) | Value::String(LiteralString(words)) => words,
                        Value::Unknown(_) => rest,
                        _ => &rest[..1],
                    };
                    if !matches!(value, Value::Unknown(_)) {
                        self.at = at + words.len();
                    }
                    return Some(Ok(TypedOperand { info, offset: start + at, words, value }));
                }
                Err(fault) => (start + at, fault),
            },
        };
        Some(Err(ReadError { offset, instruction: self.instruction.info().map(|info| (info, start)), fault }))
    }
}

impl core::iter::FusedIterator for Operands<'_> {}

impl<'a> Operands<'a> {
    #[inline]
    pub(super) fn new(instruction: ModuleInstruction<'a>) -> Self {
        let expected = Expected::new(instruction.info().map_or(&[], Instruction::operands));
        Self { instruction, expected, at: 1 }
    }

    /// The operand that starts `rest`, which is not empty.
    #[inline]
    fn read(&mut self, rest: &'a [u32]) -> Result<(&'static Operand, Value<'a>), Fault> {
        let count = self.instruction.words().len();
        match self.expected.take()? {
            Some(operand) => Ok((operand, self.value(operand, rest)?)),
            None if self.instruction.info().is_some() => {
                Err(Fault::SurplusWords { count, used: count - rest.len() })
            }
            None => Ok((&ANY_WORDS[0], Value::Unknown(Unknown::Opcode(self.instruction.opcode().0)))),
        }
    }

    #[inline]
    fn value(&mut self, operand: &'static Operand, rest: &'a [u32]) -> Result<Value<'a>, Fault> {
        let (kind, word, context) = (operand.kind(), rest[0], &self.instruction.context);
        let number = |ty: Option<NumberType>| match ty.map(|ty| (ty, rest.get(..ty.words()))) {
            Some((ty, Some(words))) => Ok(Value::Number(Number { ty, words })),
            Some((_, None)) => Err(Fault::ShortOperand(operand)),
            None => Ok(Value::Unknown(Unknown::Definition)),
        };
        match kind.category() {
            Category::ResultType | Category::Result | Category::Reference if word == 0 => {
                Err(Fault::ZeroId(operand))
            }
            Category::ResultType => Ok(Value::ResultType(word)),
            Category::Result => Ok(Value::Result(word)),
            Category::Reference => Ok(Value::Id(word)),
            Category::Integer => number(context.integer_type()?),
            Category::Float => number(Some(NumberType::SINGLE)),
            Category::Typed => number(context.literal_type()?),
            Category::String => match rest.iter().position(|word| word.to_le_bytes().contains(&0)) {
                Some(last) => Ok(Value::String(LiteralString(&rest[..=last]))),
                None => Err(Fault::ShortOperand(operand)),
            },
            Category::Value => match kind.enumerant(word) {
                Some(found) => self.expected.insert(found.parameters()).map(|()| Value::Enumerant(found)),
                None => Ok(Value::Unknown(Unknown::Enumerant(kind, word))),
            },
            Category::Mask => match kind.bits(word).find_map(Result::err) {
                None => self.expected.insert_mask(kind, word).map(|()| Value::Mask(kind, word)),
                Some(bit) => Ok(Value::Unknown(Unknown::Bit(kind, bit))),
            },
            Category::Opcode => match context.core.instruction(word) {
                Some(found) => self.expected.insert_operation(found).map(|()| Value::Operation(found)),
                None => Ok(Value::Unknown(Unknown::Opcode(word))),
            },
            Category::ExtendedInstruction => {
                let Some(import) = context.import()? else { return Ok(Value::Unknown(Unknown::Definition)) };
                match import.set.and_then(|set| Some((set, set.instruction(word)?))) {
                    Some((set, found)) => {
                        self.expected.insert_extended(found, import.is_non_semantic)?;
                        Ok(Value::Extended(set, found))
                    }
                    None if import.is_non_semantic => number(Some(NumberType::WORD)),
                    None => Ok(Value::Unknown(Unknown::ExtendedInstruction(word))),
                }
            }
            Category::Composite(_) => unreachable!("`Expected::take` gives the parts of a composite"),
        }
    }
}
