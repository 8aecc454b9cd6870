//! Each operation as a Rust expression over the raw bits of its arguments.

use isakit_grammar::semantics::{Element, FloatFormat, Op, Type};

use super::body::{Writer, container, is_array, rust_type};

/// A name or a constant, with its type.
type Argument = (String, Type);

/// `value` in a form that a method call or an operator can be applied to.
fn tight(value: &str) -> String {
    let mut depth = 0;
    let is_loose = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0 && matches!(c, ' ' | '!')
    };
    if value.contains(is_loose) { format!("({value})") } else { value.to_owned() }
}

/// `value` with zeros above the bits of `ty`.
fn masked(value: String, ty: Type) -> String {
    if ty.bits() == container(ty) { value } else { format!("{} & {:#x}", tight(&value), ty.mask()) }
}

/// `value`, which has the Rust type `from`, as the Rust type `to`.
fn cast(value: &str, from: &str, to: &str) -> String {
    if from == to { value.to_owned() } else { format!("{} as {to}", tight(value)) }
}

/// The raw bits of `ty` that `value`, an integer of the Rust type `from`, wraps to.
fn wrapped(value: &str, from: &str, ty: Type) -> String {
    match ty {
        Type::BOOL => format!("{} & 1 != 0", tight(value)),
        _ => masked(cast(value, from, &rust_type(ty)), ty),
    }
}

/// The argument as a Rust integer of the right sign, whose type is [`number_type`].
fn number((name, ty): &Argument) -> String {
    match container(*ty) - ty.bits() {
        spare @ 1.. if ty.is_signed() => format!("({name} << {spare}) as i{} >> {spare}", container(*ty)),
        _ => cast(name, &rust_type(*ty), &number_type(*ty)),
    }
}

fn number_type(ty: Type) -> String {
    format!("{}{}", if ty.is_signed() { 'i' } else { 'u' }, container(ty))
}

/// `value`, an integer of `bits` bits, moved `left` or right. A long shift moves every bit out.
fn shifted(value: &str, bits: u32, left: bool, amount: &str) -> String {
    let (symbol, method) = if left { ("<<", "shl") } else { (">>", "shr") };
    match amount.trim_end_matches("u32").parse::<u32>() {
        Ok(0) => value.to_owned(),
        Ok(amount) if amount < bits => format!("{} {symbol} {amount}", tight(value)),
        _ => format!("{}.unbounded_{method}({amount})", tight(value)),
    }
}

fn format_of(ty: Type) -> String {
    match ty.element() {
        Element::Float(format) => format!("Format::{}", format.name().to_ascii_uppercase()),
        _ => unreachable!("the tree's type check admits only floats here"),
    }
}

/// The module of `numeric::host` for `ty`, if there is one.
fn host_module(ty: Type) -> Option<String> {
    matches!(ty.float()?, FloatFormat::F16 | FloatFormat::F32 | FloatFormat::F64)
        .then(|| format!("binary{}", ty.bits()))
}

/// The module of `numeric::host` that converts `ty` to and from other floats, if there is one.
fn converter(ty: Type) -> Option<String> {
    host_module(ty).or((ty.float() == Some(FloatFormat::Bf16)).then(|| "bfloat16".to_owned()))
}

fn listed(arguments: &[Argument], item: impl Fn(&Argument) -> String) -> String {
    arguments.iter().map(item).collect::<Vec<_>>().join(", ")
}

