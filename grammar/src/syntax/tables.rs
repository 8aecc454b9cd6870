//! Formats as rows of numbers, which the printers and the parser of every language interpret.
//!
//! Rows address an instruction as its dwords lie in memory, the literal included. A source is named by its
//! *code*: its 9-bit encoding, plus 512 for an accumulator.

use std::collections::HashMap;
use std::hash::Hash;

use indexmap::IndexSet;

/// Stands for no bit.
pub const NO_BIT: u8 = u8::MAX;
/// Stands for no row.
pub const NONE: u16 = u16::MAX;

/// The operation of a [`Node`]. Each variant describes the node's two arguments, `first` and `second`, in
/// that order. An argument called *bits* is the position of the first [`Piece`] of a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// A string.
    Text,
    /// A [`Test`] that must hold.
    Is,
    /// A [`Test`] that must fail. The parser ignores it.
    IsNot,
    /// Bits, and a mask with one bit for each of their values that the parser accepts. The printer ignores
    /// it.
    Among,
    /// The number of lanes that the wave must have.
    Wave,
    /// Bits, printed in decimal. `second` is 1 if the parser accepts any number, and saturates one that is
    /// out of range.
    Decimal,
    /// Bits, as plain decimal digits. The parser accepts no expression.
    Digits,
    /// Bits, in decimal after adding 1.
    PlusOne,
    /// Bits, in signed decimal.
    Signed,
    /// Bits, printed in hexadecimal. `second` is 1 if the parser refuses negative numbers.
    Hex,
    /// Bits, in signed hexadecimal.
    SignedHex,
    /// Bits, and the largest value to print in decimal. Larger values are printed in hexadecimal.
    Small,
    /// Bits that count dwords to a branch target.
    Branch,
    /// Bits, and the names of their values. `second` has the position of the first name in its low 16 bits,
    /// and the number of names above them.
    Names,
    /// An operand, and how many characters from the end of `", "` go before it.
    Operand,
    /// The position of an operand in its form, and how many registers it must have. The bits of `second`
    /// above the low 8 say how many more registers the parser accepts. If they are not 0, the printer fails.
    Width,
    /// The position of the first child, and the number of children. All of them must match, in order.
    Sequence,
    /// The position of the first child, and the number of children. The first one that matches is used.
    Choice,
    /// The position of the first child, and the number of children. Those that match are used, in any order.
    /// The first two entries are not nodes: they are a [`Test`] that holds only if no child would print (or
    /// [`NONE`]), and the separator's string.
    List,
    /// A `List` in which at least one child must match.
    NonEmptyList,
    /// The second instruction of a dual issue.
    Paired,
    /// An operand, and three bytes: its port, the port's number of banks (0 if each register is its own
    /// bank), and whether both halves of a dual issue can name the same register.
    Bank,
    /// The code of a scalar register that is read without being named, and its width in dwords.
    ScalarRead,
    /// A string that says why the text is wrong.
    Reject,
    /// Bits that hold the high bits of vector register numbers from the next instruction on, or [`NONE`] for zeros.
    Msbs,
    /// As `Names`, but each name is a number, for which the parser takes any expression.
    Values,
    /// As `Names`, but the parser takes an expression in which the names stand for their values. It is not printed.
    Symbolic,
    /// An expression whose value is dropped. `second` is the largest value allowed. It is not printed.
    Ignored,
    /// A node that has no text, and the error message to give if that node fails. The printer ignores it.
    Demand,
    /// Bits that the text must have given. The printer ignores it.
    Given,
    /// Two operands that must be the same registers, or have none in common. The printer ignores it.
    Apart,
    /// A lookahead: a node that must match the text that follows, without consuming it. The printer ignores
    /// it.
    Peek,
}

/// An element of a format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node(pub Op, pub u16, pub u32);

/// A run of bits within one dword: its offset, its width, its place in the value, whether it is stored
/// inverted, and whether the next piece belongs to the same value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Piece(pub u8, pub u8, pub u8, pub bool, pub bool);

