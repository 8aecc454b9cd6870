//! What the names of AMD's pseudocode stand for, while one instruction is translated.
//!
//! The pseudocode sees its own writes, and the tree does not. So each operand and register is copied
//! into a variable at the start, and back at the end.

use std::collections::HashMap;

use super::coerce::{self, Built};
use super::read::{self, Entry, Term};
use crate::amd::{Instruction, Isa, Operand};
use crate::semantics::{FloatFormat, Node, Place, Program, Scope, Statement, Type, View};
use crate::sort;

/// How many terms one instruction may expand to, and how deep, counted through its calls.
const MAX_TERMS: usize = 20_000;
const MAX_DEPTH: usize = 100;

/// Names of the pseudocode for operands and fields that the grammar spells otherwise.
const SYNONYMS: [(&str, &[&str]); 9] = [
    ("SIMM32", &["literal"]),
    ("DATA", &["data", "data0", "vdata"]),
    ("DATA2", &["data1"]),
    ("VDATA", &["vdata", "data", "vdst"]),
    ("RETURN_DATA", &["vdst", "vdata", "sdata"]),
    ("ADDR", &["addr", "vaddr"]),
    ("OPSEL", &["OP_SEL"]),
    ("OPSEL_HI", &["OP_SEL_HI"]),
    ("IOFFSET", &["OFFSET"]),
];

#[derive(Debug, Clone, Copy)]
pub(super) struct Variable {
    pub number: u16,
    pub ty: Type,
}

impl Variable {
    pub fn read(self) -> Built {
        Node::read(Place::Local(self.number), self.ty)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Binding<'a> {
    Variable(Variable),
    Lambda(&'a Term),
    /// A copy of ROUND_MODE that the pseudocode keeps in order to restore it. The tree restores the mode by
    /// itself.
    SavedRounding,
}

/// The body of the instruction, of a lambda or of another instruction that is being called.
#[derive(Debug, Default)]
pub(super) struct Frame<'a> {
    pub names: HashMap<String, Binding<'a>>,
    /// Whether the names of the frame before it are visible, as they are in a lambda.
    pub is_open: bool,
    /// The label of the block that `:return` exits, and the variable that holds the returned value.
    pub label: u16,
    pub result: Option<Variable>,
    /// For each enclosing loop, the labels that `:break` and `:continue` exit.
    pub loops: Vec<(u16, u16)>,
}

struct Copy {
    place: Place,
    variable: Variable,
    is_input: bool,
    is_output: bool,
}

pub(super) struct Translator<'a> {
    pub isa: &'a Isa,
    pub instruction: &'a Instruction,
    pub entries: &'a [Entry],
    pub small: [FloatFormat; 2],
    pub scope: Scope,
    pub frames: Vec<Frame<'a>>,
    pub statements: Vec<Statement>,
    /// Whether the current statements run exactly once, outside any condition or loop.
    pub is_straight: bool,
    /// The innermost term that failed.
    pub failed_at: Option<usize>,
    copies: Vec<Copy>,
    counter: u16,
    terms: usize,
    depth: usize,
}

impl<'a> Translator<'a> {
    pub fn new(
        isa: &'a Isa,
        instruction: &'a Instruction,
        entries: &'a [Entry],
        small: [FloatFormat; 2],
    ) -> Self {
        Self {
            isa,
            instruction,
            entries,
            small,
            scope: Scope::Scalar,
            frames: Vec::new(),
            statements: Vec::new(),
            is_straight: true,
            failed_at: None,
            copies: Vec::new(),
            counter: 0,
            terms: 0,
            depth: 0,
        }
    }

    pub fn program(&mut self, root: &'a Term) -> Result<Program, String> {
        let pragma = root.children.first().filter(|_| root.op() == Some(":pragma"));
        let is_vector =
            pragma.map_or_else(|| self.operand("vdst").is_some(), |pragma| pragma.text == "vector");
        self.scope = if is_vector { Scope::Vector } else { Scope::Scalar };
        self.enter(Frame::default(), root)?;
        let mut body = Vec::new();
        for Copy { place, variable, .. } in self.copies.iter().filter(|copy| copy.is_input) {
            body.push(Statement::Set(Place::Local(variable.number), Node::read(place.clone(), variable.ty)?));
        }
        body.append(&mut self.statements);
        // The output modifiers apply to the first output, which must be the value and not a flag.
        sort::by_key(&mut self.copies, |copy| {
            (copy.variable.ty == Type::BOOL, !matches!(copy.place, Place::Operand(..)))
        });
        for Copy { place, variable, .. } in self.copies.iter().filter(|copy| copy.is_output) {
            body.push(Statement::Set(place.clone(), variable.read()?));
        }
        Program::new(self.scope, body)
    }

    /// Runs `translate` one level deeper, within the limits.
    pub fn at<T>(
        &mut self,
        term: &Term,
        translate: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        (self.terms, self.depth) = (self.terms + 1, self.depth + 1);
        let result = if self.terms > MAX_TERMS || self.depth > MAX_DEPTH {
            Err(format!("it expands to more than {MAX_TERMS} terms or {MAX_DEPTH} levels"))
        } else {
            translate(self)
        };
        self.depth -= 1;
        result.inspect_err(|_| _ = self.failed_at.get_or_insert(term.offset))
    }

