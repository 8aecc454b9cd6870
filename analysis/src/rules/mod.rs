//! The tables of `specs/hazards`, narrowed to one target.

pub(crate) mod rows;
mod select;

use std::sync::OnceLock;

use isakit_hsaco::{Feature, TargetId};
use isakit_isa::amd::{self, Architecture, Counter, Instruction, Processor, RegisterFile, WaveSize, text};
use rows::{Choice, CounterRow, Hazard, On, Operands, Selector};
pub(crate) use select::{Sorted, Used, field};

use crate::registers::Span;
use crate::{Error, RegisterSet, generated};

/// The hazards, counters and conventions of one target and wave size.
#[derive(Debug)]
pub struct Rules {
    pub(crate) target: TargetId,
    pub(crate) processor: Processor,
    pub(crate) wave_size: WaveSize,
    pub(crate) hazards: Vec<&'static Hazard>,
    /// By `Counter as usize`.
    counters: Vec<Option<CounterRule>>,
    operands: Vec<(u128, &'static Operands, RegisterSet)>,
    /// For each form, the rows of groups that it may be in. They are found when it is first seen.
    candidates: Vec<OnceLock<Vec<&'static (u128, Selector)>>>,
}

#[derive(Debug)]
pub(crate) struct CounterRule {
    pub row: &'static CounterRow,
    /// The most that it can count.
    pub limit: u8,
    pub from_caller: Vec<Span>,
}

impl Rules {
    /// The rules for code that was built for `target`, with waves of this many lanes or else the usual.
    /// Unless the target says `xnack-`, they allow for replayed memory accesses.
    pub fn new(target: &TargetId, lanes: Option<u32>) -> Result<Self, Error> {
        let processor =
            amd::processor(&target.processor).ok_or_else(|| Error::UnknownTarget(target.to_string()))?;
        let architecture = processor.architecture();
        let mut sizes = architecture.wave_sizes().iter().copied();
        let wave_size = sizes.find(|size| lanes.is_none_or(|lanes| size.lanes() == lanes));
        let mut rules = Self {
            target: target.clone(),
            processor,
            wave_size: wave_size.ok_or(Error::WaveSize(architecture.name(), lanes.unwrap_or(0)))?,
            hazards: Vec::new(),
            counters: Counter::ALL.iter().map(|_| None).collect(),
            operands: Vec::new(),
            candidates: architecture.forms().map(|_| OnceLock::new()).collect(),
        };
        rules.hazards = generated::HAZARDS.iter().filter(|hazard| rules.holds(hazard.on)).collect();
        let registers =
            |list: &str| if list.is_empty() { RegisterSet::ALL } else { named(architecture, list) };
        rules.operands =
            generated::OPERANDS.iter().map(|(bit, row)| (*bit, row, registers(row.registers))).collect();
        for row in generated::COUNTERS {
            if rules.holds(row.on) {
                // A wait for the highest count that its field holds waits for nothing.
                let waits = |count: &u8| {
                    rules.parse(&with_number(row.wait, *count)).is_ok_and(|it| it.waits().count() > 0)
                };
                let limit = (1..8).map(|bits| (1 << bits) - 1).find(|count| !waits(count)).unwrap_or(u8::MAX);
                let from_caller = named(architecture, row.from_caller).spans();
                rules.counters[row.counter as usize] = Some(CounterRule { row, limit, from_caller });
            }
        }
        Ok(rules)
    }

    /// The most operations that a counter can count. With that many, the next must wait for the oldest.
    pub fn counter_limit(&self, counter: Counter) -> Option<u8> {
        self.counter(counter).map(|counter| counter.limit)
    }

    pub(crate) fn architecture(&self) -> &'static Architecture {
        self.processor.architecture()
    }

    fn holds(&self, condition: &[On]) -> bool {
        condition.iter().all(|&term| match term {
            On::With(feature) => self.target.has(feature),
            On::Without(feature) => !self.target.has(feature),
            On::Replays(wanted) => {
                wanted == (self.target.has(Feature::Xnack) && self.target.xnack != Some(false))
            }
            On::Wave64(wanted) => wanted == (self.wave_size == WaveSize::Wave64),
        })
    }

