//! The text of a listing. Rows go into one buffer as bytes, since `fmt` would take most of the time.

mod annotated;
mod marks;

use std::io::{self, Write};
use std::sync::Mutex;

use isakit_hsaco::Relocation;
use isakit_isa::amd::Instruction;
use isakit_isa::amd::text::{Line, Msbs};
use rayon::prelude::*;

use super::recent::Recent;
use super::region::Region;
use super::{Style, effects_json};
use crate::amd::Target;
use crate::amd::program::{MODIFIERS, is_name};

const FLUSH_AT: usize = 1 << 16;
/// One parallel round lists regions with up to this much code in all, split into `PARTS` parts.
const ROUND_BYTES: usize = 1 << 18;
const PARTS: usize = 16;

/// An instruction, or a word of data, or the bytes that are left after the last word.
struct Row {
    offset: usize,
    instruction: Option<Instruction>,
}

pub(super) struct Writer<'a> {
    style: Style,
    /// Where the text goes. It is `None` for the writer of a parallel part, which keeps its text in memory.
    out: Option<&'a mut dyn Write>,
    text: Vec<u8>,
    line: Line,
    msbs: Msbs,
    rows: Vec<Row>,
    recent: Recent,
    objects: usize,
}

impl<'a> Writer<'a> {
    pub fn new(style: Style, out: &'a mut dyn Write) -> Self {
        let text = if style.is_json() { b"[".to_vec() } else { Vec::new() };
        Self { out: Some(out), ..Self::part(style, text) }
    }