/// A mask over the first four dwords, and the value of the bits under it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Test(pub [u32; 4], pub [u32; 4]);

impl Test {
    /// The same, with the bits of `other` in place of its own.
    pub(super) fn with(self, other: Self) -> Self {
        let value = std::array::from_fn(|n| self.1[n] & !other.0[n] | other.1[n]);
        Self(std::array::from_fn(|n| self.0[n] | other.0[n]), value)
    }

    /// The part of this test that concerns the bits under `mask`.
    pub(super) fn under(self, mask: [u32; 4]) -> Self {
        Self(mask, std::array::from_fn(|n| self.1[n] & mask[n]))
    }
}

/// How an operand reads a constant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are those of the data formats")]
pub enum Type {
    B32,
    I64,
    F64,
    I16,
    F16,
    Bf16,
    PackedF16,
    PackedBf16,
    DoubledF16,
}

/// Sorts of sources, as the bits of [`Operand::accepts`] and [`Source::class`], lowest first.
pub const CLASSES: [&str; 11] = [
    "vector",
    "accumulator",
    "scalar",
    "m0",
    "exec",
    "special",
    "lds",
    "constant",
    "literal",
    "null",
    "absent",
];

/// An operand that is a register or a constant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Operand {
    /// The bits that hold it, or [`NONE`].
    pub bits: u16,
    /// Added to those bits to give its code.
    pub base: u16,
    /// The [`CLASSES`] that it can be.
    pub accepts: u16,
    /// Its width in dwords, in wave32 and in wave64. 0 means that the decoder computes it.
    pub dwords: [u8; 2],
    /// Its position in its form, if the decoder works out its dwords.
    pub position: u8,
    /// How it reads a constant.
    pub reads_as: Type,
    /// The bit that picks the high half of a vector register.
    pub half: u8,
    /// The bit that negates it.
    pub negate: u8,
    /// The bit that takes its absolute value.
    pub absolute: u8,
    /// A combination of the flag constants of `Operand`, such as `COUNTED`.
    pub flags: u8,
    /// The sizes that its literal can have: 1 for one dword, 2 for two, or 3 for either.
    pub literal_sizes: u8,
    /// The position of its two bits among the high bits that `s_set_vgpr_msb` sets, or [`NO_BIT`].
    pub msb: u8,
}

impl Operand {
    /// If it is a scalar, it counts against the `scalar_limit` of its format.
    pub const COUNTED: u8 = 1;
    /// A range of vector registers starts at an even one.
    pub const EVEN: u8 = 2;
    /// Its `half` is the top bit of the register number.
    pub const HALF_IN_NUMBER: u8 = 4;
    /// The low half is printed as `.l`.
    pub const SHOWS_LOW: u8 = 8;
    /// The high half is printed as `.h`.
    pub const SHOWS_HIGH: u8 = 16;
    /// Where the encoding has no bits for `neg` and `abs`, they are folded into the value of a constant.
    pub const FOLDS_SIGNS: u8 = 32;
}

/// The spelling of a source, or of a run of numbered ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Source {
    /// The string of its name, or of what precedes its number.
    pub name: u16,
    /// Its first code.
    pub code: u16,
    /// The length of a run, or 0 for a single name.
    pub count: u16,
    /// The first number of a run. For a single name, its dwords, where 0 fits any operand.
    pub number: u8,
    /// One of the [`CLASSES`].
    pub class: u16,
}

/// An inline floating-point constant: its code and its bits as F16, BF16, F32 and F64.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Float(pub u16, pub u16, pub u16, pub u32, pub u64);

/// The syntax of a form.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Format {
    /// The node of everything after the mnemonic.
    pub body: u16,
    /// A [`Test`] whose mask covers the opcode fields. Its value gives the defaults of the other bits, for
    /// when the text does not set them.
    pub defaults: u16,
    /// The bits of its opcode.
    pub opcode: u16,
    /// Its length without a literal.
    pub dwords: u8,
    /// The string of the mnemonic, or [`NONE`] for the instruction's name.
    pub mnemonic: u16,
    /// The string of the suffix that picks this form, such as `_e64`.
    pub suffix: u16,
    /// Whether the suffix is printed.
    pub shows_suffix: bool,
    /// How many scalar values it can read, or 0 for any number.
    pub scalar_limit: u8,
    /// Without a suffix, forms are tried from the lowest rank. The second half of a dual issue has 255.
    pub rank: u8,
}

