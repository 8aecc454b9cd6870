//! Events.

use std::time::Instant;

use crate::event::{EVENTS, Event};
use crate::ffi::Out;
use crate::gpu;
use crate::handles::Handle;
use crate::operation::Operation;
use crate::status::{Code, Status, ensure, valid};
use crate::stream::Stream;

const NO_TIMING: u32 = 2;
/// All valid flags: `NO_TIMING`, and those for how to wait, for sharing between processes, and for fences.
const ALL_FLAGS: u32 = 0xe000_0007;

fn time(event: Handle) -> Status<Instant> {
    let event = EVENTS.get(event)?;
    event.gpu.healthy()?;
    event.queued()?.filter(|_| event.has_timing).ok_or(Code::InvalidHandle)?.time().ok_or(Code::NotReady)
}

entries!(
    fn hipEventCreate(event: Out<Handle>) -> Status {
        hipEventCreateWithFlags(event, 0)
    }

    fn hipEventCreateWithFlags(event: Out<Handle>, flags: u32) -> Status {
        valid(flags & !ALL_FLAGS == 0)?;
        event.require()?.set(EVENTS.add(Event::new(gpu::current()?, flags & NO_TIMING == 0)))
    }

    fn hipEventDestroy(event: Handle) -> Status {
        EVENTS.remove(event).map(drop)
    }

    #[variant(spt)]
    fn hipEventRecord(event: Handle, stream: Handle) -> Status {
        hipEventRecordWithFlags(event, stream, 0)
    }

    /// With the flag, a capture gets a node that records the event at each launch.
    fn hipEventRecordWithFlags(event: Handle, stream: Handle, flags: u32) -> Status {
        let (found, stream) = (EVENTS.get(event)?, Stream::get(stream)?);
        ensure(found.gpu.ordinal == stream.gpu.ordinal, Code::InvalidHandle)?;
        match flags {
            0 => found.record(&stream),
            1 => stream.submit(Operation::Record(event, found)),
            _ => Err(Code::InvalidValue),
        }
    }

    fn hipEventQuery(event: Handle) -> Status {
        let event = EVENTS.get(event)?;
        let is_complete = event.queued()?.is_none_or(|queued| queued.time().is_some());
        event.gpu.healthy().and(ensure(is_complete, Code::NotReady))
    }

    fn hipEventSynchronize(event: Handle) -> Status {
        let event = EVENTS.get(event)?;
        event.queued()?.iter().for_each(|queued| queued.wait());
        event.gpu.healthy()
    }

    /// The time is the emulator's own, on the host's clock.
    fn hipEventElapsedTime(milliseconds: Out<f32>, start: Handle, stop: Handle) -> Status {
        let (start, stop) = (time(start)?, time(stop)?);
        milliseconds.set(((stop - start).as_secs_f32() - (start - stop).as_secs_f32()) * 1e3)
    }
);
