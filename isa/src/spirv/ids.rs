//! Records what earlier instructions said about each id, where that is needed to read later ones.

use super::text::Role;
use super::{Category, Fault, Instruction, InstructionSet, LiteralString, NumberType, TEXT_RULES, Tables};

/// Only this much of an import string is compared with those of the sets.
const LONGEST_IMPORT: usize = 256;

/// What a reader has noted of an id. The default is an id that is not defined.
#[derive(Debug, Clone, Copy, Default)]
pub struct IdInfo(Meaning);

/// Storage for an [`IdInfo`] per id. Arrays, slices and `Vec`s of them implement it.
pub trait IdTable {
    /// The item for `id`, or the default if there is none.
    fn info(&self, id: u32) -> IdInfo;

    /// The item for `id`, unless there is no room for it.
    fn info_mut(&mut self, id: u32) -> Option<&mut IdInfo>;
}

impl<T: AsRef<[IdInfo]> + AsMut<[IdInfo]>> IdTable for T {
    #[inline]
    fn info(&self, id: u32) -> IdInfo {
        self.as_ref().get(id as usize).copied().unwrap_or_default()
    }

    #[inline]
    fn info_mut(&mut self, id: u32) -> Option<&mut IdInfo> {
        self.as_mut().get_mut(id as usize)
    }
}

#[derive(Debug, Clone, Copy, Default)]
enum Meaning {
    #[default]
    Undefined,
    /// An unknown instruction may have defined it, or its type.
    Unknown,
    NumberType(NumberType),
    Number(NumberType),
    /// The fields of an [`Import`].
    Import(Option<&'static InstructionSet>, bool),
    Other,
}

/// An imported set.
#[derive(Debug, Clone, Copy)]
pub struct Import {
    /// Its grammar, if that is known.
    pub set: Option<&'static InstructionSet>,
    /// Whether its instructions take only ids, so that they can be read without a grammar.
    pub is_non_semantic: bool,
}

/// What is needed from earlier instructions to read one instruction's operands. Each method returns `None` if
/// the answer is unknown.
#[derive(Debug, Clone, Copy)]
pub struct Context {
    pub(super) core: &'static InstructionSet,
    /// This and `result` are 0 if the instruction has none.
    pub(super) result_type: u32,
    pub(super) result: u32,
    type_meaning: Meaning,
    /// The meaning of a switch's selector, or of an extended instruction's set operand.
    subject: Meaning,
    is_switch: bool,
}

impl Context {
    /// The type of a literal that has the instruction's result type.
    #[inline]
    pub fn literal_type(&self) -> Result<Option<NumberType>, Fault> {
        match self.type_meaning {
            Meaning::NumberType(ty) if ty.words() > 0 => Ok(Some(ty)),
            Meaning::Unknown => Ok(None),
            _ => Err(Fault::UntypedLiteral),
        }
    }

    /// The type of an integer literal.
    #[inline]
    pub fn integer_type(&self) -> Result<Option<NumberType>, Fault> {
        match self.subject {
            _ if !self.is_switch => Ok(Some(NumberType::WORD)),
            Meaning::Number(ty @ NumberType::Integer { bits: 1.., .. }) => Ok(Some(ty)),
            Meaning::Unknown => Ok(None),
            _ => Err(Fault::UntypedSelector),
        }
    }

    /// The set of an extended instruction.
    #[inline]
    pub fn import(&self) -> Result<Option<Import>, Fault> {
        match self.subject {
            Meaning::Import(set, is_non_semantic) => Ok(Some(Import { set, is_non_semantic })),
            Meaning::Unknown => Ok(None),
            _ => Err(Fault::NotImported),
        }
    }
}

/// The ids that are defined so far.
#[derive(Debug, Clone)]
pub struct Ids<T> {
    table: T,
    tables: Tables,
    has_skipped: bool,
}

impl<T: IdTable> Ids<T> {
    /// Starts with no id defined.
    pub fn new(table: T, tables: Tables) -> Self {
        Self { table, tables, has_skipped: false }
    }

