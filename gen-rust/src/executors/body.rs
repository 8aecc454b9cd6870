//! A program as a Rust function of raw bits, with one `let` for each operation.

use std::collections::HashMap;
use std::fmt::Display;

use isakit_grammar::semantics::{Expression, Node, Place, Program, Scope, Statement, Type};

/// A body with more operations than this would cost more compile time than vectorizing it saves.
const MAX_VECTORIZED_OPERATIONS: usize = 100;

/// Up to this many operations, fetching operands is most of the work. Float operations count for several.
const MAX_HOT_OPERATIONS: usize = 9;

/// The text of an executor, apart from its name.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Body {
    /// How a vector body is compiled: `exact` or `float`, with `hot` after it or not; or `cold`.
    mark: Option<&'static str>,
    closure: String,
}

impl Body {
    pub fn of(program: &Program) -> Self {
        let mut writer = Writer::default();
        let parameters: String =
            ('a'..).zip(program.inputs()).map(|(name, port)| writer.input(name, port)).collect();
        writer.declare_variables(program);
        writer.statements(program.body());
        let types: String = program.outputs().iter().map(|&(_, ty)| format!("{},", port_type(ty))).collect();
        let results: String =
            program.outputs().iter().map(|(place, ty)| writer.output(place, *ty) + ",").collect();
        // Writing two masks is the old form of CMPX, which compilers avoid.
        let masks = program.outputs().iter().filter(|&&(_, ty)| ty == Type::BOOL).count();
        let is_rare = masks > 1 || program.inputs().is_empty();
        let is_hot = !writer.is_long
            && writer.count <= if writer.reads_mode { 1 } else { MAX_HOT_OPERATIONS }
            && (program.inputs().len() > 1 || writer.count == 0)
            && program.inputs().iter().all(|(_, ty)| matches!(ty.bits(), 1 | 32 | 64));
        let mark = match program.scope() {
            Scope::Scalar => None,
            _ if writer.is_cold || is_rare || writer.count > MAX_VECTORIZED_OPERATIONS => Some("cold"),
            _ if is_hot => Some(if writer.reads_mode { "float hot" } else { "exact hot" }),
            _ => Some(if writer.reads_mode { "float" } else { "exact" }),
        };
        Self { mark, closure: format!("|env{parameters}| -> ({types}) {{ {}({results}) }}", writer.text) }
    }

    pub fn item(&self, name: &str, recipe: &str) -> String {
        match self.mark {
            Some(mark) => format!("vector!({name}, {mark}, {}, [{recipe}]);\n", self.closure),
            None => format!("scalar!({name}, {}, [{recipe}]);\n", self.closure),
        }
    }
}

/// The width of the Rust integer that holds a `ty`, with zeros above it.
pub(super) fn container(ty: Type) -> u32 {
    ty.bits().next_power_of_two().max(32)
}

pub(super) fn is_array(ty: Type) -> bool {
    ty.bits() > 128
}

pub(super) fn rust_type(ty: Type) -> String {
    match ty {
        Type::BOOL => "bool".to_owned(),
        _ if is_array(ty) => format!("[u32; {}]", ty.bits().div_ceil(32)),
        _ => format!("u{}", container(ty)),
    }
}

fn port_type(ty: Type) -> String {
    if ty.bits() > 64 { format!("[u32; {}]", ty.bits().div_ceil(32)) } else { rust_type(ty) }
}

pub(super) fn constant(ty: Type, bits: u128) -> String {
    match bits {
        _ if ty == Type::BOOL => (bits != 0).to_string(),
        _ if is_array(ty) => format!("bits::to_words::<{}>({bits:#x})", ty.bits().div_ceil(32)),
        ..256 => format!("{bits}{}", rust_type(ty)),
        _ => format!("{bits:#x}{}", rust_type(ty)),
    }
}

#[derive(Default)]
pub(super) struct Writer {
    text: String,
    count: usize,
    /// What holds each input and variable, and each output.
    names: HashMap<Place, String>,
    outputs: HashMap<Place, String>,
    /// The variables that are `mut`.
    changing: Vec<Place>,
    pub reads_mode: bool,
    /// Whether it uses anything that does not vectorize.
    pub is_cold: bool,
    /// Whether one of its operations is itself a long computation.
    pub is_long: bool,
}

impl Writer {
    /// Computes `value` now, and gives the name that holds it.
    fn bind(&mut self, value: impl Display) -> String {
        self.count += 1;
        self.text += &format!("let t{} = {value}; ", self.count);
        format!("t{}", self.count)
    }

