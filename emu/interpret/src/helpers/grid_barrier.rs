//! The barriers of the global wave sync unit (GWS), at which waves of different workgroups meet.
//!
//! Each is a counter and a count of completions. They are kept in the launch's memory and changed atomically, so
//! the checker sees the order that a barrier makes.

use isakit_emu_machine::fault::Cause;
use isakit_emu_machine::group::{Group, Stopped};
use isakit_emu_machine::memory::Area;
use isakit_emu_machine::touch::{Direction, Touch};
use isakit_emu_machine::wave::{Wave, join};

use crate::access::admit;

/// How many barriers the global wave sync unit has. Each takes eight bytes.
pub const GRID_BARRIERS: u32 = 64;

/// Changes a barrier's counter and its completions, and gives what they were.
fn update(
    barrier: u32,
    wave: &mut Wave,
    group: &mut Group<'_>,
    change: impl Fn(u32, u32) -> (u32, u32),
) -> Result<(u32, u32), Stopped> {
    let Some(barriers) = group.memory.scope().wave_sync else {
        return Err(group.fail(
            Cause::Service("only a cooperative launch has the global wave sync unit".to_owned()),
            None,
        ));
    };
    let address = barriers + 8 * u64::from(barrier % GRID_BARRIERS);
    let (slot, start) = group.memory.locate(address);
    let base = address - start;
    admit(wave, group, &mut Touch::single(Direction::Update, Area::Global(slot), base, 8))?;
    let mut old = (0, 0);
    group.memory.view(slot).update(base, 8, |value| {
        old = (value as u32, (value >> 32) as u32);
        let (counter, completions) = change(old.0, old.1);
        join(counter, completions)
    });
    Ok(old)
}

/// `counter` is one less than the waves that the barrier is to wait for.
pub(super) fn initialize(
    barrier: u32,
    counter: u32,
    wave: &mut Wave,
    group: &mut Group<'_>,
) -> Result<(), Stopped> {
    update(barrier, wave, group, |_, completions| (counter, completions)).map(drop)
}

/// A wave that finds the counter at zero releases the others, and sets it to `reload`. Any other counts it down.
/// Gives whether the wave must wait and ask again.
pub(super) fn arrive(
    barrier: u32,
    reload: u32,
    wave: &mut Wave,
    group: &mut Group<'_>,
) -> Result<bool, Stopped> {
    let awaited = wave.awaited_grid_barrier.take();
    let (counter, completions) =
        update(barrier, wave, group, |counter, completions| match (awaited, counter) {
            (Some(_), _) => (counter, completions),
            (None, 0) => (reload, completions.wrapping_add(1)),
            (None, _) => (counter - 1, completions),
        })?;
    let is_held = awaited.map_or(counter != 0, |awaited| awaited == completions);
    wave.awaited_grid_barrier = is_held.then_some(completions);
    Ok(is_held)
}
