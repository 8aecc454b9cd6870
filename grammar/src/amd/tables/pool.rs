//! Rows of cells, and tables in which equal runs of rows are stored once.

use std::collections::HashMap;

/// The index that stands for no row.
pub(super) const NONE: usize = u16::MAX as usize;

/// A value in a row.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Cell {
    /// A count, a position or the index of a row.
    Number(usize),
    /// A pattern of bits.
    Bits(u64),
    /// A boolean.
    Flag(bool),
    /// A string, which the backend must quote.
    Text(String),
    /// The name of an enum and of one of its members.
    Member(&'static str, String),
    /// The first index and the count of a run of rows.
    Span(usize, usize),
}

impl From<usize> for Cell {
    fn from(number: usize) -> Self {
        Self::Number(number)
    }
}

impl From<u32> for Cell {
    fn from(number: u32) -> Self {
        Self::Number(number as usize)
    }
}

impl From<bool> for Cell {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// The cells of a row, each converted from a Rust value.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($crate::amd::tables::Cell::from($cell)),*] };
}
pub(super) use row;

/// Rows of one type.
#[derive(Debug)]
pub(super) struct Table {
    /// Its name, in snake case.
    pub name: &'static str,
    /// The type of its rows. `None` stands for rows of one 16-bit number.
    pub row_type: Option<&'static str>,
    /// What it holds.
    pub about: &'static str,
    /// Its rows.
    pub rows: Vec<Vec<Cell>>,
    runs: HashMap<Vec<Vec<Cell>>, usize>,
}

impl Table {
    pub(super) fn new(name: &'static str, row_type: &'static str, about: &'static str) -> Self {
        Self { row_type: Some(row_type), ..Self::of_numbers(name, about) }
    }

    pub(super) fn of_numbers(name: &'static str, about: &'static str) -> Self {
        Self { name, row_type: None, about, rows: Vec::new(), runs: HashMap::new() }
    }

    /// The index of the first of `rows`, which are added unless an equal run is there.
    pub(super) fn start_of(&mut self, rows: Vec<Vec<Cell>>) -> usize {
        *self.runs.entry(rows).or_insert_with_key(|rows| {
            self.rows.extend_from_slice(rows);
            self.rows.len() - rows.len()
        })
    }

    pub(super) fn index_of(&mut self, row: Vec<Cell>) -> usize {
        self.start_of(vec![row])
    }

    pub(super) fn span_of(&mut self, rows: Vec<Vec<Cell>>) -> Cell {
        let count = rows.len();
        Cell::Span(if count == 0 { 0 } else { self.start_of(rows) }, count)
    }

    pub(super) fn span_of_numbers(&mut self, numbers: impl IntoIterator<Item = usize>) -> Cell {
        self.span_of(numbers.into_iter().map(|number| row![number]).collect())
    }
}
