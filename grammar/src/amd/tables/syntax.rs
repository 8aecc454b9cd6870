//! The lowered assembly formats, as cells.

use super::pool::{Cell, Table, row};
use crate::Error;
use crate::amd::Isa;
use crate::syntax::{self, tables::Test};

/// The tables of an architecture's formats, in the order in which the runtimes list them.
#[derive(Debug)]
pub(super) struct SyntaxTables {
    /// Those that a printer needs.
    pub printer: Vec<Table>,
    /// The extra tables that a parser needs.
    pub parser: Vec<Table>,
}

/// A row of plain numbers.
macro_rules! numbers {
    ($($number:expr),*) => { row![$(u32::from($number)),*] };
}

fn table(
    name: &'static str,
    row_type: &'static str,
    about: &'static str,
    rows: impl Iterator<Item = Vec<Cell>>,
) -> Table {
    let mut table = Table::new(name, row_type, about);
    table.rows.extend(rows);
    table
}

fn list(name: &'static str, about: &'static str, numbers: &[u16]) -> Table {
    let mut table = Table::of_numbers(name, about);
    table.rows.extend(numbers.iter().map(|&number| numbers![number]));
    table
}

fn member(owner: &'static str, member: impl std::fmt::Debug) -> Cell {
    Cell::Member(owner, format!("{member:?}"))
}

fn halves(Test(mask, value): &Test) -> Vec<Cell> {
    let half = |pair: &[u32]| match u64::from(pair[0]) | u64::from(pair[1]) << 32 {
        0 => Cell::Number(0),
        bits => Cell::Bits(bits),
    };
    mask.chunks(2).chain(value.chunks(2)).map(half).collect()
}

/// Lowers the formats of `isa`. [`syntax::tables`](mod@syntax::tables) says what each column means.
pub(super) fn lower(isa: &Isa) -> Result<SyntaxTables, Error> {
    let all = syntax::tables(isa)?;
    let formats = all.formats.0.iter().map(|it| {
        let rows = numbers![it.body, it.defaults, it.opcode, it.dwords, it.mnemonic, it.suffix];
        [rows, row![it.shows_suffix], numbers![it.scalar_limit, it.rank]].concat()
    });
    let nodes = all.nodes.0.iter().map(|it| row![member("Op", it.0), u32::from(it.1), it.2]);
    let pieces = all.pieces.rows.iter().map(|it| [numbers![it.0, it.1, it.2], row![it.3, it.4]].concat());
    let operands = all.operands.0.iter().map(|it| {
        let place = numbers![it.bits, it.base, it.accepts, it.dwords[0], it.dwords[1], it.position];
        let rest = numbers![it.half, it.negate, it.absolute, it.flags, it.literal_sizes, it.msb];
        [place, row![member("Type", it.reads_as)], rest].concat()
    });
    let names = all.names.rows.iter().map(|it| numbers![it.0, it.1]);
    let sources = all.sources.iter().map(|it| numbers![it.name, it.code, it.count, it.number, it.class]);
    let floats = all.floats.iter().map(|it| {
        let bits = [it.1.into(), it.2.into(), it.3.into(), it.4].map(Cell::Bits);
        [numbers![it.0], bits.into()].concat()
    });
    let printer = vec![
        list("forms", "The format of each form.", &all.forms),
        table(
            "formats",
            "Format",
            "Body, defaults, opcode bits, dwords, mnemonic, suffix, whether it is shown, scalar limit, rank.",
            formats,
        ),
        table("nodes", "Node", "The elements of formats: an operation and its two arguments.", nodes),
        list("children", "Runs of nodes.", &all.children.rows),
        table("pieces", "Piece", "Offset, width, place in the value, is inverted, has a next.", pieces),
        table("tests", "Test", "A mask and a value, each in two halves.", all.tests.0.iter().map(halves)),
        table(
            "operands",
            "Operand",
            "Bits, base, classes, dwords by wave size, position, type; bits for half, negation, absolute; flags, literal sizes, MSB.",
            operands,
        ),
        table("names", "Named", "A value and the string of its name.", names),
        table("sources", "Source", "Name, first code, count, first number or dwords, class.", sources),
        table("floats", "Float", "A code, and its bits as F16, BF16, F32 and F64.", floats),
        table("strings", "Text", "All text.", all.strings.0.iter().map(|text| row![&**text])),
    ];
    let aliases = all.aliases.iter().map(|it| numbers![it.1, it.0]);
    let parser = vec![
        list("suffixes", "The strings of the suffixes, longest first.", &all.suffixes),
        list("mnemonics", "The instructions and the aliases, by the hash of their names.", &all.mnemonics),
        list("buckets", "Where the mnemonics of each hash start.", &all.buckets),
        table("aliases", "Named", "An instruction and the string of another name for it.", aliases),
    ];
    Ok(SyntaxTables { printer, parser })
}
