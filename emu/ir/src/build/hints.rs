//! Hints: the cases that a definition expects to be usual. The interpreter profiles them, and compiled code
//! speculates on them.

use isakit_emu_numeric::Rounding;

use super::Builder;
use crate::{Access, FloatOp, Kind, Node, Op, Precision, Reach, Shape, Start, Value};

/// What is watched at a [`Site`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SiteKind {
    /// Whether a condition has failed. [`Op::Watch`] gets the lanes in which it does.
    Condition,
    /// Whether a multiply-add has given a NaN. [`Op::Watch`] gets the lanes in which it does.
    Number,
    /// Whether a uniform word has always been the same.
    Steady,
    /// The [`Shape`] of an access.
    Access,
}

/// A place in an instruction's IR that has a profile. It is the same in every function with that instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    /// The instruction's address.
    pub address: u64,
    /// What is watched.
    pub kind: SiteKind,
    /// Distinguishes it from the instruction's other sites.
    pub ordinal: u32,
}

/// What a profile has seen. A wrong answer costs time, but changes no result.
pub trait Guesses {
    /// Whether a condition has always held, or a multiply-add has never given a NaN.
    fn has_held(&self, site: Site) -> bool;
    /// The only value that a word has had.
    fn steady_value(&self, site: Site) -> Option<u32>;
    /// The shape of an access.
    fn shape(&self, site: Site) -> Shape;
}

/// How the hints in definitions are lowered.
#[derive(Clone, Copy)]
pub enum Hints<'a> {
    /// They are dropped.
    Ignored,
    /// They become [`Op::Watch`].
    Watched,
    /// Those that have held become [`Op::Assume`], and only the usual case is computed.
    Assumed(&'a dyn Guesses),
}

impl Builder<'_> {
    /// Begins an instruction.
    pub fn start(&self, start: Start) {
        let mut state = self.state.borrow_mut();
        (state.next_access, state.next_hint, state.has_had_effect) = (0, 0, false);
        drop(state);
        let index = self.edit(|function| {
            function.starts.push(start);
            function.starts.len() as u32 - 1
        });
        self.effect(Op::Start(index), &[]);
    }

    /// Numbers the following sites by their position in a definition. A plain count would not be stable,
    /// because how much of a definition is lowered varies.
    pub fn locate(&self, place: u32) {
        self.state.borrow_mut().next_hint = place << 4;
    }

    pub fn site(&self, kind: SiteKind) -> Site {
        let state = &mut *self.state.borrow_mut();
        let next = if kind == SiteKind::Access { &mut state.next_access } else { &mut state.next_hint };
        *next = next.wrapping_add(1);
        Site { address: state.function.starts.last().map_or(0, |start| start.address), kind, ordinal: *next }
    }

    /// Stops speculation for the rest of this instruction. A checkpoint lies between instructions, so a guess
    /// must come before its instruction's first effect.
    pub fn stop_guessing(&self) {
        self.state.borrow_mut().has_had_effect = true;
    }

    fn hints(&self) -> Hints<'_> {
        match self.hints {
            Hints::Assumed(_) if self.state.borrow().has_had_effect => Hints::Ignored,
            hints => hints,
        }
    }

    fn watch(&self, site: Site, value: Value) {
        let index = self.edit(|function| {
            function.sites.push(site);
            function.sites.len() as u32 - 1
        });
        self.effect(Op::Watch(index), &[value]);
    }

    /// Watches or assumes a condition, as the hints say. Returns whether it is assumed.
    fn expect(&self, site: Site, condition: impl FnOnce() -> Value, lanes: Value) -> bool {
        match self.hints() {
            Hints::Watched => {
                let fails = self.not(condition());
                self.watch(site, if self.is_uniform(fails) { fails } else { self.and(lanes, fails) });
                false
            }
            Hints::Assumed(guesses) if guesses.has_held(site) => {
                let condition = condition();
                self.effect(
                    Op::Assume,
                    &[condition, if self.is_uniform(condition) { self.truth(true) } else { lanes }],
                );
                true
            }
            _ => false,
        }
    }

    /// A condition that is expected to hold in all of `lanes`. In the others, the result is unspecified.
    pub fn usually(&self, condition: Value, lanes: Value) -> Value {
        let site = self.site(SiteKind::Condition);
        let is_assumed = self.constant(condition).is_none() && self.expect(site, || condition, lanes);
        if is_assumed { self.truth(true) } else { condition }
    }

    /// A word that is expected to be the same each time, if it is uniform.
    pub fn steady(&self, value: Value) -> Value {
        let site = self.site(SiteKind::Steady);
        match self.hints() {
            _ if !self.is_uniform(value) || self.constant(value).is_some() => {}
            Hints::Watched => self.watch(site, value),
            Hints::Assumed(guesses) if let Some(usual) = guesses.steady_value(site) => {
                self.effect(Op::Assume, &[self.equal(value, usual), self.truth(true)]);
                return self.word(usual);
            }
            _ => {}
        }
        value
    }

    /// `a * b + c` in `lanes`. Hosts differ in which NaN they give, so the fast form is only used where that
    /// cannot matter, or where no NaN is assumed.
    pub fn fma(
        &self,
        precision: Precision,
        rounding: Rounding,
        [a, b, c]: [Value; 3],
        lanes: Value,
    ) -> Value {
        let (site, format) = (self.site(SiteKind::Number), precision.format());
        let size = |value| self.constant(value).map(|bits| bits & !format.sign());
        let is_ordinary = |value| size(value).is_some_and(|size| (1..format.infinity()).contains(&size));
        let is_safe =
            is_ordinary(a) || is_ordinary(b) || size(c).is_some_and(|size| size <= format.infinity());
        let of = |op| self.float(op, precision, rounding, &[a, b, c]);
        let watched = if matches!(self.hints, Hints::Watched) { FloatOp::Fma } else { FloatOp::QuickFma };
        let is_quick = is_safe || self.expect(site, || self.not(self.is_nan(precision, of(watched))), lanes);
        of(if is_quick { FloatOp::QuickFma } else { FloatOp::Fma })
    }

    /// Adds an access, and gives the words that it loads.
    pub fn access(&self, mut access: Access) -> Vec<Value> {
        let (address, results) = (access.address(), if access.has_result { access.words() } else { 0 });
        if self.constant(address.mask) == Some(0) {
            return vec![self.word(0); results];
        }
        let is_plain = self.constant_word(address.length) == Some(access.bytes)
            && self.constant(address.piece) == Some(0);
        if let (Hints::Assumed(guesses), true) = (self.hints(), is_plain) {
            access.shape =
                Some(guesses.shape(access.site)).filter(|shape| access.can_have(shape)).unwrap_or_default();
        }
        if let Shape::Regular(reach, pattern) = &access.shape
            && !access.is_scalar
            && self.constant(address.mask) == Some(1)
            && pattern.lanes.count_ones() as usize != self.lanes
        {
            access.shape = Shape::Scattered(*reach);
        }
        if access.shape == Shape::General {
            self.stop_guessing();
        }
        let is_one_place = matches!(&access.shape, Shape::Regular(reach, pattern) if *reach != Reach::Private && pattern.span() == 0);
        let is_uniform = access.is_scalar || is_one_place && access.update.is_none();
        let possible = u32::MAX >> (32 - 8 * access.bytes.min(4));
        let index = self.edit(|function| {
            function.accesses.push(access);
            function.accesses.len() as u32 - 1
        });
        let access = self.push(Node::new(Op::Access(index), Kind::Nothing, is_uniform, &[]));
        (0..results as u8).map(|word| self.result(access, word, Kind::Word, possible)).collect()
    }
}
