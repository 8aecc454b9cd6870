//! The host's side of hostcalls, by which a wave asks for a service and waits for the answer.
//!
//! A wave pops a packet from a stack of free ones, fills in eight words for each active lane, pushes it on the
//! stack of ready ones, and polls the packet's flag. A link in a stack is a packet's index, with a count in
//! the higher bits, and zero ends the stack.

use std::collections::HashMap;
use std::sync::Mutex;

use super::format::{self, Words};
use super::{Lease, Provided, Stream};
use crate::device::DeviceState;
use crate::launch::Dispatch;
use crate::scheduler::MAX_RESIDENT_WAVES;
use crate::simd::set_bits;
use crate::{Cause, Error, MemoryKind, pool, unpoisoned};

/// The buffer starts with pointers to the headers, the payloads and the doorbell. These are the offsets of
/// the fields after them.
const FREE_STACK: u64 = 24;
const READY_STACK: u64 = 32;
const INDEX_MASK: u64 = 40;
/// The offset of the doorbell. It is a signal with no mailbox, so ringing it raises no interrupt.
const DOORBELL: u64 = 64;
const HEADERS: u64 = 128;

/// A header starts with the link to the next packet. These are the offsets of the fields after it.
const ACTIVE_LANES: u64 = 8;
const SERVICE: u64 = 16;
const IS_PENDING: u64 = 20;
const HEADER_SIZE: u64 = 24;

type Payload = [u64; 8];
const LANE_SIZE: u64 = size_of::<Payload>() as u64;
const PAYLOAD_SIZE: u64 = 64 * LANE_SIZE;

const CALL_FUNCTION: u32 = 1;
const PRINT: u32 = 2;
const DEVICE_MEMORY: u32 = 3;

/// A message takes several calls. The first word of each has these flags, the count of the other words, and an id.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;
const COUNT_SHIFT: u32 = 5;
const ID_SHIFT: u32 = 8;
const MAX_MESSAGE_WORDS: usize = 1 << 24;

pub(super) struct Hostcall {
    memory: Lease,
    packets: u64,
    messages: Mutex<Messages>,
}

/// The messages that have begun and not yet ended, by id.
#[derive(Default)]
struct Messages {
    open: HashMap<u64, Vec<u64>>,
    last_id: u64,
}

impl Hostcall {
    /// How many packets a launch needs. A wave never checks for an empty stack, so there must be one for each
    /// wave that can be resident.
    pub fn packets_for(dispatch: &Dispatch) -> u64 {
        let (launch, waves) = (&dispatch.launch, dispatch.initial.waves.len());
        let resident = (launch.threads.unwrap_or_else(pool::cores).max(1) as u64)
            .saturating_mul((MAX_RESIDENT_WAVES + waves) as u64);
        let all = dispatch.groups.saturating_mul(waves as u64);
        (if launch.cooperative { all } else { all.min(resident) }).clamp(64, 1 << 32).next_power_of_two()
    }

    pub fn new(device: &DeviceState, packets: u64) -> Result<Self, Error> {
        let memory = Lease::new(device, HEADERS + packets * (HEADER_SIZE + PAYLOAD_SIZE))?;
        let hostcall = Self { memory, packets, messages: Mutex::default() };
        let memory = &hostcall.memory;
        memory.set(0, [HEADERS, hostcall.payload(0), DOORBELL].map(|offset| memory.address() + offset));
        memory.set(INDEX_MASK, packets - 1);
        // The link to packet 0 has a count, so that it is not zero.
        memory.set(FREE_STACK, 1u64);
        (1..packets).for_each(|link| memory.set(hostcall.header(link), link + 1));
        Ok(hostcall)
    }

    pub fn address(&self) -> u64 {
        self.memory.address()
    }

    pub fn packets(&self) -> u64 {
        self.packets
    }

    fn header(&self, link: u64) -> u64 {
        HEADERS + link % self.packets * HEADER_SIZE
    }

    fn payload(&self, link: u64) -> u64 {
        HEADERS + self.packets * HEADER_SIZE + link % self.packets * PAYLOAD_SIZE
    }

    pub fn serve(&self, provided: &Provided) -> Result<(), Cause> {
        let (memory, view, mut top) = (&self.memory, self.memory.region.view(), 0);
        if memory.get::<u64>(READY_STACK) == 0 {
            return Ok(());
        }
        let mut messages = unpoisoned(self.messages.lock());
        view.update(READY_STACK, 8, |link| {
            top = link;
            0
        });
        let links = std::iter::successors(Some(top), |&link| Some(memory.get(self.header(link))));
        let links = Vec::from_iter(links.take_while(|&link| link != 0).take(self.packets as usize));
        for &link in links.iter().rev() {
            let header = self.header(link);
            for lane in set_bits(memory.get(header + ACTIVE_LANES)) {
                let place = self.payload(link) + lane as u64 * LANE_SIZE;
                let answer = match (memory.get(header + SERVICE), memory.get::<Payload>(place)) {
                    (PRINT, payload) => messages.extend(payload, provided)?,
                    (DEVICE_MEMORY, [address, size, ..]) => allocate_or_free(&provided.device, address, size),
                    (CALL_FUNCTION, _) => return Err(refusal("a kernel cannot call a function of the host")),
                    (other, _) => {
                        return Err(refusal(format!("there is no hostcall with the number {other}")));
                    }
                };
                memory.set(place, answer);
            }
            view.update(header + IS_PENDING, 4, |flags| flags & !1);
        }
        Ok(())
    }
}

fn refusal(why: impl Into<String>) -> Cause {
    Cause::Service(why.into())
}

impl Messages {
    /// Adds one call's words to a message. Returns the first word for the message's next call or, after its
    /// last call, the result of `printf`.
    fn extend(&mut self, [first, words @ ..]: Payload, provided: &Provided) -> Result<u64, Cause> {
        let mut id = first >> ID_SHIFT;
        if first & BEGINS != 0 {
            self.last_id += 1;
            id = self.last_id;
            self.open.insert(id, Vec::new());
        }
        let message =
            self.open.get_mut(&id).ok_or_else(|| refusal("printf continues a message that has not begun"))?;
        message.extend(&words[..(first >> COUNT_SHIFT) as usize % 8]);
        if message.len() > MAX_MESSAGE_WORDS {
            return Err(refusal("a message of printf is longer than 128 MiB"));
        }
        if first & ENDS == 0 {
            return Ok(id << ID_SHIFT);
        }
        let message = self.open.remove(&id).unwrap_or_default();
        let Some((control, rest)) = message.split_first() else { return Ok(0) };
        let mut words = Words(bytemuck::cast_slice(rest));
        let text = format::format(words.string().unwrap_or_default(), &mut words);
        provided.print(if control & 1 == 0 { Stream::Out } else { Stream::Error }, &text);
        Ok(text.len() as u64)
    }
}

/// Serves the device heap's requests for slabs and large blocks. Returns null if there is no memory.
fn allocate_or_free(device: &DeviceState, address: u64, size: u64) -> u64 {
    if address != 0 {
        device.space.free(address, |kind| kind == MemoryKind::Service);
        return 0;
    }
    device.space.allocate(size, MemoryKind::Service, device.id).map_or(0, |region| region.range.start)
}
