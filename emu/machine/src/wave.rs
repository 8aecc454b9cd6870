//! The state of one wave.

use crate::simd::{LANES, Row};

/// Indices into [`Wave::scalars`], also called places. Those below 128 are the operand codes, which are the
/// same in every generation.
pub mod scalar {
    /// The vector condition code.
    pub const VCC: u8 = 106;
    /// The first trap temporary.
    pub const TTMP: u8 = 108;
    /// The mask of active lanes.
    pub const EXEC: u8 = 126;
    /// How many places have an operand code.
    pub const CODES: u8 = 128;
    /// The scalar condition code.
    pub const SCC: u8 = 128;
    /// The register MODE.
    pub const MODE: u8 = 129;
    /// The start of the hardware registers, indexed by id. They only hold what was written to them.
    pub const HARDWARE: u8 = 130;
    /// The high word of the register SCRATCH_BASE, which makes each wave's flat scratch addresses distinct.
    pub const SCRATCH_BASE_HIGH: u8 = HARDWARE + 21;
    /// How many hardware registers there are.
    pub const HARDWARE_COUNT: u8 = 64;
    /// How many places there are.
    pub const COUNT: usize = (HARDWARE + HARDWARE_COUNT) as usize;
}

/// The most vector registers and accumulators that a wave has.
pub const MAX_ROWS: usize = 1024;

/// The bits of the MODE register.
pub mod mode {
    pub use isakit_emu_numeric::mode::*;

    /// The lowest of the eight bits that extend the numbers of vector registers, where there are more than 256.
    pub const REGISTER_MSBS_SHIFT: u32 = 12;
    /// M0 is added to the numbers of vector registers.
    pub const GPR_INDEXING: u32 = 1 << 27;
    /// Vector instructions do nothing.
    pub const SKIP_VECTOR: u32 = 1 << 28;
    /// The lowest of the three bits that count the entries of the branch stack.
    pub const BRANCH_DEPTH_SHIFT: u32 = 29;
}

/// The registers and the private memory of one wave.
#[derive(Debug, Clone)]
pub struct Wave {
    /// The scalar registers, at the places of [`scalar`].
    pub scalars: [u32; scalar::COUNT],
    /// The vector registers and then the accumulators. Each takes one row in wave32, and two in wave64.
    pub rows: Box<[Row]>,
    /// How many rows each register takes: 1 in wave32, and 2 in wave64.
    pub halves: usize,
    /// The address of the next instruction. It is up to date only between basic blocks.
    pub pc: u64,
    /// How many instructions it has run, as of the end of the last basic block.
    pub steps: u64,
    /// The address of the last instruction that it ran.
    pub last: u64,
    /// The value of `steps` at which its time slice ends.
    pub until: u64,
    /// Its position in its workgroup.
    pub index: u32,
    /// Its private memory, with the lanes interleaved by dwords as in the hardware. It grows as it is used.
    pub scratch: Vec<u8>,
    /// How many times the workgroup's barrier must have completed before this wave passes it.
    pub awaited_barriers: u32,
    /// For each call that has not returned: the address of the instruction that made it, and of the next.
    pub calls: Vec<(u64, u64)>,
    /// While it waits at a grid-wide barrier, this is how many times that barrier had completed when the wave
    /// arrived.
    pub awaited_grid_barrier: Option<u32>,
}

impl Wave {
    /// A wave with all registers zero.
    pub fn new(lanes: usize, registers: usize) -> Self {
        let halves = lanes / LANES;
        Self {
            scalars: [0; _],
            rows: vec![Row::splat(0); registers * halves].into(),
            halves,
            pc: 0,
            steps: 0,
            last: 0,
            until: 0,
            index: 0,
            scratch: Vec::new(),
            awaited_barriers: 0,
            calls: Vec::new(),
            awaited_grid_barrier: None,
        }
    }

    /// Records a call, for the stack trace of a fault. Only the innermost calls are kept.
    pub fn enter_function(&mut self, call: u64, next: u64) {
        const MAX_CALLS: usize = 1 << 12;
        if self.calls.len() == MAX_CALLS {
            self.calls.drain(..MAX_CALLS / 2);
        }
        self.calls.push((call, next));
    }

    /// Notes a jump through a register, which may be a return.
    #[inline]
    pub fn jump_through_register(&mut self, target: u64) {
        self.calls.pop_if(|(_, next)| *next == target);
    }

    /// 32 or 64.
    #[inline(always)]
    pub fn lanes(&self) -> usize {
        self.halves * LANES
    }

    /// A bit for each lane that the wave has.
    #[inline(always)]
    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.lanes())
    }

    /// A bit for each active lane.
    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.pair(scalar::EXEC) & self.all_lanes()
    }

    /// The register MODE.
    #[inline(always)]
    pub fn mode(&self) -> u32 {
        self.scalar(scalar::MODE)
    }

    /// How many vector registers and accumulators it has.
    pub fn registers(&self) -> u16 {
        (self.rows.len() / self.halves) as u16
    }

    /// A scalar register.
    #[inline(always)]
    pub fn scalar(&self, place: u8) -> u32 {
        self.scalars[usize::from(place)]
    }

    /// Sets a scalar register.
    #[inline(always)]
    pub fn set_scalar(&mut self, place: u8, value: u32) {
        self.scalars[usize::from(place)] = value;
    }

    /// Two scalar registers, low word first.
    #[inline(always)]
    pub fn pair(&self, place: u8) -> u64 {
        join(self.scalar(place), self.scalar(place.wrapping_add(1)))
    }

    /// Sets two scalar registers.
    #[inline(always)]
    pub fn set_pair(&mut self, place: u8, value: u64) {
        self.set_scalar(place, value as u32);
        self.set_scalar(place.wrapping_add(1), (value >> 32) as u32);
    }

    /// Sets a lane mask, which takes one register or two.
    #[inline]
    pub fn set_mask(&mut self, place: u8, value: u64) {
        if self.halves == 1 { self.set_scalar(place, value as u32) } else { self.set_pair(place, value) }
    }

    /// A vector register in 32 lanes.
    #[inline(always)]
    pub fn row(&self, register: u16, half: usize) -> &Row {
        &self.rows[usize::from(register) * self.halves + half]
    }

    /// The same, to change it.
    #[inline(always)]
    pub fn row_mut(&mut self, register: u16, half: usize) -> &mut Row {
        &mut self.rows[usize::from(register) * self.halves + half]
    }

    /// A vector register in one lane.
    #[inline(always)]
    pub fn lane(&self, register: u16, lane: usize) -> u32 {
        self.row(register, lane / LANES).lanes()[lane % LANES]
    }

    /// Sets a vector register in one lane.
    #[inline(always)]
    pub fn set_lane(&mut self, register: u16, lane: usize, value: u32) {
        self.row_mut(register, lane / LANES).lanes_mut()[lane % LANES] = value;
    }

    /// A register's value in every lane. In wave32, the upper 32 values are zero.
    #[inline(always)]
    pub fn register(&self, register: u16) -> [u32; 64] {
        let mut values = [0; 64];
        for half in 0..self.halves {
            values[half * LANES..][..LANES].copy_from_slice(self.row(register, half).lanes());
        }
        values
    }

    /// Sets a register in the lanes of `mask`.
    #[inline(always)]
    pub fn set_register(&mut self, register: u16, values: &[u32; 64], mask: u64) {
        for (half, lanes) in values.as_chunks().0.iter().enumerate().take(self.halves) {
            self.row_mut(register, half).blend(&Row::new(*lanes), (mask >> (half * LANES)) as u32);
        }
    }
}

/// Two words as one value.
#[inline(always)]
pub fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}