impl Writer {
    pub(super) fn operation(&mut self, op: Op, ty: Type, arguments: &[Argument]) -> String {
        let (a, from) = &arguments[0];
        match (op, arguments) {
            (Op::Select, [_, (b, _), (c, _)]) => format!("if {a} {{ {b} }} else {{ {c} }}"),
            (Op::Bitcast, _) if ty == Type::BOOL || *from == Type::BOOL => {
                wrapped(&number(&arguments[0]), &number_type(*from), ty)
            }
            (Op::Bitcast, _) => a.clone(),
            (Op::Extract, [_, (at, _)]) if is_array(*from) => {
                wrapped(&format!("bits::extract(&{a}, {at}, {})", ty.bits()), "u128", ty)
            }
            (Op::Extract, [_, (at, _)]) => {
                let raw = format!("u{}", container(*from));
                wrapped(&shifted(&cast(a, &rust_type(*from), &raw), container(*from), false, at), &raw, ty)
            }
            (Op::Insert, [_, (at, _), (part, size)]) if is_array(ty) => {
                format!(
                    "{{ let mut all = {a}; bits::insert(&mut all, {}, {at}, {}, {part} as u128); all }}",
                    ty.bits(),
                    size.bits()
                )
            }
            (Op::Insert, [_, (at, _), (part, size)]) => {
                let whole = rust_type(ty);
                let moved = |value: &str| tight(&shifted(value, container(ty), true, at));
                let hole = moved(&format!("{:#x}{whole}", size.mask()));
                masked(format!("{a} & !{hole} | {}", moved(&cast(part, &rust_type(*size), &whole))), ty)
            }
            (Op::Pack, _) => {
                let place = |(index, (part, _)): (u32, &Argument)| {
                    let part = cast(part, &rust_type(*from), &rust_type(ty));
                    shifted(&part, container(ty), true, &(index * from.bits()).to_string())
                };
                (0..).zip(arguments).map(place).collect::<Vec<_>>().join(" | ")
            }
            (Op::Convert, [value]) => self.conversion(value, ty),
            (Op::Exp2 | Op::Log2 | Op::SinTurns | Op::CosTurns | Op::TwoOverPi, _) => {
                (self.is_long, self.is_cold) = (true, self.is_cold || op == Op::TwoOverPi);
                format!("transcendental::{}({a})", op.name())
            }
            (Op::DotTruncating | Op::DotFlooring, [_, (_, second), _]) => {
                let adder = if op == Op::DotTruncating { "Truncating" } else { "Flooring" };
                let factors = format!("[{}, {}]", format_of(*from), format_of(*second));
                let dot =
                    format!("Dot {{ adder: Adder::{adder}, factors: {factors}, sum: {} }}", format_of(ty));
                self.is_long = true;
                format!("{dot}.of_words::<{}>(&mut env, {})", from.count(), listed(arguments, number))
            }
            (Op::RoundStochastic, [_, (random, _)]) => {
                self.is_cold = true;
                let formats = format!("{}, {}", format_of(*from), format_of(ty));
                format!(
                    "soft::round_stochastic({formats}, Mode(env.mode), {a} as u64, {random}) as {}",
                    rust_type(ty)
                )
            }
            _ if from.float().is_some() => self.float(op, ty, arguments),
            _ => integer(op, ty, arguments),
        }
    }

    fn float(&mut self, op: Op, ty: Type, arguments: &[Argument]) -> String {
        let (a, from) = &arguments[0];
        let (format, sign) = (format_of(*from), 1u64 << (from.bits() - 1));
        let module = host_module(*from);
        let widened = |argument: &Argument| {
            if argument.1 == *from { format!("{} as u64", argument.0) } else { number(argument) }
        };
        self.reads_mode |= !matches!(op, Op::Neg | Op::Abs | Op::IsNan);
        self.is_cold |= module.is_none();
        match (op, comparison(op), module) {
            (Op::Neg, ..) => format!("{a} ^ {sign:#x}"),
            (Op::Abs, ..) => format!("{a} & {:#x}", sign - 1),
            (Op::IsNan, _, Some(module)) => format!("{module}::is_nan({a})"),
            (Op::IsNan, _, None) => format!("soft::is_nan({format}, {a} as u64)"),
            (_, Some(symbol), Some(module)) => {
                format!(
                    "{module}::input(Mode(env.mode), {a}) {symbol} {module}::input(Mode(env.mode), {})",
                    arguments[1].0
                )
            }
            (_, Some(symbol), None) => {
                let order =
                    format!("soft::compare({format}, Mode(env.mode), {})", listed(arguments, widened));
                format!("{order}.is_some_and(|order| order {symbol} std::cmp::Ordering::Equal)")
            }
            (_, None, Some(module)) => {
                format!("{module}::{}(&mut env, {})", op.name(), listed(arguments, number))
            }
            (_, None, None) => {
                format!(
                    "soft::{}({format}, Mode(env.mode), {}) as {}",
                    op.name(),
                    listed(arguments, widened),
                    rust_type(ty)
                )
            }
        }
    }

