//! Turns addresses into regions, for one thread of one launch.
//!
//! The first access to a region asks the range map, and gives the region a slot. Later ones find it in a
//! small cache, with no lock and no atomic.

#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::drafts::Draft;
use super::{
    ARGUMENTS_ADDRESS, AddressSpace, Area, Backups, DeviceId, Drafts, MemoryKind, NO_SLOT, PACKET_ADDRESS,
    Region, Slot, View,
};

pub(super) const ARGUMENTS_SLOT: Slot = 1;
pub(super) const PACKET_SLOT: Slot = 2;
const FIRST_REGION_SLOT: Slot = 3;

const CACHED: usize = 32;

/// An argument that may point into an allocation, which messages then call by the argument's name.
#[derive(Debug, Clone)]
pub struct Pointer {
    /// Where it is among the arguments.
    pub offset: usize,
    /// Such as `argument 2 (out)`.
    pub name: String,
}

/// The memory that one launch can see. All its threads share this.
#[derive(Debug)]
pub struct Scope {
    /// The range map.
    pub space: Arc<AddressSpace>,
    /// The device that runs the launch.
    pub device: DeviceId,
    /// The bytes that the launch sees at [`ARGUMENTS_ADDRESS`].
    pub arguments: Vec<u8>,
    /// The bytes that the launch sees at [`PACKET_ADDRESS`].
    pub packet: Vec<u8>,
    /// The arguments that may be pointers.
    pub pointers: Arc<[Pointer]>,
    /// The address of the counters of the global wave sync unit, if the launch is cooperative.
    pub wave_sync: Option<u64>,
}

impl Scope {
    /// A scope with no arguments.
    pub fn new(space: Arc<AddressSpace>, device: DeviceId) -> Self {
        let (arguments, packet, pointers) = Default::default();
        Self { space, device, arguments, packet, pointers, wave_sync: None }
    }
}

/// What the hot paths need to know of a slot. The view is valid for as long as the slot holds its region.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Cached {
    slot: Slot,
    address: u64,
    size: u64,
    view: View<'static>,
}

impl Cached {
    const NONE: Self = Self { slot: NO_SLOT, address: 0, size: 0, view: View::EMPTY };

    #[inline(always)]
    fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.size
    }
}

/// How the checker can take a launch back.
#[derive(Clone)]
pub enum Safeguard {
    /// The launch writes to the real memory, which nothing else can see.
    Backups(Arc<Backups>),
    /// It reaches copies in place of the regions that can be written.
    Drafts(Arc<Drafts>),
}

struct Held {
    address: u64,
    /// `None` once the region has been freed.
    region: Option<Arc<Region>>,
    /// The copy that the thread reaches in place of the region.
    draft: Option<Arc<Draft>>,
    is_backed_up: bool,
}

/// The regions that one thread has accessed. It keeps them mapped until it is dropped or
/// [refreshed](Self::refresh).
pub struct Memory {
    /// A direct-mapped cache, indexed by the slot modulo its size.
    cache: [Cell<Cached>; CACHED],
    /// Two tables of hints for an address's position in `cache`, indexed by bits of its high word and of its
    /// low word. Our own allocations differ in their high words, and the host's arrays in their low ones.
    by_high_word: [Cell<u8>; 256],
    by_low_word: [Cell<u8>; 256],
    /// The region in each slot, from [`FIRST_REGION_SLOT`] on.
    held: RefCell<Vec<Held>>,
    /// The slot of each region, by the region's first address.
    slots: RefCell<BTreeMap<u64, Slot>>,
    removals: Cell<u64>,
    launch_hash: OnceCell<u64>,
    /// How the launch's writes can be taken back, if that is wanted.
    pub safeguard: Option<Safeguard>,
    /// Whether the memory of services counts as unmapped.
    pub refuses_services: bool,
    has_refused: Cell<bool>,
    scope: Arc<Scope>,
}

impl Memory {
    /// A memory that has accessed no region yet.
    pub fn new(scope: Arc<Scope>) -> Self {
        Self {
            cache: [const { Cell::new(Cached::NONE) }; CACHED],
            by_high_word: [const { Cell::new(0) }; 256],
            by_low_word: [const { Cell::new(0) }; 256],
            held: RefCell::default(),
            slots: RefCell::default(),
            removals: scope.space.removals.load(Ordering::Acquire).into(),
            launch_hash: OnceCell::new(),
            safeguard: None,
            refuses_services: false,
            has_refused: Cell::new(false),
            scope,
        }
    }

