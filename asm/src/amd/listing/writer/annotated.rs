//! The annotated style, with labels, addresses and words. The first pass finds where rows start and which are
//! branch targets. The second pass copies most lines from a cache, and decodes only the other instructions
//! again.

use std::io::{self, Write};

use isakit_isa::amd::text::Msbs;

use super::{Writer, describe, hex_digits, little_endian, symbol_at};
use crate::amd::Target;
use crate::amd::listing::recent::Key;
use crate::amd::listing::region::Region;

const COMMENT_COLUMN: usize = 60;

/// What the first pass knows of a word.
#[derive(Clone, Copy, Default)]
struct Mark {
    /// The size in bytes of the row that starts at this word, or 0 if the word is inside a row.
    size: u8,
    is_instruction: bool,
    /// Whether it branches to a row of the same region.
    has_label: bool,
    is_branch_target: bool,
}

fn marks(target: &Target, region: &Region) -> Vec<Mark> {
    let (mut marks, mut branches) = (vec![Mark::default(); region.bytes.len().div_ceil(4)], Vec::new());
    region.decode(target, |offset, instruction| {
        let size = instruction.map_or((region.bytes.len() - offset).min(4), |instruction| instruction.size());
        marks[offset / 4] =
            Mark { size: size as u8, is_instruction: instruction.is_some(), ..Mark::default() };
        if let Some(instruction) = instruction
            && let Some(distance) = instruction.branch_offset()
        {
            branches.push((offset / 4, distance as isize / 4));
        }
    });
    for (word, distance) in branches {
        if let Some(target) = marks.get_mut(word.wrapping_add_signed(distance)).filter(|mark| mark.size > 0) {
            target.is_branch_target = true;
            marks[word].has_label = true;
        }
    }
    marks
}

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
        let marks = marks(target, region);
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
            // Apart from its address, a line depends only on the instruction's words, so it can be cached.
            // The exceptions are lines with a label or with high register bits.
            let is_plain = mark.is_instruction & !mark.has_label & (self.msbs == Msbs::default());
            let key = Key::new(&region.bytes[offset..], size, region.wave_size).filter(|_| is_plain);
            let has_stray_bits = if key.is_some_and(|key| self.recent.recall(key, &mut self.text)) {
                let colon = self.text.len() - size / 4 * " 00000000".len() - 1;
                self.text[colon - 8..colon].copy_from_slice(&hex_digits(address as u32));
                false
            } else {
                let start = self.text.len();
                let printed = self.commented(target, region, offset, mark);
                if let Some(key) = key.filter(|_| printed == Some(true) && self.msbs == Msbs::default()) {
                    self.recent.keep(key, &mut self.text, start);
                }
                printed == Some(false)
            };
            if let Some(note) = region.notes.and_then(|notes| notes.get(&address)) {
                write!(self.text, "  {}", note.escape_debug())?;
            }
            if has_stray_bits {
                self.put("  (stray bits)");
            }
            while let [(relocation, name), rest @ ..] = relocations
                && relocation.address < address + size as u64
            {
                write!(self.text, "  {}", describe(relocation, name).escape_debug())?;
                relocations = rest;
            }
            self.end_line()?;
            offset += size;
        }
        if end < region.bytes.len() {
            writeln!(self.text, "\t.zero {}", region.bytes.len() - end)?;
        }
        Ok(())
    }

    /// Writes a row's statement and its comment. Returns whether the text expresses all of the instruction's
    /// bits, or `None` if the row has no text.
    #[inline(never)]
    fn commented(&mut self, target: &Target, region: &Region, offset: usize, mark: Mark) -> Option<bool> {
        let (address, bytes) = (region.address + offset as u64, &region.bytes[offset..][..mark.size.into()]);
        let instruction =
            if mark.is_instruction { target.decode(&region.bytes[offset..], region.wave_size) } else { None };
        let is_faithful =
            instruction.as_ref().map(|instruction| self.line.print_next(instruction, &mut self.msbs));
        let printed = is_faithful.filter(|_| !self.line.as_bytes().is_empty());
        self.text.push(b'\t');
        let start = self.text.len();
        if printed.is_none() {
            self.data(bytes);
        } else if mark.has_label
            && let Some(before) = self.line.before_target()
            && let Some(distance) = instruction.and_then(|instruction| instruction.branch_offset())
        {
            self.text.extend_from_slice(before.as_bytes());
            self.branch_label(region, address.wrapping_add_signed(distance));
        } else {
            self.text.extend_from_slice(self.line.as_bytes());
        }
        self.comment(start, address, bytes);
        printed
    }

    /// Adds the address and the words to the statement that began at `start`. Each piece has a fixed size, so
    /// copying it needs no call to `memcpy`.
    #[inline]
    fn comment(&mut self, start: usize, address: u64, bytes: &[u8]) {
        let column = self.text.len().max(start + COMMENT_COLUMN - 1);
        self.text.extend_from_slice(&[b' '; COMMENT_COLUMN]);
        self.text.truncate(column);
        let mut head = *b" // 00000000:";
        head[4..12].copy_from_slice(&hex_digits(address as u32));
        self.text.extend_from_slice(&head);
        let (words, rest) = bytes.as_chunks();
        for &word in words {
            let mut piece = [b' '; 9];
            piece[1..].copy_from_slice(&hex_digits(u32::from_le_bytes(word)));
            self.text.extend_from_slice(&piece);
        }
        if !rest.is_empty() {
            self.text.push(b' ');
            self.hex(little_endian(rest), rest.len() * 2);
        }
    }

    fn branch_label(&mut self, region: &Region, address: u64) {
        if let Some(name) = symbol_at(region, address) {
            return self.name(name);
        }
        self.put(".L_");
        self.hex(address as u32, address.checked_ilog(16).unwrap_or(0).min(7) as usize + 1);
    }
}
