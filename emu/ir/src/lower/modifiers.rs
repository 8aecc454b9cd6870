//! Finds the modifiers that an instruction's fields ask for. `specs/semantics/modifiers.sem` says what each does.

use isakit_emu_machine::touch::Part;
use isakit_emu_machine::wave::mode;
use isakit_emu_numeric::{Format, Mode};
use isakit_hsaco::Feature;

use super::Lowered;
use super::context::Context;
use super::operands::position;
use super::tree::Bits;
use crate::Value;
use crate::definition::{Item, Place, Port, Signature, Type, View};

/// The values of an SDWA selector that are not bytes.
const LOW_HALF: u32 = 4;
const HIGH_HALF: u32 = 5;
const WHOLE_WORD: u32 = 6;
/// Values of DST_UNUSED. `CLEARED` clears the rest of the register, and `KEPT` or more keeps it.
const CLEARED: u32 = 0;
const KEPT: u32 = 2;

/// Where a result goes in its register, in the terms of SDWA.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Placement {
    selector: u32,
    unused: u32,
}

impl Placement {
    pub const WHOLE: Self = Self { selector: WHOLE_WORD, unused: CLEARED };

    pub fn of_part(part: Part, keeps_rest: bool) -> Self {
        let unused = if keeps_rest { KEPT } else { CLEARED };
        match part {
            Part::Whole => Self::WHOLE,
            Part::Low => Self { selector: LOW_HALF, unused },
            Part::High => Self { selector: HIGH_HALF, unused },
        }
    }

    pub fn keeps_rest(self) -> bool {
        self.selector < WHOLE_WORD && self.unused >= KEPT
    }
}

impl Context<'_> {
    /// What a register holds once a result is placed in it.
    pub(super) fn place(&self, placement: Placement, value: Value, old: Value) -> Lowered<Value> {
        if placement.selector >= WHOLE_WORD {
            return Ok(value);
        }
        let [selector, unused] = [placement.selector, placement.unused].map(|field| [self.ir.word(field)]);
        let arguments =
            [("word", &[value][..]), ("old", &[old]), ("selector", &selector), ("unused", &unused)];
        Ok(self.rule("place_result", &arguments)?.word("result"))
    }

    fn select_part(&self, word: Value, selector: u32, extends_sign: bool) -> Lowered<Value> {
        if selector >= WHOLE_WORD {
            return Ok(word);
        }
        let arguments = [
            ("word", &[word][..]),
            ("selector", &[self.ir.word(selector)]),
            ("extends", &[self.ir.truth(extends_sign)]),
        ];
        Ok(self.rule("select_source", &arguments)?.word("result"))
    }

    /// Clears the bits `cleared` of a word, and then flips the bits `flipped`.
    fn change_signs(&self, word: Value, cleared: u32, flipped: u32) -> Lowered<Value> {
        if cleared | flipped == 0 {
            return Ok(word);
        }
        let arguments = [
            ("word", &[word][..]),
            ("absolute", &[self.ir.word(cleared)]),
            ("negated", &[self.ir.word(flipped)]),
        ];
        Ok(self.rule("sign_source", &arguments)?.word("result"))
    }
}

/// The fields of an instruction that act as modifiers: those that its definition does not read itself.
pub(super) struct Modifiers<'a> {
    pub context: &'a Context<'a>,
    pub signature: &'a Signature<'a>,
}

/// The width of each item, if the type is two numbers that packed instructions treat separately.
fn pair_bits(ty: Type) -> Option<u32> {
    (ty.1 == 2 && matches!(ty.bits(), 32 | 64)).then_some(ty.bits() / 2)
}

