//! From bytes to an instruction, in a bounded number of steps.

use super::bits::Words;
use super::rows::{Key, NONE, Shortcut, Tables, run};
use super::{Architecture, Form, Instruction, WaveSize};

/// The length of the longest instruction that the tables can describe.
const MAX_BYTES: usize = size_of::<Words>();
/// The bits of the first dword from this one up select the `Key` that locates the opcode.
const ROOT_SHIFT: u32 = 23;
/// How many slots the fast path has room for. Forms in later slots are found by searching.
const SLOTS: usize = 1 << 13;

/// Why bytes are not an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The bytes end in the middle of the instruction.
    #[error("the instruction needs {needed} bytes, and fewer are left")]
    #[non_exhaustive]
    Truncated {
        /// The minimum number of bytes needed.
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

/// This loop compiles to a single copy. With `array::from_fn`, the compiler may split the copy around the
/// dwords that it has already loaded.
#[inline(always)]
fn words_of(bytes: &[u8; MAX_BYTES]) -> Words {
    let mut words = Words::default();
    for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
        *word = u32::from_le_bytes(*bytes);
    }
    words
}

/// The tables of the decoder's fast path, padded so that indexing them needs no bounds check.
pub(super) struct Dispatch {
    roots: [Root; 1 << (32 - ROOT_SHIFT)],
    slots: [Slot; SLOTS],
    /// The entries that pad this table exclude every value, which forces a search.
    shortcuts: [Shortcut; 1 << u8::BITS],
}

/// A [`Key`] in eight bytes.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Root {
    mask: u16,
    first_slot: u16,
    shift: u8,
}

/// The first form to try, and its shortcut.
#[derive(Clone, Copy)]
struct Slot {
    form: u16,
    shortcut: u8,
}

impl Dispatch {
    pub const fn new(tables: &Tables) -> Self {
        // The last slot stays empty, for the keys that do not fit.
        let mut all = Self {
            roots: [Root { mask: 0, first_slot: SLOTS as u16 - 1, shift: 0 }; _],
            slots: [Slot { form: NONE, shortcut: u8::MAX }; _],
            shortcuts: [Shortcut(0, 0, u64::MAX, 0, 0, 0, 0, 0); _],
        };
        all.shortcuts.split_at_mut(tables.shortcuts.len()).0.copy_from_slice(tables.shortcuts);
        let mut top = 0;
        while top < tables.roots.len() {
            let Key { shift, mask, first_slot } = tables.keys[tables.roots[top] as usize];
            if ((first_slot + mask) as usize) < SLOTS - 1 {
                all.roots[top] = Root { mask: mask as u16, first_slot: first_slot as u16, shift };
            }
            top += 1;
        }
        let mut index = 0;
        while index < tables.slots.len() && index < SLOTS - 1 {
            let form = tables.slots[index];
            if form != NONE {
                let shape = tables.forms[form as usize].shape;
                all.slots[index] = Slot { form, shortcut: tables.shapes[shape as usize].shortcut };
            }
            index += 1;
        }
        all
    }

    #[inline]
    fn first(&self, word: u32) -> Slot {
        let root = &self.roots[(word >> ROOT_SHIFT) as usize];
        let index = (word.wrapping_shr(root.shift.into()) as u16 & root.mask).wrapping_add(root.first_slot);
        self.slots[usize::from(index) % SLOTS]
    }

    #[inline]
    fn shortcut(&self, slot: Slot) -> &Shortcut {
        &self.shortcuts[usize::from(slot.shortcut)]
    }
}

impl Key {
    #[inline]
    fn slot(&self, word: u32) -> usize {
        self.first_slot.wrapping_add(word.wrapping_shr(self.shift.into()) & self.mask) as usize
    }
}

impl Shortcut {
    /// The instruction's length in dwords, including a literal if a source field selects one. Such a field is
    /// 0 in `differing`. Subtracting 1 from each field turns its top bit from 0 to 1 only in that case.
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
        let slowly = || self.decode_slowly(bytes, wave_size);
        let Some(bytes) = bytes.first_chunk::<MAX_BYTES>() else { return slowly() };
        let head = u64::from_le_bytes(bytes.as_chunks().0[0]);
        self.find_or_else(head, |found| Ok(self.instruction(&words_of(bytes), found, wave_size)), slowly)
    }

    /// The slow path, for rare forms and for instructions near the end of the bytes.
    #[cold]
    fn decode_slowly(&'static self, bytes: &[u8], wave_size: WaveSize) -> Result<Instruction, DecodeError> {
        let words = words_of(&bytes.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; MAX_BYTES];
            padded[..bytes.len()].copy_from_slice(bytes);
            padded
        }));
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

    /// Finds a common form from the first two dwords, and calls `search` for any other. The result is passed
    /// to a closure, because an `Option` would be packed into a register and unpacked again.
    #[inline(always)]
    fn find_or_else<T>(&self, head: u64, found: impl Fn(Found) -> T, search: impl Fn() -> T) -> T {
        let (dispatch, word) = (&self.dispatch, head as u32);
        let first = dispatch.first(word);
        let (form, shortcut) = (first.form, dispatch.shortcut(first));
        if head & shortcut.near_mask == shortcut.near_value {
            if shortcut.excludes(head) {
                return search();
            }
            // A shortcut that gets here and excludes nothing belongs to one half of a dual issue.
            if shortcut.excluded == 0 {
                let slot = self.partner_key(form).and_then(|key| dispatch.slots.get(key.slot(word)));
                let Some(&second) = slot.filter(|&&slot| !dispatch.shortcut(slot).excludes(head)) else {
                    return search();
                };
                let dwords = shortcut.length(head).max(dispatch.shortcut(second).length(head));
                return found((form, second.form, dwords));
            }
        }
        found((form, NONE, shortcut.length(head)))
    }

    fn search(&'static self, words: &Words) -> Option<Found> {
        let root = self.tables.roots[(words[0] >> ROOT_SHIFT) as usize];
        let form = self.search_chain(&self.tables.keys[usize::from(root)], words)?;
        let (mut partner, mut literal) = (NONE, self.literal_dwords(form, words));
        if let Some(key) = self.partner_key(form) {
            partner = self.search_chain(key, words)?;
            literal = literal.max(self.literal_dwords(partner, words));
        }
        Some((form, partner, Form::new(self, form).encoding().row().dwords + literal))
    }

    fn search_chain(&'static self, key: &Key, words: &Words) -> Option<u16> {
        let tables = &self.tables;
        let first = tables.slots.get(key.slot(words[0])).copied().filter(|&form| form != NONE);
        let mut chain = core::iter::successors(first, |&form| match Form::new(self, form).shape().step {
            0 => None,
            step => Some(form.wrapping_add(step)),
        });
        chain.find(|&form| {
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