    /// A number for a variable or a label. The limit on terms keeps it from wrapping.
    pub fn fresh(&mut self) -> u16 {
        self.counter = self.counter.wrapping_add(1);
        self.counter
    }

    pub fn set(&mut self, variable: Variable, value: Node) {
        self.statements.push(Statement::Set(Place::Local(variable.number), value));
    }

    pub fn new_variable(&mut self, value: Node) -> Variable {
        let variable = Variable { number: self.fresh(), ty: value.ty() };
        self.set(variable, value);
        variable
    }

    /// `value` in a form that is cheap to repeat.
    pub fn keep(&mut self, value: Node) -> Built {
        if value.as_constant().is_some() { Ok(value) } else { self.new_variable(value).read() }
    }

    pub fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("terms are translated inside a frame")
    }

    pub fn bound(&self, name: &str) -> Option<Binding<'a>> {
        let closed = self.frames.iter().rposition(|frame| !frame.is_open)?;
        self.frames[closed..].iter().rev().find_map(|frame| frame.names.get(name).copied())
    }

    pub fn operands(instruction: &Instruction) -> &[Operand] {
        instruction.detail.forms.first().map_or(&[], |form| &form.operands)
    }

    fn operand(&self, name: &str) -> Option<&'a Operand> {
        Self::operands(self.instruction).iter().find(|operand| operand.name == name)
    }

    /// The operand of `instruction` that `S0`, `D1` and the like stand for.
    pub fn numbered<'i>(instruction: &'i Instruction, name: &str) -> Option<&'i Operand> {
        let (role, number) = name.split_at_checked(1)?;
        let (number, mut operands) = (number.parse().ok()?, Self::operands(instruction).iter());
        match role {
            "D" => operands.filter(|operand| operand.detail.access.writes()).nth(number),
            "S" => (operands.clone().find(|operand| operand.name == format!("src{number}")))
                .or_else(|| operands.by_ref().filter(|operand| !operand.detail.access.writes()).nth(number)),
            _ => None,
        }
    }

    /// The type that an operand's data format gives it. That type decides how modifiers apply.
    pub fn type_of(&self, operand: &Operand) -> Result<Type, String> {
        let bits = operand.detail.bits;
        let element =
            operand.detail.format.rsplit('_').next().and_then(|name| read::spelled(name, self.small));
        let vector =
            element.and_then(|element| element.times(bits / element.bits())).filter(|ty| ty.bits() == bits);
        match vector {
            _ if operand.detail.format == "M64" && self.scope == Scope::Vector => Ok(Type::BOOL),
            Some(ty) => Ok(ty),
            None => coerce::raw(bits),
        }
    }

    /// The width of a field in the instruction's encodings.
    pub fn field_bits(&self, name: &str) -> Option<u32> {
        let mut encodings =
            self.instruction.detail.forms.iter().filter_map(|form| self.isa.set.encoding(&form.encoding));
        encodings
            .find_map(|encoding| encoding.fields.iter().find(|field| field.name == name))
            .map(|field| field.width())
    }

    /// The operand, field or register called `name`. `VCC` is an operand where the instruction has one.
    pub fn place(&self, name: &str, is_written: bool) -> Result<(Place, Type), String> {
        let operand = |operand: &Operand| {
            Ok((Place::Operand(operand.name.clone(), View::Plain), self.type_of(operand)?))
        };
        let mask = if self.scope == Scope::Vector { Type::BOOL } else { Type::U64 };
        let is_mask = |operand: &&Operand| operand.detail.format == "M64";
        let (own, lower) = ([name], name.to_ascii_lowercase());
        let spellings = SYNONYMS.iter().find(|row| row.0 == name).map_or(own.as_slice(), |row| row.1);
        match name {
            "VCC" => self
                .operand(if is_written { "sdst" } else { "src2" })
                .filter(is_mask)
                .map_or(Ok((Place::Vcc, mask)), operand),
            "EXEC" => Ok((Place::Exec, mask)),
            "SCC" | "M0" | "PC" => Place::state(&lower)
                .and_then(|place| Some((place.clone(), place.fixed_type()?)))
                .ok_or_else(String::new),
            _ => {
                // These name the field that holds a register's number, and not the register.
                let is_number = matches!(name, "SRC0" | "SRC1" | "SRC2" | "VDST");
                let named = || spellings.iter().find_map(|name| self.operand(&name.to_ascii_lowercase()));
                let field = spellings.iter().find(|name| self.field_bits(name).is_some());
                match (Self::numbered(self.instruction, name).or_else(named).filter(|_| !is_number), field) {
                    (Some(found), _) => operand(found),
                    (None, Some(field)) => Ok((format!("field({field})").parse()?, Type::U32)),
                    (None, None) => Err(format!("the name `{name}` is not known")),
                }
            }
        }
    }

    /// The variable that stands for a place, about to be read or wholly written.
    pub fn copy_of(&mut self, (place, ty): (Place, Type), is_written: bool) -> Variable {
        let position = self.copies.iter().position(|copy| copy.place == place).unwrap_or_else(|| {
            let variable = Variable { number: self.fresh(), ty };
            let is_input = !is_written || !self.is_straight;
            self.copies.push(Copy { place, variable, is_input, is_output: false });
            self.copies.len() - 1
        });
        self.copies[position].is_output |= is_written;
        self.copies[position].variable
    }
}