    fn part(style: Style, text: Vec<u8>) -> Self {
        Self {
            style,
            out: None,
            text,
            line: Line::new(),
            msbs: Msbs::default(),
            rows: Vec::new(),
            recent: Recent::default(),
            objects: 0,
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.style.is_json() {
            self.put("\n]\n");
        }
        self.send()?;
        self.out.map_or(Ok(()), Write::flush)
    }

    pub fn object(&mut self, target: &Target, version: Option<u8>, regions: &[Region]) -> io::Result<()> {
        let (id, architecture) = (target.id(), target.architecture());
        match self.style {
            Style::Plain => {}
            Style::Annotated => {
                let gap = if self.objects > 0 { "\n" } else { "" };
                writeln!(self.text, "{gap}.amdgcn_target \"amdgcn-amd-amdhsa--{id}\"")?;
            }
            Style::Json | Style::JsonWithEffects => write!(
                self.text,
                "{}\n{{\"target\":\"{id}\",\"architecture\":\"{}\",\"version\":{},\"functions\":[",
                comma(self.objects),
                architecture.name(),
                serde_json::Value::from(version),
            )?,
        }
        self.objects += 1;
        self.regions(target, regions)?;
        if self.style.is_json() {
            self.put("\n]}");
        }
        Ok(())
    }

    fn regions(&mut self, target: &Target, regions: &[Region]) -> io::Result<()> {
        let (style, mut parts, mut start) = (self.style, [const { Vec::new() }; PARTS], 0);
        let size = regions.iter().map(|region| region.bytes.len()).sum();
        // Small code is listed on this thread, because starting others would take longer.
        let is_large = size > ROUND_BYTES / PARTS;
        let most =
            if is_large && regions.len() > 1 && rayon::current_num_threads() > 1 { ROUND_BYTES } else { 0 };
        // A part reuses the line cache of a part that has finished, so there is about one cache per thread.
        let new_table = || if style == Style::Annotated { Recent::new(size) } else { Recent::default() };
        let spare = Mutex::new(Vec::new());
        self.recent = new_table();
        while start < regions.len() {
            let mut bytes = 0;
            let fitting = regions[start..].iter().take_while(|region| {
                bytes += region.bytes.len();
                bytes <= most
            });
            let count = fitting.count();
            if count <= 1 {
                // This region is listed alone and its text is streamed out, so it can be of any size.
                self.region(target, regions, start)?;
                start += 1;
                continue;
            }
            parts.par_iter_mut().enumerate().try_for_each(|(part, text)| {
                let mut writer = Writer::part(style, std::mem::take(text));
                writer.recent = spare.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_else(new_table);
                for index in start + count * part / PARTS..start + count * (part + 1) / PARTS {
                    writer.region(target, regions, index)?;
                }
                *text = writer.text;
                _ = spare.lock().map(|mut spare| spare.push(writer.recent));
                io::Result::Ok(())
            })?;
            for text in &mut parts {
                self.send()?;
                std::mem::swap(&mut self.text, text);
            }
            start += count;
        }
        Ok(())
    }

    fn region(&mut self, target: &Target, all: &[Region], index: usize) -> io::Result<()> {
        let region = &all[index];
        self.msbs = Msbs::default();
        match self.style {
            Style::Plain => self.plain(target, region),
            Style::Annotated => {
                if index == 0 || all[index - 1].section != region.section {
                    self.put("\n.section ");
                    self.name(region.section);
                    self.put(",\"ax\"\n");
                }
                self.annotated(target, region)
            }
            Style::Json | Style::JsonWithEffects => {
                self.put(comma(index));
                self.json(target, region)
            }
        }
    }

    fn decode(&mut self, target: &Target, region: &Region) {
        self.rows.clear();
        region.decode(target, |offset, instruction| {
            self.rows.push(Row { offset, instruction: instruction.copied() })
        });
    }

    fn bytes<'r>(&self, region: &Region<'r>, row: usize) -> &'r [u8] {
        &region.bytes
            [self.rows[row].offset..self.rows.get(row + 1).map_or(region.bytes.len(), |next| next.offset)]
    }

    /// Prints a row's instruction into `self.line`. Returns whether the text expresses all of its bits, or
    /// `None` if the row has no text.
    #[inline]
    fn print(&mut self, row: usize) -> Option<bool> {
        let is_faithful = self.line.print_next(self.rows[row].instruction.as_ref()?, &mut self.msbs);
        (!self.line.as_bytes().is_empty()).then_some(is_faithful)
    }

    /// Writes a row's text, or else its bytes as data. Returns the result of [`Self::print`].
    #[inline]
    fn statement(&mut self, region: &Region, row: usize) -> Option<bool> {
        let printed = self.print(row);
        match printed {
            Some(_) => self.text.extend_from_slice(self.line.as_bytes()),
            None => self.data(self.bytes(region, row)),
        }
        printed
    }

    fn plain(&mut self, target: &Target, region: &Region) -> io::Result<()> {
        self.decode(target, region);
        for row in 0..self.rows.len() {
            self.statement(region, row);
            self.end_line()?;
        }
        Ok(())
    }

    fn json(&mut self, target: &Target, region: &Region) -> io::Result<()> {
        self.decode(target, region);
        write!(
            self.text,
            "\n{{\"name\":{},\"section\":{},\"address\":{},\"size\":{},\"wave_size\":{},\"instructions\":[",
            serde_json::Value::from(region.names.first().copied()),
            serde_json::Value::from(region.section),
            region.address,
            region.bytes.len(),
            region.wave_size.lanes(),
        )?;
        let mut relocations = region.relocations.iter().peekable();
        for row in 0..self.rows.len() {
            let (address, bytes) = (region.address + self.rows[row].offset as u64, self.bytes(region, row));
            self.put(comma(row));
            self.end_line()?;
            self.put("{\"address\":");
            serde_json::to_writer(&mut self.text, &address)?;
            self.put(",\"bytes\":\"");
            bytes.iter().for_each(|&byte| self.hex(byte.into(), 2));
            self.put("\",\"text\":");
            let msbs = self.msbs;
            if self.print(row).is_some() {
                let text = self.line.as_str();
                serde_json::to_writer(&mut self.text, text)?;
                self.text.extend_from_slice(b",\"mnemonic\":");
                serde_json::to_writer(&mut self.text, text.split(' ').next().unwrap_or(text))?;
                if let Some(offset) = self.rows[row].instruction.as_ref().and_then(Instruction::branch_offset)
                {
                    write!(self.text, ",\"target\":{}", address as i64 + offset)?;
                }
                let described =
                    self.rows[row].instruction.iter().filter(|_| self.style == Style::JsonWithEffects);
                for (key, value) in described.flat_map(|instruction| effects_json(instruction, msbs)) {
                    write!(self.text, ",\"{key}\":{value}")?;
                }
            } else {
                self.put("\"");
                self.data(bytes);
                self.put("\",\"mnemonic\":null");
            }
            if let Some(name) = symbol_at(region, address).filter(|_| row > 0) {
                write!(self.text, ",\"label\":{}", serde_json::Value::from(name))?;
            }
            let inside =
                std::iter::from_fn(|| relocations.next_if(|(r, _)| r.address < address + bytes.len() as u64));
            if let Some((relocation, name)) = inside.last() {
                write!(self.text, ",\"relocation\":{}", serde_json::Value::from(describe(relocation, name)))?;
            }
            self.put("}");
        }
        self.put("\n]}");
        Ok(())
    }

    fn data(&mut self, bytes: &[u8]) {
        let (directive, size) = if bytes.len() < 4 { (".byte", 1) } else { (".long", 4) };
        self.put(directive);
        for (index, part) in bytes.chunks(size).enumerate() {
            self.put(comma(index));
            self.put(" 0x");
            self.hex(little_endian(part), size * 2);
        }
    }

    /// Writes a name from the file, in quotes if the assembler would not accept it without them.
    fn name(&mut self, name: &str) {
        if is_name(name) { self.put(name) } else { self.put(&format!("{name:?}")) }
    }

    #[inline]
    fn hex(&mut self, value: u32, digits: usize) {
        self.text.extend_from_slice(&hex_digits(value)[8 - digits..]);
    }

    #[inline]
    fn put(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn end_line(&mut self) -> io::Result<()> {
        self.text.push(b'\n');
        if self.text.len() >= FLUSH_AT { self.send() } else { Ok(()) }
    }

    fn send(&mut self) -> io::Result<()> {
        if let Some(out) = &mut self.out {
            out.write_all(&self.text)?;
            self.text.clear();
        }
        Ok(())
    }
}

