//! Streams, and the host functions and waits on values that run in them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use isakit_emu::Allocation;
use isakit_emu::tracking::{Timeline, Usage};

use crate::event::EVENTS;
use crate::ffi::{self, Address, Out};
use crate::handles::Handle;
use crate::operation::{HostCall, Operation};
use crate::status::{Code, Status, ensure, valid};
use crate::stream::{NON_BLOCKING, STREAMS, Stream};
use crate::{gpu, memory};

/// A lower number is a higher priority. Every stream runs as soon as it can.
const PRIORITIES: [i32; 2] = [1, -1];
const POLLING: Duration = Duration::from_micros(50);

/// A number in memory that a stream writes, or waits on while others write it.
struct Word {
    address: Address,
    is_wide: bool,
    _pages: Allocation,
}

#[allow(unsafe_code, reason = "a device address is a host address")]
impl Word {
    fn at(address: Address, size: u64) -> Status<Self> {
        let (pages, _) = memory::find(address)?;
        let end = pages.buffer.address() + pages.buffer.len();
        valid(address.is_multiple_of(size) && address + size <= end && pages.is_writable)?;
        Ok(Self { address, is_wide: size == 8, _pages: pages })
    }

    fn size(&self) -> u64 {
        if self.is_wide { 8 } else { 4 }
    }

    fn load(&self) -> u64 {
        // SAFETY: It is aligned, and in an allocation that is held.
        unsafe {
            match self.is_wide {
                true => AtomicU64::from_ptr(self.address as *mut u64).load(Ordering::Acquire),
                false => AtomicU32::from_ptr(self.address as *mut u32).load(Ordering::Acquire).into(),
            }
        }
    }

    fn store(&self, value: u64) {
        // SAFETY: As for `load`.
        unsafe {
            match self.is_wide {
                true => AtomicU64::from_ptr(self.address as *mut u64).store(value, Ordering::Release),
                false => AtomicU32::from_ptr(self.address as *mut u32).store(value as u32, Ordering::Release),
            }
        }
    }
}

/// Returns the stream, prepared for work that cannot be captured into a graph.
fn prepared(stream: Handle) -> Status<Arc<Stream>> {
    let stream = Stream::get(stream)?;
    stream.prepare().map(|()| stream)
}

fn write_value(stream: Handle, word: Word, value: u64) -> Status {
    let queue = &prepared(stream)?.queue;
    queue.work(move |operation| {
        operation.iter().for_each(|operation| operation.fill(Usage::Atomic, word.address, word.size()));
        word.store(value);
    });
    Ok(())
}

fn wait_value(stream: Handle, word: Word, value: u64, test: u32, mask: u64) -> Status {
    let is_met: fn(u64, u64, u64) -> bool = match test {
        0 => |found, value, mask| found & mask >= value,
        1 => |found, value, mask| found & mask == value,
        2 => |found, value, mask| found & value & mask != 0,
        3 => |found, value, mask| !(found | value) & mask != 0,
        _ => return Err(Code::InvalidValue),
    };
    let stream = prepared(stream)?;
    let gpu = stream.gpu;
    stream.queue.work(move |operation| {
        while !is_met(word.load(), value, mask) && gpu.healthy().is_ok() {
            std::thread::sleep(POLLING);
        }
        operation.iter().for_each(|operation| operation.await_value(word.address, word.size()));
    });
    // Any of the host's threads may have stored the value.
    stream.queue.follow(Timeline::follow_host);
    Ok(())
}

export!("hipGetStreamDeviceId", (stream: Handle) -> i32 {
    ffi::guard(|| Stream::get(stream)).map_or(-1, |stream| stream.gpu.ordinal as i32)
});

