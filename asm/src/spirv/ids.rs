//! Maps that are keyed by id.

use std::collections::HashMap;

use isakit_isa::spirv::{IdInfo, IdTable};

/// A value for each id. It takes no more memory than the input justifies, however large the ids are.
pub(super) struct IdMap<T> {
    dense: Vec<T>,
    dense_limit: usize,
    sparse: HashMap<u32, T>,
}

impl<T: Copy + Default> IdMap<T> {
    /// Ids below `dense_limit` are found by indexing.
    pub fn new(dense_limit: usize) -> Self {
        Self { dense: Vec::new(), dense_limit, sparse: HashMap::new() }
    }

    #[inline]
    pub fn get(&self, id: u32) -> T {
        let value =
            if (id as usize) < self.dense_limit { self.dense.get(id as usize) } else { self.sparse.get(&id) };
        value.copied().unwrap_or_default()
    }

    #[inline]
    pub fn entry(&mut self, id: u32) -> &mut T {
        let index = id as usize;
        if index >= self.dense_limit {
            return self.sparse.entry(id).or_default();
        }
        if index >= self.dense.len() {
            self.dense.resize((index + 1).next_power_of_two().min(self.dense_limit), T::default());
        }
        &mut self.dense[index]
    }
}

impl IdTable for IdMap<IdInfo> {
    #[inline]
    fn info(&self, id: u32) -> IdInfo {
        self.get(id)
    }

    #[inline]
    fn info_mut(&mut self, id: u32) -> Option<&mut IdInfo> {
        Some(self.entry(id))
    }
}
