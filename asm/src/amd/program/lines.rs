//! The source line of each instruction.

use std::collections::HashMap;

use super::State;

#[derive(Debug, Clone, Default)]
pub(super) struct LineTable {
    files: Vec<String>,
    /// Maps a section and an offset to an index into `files` and a line number.
    sections: HashMap<String, HashMap<u64, (usize, usize)>>,
}

impl LineTable {
    pub fn get(&self, section: &str, offset: u64) -> Option<(&str, usize)> {
        let &(file, line) = self.sections.get(section)?.get(&offset)?;
        Some((&self.files[file], line))
    }
}

impl State<'_> {
    pub(super) fn line_table(&self) -> LineTable {
        let mut table = LineTable::default();
        if self.instructions.is_empty() {
            return table;
        }
        let lines = self.sources.lines(self.instructions.iter().map(|&(_, text)| text));
        for ((place, _), (file, line)) in self.instructions.iter().zip(lines) {
            let known = table.files.iter().rposition(|known| known == file);
            table.files.extend(known.is_none().then(|| file.to_owned()));
            let section = table.sections.entry(self.sections.all[place.section].name.to_owned()).or_default();
            section.insert(place.offset, (known.unwrap_or(table.files.len() - 1), line));
        }
        table
    }
}
