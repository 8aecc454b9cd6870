//! What the interpreter has seen at each site, from which the JIT makes its guesses.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use isakit_emu_ir::{Access, Guesses, Pattern, Reach, Shape, Site, Space};
use isakit_emu_machine::group::Group;
use isakit_emu_machine::memory::{self, PRIVATE_APERTURE, SCRATCH_ADDRESS, SHARED_APERTURE};
use isakit_emu_machine::simd::set_bits;
use isakit_emu_machine::touch::Direction;
use isakit_emu_machine::unpoisoned;
use isakit_emu_machine::wave::{Wave, join};
use rustc_hash::FxHashMap;

use crate::access::AT;
use crate::inputs::Inputs;

/// The states of a record that has seen no word, and of one that has seen several.
const UNSEEN: u64 = u64::MAX;
const VARIED: u64 = u64::MAX - 1;
/// The greatest distance between the lanes of a regular access, and the largest region for a scattered one.
const MAX_SPAN: i64 = 1 << 26;
const MAX_SCATTERED: u64 = 1 << 31;
/// How often an access's pattern may be replaced because a later launch shows a different one.
const MAX_RELEARNING: u32 = 3;

/// The records of a kernel's sites. All its launches and their threads share them.
#[derive(Default)]
pub struct Profile(Mutex<FxHashMap<Site, Arc<Record>>>);

/// What has been seen at one site.
#[derive(Debug)]
pub struct Record {
    /// The only value that the site has had, or `UNSEEN` or `VARIED`. For a condition, the value is whether
    /// it failed.
    word: AtomicU64,
    access: Mutex<Seen>,
    has_seen_access: AtomicBool,
}

#[derive(Debug, Default)]
struct Seen {
    shape: Option<Shape>,
    /// A hash of the arguments of the launch that last ran it.
    launch: u64,
    relearned: u32,
}

impl Profile {
    /// The record of a site, which is empty at first.
    pub fn record(&self, site: Site) -> Arc<Record> {
        let new = || {
            Arc::new(Record { word: UNSEEN.into(), access: Mutex::default(), has_seen_access: false.into() })
        };
        unpoisoned(self.0.lock()).entry(site).or_insert_with(new).clone()
    }
}

impl Guesses for Profile {
    fn has_held(&self, site: Site) -> bool {
        self.steady_value(site) == Some(0)
    }

    fn steady_value(&self, site: Site) -> Option<u32> {
        self.record(site).word.load(Relaxed).try_into().ok()
    }

    fn shape(&self, site: Site) -> Shape {
        unpoisoned(self.record(site).access.lock()).shape.clone().unwrap_or_default()
    }
}

/// One execution of an access that was not split into pieces, and whose lanes were all in one memory.
struct Sighting {
    reach: Reach,
    lanes: u64,
    /// Each lane's offset in that memory, and the highest that would have been within its bounds.
    offsets: [i64; 64],
    highest: i64,
}

impl Record {
    #[inline]
    pub(crate) fn watch_word(&self, word: u32) {
        match self.word.load(Relaxed) {
            UNSEEN => self.word.store(word.into(), Relaxed),
            known if known != VARIED && known != word.into() => self.word.store(VARIED, Relaxed),
            _ => {}
        }
    }

    /// Whether an access has been seen with any lane active.
    #[inline]
    pub fn has_seen_access(&self) -> bool {
        self.has_seen_access.load(Relaxed)
    }

    pub(crate) fn watch_access(&self, access: &Access, inputs: Inputs<'_>, wave: &Wave, group: &Group<'_>) {
        let lanes = inputs.mask(AT.mask) & if access.is_scalar { 1 } else { u64::MAX };
        let Ok(mut seen) = self.access.try_lock() else { return };
        if lanes == 0 || seen.shape == Some(Shape::General) {
            return;
        }
        self.has_seen_access.store(true, Relaxed);
        let launch = group.memory.launch_hash();
        let is_another_launch = std::mem::replace(&mut seen.launch, launch) != launch;
        let Some(now) = Sighting::new(access, inputs, lanes, wave, group) else {
            seen.shape = Some(Shape::General);
            return;
        };
        if matches!(&seen.shape, Some(Shape::Regular(reach, known)) if *reach == now.reach && now.repeats(known))
        {
            return;
        }
        let pattern = match seen.shape.take() {
            Some(shape) if shape.reach() != Some(now.reach) => Err(Shape::General),
            Some(Shape::Regular(_, known)) => match now.pattern(Some(&known)) {
                None if is_another_launch && seen.relearned < MAX_RELEARNING => {
                    seen.relearned += 1;
                    Ok(now.pattern(None))
                }
                pattern => Ok(pattern),
            },
            Some(_) => Ok(None),
            None => Ok(now.pattern(None)),
        };
        seen.shape = Some(match pattern {
            Ok(Some(pattern)) => Shape::Regular(now.reach, Arc::new(pattern)),
            Ok(None) if (now.highest as u64) < MAX_SCATTERED => Shape::Scattered(now.reach),
            _ => Shape::General,
        });
    }
}

