//! Which bits of an allocation hold no value.

use std::ops::Range;

pub(super) const PAGE: u64 = 64 << 10;

/// Only pages that are partly written take memory.
pub(crate) struct Undefined {
    size: u64,
    pages: Vec<Page>,
    /// How many pages are not wholly written.
    open: usize,
}

#[derive(Clone)]
enum Page {
    Unwritten,
    Written,
    /// The undefined bits of each byte, and how many bytes have any.
    Mixed(Box<[u8]>, usize),
}

/// Cuts a range where pages of this size meet, into the number of each page and the offsets in it.
pub(super) fn pieces(range: Range<u64>, page: u64) -> impl Iterator<Item = (u64, Range<usize>)> {
    let pages = if range.is_empty() { 0..0 } else { range.start / page..range.end.div_ceil(page) };
    pages.map(move |number| {
        let start = number * page;
        (number, range.start.saturating_sub(start) as usize..(range.end - start).min(page) as usize)
    })
}

fn count(bits: &[u8]) -> usize {
    bits.iter().filter(|&&bits| bits != 0).count()
}

impl Undefined {
    /// An allocation of `size` bytes, all undefined.
    pub fn new(size: u64) -> Self {
        let open = size.div_ceil(PAGE) as usize;
        Self { size, pages: vec![Page::Unwritten; open], open }
    }

    /// Whether every bit has a value.
    pub fn is_empty(&self) -> bool {
        self.open == 0
    }

    /// The first offset of a range that has an undefined bit.
    pub fn first(&self, range: Range<u64>) -> Option<u64> {
        pieces(range, PAGE).find_map(|(number, part)| {
            let found = match &self.pages[number as usize] {
                Page::Unwritten => 0,
                Page::Written => return None,
                Page::Mixed(bits, _) => bits[part.clone()].iter().position(|&bits| bits != 0)?,
            };
            Some(number * PAGE + (part.start + found) as u64)
        })
    }

    /// Gives the undefined bits of the bytes from an offset on.
    pub fn read(&self, offset: u64, mut into: &mut [u8]) {
        for (number, part) in pieces(offset..offset + into.len() as u64, PAGE) {
            let now;
            (now, into) = into.split_at_mut(part.len());
            match &self.pages[number as usize] {
                Page::Unwritten => now.fill(0xff),
                Page::Written => now.fill(0),
                Page::Mixed(bits, _) => now.copy_from_slice(&bits[part]),
            }
        }
    }

    /// Sets the undefined bits of the bytes from an offset on.
    pub fn write(&mut self, offset: u64, mut from: &[u8]) {
        for (number, part) in pieces(offset..offset + from.len() as u64, PAGE) {
            let now;
            (now, from) = from.split_at(part.len());
            let is_same = match self.pages[number as usize] {
                Page::Unwritten => now.iter().all(|&bits| bits == 0xff),
                Page::Written => count(now) == 0,
                Page::Mixed(..) => false,
            };
            if !is_same {
                self.change(number, part, |bits| bits.copy_from_slice(now));
            }
        }
    }

    /// Gives a value to every bit of a range.
    pub fn define(&mut self, range: Range<u64>) {
        for (number, part) in pieces(range, PAGE) {
            let length = self.length(number);
            match &mut self.pages[number as usize] {
                Page::Written => {}
                page if part.len() == length => (*page, self.open) = (Page::Written, self.open - 1),
                _ => self.change(number, part, |bits| bits.fill(0)),
            }
        }
    }

    fn length(&self, page: u64) -> usize {
        (self.size - page * PAGE).min(PAGE) as usize
    }

    fn change(&mut self, number: u64, part: Range<usize>, change: impl FnOnce(&mut [u8])) {
        let length = self.length(number);
        let page = &mut self.pages[number as usize];
        let (mut bits, mut undefined) = match std::mem::replace(page, Page::Written) {
            Page::Unwritten => (vec![0xff; length].into(), length),
            Page::Written => (vec![0; length].into(), 0),
            Page::Mixed(bits, undefined) => (bits, undefined),
        };
        self.open -= usize::from(undefined > 0);
        undefined -= count(&bits[part.clone()]);
        change(&mut bits[part.clone()]);
        undefined += count(&bits[part]);
        if undefined > 0 {
            (*page, self.open) = (Page::Mixed(bits, undefined), self.open + 1);
        }
    }
}
