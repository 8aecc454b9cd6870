//! Which reads race detection may leave out.

/// The address that stands for LDS in a list of buffers.
pub(super) const LDS: u64 = 0;

/// The buffers whose reads are remembered before anything has written to them, by their addresses.
///
/// A kernel never writes most of the buffers that it reads, and it rarely both reads and writes LDS between
/// the same two barriers. Such reads cannot race, and ignoring them saves most of the checker's time and
/// memory. If a write comes after all, the launch starts again.
#[derive(Debug, Clone)]
pub(crate) struct Watched(Option<Vec<u64>>);

impl Default for Watched {
    fn default() -> Self {
        Self(Some(Vec::new()))
    }
}

impl Watched {
    const MAX_RESTARTS: usize = 4;

    pub fn all() -> Self {
        Self(None)
    }

    pub fn add(&mut self, buffer: u64) {
        self.0.iter_mut().for_each(|buffers| buffers.push(buffer));
        self.0.take_if(|buffers| buffers.len() == Self::MAX_RESTARTS);
    }

    pub fn contains(&self, buffer: u64) -> bool {
        self.0.as_ref().is_none_or(|buffers| buffers.contains(&buffer))
    }
}