    pub(crate) fn choose<T: Copy>(&self, choice: &Choice<T>) -> T {
        choice.0.iter().find(|(condition, _)| self.holds(condition)).map_or(choice.1, |&(_, value)| value)
    }

    pub(crate) fn counter(&self, counter: Counter) -> Option<&CounterRule> {
        self.counters[counter as usize].as_ref()
    }

    pub(crate) fn counters(&self) -> impl Iterator<Item = &CounterRule> {
        self.counters.iter().flatten()
    }

    /// The slots of a scalar register with a name, such as `exec`.
    pub(crate) fn register(&self, name: &str) -> Span {
        register(self.architecture(), name)
    }

    /// The registers that are written `sN`.
    pub(crate) fn numbered_sgprs(&self) -> Span {
        Span { start: 0, end: self.target.quantities().numbered_sgprs as u16 }
    }

    pub(crate) fn parse(&self, line: &str) -> Result<Instruction, Error> {
        let fault = |cause: String| Error::Text { line: line.to_owned(), cause };
        let parsed = text::parse_for(self.processor, self.wave_size, line, &|_| None);
        let parsed = parsed.map_err(|error| fault(error.to_string()))?;
        match parsed.fixup {
            Some(fixup) => Err(fault(format!("`{}` is not a number", line.get(fixup.span).unwrap_or(line)))),
            None => Ok(parsed.instruction),
        }
    }
}

/// An instruction's text with a number in place of its `{}`.
pub(crate) fn with_number(text: &str, number: impl ToString) -> String {
    text.replace("{}", &number.to_string())
}

fn register(architecture: &Architecture, name: &str) -> Span {
    let named = || architecture.register(name).map(|register| crate::Registers::from(register).into());
    match name {
        "scalar" => Span::file(RegisterFile::Scalar),
        "vector" => Span::file(RegisterFile::Vector),
        "accumulator" => Span::file(RegisterFile::Accumulator),
        _ => Span::flag(name).or_else(named).unwrap_or_default(),
    }
}

/// The registers of a list such as `scalar !exec`.
fn named(architecture: &Architecture, list: &str) -> RegisterSet {
    let mut set = RegisterSet::default();
    for word in list.split_whitespace() {
        match word.strip_prefix('!') {
            Some(name) => set.remove(register(architecture, name)),
            None => set.insert(register(architecture, word)),
        }
    }
    set
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_rules() -> impl Iterator<Item = Rules> {
        let processors = amd::ARCHITECTURES.iter().flat_map(|architecture| architecture.processors());
        processors.map(|processor| Rules::new(&processor.name().parse().unwrap(), None).unwrap())
    }

    #[test]
    fn every_register_and_instruction_in_the_data_exists() {
        for rules in all_rules() {
            let operands = generated::OPERANDS.iter().map(|(_, row)| row.registers);
            let lists = operands.chain(generated::COUNTERS.iter().map(|row| row.from_caller));
            for word in lists.flat_map(str::split_whitespace) {
                assert!(rules.register(word.trim_start_matches('!')).count() > 0, "{word}");
            }
            for hazard in &rules.hazards {
                if let rows::Fix::Once(text) | rows::Fix::Pad(text) = hazard.fix {
                    rules.parse(text).unwrap();
                }
            }
            for counter in rules.counters() {
                let wait = rules.parse(&with_number(counter.row.wait, 1)).unwrap();
                let waits = Vec::from_iter(wait.waits().map(|wait| (wait.counter, wait.count)));
                assert_eq!(waits, [(counter.row.counter, 1)], "{}", rules.target);
            }
        }
    }

    /// The figures are those of the manuals.
    #[test]
    fn counters_have_their_limits() {
        use Counter::*;
        for (target, counter, limit) in [
            ("gfx942", Vmcnt, 63),
            ("gfx942", Lgkmcnt, 15),
            ("gfx1030", Lgkmcnt, 63),
            ("gfx1100", Vscnt, 63),
            ("gfx1200", Kmcnt, 31),
            ("gfx1200", Bvhcnt, 7),
            ("gfx1200", Dscnt, 63),
        ] {
            let rules = Rules::new(&target.parse().unwrap(), None).unwrap();
            assert_eq!(rules.counter(counter).unwrap().limit, limit, "{target} {counter:?}");
        }
    }
}
