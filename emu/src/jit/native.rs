//! Runs compiled code, and serves it where it needs the interpreter.

#![allow(unsafe_code)]

use std::mem::offset_of;
use std::ops::Range;

use memmap2::{Mmap, MmapMut};

use super::frame::{self, CELL, Cell, MAX_RUNS, site};
use super::memory::Site;
use super::region::Step;
use crate::group::Group;
use crate::meaning::{Meaning, Reach};
use crate::memory;
use crate::op::{Fast, Flow};
use crate::simd::{LANES, RUN};
use crate::wave::{Wave, join};
use crate::workgroup::run_ops;

/// What compiled code gives in place of an exit's number when the wave left during a detour.
pub(super) const LEFT_IN_A_DETOUR: u32 = u32::MAX;

/// A site reaches this far at most, so that a low word which wrapped below zero is out of bounds.
const MAX_REACH: u64 = (1 << 32) - (1 << 25);

/// A way out of a region.
pub(super) struct Exit {
    pub flow: Flow,
    pub pc: u64,
    pub last: u64,
}

/// Steps that the interpreter runs: always, or when an address fails its check.
pub(super) struct Detour {
    pub steps: Range<usize>,
    /// The rows that have backups, in the order of those.
    pub overwritten: Vec<u16>,
    pub sites: Vec<Site>,
    pub first_site: usize,
}

/// A compiled region, before it can run.
pub(super) struct Listing {
    pub bytes: Vec<u8>,
    /// Where the code starts among the bytes. The gate is there.
    pub start: usize,
    /// The address of each block, and its offset in the code.
    pub entries: Vec<(u64, usize)>,
    pub exits: Vec<Exit>,
    pub detours: Vec<Detour>,
    pub next_site: usize,
}

/// The shape of the waves and workgroups that code is compiled for.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub rows: usize,
    pub lds: usize,
}

pub(super) struct Native {
    pages: Mmap,
    listing: Listing,
    steps: Vec<Step>,
    shape: Shape,
}

/// What a detour needs. Compiled code has the same pointers, and is not running while a detour uses them.
struct Call<'a, 'g> {
    native: &'a Native,
    wave: *mut Wave,
    frame: *mut [Cell],
    group: *mut Group<'g>,
    /// How many instructions of its block had started when the wave left during a detour.
    started: u32,
    interpreted: u64,
}

#[repr(C)]
struct Outcome {
    exit: u64,
    budget: i64,
}

type Gate =
    unsafe extern "sysv64" fn(*mut Wave, *mut Cell, i64, *const u8, *mut u8, *mut Call<'_, '_>) -> Outcome;

impl Native {
    /// Gives nothing if the system refuses memory that can be run.
    pub fn new(_: Fast, mut listing: Listing, steps: Vec<Step>, shape: Shape) -> Option<Self> {
        let mut pages = MmapMut::map_anon(listing.bytes.len()).ok()?;
        pages.copy_from_slice(&std::mem::take(&mut listing.bytes));
        Some(Self { pages: pages.make_exec().ok()?, listing, steps, shape })
    }

    pub fn listing(&self) -> &Listing {
        &self.listing
    }

