//! Hazards that begin in one function and end in another.

use std::collections::{BTreeMap, BTreeSet};

use isakit_isa::amd::Flow;

use super::paths::{Borders, Outcome, Paths};
use super::{Finding, hazards};
use crate::{Error, Exit, Function, Program};

/// The hazards that are open where a program's functions are entered, and where they return.
///
/// It knows the calls and jumps whose targets are known.
#[derive(Debug)]
pub struct Calls<'a> {
    program: &'a Program<'a>,
    /// By the address of each function that calls or is called.
    paths: BTreeMap<u64, Paths<'a>>,
    /// By the address of each function that another leads to.
    entries: BTreeMap<u64, hazards::State>,
    exits: BTreeMap<u64, hazards::State>,
}

impl<'a> Calls<'a> {
    /// Follows the hazards through every function that calls or is called.
    pub fn new(program: &'a Program<'a>) -> Self {
        let mut calls =
            Self { program, paths: BTreeMap::new(), entries: BTreeMap::new(), exits: BTreeMap::new() };
        let mut callers = BTreeMap::<u64, BTreeSet<u64>>::new();
        for caller in program.functions() {
            for callee in targets(caller).filter_map(|address| callee(program, caller, address)) {
                callers.entry(callee.address()).or_default().insert(caller.address());
                for function in [caller, callee] {
                    calls.paths.entry(function.address()).or_insert_with(|| Paths::new(function));
                }
            }
        }
        let follow = |calls: &Self, address: u64| -> Outcome {
            let paths = &calls.paths[&address];
            calls.with_borders(paths.function, |borders| paths.follow(borders, |_, _| ()))
        };
        // The exits are found first, while no entry is known. So no caller is blamed for the hazards of another.
        let mut open = BTreeSet::from_iter(callers.keys().copied());
        while let Some(address) = open.pop_first() {
            let exit = follow(&calls, address).exit;
            if calls.exits.entry(address).or_default().join(&exit) {
                open.extend(callers[&address].iter().filter(|caller| callers.contains_key(caller)));
            }
        }
        let all_callers = BTreeSet::from_iter(callers.into_values().flatten());
        let mut open = all_callers.clone();
        while let Some(address) = open.pop_first() {
            for (target, state) in follow(&calls, address).departures {
                if callee(program, calls.paths[&address].function, target).is_some()
                    && calls.entries.entry(target).or_default().join(&state)
                {
                    open.extend(all_callers.get(&target));
                }
            }
        }
        calls
    }

    /// The findings of one of the program's functions, as from [`function`](super::function). The producer of a
    /// hazard may be in another function.
    pub fn findings(&self, function: &Function) -> Result<Vec<Finding>, Error> {
        self.with_borders(function, |borders| super::within(function, borders))
    }

    fn with_borders<T>(&self, function: &Function, work: impl FnOnce(Borders<'_>) -> T) -> T {
        let callees = |address, at_call: &hazards::State| {
            callee(self.program, function, address)?;
            let mut open = self.paths.get(&address)?.outlasting(at_call);
            self.exits.get(&address).into_iter().for_each(|own| _ = open.join(own));
            Some(open)
        };
        work(Borders { entry: self.entries.get(&function.address()), callees: &callees })
    }
}

/// The function that starts at an address. A function for another wave size has other rules, so it cannot be
/// the callee.
fn callee<'a>(program: &'a Program<'_>, caller: &Function, address: u64) -> Option<&'a Function> {
    let callee = program.function_at(address)?;
    (callee.address() == address && callee.wave_size() == caller.wave_size()).then_some(callee)
}

/// The known addresses outside a function that it calls or jumps to.
fn targets(function: &Function) -> impl Iterator<Item = u64> {
    let calls = function.instructions().iter().filter(|placed| placed.instruction.flow() == Flow::Call);
    let jumps = function.blocks().iter().filter_map(|block| match block.exit {
        Exit::Leaves(address) if block.is_reachable => Some(address),
        _ => None,
    });
    calls.filter_map(|placed| placed.target).chain(jumps)
}
