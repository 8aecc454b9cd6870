//! Copies a tile of a tensor between global memory and LDS. `specs/semantics/transfer.sem` reads its descriptor.

use std::array::from_fn;

use isakit_emu_machine::fault::Cause;
use isakit_emu_machine::group::{Group, Stopped};
use isakit_emu_machine::memory::{Area, Data};
use isakit_emu_machine::simd::{LANES, Row};
use isakit_emu_machine::touch::{Direction, Touch};
use isakit_emu_machine::wave::{Wave, join};

use crate::access::{admit, move_bytes};

/// Far more than LDS holds. A descriptor of random bits would otherwise keep the emulator busy for years.
const MOST_BYTES: u128 = 1 << 22;

/// The results of the rules `tensor_shape` and `tensor_options`, which explain them, and the list of rows.
pub(super) struct Tensor {
    address: u64,
    element_bytes: u32,
    tile: [u32; 5],
    extents: [u32; 5],
    strides: [u64; 4],
    lds: u32,
    padding: [u32; 2],
    repeats: u32,
    lds_step: u32,
    memory_step: u64,
    index_bits: u32,
    indices: [u32; 8],
}

impl Tensor {
    /// `next` gives the words of the fields, in order.
    pub fn new(mut next: impl FnMut() -> u32) -> Self {
        Self {
            address: join(next(), next()),
            element_bytes: next(),
            tile: from_fn(|_| next()),
            extents: from_fn(|_| next()),
            strides: from_fn(|_| join(next(), next())),
            lds: next(),
            padding: from_fn(|_| next()),
            repeats: next(),
            lds_step: next(),
            memory_step: join(next(), next()),
            index_bits: next(),
            indices: from_fn(|_| next()),
        }
    }

    /// The offset of one of the tile's rows from the tile's start, in elements. Returns `None` if the row is
    /// outside the tensor.
    fn row_start(&self, mut row: u32) -> Option<u64> {
        let mut start = 0u64;
        for dimension in 1..5 {
            let mut position = row % self.tile[dimension];
            row /= self.tile[dimension];
            if dimension == 1 && self.index_bits != 0 {
                let bit = position * self.index_bits;
                position = self.indices[bit as usize / 32] >> (bit % 32) & u32::MAX >> (32 - self.index_bits);
            }
            (position < self.extents[dimension]).then_some(())?;
            start = start.wrapping_add(u64::from(position).wrapping_mul(self.strides[dimension - 1]));
        }
        Some(start)
    }

    /// The reason why the tile cannot be copied, if there is one.
    fn problem(&self) -> Option<String> {
        let counts = self.tile.into_iter().chain([self.element_bytes, self.repeats]);
        let (bytes, rows) = (counts.map(u128::from).product::<u128>(), self.tile[1]);
        if bytes > MOST_BYTES {
            return Some(format!("asks for {bytes} bytes, far more than LDS holds"));
        }
        let most = (32 * self.indices.len() as u32).checked_div(self.index_bits)?;
        (rows > most).then(|| format!("asks for {rows} rows, but has room to list only {most}"))
    }

    pub fn run(&self, is_store: bool, wave: &mut Wave, group: &mut Group<'_>) -> Result<(), Stopped> {
        if self.tile.contains(&0) {
            return Ok(());
        }
        if let Some(problem) = self.problem() {
            return Err(
                group.fail(Cause::IllegalInstruction(format!("a tensor's descriptor {problem}")), None)
            );
        }
        let (size, rows) = (u64::from(self.element_bytes), self.tile[1..].iter().product::<u32>());
        let (width, inside) =
            (u64::from(self.tile[0]) * size, u64::from(self.tile[0].min(self.extents[0])) * size);
        let mut mover = Mover { tensor: self, is_store, wave, group };
        for (repeat, row) in
            (0..u64::from(self.repeats)).flat_map(|repeat| (0..rows).map(move |row| (repeat, row)))
        {
            let position = repeat * u64::from(self.lds_step) * size + u64::from(row) * width;
            let mut moved = 0;
            if let Some(start) = self.row_start(row) {
                let elements = start.wrapping_add(repeat.wrapping_mul(self.memory_step));
                mover.copy(position, Some(self.address.wrapping_add(elements.wrapping_mul(size))), inside)?;
                moved = inside;
            }
            if !is_store {
                mover.copy(position + moved, None, width - moved)?;
            }
        }
        Ok(())
    }
}

struct Mover<'a, 'g> {
    tensor: &'a Tensor,
    is_store: bool,
    wave: &'a mut Wave,
    group: &'a mut Group<'g>,
}

impl Mover<'_, '_> {
    /// Moves consecutive bytes, as vector accesses would. `position` is their place in the tile before it is padded.
    /// Without an address, they are zeros.
    fn copy(&mut self, position: u64, address: Option<u64>, bytes: u64) -> Result<(), Stopped> {
        let ([interval, gap], mut done) = (self.tensor.padding.map(u64::from), 0);
        while done < bytes {
            let at = position + done;
            let run = (bytes - done).min(at.checked_rem(interval).map_or(u64::MAX, |rest| interval - rest));
            let each = [16, 4].into_iter().find(|&each| each <= run).unwrap_or(1);
            let lanes = (run / each).min(LANES as u64);
            let in_lds =
                (Area::Lds, u64::from(self.tensor.lds) + at + at.checked_div(interval).unwrap_or(0) * gap);
            let in_memory = address.map(|address| {
                let address = address.wrapping_add(done);
                let (slot, start) = self.group.memory.locate(address);
                (Area::Global(slot), address.wrapping_sub(start))
            });
            let ends = if self.is_store { [Some(in_lds), in_memory] } else { [in_memory, Some(in_lds)] };
            let mut data: Data = [Row::splat(0); _];
            for (direction, end) in [Direction::Read, Direction::Write].into_iter().zip(ends) {
                let Some((area, base)) = end else { continue };
                let (offsets, bytes) = (from_fn(|lane| lane as u32 * each as u32), each as u32);
                let lanes = u32::MAX >> (LANES as u64 - lanes);
                let mut touch = Touch { offsets, lanes, ..Touch::single(direction, area, base, bytes) };
                admit(self.wave, self.group, &mut touch)?;
                move_bytes(self.group.view(&mut self.wave.scratch, area), &touch, direction, &mut data);
            }
            done += lanes * each;
        }
        Ok(())
    }
}
