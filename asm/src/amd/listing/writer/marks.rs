//! The first pass of the annotated style. It finds where rows start and which are branch targets, and prints the
//! texts that the cache lacks into it.

use isakit_isa::amd::text::{Line, Msbs};

use crate::amd::Target;
use crate::amd::listing::recent::{Ahead, Place, Recent};
use crate::amd::listing::region::Region;

/// What the first pass knows of a word.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
pub(super) struct Mark {
    /// Its text in the cache, which has no high register bits. The text of a branch ends before the label.
    pub text: Option<Place>,
    /// The size in bytes of the row that starts at this word, or 0 if the word is inside a row.
    pub size: u8,
    pub is_instruction: bool,
    /// Whether it branches to a row of the same region.
    pub has_label: bool,
    pub is_branch_target: bool,
}

struct Marker<'a> {
    target: &'a Target,
    region: &'a Region<'a>,
    line: &'a mut Line,
    /// The offset of each branch, and its distance to its target.
    branches: Vec<(usize, isize)>,
}

/// The mark of each word of a region, and the offset of the target of each branch that has a label.
pub(super) fn marks(
    target: &Target,
    region: &Region,
    recent: &mut Recent,
    line: &mut Line,
) -> (Vec<Mark>, Vec<usize>) {
    let mut marks = vec![Mark::default(); region.bytes.len().div_ceil(4)];
    let (mut marker, mut offset) = (Marker { target, region, line, branches: Vec::new() }, 0);
    recent.make_room();
    for end in region.limits() {
        while offset < end {
            if !region.is_data {
                offset = known(region, recent, &mut marks, offset, end);
            }
            if offset < end {
                marks[offset / 4] = marker.decoded(recent, offset, end);
                offset += usize::from(marks[offset / 4].size);
            }
        }
    }
    let mut targets = Vec::new();
    for (offset, distance) in marker.branches {
        let target = offset.wrapping_add_signed(distance);
        if let Some(mark) = marks.get_mut(target / 4).filter(|mark| mark.size > 0) {
            mark.is_branch_target = true;
            marks[offset / 4].has_label = true;
            targets.push(target);
        } else {
            marks[offset / 4].text = None;
        }
    }
    (marks, targets)
}

/// Marks instructions for as long as the cache has them, and returns the offset at which it stopped.
#[inline(never)]
fn known(region: &Region, recent: &Recent, marks: &mut [Mark], mut offset: usize, end: usize) -> usize {
    let (code, wave_size) = (&region.bytes[..end], region.wave_size);
    while let Some((place, size)) =
        Ahead::new(&code[offset..], wave_size).and_then(|ahead| recent.guess(ahead))
    {
        marks[offset / 4] =
            Mark { text: Some(place), size: size as u8, is_instruction: true, ..Mark::default() };
        offset += size;
    }
    offset
}

impl Marker<'_> {
    /// Decodes the row at `offset`, which must not extend past `end`.
    #[inline(always)]
    fn decoded(&mut self, recent: &mut Recent, offset: usize, end: usize) -> Mark {
        let (code, wave_size) = (&self.region.bytes[offset..end], self.region.wave_size);
        let instruction = self.region.instruction(self.target, offset, end);
        let Some(instruction) = &instruction else {
            return Mark { size: code.len().min(4) as u8, ..Mark::default() };
        };
        let (size, distance) = (instruction.size(), instruction.branch_offset());
        self.branches.extend(distance.map(|distance| (offset, distance as isize)));
        let text = Ahead::new(code, wave_size).and_then(|ahead| {
            recent.find_or_add(if distance.is_some() { ahead.of_branch() } else { ahead }, size, || {
                let mut msbs = Msbs::default();
                let is_faithful = self.line.print_next(instruction, &mut msbs);
                let text = if distance.is_some() {
                    self.line.before_target()?.as_bytes()
                } else {
                    self.line.as_bytes()
                };
                (msbs == Msbs::default() && !text.is_empty()).then_some((text, is_faithful))
            })
        });
        Mark { text, size: size as u8, is_instruction: true, ..Mark::default() }
    }
}