    #[inline]
    pub(super) fn tables(&self) -> &Tables {
        &self.tables
    }

    #[inline]
    fn meaning(&self, id: u32) -> Meaning {
        match self.table.info(id).0 {
            Meaning::Undefined if self.has_skipped && id != 0 => Meaning::Unknown,
            meaning => meaning,
        }
    }

    fn empty_context(&self) -> Context {
        let (core, type_meaning, subject) = (self.tables.core(), Meaning::Undefined, Meaning::Undefined);
        Context { core, result_type: 0, result: 0, type_meaning, subject, is_switch: false }
    }

    /// Notes an instruction that may have defined any id.
    pub(super) fn skip_unknown(&mut self) -> Context {
        self.has_skipped = true;
        self.empty_context()
    }

    /// The context of `instruction`, whose words after the first start with `operands`.
    #[inline]
    pub fn context(&self, instruction: &Instruction, operands: &[u32]) -> Context {
        let mut context = Context { is_switch: instruction.role() == Role::Switch, ..self.empty_context() };
        let mut subject = if context.is_switch { operands.first().copied() } else { None };
        // The ids that matter come first, and each is one word.
        for (position, operand) in instruction.operands().iter().enumerate() {
            let word = |position: usize| operands.get(position).copied();
            match operand.kind().category() {
                Category::ResultType => context.result_type = word(position).unwrap_or(0),
                Category::Result => context.result = word(position).unwrap_or(0),
                Category::Reference => {}
                Category::ExtendedInstruction => {
                    subject = position.checked_sub(1).and_then(word);
                    break;
                }
                _ => break,
            }
        }
        context.type_meaning = self.meaning(context.result_type);
        context.subject = subject.map_or(Meaning::Undefined, |id| self.meaning(id));
        context
    }

    /// Notes the result of `instruction`, whose words after the first are `operands`.
    #[inline]
    pub fn define(&mut self, instruction: &Instruction, operands: &[u32]) -> Result<Context, Fault> {
        let context = self.context(instruction, operands);
        if context.result == 0 {
            return Ok(context);
        }
        let meaning = match (instruction.role(), operands, context.type_meaning) {
            (Role::IntegerType, &[_, bits, signedness], _) => {
                Meaning::NumberType(NumberType::Integer { bits, signed: signedness != 0 })
            }
            (Role::FloatType, &[_, bits], _) => Meaning::NumberType(NumberType::float(bits, None)),
            (Role::FloatType, &[_, bits, encoding, ..], _) => {
                let encoding = instruction.operands().last().and_then(|last| last.kind().enumerant(encoding));
                Meaning::NumberType(NumberType::float(bits, Some(encoding.map_or("", |it| it.name()))))
            }
            (Role::Import, [_, name @ ..], _) => self.import(LiteralString(name)),
            (_, _, Meaning::NumberType(ty)) => Meaning::Number(ty),
            (_, _, Meaning::Unknown) => Meaning::Unknown,
            _ => Meaning::Other,
        };
        let info = self.table.info_mut(context.result).ok_or(Fault::NoRoom(context.result))?;
        match core::mem::replace(&mut info.0, meaning) {
            Meaning::Undefined => Ok(context),
            _ => Err(Fault::Redefined),
        }
    }

    fn import(&self, name: LiteralString<'_>) -> Meaning {
        let mut buffer = [0; LONGEST_IMPORT];
        let length = buffer.iter_mut().zip(name.bytes()).map(|(place, byte)| *place = byte).count();
        let name = &buffer[..length];
        let set = str::from_utf8(name).ok().and_then(|name| self.tables.extended_set(name));
        Meaning::Import(set, name.starts_with(TEXT_RULES.non_semantic_prefix.as_bytes()))
    }
}