    /// Runs a wave from one of the entries until it leaves the region or its turn ends. Gives how many steps
    /// the interpreter ran for it.
    ///
    /// # Safety
    ///
    /// `frame` is from [`frame::allocate`], and has only served this launch, whose memory `group` has.
    #[inline]
    pub unsafe fn run(
        &self,
        entry: usize,
        wave: &mut Wave,
        group: &mut Group<'_>,
        frame: &mut [Cell],
    ) -> u64 {
        assert!(wave.rows.len() == self.shape.rows && group.lds.len() >= self.shape.lds);
        set_pointer(&mut frame[0], frame::LDS, group.lds.as_mut_ptr());
        let group = &raw mut *group;
        set_pointer(
            &mut frame[0],
            frame::BARRIER,
            group.wrapping_byte_add(offset_of!(Group<'_>, barrier)).cast(),
        );
        let budget = wave.until.saturating_sub(wave.steps).min(i64::MAX as u64) as i64;
        let (rows, code) = (wave.rows.as_mut_ptr().cast(), &self.pages[self.listing.start..]);
        let mut call = Call { native: self, wave, frame, group, started: 0, interpreted: 0 };
        // SAFETY: the code starts with the gate, and a `Fast` vouched for its instructions. It touches the
        // registers of a wave of this shape, the frame, the barrier, and the guest's memory within the
        // bounds of its sites.
        let outcome = unsafe {
            let gate = std::mem::transmute::<*const u8, Gate>(code.as_ptr());
            gate(call.wave, call.frame.cast(), budget, code[entry..].as_ptr(), rows, &raw mut call)
        };
        wave.steps += budget.abs_diff(outcome.budget) + u64::from(call.started);
        if let Some(exit) = self.listing.exits.get(outcome.exit as u32 as usize) {
            (wave.flow, wave.pc, wave.last) = (exit.flow, exit.pc, exit.last);
        }
        call.interpreted
    }
}

fn set_pointer(cell: &mut Cell, offset: usize, pointer: *mut u8) {
    let address = pointer.expose_provenance() as u64;
    cell[offset / 4..][..2].copy_from_slice(&[address as u32, (address >> 32) as u32]);
}

pub(super) fn detour_address() -> u64 {
    take_detour as *const () as u64
}

/// `runs` counts the runs of lanes that a stretch had started when it bailed out.
unsafe extern "sysv64" fn take_detour(call: &mut Call<'_, '_>, number: u32, runs: u32) -> u32 {
    // SAFETY: `run` made these of references, which it does not use until the gate returns.
    let (wave, group, frame) = unsafe { (&mut *call.wave, &mut *call.group, &mut *call.frame) };
    let detour = &call.native.listing.detours[number as usize];
    for (&row, backup) in detour.overwritten.iter().zip(frame[frame::BACKUPS / CELL..].chunks(MAX_RUNS)) {
        for (run, cell) in backup.iter().enumerate().take(runs as usize) {
            wave.row_mut(row, run * RUN / LANES).lanes_mut()[run * RUN % LANES..][..RUN]
                .copy_from_slice(cell);
        }
    }
    call.interpreted += detour.steps.len() as u64;
    let mut sites = detour.sites.iter().enumerate().peekable();
    for (position, step) in call.native.steps[detour.steps.clone()].iter().enumerate() {
        while let Some((index, site)) = sites.next_if(|(_, site)| site.step == position) {
            let cell = &mut frame[frame::SITES / CELL + detour.first_site + index];
            aim(cell, site, high_word(step, wave), group, call.native.shape);
        }
        let (flow, _) = run_ops(&step.ops, wave, group);
        if flow != Flow::Next {
            (wave.flow, (call.started, wave.last)) = (flow, step.origin);
            return LEFT_IN_A_DETOUR;
        }
    }
    // An access past its end can make LDS grow.
    set_pointer(&mut frame[0], frame::LDS, group.lds.as_mut_ptr());
    0
}

/// The high word of the address that a step is about to use in its first active lane.
fn high_word(step: &Step, wave: &Wave) -> u32 {
    let lane = wave.exec().trailing_zeros() as usize % wave.lanes();
    let address = match step.meaning() {
        Some(Meaning::ScalarLoad(load)) => {
            load.base.pair(wave).wrapping_add(load.register.word(wave, 0).into())
        }
        Some(Meaning::Transfer(accesses)) => match (accesses[0].reach, accesses[0].address) {
            (Reach::Based(base), row) => base.pair(wave).wrapping_add(wave.lane(row, lane).into()),
            (Reach::Pointer { .. }, row) => join(0, wave.lane(row + 1, lane)),
            (Reach::Lds, _) => 0,
        },
        _ => 0,
    };
    (address >> 32) as u32
}

/// Makes a site admit the addresses with this high word that are in bounds.
fn aim(cell: &mut Cell, site: &Site, high: u32, group: &Group<'_>, shape: Shape) {
    let address = join(0, high);
    let slot = memory::slot_of(address);
    let (start, size) = group.memory.view(slot).rest(address.wrapping_sub(memory::address_of(slot)));
    let size = if site.is_lds { shape.lds as u64 } else { size.min(MAX_REACH) };
    let limit = (size as u32 + 1).saturating_sub(site.span);
    set_pointer(cell, site::START, start);
    cell[site::HIGH / 4] = high;
    cell[site::LIMIT / 4] = limit;
    cell[site::RUN_LIMIT / 4] = limit.saturating_sub(CELL as u32 - 4);
}
