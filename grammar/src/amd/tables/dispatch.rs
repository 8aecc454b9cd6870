//! The decoder's way from bits to a form.
//!
//! The top nine bits pick a short chain of probes. A probe compares the bits that its forms all
//! fix, and takes a run of opcode bits as the key to its slots. It also watches the fields that
//! conditions and literals depend on, so that most instructions need no closer look.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::fields::ones;
use super::operands::literal_dwords;
use super::pool::{NONE, row};
use super::{Cell, Lowered, Lowering};
use crate::amd::{Encoding, Form, Piece, Slot, Test};

const ROOT_SHIFT: u32 = 23;
const ROOTS: u32 = 1 << (32 - ROOT_SHIFT);

/// What the forms of a probe have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Probe {
    encoding: usize,
    slot: Option<Slot>,
    has_literal: bool,
    mask: u128,
    value: u128,
    key_offset: u32,
    key_bits: u32,
}

/// The form for each key.
type Slots = BTreeMap<u32, usize>;

impl Probe {
    /// The probe of a form, and its key there.
    fn of(form: &Form, position: usize, encoding: &Encoding) -> Lowered<(Self, u32)> {
        let opcode = encoding.opcode_field(form.slot);
        let identifier = encoding.identifier.iter();
        let identifier = identifier.filter_map(|(name, &value)| Some((encoding.field(name)?, value)));
        let (mut mask, mut value) = (0, 0);
        for (field, number) in identifier.chain(opcode.map(|field| (field, form.opcode))) {
            for (offset, is_set) in field.bits_of(number) {
                let bit = 1u128.checked_shl(offset).ok_or_else(|| {
                    format!(
                        "field {} identifies {} from beyond its first 128 bits",
                        field.name, encoding.name
                    )
                })?;
                mask |= bit;
                value |= if is_set { bit } else { 0 };
            }
        }
        let run = opcode
            .and_then(|field| field.pieces.iter().map(|piece| piece.stored()).find(|run| !run.is_empty()));
        let (key_offset, key_bits) =
            run.map_or((0, 0), |run| (run.start, (run.end - run.start).min(32 - run.start % 32)));
        let key_mask = u128::from(ones(key_bits)) << key_offset;
        let probe = Self {
            encoding: position,
            slot: form.slot,
            has_literal: literal_dwords(form) != 0,
            mask: mask & !key_mask,
            value: value & !key_mask,
            key_offset,
            key_bits,
        };
        Ok((probe, ((value & key_mask) >> key_offset) as u32))
    }

    fn is_under(&self, root: u32, slots: &Slots) -> bool {
        let mask = (self.mask | u128::from(ones(self.key_bits)) << self.key_offset) as u32 >> ROOT_SHIFT;
        let top = |key: u32| (self.value | u128::from(key) << self.key_offset) as u32 >> ROOT_SHIFT;
        slots.keys().any(|&key| top(key) == root & mask)
    }
}

/// Runs of bits in the first two dwords. An instruction is plain if each run differs from `pattern`.
#[derive(Default)]
struct Watch {
    pattern: u64,
    /// The top bit of each run.
    tops: u64,
    /// The other bits of the runs.
    rest: u64,
}

impl Watch {
    /// Each run is the high bits that all of a field's telling values share. `None` if that cannot work.
    fn of(encoding: &Encoding) -> Option<Self> {
        let mut telling: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
        for constraint in &encoding.condition {
            let Test::NoneOf(values) = &constraint.test else { return None };
            telling.entry(&constraint.field).or_default().extend(values);
        }
        for literal in &encoding.literals {
            literal.fields.iter().for_each(|field| telling.entry(field).or_default().push(literal.selector));
        }
        let mut watch = Self::default();
        for (field, values) in telling {
            let &[Piece::Bits(offset, count)] = encoding.field(field)?.pieces.as_slice() else { return None };
            let first = *values.first()?;
            let varying = 32 - values.iter().fold(0, |all, value| all | (value ^ first)).leading_zeros();
            if varying >= count || offset + count > 64 {
                return None;
            }
            let (run, top) = ((ones(count) & !ones(varying)) << offset, 1 << (offset + count - 1));
            if run & (watch.tops | watch.rest) != 0 {
                return None;
            }
            watch.pattern |= (u64::from(first) << offset) & run;
            watch.tops |= top;
            watch.rest |= run & !top;
        }
        Some(watch)
    }
}

