//! The tables that take the decoder from an instruction's bits to its form.
//!
//! The top nine bits pick a key, which is a run of lower bits, and the key picks a slot. The slot has the
//! first of a chain of forms that begin alike, such as an instruction's plain, DPP and SDWA forms.

use std::cmp::Reverse;

use super::fields::ones;
use super::pool::{NONE, row};
use super::shortcuts::NO_SHORTCUT;
use super::{Cell, Lowered, Lowering};
use crate::amd::{Encoding, Form, Slot};
use crate::sort;

const ROOT_SHIFT: u32 = 23;
const ROOT_MASK: u32 = u32::MAX << ROOT_SHIFT;
const MAX_KEY_BITS: u32 = 10;

/// A form, with the bits of its first dword that are fixed.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    index: usize,
    form: &'a Form,
    encoding: &'a Encoding,
    mask: u32,
    value: u32,
    /// The last dword in which it has fixed bits.
    reach: usize,
    priority: usize,
}

impl<'a> Candidate<'a> {
    fn new(index: usize, form: &'a Form, encoding: &'a Encoding) -> Self {
        let (mask, value) = encoding.fixed_bits(form);
        let reach = mask.iter().rposition(|&dword| dword != 0).unwrap_or(0);
        Self {
            index,
            form,
            encoding,
            mask: mask[0],
            value: value[0],
            reach,
            priority: encoding.priority(form),
        }
    }

    fn allows(&self, mask: u32, value: u32) -> bool {
        (self.value ^ value) & self.mask & mask == 0
    }
}

/// A union-find structure that groups forms into chains. Each form points to another of its chain, and the
/// chain's leader points to itself.
struct Chains(Vec<usize>);

impl Chains {
    fn leader(&self, mut form: usize) -> usize {
        while self.0[form] != form {
            form = self.0[form];
        }
        form
    }

    fn join(&mut self, first: usize, second: usize) {
        let (first, second) = (self.leader(first), self.leader(second));
        self.0[first.max(second)] = first.min(second);
    }
}

impl Lowering<'_> {
    pub(super) fn add_dispatch(&mut self) -> Lowered<()> {
        let forms = self.isa.instructions.iter().flat_map(|each| &each.detail.forms).enumerate();
        let all =
            forms.map(|(index, form)| Ok(Candidate::new(index, form, self.encoding(&form.encoding)?.1)));
        let all = all.collect::<Lowered<Vec<_>>>()?;
        let count = all.len();
        let mut chains = Chains((0..count).collect());
        let mut ranked = all;
        sort::by_key(&mut ranked, |each| Reverse(each.priority));
        let (seconds, firsts): (Vec<_>, Vec<_>) =
            ranked.iter().partition(|each| each.form.slot == Some(Slot::Y));
        for top in (0..=ROOT_MASK).step_by(1 << ROOT_SHIFT) {
            let under: Vec<_> =
                firsts.iter().copied().filter(|each: &&Candidate<'_>| each.allows(ROOT_MASK, top)).collect();
            let key = self.key(&under, ROOT_MASK, &mut chains);
            self.roots.rows.push(row![key]);
        }
        for encoding in &self.isa.set.encodings {
            let halves: Vec<_> =
                seconds.iter().copied().filter(|each| each.encoding.name == encoding.name).collect();
            // The identifier was already checked when the first half was decoded.
            let identifier = encoding.identifier.keys().filter_map(|name| encoding.field(name));
            let offsets = identifier.flat_map(|field| field.bits_of(0)).map(|(offset, _)| offset);
            let known = offsets.filter_map(|offset| 1u32.checked_shl(offset)).sum();
            let key = if halves.is_empty() { NONE } else { self.key(&halves, known, &mut chains) };
            self.partner_keys.rows.push(row![key]);
        }
        let mut heads = vec![None; count];
        self.steps = vec![0; count];
        for each in ranked.iter().rev() {
            let next = heads[chains.leader(each.index)].replace(each.index);
            self.steps[each.index] = next.map_or(0, |next| next.wrapping_sub(each.index) as u16);
        }
        Ok(())
    }

    /// Adds a key that tells `candidates` apart, given that the bits in `known` have already been matched.
    fn key(&mut self, candidates: &[&Candidate<'_>], known: u32, chains: &mut Chains) -> usize {
        let telling = candidates.iter().fold(0, |all, each| all | each.mask) & !known;
        let end = u32::BITS - telling.leading_zeros();
        let shift = (telling & !(ones(end.saturating_sub(MAX_KEY_BITS)) as u32)).trailing_zeros() % u32::BITS;
        let mask = ones(end - shift) as u32;
        let mut slots = Vec::new();
        for key in 0..=mask {
            let mut possible = candidates.iter().filter(|each| each.allows(mask << shift, key << shift));
            let first = possible.next();
            let form = first.map_or(NONE, |first| first.index);
            possible.for_each(|other| chains.join(form, other.index));
            if let Some(first) = first {
                let is_certain = first.reach == 0 && first.mask & !(known | mask << shift) == 0;
                // A form's shortcut is used in every slot where the form comes first. So the form gets none
                // if any such slot leaves some of its fixed bits unchecked.
                if !is_certain {
                    self.shortcut_of.insert(form, NO_SHORTCUT);
                } else if !self.shortcut_of.contains_key(&form) {
                    let shortcut = self.shortcut(first.form, first.encoding).unwrap_or(NO_SHORTCUT);
                    self.shortcut_of.insert(form, shortcut);
                }
            }
            slots.push(row![form]);
        }
        let first_slot = self.slots.start_of(slots);
        self.keys.index_of(row![shift, Cell::Bits(mask.into()), first_slot])
    }
}
