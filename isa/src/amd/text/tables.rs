//! The rows that formats are lowered to. `isakit_grammar::syntax::tables` says what each part means.

pub(crate) const NONE: u16 = u16::MAX;
pub(crate) const NO_BIT: u8 = u8::MAX;

/// The codes of vector registers start here.
pub(super) const FIRST_VECTOR: u32 = 256;
/// Added to the code of a vector register to give that of an accumulator.
pub(super) const ACCUMULATOR: u32 = 512;
/// In a half of a vector register, the bit of its number that can pick the high one.
pub(super) const HIGH_HALF: u32 = 128;

/// The sorts of sources.
pub(super) mod class {
    pub const VECTOR: u16 = 1;
    pub const ACCUMULATOR: u16 = 2;
    pub const SCALAR: u16 = 4;
    pub const M0: u16 = 8;
    pub const EXEC: u16 = 16;
    pub const SPECIAL: u16 = 32;
    pub const CONSTANT: u16 = 128;
    pub const LITERAL: u16 = 256;
}

/// The flags of an operand.
pub(super) mod flag {
    pub const COUNTED: u8 = 1;
    pub const EVEN: u8 = 2;
    pub const HALF_IN_NUMBER: u8 = 4;
    pub const SHOWS_LOW: u8 = 8;
    pub const SHOWS_HIGH: u8 = 16;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "the architectures that are built need not use each")]
pub(crate) enum Op {
    Text,
    Is,
    IsNot,
    Wave,
    Decimal,
    Digits,
    PlusOne,
    Signed,
    Hex,
    SignedHex,
    Small,
    Branch,
    Names,
    Operand,
    Width,
    Sequence,
    Choice,
    List,
    NonEmptyList,
    Paired,
    Bank,
    ScalarRead,
    Reject,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "the architectures that are built need not use each")]
pub(crate) enum Type {
    B32,
    I64,
    F64,
    I16,
    F16,
    Bf16,
    PackedF16,
    PackedBf16,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Node(pub Op, pub u16, pub u32);

/// Its offset, width and place in the value; whether it is inverted; and whether another follows.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Piece(pub u8, pub u8, pub u8, pub bool, pub bool);

/// A mask over the first four dwords, and the value of the bits under it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Test(pub u128, pub u128);

/// Its code, and its bits as F16, BF16, F32 and F64.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Float(pub u16, pub u16, pub u16, pub u32, pub u64);

#[derive(Debug)]
pub(crate) struct Operand {
    pub bits: u16,
    pub base: u16,
    pub accepts: u16,
    pub dwords: [u8; 2],
    pub position: u8,
    pub reads_as: Type,
    pub half: u8,
    pub negate: u8,
    pub absolute: u8,
    pub flags: u8,
}

#[derive(Debug)]
pub(crate) struct Source {
    pub name: u16,
    pub code: u16,
    pub count: u16,
    pub number: u8,
    pub class: u16,
}

#[derive(Debug)]
pub(crate) struct Format {
    pub body: u16,
    pub defaults: u16,
    pub opcode: u16,
    pub dwords: u8,
    pub mnemonic: u16,
    pub suffix: u16,
    pub shows_suffix: bool,
    pub scalar_limit: u8,
    pub rank: u8,
}

/// The row of an operand. Its bits are its half, its negation and its absolute value.
pub(crate) const fn operand(place: [u16; 3], dwords: [u8; 3], reads_as: Type, bits: [u8; 3], flags: u8) -> Operand {
    let ([half, negate, absolute], [bits, base, accepts]) = (bits, place);
    let (dwords, position) = ([dwords[0], dwords[1]], dwords[2]);
    Operand { bits, base, accepts, dwords, position, reads_as, half, negate, absolute, flags }
}

pub(crate) const fn source(name: u16, code: u16, count: u16, number: u8, class: u16) -> Source {
    Source { name, code, count, number, class }
}

/// The row of a format.
pub(crate) const fn format(rows: [u16; 5], shows_suffix: bool, numbers: [u8; 3]) -> Format {
    let ([body, defaults, opcode, mnemonic, suffix], [dwords, scalar_limit, rank]) = (rows, numbers);
    Format { body, defaults, opcode, dwords, mnemonic, suffix, shows_suffix, scalar_limit, rank }
}

/// The syntax of one architecture.
#[derive(Debug)]
pub(crate) struct Tables {
    pub forms: &'static [u16],
    pub formats: &'static [Format],
    pub nodes: &'static [Node],
    pub children: &'static [u16],
    pub pieces: &'static [Piece],
    pub tests: &'static [Test],
    pub operands: &'static [Operand],
    pub names: &'static [(u32, u16)],
    pub sources: &'static [Source],
    pub floats: &'static [Float],
    pub strings: &'static [&'static str],
    pub suffixes: &'static [u16],
    pub mnemonics: &'static [u16],
    pub buckets: &'static [u16],
    pub aliases: &'static [(u16, u16)],
}