    /// Gives the text of a parameter.
    fn input(&mut self, name: char, (place, ty): &(Place, Type)) -> String {
        let value = match ty.bits() {
            65..=128 => self.bind(format_args!("bits::extract(&{name}, 0, {})", ty.bits())),
            bits if bits < container(*ty) && !is_array(*ty) && *ty != Type::BOOL => {
                self.bind(format_args!("{name} & {:#x}", ty.mask()))
            }
            _ => name.to_string(),
        };
        self.is_cold |= ty.bits() > 64;
        self.names.insert(place.clone(), value);
        format!(", {name}: {}", port_type(*ty))
    }

    fn output(&mut self, place: &Place, ty: Type) -> String {
        let value = &self.outputs[place];
        self.is_cold |= ty.bits() > 64;
        if (65..=128).contains(&ty.bits()) { format!("bits::to_words({value})") } else { value.clone() }
    }

    /// Declares the variables that are not simply set once, at the top level.
    fn declare_variables(&mut self, program: &Program) {
        for (index, (place, ty)) in program.locals().iter().enumerate() {
            let sets_it =
                |statement: &Statement| matches!(statement, Statement::Set(target, _) if target == place);
            let mut writes = 0;
            program
                .body()
                .iter()
                .for_each(|outer| outer.walk(&mut |inner| writes += usize::from(sets_it(inner))));
            let mut name = constant(*ty, 0);
            if writes > 1 || writes != program.body().iter().filter(|outer| sets_it(outer)).count() {
                self.text += &format!("let mut v{index} = {name}; ");
                self.changing.push(place.clone());
                name = format!("v{index}");
            }
            self.names.insert(place.clone(), name);
        }
    }

    fn statements(&mut self, body: &[Statement]) {
        body.iter().for_each(|statement| self.statement(statement));
    }

    fn braces(&mut self, head: impl Display, body: &[Statement]) {
        self.text += &format!("{head} {{ ");
        self.statements(body);
        self.text += "} ";
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Set(place, node) => self.set(place, node),
            Statement::If(condition, then, otherwise) => {
                let condition = self.value(condition);
                self.braces(format_args!("if {condition}"), then);
                if !otherwise.is_empty() {
                    self.braces("else", otherwise);
                }
            }
            Statement::Block(label, body) => self.braces(format_args!("'l{label}:"), body),
            Statement::Loop(label, body) => {
                self.is_cold = true;
                self.braces(format_args!("'l{label}: for _ in 0..{}", Statement::MAX_ROUNDS), body);
            }
            Statement::Exit(label) => self.text += &format!("break 'l{label}; "),
            _ => unreachable!("only pure programs are generated"),
        }
    }

    fn set(&mut self, place: &Place, node: &Node) {
        let mut value = self.value(node);
        if matches!(node.expression(), Expression::Read(source) if self.changing.contains(source)) {
            value = self.bind(value);
        }
        match place {
            Place::Rounding | Place::Denormals => {
                // The host only rounds to nearest.
                self.is_cold |= *place == Place::Rounding && node.as_constant() != Some(0);
                self.text += &format!("env.mode = Mode(env.mode).with_{place}({value}).0; ");
            }
            _ if self.changing.contains(place) => self.text += &format!("{} = {value}; ", self.names[place]),
            Place::Local(_) => _ = self.names.insert(place.clone(), value),
            _ => _ = self.outputs.insert(place.clone(), value),
        }
    }

    /// A name or a constant that holds the value of `node`.
    fn value(&mut self, node: &Node) -> String {
        match node.expression() {
            Expression::Constant(bits) => constant(node.ty(), *bits),
            Expression::Read(Place::Lane) => "env.lane".to_owned(),
            Expression::Read(Place::Clamp) => "env.clamp".to_owned(),
            Expression::Read(Place::Ieee) => "env.ieee()".to_owned(),
            Expression::Read(place) => self.names[place].clone(),
            Expression::Apply(op, arguments) => {
                let arguments: Vec<_> =
                    arguments.iter().map(|argument| (self.value(argument), argument.ty())).collect();
                self.is_cold |= node.ty().bits() > 64;
                let value = self.operation(*op, node.ty(), &arguments);
                let is_copy =
                    value == arguments[0].0 && !self.changing.iter().any(|place| self.names[place] == value);
                if is_copy { value } else { self.bind(value) }
            }
            _ => unreachable!("this release has no other expression"),
        }
    }
}