impl Sighting {
    fn new(access: &Access, inputs: Inputs<'_>, lanes: u64, wave: &Wave, group: &Group<'_>) -> Option<Self> {
        let (leader, is_flat) = (lanes.trailing_zeros() as usize, access.space == Space::Flat);
        let high = inputs.word(AT.high, leader);
        let is_always = |position, word| match inputs.words(position) {
            Some(words) => set_bits(lanes).all(|lane| words[lane] == word),
            None => inputs.word(position, 0) == word,
        };
        if !is_always(AT.length, access.bytes) || !is_always(AT.high, high) {
            return None;
        }
        let (uniform, varying) = match [AT.low, AT.index].map(|position| inputs.words(position)) {
            [Some(_), Some(_)] => return None,
            [Some(low), None] => (inputs.word(AT.index, 0).into(), low),
            [None, Some(index)] => (inputs.word(AT.low, 0).into(), index),
            [None, None] => {
                (u64::from(inputs.word(AT.low, 0)) + u64::from(inputs.word(AT.index, 0)), &[0; 64])
            }
        };
        let base = join(0, high).wrapping_add(uniform).wrapping_add_signed(access.offset.into());
        let address = |lane: usize| base.wrapping_add(varying[lane].into());
        let (reach, start, size) = match (access.space, high) {
            (Space::Lds, _) => (Reach::Lds, None, group.lds.len() as u64),
            (_, SHARED_APERTURE) if is_flat => (Reach::Lds, None, group.lds.len() as u64),
            _ if access.space == Space::Scratch || is_flat && high == PRIVATE_APERTURE => {
                (Reach::Private, None, (wave.scratch.len() / wave.lanes() / 4 * 4) as u64)
            }
            _ if memory::is_scratch(address(leader)) => {
                (Reach::ScratchImage, Some(SCRATCH_ADDRESS), wave.scratch.len() as u64)
            }
            _ => {
                let (_, start, view) = group.memory.reach(address(leader));
                (
                    Reach::Region,
                    Some(start),
                    if access.direction == Direction::Read { view.size() } else { view.writable_size() },
                )
            }
        };
        let (mut offsets, highest) = ([0; 64], size as i64 - i64::from(access.bytes));
        for lane in set_bits(lanes) {
            let offset =
                start.map_or(address(lane) & 0xffff_ffff, |start| address(lane).wrapping_sub(start)) as i64;
            let splits_dword = reach == Reach::Private && offset % 4 + i64::from(access.bytes.min(4)) > 4;
            offsets[lane] = Some(offset).filter(|offset| (0..=highest).contains(offset) && !splits_dword)?;
        }
        Some(Self { reach, lanes, offsets, highest })
    }

    /// Whether a known pattern already describes this, and the whole of it is within bounds.
    fn repeats(&self, known: &Pattern) -> bool {
        let start = |lane: usize| self.offsets[lane] - i64::from(known.distances[lane]);
        let lowest = start(self.lanes.trailing_zeros() as usize);
        self.lanes & !known.lanes == 0
            && set_bits(self.lanes).all(|lane| start(lane) == lowest)
            && (0..=self.highest - i64::from(known.span())).contains(&lowest)
    }

    /// The pattern that fits both this and a known one, if the whole of it is within bounds.
    fn pattern(&self, known: Option<&Pattern>) -> Option<Pattern> {
        let (mut lanes, mut offsets) = (self.lanes, self.offsets);
        if let Some(known) = known {
            let shared = set_bits(lanes & known.lanes).next()?;
            let start = offsets[shared] - i64::from(known.distances[shared]);
            for lane in set_bits(known.lanes) {
                let expected = start + i64::from(known.distances[lane]);
                offsets[lane] =
                    Some(expected).filter(|&expected| lanes >> lane & 1 == 0 || offsets[lane] == expected)?;
            }
            lanes |= known.lanes;
        }
        let (lowest, furthest) = (
            set_bits(lanes).map(|lane| offsets[lane]).min()?,
            set_bits(lanes).map(|lane| offsets[lane]).max()?,
        );
        let distances =
            std::array::from_fn(
                |lane| if lanes >> lane & 1 != 0 { (offsets[lane] - lowest) as u32 } else { 0 },
            );
        let keeps_to_dwords =
            self.reach != Reach::Private || distances.iter().all(|distance| distance % 4 == 0);
        (lowest >= 0 && furthest <= self.highest && furthest - lowest < MAX_SPAN && keeps_to_dwords)
            .then_some(Pattern { lanes, distances })
    }
}