/// Rows that are each kept once.
#[derive(Debug, Clone)]
pub struct Rows<T: Hash + Eq>(pub IndexSet<T>);

impl<T: Hash + Eq> Default for Rows<T> {
    fn default() -> Self {
        Self(IndexSet::new())
    }
}

impl<T: Hash + Eq> Rows<T> {
    /// Adds a row and returns its position. If there are too many rows it returns [`NONE`], and
    /// [`Tables::overflows`] reports that later.
    pub(super) fn add(&mut self, row: T) -> u16 {
        self.0.insert_full(row).0.try_into().unwrap_or(NONE)
    }
}

/// Runs of rows that are each kept once.
#[derive(Debug, Clone)]
pub struct Runs<T> {
    /// The runs, end to end.
    pub rows: Vec<T>,
    starts: HashMap<Vec<T>, u16>,
}

impl<T> Default for Runs<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), starts: HashMap::new() }
    }
}

impl<T: Hash + Eq + Clone> Runs<T> {
    pub(super) fn add(&mut self, run: Vec<T>) -> u16 {
        *self.starts.entry(run).or_insert_with_key(|run| {
            self.rows.extend_from_slice(run);
            (self.rows.len() - run.len()).try_into().unwrap_or(NONE)
        })
    }
}

/// The assembly syntax of one architecture. [`super::tables()`] makes it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Tables {
    /// For each form, instruction by instruction, its format or [`NONE`].
    pub forms: Vec<u16>,
    /// The distinct formats.
    pub formats: Rows<Format>,
    /// Their elements.
    pub nodes: Rows<Node>,
    /// Lists of nodes.
    pub children: Runs<u16>,
    /// Where the bits of values are.
    pub pieces: Runs<Piece>,
    /// The tests of their conditions and defaults.
    pub tests: Rows<Test>,
    /// Their operands.
    pub operands: Rows<Operand>,
    /// Values with the strings of their names.
    pub names: Runs<(u32, u16)>,
    /// Registers and constants. The first spelling of a code is the one to print.
    pub sources: Vec<Source>,
    /// The inline floating-point constants.
    pub floats: Vec<Float>,
    /// All text.
    pub strings: Rows<String>,
    /// The strings of the suffixes, longest first.
    pub suffixes: Vec<u16>,
    /// Every name that the parser takes, by [`bucket`]: the position of its instruction, or the number of
    /// instructions plus its position in `aliases`.
    pub mnemonics: Vec<u16>,
    /// Where each bucket of `mnemonics` starts, and where the last ends.
    pub buckets: Vec<u16>,
    /// The strings of further names, each with the position of its instruction.
    pub aliases: Vec<(u16, u16)>,
}

/// How many buckets the names of instructions fall into.
pub const BUCKETS: usize = 512;

/// The bucket of a name in lower case.
pub fn bucket(name: &str) -> usize {
    let hash = name.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
    (hash.wrapping_mul(0x9e37_79b1) >> 23) as usize
}

impl Tables {
    pub(super) fn string(&mut self, text: &str) -> u16 {
        self.strings.add(text.to_owned())
    }

    /// Whether a table is too long for 16-bit positions.
    pub(super) fn overflows(&self) -> bool {
        let rows = [
            self.formats.0.len(),
            self.nodes.0.len(),
            self.operands.0.len(),
            self.tests.0.len(),
            self.strings.0.len(),
        ];
        let runs = [
            self.forms.len(),
            self.children.rows.len(),
            self.pieces.rows.len(),
            self.names.rows.len(),
            self.mnemonics.len(),
        ];
        rows.into_iter().chain(runs).any(|length| length >= usize::from(NONE))
    }
}
