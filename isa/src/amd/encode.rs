//! Builds and changes instructions. A change that fails leaves the instruction as it was.

use core::ops::Deref;

use super::bits::Words;
use super::operand::{ACCUMULATOR_BIT, HALF_FIELD, HIGH_HALF};
use super::rows::{self, Class, Kind, Meaning, NONE, Source, run};
use super::{Form, Half, Instruction, RegisterFile, Value, WaveSize};

/// Why an instruction cannot be changed as asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodeError {
    /// The form has no field or operand of that name.
    #[error("{0} has no field or operand of that name in this form")]
    UnknownName(&'static str),
    /// The field, operand or literal with this name cannot hold the value.
    #[error("{0} cannot hold that value")]
    Unencodable(&'static str),
    /// With that value in the named field, the bits would decode as another form, or not at all.
    #[error("that value of {0} belongs to another instruction or form")]
    OtherForm(&'static str),
    /// No operand selects a literal.
    #[error("{0} has no operand that selects a literal")]
    NoLiteral(&'static str),
    /// The named operand needs a literal that differs from the one already in use.
    #[error("{0} would need a second literal")]
    SecondLiteral(&'static str),
}

/// The machine code of one instruction. It dereferences to `[u8]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bytes {
    bytes: [[u8; 4]; 8],
    dwords: u8,
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes[..usize::from(self.dwords)].as_flattened()
    }
}

impl Form {
    /// A blank instruction of this form, with 0 in every free field. If the form is one half of a dual issue,
    /// the other half is the first that fits in the tables. Set the other opcode field to choose a different
    /// one.
    pub fn instruction(self, wave_size: WaveSize) -> Instruction {
        let (architecture, encoding) = (self.architecture, self.encoding().row());
        let tables = &architecture.tables;
        let is_partner =
            |other: &Form| other.encoding() == self.encoding() && other.shape().slot != self.shape().slot;
        let partner = if encoding.opcode_fields.1 > 1 { architecture.forms().find(is_partner) } else { None };
        let (mut words, mut literal) = (Words::default(), 0);
        tables.satisfy(encoding.identifier, &mut words);
        tables.satisfy(encoding.condition, &mut words);
        for half in [Some(self), partner].into_iter().flatten() {
            if let Some(field) = half.opcode_field() {
                tables.set(field, &mut words, half.number());
            }
            literal = literal.max(architecture.literal_dwords(half.index, &words));
        }
        let found = (self.index, partner.map_or(NONE, |partner| partner.index), encoding.dwords + literal);
        architecture.instruction(&words, found, wave_size)
    }
}

impl Instruction {
    /// Its machine code.
    #[inline]
    pub fn encode(&self) -> Bytes {
        Bytes { bytes: self.own_words().map(u32::to_le_bytes), dwords: self.dwords }
    }

    /// Sets a field or view. The instruction gains or loses its literal if the new value requires that.
    pub fn set_field(&mut self, name: &str, value: u32) -> Result<(), EncodeError> {
        let field = self.form().encoding().field(name).ok_or(EncodeError::UnknownName(self.mnemonic()))?;
        self.store(field.index, value, field.name())
    }

    /// Sets the constant that follows it.
    pub fn set_literal(&mut self, value: u64) -> Result<(), EncodeError> {
        let first = usize::from(self.form().encoding().row().dwords);
        let mnemonic = self.mnemonic();
        match &mut self.words[first..usize::from(self.dwords)] {
            [] => return Err(EncodeError::NoLiteral(mnemonic)),
            [only] => *only = value.try_into().map_err(|_| EncodeError::Unencodable("the literal"))?,
            [low, high, ..] => (*low, *high) = (value as u32, (value >> 32) as u32),
        }
        Ok(())
    }

    /// Sets an operand. A register's count must be the one that the other fields give the operand.
    /// Rules that span operands, such as the limit on scalar sources, are left to the text parser.
    pub fn set_operand(&mut self, name: &str, value: Value) -> Result<(), EncodeError> {
        let operand = self.operand(name).ok_or(EncodeError::UnknownName(self.mnemonic()))?;
        let (row, mut changed) = (operand.row, *self);
        let unencodable = EncodeError::Unencodable(row.name);
        match (row.class, value) {
            _ if operand.value() == value => return Ok(()),
            (Class::Literal, _) => {}
            _ if row.field == NONE => return Err(unencodable),
            (Class::Immediate, Value::Immediate(bits)) => changed.store(row.field, bits, row.name)?,
            (Class::Code, _) => changed.store_code(row, value)?,
            _ => return Err(unencodable),
        }
        if let Value::Literal(literal) = value {
            let own = self.operands().filter(|other| other.name() != name);
            let mut others = own.chain(self.paired().into_iter().flat_map(|half| half.operands()));
            if others.any(|other| matches!(other.value(), Value::Literal(used) if used != literal)) {
                return Err(EncodeError::SecondLiteral(row.name));
            }
            changed.set_literal(literal).map_err(|_| unencodable)?;
        }
        // A register that names no half matches the low half.
        let low = |value| match value {
            Value::Register(register) if register.half.is_none() => {
                Value::Register(register.with_half(Half::Low))
            }
            other => other,
        };
        if changed.operand(name).is_none_or(|result| low(result.value()) != low(value)) {
            return Err(unencodable);
        }
        *self = changed;
        Ok(())
    }

    fn store_code(&mut self, operand: &rows::Operand, value: Value) -> Result<(), EncodeError> {
        let (tables, unencodable) = (&self.architecture.tables, EncodeError::Unencodable(operand.name));
        let accepted = tables.kinds[usize::from(operand.kind)].accepted;
        let mut candidates = tables.sources.iter().filter_map(|source| code_in(source, value));
        let (mut code, class) = match value {
            Value::Literal(literal) => {
                let selectors = run(tables.selectors, self.form().shape().selectors).iter();
                let fitting = selectors
                    .filter(|each| each.field == operand.field && (each.dwords > 1 || literal >> 32 == 0));
                fitting.min_by_key(|each| each.dwords).map(|each| (each.value, Kind::LITERAL))
            }
            _ => candidates.next(),
        }
        .filter(|(_, class)| accepted & class != 0)
        .ok_or(unencodable)?;
        let is_high = matches!(value, Value::Register(register) if register.half == Some(Half::High));
        match operand.half {
            rows::Operand::NO_HALF => {}
            rows::Operand::TOP_BIT => code |= if is_high { HIGH_HALF.into() } else { 0 },
            bit => {
                let halves = self.field(HALF_FIELD).unwrap_or(0) & !(1 << bit);
                self.set_field(HALF_FIELD, halves | u32::from(is_high) << bit)?;
            }
        }
        let mut held = code.checked_sub(operand.bias.into()).ok_or(unencodable)?;
        if class & (Kind::VECTOR | Kind::ACCUMULATOR) == 0 {
            held |= tables.get(operand.field, &self.words) & ACCUMULATOR_BIT;
        }
        self.store(operand.field, held, operand.name)
    }

    fn store(&mut self, field: u16, value: u32, name: &'static str) -> Result<(), EncodeError> {
        let mut words = self.own_words();
        if !self.architecture.tables.set(field, &mut words, value) {
            return Err(EncodeError::Unencodable(name));
        }
        let found = self.architecture.find(&words).ok_or(EncodeError::OtherForm(name))?;
        let first = self.architecture.instruction(&words, found, self.wave_size);
        let mut halves = [Some(first), first.paired()].into_iter().flatten();
        *self = halves.find_map(|half| half.as_form(self.form)).ok_or(EncodeError::OtherForm(name))?;
        Ok(())
    }
}

/// The operand code and the class of `value`, if `source` covers it.
fn code_in(source: &Source, value: Value) -> Option<(u32, u8)> {
    let first = source.number as i32;
    let (offset, class) = match (source.meaning, value) {
        (Meaning::Rising, Value::Integer(number)) => (number.checked_sub(first)?, Kind::CONSTANT),
        (Meaning::Falling, Value::Integer(number)) => (first.checked_sub(number)?, Kind::CONSTANT),
        (Meaning::Float, Value::Float(float)) if float.0 == source.number => (0, Kind::CONSTANT),
        (Meaning::Special, Value::Special(special)) if special.0 == source.name => (0, Kind::SCALAR),
        (meaning, Value::Register(register)) => match (meaning, register.file, i32::from(register.index)) {
            (Meaning::Scalar | Meaning::Named, RegisterFile::Scalar, index) => {
                (index - i32::from(source.code), Kind::SCALAR)
            }
            (Meaning::Vector, RegisterFile::Vector, index) => (index, Kind::VECTOR),
            (Meaning::Accumulator, RegisterFile::Accumulator, index) => (index, Kind::ACCUMULATOR),
            _ => return None,
        },
        _ => return None,
    };
    let offset = u16::try_from(offset).ok().filter(|&offset| offset < source.count)?;
    Some(((source.code + offset).into(), class))
}