    /// What it shares with the launch's other threads.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// The launch's drafts, if it runs on those.
    pub fn drafts(&self) -> Option<&Drafts> {
        if let Some(Safeguard::Drafts(drafts)) = &self.safeguard { Some(drafts) } else { None }
    }

    /// A hash of the launch's arguments and sizes.
    pub fn launch_hash(&self) -> u64 {
        let Scope { arguments, packet, .. } = &*self.scope;
        *self
            .launch_hash
            .get_or_init(|| BuildHasherDefault::<DefaultHasher>::new().hash_one((arguments, packet)))
    }

    /// The slot of the region that holds an address, and the region's first address. For an address that
    /// the launch may not touch, those are [`NO_SLOT`] and 0.
    #[inline(always)]
    pub fn locate(&self, address: u64) -> (Slot, u64) {
        let (slot, start, _) = self.reach(address);
        (slot, start)
    }

    /// Like [`locate`](Self::locate), but also returns the slot's [view](Self::view).
    #[inline(always)]
    pub fn reach(&self, address: u64) -> (Slot, u64, View<'_>) {
        let mut place = self.place(&self.by_high_word[(address >> 32) as usize % 256]);
        if !place.get().holds(address) {
            place = self.place(self.low_word_guess(address));
            if !place.get().holds(address) {
                place = self.search(address);
            }
        }
        let Cached { slot, address, view, .. } = place.get();
        (slot, address, view)
    }

    #[inline(always)]
    fn low_word_guess(&self, address: u64) -> &Cell<u8> {
        &self.by_low_word[(address >> 10 ^ address >> 18 ^ address >> 26) as usize % 256]
    }

    #[inline(always)]
    fn place(&self, guess: &Cell<u8>) -> &Cell<Cached> {
        &self.cache[usize::from(guess.get()) % CACHED]
    }

    #[cold]
    #[inline(never)]
    fn search(&self, address: u64) -> &Cell<Cached> {
        let known = match address >> 32 << 32 {
            ARGUMENTS_ADDRESS => Some(ARGUMENTS_SLOT),
            PACKET_ADDRESS => Some(PACKET_SLOT),
            _ => self.slots.borrow().range(..=address).next_back().map(|(_, &slot)| slot),
        };
        let slot = known.filter(|&slot| self.cached(slot).holds(address)).or_else(|| self.hold(address));
        let place = self.cached(slot.unwrap_or(NO_SLOT)).slot % CACHED;
        if slot.is_some() {
            self.by_high_word[(address >> 32) as usize % 256].set(place as u8);
            self.low_word_guess(address).set(place as u8);
        }
        &self.cache[place]
    }

    /// Whether a wave has tried to use a service while those were [refused](Self::refuses_services), or memory in a
    /// way that [drafts](Self::drafts) do not allow.
    #[inline]
    pub fn has_refused(&self) -> bool {
        self.has_refused.get()
    }

    /// Makes [`has_refused`](Self::has_refused) true.
    pub fn refuse(&self) {
        self.has_refused.set(true);
    }

    /// Gives a new slot to the region that holds an address.
    fn hold(&self, address: u64) -> Option<Slot> {
        let region = self.scope.space.find_for(self.scope.device, address);
        let (region, mut held) = (region.filter(|region| !region.range.is_empty())?, self.held.borrow_mut());
        let drafts = self
            .drafts()
            .filter(|drafts| Drafts::are_needed_for(&region) && !drafts.leaves_in_place(&region));
        let is_refused = self.refuses_services && region.kind == MemoryKind::Service;
        let draft = drafts.filter(|_| !is_refused).and_then(|drafts| drafts.of(&region));
        if is_refused || drafts.is_some() && draft.is_none() {
            self.refuse();
            return None;
        }
        let slot = FIRST_REGION_SLOT + held.len();
        self.slots.borrow_mut().insert(region.range.start, slot);
        held.push(Held { address: region.range.start, region: Some(region), draft, is_backed_up: false });
        Some(slot)
    }

    #[inline(always)]
    fn cached(&self, slot: Slot) -> Cached {
        let place = &self.cache[slot % CACHED];
        if place.get().slot != slot {
            self.fill(place, slot);
        }
        place.get()
    }

