//! The annotated style, with labels, addresses and words. After a [first pass](super::marks), most instructions are
//! copied from a cache.

use std::io::{self, Write};

use isakit_isa::amd::text::Msbs;

use super::marks::{Mark, marks};
use super::{FLUSH_AT, Writer, describe, hex_digits, little_endian, symbol_at};
use crate::amd::Target;
use crate::amd::listing::region::Region;

const COMMENT_COLUMN: usize = 60;
const STRAY_BITS: &str = "  (stray bits)";

/// The offset of the zeros that a linker has added after a function, or the end of the region if there are
/// none.
fn padding(region: &Region, marks: &[Mark]) -> usize {
    let last_label = region.labels.last().map(|&(address, _)| address);
    let last_named = last_label.max(region.relocations.last().map(|(relocation, _)| relocation.address));
    let content_end = |(word, mark): (usize, &Mark)| {
        let (start, end) = (4 * word, 4 * word + usize::from(mark.size));
        let is_named = mark.is_branch_target || Some(region.address + start as u64) <= last_named;
        let is_content = region.is_data || is_named || region.bytes[start..end].iter().any(|&byte| byte != 0);
        (mark.size > 0 && is_content).then_some(end)
    };
    marks.iter().enumerate().rev().find_map(content_end).unwrap_or(0)
}

impl Writer<'_> {
    pub(super) fn annotated(&mut self, target: &Target, region: &Region) -> io::Result<()> {
        self.put("\n");
        for name in &region.names {
            self.name(name);
            self.put(":\n");
        }
        let (marks, targets) = marks(target, region, &mut self.recent, &mut self.line);
        let mut targets = targets.into_iter();
        let (mut labels, mut relocations) = (&region.labels[..], &region.relocations[..]);
        let (mut offset, end) = (0, padding(region, &marks));
        while offset < end {
            let (address, mark) = (region.address + offset as u64, marks[offset / 4]);
            let size = usize::from(mark.size);
            while let [(at, name), rest @ ..] = labels
                && *at <= address
            {
                self.name(name);
                self.put(":\n");
                labels = rest;
            }
            if mark.is_branch_target && symbol_at(region, address).is_none() {
                self.branch_label(region, address);
                self.put(":\n");
            }
            let label =
                if mark.has_label { targets.next().map(|to| region.address + to as u64) } else { None };
            self.text.push(b'\t');
            let start = self.text.len();
            let has_stray_bits = match mark.text.filter(|_| self.msbs == Msbs::default()) {
                Some(place) => {
                    let is_faithful = self.recent.copy(place, &mut self.text);
                    label.into_iter().for_each(|label| self.branch_label(region, label));
                    !is_faithful
                }
                None => self.uncached(target, region, offset, mark, label) == Some(false),
            };
            comment(&mut self.text, start, address, &region.bytes[offset..], size);
            if let Some(note) = region.notes.and_then(|notes| notes.get(&address)) {
                write!(self.text, "  {}", note.escape_debug())?;
            }
            if has_stray_bits {
                self.put(STRAY_BITS);
            }
            while let [(relocation, name), rest @ ..] = relocations
                && relocation.address < address + size as u64
            {
                write!(self.text, "  {}", describe(relocation, name).escape_debug())?;
                relocations = rest;
            }
            self.end_line()?;
            offset += size;
            if region.notes.is_none() && self.msbs == Msbs::default() {
                let named = [labels.first().map(|label| label.0), relocations.first().map(|it| it.0.address)];
                let named = named.into_iter().flatten().map(|address| (address - region.address) as usize);
                offset = self.copy_plain(region, &marks, offset, named.fold(end, usize::min));
            }
        }
        if end < region.bytes.len() {
            writeln!(self.text, "\t.zero {}", region.bytes.len() - end)?;
        }
        Ok(())
    }

    /// Writes the rows before `end` for as long as they need nothing but their cached texts, and returns the offset
    /// at which it stopped.
    #[inline(never)]
    fn copy_plain(&mut self, region: &Region, marks: &[Mark], mut offset: usize, end: usize) -> usize {
        let mut text = std::mem::take(&mut self.text);
        let full = text.len() + FLUSH_AT;
        while let Some(&Mark { text: Some(place), is_branch_target: false, has_label: false, size, .. }) =
            marks.get(offset / 4)
            && offset + usize::from(size) <= end
            && text.len() < full
        {
            text.push(b'\t');
            let start = text.len();
            let is_faithful = self.recent.copy(place, &mut text);
            comment(&mut text, start, region.address + offset as u64, &region.bytes[offset..], size.into());
            if !is_faithful {
                text.extend_from_slice(STRAY_BITS.as_bytes());
            }
            text.push(b'\n');
            offset += usize::from(size);
        }
        self.text = text;
        offset
    }

    /// Decodes and writes a row's statement. Returns whether the text expresses all of the instruction's
    /// bits, or `None` if the row has no text.
    #[inline(never)]
    fn uncached(
        &mut self,
        target: &Target,
        region: &Region,
        offset: usize,
        mark: Mark,
        label: Option<u64>,
    ) -> Option<bool> {
        let bytes = &region.bytes[offset..][..mark.size.into()];
        let instruction =
            if mark.is_instruction { target.decode(&region.bytes[offset..], region.wave_size) } else { None };
        let is_faithful =
            instruction.as_ref().map(|instruction| self.line.print_next(instruction, &mut self.msbs));
        let printed = is_faithful.filter(|_| !self.line.as_bytes().is_empty());
        if printed.is_none() {
            self.data(bytes);
        } else if let Some(label) = label
            && let Some(before) = self.line.before_target()
        {
            self.text.extend_from_slice(before.as_bytes());
            self.branch_label(region, label);
        } else {
            self.text.extend_from_slice(self.line.as_bytes());
        }
        printed
    }

    fn branch_label(&mut self, region: &Region, address: u64) {
        if let Some(name) = symbol_at(region, address) {
            return self.name(name);
        }
        self.put(".L_");
        self.hex(address as u32, address.checked_ilog(16).unwrap_or(0).min(7) as usize + 1);
    }
}

/// Adds the address and the first `size` bytes of `code` to the statement that began at `start`.
/// Each piece has a fixed size, so copying it needs no call to `memcpy`.
#[inline(always)]
fn comment(text: &mut Vec<u8>, start: usize, address: u64, code: &[u8], size: usize) {
    let column = text.len().max(start + COMMENT_COLUMN - 1);
    text.extend_from_slice(&[b' '; COMMENT_COLUMN]);
    text.truncate(column);
    let mut head = *b" // 00000000:";
    head[4..12].copy_from_slice(&hex_digits(address as u32));
    text.extend_from_slice(&head);
    let (words, rest) = code[..size].as_chunks::<4>();
    if let (Some(ahead), ..=12, []) = (code.first_chunk::<12>(), size, rest) {
        // Writing three words and dropping some is quicker than a loop whose length cannot be predicted.
        let end = text.len() + words.len() * " 00000000".len();
        let mut pieces = [[b' '; 9]; 3];
        for (piece, &word) in pieces.iter_mut().zip(ahead.as_chunks().0) {
            piece[1..].copy_from_slice(&hex_digits(u32::from_le_bytes(word)));
        }
        text.extend_from_slice(pieces.as_flattened());
        text.truncate(end);
    } else {
        for part in code[..size].chunks(4) {
            text.push(b' ');
            text.extend_from_slice(&hex_digits(little_endian(part))[8 - 2 * part.len()..]);
        }
    }
}
