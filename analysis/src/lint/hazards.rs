//! Hazards: pairs of instructions that need wait states, or some other instruction, between them.

use isakit_isa::amd::{Instruction, Value};

use super::{Finding, Kind, Step};
use crate::registers::Span;
use crate::rules::rows::{Access, Fix, Hazard, Key, Overlap, Test, Wait};
use crate::rules::{Sorted, Used, field, with_number};
use crate::{Placed, Rules, generated};

/// The wait states of a hazard that only a certain instruction ends.
const ENDLESS: u8 = u8::MAX;

/// A hazard whose first instruction has been seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Open {
    producer: u64,
    /// The wait states that it needs in all, and those that are still missing.
    needed: u8,
    left: u8,
    cause: Cause,
}

/// Hazards with the same cause differ only in their age, so just the youngest is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Cause {
    /// The rule's index among the target's hazards, and the index of the link in that rule's `through`.
    rule: u16,
    link: u8,
    span: Span,
    /// The bytes of each of those registers that count.
    bytes: u8,
    key: u32,
    /// Whether an instruction that matches the rule's `across` or `until_second` has been seen since.
    is_marked: bool,
}

/// What an instruction does to hazards.
#[derive(Debug, Clone)]
pub(super) struct Timed {
    wait_states: u8,
    opens: Vec<Open>,
    /// For each rule whose precondition (`after`) the instruction affects: the rule's index, whether the
    /// instruction ends the precondition, and the scalar registers that it reads.
    primes: Vec<(u16, bool, u128)>,
}

fn key(hazard: &Hazard, instruction: &Instruction) -> u32 {
    match hazard.compares {
        None => 0,
        Some((Key::Opcode, _)) => instruction.opcode().index() as u32,
        Some((Key::Field(name), _)) => field(instruction, name).unwrap_or(0),
    }
}

/// A bit for each scalar register of a span.
fn scalar_bits(span: Span) -> u128 {
    (span.start..span.end).filter_map(|slot| 1u128.checked_shl(slot.into())).sum()
}

fn passes(test: Option<Test>, groups: u128) -> bool {
    test.is_some_and(|test| test.passes(groups))
}