entries!(
    fn hipStreamCreate(stream: Out<Handle>) -> Status {
        hipStreamCreateWithPriority(stream, 0, 0)
    }

    fn hipStreamCreateWithFlags(stream: Out<Handle>, flags: u32) -> Status {
        hipStreamCreateWithPriority(stream, flags, 0)
    }

    fn hipStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32) -> Status {
        valid(flags <= NON_BLOCKING && !stream.is_null())?;
        stream.set(STREAMS.add(Stream::create(
            gpu::current()?,
            flags,
            priority.clamp(PRIORITIES[1], PRIORITIES[0]),
        )))
    }

    fn hipDeviceGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) -> Status {
        least.offer(PRIORITIES[0]);
        greatest.offer(PRIORITIES[1]);
        Ok(())
    }

    fn hipStreamDestroy(stream: Handle) -> Status {
        let stream = STREAMS.remove(stream)?;
        if let Ok(graph) = crate::capture::end(&stream) {
            crate::graph::table().destroy(graph)?;
        }
        stream.destroy();
        Ok(())
    }

    #[variant(spt)]
    fn hipStreamGetFlags(stream: Handle, flags: Out<u32>) -> Status {
        flags.set(Stream::get(stream)?.flags)
    }

    #[variant(spt)]
    fn hipStreamGetPriority(stream: Handle, priority: Out<i32>) -> Status {
        priority.set(Stream::get(stream)?.priority)
    }

    fn hipStreamGetDevice(stream: Handle, device: Out<i32>) -> Status {
        device.set(Stream::get(stream)?.gpu.ordinal as i32)
    }

    fn hipStreamGetId(stream: Handle, id: Out<u64>) -> Status {
        id.set(Stream::get(stream)?.id)
    }

    #[variant(spt)]
    fn hipStreamQuery(stream: Handle) -> Status {
        Stream::get(stream)?.query()
    }

    #[variant(spt)]
    fn hipStreamSynchronize(stream: Handle) -> Status {
        Stream::get(stream)?.synchronize()
    }

    /// With the flag, a capture gets a node that waits for the event's latest record at each launch.
    #[variant(spt)]
    fn hipStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> Status {
        let (stream, found) = (Stream::get(stream)?, EVENTS.get(event)?);
        match flags {
            0 => found.hold(&stream),
            1 => stream.submit(Operation::Wait(event, found)),
            _ => Err(Code::InvalidValue),
        }
    }

    #[variant(spt)]
    fn hipLaunchHostFunc(stream: Handle, function: Option<extern "C" fn(Address)>, data: Address) -> Status {
        valid(function.is_some())?;
        Stream::get(stream)?.submit(Operation::Host(HostCall { function, data }))
    }

    /// Unlike a host function, it is also called after a fault, and told of it.
    #[variant(spt)]
    fn hipStreamAddCallback(
        stream: Handle,
        callback: Option<extern "C" fn(Handle, i32, Address)>,
        data: Address,
        flags: u32,
    ) -> Status {
        let callback = callback.ok_or(Code::InvalidValue)?;
        ensure(flags == 0, Code::InvalidValue)?;
        let found = prepared(stream)?;
        let gpu = found.gpu;
        found
            .queue
            .meet_host(move || callback(stream, gpu.healthy().err().unwrap_or(Code::Success) as i32, data));
        Ok(())
    }

    fn hipStreamWriteValue32(stream: Handle, address: Address, value: u32, _flags: u32) -> Status {
        write_value(stream, Word::at(address, 4)?, value.into())
    }

    fn hipStreamWriteValue64(stream: Handle, address: Address, value: u64, _flags: u32) -> Status {
        write_value(stream, Word::at(address, 8)?, value)
    }

    fn hipStreamWaitValue32(stream: Handle, address: Address, value: u32, test: u32, mask: u32) -> Status {
        wait_value(stream, Word::at(address, 4)?, value.into(), test, mask.into())
    }

    fn hipStreamWaitValue64(stream: Handle, address: Address, value: u64, test: u32, mask: u64) -> Status {
        wait_value(stream, Word::at(address, 8)?, value, test, mask)
    }
);
