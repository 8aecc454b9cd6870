//! Turns the body of a definition or a rule into the IR.
//!
//! Its integers of any width become words, and its small floats are widened. Both sides of a condition are
//! computed, and loops are unrolled.

mod conversions;
mod elementary;
mod floats;
mod integers;
mod statements;
mod words;

use isakit_emu_machine::wave::mode;
use isakit_emu_numeric::Mode;
pub(super) use words::Bits;

use crate::Value;
use crate::build::Builder;
use crate::definition::{Definitions, Item, Place, Port, Primitive, Program, Token, Type};

const BOOL: Type = Type(Item::Bool, 1);

/// What a program runs with, besides its inputs.
#[derive(Debug, Clone, Copy)]
pub(super) struct Setting {
    pub mode: u32,
    pub clamp: bool,
    /// The lanes whose results count.
    pub lanes: Value,
    /// Distinguishes it from the other programs of its instruction.
    pub serial: u32,
}

/// The results of a rule.
pub(super) struct Results(&'static Program, Vec<Bits>);

impl Results {
    /// The words of a result. The name must be one that the rule has.
    pub fn words(&self, name: &str) -> Vec<Value> {
        let position = self
            .0
            .signature
            .outputs
            .iter()
            .position(|Port(place, _)| matches!(place, Place::Operand(known, _) if *known == name));
        self.1[position.unwrap_or_else(|| panic!("a rule of specs/semantics lacks its result `{name}`"))]
            .words
            .clone()
    }

    pub fn word(&self, name: &str) -> Value {
        self.words(name)[0]
    }
}

/// Lowers the rule of this name. The error names what the emulator does not support.
pub(super) fn rule(
    ir: &Builder<'_>,
    definitions: &Definitions,
    name: &str,
    arguments: &[(&str, &[Value])],
    setting: Setting,
) -> Result<Results, String> {
    let position = definitions.rules.binary_search_by_key(&name, |&(known, _)| known);
    let program = definitions.rules[position.map_err(|_| format!("the rule `{name}`"))?].1;
    let input = |&Port(place, ty): &Port<'_>| {
        let given = arguments.iter().find(|(given, words)| {
            matches!(place, Place::Operand(wanted, _) if wanted == *given) && words.len() == ty.words()
        });
        Ok(Bits::new(ir, ty, given.ok_or_else(|| format!("{place:?} of the rule `{name}`"))?.1.to_vec()))
    };
    let inputs = program.signature.inputs.iter().map(input).collect::<Result<Vec<_>, String>>()?;
    Ok(Results(program, lower(ir, program, &inputs, setting)?))
}

/// Lowers a program, and returns its outputs. The error names what the emulator does not support.
pub(super) fn lower(
    ir: &Builder<'_>,
    program: &Program,
    inputs: &[Bits],
    setting: Setting,
) -> Result<Vec<Bits>, &'static str> {
    let outputs =
        program.signature.outputs.iter().map(|&Port(_, ty)| Bits { ty, words: Vec::new() }).collect();
    let mut walk = Walk {
        ir,
        tokens: program.tokens,
        next: 0,
        inputs,
        outputs,
        setting,
        mode: Mode(setting.mode),
        leavers: Vec::new(),
        rounds: 0,
    };
    walk.body()?;
    walk.locate();
    Ok(walk.outputs)
}

/// The values of a program's variables, by their numbers.
type Locals = Vec<Option<Bits>>;

struct Walk<'a> {
    ir: &'a Builder<'a>,
    tokens: &'static [Token],
    next: usize,
    inputs: &'a [Bits],
    outputs: Vec<Bits>,
    setting: Setting,
    /// The modes, which a program may change for itself.
    mode: Mode,
    /// The paths that have exited a block or a loop and are not yet merged back, with the labels that they
    /// exited.
    leavers: Vec<(u16, statements::Path)>,
    /// How many iterations of loops have been unrolled.
    rounds: u32,
}

impl Walk<'_> {
    fn take(&mut self) -> Token {
        self.next += 1;
        self.tokens.get(self.next - 1).copied().unwrap_or(Token::End)
    }

    fn locate(&self) {
        self.ir.locate(self.setting.serial << 16 | self.next as u32);
    }

    fn skip_expression(&mut self) {
        if let Token::Apply(.., count) = self.take() {
            (0..count).for_each(|_| self.skip_expression());
        }
    }

    fn truth(&self, holds: bool) -> Bits {
        Bits { ty: BOOL, words: vec![self.ir.truth(holds)] }
    }

    fn expression(&mut self, locals: &Locals) -> Bits {
        let ir = self.ir;
        match self.take() {
            Token::Constant(ty, bits) => Bits::constant(ir, ty, bits),
            Token::Input(position) => self.inputs[usize::from(position)].clone(),
            Token::Local(number, ty) => locals
                .get(usize::from(number))
                .cloned()
                .flatten()
                .unwrap_or_else(|| Bits::constant(ir, ty, 0)),
            Token::Lane => Bits { ty: super::operands::WORD, words: vec![ir.lane()] },
            Token::Clamp => self.truth(self.setting.clamp),
            Token::Ieee => self.truth(self.setting.mode & mode::IEEE != 0),
            Token::Apply(Primitive::Select, ..) => self.choice(locals),
            Token::Apply(op, ty, count) => {
                let arguments = Vec::from_iter((0..count).map(|_| self.expression(locals)));
                self.locate();
                self.apply(op, ty, &arguments)
            }
            token => unreachable!("the generator puts no {token:?} where an expression belongs"),
        }
    }

    /// Lowers only the side that a constant condition takes.
    fn choice(&mut self, locals: &Locals) -> Bits {
        let condition = self.expression(locals).words[0];
        let holds = self.ir.constant(condition).map(|holds| holds != 0);
        let [then, otherwise] = [true, false].map(|side| match holds == Some(!side) {
            true => {
                self.skip_expression();
                None
            }
            false => Some(self.expression(locals)),
        });
        match (then, otherwise) {
            (Some(then), Some(otherwise)) => then.select(self.ir, condition, &otherwise),
            (then, otherwise) => then.or(otherwise).unwrap_or_else(|| self.truth(false)),
        }
    }

    fn apply(&self, op: Primitive, ty: Type, arguments: &[Bits]) -> Bits {
        let (ir, a, last) = (self.ir, &arguments[0], &arguments[arguments.len() - 1]);
        let words = match (op, a.ty.format()) {
            (Primitive::Usually, _) => vec![ir.usually(a.words[0], self.setting.lanes)],
            (Primitive::Steady, _) if ty.is_bool() => a.words.clone(),
            (Primitive::Steady, _) => a.words.iter().map(|&word| ir.steady(word)).collect(),
            (Primitive::Bitcast, _) => return Bits::from_raw(ir, ty, a.raw(ir)),
            (Primitive::Extract, _) => {
                return Bits::from_raw(ir, ty, ir.shift_words_right(&a.raw(ir), last.words[0], ty.words()));
            }
            (Primitive::Insert, _) => a.insert(ir, arguments[1].words[0], last),
            (Primitive::Pack, _) => Bits::pack(ir, ty, arguments),
            (Primitive::Convert, _) => return self.convert(a, ty),
            (_, Some(format)) => self.float(op, ty, format, arguments),
            (_, None) => self.integer(op, a, last),
        };
        Bits::new(ir, ty, words)
    }
}
