//! The text of a listing. Rows go into one buffer as bytes, since `fmt` would take most of the time.

use std::io::{self, Write};

use isakit_hsaco::Relocation;
use isakit_isa::amd::text::Line;
use isakit_isa::amd::{Architecture, Instruction};

use super::Style;
use super::region::Region;
use crate::amd::Target;
use crate::amd::program::{MODIFIERS, is_name};

const FLUSH_AT: usize = 1 << 16;
const COMMENT_COLUMN: usize = 60;

/// An instruction, or a word of data, or the bytes that are left after the last word.
struct Row {
    offset: usize,
    instruction: Option<Instruction>,
    is_branch_target: bool,
}

pub(super) struct Writer<'a> {
    style: Style,
    out: &'a mut dyn Write,
    text: Vec<u8>,
    line: Line,
    rows: Vec<Row>,
    objects: usize,
}

impl<'a> Writer<'a> {
    pub fn new(style: Style, out: &'a mut dyn Write) -> Self {
        let text = if style == Style::Json { b"[".to_vec() } else { Vec::new() };
        Self { style, out, text, line: Line::new(), rows: Vec::new(), objects: 0 }
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.style == Style::Json {
            self.put("\n]\n");
        }
        self.out.write_all(&self.text)?;
        self.out.flush()
    }

    pub fn object(&mut self, target: &Target, version: Option<u8>, regions: &[Region]) -> io::Result<()> {
        let (id, architecture) = (target.id(), target.architecture());
        match self.style {
            Style::Plain => {}
            Style::Annotated => {
                let gap = if self.objects > 0 { "\n" } else { "" };
                writeln!(self.text, "{gap}.amdgcn_target \"amdgcn-amd-amdhsa--{id}\"")?;
            }
            Style::Json => write!(
                self.text,
                "{}\n{{\"target\":\"{id}\",\"architecture\":\"{}\",\"version\":{},\"functions\":[",
                comma(self.objects),
                architecture.name(),
                serde_json::Value::from(version),
            )?,
        }
        self.objects += 1;
        for (index, region) in regions.iter().enumerate() {
            self.decode(architecture, region);
            match self.style {
                Style::Plain => self.plain(region)?,
                Style::Annotated => {
                    if index == 0 || regions[index - 1].section != region.section {
                        self.put("\n.section ");
                        self.name(region.section);
                        self.put(",\"ax\"\n");
                    }
                    self.annotated(region)?;
                }
                Style::Json => {
                    self.put(comma(index));
                    self.json(region)?;
                }
            }
        }
        if self.style == Style::Json {
            self.put("\n]}");
        }
        Ok(())
    }

    fn decode(&mut self, architecture: &'static Architecture, region: &Region) {
        self.rows.clear();
        let mut labels =
            region.labels.iter().map(|&(address, _)| (address - region.address) as usize).peekable();
        let mut offset = 0;
        while offset < region.bytes.len() {
            // No instruction runs over a label.
            while labels.next_if(|&label| label <= offset || label % 4 != 0).is_some() {}
            let bytes = &region.bytes[offset..labels.peek().copied().unwrap_or(region.bytes.len())];
            let instruction =
                if region.is_data { None } else { architecture.decode(bytes, region.wave_size).ok() };
            let size = instruction.as_ref().map_or(4, |instruction| instruction.size());
            self.rows.push(Row { offset, instruction, is_branch_target: false });
            offset += size;
        }
    }

    /// The row that a branch goes to, if one of this region's starts there.
    fn branch_target(&self, row: usize) -> Option<usize> {
        let Row { offset, instruction, .. } = &self.rows[row];
        let target = offset.checked_add_signed(instruction.as_ref()?.branch_offset()? as isize)?;
        self.rows.binary_search_by_key(&target, |row| row.offset).ok()
    }

