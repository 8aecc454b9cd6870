//! Friendly names for ids, chosen as `spirv-dis` chooses them.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::rc::Rc;

use isakit_isa::spirv::text::NameRule;
use isakit_isa::spirv::{Module, ModuleInstruction, TEXT_RULES, Value};

use super::disassemble::print_value;
use super::ids::IdMap;
use super::number::{parse_id, print_integer};

/// When one name is built from others, a part longer than this is replaced by its id's number. Otherwise
/// names could double in length with each instruction.
const MAX_INNER_NAME: usize = 1024;

#[derive(Clone, Copy, Default, PartialEq)]
enum Name {
    #[default]
    None,
    /// The id's own number, which no other id can then take as its name.
    Number,
    /// A name, given by its position in `Names::texts`, counted from 1.
    Text(NonZeroU32),
}

pub(super) struct Names {
    names: IdMap<Name>,
    texts: Vec<Rc<[u8]>>,
    /// Each text, with the next suffix to try when it is suggested again.
    taken: HashMap<Rc<[u8]>, u32>,
    /// Whether any of the names looks like a numeric id.
    has_numbers: bool,
}

impl Names {
    /// Prints every id as its number.
    pub fn raw() -> Self {
        Self { names: IdMap::new(usize::MAX), texts: Vec::new(), taken: HashMap::new(), has_numbers: false }
    }

    /// Names for the ids of a module of `size` words, other than the `numbered` ones. It stops at a fault,
    /// which printing then reports.
    pub fn friendly(module: &Module<'_>, size: usize, numbered: &[u32]) -> Self {
        let mut names = Self { names: IdMap::new(size), ..Self::raw() };
        numbered.iter().for_each(|&id| *names.names.entry(id) = Name::Number);
        let mut operands = Vec::new();
        for instruction in module.instructions(IdMap::new(size)).map_while(Result::ok) {
            names.learn(&instruction, &mut operands);
        }
        names
    }

    /// Writes the name of `id`, without its `%`.
    #[inline]
    pub fn print(&self, id: u32, out: &mut Vec<u8>) {
        match self.text(id) {
            Some(text) => out.extend_from_slice(text),
            None => print_integer(id, out),
        }
    }

    /// How many bytes [`Names::print`] writes.
    #[inline]
    pub fn width(&self, id: u32) -> usize {
        self.text(id).map_or_else(|| 1 + id.max(1).ilog10() as usize, <[u8]>::len)
    }

    #[inline]
    fn text(&self, id: u32) -> Option<&[u8]> {
        if let Name::Text(position) = self.names.get(id) {
            Some(&self.texts[position.get() as usize - 1])
        } else {
            None
        }
    }

    /// Applies the naming rules to one instruction. `operands` is only a scratch buffer.
    fn learn<'a>(&mut self, instruction: &ModuleInstruction<'a>, operands: &mut Vec<Value<'a>>) {
        let (rules, opcode) = (TEXT_RULES.friendly_names, instruction.opcode().0);
        let rules = &rules[rules.partition_point(|rule| rule.opcode < opcode)..];
        let mut rules = rules.iter().take_while(|rule| rule.opcode == opcode).peekable();
        operands.clear();
        if rules.peek().is_some() {
            operands.extend(instruction.operands().map_while(Result::ok).map(|operand| operand.value));
        }
        let id = match (instruction.result(), operands.first()) {
            (Some(id), _) | (None, Some(&Value::Id(id))) if self.names.get(id) == Name::None => id,
            _ => return,
        };
        match rules.find(|rule| matches(rule, operands)) {
            Some(rule) => self.assign(id, self.expand(rule.name, operands)),
            None if instruction.result().is_none() => {}
            None if self.has_numbers => self.assign(id, id.to_string().into_bytes()),
            None => *self.names.entry(id) = Name::Number,
        }
    }

    fn expand(&self, template: &str, operands: &[Value<'_>]) -> Vec<u8> {
        let mut name = Vec::new();
        for (index, piece) in template.split(['{', '}']).enumerate() {
            let start = name.len();
            match piece
                .parse()
                .ok()
                .filter(|_| index % 2 == 1)
                .and_then(|position: usize| operands.get(position))
            {
                Some(&(Value::Id(id) | Value::Result(id) | Value::ResultType(id)))
                    if self.width(id) > MAX_INNER_NAME =>
                {
                    print_integer(id, &mut name)
                }
                Some(&(Value::Id(id) | Value::Result(id) | Value::ResultType(id))) => {
                    self.print(id, &mut name)
                }
                Some(Value::String(text)) if *text == "" => name.push(b'_'),
                Some(Value::String(text)) => name.extend(text.bytes()),
                Some(&value) => {
                    print_value(value, self, &mut name);
                    name[start..].iter_mut().filter(|byte| **byte == b'-').for_each(|minus| *minus = b'n');
                }
                None => name.extend_from_slice(piece.as_bytes()),
            }
        }
        name.iter_mut().filter(|byte| !byte.is_ascii_alphanumeric()).for_each(|byte| *byte = b'_');
        if name.is_empty() { b"_".to_vec() } else { name }
    }

    /// Gives `id` the first free name of `wanted`, `wanted_0`, `wanted_1` and so on.
    fn assign(&mut self, id: u32, wanted: Vec<u8>) {
        let number = parse_id(&wanted);
        self.has_numbers |= number.is_some();
        let mut name = wanted.clone();
        if self.taken.contains_key(&*wanted)
            || number.is_some_and(|other| self.names.get(other) == Name::Number)
        {
            let mut suffix = self.taken.get(&*wanted).copied().unwrap_or_default();
            while name.len() == wanted.len() || self.taken.contains_key(&*name) {
                name.truncate(wanted.len());
                name.push(b'_');
                print_integer(suffix, &mut name);
                suffix += 1;
            }
            self.taken.insert(wanted.into(), suffix);
        }
        let name = Rc::<[u8]>::from(name);
        self.taken.insert(name.clone(), 0);
        *self.names.entry(id) = Name::Text(NonZeroU32::MIN.saturating_add(self.texts.len() as u32));
        self.texts.push(name);
    }
}

fn matches(rule: &NameRule, operands: &[Value<'_>]) -> bool {
    let is_match = |(&pattern, value): (&&str, &Value<'_>)| match value {
        _ if pattern == "_" => true,
        Value::Number(number) => pattern.parse().is_ok_and(|word: u32| number.words == [word]),
        Value::Enumerant(enumerant) => enumerant.name() == pattern || enumerant.aliases().contains(&pattern),
        _ => false,
    };
    rule.pattern.len() <= operands.len() && rule.pattern.iter().zip(operands).all(is_match)
}