impl Timed {
    pub fn new(rules: &Rules, placed: &Placed, sorted: &Sorted) -> Self {
        let (instruction, groups) = (&placed.instruction, sorted.groups);
        let repeats = match (groups & generated::NOP != 0).then(|| instruction.operands().next()).flatten() {
            Some(operand) if let Value::Immediate(bits) = operand.value() => {
                bits % rules.choose(&generated::NOP_STATES)
            }
            _ => 0,
        };
        let mut timed = Self { wait_states: 1 + repeats as u8, opens: Vec::new(), primes: Vec::new() };
        let uses = |set: u128| sorted.uses.iter().filter(move |used| used.sets & set != 0);
        for (rule, hazard) in (0..).zip(&rules.hazards) {
            if let Some(after) = &hazard.after {
                let widened = |Span { start, end }| match after.pairs {
                    true => Span { start: start & !1, end: end.next_multiple_of(2) },
                    false => Span { start, end },
                };
                let read = uses(after.operands).filter(|_| after.read_by.passes(groups));
                let read = read.fold(0, |bits, used| bits | scalar_bits(widened(used.span)));
                let ends = passes(after.until, groups);
                timed.primes.extend((ends || read != 0).then_some((rule, ends, read)));
            }
            let needed = match hazard.wait {
                _ if !hazard.first.passes(groups) => continue,
                Wait::Endless => ENDLESS,
                Wait::Fixed(states) => states,
                Wait::ByPasses(table) => {
                    let passes = rules.passes(instruction, sorted);
                    let Some(&(_, states)) = table.iter().find(|(of, _)| Some(*of) == passes) else {
                        continue;
                    };
                    states
                }
            };
            let open = |link, span, bytes| {
                let bytes = if matches!(hazard.overlap, Overlap::Bytes) { bytes } else { u8::MAX };
                let cause =
                    Cause { rule, link, span, bytes, key: key(hazard, instruction), is_marked: false };
                Open { producer: placed.address, needed, left: needed, cause }
            };
            timed.opens.extend(hazard.through.is_empty().then(|| open(0, Span::default(), u8::MAX)));
            for (link, &(first, _)) in (0..).zip(hazard.through) {
                // Under a rule with `after`, each register has its own history.
                let width = |span: Span| if hazard.after.is_some() { 1 } else { span.count().max(1) };
                for &Used { span, bytes, .. } in uses(first) {
                    let starts = (span.start..span.end).step_by(width(span).into());
                    timed.opens.extend(
                        starts.map(|start| open(link, Span { start, end: start + width(span) }, bytes)),
                    );
                }
            }
        }
        timed
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct State {
    open: Vec<Open>,
    /// For each rule with an `after`, the scalar registers whose reads have met that precondition.
    primed: Vec<(u16, u128)>,
}

impl State {
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.open.iter().map(|open| open.cause.span)
    }

    fn primed(&mut self, rule: u16) -> &mut u128 {
        let known = self.primed.iter().position(|&(known, _)| known == rule);
        let position = known.unwrap_or_else(|| {
            self.primed.push((rule, 0));
            self.primed.len() - 1
        });
        &mut self.primed[position].1
    }

    /// Adds an open hazard. Returns whether it is new, or has replaced a known one with the same cause.
    fn add(&mut self, open: Open, wins_ties: bool) -> bool {
        match self.open.iter_mut().find(|known| known.cause == open.cause) {
            Some(known) if known.left < open.left || wins_ties && known.left == open.left => *known = open,
            Some(_) => return false,
            None => self.open.push(open),
        }
        true
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let mut has_grown = false;
        other.open.iter().for_each(|&open| has_grown |= self.add(open, false));
        for &(rule, bits) in &other.primed {
            let known = self.primed(rule);
            has_grown |= bits & !*known != 0;
            *known |= bits;
        }
        has_grown
    }

    pub fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// The open hazards without the preconditions.
    pub fn only_open(&self) -> Self {
        Self { open: self.open.clone(), primed: Vec::new() }
    }

    /// Takes over what is open when a callee returns, if that is known. The callee may have ended any precondition
    /// that can be ended.
    pub fn return_from_call(&mut self, rules: &Rules, callee: Option<&Self>) {
        self.open.clear();
        self.primed.retain(|&(rule, _)| {
            let after = rules.hazards[usize::from(rule)].after.as_ref();
            after.is_some_and(|after| after.until.is_none() && !after.until_overwritten)
        });
        callee.into_iter().for_each(|callee| _ = self.join(callee));
    }

    /// Checks an instruction against the open hazards and ages them, without opening the instruction's own.
    pub fn age(&mut self, rules: &Rules, step: &Step, findings: &mut Vec<Finding>) {
        let (groups, mut worst) = (step.sorted.groups, None::<(Open, Span)>);
        let urgency = |open: &Open| (!rules.hazards[usize::from(open.cause.rule)].is_strict, open.left);
        self.open.retain_mut(|open| {
            let hazard = rules.hazards[usize::from(open.cause.rule)];
            if let Some(span) = conflict(hazard, &open.cause, step) {
                if worst.is_none_or(|(worst, _)| urgency(&worst) < urgency(open)) {
                    worst = Some((*open, span));
                }
                return false;
            }
            let is_mark = passes(hazard.across.or(hazard.until_second), groups);
            let is_over = passes(hazard.until, groups)
                || is_mark && open.cause.is_marked && hazard.until_second.is_some()
                || hazard.until_overwritten
                    && step.sorted.spans(Access::Write).any(|span| span.overlaps(open.cause.span));
            open.cause.is_marked |= is_mark;
            if open.left != ENDLESS {
                let states =
                    hazard.counts.map_or(step.timed.wait_states, |counted| counted.passes(groups).into());
                open.left = open.left.saturating_sub(states);
            }
            !is_over && open.left > 0
        });
        findings.extend(worst.map(|(open, span)| finding(rules, &open, span, step.address)));
    }

    pub fn advance(&mut self, rules: &Rules, step: &Step, findings: &mut Vec<Finding>) {
        self.age(rules, step, findings);
        // Where a write ends the precondition, an instruction's own read counts only for later writes.
        let ends_at_write = |rule: u16| {
            rules.hazards[usize::from(rule)].after.as_ref().is_some_and(|it| it.until_overwritten)
        };
        self.prime(step, |rule| !ends_at_write(rule));
        for &open in &step.timed.opens {
            let Cause { rule, span, .. } = open.cause;
            if rules.hazards[usize::from(rule)].after.is_none() || *self.primed(rule) & scalar_bits(span) != 0
            {
                self.add(open, true);
            }
        }
        for (rule, primed) in &mut self.primed {
            if ends_at_write(*rule) {
                step.sorted.spans(Access::Write).for_each(|span| *primed &= !scalar_bits(span));
            }
        }
        self.prime(step, ends_at_write);
    }

    /// Notes what an instruction does to the preconditions of some rules.
    fn prime(&mut self, step: &Step, is_wanted: impl Fn(u16) -> bool) {
        for &(rule, ends, read) in step.timed.primes.iter().filter(|(rule, ..)| is_wanted(*rule)) {
            let primed = self.primed(rule);
            *primed = if ends { read } else { *primed | read };
        }
    }
}

/// If `step` is the second instruction of a hazard, the registers that link the two. They may be none.
#[inline]
fn conflict(hazard: &Hazard, cause: &Cause, step: &Step) -> Option<Span> {
    let fits = hazard.second.passes(step.sorted.groups)
        && (hazard.across.is_none() || cause.is_marked)
        && hazard
            .compares
            .is_none_or(|(_, is_same)| is_same == (key(hazard, &step.instruction) == cause.key));
    let Some(&(_, second)) = hazard.through.get(usize::from(cause.link)).filter(|_| fits) else {
        return fits.then_some(cause.span);
    };
    let links = |span: &Span| match hazard.overlap {
        Overlap::Any | Overlap::Bytes => span.overlaps(cause.span),
        Overlap::Exact => *span == cause.span,
        Overlap::Partial => span.overlaps(cause.span) && *span != cause.span,
    };
    let spans =
        step.sorted.uses.iter().filter(|used| {
            used.sets & second != 0 && (cause.bytes == u8::MAX || used.bytes & cause.bytes != 0)
        });
    spans.map(|used| used.span).find(links).map(|span| span.common(cause.span))
}

fn finding(rules: &Rules, open: &Open, span: Span, consumer: u64) -> Finding {
    let hazard = rules.hazards[usize::from(open.cause.rule)];
    let mut message = hazard.about.to_owned();
    if span.count() > 0 {
        message += &format!(" ({})", span.name(rules.architecture()));
    }
    if open.left != ENDLESS {
        let unit = if hazard.counts.is_some() { "vector instruction" } else { "wait state" };
        let (needed, plural) = (open.needed, if open.needed == 1 { "" } else { "s" });
        message += &format!(": it needs {needed} {unit}{plural} between, and has {}", needed - open.left);
    }
    let fix = match hazard.fix {
        Fix::Once(text) => vec![text.to_owned()],
        Fix::Pad(text) => vec![text.to_owned(); open.left.into()],
        Fix::Nops => {
            let (left, most) = (u32::from(open.left), rules.choose(&generated::NOP_STATES));
            let nop = |done| with_number(rules.choose(&generated::NOP_TEXT), most.min(left - done) - 1);
            (0..left).step_by(most as usize).map(nop).collect()
        }
    };
    let (rule, producer) = (hazard.name, Some(open.producer));
    Finding { kind: Kind::Hazard, rule, message, producer, consumer, fix, is_certain: !hazard.is_strict }
}
