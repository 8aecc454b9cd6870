//! How the interpreter and compiled code hand values to an access or a helper, and get its results.

use isakit_emu_ir::{Function, Kind, Op, Value};
use isakit_emu_machine::group::{Group, Stopped};
use isakit_emu_machine::simd::{LANES, Row};
use isakit_emu_machine::wave::{Wave, join};

use crate::{Host, Record, access, helpers};

/// How many rows each argument and each result takes. A uniform word is in the first lane, and a bit is a mask in
/// the first two. A constant argument is left out, and its rows are not read.
pub const STAGED_ROWS: usize = 2;

/// The arguments of an access or a call.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    function: &'a Function,
    arguments: &'a [Value],
    rows: &'a [Row],
}

impl<'a> Inputs<'a> {
    pub fn count(&self) -> usize {
        self.arguments.len()
    }

    pub fn is_uniform(&self, position: usize) -> bool {
        self.function[self.arguments[position]].is_uniform
    }

    #[inline(always)]
    pub fn word(&self, position: usize, lane: usize) -> u32 {
        let node = &self.function[self.arguments[position]];
        match node.op {
            _ if node.kind == Kind::Bit => (self.mask(position) >> lane & 1) as u32,
            Op::Constant(bits) => bits as u32,
            _ if node.is_uniform => self.rows[STAGED_ROWS * position].lanes()[0],
            _ => self.rows[STAGED_ROWS * position + lane / LANES].lanes()[lane % LANES],
        }
    }

    /// A word in each of 64 lanes, unless it is uniform. The lanes that the wave lacks hold anything.
    #[inline(always)]
    pub fn words(&self, position: usize) -> Option<&'a [u32; STAGED_ROWS * LANES]> {
        let words = || bytemuck::cast_slice(&self.rows[STAGED_ROWS * position..]).first_chunk();
        if self.is_uniform(position) { None } else { words() }
    }

    /// A word in 32 lanes.
    #[inline(always)]
    pub fn row(&self, position: usize, half: usize) -> Row {
        if self.is_uniform(position) {
            Row::splat(self.word(position, 0))
        } else {
            self.rows[STAGED_ROWS * position + half]
        }
    }

    /// Two words, or as many as there are from `position` on.
    pub fn pair(&self, position: usize, lane: usize) -> u64 {
        join(
            self.word(position, lane),
            if position + 1 < self.count() { self.word(position + 1, lane) } else { 0 },
        )
    }

    #[inline(always)]
    pub fn mask(&self, position: usize) -> u64 {
        let bits = match self.function.constant(self.arguments[position]) {
            Some(holds) => holds.wrapping_neg(),
            None => {
                let words = self.rows[STAGED_ROWS * position].lanes();
                join(words[0], words[1])
            }
        };
        bits & u64::MAX >> (64 - self.function.lanes)
    }
}

/// The results of an access or a call.
pub(crate) struct Outputs<'a>(pub &'a mut [Row]);

impl Outputs<'_> {
    #[inline(always)]
    pub fn set(&mut self, position: usize, lane: usize, word: u32) {
        self.0[STAGED_ROWS * position + lane / LANES].lanes_mut()[lane % LANES] = word;
    }

    pub fn set_mask(&mut self, position: usize, mask: u64) {
        self.set(position, 0, mask as u32);
        self.set(position, 1, (mask >> 32) as u32);
    }

    pub fn count(&self) -> usize {
        self.0.len() / STAGED_ROWS
    }
}

/// Runs the node of an access or a call on its staged arguments. `results` has the rows of as many results as it
/// has. An access tells `record` what it did.
pub fn perform(
    (function, value): (&Function, Value),
    (rows, results): (&[Row], &mut [Row]),
    (wave, group): (&mut Wave, &mut Group<'_>),
    host: Host,
    record: Option<&Record>,
) -> Result<(), Stopped> {
    let outputs = Outputs(results);
    match function[value].op {
        Op::Access(index) => {
            let access = &function.accesses[index as usize];
            let inputs = Inputs { function, arguments: &access.arguments, rows };
            if inputs.mask(access::AT.mask) == 0 {
                return Ok(());
            }
            access::run(access, inputs, outputs, wave, group)?;
            record.into_iter().for_each(|record| record.watch_access(access, inputs, wave, group));
            Ok(())
        }
        Op::Call(index) => {
            let call = &function.calls[index as usize];
            let inputs = Inputs { function, arguments: &call.arguments, rows };
            let lanes = inputs.mask(0) & if function[value].is_uniform { 1 } else { u64::MAX };
            helpers::run(&call.helper, helpers::Job { lanes, inputs, outputs, host }, wave, group)
        }
        op => unreachable!("{op:?} is neither an access nor a call"),
    }
}
