//! Turns a recipe into words.

use super::graph::{Graph, Integer, Kind as NodeKind, Word};
use super::wide::Wide;
use crate::executor::recipe::{Kind, Operation, Recipe, Step};
use crate::wave::mode;

/// The bits of a value, with zeros above them. A truth is its low word.
#[derive(Debug, Clone, Copy)]
pub(super) struct Value {
    pub kind: Kind,
    pub bits: Wide,
}

impl Value {
    pub fn truth(word: Word) -> Self {
        Self { kind: Kind::Bool, bits: [word, Word::ZERO] }
    }
}

/// What a recipe sees besides its inputs.
pub(super) struct Expansion<'a> {
    pub graph: &'a mut Graph,
    pub clamp: bool,
    /// Whether the host's vector unit can do its float arithmetic.
    pub has_floats: bool,
    pub flushes: bool,
}

impl Expansion<'_> {
    /// The outputs, unless it needs something that the JIT lacks.
    pub fn run(&mut self, recipe: Recipe, inputs: &[Wide]) -> Option<Vec<Wide>> {
        let (mut values, mut inputs, mut outputs) = (Vec::<Value>::new(), inputs.iter(), Vec::new());
        for &step in recipe {
            let value = match step {
                Step::In(Kind::Bool) => Value::truth(inputs.next()?[0]),
                Step::In(kind) => self.wrapped(kind, *inputs.next()?),
                Step::Is(kind, bits) => self.constant(kind, bits),
                Step::Lane => {
                    Value { kind: Kind::U(32), bits: [self.graph.add(NodeKind::Lane, &[]), Word::ZERO] }
                }
                Step::Clamp => self.constant(Kind::Bool, self.clamp.into()),
                Step::Ieee => {
                    let mode = self.graph.add(NodeKind::Mode, &[]);
                    let bit = self.graph.with(Integer::And, mode, mode::IEEE);
                    Value::truth(self.graph.with(Integer::Eq, bit, mode::IEEE))
                }
                Step::Do(operation, kind, arguments) => {
                    self.apply(operation, kind, arguments.map(|at| values[usize::from(at)]))?
                }
                Step::Flush(flushes) => {
                    self.flushes = flushes;
                    Value::truth(Word::ZERO)
                }
                Step::Out(at) => {
                    outputs.push(values[usize::from(at)].bits);
                    Value::truth(Word::ZERO)
                }
            };
            values.push(value);
        }
        Some(outputs).filter(|_| !recipe.is_empty())
    }

    pub fn constant(&mut self, kind: Kind, bits: u64) -> Value {
        let bits = self.graph.wide_constant(bits);
        self.wrapped(kind, bits)
    }

    /// The low bits.
    pub fn wrapped(&mut self, kind: Kind, bits: Wide) -> Value {
        let mask = self.graph.wide_constant(u64::MAX >> (64 - kind.bits()));
        let bits = self.graph.wide_logic(Integer::And, bits, mask);
        if kind == Kind::Bool { self.is_nonzero(bits) } else { Value { kind, bits } }
    }

    fn is_nonzero(&mut self, bits: Wide) -> Value {
        let is_zero = self.graph.wide_eq(bits, [Word::ZERO; 2]);
        Value::truth(self.graph.not(is_zero))
    }

    /// Its bits, with a truth as 1.
    fn raw(&mut self, value: Value) -> Wide {
        match value.kind {
            Kind::Bool => [self.graph.with(Integer::And, value.bits[0], 1), Word::ZERO],
            _ => value.bits,
        }
    }

    /// The same number in 64 bits.
    pub fn extended(&mut self, value: Value) -> Wide {
        let Kind::I(bits) = value.kind else { return self.raw(value) };
        let spare = u32::from(bits).next_multiple_of(32) - u32::from(bits);
        let top = self.graph.with(Integer::Shl, value.bits[usize::from(bits > 32)], spare);
        let top = self.graph.with(Integer::ShrSigned, top, spare);
        if bits > 32 { [value.bits[0], top] } else { [top, self.graph.with(Integer::ShrSigned, top, 31)] }
    }

    pub fn less(&mut self, a: Value, b: Value) -> Word {
        let (x, y, is_signed) = (self.extended(a), self.extended(b), matches!(a.kind, Kind::I(_)));
        match a.kind.bits() {
            ..=32 => {
                self.graph.integer(if is_signed { Integer::LessSigned } else { Integer::Less }, x[0], y[0])
            }
            _ => self.graph.wide_less(x, y, is_signed),
        }
    }

    fn apply(&mut self, operation: Operation, kind: Kind, [a, b, c]: [Value; 3]) -> Option<Value> {
        let bits = match operation {
            Operation::Select => {
                return Some(Value { kind, bits: self.graph.wide_select(a.bits[0], b.bits, c.bits) });
            }
            Operation::Bitcast => self.raw(a),
            Operation::Extract => {
                let whole = self.raw(a);
                self.graph.wide_shr(whole, b.bits[0], false)
            }
            Operation::Insert => {
                let field = [self.graph.wide_constant(u64::MAX >> (64 - c.kind.bits())), self.raw(c)];
                let [hole, part] = field.map(|bits| self.graph.wide_shl(bits, b.bits[0]));
                let rest = self.graph.wide_logic(Integer::Xor, hole, [Word::ONES; 2]);
                let rest = self.graph.wide_logic(Integer::And, a.bits, rest);
                self.graph.wide_logic(Integer::Or, rest, part)
            }
            _ if matches!((a.kind, kind), (Kind::F(_), _) | (_, Kind::F(_))) => {
                return self.float(operation, kind, [a, b, c]);
            }
            Operation::Convert if kind == Kind::Bool => return Some(self.is_nonzero(a.bits)),
            Operation::Convert => self.extended(a),
            _ if kind == Kind::Bool => return self.decide(operation, a, b).map(Value::truth),
            _ => self.integer(operation, a, b)?,
        };
        Some(self.wrapped(kind, bits))
    }

    /// A comparison of integers, or an operation on truths.
    fn decide(&mut self, operation: Operation, a: Value, b: Value) -> Option<Word> {
        Some(match operation {
            Operation::Eq => self.graph.wide_eq(a.bits, b.bits),
            Operation::Lt => self.less(a, b),
            Operation::Le => {
                let is_greater = self.less(b, a);
                self.graph.not(is_greater)
            }
            _ => self.integer(operation, a, b)?[0],
        })
    }

    /// The result may have stray bits above its type.
    fn integer(&mut self, operation: Operation, a: Value, b: Value) -> Option<Wide> {
        let (is_narrow, is_signed) = (a.kind.bits() <= 32, matches!(a.kind, Kind::I(_)));
        let narrow = match operation {
            Operation::Add => Some(Integer::Add),
            Operation::Sub => Some(Integer::Sub),
            Operation::Mul => Some(Integer::Mul),
            Operation::Shl => Some(Integer::Shl),
            Operation::Shr => Some(if is_signed { Integer::ShrSigned } else { Integer::Shr }),
            Operation::Min => Some(if is_signed { Integer::MinSigned } else { Integer::Min }),
            Operation::Max => Some(if is_signed { Integer::MaxSigned } else { Integer::Max }),
            _ => None,
        };
        let (x, y) = (self.extended(a), self.extended(b));
        Some(match operation {
            _ if is_narrow && let Some(narrow) = narrow => {
                [self.graph.integer(narrow, x[0], y[0]), Word::ZERO]
            }
            Operation::Add => self.graph.wide_add(x, y),
            Operation::Sub => self.graph.wide_sub(x, y),
            Operation::Mul => self.graph.wide_mul(x, y),
            Operation::Shl => self.graph.wide_shl(x, y[0]),
            Operation::Shr => self.graph.wide_shr(x, y[0], is_signed),
            Operation::Min | Operation::Max => {
                let takes_a = if operation == Operation::Min { self.less(a, b) } else { self.less(b, a) };
                self.graph.wide_select(takes_a, x, y)
            }
            Operation::Neg => self.graph.wide_sub([Word::ZERO; 2], x),
            Operation::Abs if is_signed => {
                let sign = [self.graph.with(Integer::ShrSigned, x[1], 31); 2];
                let flipped = self.graph.wide_logic(Integer::Xor, x, sign);
                self.graph.wide_sub(flipped, sign)
            }
            Operation::Abs => x,
            Operation::And => self.graph.wide_logic(Integer::And, a.bits, b.bits),
            Operation::Or => self.graph.wide_logic(Integer::Or, a.bits, b.bits),
            Operation::Xor => self.graph.wide_logic(Integer::Xor, a.bits, b.bits),
            Operation::Not => a.bits.map(|word| self.graph.not(word)),
            Operation::CountOnes => {
                let [low, high] = a.bits.map(|word| self.graph.count_ones(word));
                [self.graph.integer(Integer::Add, low, high), Word::ZERO]
            }
            _ => return None,
        })
    }
}
