//! What a stream can be asked to do, and a node of a graph can hold.

use std::sync::Arc;

use crate::check;
use crate::dispatch::Dispatch;
use crate::event::Event;
use crate::ffi::Address;
use crate::handles::Handle;
use crate::memory::{self, GraphMemory};
use crate::queue::Queue;
use crate::release::Release;
use crate::status::{Code, Status};
use crate::transfer::{Fill, Transfer};

/// `hipHostNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HostCall {
    pub function: Option<extern "C" fn(Address)>,
    pub data: Address,
}

#[derive(Clone)]
pub enum Operation {
    Kernel(Arc<Dispatch>),
    Copy(Transfer),
    Fill(Fill),
    Host(HostCall),
    /// A graph that the node owns. Instantiating puts its operations in the node's place.
    Child(Handle),
    Empty,
    /// An event and its handle. The handle is 0 where a program cannot ask for it.
    Wait(Handle, Arc<Event>),
    Record(Handle, Arc<Event>),
    Allocate(Arc<GraphMemory>),
    Free(Address),
}

impl Operation {
    /// Its `hipGraphNodeType`. HIP 5.2 counts from 1.
    pub fn node_type(&self) -> u32 {
        let number = match self {
            Self::Kernel(_) => 0,
            Self::Copy(_) => 1,
            Self::Fill(_) => 2,
            Self::Host(_) => 3,
            Self::Child(_) => 4,
            Self::Empty => 5,
            Self::Wait(..) => 6,
            Self::Record(..) => 7,
            Self::Allocate(_) => return 10,
            Self::Free(_) => return 11,
        };
        number + u32::from(Release::current() == Release::Five)
    }

    /// Puts it on a stream's queue. What is left of a device's work after a fault is skipped.
    pub fn enqueue(&self, queue: &Queue) -> Status {
        let gpu = queue.gpu;
        match self {
            Self::Kernel(dispatch) => dispatch.enqueue(queue)?,
            Self::Copy(transfer) => {
                let checked = transfer.check()?;
                queue.work(move |operation| gpu.healthy().map(|()| checked.run(operation)).unwrap_or(()));
            }
            Self::Fill(fill) => {
                let checked = fill.check()?;
                queue.work(move |operation| gpu.healthy().map(|()| checked.run(operation)).unwrap_or(()));
            }
            &Self::Host(HostCall { function, data }) => {
                let function = function.ok_or(Code::InvalidValue)?;
                queue.meet_host(move || gpu.healthy().map(|()| function(data)).unwrap_or(()));
            }
            Self::Child(_) | Self::Empty => {}
            Self::Wait(_, event) => event.queued()?.iter().for_each(|event| queue.wait(event)),
            Self::Record(_, event) => event.record_on_queue(queue),
            Self::Allocate(memory) => {
                memory.lend();
                if check::tracker().is_some() {
                    let address = memory.address;
                    queue.work(move |operation| operation.iter().for_each(|one| one.allocate(address)));
                }
            }
            &Self::Free(address) => {
                let claim =
                    memory::claim(address, memory::ON_DEVICE).inspect_err(|_| check::refuse_free(address))?;
                queue.work(move |operation| {
                    operation.iter().for_each(|one| one.free(address));
                    drop(claim);
                });
            }
        }
        Ok(())
    }
}
