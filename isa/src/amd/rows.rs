//! The rows of the generated tables. Generated code names them, and so needs this version of the
//! crate; they are not part of the stable API.

#![allow(missing_docs, non_snake_case, clippy::too_many_arguments)]

use super::WaveSize;
pub use super::{Access, Counter, Flow, InstructionClass, Property, Role, Space};

/// The index that stands for no row.
pub(super) const NONE: u16 = u16::MAX;
/// A short name for `NONE`, for use in generated lists of numbers.
pub const NO: u16 = NONE;

/// The first index and the count of a run of rows.
pub type Span = (u16, u16);

/// The rows of `table` in a span.
#[inline]
pub(super) fn run<Row>(table: &'static [Row], (first, count): Span) -> &'static [Row] {
    &table[usize::from(first)..][..usize::from(count)]
}

#[derive(Debug)]
pub struct Tables {
    pub name: &'static str,
    pub title: &'static str,
    pub wave_sizes: &'static [WaveSize],
    pub processors: &'static [Processor],
    pub features: &'static [Name],
    pub opcodes: &'static [Opcode],
    pub aliases: &'static [Enumerant],
    pub by_name: &'static [u16],
    pub forms: &'static [Form],
    pub shapes: &'static [Shape],
    pub operands: &'static [Operand],
    pub selectors: &'static [Selector],
    pub formulas: &'static [Formula],
    pub encodings: &'static [Encoding],
    pub tests: &'static [Test],
    pub values: &'static [Number],
    pub fields: &'static [Field],
    pub pieces: &'static [Piece],
    pub kinds: &'static [Kind],
    pub sub_fields: &'static [SubField],
    pub enumerants: &'static [Enumerant],
    pub sources: &'static [Source],
    pub names: &'static [Name],
    pub links: &'static [u16],
    pub roots: &'static [u16; 512],
    pub partner_keys: &'static [u16],
    pub keys: &'static [Key],
    pub slots: &'static [u16],
    pub shortcuts: &'static [Shortcut],
    pub form_effects: &'static [u16],
    pub effects: &'static [Effects],
    pub behaviors: &'static [Behavior],
    pub uses: &'static [Use],
    pub accesses: &'static [MemoryAccess],
    pub raises: &'static [Raise],
    pub waits: &'static [Wait],
    pub properties: &'static [HeldProperty],
}

/// Declares each row with a function of the same name, which keeps the generated rows short.
macro_rules! rows {
    ($($Row:ident { $($(#[$doc:meta])* $column:ident: $Type:ty),* $(,)? })*) => {$(
        #[derive(Debug, Clone, Copy)]
        pub struct $Row {
            $($(#[$doc])* pub(super) $column: $Type),*
        }

        pub const fn $Row($($column: $Type),*) -> $Row {
            $Row { $($column),* }
        }
    )*};
}
pub(super) use rows;

rows! {
    Processor {
        name: &'static str,
        elf_mach: u8,
        added_features: Span,
        lacked_features: Span,
        /// The forms that the processor lacks, as a sorted span of `links`.
        lacked_forms: Span,
    }
    Name { text: &'static str }
    Number { value: u32 }
    Enumerant { name: &'static str, value: u32 }
    Opcode { mnemonic: &'static str, forms: Span, group: u16, flags: u8 }
    Form { opcode: u16, encoding: u8, number: u16, shape: u16 }
    Shape {
        operands: Span,
        explicit: u8,
        slot: u8,
        literal_dwords: u8,
        selectors: Span,
        shortcut: u8,
        /// The distance to the next form to try, modulo 2^16, or 0 if there is none.
        step: u16,
    }
    Operand {
        name: &'static str,
        kind: u8,
        format: u16,
        class: Class,
        field: u16,
        /// Added to the operand's value to get its code in `sources`.
        bias: u16,
        /// A bit of `OP_SEL`, or `NO_HALF` or `TOP_BIT`.
        half: u8,
        is_read: bool,
        value: u16,
        bits: u16,
        is_written: u16,
    }
    Selector { field: u16, value: u32, dwords: u8 }
    Formula { operator: Operator, number: u32, arguments: Span }
    Encoding {
        name: &'static str,
        dwords: u8,
        fields: Span,
        views: Span,
        identifier: Span,
        condition: Span,
        opcode_fields: Span,
    }
    Test { field: u16, is_one_of: bool, values: Span }
    Field {
        name: &'static str,
        bits: u8,
        pieces: Span,
        /// The bits of the value that are inverted, or that are padding and set.
        flipped: u32,
    }
    Piece { dword: u8, shift: u8, position: u8, mask: u32 }
    Kind { name: &'static str, accepted: u8, enumerants: Span, sub_fields: Span }
    SubField { field: u16, enumerants: Span }
    Source { code: u16, count: u16, meaning: Meaning, name: &'static str, number: u64 }
    Key { shift: u8, mask: u32, first_slot: u32 }
    Shortcut {
        /// If the first two dwords equal `near_value` under this mask, the decoder must check `excluded` and
        /// look for the second half of a dual issue.
        near_mask: u64,
        near_value: u64,
        /// One bit for each value of the six bits at `shift`. It is set if that value belongs to another
        /// form.
        excluded: u64,
        /// A literal follows if the first two dwords match this in any one of the source fields that `tops`
        /// and `lows` delimit.
        selecting: u64,
        /// The top bit of each of those fields.
        tops: u64,
        /// The lowest bit of each of those fields.
        lows: u64,
        shift: u8,
        dwords: u8,
    }
    Effects {
        /// A span of `links`.
        uses: Span,
        behavior: u16,
    }
    Behavior {
        class: InstructionClass,
        flow: Flow,
        accesses: Span,
        raises: Span,
        waits: Span,
        properties: Span,
    }
    Use {
        /// A row of `operands`, which need not be one of the form's.
        operand: u16,
        is_write: bool,
        role: Role,
        crosses_lanes: bool,
        is_indexed: bool,
        /// A formula, which gives 0 where there is no use. The last three are formulas or `NO`.
        bytes: u16,
        is_conditional: u16,
        first: u16,
        count: u16,
    }
    MemoryAccess { when: u16, space: Space, access: Access, bytes: u16, offset: u16, signed_bits: u8 }
    Raise { when: u16, counter: Counter, in_order: bool, guards_sources: bool }
    Wait { when: u16, counter: Counter, count: u16 }
    HeldProperty { when: u16, property: Property }
}

impl Operand {
    pub(super) const NO_HALF: u8 = 255;
    pub(super) const TOP_BIT: u8 = 254;
}

impl Kind {
    pub(super) const SCALAR: u8 = 1;
    pub(super) const VECTOR: u8 = 2;
    pub(super) const ACCUMULATOR: u8 = 4;
    pub(super) const CONSTANT: u8 = 8;
    pub(super) const LITERAL: u8 = 16;
}

/// How an operand's value is to be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// The value is a code in `sources`.
    Code,
    Immediate,
    /// The operand has no value of its own, because it is the literal.
    Literal,
}

/// What a run of codes stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Scalar,
    /// One scalar register with a name of its own.
    Named,
    Vector,
    Accumulator,
    /// Integers that count up.
    Rising,
    /// Integers that count down.
    Falling,
    Float,
    Literal,
    Special,
}

/// The leaves and operators of the canonical grammar's formulas.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Number,
    Field,
    WaveSize,
    Add,
    Subtract,
    Multiply,
    Divide,
    And,
    Or,
    Equal,
    NotEqual,
    Less,
    If,
    Popcount,
    Pick,
}
