//! Checks an access against the bounds of its memory.

use isakit_emu_machine::fault::Cause;
use isakit_emu_machine::group::{Group, Stopped};
use isakit_emu_machine::memory::{Area, Blame, NO_SLOT};
use isakit_emu_machine::simd::{LANES, set_bits};
use isakit_emu_machine::touch::{Direction, Touch};
use isakit_emu_machine::wave::Wave;

const SCRATCH_GROWTH: usize = 4096;

/// Describes how an access is out of bounds.
#[cold]
pub fn describe_miss(wave: &Wave, group: &Group<'_>, touch: &Touch) -> String {
    let offset = touch.offset(touch.misses.trailing_zeros() as usize);
    let verb = match touch.direction {
        Direction::Read => "read",
        Direction::Write => "write",
        Direction::Update => "atomic",
    };
    let blame;
    let (name, size, offset) = match touch.area {
        Area::Lds if group.lds.is_empty() => {
            return format!(
                "{}-byte {verb} at offset {} of LDS, but the kernel was given none; \
                 give it dynamic LDS, as with --arg lds:BYTES",
                touch.bytes, offset as i32
            );
        }
        Area::Lds => ("LDS", group.lds.len() as u64, i64::from(offset as i32)),
        Area::Scratch => {
            let lanes = wave.lanes() as u64;
            ("scratch", group.scratch_limit as u64 / lanes, (offset / (4 * lanes) * 4 + offset % 4) as i64)
        }
        Area::Global(slot) => {
            blame = group.memory.blame(slot, offset);
            let Some(blame) = &blame else {
                let address = group.memory.extent(slot).0.wrapping_add(offset);
                return format!("{}-byte {verb} at {address:#x}, which is in no buffer", touch.bytes);
            };
            let Blame { name, size, offset } = blame;
            if u64::try_from(*offset).is_ok_and(|start| start + u64::from(touch.bytes) <= *size) {
                let why = if slot == NO_SLOT {
                    "belongs to a device that is no peer"
                } else {
                    "is read-only there"
                };
                return format!("{}-byte {verb} at offset {offset} of {name}, which {why}", touch.bytes);
            }
            (&**name, *size, *offset)
        }
    };
    let bytes = |count: i128| format!("{count} byte{}", if count == 1 { "" } else { "s" });
    let (start, size) = (i128::from(offset), i128::from(size));
    let distance = match start < 0 {
        true => format!("starts {} before it", bytes(-start)),
        false => format!("ends {} past its end", bytes(start + i128::from(touch.bytes) - size)),
    };
    format!("{}-byte {verb} at offset {offset} of {name}, which has {}, {distance}", touch.bytes, bytes(size))
}

/// Marks the lanes of `touch` that are out of bounds, after growing scratch as far as it goes.
/// A miss in LDS is no fault, as on the hardware: it reads zero and writes nothing. But a kernel
/// that has no LDS at all was launched wrongly.
pub(crate) fn admit(wave: &mut Wave, group: &mut Group<'_>, touch: &mut Touch) -> Result<(), Stopped> {
    let end = |lane| touch.offset(lane).saturating_add(touch.bytes.into());
    let highest = (0..LANES)
        .map(|lane| if touch.lanes & 1 << lane != 0 { touch.offsets[lane] } else { 0 })
        .fold(0, u32::max);
    let furthest = touch.base.saturating_add(u64::from(highest) + u64::from(touch.bytes));
    let furthest = usize::try_from(furthest).unwrap_or(usize::MAX);
    if touch.area == Area::Scratch && furthest > wave.scratch.len() {
        let wanted = furthest.min(group.scratch_limit).next_multiple_of(SCRATCH_GROWTH);
        wave.scratch.resize(wanted.min(group.scratch_limit), 0);
    }
    if touch.direction != Direction::Read {
        group.memory.before_write(touch.area);
    }
    let view = group.view(&mut wave.scratch, touch.area);
    let size = if touch.direction == Direction::Read { view.size() } else { view.writable_size() };
    if furthest as u64 > size {
        touch.misses = set_bits(touch.lanes.into())
            .filter(|&lane| end(lane) > size)
            .fold(0, |mask, lane| mask | 1 << lane);
        touch.lanes &= !touch.misses;
    }
    if touch.misses != 0 && (touch.area != Area::Lds || size == 0) && !group.forgives {
        let lane = touch.half * LANES + touch.misses.trailing_zeros() as usize;
        return Err(group.fail(Cause::BadAddress(describe_miss(wave, group, touch)), Some(lane)));
    }
    if let Some(log) = &mut group.log {
        log.push(touch.clone());
    }
    Ok(())
}

pub(crate) fn misaligned(offset: u64, bytes: u32) -> Cause {
    Cause::BadAddress(format!("{bytes}-byte atomic at offset {offset}, which is not a multiple of {bytes}"))
}
