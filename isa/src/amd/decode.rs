//! From bytes to an instruction, in a bounded number of steps.

use super::bits::Words;
use super::rows::{Key, NONE, Shortcut, Tables, run};
use super::{Architecture, Form, Instruction, WaveSize};

/// The length of the longest instruction that the tables can describe.
const MAX_BYTES: usize = size_of::<Words>();
/// Where the bits that pick a key start.
const ROOT_SHIFT: u32 = 23;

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
fn words_of(bytes: &[u8; MAX_BYTES]) -> Words {
    core::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index]))
}

/// The tables of the quick way, at sizes that need no bounds check.
pub(super) struct Dispatch {
    roots: [Key; 1 << (32 - ROOT_SHIFT)],
    /// Those past the last exclude every value.
    shortcuts: [Shortcut; 1 << u8::BITS],
    slots: &'static [[u16; 2]],
}

impl Dispatch {
    pub const fn new(tables: &Tables) -> Self {
        let (mut roots, mut shortcuts) = ([Key(0, 0, 0); _], [Shortcut(0, 0, u64::MAX, 0, 0, 0, 0, 0); _]);
        shortcuts.split_at_mut(tables.shortcuts.len()).0.copy_from_slice(tables.shortcuts);
        let mut top = 0;
        while top < roots.len() {
            roots[top] = tables.keys[tables.roots[top] as usize];
            top += 1;
        }
        Self { roots, shortcuts, slots: tables.slots.as_chunks().0 }
    }

    #[inline]
    fn root(&self, word: u32) -> &Key {
        &self.roots[(word >> ROOT_SHIFT) as usize]
    }

    /// The first form to try, and its shortcut.
    #[inline]
    fn slot(&self, key: &Key, word: u32) -> Option<(u16, &Shortcut)> {
        let index = key.first_slot.wrapping_add(word.wrapping_shr(key.shift.into()) & key.mask);
        let &[form, shortcut] = self.slots.get(index as usize)?;
        Some((form, &self.shortcuts[usize::from(shortcut as u8)]))
    }
}

impl Shortcut {
    /// Subtracting 1 sets the top bit of a run, where that was clear, only if the run was 0.
    #[inline]
    fn length(&self, head: u64) -> u8 {
        let differing = head ^ self.selecting;
        self.dwords.wrapping_add((differing.wrapping_sub(self.lows) & !differing & self.tops != 0).into())
    }

    #[inline]
    fn excludes(&self, head: u64) -> bool {
        self.excluded.wrapping_shr(head.wrapping_shr(self.shift.into()) as u32) & 1 != 0
    }
}

impl Architecture {
    /// The instruction at the start of `bytes`. Reserved bits are kept as they are, and not checked.
    #[inline(always)]
    pub fn decode(&'static self, bytes: &[u8], wave_size: WaveSize) -> Result<Instruction, DecodeError> {
        let Some(bytes) = bytes.first_chunk::<MAX_BYTES>() else {
            return self.decode_near_end(bytes, wave_size);
        };
        let head = u64::from_le_bytes(bytes.as_chunks().0[0]);
        let found = |found| Ok(self.instruction(&words_of(bytes), found, wave_size));
        self.find_or_else(head, found, || self.decode_slowly(bytes, wave_size))
    }

    #[cold]
    fn decode_slowly(
        &'static self,
        bytes: &[u8; MAX_BYTES],
        wave_size: WaveSize,
    ) -> Result<Instruction, DecodeError> {
        let words = words_of(bytes);
        let found = self.search(&words).ok_or(DecodeError::Unknown { word: words[0] })?;
        Ok(self.instruction(&words, found, wave_size))
    }

    #[cold]
    fn decode_near_end(&'static self, bytes: &[u8], wave_size: WaveSize) -> Result<Instruction, DecodeError> {
        let mut padded = [0; MAX_BYTES];
        padded[..bytes.len()].copy_from_slice(bytes);
        let words = words_of(&padded);
        let found = self.find(&words).ok_or(DecodeError::Unknown { word: words[0] });
        let decoded = found.map(|found| self.instruction(&words, found, wave_size));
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
        Instruction { architecture: self, words: *words, form, partner, dwords, wave_size }
    }

    #[inline]
    pub(super) fn find(&'static self, words: &Words) -> Option<Found> {
        self.find_or_else(u64::from(words[0]) | u64::from(words[1]) << 32, Some, || self.search(words))
    }

    #[inline]
    fn partner_key(&self, form: u16) -> Option<&Key> {
        let encoding = self.tables.forms.get(usize::from(form))?.encoding;
        self.tables.keys.get(usize::from(*self.tables.partner_keys.get(usize::from(encoding))?))
    }

    /// Finds the usual forms from the first two dwords, and leaves the rest to `search`. The result goes to
    /// a closure, because an `Option` of it would be packed into a register and unpacked again.
    #[inline(always)]
    fn find_or_else<T>(&self, head: u64, found: impl Fn(Found) -> T, search: impl Fn() -> T) -> T {
        let word = head as u32;
        let Some((form, shortcut)) = self.dispatch.slot(self.dispatch.root(word), word) else {
            return search();
        };
        if head & shortcut.near_mask == shortcut.near_value {
            if shortcut.excludes(head) {
                return search();
            }
            // Only a half of a dual issue comes this way with nothing to exclude.
            if shortcut.excluded == 0 {
                let slot = self.partner_key(form).and_then(|key| self.dispatch.slot(key, word));
                let Some((partner, second)) = slot.filter(|(_, second)| !second.excludes(head)) else {
                    return search();
                };
                return found((form, partner, shortcut.length(head).max(second.length(head))));
            }
        }
        found((form, NONE, shortcut.length(head)))
    }

    fn search(&'static self, words: &Words) -> Option<Found> {
        let form = self.search_chain(self.dispatch.root(words[0]), words)?;
        let (mut partner, mut literal) = (NONE, self.literal_dwords(form, words));
        if let Some(key) = self.partner_key(form) {
            partner = self.search_chain(key, words)?;
            literal = literal.max(self.literal_dwords(partner, words));
        }
        Some((form, partner, Form::new(self, form).encoding().row().dwords + literal))
    }

    fn search_chain(&'static self, key: &Key, words: &Words) -> Option<u16> {
        let tables = &self.tables;
        let chain = core::iter::successors(Some(self.dispatch.slot(key, words[0])?.0), |&form| {
            tables.successors.get(usize::from(form)).copied()
        });
        chain.take_while(|&form| form != NONE).find(|&form| {
            let form = Form::new(self, form);
            let encoding = form.encoding().row();
            tables.passes(encoding.condition, words)
                && tables.passes(encoding.identifier, words)
                && form.opcode_field().is_none_or(|field| tables.get(field, words) == form.number())
        })
    }

    pub(super) fn literal_dwords(&'static self, form: u16, words: &Words) -> u8 {
        let shape = Form::new(self, form).shape();
        let selectors = run(self.tables.selectors, shape.selectors).iter();
        let selected = selectors.filter(|selector| self.tables.get(selector.field, words) == selector.value);
        selected.fold(shape.literal_dwords, |longest, selector| longest.max(selector.dwords))
    }
}