    #[cold]
    #[inline(never)]
    fn fill(&self, place: &Cell<Cached>, slot: Slot) {
        let held = self.held.borrow();
        let constant = |address, bytes| (address, <[u8]>::len(bytes) as u64, View::constant(bytes));
        let (address, size, view) = match slot {
            NO_SLOT => (0, 0, View::EMPTY),
            ARGUMENTS_SLOT => constant(ARGUMENTS_ADDRESS, &self.scope.arguments),
            PACKET_SLOT => constant(PACKET_ADDRESS, &self.scope.packet),
            _ => match &held[slot - FIRST_REGION_SLOT] {
                Held { address, region: None, .. } => (*address, 0, View::EMPTY),
                Held { address, region: Some(region), draft, .. } => {
                    let view = match draft {
                        Some(draft) => draft.view(region),
                        None if self.drafts().is_some() => region.view().read_only(),
                        None => region.view(),
                    };
                    (*address, region.range.end - address, view)
                }
            },
        };
        // SAFETY: `scope` and `held` keep the bytes valid, and `refresh` empties the cache before it lets go.
        let view = unsafe { std::mem::transmute::<View<'_>, View<'static>>(view) };
        place.set(Cached { slot, address, size, view });
    }

    /// The bytes from a slot's first address on.
    #[inline(always)]
    pub fn view(&self, slot: Slot) -> View<'_> {
        self.cached(slot).view
    }

    /// The first address and the size of a slot's region.
    #[inline(always)]
    pub fn extent(&self, slot: Slot) -> (u64, u64) {
        let cached = self.cached(slot);
        (cached.address, cached.size)
    }

    pub(super) fn region(&self, slot: Slot) -> Option<Arc<Region>> {
        self.held.borrow().get(slot.checked_sub(FIRST_REGION_SLOT)?)?.region.clone()
    }

    /// Whether accesses to a slot can race. That is so if kernels can write to it, unless it belongs to a
    /// runtime service other than grid synchronization.
    pub fn can_race(&self, slot: Slot) -> bool {
        let is_grid_state =
            |region: &Region| self.scope.wave_sync.is_some_and(|at| region.whole.contains(&at));
        self.region(slot).is_some_and(|region| {
            region.is_writable && (region.kind != MemoryKind::Service || is_grid_state(&region))
        })
    }

    /// Releases the regions that have been freed or unregistered, and returns whether there were any.
    ///
    /// # Safety
    ///
    /// The caller must not use any earlier view, or a pointer taken from one, after this call.
    #[inline]
    pub unsafe fn refresh(&self) -> bool {
        let removals = self.scope.space.removals.load(Ordering::Acquire);
        self.removals.replace(removals) != removals && self.release_removed()
    }

    #[cold]
    fn release_removed(&self) -> bool {
        let (mut slots, mut has_released) = (self.slots.borrow_mut(), false);
        for (slot, held) in (FIRST_REGION_SLOT..).zip(self.held.borrow_mut().iter_mut()) {
            if held.region.as_ref().is_some_and(|region| region.is_removed.load(Ordering::Relaxed)) {
                self.cache[slot % CACHED].set(Cached::NONE);
                if slots.get(&held.address) == Some(&slot) {
                    slots.remove(&held.address);
                }
                (held.region, has_released) = (None, true);
            }
        }
        has_released
    }

    /// Call this before writing to an area, because the checker may have to [undo the
    /// launch](Backups::restore), or to [find what it has changed](Drafts::write_back).
    #[inline(always)]
    pub fn before_write(&self, area: Area) {
        if let (Some(safeguard), Area::Global(slot)) = (&self.safeguard, area)
            && let Some(Held { region: Some(region), draft, is_backed_up, .. }) =
                self.held.borrow_mut().get_mut(slot.wrapping_sub(FIRST_REGION_SLOT))
            && !std::mem::replace(is_backed_up, true)
        {
            self.back_up(safeguard, region, draft.as_deref());
        }
    }

    #[cold]
    fn back_up(&self, safeguard: &Safeguard, region: &Arc<Region>, draft: Option<&Draft>) {
        match safeguard {
            Safeguard::Backups(backups) => backups.keep(region),
            Safeguard::Drafts(drafts) if draft.is_none() && region.is_writable => {
                drafts.note_surprise(region);
                self.refuse();
            }
            Safeguard::Drafts(drafts) => {
                if draft.is_some_and(|draft| !(drafts.may_write(region) && draft.keep_original())) {
                    self.refuse();
                }
            }
        }
    }
}
