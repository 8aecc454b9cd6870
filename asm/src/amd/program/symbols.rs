//! Labels and variables.

use std::collections::HashMap;

use isakit_hsaco::{Binding, SymbolKind, Visibility};

use super::State;
use super::text::{Outcome, fault};
use super::value::Value;

/// An offset in a section.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub section: usize,
    pub offset: u64,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Definition {
    None,
    Label(Place),
    Variable(Value),
}

#[derive(Debug)]
pub(super) struct Symbol<'a> {
    /// Its name, as a slice of the source where it first appears.
    pub name: &'a str,
    pub definition: Definition,
    pub kind: SymbolKind,
    /// What a directive has stated, if one has.
    pub binding: Option<Binding>,
    pub visibility: Visibility,
    pub size: Option<(Value, &'a str)>,
    /// Whether the code object leaves it out.
    pub is_temporary: bool,
    /// The nodes that wait for it to be defined.
    pub waiters: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Symbols<'a> {
    pub all: Vec<Symbol<'a>>,
    by_name: HashMap<&'a str, usize>,
    /// For each numeric label, its last definition and its next one.
    numeric: HashMap<&'a str, [Option<usize>; 2]>,
}

impl<'a> Symbols<'a> {
    /// Adds a symbol that cannot be looked up by name.
    pub fn anonymous(&mut self, name: &'a str, definition: Definition) -> usize {
        let (kind, visibility) = (SymbolKind::Label, Visibility::Default);
        self.all.push(Symbol {
            name,
            definition,
            kind,
            binding: None,
            visibility,
            size: None,
            is_temporary: true,
            waiters: Vec::new(),
        });
        self.all.len() - 1
    }

    pub fn index(&mut self, name: &'a str) -> usize {
        let next = self.all.len();
        let index = *self.by_name.entry(name).or_insert(next);
        if index == next {
            self.anonymous(name, Definition::None);
            self.all[index].is_temporary = name.starts_with(".L");
        }
        index
    }

    pub fn named(&mut self, name: &'a str) -> &mut Symbol<'a> {
        let index = self.index(name);
        &mut self.all[index]
    }

    pub fn definition(&self, name: &str) -> Definition {
        self.by_name.get(name).map_or(Definition::None, |&index| self.all[index].definition)
    }

    /// The symbol that a name in an expression means; `1b` and `1f` are the nearest labels `1`.
    pub fn reference(&mut self, name: &'a str) -> Outcome<'a, usize> {
        if !name.starts_with(|first: char| first.is_ascii_digit()) {
            return Ok(self.index(name));
        }
        let number = name.trim_end_matches(['b', 'f']);
        let [last, next] = self.numeric.get(number).copied().unwrap_or_default();
        if name.ends_with('b') {
            return last.ok_or_else(|| fault(name, format!("no label `{number}` comes before this")));
        }
        let next = next.unwrap_or_else(|| self.anonymous(name, Definition::None));
        self.numeric.insert(number, [last, Some(next)]);
        Ok(next)
    }

    fn define_label(&mut self, name: &'a str, place: Place) -> Outcome<'a, usize> {
        let index = if name.bytes().all(|byte| byte.is_ascii_digit()) {
            let next = self.numeric.get(name).and_then(|&[_, next]| next);
            let index = next.unwrap_or_else(|| self.anonymous(name, Definition::None));
            self.numeric.insert(name, [Some(index), None]);
            index
        } else {
            self.index(name)
        };
        if !matches!(self.all[index].definition, Definition::None) {
            return Err(fault(name, format!("`{name}` is already defined")));
        }
        self.all[index].definition = Definition::Label(place);
        Ok(index)
    }

    /// Sets a variable that the assembler provides, and keeps it out of the code object.
    pub fn predefine(&mut self, name: &'a str, number: i64) {
        let symbol = self.named(name);
        (symbol.definition, symbol.is_temporary) = (Definition::Variable(Value::Number(number)), true);
    }
}

impl<'a> State<'a> {
    /// Defines `name` as a label at the current position.
    pub(super) fn define_label(&mut self, name: &'a str) -> Outcome<'a, usize> {
        self.symbols.define_label(name, self.here()).inspect(|&index| self.wake(index))
    }

    pub(super) fn define_variable(&mut self, name: &'a str, value: Value) -> Outcome<'a> {
        let index = self.symbols.index(name);
        if let Definition::Label(_) = self.symbols.all[index].definition {
            return Err(fault(name, format!("`{name}` is already a label")));
        }
        self.symbols.all[index].definition = Definition::Variable(value);
        self.wake(index);
        Ok(())
    }
}