fn symbol_at<'a>(region: &Region<'a>, address: u64) -> Option<&'a str> {
    if address == region.address {
        return region.names.first().copied();
    }
    let index = region.labels.binary_search_by_key(&address, |&(at, _)| at).ok()?;
    Some(region.labels[index].1)
}

/// A relocation in the syntax of an operand, such as `table@rel32@lo+4`.
fn describe(relocation: &Relocation, name: &str) -> String {
    let modifier = MODIFIERS.iter().find(|(_, kind)| *kind == relocation.kind);
    let modifier = modifier.map(|(modifier, _)| format!("@{modifier}")).unwrap_or_default();
    match relocation.addend {
        0 => format!("{name}{modifier}"),
        addend => format!("{name}{modifier}{addend:+}"),
    }
}

#[inline]
fn hex_digits(value: u32) -> [u8; 8] {
    static PAIRS: [[u8; 2]; 256] = {
        let (mut pairs, digits, mut byte) = ([[0; 2]; 256], b"0123456789abcdef", 0);
        while byte < pairs.len() {
            pairs[byte] = [digits[byte / 16], digits[byte % 16]];
            byte += 1;
        }
        pairs
    };
    let mut digits = [0; 8];
    for (pair, byte) in digits.as_chunks_mut().0.iter_mut().zip(value.to_be_bytes()) {
        *pair = PAIRS[usize::from(byte)];
    }
    digits
}

fn comma(index: usize) -> &'static str {
    if index > 0 { "," } else { "" }
}

fn little_endian(bytes: &[u8]) -> u32 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))
}