impl Lowering<'_> {
    pub(super) fn add_dispatch(&mut self) -> Lowered<()> {
        let mut probes: IndexMap<Probe, Slots> = IndexMap::new();
        for (index, form) in self.isa.instructions.iter().flat_map(|each| &each.detail.forms).enumerate() {
            let (position, encoding) = self.encoding(&form.encoding)?;
            let (probe, key) = Probe::of(form, position, encoding)?;
            probes.entry(probe).or_default().insert(key, index);
        }
        // An instruction that begins like a shorter one must be tried first. After that, likely ones are.
        probes.sort_by_cached_key(|probe, slots| {
            let is_special = Watch::of(&self.isa.set.encodings[probe.encoding]).is_none();
            let reach = (128 - probe.mask.leading_zeros()).div_ceil(32);
            (Reverse(reach), is_special, Reverse(slots.len()))
        });
        let mut chains = IndexMap::new();
        for root in 0..ROOTS {
            let is_in = |probe: &Probe, slots| probe.slot != Some(Slot::Y) && probe.is_under(root, slots);
            let members = members(&probes, is_in);
            let start = *chains.entry(members).or_insert_with_key(|members| self.chain(&probes, members));
            self.roots.rows.push(row![start]);
        }
        Ok(())
    }

    /// Adds the probes at `positions`, and gives the index of the first.
    fn chain(&mut self, probes: &IndexMap<Probe, Slots>, positions: &[usize]) -> usize {
        let mut rows = Vec::new();
        for (count, (probe, slots)) in (1..).zip(positions.iter().filter_map(|&at| probes.get_index(at))) {
            let encoding = &self.isa.set.encodings[probe.encoding];
            let is_partner = |other: &Probe, _| {
                probe.slot == Some(Slot::X) && other.slot == Some(Slot::Y) && other.encoding == probe.encoding
            };
            let partners = self.chain(probes, &members(probes, is_partner));
            let is_simple = !probe.has_literal && probe.slot.is_none() && probe.mask >> 64 == 0;
            let watch = Watch::of(encoding).filter(|_| is_simple);
            let plain_dwords = if watch.is_some() { encoding.bits / 32 } else { 0 };
            let watch = watch.unwrap_or_default();
            let (first, last) =
                slots.keys().fold((u32::MAX, 0), |(low, high), &key| (low.min(key), high.max(key)));
            let forms = (first..=last).map(|key| slots.get(&key).copied().unwrap_or(NONE));
            let fixed = [probe.mask, probe.value, probe.mask >> 64, probe.value >> 64];
            let mut row = fixed.map(|bits| Cell::Bits(bits as u64)).to_vec();
            row.extend(row![
                probe.key_offset / 32,
                probe.key_offset % 32,
                Cell::Bits(ones(probe.key_bits)),
                first,
                self.slots.span_of_numbers(forms),
                Cell::Bits(watch.pattern),
                Cell::Bits(watch.tops),
                Cell::Bits(watch.rest),
                plain_dwords,
                partners,
                count < positions.len(),
            ]);
            rows.push(row);
        }
        if rows.is_empty() { NONE } else { self.probes.start_of(rows) }
    }
}

fn members<'a>(probes: &'a IndexMap<Probe, Slots>, is_in: impl Fn(&Probe, &'a Slots) -> bool) -> Vec<usize> {
    let all = probes.iter().enumerate();
    all.filter(|(_, (probe, slots))| is_in(probe, slots)).map(|(position, _)| position).collect()
}
