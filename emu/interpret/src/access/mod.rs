//! The general form of a memory access. It handles any mix of memories, interleaved dwords, lanes that are
//! out of bounds, and logging for observers.

mod bounds;
mod place;
mod scalar;

pub use bounds::describe_miss;
pub(crate) use bounds::{admit, misaligned};
use isakit_emu_ir::{Access, Address, Update};
use isakit_emu_machine::fault::Cause;
use isakit_emu_machine::group::{Group, Stopped};
use isakit_emu_machine::memory::{Area, Data, View};
use isakit_emu_machine::simd::{LANES, Row, mask_of, set_bits};
use isakit_emu_machine::touch::{Direction, Touch};
use isakit_emu_machine::wave::{Wave, join};
use place::{Located, Places};

use crate::STAGED_ROWS;
use crate::inputs::{Inputs, Outputs};

/// The position of each argument of an address, and of the first word of data.
pub(crate) const AT: Address<usize> =
    Address { mask: 0, low: 1, high: 2, index: 3, length: 4, piece: 5, pitch: 6, phase: 7 };
const DATA: usize = Address::<usize>::COUNT;

pub(crate) fn run(
    access: &Access,
    inputs: Inputs<'_>,
    outputs: Outputs<'_>,
    wave: &mut Wave,
    group: &mut Group<'_>,
) -> Result<(), Stopped> {
    group.polls += u32::from(access.polls);
    if access.is_scalar {
        return scalar::run(access, inputs, outputs, wave, group);
    }
    for half in 0..wave.halves {
        let lanes = (inputs.mask(AT.mask) >> (half * LANES)) as u32;
        let data = std::array::from_fn(|word| {
            if DATA + word < inputs.count() { inputs.row(DATA + word, half) } else { Row::splat(0) }
        });
        let mut transfer = Transfer { access, places: Places { access, inputs, half }, data };
        let lengths = inputs.row(AT.length, half);
        let short = lanes & mask_of(|lane| lengths.lanes()[lane] != access.bytes);
        transfer.move_piece(Piece { lanes: lanes & !short, at: 0, bytes: access.bytes }, wave, group)?;
        if short != 0 {
            let dwords = (0..access.bytes / 4).map(|word| (4 * word, 4));
            for (at, bytes) in [(0, 1), (0, 2)].into_iter().chain(dwords) {
                let has_it = |length: u32| if bytes < 4 { length == bytes } else { length >= at + bytes };
                let lanes = short & mask_of(|lane| has_it(lengths.lanes()[lane]));
                transfer.move_piece(Piece { lanes, at, bytes }, wave, group)?;
            }
        }
        outputs.0.chunks_mut(STAGED_ROWS).zip(transfer.data).for_each(|(rows, loaded)| rows[half] = loaded);
    }
    Ok(())
}

/// Some of the bytes of some lanes.
#[derive(Clone, Copy)]
struct Piece {
    lanes: u32,
    at: u32,
    bytes: u32,
}

/// An access in half of a wave.
struct Transfer<'a> {
    access: &'a Access,
    places: Places<'a>,
    /// What it stores or has loaded. An atomic replaces its first operand by the old value.
    data: Data,
}

