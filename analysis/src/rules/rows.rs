//! The rows that `specs/hazards` is generated into. `docs/lint.md` says what each key means.

use isakit_hsaco::Feature;
use isakit_isa::amd::{Counter, InstructionClass};

/// One term of a condition on the target.
#[derive(Debug, Clone, Copy)]
pub(crate) enum On {
    With(Feature),
    Without(Feature),
    /// Whether memory accesses may be replayed.
    Replays(bool),
    Wave64(bool),
}

/// The bits that must all be set, and those that must all be clear.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Test(pub u128, pub u128);

impl Test {
    #[inline]
    pub fn passes(self, bits: u128) -> bool {
        bits & self.0 == self.0 && bits & self.1 == 0
    }
}

/// Values under conditions, and the value if none holds.
pub(crate) struct Choice<T: 'static>(pub &'static [(&'static [On], T)], pub T);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    Keep,
    Mask,
}

#[derive(Debug)]
pub(crate) struct Operands {
    pub access: Access,
    pub registers: &'static str,
    pub names: &'static [&'static str],
    pub of: Test,
    pub at_least: u16,
}

/// Picks instructions. Its lists are sorted, and an empty one demands nothing.
#[derive(Debug)]
pub(crate) struct Selector {
    pub on: &'static [On],
    pub unit: Option<&'static str>,
    pub class: Option<InstructionClass>,
    pub mnemonics: &'static [&'static str],
    pub except: &'static [&'static str],
    pub encodings: &'static [&'static str],
    pub is: Test,
    pub has: Test,
    pub demands: &'static [Demand],
}

impl Selector {
    pub const ANY: Self = Self {
        on: &[],
        unit: None,
        class: None,
        mnemonics: &[],
        except: &[],
        encodings: &[],
        is: Test(0, 0),
        has: Test(0, 0),
        demands: &[],
    };
}

#[derive(Debug)]
pub(crate) enum Demand {
    Field(&'static str, &'static [u32]),
    Bits(&'static str, u32),
    Empties(Counter),
    OverwritesSource,
}

#[derive(Debug)]
pub(crate) struct CounterRow {
    pub counter: Counter,
    pub on: &'static [On],
    pub wait: &'static str,
    pub from_caller: &'static str,
    pub guards: u128,
    pub drains_between_kinds: bool,
}

#[derive(Debug)]
pub(crate) struct Hazard {
    pub name: &'static str,
    pub about: &'static str,
    pub on: &'static [On],
    pub first: Test,
    pub second: Test,
    pub through: &'static [(u128, u128)],
    pub overlap: Overlap,
    /// What the two instructions are compared by, and whether they must be the same in it.
    pub compares: Option<(Key, bool)>,
    pub after: Option<After>,
    pub across: Option<Test>,
    pub wait: Wait,
    pub counts: Option<Test>,
    pub until: Option<Test>,
    pub until_second: Option<Test>,
    pub until_overwritten: bool,
    pub fix: Fix,
    pub is_strict: bool,
}

impl Hazard {
    pub const PLAIN: Self = Self {
        name: "",
        about: "",
        on: &[],
        first: Test(0, 0),
        second: Test(0, 0),
        through: &[],
        overlap: Overlap::Any,
        compares: None,
        after: None,
        across: None,
        wait: Wait::Endless,
        counts: None,
        until: None,
        until_second: None,
        until_overwritten: false,
        fix: Fix::Nops,
        is_strict: false,
    };
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Overlap {
    Any,
    /// The operands must share a byte, which the two halves of a register do not.
    Bytes,
    Exact,
    Partial,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Key {
    Opcode,
    Field(&'static str),
}

#[derive(Debug)]
pub(crate) struct After {
    pub read_by: Test,
    pub operands: u128,
    pub pairs: bool,
    pub until_overwritten: bool,
    pub until: Option<Test>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Wait {
    Endless,
    Fixed(u8),
    ByPasses(&'static [(u8, u8)]),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Fix {
    Nops,
    /// This instruction, once for each missing wait state.
    Pad(&'static str),
    Once(&'static str),
}
