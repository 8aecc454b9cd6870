//! Steps the waves of one workgroup, and reaches their registers.

use std::fmt;
use std::marker::PhantomData;

use isakit_emu_machine::barriers::OtherBarriers;
use isakit_isa::amd::Instruction;

use crate::group::Barrier;
use crate::launch::Dispatch;
use crate::memory::Memory;
use crate::wave::{Wave, scalar};
use crate::workgroup::Workgroup;
use crate::{Device, Error};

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
    /// The state of the workgroup, which is assembled only for the duration of a step. Between steps the
    /// debugger holds no memory regions, so the caller is free to unregister memory.
    waves: Vec<Wave>,
    live: u32,
    number: u64,
    lds: Vec<u8>,
    barrier: Barrier,
    others: OtherBarriers,
    device: PhantomData<&'a Device>,
}

impl fmt::Debug for Debugger<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Debugger").field("kernel", &self.dispatch.kernel).finish_non_exhaustive()
    }
}

impl Debugger<'_> {
    pub(crate) fn new(dispatch: Dispatch, id: [u32; 3]) -> Result<Self, Error> {
        let grid = dispatch.launch.grid;
        if (0..3).any(|axis| id[axis] >= grid[axis]) {
            return Err(Error::Launch(format!("workgroup {id:?} is outside the grid {grid:?}")));
        }
        let number =
            (0..3).rev().fold(0, |number, axis| number * u64::from(grid[axis]) + u64::from(id[axis]));
        let memory = Memory::new(dispatch.scope.clone());
        let mut workgroup = Workgroup::new(&dispatch, &memory);
        workgroup.start(&dispatch, &isakit_emu_jit::Runner::new(&dispatch.program.plain), number);
        let Workgroup { waves, live, group, .. } = workgroup;
        Ok(Self {
            dispatch,
            waves,
            live,
            number,
            lds: group.lds,
            barrier: group.barrier,
            others: group.others,
            device: PhantomData,
        })
    }

    /// How many waves the workgroup has.
    pub fn waves(&self) -> usize {
        self.waves.len()
    }

    /// What a wave can do next.
    pub fn state(&self, wave: usize) -> Result<WaveState, Error> {
        self.has(wave)?;
        Ok(
            match (
                self.live >> wave & 1,
                !self.barrier.holds(&self.waves[wave]) && self.others.holding(wave as u32).is_none(),
            ) {
                (0, _) => WaveState::Ended,
                (_, true) => WaveState::Ready,
                (_, false) => WaveState::AtBarrier,
            },
        )
    }

    /// The instruction that a wave runs next, if the bytes there are one.
    pub fn instruction(&self, wave: usize) -> Option<Instruction> {
        self.dispatch.program.decode(self.waves.get(wave)?.pc).ok()
    }

    /// Runs one instruction of a wave, if it is ready, and gives its state afterwards.
    pub fn step(&mut self, wave: usize) -> Result<WaveState, Error> {
        if self.state(wave)? == WaveState::Ready {
            let _company = self.dispatch.device.in_company();
            let (dispatch, memory) = (&self.dispatch, Memory::new(self.dispatch.scope.clone()));
            let mut workgroup = Workgroup::new(dispatch, &memory);
            (workgroup.waves, workgroup.live) = (std::mem::take(&mut self.waves), self.live);
            let group = &mut workgroup.group;
            (group.lds, group.barrier, group.number) =
                (std::mem::take(&mut self.lds), self.barrier, self.number);
            group.others = self.others;
            let result = workgroup.run_waves(
                dispatch,
                &mut isakit_emu_jit::Runner::new(&dispatch.program.plain),
                1 << wave,
                1,
            );
            let result = result.and_then(|_| workgroup.serve_requests(dispatch));
            let Workgroup { waves, live, group, .. } = workgroup;
            (self.waves, self.live, self.lds, self.barrier) = (waves, live, group.lds, group.barrier);
            self.others = group.others;
            if self.live == 0 || result.is_err() {
                dispatch.services.flush();
            }
            result?;
        }
        self.state(wave)
    }

    /// Reads a register.
    pub fn get(&self, wave: usize, register: Register) -> Result<u64, Error> {
        self.has(wave)?;
        let state = &self.waves[wave];
        Ok(match register {
            Register::Exec => state.exec(),
            Register::Vcc => state.pair(scalar::VCC) & state.all_lanes(),
            Register::Mode => state.mode().into(),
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
        let state = &mut self.waves[wave];
        match register {
            Register::Exec => state.set_mask(scalar::EXEC, value),
            Register::Vcc => state.set_mask(scalar::VCC, value),
            Register::Scc => state.set_scalar(scalar::SCC, value as u32 & 1),
            Register::Mode => state.set_scalar(
                scalar::MODE,
                value as u32 | self.dispatch.program.target.features.implied_mode(),
            ),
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
        &mut self.lds[..self.dispatch.lds]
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
        let (layout, lanes) = (target.layout, target.lanes() as u32);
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
            Register::M0 => Ok(self.dispatch.program.target.m0()),
            _ => Err(missing(register)),
        }
    }
}

fn missing(register: Register) -> Error {
    Error::Access(format!("the kernel has no register {register:?}"))
}
