//! What earlier instructions said of each id, as far as reading later ones depends on it.

use std::collections::HashMap;

use isakit_isa::spirv::text::Role;
use isakit_isa::spirv::{self, Instruction, InstructionSet, TEXT_RULES};

use super::error::quoted;
use super::number::NumberType;

/// A value for each id. It takes no more memory than the input justifies, however large the ids are.
pub(super) struct IdMap<T> {
    dense: Vec<T>,
    dense_limit: usize,
    sparse: HashMap<u32, T>,
}

impl<T: Copy + Default> IdMap<T> {
    /// Ids below `dense_limit` are found by indexing.
    pub fn new(dense_limit: usize) -> Self {
        Self { dense: Vec::new(), dense_limit, sparse: HashMap::new() }
    }

    #[inline]
    pub fn get(&self, id: u32) -> T {
        let value =
            if (id as usize) < self.dense_limit { self.dense.get(id as usize) } else { self.sparse.get(&id) };
        value.copied().unwrap_or_default()
    }

    #[inline]
    pub fn entry(&mut self, id: u32) -> &mut T {
        let index = id as usize;
        if index >= self.dense_limit {
            return self.sparse.entry(id).or_default();
        }
        if index >= self.dense.len() {
            self.dense.resize((index + 1).next_power_of_two().min(self.dense_limit), T::default());
        }
        &mut self.dense[index]
    }
}

#[derive(Clone, Copy, Default)]
enum Meaning {
    #[default]
    Undefined,
    NumberType(NumberType),
    Number(NumberType),
    /// By its position in `Ids::imports`.
    Import(u32),
    Other,
}

/// An imported set. Only a non-semantic one can be unknown.
#[derive(Clone, Copy)]
pub(super) struct Import {
    pub set: Option<&'static InstructionSet>,
    pub is_non_semantic: bool,
}

pub(super) struct Ids {
    meanings: IdMap<Meaning>,
    imports: Vec<Import>,
}

impl Ids {
    pub fn new(dense_limit: usize) -> Self {
        Self { meanings: IdMap::new(dense_limit), imports: Vec::new() }
    }

    /// Records the result of an instruction. `operands` are its words after the first, and
    /// `result_type` is 0 if it has none.
    #[inline]
    pub fn define(
        &mut self,
        instruction: &Instruction,
        result_type: u32,
        result: u32,
        operands: &[u32],
    ) -> Result<(), String> {
        let meaning = match (instruction.role(), operands) {
            (Role::IntegerType, &[_, bits, signedness]) => {
                Meaning::NumberType(NumberType::integer(bits, signedness != 0))
            }
            (Role::FloatType, &[_, bits]) => Meaning::NumberType(NumberType::float(bits, &bits.to_string())),
            (Role::FloatType, &[_, bits, encoding]) => {
                let encoding = instruction.operands().last().and_then(|last| last.kind().enumerant(encoding));
                Meaning::NumberType(NumberType::float(bits, encoding.map_or("", |encoding| encoding.name())))
            }
            (Role::Import, [_, name @ ..]) => self.import(&string_bytes(name).collect::<Vec<_>>())?,
            _ => self.number_type(result_type).map_or(Meaning::Other, Meaning::Number),
        };
        match std::mem::replace(self.meanings.entry(result), meaning) {
            Meaning::Undefined => Ok(()),
            _ => Err("its result id is already defined".to_owned()),
        }
    }

    fn import(&mut self, name: &[u8]) -> Result<Meaning, String> {
        let set = str::from_utf8(name).ok().and_then(spirv::extended_set);
        let is_non_semantic = name.starts_with(TEXT_RULES.non_semantic_prefix.as_bytes());
        if set.is_none() && !is_non_semantic {
            return Err(format!("the extended instruction set {} is unknown", quoted(name)));
        }
        self.imports.push(Import { set, is_non_semantic });
        Ok(Meaning::Import(self.imports.len() as u32 - 1))
    }

    #[inline]
    fn number_type(&self, id: u32) -> Option<NumberType> {
        if let Meaning::NumberType(number_type) = self.meanings.get(id) { Some(number_type) } else { None }
    }

    /// The type of a literal that has its instruction's `result_type`.
    pub fn literal_type(&self, result_type: u32) -> Result<NumberType, String> {
        let number_type = self.number_type(result_type).filter(|number_type| number_type.words() > 0);
        number_type
            .ok_or_else(|| "its result type is not an integer or float type declared before it".to_owned())
    }

    /// The type of an integer literal of `instruction`, whose words after the first are `operands`.
    #[inline]
    pub fn integer_type(&self, instruction: &Instruction, operands: &[u32]) -> Result<NumberType, String> {
        if instruction.role() != Role::Switch {
            return Ok(NumberType::WORD);
        }
        match operands.first().map(|&selector| self.meanings.get(selector)) {
            Some(Meaning::Number(integer @ NumberType::Integer { .. })) if integer.words() > 0 => Ok(integer),
            _ => Err("its selector is not an integer defined before it".to_owned()),
        }
    }

    /// The set that the last of `operands` names.
    pub fn set(&self, operands: &[u32]) -> Result<Import, String> {
        match operands.last().map(|&id| self.meanings.get(id)) {
            Some(Meaning::Import(index)) => Ok(self.imports[index as usize]),
            _ => Err("its set is not an extended instruction set imported before it".to_owned()),
        }
    }
}

/// The bytes of the string that starts at `words`.
pub(super) fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
}
