//! The white space of the canonical JSON.

use std::io::{self, Write};

use serde_json::ser::Formatter;

/// The depth of the items in a grammar's own lists, the first of which is its operand kinds.
const KIND_DEPTH: usize = 2;

/// Gives a line to each member of an object and to each item of its lists. An item is one row.
pub(super) struct Layout {
    /// For each operand kind not yet written, whether it is spread over several lines instead of being one
    /// row.
    spread_kinds: std::vec::IntoIter<bool>,
    /// How many objects and lists are open.
    depth: usize,
    /// The depth of the row that is being written, if one is.
    row: Option<usize>,
    /// Whether nothing has followed the last opening bracket.
    is_empty: bool,
}

impl Layout {
    pub fn new(spread_kinds: Vec<bool>) -> Self {
        Self { spread_kinds: spread_kinds.into_iter(), depth: 0, row: None, is_empty: true }
    }

    #[inline(never)]
    fn new_line<W: ?Sized + Write>(&self, out: &mut W) -> io::Result<()> {
        write!(out, "\n{:1$}", "", self.depth)
    }

    fn open<W: ?Sized + Write>(&mut self, out: &mut W, bracket: u8) -> io::Result<()> {
        (self.depth, self.is_empty) = (self.depth + 1, true);
        out.write_all(&[bracket])
    }

    fn close<W: ?Sized + Write>(&mut self, out: &mut W, bracket: u8) -> io::Result<()> {
        self.depth -= 1;
        if !std::mem::take(&mut self.is_empty) && self.row.is_none() {
            self.new_line(out)?;
        }
        out.write_all(&[bracket])
    }

    fn separate<W: ?Sized + Write>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.is_empty = false;
        if !is_first {
            out.write_all(b",")?;
        }
        if self.row.is_none() { self.new_line(out) } else { Ok(()) }
    }
}

impl Formatter for Layout {
    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b'{')
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b'}')
    }

    fn begin_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b'[')
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b']')
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.separate(out, is_first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        if self.row.is_none() { out.write_all(b": ") } else { out.write_all(b":") }
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.separate(out, is_first)?;
        if self.row.is_none() && !(self.depth == KIND_DEPTH && self.spread_kinds.next() == Some(true)) {
            self.row = Some(self.depth);
        }
        Ok(())
    }

    fn end_array_value<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.row.take_if(|depth| *depth == self.depth);
        Ok(())
    }
}
