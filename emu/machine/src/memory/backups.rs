//! Copies of regions from before a launch wrote to them, so that the checker can undo the launch.

use std::sync::{Arc, Mutex};

use super::Region;
use super::view::PAGE;
use crate::unpoisoned;

/// The pages of a region that are not all zeros, with their offsets.
type Pages = Vec<(u64, [u8; PAGE])>;

/// The backups of one launch, which all its threads share.
#[derive(Default)]
pub struct Backups(Mutex<Vec<(Arc<Region>, Pages)>>);

impl Backups {
    /// Backs up a region, unless that has been done. A second thread waits until the backup is complete.
    pub(super) fn keep(&self, region: &Arc<Region>) {
        let mut kept = unpoisoned(self.0.lock());
        if !kept.iter().any(|(known, _)| Arc::ptr_eq(known, region)) {
            kept.push((region.clone(), region.view().writable_part().nonzero_pages().collect()));
        }
    }

    /// Restores every region that was backed up. Pages that were never touched stay untouched.
    pub fn restore(&self) {
        for (region, pages) in unpoisoned(self.0.lock()).iter() {
            let view = region.view();
            let write = |start: u64, page: &[u8; PAGE]| {
                view.write(start, &page[..PAGE.min((view.writable_size() - start) as usize)]);
            };
            view.writable_part().nonzero_pages().for_each(|(start, _)| write(start, &[0; PAGE]));
            pages.iter().for_each(|(start, page)| write(*start, page));
        }
    }
}
