//! Finds an instruction's operands and fields: its rows, its scalar places and its constants.

use std::ops::Range;

use isakit_emu_machine::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use isakit_emu_machine::wave::scalar;
use isakit_emu_numeric::{Format, Mode, soft};
use isakit_hsaco::Feature;
use isakit_isa::amd::{Half, Operand, Register, RegisterFile, Value as OperandValue};

use super::Lowered;
use super::context::{Context, Rows};
use crate::Value;
use crate::definition::{Item, Type};

pub(super) const WORD: Type = Type(Item::Unsigned(32), 1);
pub(super) const TWO_WORDS: Type = Type(Item::Unsigned(64), 1);

/// Which bit of the modifier fields belongs to an operand.
pub(super) fn position(name: &str) -> Option<usize> {
    ["src0", "src1", "src2", "vdst"].iter().position(|known| *known == name)
}

impl Context<'_> {
    /// The bits of a constant operand, when it is read as a `ty`.
    fn constant(&self, operand: &Operand, ty: Type) -> Option<u64> {
        let is_wide = (33..=64).contains(&ty.bits())
            && !matches!(ty, Type(Item::Float(Format::F32) | Item::Signed(32) | Item::Unsigned(32), 2));
        let small_float = ty.format().filter(|_| ty.1 <= 2);
        Some(match operand.value() {
            OperandValue::Integer(value) => i64::from(value) as u64,
            OperandValue::Float(value) => {
                let single = value.to_f32().to_bits().into();
                match small_float {
                    Some(Format::F16) => soft::convert(Format::F32, Format::F16, Mode::DEFAULT, single),
                    _ if is_wide => value.to_f64().to_bits(),
                    _ => single,
                }
            }
            OperandValue::Literal(value) if self.instruction.literal_bits() == 64 => value,
            OperandValue::Literal(value) if ty == Type(Item::Float(Format::F64), 1) => value << 32,
            OperandValue::Literal(value) if ty == Type(Item::Signed(64), 1) => i64::from(value as i32) as u64,
            OperandValue::Literal(value) => value,
            OperandValue::Immediate(value) => value.into(),
            _ => return None,
        })
    }

    /// A field, or 0 if the encoding lacks it.
    pub fn field(&self, name: &str) -> u32 {
        self.instruction.field(name).unwrap_or(0)
    }

    pub fn signed_field(&self, name: &str) -> i32 {
        let bits = self.instruction.form().encoding().field(name).map_or(32, |field| field.bits());
        (self.field(name) << (32 - bits)) as i32 >> (32 - bits)
    }

    fn present(&self, name: &str) -> Option<Operand> {
        self.instruction.operand(name).filter(|operand| operand.value() != OperandValue::Absent)
    }

    fn operand(&self, name: &str) -> Lowered<Operand> {
        self.present(name).ok_or_else(|| self.illegal(format_args!("lacks its operand {name}")))
    }

    fn register(&self, name: &str) -> Option<Register> {
        if let OperandValue::Register(register) = self.present(name)?.value() { Some(register) } else { None }
    }

    pub fn has_operand(&self, name: &str) -> bool {
        self.present(name).is_some()
    }

    pub fn has_register(&self, name: &str) -> bool {
        self.register(name).is_some()
    }

    pub fn is_vector(&self, name: &str) -> bool {
        self.register(name).is_some_and(|register| register.file != RegisterFile::Scalar)
    }

    pub fn is_written(&self, name: &str) -> bool {
        self.present(name).is_some_and(|operand| operand.is_written())
    }

    pub fn operand_bits(&self, name: &str) -> u32 {
        self.present(name).map_or(0, |operand| operand.bits())
    }

    pub fn is_high_half(&self, name: &str) -> bool {
        self.register(name).is_some_and(|register| register.half == Some(Half::High))
    }

    fn file(&self, file: RegisterFile) -> Range<u16> {
        let layout = self.lowering.target.layout;
        match file {
            RegisterFile::Accumulator => {
                layout.first_accumulator..layout.first_accumulator + layout.accumulators
            }
            _ => 0..layout.vectors,
        }
    }

    /// A vector operand of `words` registers.
    pub fn rows(&self, name: &str, words: usize) -> Lowered<Rows> {
        let register = self.register(name).filter(|register| register.file != RegisterFile::Scalar);
        let register =
            register.ok_or_else(|| self.illegal(format_args!("needs a vector register as {name}")))?;
        let high = self.lowering.target.features.register_msbs(self.mode).added_to(&self.instruction, name);
        let (file, index) = (self.file(register.file), high + u16::from(register.index));
        if usize::from(index) + words > file.len() {
            let prefix = if register.file == RegisterFile::Accumulator { 'a' } else { 'v' };
            let (last, count) = (usize::from(index) + words - 1, file.len());
            return Err(self.illegal(format_args!(
                "uses {prefix}{last}, but the kernel's descriptor asks for only {count} such registers"
            )));
        }
        let added = position(name).and_then(|position| self.indices.get()[position]);
        Ok(Rows { first: file.start + index, indexing: added.map(|added| (added, file.end)) })
    }

    /// The words of a vector operand, in the active lanes.
    pub fn vectors(&self, name: &str, words: usize) -> Lowered<Vec<Value>> {
        let rows = self.rows(name, words)?;
        Ok((0..words).map(|word| self.active_lanes(rows.at(word))).collect())
    }

    pub fn vector(&self, name: &str) -> Lowered<Value> {
        Ok(self.active_lanes(self.rows(name, 1)?))
    }

    /// The place of a scalar operand, or none for `null`.
    pub fn scalar_place(&self, name: &str) -> Lowered<Option<u8>> {
        match self.operand(name)?.value() {
            OperandValue::Register(register @ Register { file: RegisterFile::Scalar, .. })
                if u16::from(register.index) + u16::from(register.count) <= scalar::CODES.into() =>
            {
                Ok(Some(register.index))
            }
            OperandValue::Special(special) if special.name() == "null" => Ok(None),
            _ => Err(self.illegal(format_args!("needs a scalar register as {name}"))),
        }
    }

    /// The words of an operand that must be scalar registers.
    pub fn scalars(&self, name: &str, words: usize) -> Lowered<Vec<Value>> {
        let places = self.scalar_place(name)?.into_iter().flat_map(|first| first..scalar::CODES);
        Ok(self.padded(places.take(words).map(|place| self.scalar(place)), words))
    }

    fn padded(&self, words: impl IntoIterator<Item = Value>, count: usize) -> Vec<Value> {
        words.into_iter().chain(std::iter::repeat_with(|| self.ir.word(0))).take(count).collect()
    }

    fn constant_words(&self, bits: u64, count: usize) -> Vec<Value> {
        self.padded(
            [bits as u32, (bits >> 32) as u32].into_iter().take(count).map(|word| self.ir.word(word)),
            count,
        )
    }

    /// The words of any operand that is read as a `ty`, before its modifiers. For a `bool`, they are the
    /// words of a lane mask.
    pub fn source(&self, name: &str, ty: Type) -> Lowered<Vec<Value>> {
        let (operand, words) =
            (self.operand(name)?, if ty.is_bool() { self.ir.lanes / 32 } else { ty.words() });
        match operand.value() {
            OperandValue::Register(Register { file: RegisterFile::Scalar, .. }) => self.scalars(name, words),
            OperandValue::Register(_) => self.vectors(name, words),
            OperandValue::Special(special) => self.special(special.name(), words),
            value => {
                let bits = self
                    .constant(&operand, ty)
                    .ok_or_else(|| self.illegal(format_args!("has a reserved code as {name}")))?;
                let is_float = matches!(value, OperandValue::Float(_));
                let is_inline = is_float || matches!(value, OperandValue::Integer(_));
                if is_inline && ty.format() == Some(Format::BF16) && words == 1 {
                    let ir = self.ir;
                    let [given, is_float, is_pair] =
                        [[ir.word(bits as u32)], [ir.truth(is_float)], [ir.truth(ty.1 == 2)]];
                    let arguments = [("given", &given[..]), ("is_float", &is_float), ("is_pair", &is_pair)];
                    return Ok(self.rule("inline_bf16", &arguments)?.words("result"));
                }
                Ok(self.constant_words(
                    if is_inline && self.fills_pair(ty) { (bits & 0xffff) * 0x1_0001 } else { bits },
                    words,
                ))
            }
        }
    }

    /// Whether an inline constant for a pair of `f16` is in both halves, and not only in the low one.
    fn fills_pair(&self, ty: Type) -> bool {
        self.has(Feature::ConstantsFillPairs)
            && ty == Type(Item::Float(Format::F16), 2)
            && self.instruction.field("OP_SEL_HI").is_none()
    }

    /// An operand that all lanes share.
    pub fn uniforms(&self, name: &str, ty: Type) -> Lowered<Vec<Value>> {
        if self.is_vector(name) {
            return Err(self.illegal(format_args!("needs a scalar value as {name}")));
        }
        self.source(name, ty)
    }

    pub fn uniform(&self, name: &str) -> Lowered<Value> {
        Ok(self.uniforms(name, WORD)?[0])
    }

    pub fn uniform_pair(&self, name: &str) -> Lowered<[Value; 2]> {
        self.uniforms(name, TWO_WORDS).map(|words| [words[0], words[1]])
    }

    fn special(&self, name: &str, words: usize) -> Lowered<Vec<Value>> {
        let aperture =
            |high: u32, low: u32| Ok(self.constant_words(u64::from(high) << 32 | u64::from(low), words));
        let value = match name {
            "null" | "pops_exiting_wave_id" => self.ir.word(0),
            "scc" => self.scalar(scalar::SCC),
            "shared_base" => return aperture(SHARED_APERTURE, 0),
            "shared_limit" => return aperture(SHARED_APERTURE, u32::MAX),
            "private_base" => return aperture(PRIVATE_APERTURE, 0),
            "private_limit" => return aperture(PRIVATE_APERTURE, u32::MAX),
            "flat_scratch_base_lo" | "flat_scratch_base_hi" => {
                let base = self.rule(
                    "flat_scratch_base",
                    &[("scratch_base_high", &[self.scalar(scalar::SCRATCH_BASE_HIGH)])],
                )?;
                // As a 64-bit source, either name gives the whole address.
                let skipped = usize::from(words == 1 && name.ends_with("hi"));
                return Ok(
                    self.padded(["low", "high"].map(|half| base.word(half)).into_iter().skip(skipped), words)
                );
            }
            "lds_direct" => self.lds_direct()?,
            "vccz" => self.ir.bit_to_word(self.is_empty(scalar::VCC)),
            "execz" => self.ir.bit_to_word(self.is_empty(scalar::EXEC)),
            _ => return Err(self.unsupported(&format!("the source {name}"))),
        };
        Ok(self.padded([value], words))
    }

    /// Whether the lane mask at a scalar place is all zeros.
    pub fn is_empty(&self, place: u8) -> Value {
        let [low, high] = self.mask_words(place);
        self.ir.not(self.ir.any(self.ir.mask(low, high)))
    }

    pub fn immediate(&self, name: &str) -> Lowered<u32> {
        let value = self.constant(&self.operand(name)?, WORD).map(|value| value as u32);
        value.ok_or_else(|| self.illegal(format_args!("needs a constant as {name}")))
    }

    /// A part of an immediate, and the specification's name for its value.
    pub fn named_part(&self, name: &str, part: &str) -> Option<(u32, Option<&'static str>)> {
        let field = self.present(name)?.kind().fields().find(|field| field.name() == part)?;
        // The values of some names have bits set outside their part.
        let mask = u32::MAX >> (32 - field.bits());
        let value = field.get(self.immediate(name).ok()?);
        Some((value, field.enumerants().find_map(|(name, known)| (known & mask == value).then_some(name))))
    }
}