    fn bytes<'r>(&self, region: &Region<'r>, row: usize) -> &'r [u8] {
        &region.bytes
            [self.rows[row].offset..self.rows.get(row + 1).map_or(region.bytes.len(), |next| next.offset)]
    }

    /// Prints a row's instruction into `self.line`, if it has text.
    fn print(&mut self, row: usize) -> bool {
        self.rows[row].instruction.as_ref().is_some_and(|instruction| self.line.print(instruction))
    }

    /// Writes a row's text, and says whether that is an instruction.
    fn statement(&mut self, region: &Region, row: usize) -> bool {
        let has_text = self.print(row);
        if has_text {
            self.text.extend_from_slice(self.line.as_bytes());
        } else {
            self.data(self.bytes(region, row));
        }
        has_text
    }

    fn plain(&mut self, region: &Region) -> io::Result<()> {
        for row in 0..self.rows.len() {
            self.statement(region, row);
            self.end_line()?;
        }
        Ok(())
    }

    fn annotated(&mut self, region: &Region) -> io::Result<()> {
        for row in 0..self.rows.len() {
            if let Some(target) = self.branch_target(row) {
                self.rows[target].is_branch_target = true;
            }
        }
        self.put("\n");
        for name in &region.names {
            self.name(name);
            self.put(":\n");
        }
        let (mut labels, mut relocations) =
            (region.labels.iter().peekable(), region.relocations.iter().peekable());
        let padding = self.padding(region);
        for row in 0..padding {
            let (address, bytes) = (region.address + self.rows[row].offset as u64, self.bytes(region, row));
            while let Some((_, name)) = labels.next_if(|(at, _)| *at <= address) {
                self.name(name);
                self.put(":\n");
            }
            if self.rows[row].is_branch_target && symbol_at(region, address).is_none() {
                self.branch_label(region, address);
                self.put(":\n");
            }
            self.text.push(b'\t');
            let start = self.text.len();
            if self.statement(region, row)
                && let Some(before) = self.line.before_target().map(str::len)
                && let Some(target) = self.branch_target(row)
            {
                self.text.truncate(start + before);
                self.branch_label(region, region.address + self.rows[target].offset as u64);
            }
            self.text.resize(self.text.len().max(start + COMMENT_COLUMN - 1), b' ');
            self.put(" // ");
            self.hex(address as u32, 8);
            self.text.push(b':');
            for word in bytes.chunks(4) {
                self.text.push(b' ');
                self.hex(little_endian(word), word.len() * 2);
            }
            while let Some((relocation, name)) =
                relocations.next_if(|(r, _)| r.address < address + bytes.len() as u64)
            {
                write!(self.text, "  {}", describe(relocation, name).escape_debug())?;
            }
            self.end_line()?;
        }
        if let Some(first) = self.rows.get(padding) {
            writeln!(self.text, "\t.zero {}", region.bytes.len() - first.offset)?;
        }
        Ok(())
    }

    /// The first row of the zeros that a linker has put after a function, or the number of rows.
    fn padding(&self, region: &Region) -> usize {
        let last_label = region.labels.last().map(|&(address, _)| address);
        let last_mark = last_label.max(region.relocations.last().map(|(relocation, _)| relocation.address));
        let is_content = |&row: &usize| {
            let Row { offset, is_branch_target, .. } = self.rows[row];
            let is_marked = is_branch_target || Some(region.address + offset as u64) <= last_mark;
            region.is_data || is_marked || self.bytes(region, row).iter().any(|&byte| byte != 0)
        };
        (0..self.rows.len()).rfind(is_content).map_or(0, |row| row + 1)
    }

    fn json(&mut self, region: &Region) -> io::Result<()> {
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
            if self.print(row) {
                let text = self.line.as_str();
                serde_json::to_writer(&mut self.text, text)?;
                self.text.extend_from_slice(b",\"mnemonic\":");
                serde_json::to_writer(&mut self.text, text.split(' ').next().unwrap_or(text))?;
                if let Some(offset) = self.rows[row].instruction.as_ref().and_then(Instruction::branch_offset)
                {
                    write!(self.text, ",\"target\":{}", address as i64 + offset)?;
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

    fn branch_label(&mut self, region: &Region, address: u64) {
        if let Some(name) = symbol_at(region, address) {
            return self.name(name);
        }
        self.put(".L_");
        self.hex(address as u32, address.checked_ilog(16).unwrap_or(0).min(7) as usize + 1);
    }

    /// A name from the file, in quotes if it is not one that the assembler reads bare.
    fn name(&mut self, name: &str) {
        if is_name(name) { self.put(name) } else { self.put(&format!("{name:?}")) }
    }

    #[inline]
    fn hex(&mut self, value: u32, digits: usize) {
        let all =
            [28, 24, 20, 16, 12, 8, 4, 0].map(|shift| b"0123456789abcdef"[(value >> shift & 15) as usize]);
        self.text.extend_from_slice(&all[8 - digits..]);
    }

    #[inline]
    fn put(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    fn end_line(&mut self) -> io::Result<()> {
        self.text.push(b'\n');
        if self.text.len() >= FLUSH_AT {
            self.out.write_all(&self.text)?;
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

/// A relocation as an operand spells it.
fn describe(relocation: &Relocation, name: &str) -> String {
    let modifier = MODIFIERS.iter().find(|(_, kind)| *kind == relocation.kind);
    let modifier = modifier.map(|(modifier, _)| format!("@{modifier}")).unwrap_or_default();
    match relocation.addend {
        0 => format!("{name}{modifier}"),
        addend => format!("{name}{modifier}{addend:+}"),
    }
}

fn comma(index: usize) -> &'static str {
    if index > 0 { "," } else { "" }
}

fn little_endian(bytes: &[u8]) -> u32 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))
}
