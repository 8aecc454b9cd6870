//! From bytes to an instruction, in a bounded number of steps.

use super::bits::Words;
use super::rows::{NONE, Probe, run};
use super::{Architecture, Form, Instruction, WaveSize};

/// The length of the longest instruction that the tables can describe.
const MAX_BYTES: usize = size_of::<Words>();
/// Where the bits that pick the first probe start.
const ROOT_SHIFT: u32 = 23;

/// For each count of dwords, the mask that keeps them.
static KEPT: [Words; 16] = {
    let mut masks = [[0; 8]; 16];
    let mut cell = 0;
    while cell < 16 * 8 {
        masks[cell / 8][cell % 8] = if cell % 8 < cell / 8 { u32::MAX } else { 0 };
        cell += 1;
    }
    masks
};

/// Why bytes are not an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// They end inside the instruction.
    #[error("the instruction needs {needed} bytes, and fewer are left")]
    #[non_exhaustive]
    Truncated {
        /// The least that would do.
        needed: usize,
    },
    /// The architecture has no such instruction.
    #[error("no instruction begins with {word:#010x}")]
    #[non_exhaustive]
    Unknown {
        /// The first dword.
        word: u32,
    },
}

/// The form, the other half of a dual issue, and the length in dwords.
pub(super) type Found = (u16, u16, u8);

#[inline]
fn pair(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline]
fn words_of(bytes: &[u8; MAX_BYTES]) -> Words {
    core::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index]))
}

impl Probe {
    /// Whether no condition and no literal can matter. Adding carries into the top bit of each run
    /// whose other bits differ.
    #[inline]
    fn is_plain(&self, head: u64) -> bool {
        let differing = head ^ self.watched;
        let carried = (differing & self.watched_rest).wrapping_add(self.watched_rest);
        self.watched_tops & !(carried | differing) == 0 && self.plain_dwords != 0
    }
}

impl Architecture {
    /// The instruction at the start of `bytes`. Reserved bits are kept as they are, and not checked.
    #[inline]
    pub fn decode(&'static self, bytes: &[u8], wave_size: WaveSize) -> Result<Instruction, DecodeError> {
        let Some(bytes) = bytes.first_chunk() else { return self.decode_near_end(bytes, wave_size) };
        let words = words_of(bytes);
        match self.find(&words) {
            Some(found) => Ok(self.instruction(&words, found, wave_size)),
            None => Err(DecodeError::Unknown { word: words[0] }),
        }
    }

    #[cold]
    fn decode_near_end(&'static self, bytes: &[u8], wave_size: WaveSize) -> Result<Instruction, DecodeError> {
        let mut padded = [0; MAX_BYTES];
        padded[..bytes.len()].copy_from_slice(bytes);
        let decoded = self.decode(&padded, wave_size);
        match decoded.as_ref().map_or(4, Instruction::size) {
            needed if needed > bytes.len() => Err(DecodeError::Truncated { needed }),
            _ => decoded,
        }
    }

    #[inline]
    pub(super) fn instruction(
        &'static self,
        words: &Words,
        found: Found,
        wave_size: WaveSize,
    ) -> Instruction {
        let (form, partner, dwords) = found;
        let kept = &KEPT[usize::from(dwords % 16)];
        let words = core::array::from_fn(|index| words[index] & kept[index]);
        Instruction { architecture: self, words, form, partner, dwords, wave_size }
    }

    #[inline]
    pub(super) fn find(&'static self, words: &Words) -> Option<Found> {
        let head = pair(words[0], words[1]);
        let mut next = usize::from(self.tables.roots[(words[0] >> ROOT_SHIFT) as usize]);
        loop {
            let probe = self.tables.probes.get(next)?;
            if let Some(form) = self.slot(probe, words) {
                if probe.is_plain(head) {
                    return Some((form, NONE, probe.plain_dwords));
                }
                if let Some(found) = self.look_closer(probe, form, words) {
                    return Some(found);
                }
            }
            next = probe.has_next.then_some(next + 1)?;
        }
    }

    #[inline]
    fn slot(&self, probe: &Probe, words: &Words) -> Option<u16> {
        if pair(words[0], words[1]) & probe.mask != probe.value {
            return None;
        }
        let key = (words[usize::from(probe.key_dword % 8)] >> probe.key_shift) & probe.key_mask;
        let offset = key.wrapping_sub(probe.first_key);
        if offset >= probe.slots.1.into() {
            return None;
        }
        self.tables
            .slots
            .get(usize::from(probe.slots.0) + offset as usize)
            .copied()
            .filter(|&form| form != NONE)
    }

    #[inline(never)]
    fn look_closer(&'static self, probe: &Probe, form: u16, words: &Words) -> Option<Found> {
        let has_tail = |probe: &Probe| pair(words[2], words[3]) & probe.tail_mask == probe.tail_value;
        let encoding = Form::new(self, form).encoding().row();
        if !has_tail(probe) || !self.tables.passes(encoding.condition, words) {
            return None;
        }
        let (mut partner, mut literal) = (NONE, self.literal_dwords(form, words));
        if probe.partners != NONE {
            let chain =
                self.tables.probes[usize::from(probe.partners)..].split_inclusive(|each| !each.has_next);
            let mut partners = chain.take(1).flatten().filter(|&each| has_tail(each));
            partner = partners.find_map(|each| self.slot(each, words))?;
            literal = literal.max(self.literal_dwords(partner, words));
        }
        Some((form, partner, encoding.dwords + literal))
    }

    #[inline]
    pub(super) fn literal_dwords(&'static self, form: u16, words: &Words) -> u8 {
        let shape = Form::new(self, form).shape();
        let selectors = run(self.tables.selectors, shape.selectors).iter();
        let selected = selectors.filter(|selector| self.tables.get(selector.field, words) == selector.value);
        selected.fold(shape.literal_dwords, |longest, selector| longest.max(selector.dwords))
    }
}
