//! Finds accesses that run from one array in LDS into the next.
//!
//! Debug information gives the sizes of the arrays, but neither their places nor which of them are in LDS. LLVM lays
//! them out by alignment and then by size, so the sets of arrays that fill the kernel's LDS tell where they end.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use isakit_hsaco::DescriptorField;

use super::conflict::noun;
use super::footprint::Footprint;
use super::{Event, FindingKind, Findings, Rule};
use crate::Kernel;
use crate::launch::Dispatch;
use crate::memory::Area;
use crate::module::Unplaced;
use crate::simd::{LANES, set_bits};
use crate::touch::Touch;

/// LLVM aligns every variable of more than 8 bytes to this, and puts the smaller ones after those.
const ALIGNMENT: u64 = 16;
/// Every subset of the variables is tried, so the check is skipped if there are more than this many.
const MAX_VARIABLES: usize = 14;

/// Where an array ends.
pub(crate) struct ArrayEnd {
    offset: u64,
    /// The smallest size that the array may have, and the names that it may have.
    size: u64,
    names: String,
    /// Whether an array ends there in every layout that fits.
    is_certain: bool,
}

/// The ends of the LDS arrays of a launch's kernel.
pub(super) fn of(dispatch: &Dispatch) -> &[ArrayEnd] {
    dispatch.program.array_ends.get_or_init(|| ends(&dispatch.kernel))
}

fn ends(kernel: &Kernel) -> Vec<ArrayEnd> {
    match kernel.info.descriptor.get(DescriptorField::GroupSegmentFixedSize) {
        0 => Vec::new(),
        size => ends_within(kernel.object.details().lines.unplaced_variables(kernel.info.entry), size.into()),
    }
}

fn ends_within(mut variables: Vec<Unplaced>, lds_size: u64) -> Vec<ArrayEnd> {
    variables.retain(|variable| (9..=lds_size).contains(&variable.size));
    if variables.len() > MAX_VARIABLES {
        return Vec::new();
    }
    let alignment = |variable: &Unplaced| variable.alignment.clamp(ALIGNMENT, lds_size.max(ALIGNMENT));
    variables.sort_by_key(|variable| std::cmp::Reverse((alignment(variable), variable.size)));
    let (mut layouts, mut ends) = (0, BTreeMap::<u64, (u32, BTreeSet<usize>)>::new());
    for set in 1..1u32 << variables.len() {
        let members = (0..variables.len()).filter(|position| set >> position & 1 != 0);
        let layout = Vec::from_iter(members.scan(0u64, |end, position| {
            *end = end.next_multiple_of(alignment(&variables[position])) + variables[position].size;
            Some((*end, position))
        }));
        if layout.last().is_some_and(|&(end, _)| (end..end + ALIGNMENT).contains(&lds_size)) {
            layouts += 1;
            for &(end, position) in &layout {
                let (count, candidates) = ends.entry(end).or_default();
                *count += 1;
                // Arrays of one size may come in any order.
                let is_alike = |other: &usize| variables[*other].size == variables[position].size;
                candidates.extend(layout.iter().map(|&(_, other)| other).filter(is_alike));
            }
        }
    }
    let describe = |(offset, (count, candidates)): (u64, (u32, BTreeSet<usize>))| {
        let candidates = || candidates.iter().map(|&position| &variables[position]);
        ArrayEnd {
            offset,
            size: candidates().map(|variable| variable.size).min().unwrap_or(0),
            names: Vec::from_iter(candidates().map(|variable| &*variable.name)).join(" or "),
            is_certain: count == layouts,
        }
    };
    ends.into_iter().map(describe).collect()
}

/// Reports three neighbouring lanes that walk across the end of an array in equal steps. A single lane beyond an
/// end cannot be told from one that is meant for the next array.
#[inline(always)]
pub(super) fn check(ends: &[ArrayEnd], log: &[Touch], event: Event, findings: &mut Findings<'_>) {
    for end in ends {
        log.iter()
            .filter(|touch| touch.area == Area::Lds)
            .for_each(|touch| end.check(touch, event, findings));
    }
}

impl ArrayEnd {
    /// The first lane beyond the end, of three that walk across it.
    pub(super) fn crossing(&self, at: &Footprint<'_>) -> Option<usize> {
        let beyond: u64 =
            set_bits(at.lanes).map(|lane| u64::from(at.start(lane) >= self.offset) << lane).sum();
        let triples = at.lanes & at.lanes >> 1 & at.lanes >> 2;
        let crosses = |&first: &usize| {
            let [a, b, c] = [0, 1, 2].map(|next| at.start(first + next) as i64);
            b - a == c - b && a.abs_diff(b) <= self.size / 4
        };
        let first = set_bits(triples & (beyond ^ beyond >> 2)).find(crosses)?;
        Some(first + (beyond >> first).trailing_zeros() as usize)
    }

    /// Whether an access that stays within `span` may be a finding at the default level.
    #[inline(always)]
    pub(super) fn divides(&self, span: &Range<u64>) -> bool {
        self.is_certain && span.start < self.offset && self.offset < span.end
    }

    fn check(&self, touch: &Touch, event: Event, findings: &mut Findings<'_>) {
        let Some(lane) = self.crossing(&Footprint::of(touch)) else { return };
        let rule =
            Rule { kind: FindingKind::OutOfBounds, name: Some("lds-array"), is_certain: self.is_certain };
        findings.add(rule, event.in_lanes(1 << (touch.half * LANES + lane)), None, || {
            let Self { offset, names, .. } = self;
            format!(
                "the lanes of a {} run across offset {offset} of LDS, where {names} ends",
                noun(touch.direction)
            )
        });
    }
}
