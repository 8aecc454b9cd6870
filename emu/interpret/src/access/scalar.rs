//! An access that happens once for the wave.

use isakit_emu_ir::Access;
use isakit_emu_machine::group::{Group, Stopped};
use isakit_emu_machine::touch::{Direction, Touch};
use isakit_emu_machine::wave::Wave;

use super::place::area_of;
use super::{AT, DATA, admit, misaligned};
use crate::inputs::{Inputs, Outputs};

pub(super) fn run(
    access: &Access,
    inputs: Inputs<'_>,
    mut outputs: Outputs<'_>,
    wave: &mut Wave,
    group: &mut Group<'_>,
) -> Result<(), Stopped> {
    let address = inputs
        .pair(AT.low, 0)
        .wrapping_add(inputs.word(AT.index, 0).into())
        .wrapping_add_signed(access.offset.into());
    let (direction, mut bytes) = (access.direction, inputs.word(AT.length, 0).min(access.bytes));
    let mut data: [u32; 16] =
        std::array::from_fn(
            |word| if DATA + word < inputs.count() { inputs.word(DATA + word, 0) } else { 0 },
        );
    let (area, start, _) = area_of(address, group.memory);
    let base = address.wrapping_sub(start);
    // Compilers widen a load to a whole dword, and to the next power of two if that adds less than its alignment.
    // What they add may overhang the end of a buffer.
    let (left, size) = (group.view(&mut wave.scratch, area).size().saturating_sub(base), u64::from(bytes));
    let alignment = if size.is_power_of_two() { 1u64 << (base | size).trailing_zeros() } else { 4 };
    if direction == Direction::Read
        && left > 0
        && (1..alignment.min(size / 2).max(4)).contains(&size.saturating_sub(left))
    {
        bytes = left as u32;
    }
    let (lanes, site) = ((bytes > 0).into(), (access.site.address, access.site.ordinal));
    let mut touch = Touch { lanes, site, ..Touch::single(direction, area, base, bytes) };
    if bytes > 0 {
        admit(wave, group, &mut touch)
            .inspect_err(|_| group.fault.iter_mut().for_each(|(_, lane)| *lane = None))?;
    }
    let (view, present) = (group.view(&mut wave.scratch, area), (bytes * touch.lanes) as usize);
    match &access.update {
        None if direction == Direction::Read => {
            _ = view.read(base, &mut bytemuck::cast_slice_mut(&mut data)[..present])
        }
        None => _ = view.write(base, &bytemuck::cast_slice(&data)[..present]),
        Some(update) => {
            let (words, mut old, mut values) = (access.words(), 0, vec![0; update.function.value_count()]);
            let [first, second] = [0, words].map(|at| {
                (u64::from(data[at]) | u64::from(data[at + 1]) << 32) & u64::MAX >> (64 - 32 * words)
            });
            let change = |value| {
                old = value;
                update.apply([value, first, second], false, &mut values)
            };
            if present == access.bytes as usize && view.update(base, present, change).is_none() {
                return Err(group.fail(misaligned(base, access.bytes), None));
            }
            (data[0], data[1]) = (old as u32, (old >> 32) as u32);
        }
    }
    (0..outputs.count()).for_each(|word| outputs.set(word, 0, data[word]));
    Ok(())
}
