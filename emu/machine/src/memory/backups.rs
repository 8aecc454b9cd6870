//! Copies of regions from before a launch wrote to them, so that the checker can undo the launch.

use std::sync::{Arc, Mutex};

use super::Region;
use crate::unpoisoned;

const PAGE: usize = 4096;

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
            kept.push((region.clone(), nonzero_pages(region).collect()));
        }
    }

    /// Restores every region that was backed up. Pages that were never touched stay untouched.
    pub fn restore(&self) {
        for (region, pages) in unpoisoned(self.0.lock()).iter() {
            let view = region.view();
            let write = |start: u64, page: &[u8; PAGE]| {
                view.write(start, &page[..PAGE.min((view.writable_size() - start) as usize)]);
            };
            nonzero_pages(region).for_each(|(start, _)| write(start, &[0; PAGE]));
            pages.iter().for_each(|(start, page)| write(*start, page));
        }
    }
}

fn nonzero_pages(region: &Region) -> impl Iterator<Item = (u64, [u8; PAGE])> {
    let view = region.view();
    (0..view.writable_size()).step_by(PAGE).filter_map(move |start| {
        let mut page = [0; PAGE];
        view.read(start, &mut page[..PAGE.min((view.writable_size() - start) as usize)])?;
        (page != [0; PAGE]).then_some((start, page))
    })
}
