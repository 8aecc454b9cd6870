//! The named barriers of a workgroup, and its view of its cluster's barrier.

use crate::group::Barrier;

/// The most named barriers that a workgroup has. They are numbered from 1.
pub const NAMED_BARRIERS: u32 = 16;
/// The number by which instructions name the cluster's barrier.
pub const CLUSTER_BARRIER: u32 = -3i32 as u32;
/// The most waves in a workgroup.
const WAVES: usize = 32;

#[derive(Debug, Clone, Copy, Default)]
struct Named {
    members: u8,
    arrived: u8,
}

/// The named barriers and the cluster's barrier. An operation on a barrier that does not exist does nothing.
#[derive(Debug, Clone, Copy, Default)]
pub struct OtherBarriers {
    /// How many named barriers there are.
    pub named_count: u32,
    named: [Named; NAMED_BARRIERS as usize],
    /// The named barrier of each wave, or 0.
    joined: [u8; WAVES],
    /// A bit for each wave whose named barrier has completed before it began to wait.
    released: u32,
    /// A bit for each wave that waits for its named barrier.
    held: u32,
    /// The cluster's barrier. Its members are workgroups, and it has none outside a cluster. The scheduler
    /// passes it from one workgroup to the next.
    pub cluster: Barrier,
    /// For each wave, how many times the cluster's barrier must have completed before the wave continues.
    awaited: [u32; WAVES],
    /// The barrier of the last signal or wait, for the checker.
    pub last_used: u32,
}

impl OtherBarriers {
    /// The barriers of a workgroup that is starting.
    pub fn new(named_count: u32, is_in_cluster: bool) -> Self {
        let cluster = Barrier { members: is_in_cluster.into(), ..Barrier::default() };
        Self { named_count: named_count.min(NAMED_BARRIERS), cluster, ..Self::default() }
    }

    fn position(&self, number: u32) -> Option<usize> {
        (1..=self.named_count).contains(&number).then(|| number as usize - 1)
    }

    /// Whether there is a barrier of this number.
    pub fn has(&self, number: u32) -> bool {
        self.counts(number).is_some()
    }

    /// How many signals a barrier has had, and how many it needs.
    pub fn counts(&self, number: u32) -> Option<[u32; 2]> {
        if number == CLUSTER_BARRIER && self.cluster.members != 0 {
            return Some([self.cluster.arrived, self.cluster.members]);
        }
        let Named { members, arrived } = self.named[self.position(number)?];
        Some([arrived.into(), members.into()])
    }

    /// Forgets a named barrier's signals, and sets how many it needs unless `members` is 0.
    pub fn initialize(&mut self, number: u32, members: u8) {
        if let Some(position) = self.position(number) {
            let named = &mut self.named[position];
            *named = Named { members: if members == 0 { named.members } else { members }, arrived: 0 };
        }
    }

    /// Signals a barrier. For a named barrier, a `members` other than 0 also sets how many signals it needs.
    pub fn signal(&mut self, number: u32, members: u8) {
        self.last_used = number;
        if let Some(position) = self.position(number) {
            let named = &mut self.named[position];
            named.members = if members == 0 { named.members } else { members };
            named.arrived = named.arrived.saturating_add(1);
            self.complete_if_full(position);
        } else if self.has(number) {
            self.cluster.arrive();
        }
    }

    fn complete_if_full(&mut self, position: usize) {
        let named = &mut self.named[position];
        if named.members != 0 && named.arrived >= named.members {
            named.arrived = 0;
            let listening = (0..WAVES).filter(|&wave| usize::from(self.joined[wave]) == position + 1);
            let listening = listening.fold(0, |mask, wave| mask | 1 << wave);
            self.released |= listening & !self.held;
            self.held &= !listening;
        }
    }

    /// The named barrier of a wave, or 0.
    pub fn joined(&self, wave: u32) -> u32 {
        self.joined[wave as usize].into()
    }

    /// Joins a wave to a named barrier. The number 0 means no barrier.
    pub fn join(&mut self, wave: u32, number: u32) {
        if number <= self.named_count {
            self.joined[wave as usize] = number as u8;
        }
    }

    /// Removes a wave from its named barrier. Returns whether the barrier has no member left.
    pub fn leave(&mut self, wave: u32) -> bool {
        let number = std::mem::take(&mut self.joined[wave as usize]);
        let Some(position) = self.position(number.into()) else { return false };
        self.named[position].members = self.named[position].members.saturating_sub(1);
        self.complete_if_full(position);
        self.named[position].members == 0
    }

    /// Makes a wave wait at a barrier. That is the cluster's if `number` names it, and otherwise the named
    /// barrier that the wave has joined.
    pub fn wait(&mut self, wave: u32, number: u32) {
        self.last_used = if number == CLUSTER_BARRIER { number } else { self.joined(wave) };
        if number == CLUSTER_BARRIER {
            let is_in_cluster = self.has(number);
            let awaited = &mut self.awaited[wave as usize];
            *awaited = awaited.wrapping_add(is_in_cluster.into());
        } else if self.joined(wave) != 0 {
            self.held |= 1 << wave & !self.released;
            self.released &= !(1 << wave);
        }
    }

    /// The barrier at which a wave is held, if any.
    #[inline]
    pub fn holding(&self, wave: u32) -> Option<u32> {
        if self.held >> wave & 1 != 0 {
            return Some(self.joined(wave));
        }
        (self.awaited[wave as usize] == self.cluster.completed.wrapping_add(1)).then_some(CLUSTER_BARRIER)
    }
}