impl Tables {
    #[inline]
    pub(super) fn format(&self, form: usize) -> Option<&'static Format> {
        self.formats.get(usize::from(*self.forms.get(form)?))
    }

    #[inline]
    pub(super) fn node(&self, node: u16) -> Node {
        self.nodes[usize::from(node)]
    }

    #[inline]
    pub(super) fn string(&self, string: u16) -> &'static str {
        self.strings[usize::from(string)]
    }

    #[inline]
    pub(super) fn children(&self, Node(_, first, count): Node) -> &'static [u16] {
        &self.children[usize::from(first)..][..count as usize]
    }

    /// A list's test that nothing prints, its separator and its clauses.
    #[inline]
    pub(super) fn list(&self, list: Node) -> (u16, u16, &'static [u16]) {
        let children = self.children(list);
        (children[0], children[1], &children[2..])
    }

    #[inline]
    pub(super) fn test(&self, test: u16) -> Test {
        self.tests[usize::from(test)]
    }

    pub(super) fn names(&self, list: u32) -> &'static [(u32, u16)] {
        &self.names[usize::from(list as u16)..][..(list >> 16) as usize]
    }

    /// Calls `visit` with each piece of a value.
    #[inline]
    pub(super) fn each_piece(&self, bits: u16, mut visit: impl FnMut(Piece)) {
        for &piece in &self.pieces[usize::from(bits)..] {
            visit(piece);
            if !piece.4 {
                break;
            }
        }
    }

    /// The bits of a value that are stored.
    pub(super) fn value_mask(&self, bits: u16) -> u32 {
        let mut mask = 0;
        self.each_piece(bits, |piece| mask |= piece.ones() << piece.2);
        mask
    }

    /// The spelling of `code` in an operand of `dwords` registers.
    #[inline]
    pub(super) fn source(&self, code: u32, dwords: u32, reads_as: Type) -> Option<&'static Source> {
        self.sources.iter().find(|source| match source.count {
            0 if code != u32::from(source.code) => false,
            0 if source.number != 0 && source.is_number() => reads_as.is_long() == (source.number == 2),
            0 => source.number == 0 || dwords == u32::from(source.number),
            count => code.wrapping_sub(source.code.into()) < count.into(),
        })
    }
}

impl Piece {
    #[inline]
    pub(super) fn ones(self) -> u32 {
        ((1u64 << (self.1 & 63)) - 1) as u32
    }
}

impl Source {
    #[inline]
    pub(super) fn is_number(&self) -> bool {
        self.class & (class::CONSTANT | class::LITERAL) != 0
    }

    /// Whether `dwords` registers from the one `index` into this run are all in it.
    #[inline]
    pub(super) fn holds(&self, index: u32, dwords: u32) -> bool {
        index + dwords <= self.count.into()
    }

    /// What the first register of a range in this run must be a multiple of.
    #[inline]
    pub(super) fn alignment(&self, operand: &Operand, dwords: u32) -> u32 {
        match dwords {
            ..=1 => 1,
            3.. if self.class == class::SCALAR => 4,
            _ if self.class == class::SCALAR || operand.flags & flag::EVEN != 0 => 2,
            _ => 1,
        }
    }
}
