//! Source lines and inlined functions, from a code object's DWARF.

mod sections;
mod unplaced;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use addr2line::gimli::{self, Dwarf, EndianSlice, LittleEndian};
use addr2line::{Context, Location};
use serde::Serialize;
pub use unplaced::Unplaced;

/// A line of a source file. It displays as `file:line`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct SourceLine {
    /// The file, as the compiler or the assembler named it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A function that holds an instruction, perhaps by inlining.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Frame {
    /// Its name, demangled.
    pub function: Option<String>,
    /// The line of the instruction, or of the call that was inlined.
    pub source: Option<SourceLine>,
}

/// The debug information of a code object, linked or not. It is only parsed when something is asked of it.
#[derive(Debug, Default)]
pub struct SourceLines {
    sections: HashMap<String, Vec<u8>>,
    /// The addresses of each run of instructions from one line, sorted.
    rows: OnceLock<Vec<(Range<u64>, SourceLine)>>,
}

impl SourceLines {
    /// Debug information is optional, so a file with damaged debug information is treated as having none.
    pub fn new(file: &[u8]) -> Self {
        Self { sections: sections::read(file).unwrap_or_default(), rows: OnceLock::new() }
    }

    /// The line of the instruction at an address. Only the first call parses the table of lines.
    pub fn at(&self, address: u64) -> Option<SourceLine> {
        let rows = self.rows.get_or_init(|| self.parse_rows().unwrap_or_default());
        let (range, line) = rows[..rows.partition_point(|(range, _)| range.start <= address)].last()?;
        range.contains(&address).then(|| line.clone())
    }

    /// For each address, the functions that were inlined there, innermost first, and the one that holds them.
    /// Each call parses the information anew, so ask for many addresses at once.
    pub fn frames(&self, addresses: &[u64]) -> Vec<Vec<Frame>> {
        let context = self.dwarf().and_then(Context::from_dwarf).ok();
        let at = |&address: &u64| {
            let mut frames = context.as_ref()?.find_frames(address).skip_all_loads().ok()?;
            let frames = std::iter::from_fn(|| frames.next().ok()?).map(|frame| Frame {
                function: frame.function.and_then(|name| Some(demangle(&name.raw_name().ok()?).into_owned())),
                source: frame.location.and_then(source_line),
            });
            Some(frames.collect())
        };
        addresses.iter().map(|address| at(address).unwrap_or_default()).collect()
    }

    /// The variables without a place that the function at an address can see: its own, those of what is inlined
    /// into it, and global ones.
    pub fn unplaced_variables(&self, function: u64) -> Vec<Unplaced> {
        self.dwarf().and_then(|dwarf| unplaced::find(&dwarf, function)).unwrap_or_default()
    }

    fn dwarf(&self) -> gimli::Result<Dwarf<EndianSlice<'_, LittleEndian>>> {
        let section = |name: &str| self.sections.get(name).map_or(&[][..], Vec::as_slice);
        Dwarf::load(|id| Ok(EndianSlice::new(section(id.name()), LittleEndian)))
    }

    fn parse_rows(&self) -> gimli::Result<Vec<(Range<u64>, SourceLine)>> {
        let context = Context::from_dwarf(self.dwarf()?)?;
        let row =
            |(start, size, at): (u64, u64, _)| Some((start..start.saturating_add(size), source_line(at)?));
        let mut rows = Vec::from_iter(context.find_location_range(0, u64::MAX)?.filter_map(row));
        rows.sort_by_key(|(range, _)| range.start);
        Ok(rows)
    }
}

fn source_line(location: Location<'_>) -> Option<SourceLine> {
    Some(SourceLine { file: location.file?.trim_start_matches("./").to_owned(), line: location.line? })
}

/// A C++ symbol as its source spells it. Any other name stays as it is.
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    // Without the prefix, a name such as `f` would be taken for a type.
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    parsed.and_then(|parsed| parsed.demangle().ok()).map_or(symbol.into(), Cow::Owned)
}
