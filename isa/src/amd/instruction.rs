//! A decoded instruction.

use core::fmt;
use core::hash::{Hash, Hasher};

use super::bits::Words;
use super::rows::{NONE, run};
use super::{Architecture, Field, Form, Opcode, Operand, WaveSize};

/// One instruction, with its bits. It is always valid: it encodes to bytes that decode to itself.
///
/// A dual issue is two halves that share their bits. Decoding gives the first, and
/// [`paired`](Self::paired) the second.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub(super) architecture: &'static Architecture,
    pub(super) words: Words,
    pub(super) form: u16,
    pub(super) partner: u16,
    pub(super) dwords: u8,
    pub(super) wave_size: WaveSize,
}

impl Instruction {
    /// The architecture that it belongs to.
    #[inline]
    pub fn architecture(&self) -> &'static Architecture {
        self.architecture
    }

    /// The wave size that the widths of its operands follow.
    #[inline]
    pub fn wave_size(&self) -> WaveSize {
        self.wave_size
    }

    /// Its length in bytes, with its literal.
    #[inline]
    pub fn size(&self) -> usize {
        usize::from(self.dwords) * 4
    }

    /// Its dwords, with its literal.
    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.words[..usize::from(self.dwords)]
    }

    /// How it is encoded.
    #[inline]
    pub fn form(&self) -> Form {
        Form::new(self.architecture, self.form)
    }

    /// Which instruction it is.
    #[inline]
    pub fn opcode(&self) -> Opcode {
        self.form().opcode()
    }

    /// AMD's name for it in lower case, without a suffix such as `_e64`.
    #[inline]
    pub fn mnemonic(&self) -> &'static str {
        self.form().mnemonic()
    }

    /// The other half of a dual issue.
    #[inline]
    pub fn paired(&self) -> Option<Self> {
        (self.partner != NONE).then_some(Self { form: self.partner, partner: self.form, ..*self })
    }

    /// The value of the field or view called `name`, if its encoding has one.
    pub fn field(&self, name: &str) -> Option<u32> {
        Some(self.architecture.tables.get(self.form().encoding().field(name)?.index, &self.words))
    }

    /// Each field of its encoding, with its value.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = (Field, u32)> + Clone + use<> {
        let Self { architecture, words, .. } = *self;
        self.form()
            .encoding()
            .fields()
            .map(move |field| (field, architecture.tables.get(field.index, &words)))
    }

    /// The constant that follows it, as it is stored.
    pub fn literal(&self) -> Option<u64> {
        let dwords = &self.words()[usize::from(self.form().encoding().row().dwords)..];
        dwords.iter().rev().map(|&dword| u64::from(dword)).reduce(|high, low| high << 32 | low)
    }

    /// The width of its literal in bits, or 0 if it has none. A 32-bit literal for a double holds the high
    /// half of the value.
    pub fn literal_bits(&self) -> u32 {
        u32::from(self.dwords - self.form().encoding().row().dwords) * 32
    }

    /// Its explicit operands in assembly order, then the implicit ones.
    pub fn operands(&self) -> impl ExactSizeIterator<Item = Operand> + Clone + use<> {
        let this = *self;
        (0..self.operand_rows().len()).map(move |position| Operand::of(&this, position))
    }

    /// The operand called `name`, such as `src0` or `vdst`.
    pub fn operand(&self, name: &str) -> Option<Operand> {
        let is_it = |&row: &u16| self.architecture.tables.operands[usize::from(row)].name == name;
        Some(Operand::of(self, self.operand_rows().iter().position(is_it)?))
    }

    /// Its dwords, padded with zeros instead of the bytes that followed it.
    #[inline]
    pub(super) fn own_words(&self) -> Words {
        core::array::from_fn(|index| if index < self.dwords.into() { self.words[index] } else { 0 })
    }

    fn identity(&self) -> (Form, &[u32], WaveSize) {
        (self.form(), self.words(), self.wave_size)
    }

    pub(super) fn operand_rows(&self) -> &'static [u16] {
        run(self.architecture.tables.links, self.form().shape().operands)
    }
}

impl PartialEq for Instruction {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Instruction {}

impl Hash for Instruction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {:08x?}", self.mnemonic(), self.form().encoding().name(), self.words())
    }
}
