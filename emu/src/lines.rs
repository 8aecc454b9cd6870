//! Source lines, from a code object's DWARF.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::OnceLock;

use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};

use crate::SourceLine;

/// The debug sections, which are only parsed when a line is asked for.
#[derive(Default)]
pub(crate) struct Lines {
    sections: HashMap<String, Vec<u8>>,
    /// Where each run of instructions from one line starts and ends, sorted.
    rows: OnceLock<Vec<(u64, u64, SourceLine)>>,
}

impl Lines {
    /// Debug information is a courtesy, so a file whose own is damaged has none.
    pub fn new(file: &[u8]) -> Self {
        let Ok(file) = object::File::parse(file) else { return Self::default() };
        let sections = file.sections().filter_map(|section| {
            let name = section.name().ok().filter(|name| name.starts_with(".debug_"))?;
            Some((name.to_owned(), section.uncompressed_data().map(Cow::into_owned).ok()?))
        });
        Self { sections: sections.collect(), rows: OnceLock::new() }
    }

    pub fn at(&self, address: u64) -> Option<SourceLine> {
        let rows = self.rows.get_or_init(|| self.parse().unwrap_or_default());
        let (_, end, line) = rows[..rows.partition_point(|(start, ..)| *start <= address)].last()?;
        (address < *end).then(|| line.clone())
    }

    fn parse(&self) -> Result<Vec<(u64, u64, SourceLine)>, addr2line::gimli::Error> {
        let section = |name: &str| self.sections.get(name).map_or(&[][..], Vec::as_slice);
        let dwarf = Dwarf::load(|id| {
            Ok::<_, addr2line::gimli::Error>(EndianSlice::new(section(id.name()), LittleEndian))
        })?;
        let context = addr2line::Context::from_dwarf(dwarf)?;
        let rows = context.find_location_range(0, u64::MAX)?.filter_map(|(start, size, location)| {
            Some((
                start,
                start.saturating_add(size),
                SourceLine { file: location.file?.trim_start_matches("./").to_owned(), line: location.line? },
            ))
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|(start, ..)| *start);
        Ok(rows)
    }
}