impl Transfer<'_> {
    fn move_piece(&mut self, piece: Piece, wave: &mut Wave, group: &mut Group<'_>) -> Result<(), Stopped> {
        let (Piece { mut lanes, at, bytes }, half, direction) =
            (piece, self.places.half, self.access.direction);
        while lanes != 0 {
            lanes &= !match self.places.locate(Piece { lanes, ..piece }, wave, group.memory) {
                Located::Scattered(scattered) if self.access.update.is_some() => {
                    let cause = Cause::BadAddress("an atomic spans dwords of interleaved memory".to_owned());
                    return Err(group.fail(cause, Some(half * LANES + scattered.trailing_zeros() as usize)));
                }
                Located::Scattered(scattered) => {
                    self.move_parts(Piece { lanes: scattered, ..piece }, wave, group)?;
                    scattered
                }
                Located::In { lanes, area, base, offsets } => {
                    let (offsets, data) = (*offsets.lanes(), self.access.register);
                    let site = (self.access.site.address, self.access.site.ordinal);
                    let single = Touch::single(direction, area, base, bytes);
                    let mut touch = Touch { offsets, lanes, half, data, at, site, ..single };
                    admit(wave, group, &mut touch)?;
                    match &self.access.update {
                        Some(update) => self.update(update, &touch, wave, group)?,
                        None => self.move_admitted(&touch, wave, group)?,
                    }
                    lanes
                }
            };
        }
        Ok(())
    }

    fn move_admitted(
        &mut self,
        touch: &Touch,
        wave: &mut Wave,
        group: &mut Group<'_>,
    ) -> Result<(), Stopped> {
        let Touch { direction, at, bytes, misses, .. } = *touch;
        if direction == Direction::Write && group.log.is_some() && touch.area != Area::Scratch {
            let view = group.view(&mut wave.scratch, touch.area);
            let unchanged = unchanged_lanes(view, touch, &self.data[at as usize / 4..]);
            group.log.iter_mut().filter_map(|log| log.last_mut()).for_each(|own| own.unchanged = unchanged);
        }
        move_bytes(
            group.view(&mut wave.scratch, touch.area),
            touch,
            direction,
            &mut self.data[at as usize / 4..],
        );
        // If an access runs past the end of LDS, a load still gets the whole dwords that are inside, and a
        // store writes every byte that is inside.
        let smallest = if direction == Direction::Read { 4 } else { 1 };
        if misses != 0 && group.lds_checks_parts && !group.forgives && bytes > smallest {
            self.move_parts(Piece { lanes: misses, at, bytes }, wave, group)?;
        }
        Ok(())
    }

    /// Moves a piece dword by dword, or if it is no more than one, byte by byte.
    fn move_parts(&mut self, piece: Piece, wave: &mut Wave, group: &mut Group<'_>) -> Result<(), Stopped> {
        let bytes = if piece.bytes > 4 { 4 } else { 1 };
        let mut starts = (piece.at..piece.at + piece.bytes).step_by(bytes as usize);
        starts.try_for_each(|at| self.move_piece(Piece { at, bytes, ..piece }, wave, group))
    }

    fn update(
        &mut self,
        update: &Update,
        touch: &Touch,
        wave: &mut Wave,
        group: &mut Group<'_>,
    ) -> Result<(), Stopped> {
        let (words, operands) = (touch.bytes as usize / 4, self.data);
        let operand = |first: usize, lane: usize| {
            join(
                operands[first].lanes()[lane],
                if words == 2 { operands[first + 1].lanes()[lane] } else { 0 },
            )
        };
        let (mut values, view) =
            (vec![0; update.function.value_count()], group.view(&mut wave.scratch, touch.area));
        set_bits(touch.misses.into())
            .for_each(|lane| self.data.iter_mut().for_each(|row| row.lanes_mut()[lane % LANES] = 0));
        let mut rest = touch.lanes;
        while rest != 0 {
            // Neighbouring lanes with the same address are combined, so that a reduction costs one host
            // atomic.
            let leader = rest.trailing_zeros() as usize;
            let same = set_bits(rest.into())
                .take_while(|&lane| touch.offsets[lane % LANES] == touch.offsets[leader]);
            let run = same.fold(0u32, |run, lane| run | 1 << lane);
            let changed = view.update(touch.offset(leader), touch.bytes as usize, |old| {
                set_bits(run.into()).map(|lane| lane % LANES).fold(old, |value, lane| {
                    (self.data[0].lanes_mut()[lane], self.data[1].lanes_mut()[lane]) =
                        (value as u32, (value >> 32) as u32);
                    update.apply(
                        [value, operand(0, lane), operand(words, lane)],
                        touch.area == Area::Lds,
                        &mut values,
                    )
                })
            });
            if changed.is_none() {
                return Err(group
                    .fail(misaligned(touch.offset(leader), touch.bytes), Some(touch.half * LANES + leader)));
            }
            rest &= !run;
        }
        Ok(())
    }
}

/// For each dword of a store that is about to happen, the lanes in which memory has its value already.
fn unchanged_lanes(view: View<'_>, touch: &Touch, data: &[Row]) -> [u32; 4] {
    let (mut old, mut unchanged) = ([Row::splat(0); 4], [0; 4]);
    move_bytes(view, touch, Direction::Read, &mut old);
    let stored = u32::MAX >> (32 - 8 * touch.bytes.min(4)) << (touch.at % 4 * 8);
    for ((lanes, old), new) in unchanged.iter_mut().zip(&old).zip(data).take(touch.bytes.div_ceil(4) as usize)
    {
        *lanes = mask_of(|lane| (old.lanes()[lane] ^ new.lanes()[lane]) & stored == 0);
    }
    unchanged
}

/// Calls a function that is generic over an element's size.
macro_rules! sized {
    ($bytes:expr, $view:ident.$function:ident($($argument:expr),*)) => {
        match $bytes {
            1 => $view.$function::<1>($($argument),*),
            2 => $view.$function::<2>($($argument),*),
            4 => $view.$function::<4>($($argument),*),
            8 => $view.$function::<8>($($argument),*),
            12 => $view.$function::<12>($($argument),*),
            _ => $view.$function::<16>($($argument),*),
        }
    };
}

/// Moves the admitted lanes of `touch` between a view and rows. A piece that starts inside a dword is one byte.
pub fn move_bytes(view: View<'_>, touch: &Touch, direction: Direction, data: &mut [Row]) -> Option<()> {
    let (&Touch { base, ref offsets, lanes, bytes, .. }, shift) = (touch, touch.at % 4 * 8);
    match (direction, shift) {
        (Direction::Read, 0) => sized!(bytes, view.gather(base, offsets, lanes, data)),
        (Direction::Read, _) => {
            let mut byte = [Row::splat(0)];
            view.gather::<1>(base, offsets, lanes, &mut byte)?;
            data[0] = Row::from_fn(|lane| data[0].lanes()[lane] | byte[0].lanes()[lane] << shift);
            Some(())
        }
        (_, 0) => sized!(bytes, view.scatter(base, offsets, lanes, data)),
        _ => {
            view.scatter::<1>(base, offsets, lanes, &[Row::new(data[0].lanes().map(|value| value >> shift))])
        }
    }
}