    fn conversion(&mut self, value: &Argument, to: Type) -> String {
        let (a, from) = value;
        match (from.float(), to.float()) {
            (None, None) if to == Type::BOOL => format!("{} != 0", number(value)),
            (None, None) if !from.is_signed() && to.bits() >= from.bits() => {
                cast(a, &rust_type(*from), &rust_type(to))
            }
            (None, None) => wrapped(&number(value), &number_type(*from), to),
            (Some(_), None) => {
                match host_module(*from).filter(|_| to.bits() >= 8 && to.bits().is_power_of_two()) {
                    Some(module) => {
                        wrapped(&format!("{module}::input(Mode::DEFAULT, {a}) as {to}"), &to.to_string(), to)
                    }
                    None => {
                        self.is_cold = true;
                        wrapped(
                            &format!(
                                "soft::to_integer({}, {a} as u64, {}, {})",
                                format_of(*from),
                                to.is_signed(),
                                to.bits()
                            ),
                            "i128",
                            to,
                        )
                    }
                }
            }
            (from_format, Some(_)) => {
                let (host, soft) = match from_format {
                    None => (
                        Some(number(value)),
                        format!(
                            "soft::from_integer({}, mode, {} as i128)",
                            format_of(to),
                            tight(&number(value))
                        ),
                    ),
                    Some(_) => {
                        // The host would round an `f64` twice on the way to an `f16`.
                        let module = converter(*from).filter(|_| from.bits() <= 2 * to.bits());
                        let soft = format!(
                            "soft::convert({}, {}, mode, {a} as u64)",
                            format_of(*from),
                            format_of(to)
                        );
                        (module.map(|module| format!("{module}::input(mode, {a})")), soft)
                    }
                };
                // It would round an integer twice on the way to a `bf16`.
                let module = if from_format.is_some() { converter(to) } else { host_module(to) };
                let converted = module.zip(host).map(|(module, host)| {
                    format!("{module}::converted(&mut env, {} as _, |mode| {soft})", tight(&host))
                });
                self.reads_mode = true;
                self.is_cold |= converted.is_none();
                format!(
                    "{{ let mode = Mode(env.mode); {} }}",
                    converted.unwrap_or_else(|| format!("{soft} as {}", rust_type(to)))
                )
            }
        }
    }
}

fn comparison(op: Op) -> Option<&'static str> {
    match op {
        Op::Eq => Some("=="),
        Op::Lt => Some("<"),
        Op::Le => Some("<="),
        _ => None,
    }
}

fn integer(op: Op, ty: Type, arguments: &[Argument]) -> String {
    let (first, last) = (&arguments[0], &arguments[arguments.len() - 1]);
    let ((a, from), (b, _)) = (first, last);
    let (x, y, spare) = (tight(&number(first)), number(last), container(*from) - from.bits());
    let result = |value: String| wrapped(&value, &number_type(*from), ty);
    match op {
        Op::Add | Op::Sub | Op::Mul => masked(format!("{a}.wrapping_{}({b})", op.name()), ty),
        Op::Div => result(format!("if {b} == 0 {{ 0 }} else {{ {x}.wrapping_div({y}) }}")),
        Op::Rem => result(format!("if {b} == 0 {{ {} }} else {{ {x}.wrapping_rem({y}) }}", number(first))),
        Op::Min | Op::Max => result(format!("{x}.{}({y})", op.name())),
        Op::Neg => masked(format!("{a}.wrapping_neg()"), ty),
        Op::Abs if ty.is_signed() => result(format!("{x}.wrapping_abs()")),
        Op::Abs => a.clone(),
        Op::And => format!("{a} & {b}"),
        Op::Or => format!("{a} | {b}"),
        Op::Xor => format!("{a} ^ {b}"),
        Op::Not if ty == Type::BOOL => format!("!{a}"),
        Op::Not => masked(format!("!{a}"), ty),
        Op::Shl => masked(shifted(a, container(ty), true, b), ty),
        Op::Shr if ty.is_signed() => result(shifted(&number(first), container(ty), false, b)),
        Op::Shr => shifted(a, container(ty), false, b),
        Op::CountOnes => format!("{a}.count_ones()"),
        Op::LeadingZeros if spare == 0 => format!("{a}.leading_zeros()"),
        Op::LeadingZeros => format!("{a}.leading_zeros() - {spare}"),
        Op::TrailingZeros => format!("{a}.trailing_zeros().min({})", from.bits()),
        Op::ReverseBits => shifted(&format!("{a}.reverse_bits()"), container(ty), false, &spare.to_string()),
        Op::Eq => format!("{a} == {b}"),
        Op::Lt => format!("{x} < {}", tight(&y)),
        Op::Le => format!("{x} <= {}", tight(&y)),
        _ => unreachable!("in a pure program, the tree's type check admits no integer `{}`", op.name()),
    }
}
