//! Steps the waves of one workgroup, and reaches their registers.

use std::fmt;

use isakit_isa::amd::Instruction;

use crate::Error;
use crate::launch::Dispatch;
use crate::memory::Memory;
use crate::wave::scalar;
use crate::workgroup::{Plain, Workgroup};

/// A register of a wave.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Register {
    /// A scalar register, by its operand code, which for `s0` and up is its number.
    Scalar(u8),
    /// One lane of a vector register.
    Vector {
        /// The register's number.
        index: u16,
        /// The lane.
        lane: u32,
    },
    /// One lane of an accumulator.
    Accumulator {
        /// The register's number.
        index: u16,
        /// The lane.
        lane: u32,
    },
    /// The mask of active lanes.
    Exec,
    /// The vector condition code.
    Vcc,
    /// The scalar condition code.
    Scc,
    /// The register M0.
    M0,
    /// The floating-point and indexing modes.
    Mode,
    /// The address of the next instruction in the code object, as a disassembler shows it.
    Pc,
}

/// What a wave can do next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaveState {
    /// It can run an instruction.
    Ready,
    /// It waits until the other waves reach the barrier.
    AtBarrier,
    /// It has ended.
    Ended,
}

/// One workgroup, whose waves run only when they are stepped. [`Device::debug`](crate::Device::debug) makes it.
pub struct Debugger<'a> {
    dispatch: Dispatch,
    workgroup: Workgroup<'a>,
}

impl fmt::Debug for Debugger<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Debugger").field("kernel", &self.dispatch.kernel).finish_non_exhaustive()
    }
}

impl<'a> Debugger<'a> {
    pub(crate) fn new(dispatch: Dispatch, memory: &'a Memory, id: [u32; 3]) -> Result<Self, Error> {
        let grid = dispatch.launch.grid;
        if (0..3).any(|axis| id[axis] >= grid[axis]) {
            return Err(Error::Launch(format!("workgroup {id:?} is outside the grid {grid:?}")));
        }
        let mut workgroup = Workgroup::new(&dispatch, memory);
        workgroup.start(
            &dispatch,
            (0..3).rev().fold(0, |number, axis| number * u64::from(grid[axis]) + u64::from(id[axis])),
        );
        Ok(Self { dispatch, workgroup })
    }

    /// How many waves the workgroup has.
    pub fn waves(&self) -> usize {
        self.workgroup.waves.len()
    }

    /// What a wave can do next.
    pub fn state(&self, wave: usize) -> Result<WaveState, Error> {
        self.has(wave)?;
        Ok(match (self.workgroup.live >> wave & 1, self.workgroup.can_run(wave)) {
            (0, _) => WaveState::Ended,
            (_, true) => WaveState::Ready,
            (_, false) => WaveState::AtBarrier,
        })
    }

    /// The instruction that a wave runs next, if the bytes there are one.
    pub fn instruction(&self, wave: usize) -> Option<Instruction> {
        self.dispatch.program.decode(self.workgroup.waves.get(wave)?.pc).ok()
    }

    /// Runs one instruction of a wave, if it is ready, and gives its state afterwards.
    pub fn step(&mut self, wave: usize) -> Result<WaveState, Error> {
        if self.state(wave)? == WaveState::Ready {
            self.workgroup.run_waves(&self.dispatch, &mut Plain, 1 << wave, 1)?;
        }
        self.state(wave)
    }

    /// Reads a register.
    pub fn get(&self, wave: usize, register: Register) -> Result<u64, Error> {
        self.has(wave)?;
        let state = &self.workgroup.waves[wave];
        Ok(match register {
            Register::Exec => state.exec(),
            Register::Vcc => state.pair(scalar::VCC) & state.all_lanes(),
            Register::Mode => state.mode.into(),
            Register::Pc => state.pc.wrapping_sub(self.dispatch.kernel.object.base),
            Register::Vector { lane, .. } | Register::Accumulator { lane, .. } => {
                state.lane(self.row(register)?, lane as usize).into()
            }
            _ => state.scalar(self.place(register)?).into(),
        })
    }

    /// Sets a register to the low bits of `value`.
    pub fn set(&mut self, wave: usize, register: Register, value: u64) -> Result<(), Error> {
        self.has(wave)?;
        let (row, place) = (self.row(register), self.place(register));
        let state = &mut self.workgroup.waves[wave];
        match register {
            Register::Exec => state.set_mask(scalar::EXEC, value),
            Register::Vcc => state.set_mask(scalar::VCC, value),
            Register::Scc => state.set_scalar(scalar::SCC, value as u32 & 1),
            Register::Mode => {
                state.mode = value as u32 | self.dispatch.program.target.features.implied_mode()
            }
            Register::Pc => state.pc = value.wrapping_add(self.dispatch.kernel.object.base),
            Register::Vector { lane, .. } | Register::Accumulator { lane, .. } => {
                state.set_lane(row?, lane as usize, value as u32)
            }
            _ => state.set_scalar(place?, value as u32),
        }
        Ok(())
    }

    /// The workgroup's LDS.
    pub fn lds(&mut self) -> &mut [u8] {
        &mut self.workgroup.group.lds[..self.dispatch.lds]
    }

    fn has(&self, wave: usize) -> Result<(), Error> {
        if wave < self.waves() {
            Ok(())
        } else {
            Err(Error::Access(format!("there is no wave {wave} among {}", self.waves())))
        }
    }

    fn row(&self, register: Register) -> Result<u16, Error> {
        let target = &self.dispatch.program.target;
        let (layout, lanes) = (target.layout, target.lanes as u32);
        match register {
            Register::Vector { index, lane } if index < layout.vectors && lane < lanes => Ok(index),
            Register::Accumulator { index, lane } if index < layout.accumulators && lane < lanes => {
                Ok(layout.first_accumulator + index)
            }
            _ => Err(missing(register)),
        }
    }

    fn place(&self, register: Register) -> Result<u8, Error> {
        match register {
            Register::Scalar(code) if code < scalar::CODES => Ok(code),
            Register::Scc => Ok(scalar::SCC),
            Register::M0 => Ok(self.dispatch.program.target.m0),
            _ => Err(missing(register)),
        }
    }
}

fn missing(register: Register) -> Error {
    Error::Access(format!("the kernel has no register {register:?}"))
}