impl Modifiers<'_> {
    fn get(&self, name: &str) -> Option<u32> {
        let is_taken = self.signature.inputs.iter().any(|Port(place, _)| *place == Place::Field(name));
        self.context.instruction.field(name).filter(|_| !is_taken)
    }

    fn bit(&self, name: &str, position: usize) -> bool {
        self.get(name).is_some_and(|bits| bits >> position & 1 != 0)
    }

    /// A modifier that long forms keep in one field for all sources, and DPP and SDWA in one for each.
    fn of_source(&self, name: &str, own_names: [&str; 2], position: usize) -> bool {
        // Each half of a long dual issue has its own field.
        let name = match (name, self.context.half) {
            ("NEG", Some(half)) => ["NEGX", "NEGY"][half],
            _ => name,
        };
        match self.context.instruction.field(name) {
            Some(_) => position < 3 && self.bit(name, position),
            None => own_names.get(position).is_some_and(|own| self.bit(own, 0)),
        }
    }

    /// The words of an operand as its definition sees them.
    pub fn source(&self, name: &str, view: View, ty: Type, mut words: Vec<Value>) -> Lowered<Vec<Value>> {
        let (context, ir) = (self.context, self.context.ir);
        let Some(position) = position(name).filter(|_| !ty.is_bool() && words.len() <= 2) else {
            return Ok(words);
        };
        let is_packed = context.instruction.field("OP_SEL_HI").is_some() && position < 3;
        let selects_high = self.bit("OP_SEL", position);
        let (negates, negates_second) =
            (self.of_source("NEG", ["SRC0_NEG", "SRC1_NEG"], position), self.bit("NEG_HI", position));
        if let Some(bits) = pair_bits(ty).filter(|_| is_packed) {
            if bits == 32 && !context.is_vector(name) {
                words = context.rule("scalar_pair", &[("given", &words)])?.words("result");
            }
            // If the definition reads OP_SEL itself, the second item always comes from the high half.
            let second_is_high = self.get("OP_SEL").is_none() || self.bit("OP_SEL_HI", position);
            return self.pair(words, bits, [(selects_high, negates), (second_is_high, negates_second)]);
        }
        // The addend of a dot product has no high half, and NEG_HI takes its magnitude.
        let mut is_absolute = self.of_source("ABS", ["SRC0_ABS", "SRC1_ABS"], position)
            || ty == Type(Item::Float(Format::F32), 1) && negates_second;
        let (mut selector, mut sign) = (WHOLE_WORD, 1 << 31);
        match ty.bits() {
            33.. => {}
            _ if pair_bits(ty).is_some() => sign = 0x8000_8000,
            _ if view == View::Mix => {
                if self.bit("OP_SEL_HI", position) {
                    let half = context.select_part(words[0], LOW_HALF + u32::from(selects_high), false)?;
                    words[0] = context.rule("widen_source", &[("half", &[half])])?.word("result");
                }
                is_absolute = negates_second;
            }
            16 => {
                sign = 1 << 15;
                selector = if context.is_high_half(name) || selects_high { HIGH_HALF } else { WHOLE_WORD };
            }
            // A packed pair of bytes takes half a register, although its definition reads a whole word.
            _ if context.is_high_half(name)
                && (self.get("OP_SEL").is_some() || context.instruction.field("OP_SEL").is_none()) =>
            {
                selector = HIGH_HALF;
            }
            _ => {}
        }
        let own = [("SRC0_SEL", "SRC0_SEXT"), ("SRC1_SEL", "SRC1_SEXT")].get(position).copied();
        if let [word] = &mut words[..] {
            *word =
                match own.and_then(|(selector, extends)| Some((self.get(selector)?, self.bit(extends, 0)))) {
                    Some((selector @ ..WHOLE_WORD, extends_sign)) => {
                        context.select_part(*word, selector, extends_sign)?
                    }
                    _ => context.select_part(*word, selector, false)?,
                };
        }
        let top = words.pop().unwrap_or_else(|| ir.word(0));
        words.push(context.change_signs(top, sign * u32::from(is_absolute), sign * u32::from(negates))?);
        Ok(words)
    }

    /// Applies the modifiers to a packed pair. `items` says for each item whether it is taken from the high
    /// half, and whether it is negated.
    fn pair(&self, words: Vec<Value>, bits: u32, items: [(bool, bool); 2]) -> Lowered<Vec<Value>> {
        let (context, [(first, negates_first), (second, negates_second)]) = (self.context, items);
        if bits == 32 {
            let item = |(is_high, negates): (bool, bool)| {
                context.change_signs(words[usize::from(is_high)], 0, u32::from(negates) << 31)
            };
            return items.into_iter().map(item).collect();
        }
        let word = match (first, second) {
            (false, true) => words[0],
            _ => {
                let [first, second] = [first, second].map(|is_high| [context.ir.truth(is_high)]);
                context
                    .rule(
                        "pair_source",
                        &[("word", &words), ("first_is_high", &first), ("second_is_high", &second)],
                    )?
                    .word("result")
            }
        };
        Ok(vec![context.change_signs(
            word,
            0,
            u32::from(negates_first) << 15 | u32::from(negates_second) << 31,
        )?])
    }

    /// The words of a result after OMOD and CLAMP, which only the first output takes.
    pub fn result(&self, view: View, result: Bits, is_first: bool) -> Lowered<Vec<Value>> {
        let (context, ir, Bits { ty, mut words }) = (self.context, self.context.ir, result);
        let Some(format) =
            ty.format().filter(|format| is_first && format.bits() >= 16 && ty.1 <= 2 && ty.bits() <= 64)
        else {
            return Ok(words);
        };
        let scales = ty.1 == 1 && format != Format::BF16 && !matches!(view, View::Low | View::High);
        if let Some(factor @ 1..) = self.get("OMOD").filter(|_| scales) {
            let mode = Mode(context.mode);
            let [keeps, saturates] =
                [!mode.flushes_results(format), mode.saturates(format)].map(|holds| [ir.truth(holds)]);
            let [factor, direction] = [factor, mode.rounding(format) as u32].map(|number| [ir.word(number)]);
            let arguments = [
                ("value", &words[..]),
                ("factor", &factor),
                ("keeps_denormals", &keeps),
                ("direction", &direction),
                ("saturates", &saturates),
            ];
            words = context.rule(&format!("scale_result_{format}"), &arguments)?.words("result");
        }
        if !self.signature.saturates && self.bit("CLAMP", 0) {
            let name = if ty.1 == 2 {
                format!("clamp_result_pk_{format}")
            } else {
                format!("clamp_result_{format}")
            };
            let clears_nan = [ir.truth(context.mode & mode::DX10_CLAMP != 0)];
            words = context.rule(&name, &[("value", &words), ("clears_nan", &clears_nan)])?.words("result");
        }
        Ok(words)
    }

    /// Where a vector result goes in its register.
    pub fn placement(&self, name: &str, view: View, ty: Type) -> Placement {
        let context = self.context;
        let is_padded = self
            .signature
            .outputs
            .iter()
            .any(|Port(place, _)| matches!(place, Place::Operand(_, View::Padded)));
        let part = match (self.get("DST_SEL"), view) {
            (Some(selector), _) if ty.words() == 1 => {
                return Placement { selector, unused: context.field("DST_UNUSED") };
            }
            (_, View::Low) => Part::Low,
            (_, View::High) => Part::High,
            _ if ty.bits() != 16 => Part::Whole,
            _ if context.is_high_half(name) || name == "vdst" && self.bit("OP_SEL", 3) => Part::High,
            _ if is_padded || self.clears_high_half() => Part::Whole,
            _ => Part::Low,
        };
        Placement::of_part(part, true)
    }

    fn clears_high_half(&self) -> bool {
        let accumulates =
            self.signature.inputs.iter().any(|Port(place, _)| matches!(place, Place::Operand("vdst", _)));
        let has_short_form =
            || self.context.instruction.opcode().forms().any(|form| form.encoding().bits() == 32);
        self.context.has(Feature::ShortFormsClearHigh) && !accumulates && has_short_form()
    }
}
