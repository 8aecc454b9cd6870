//! Launches on several devices at once.

use std::collections::BTreeSet;
use std::sync::Arc;

use isakit_emu::{MemoryKind, MultiGrid};

use crate::dispatch::{Dispatch, Form, Parameters, Request};
use crate::ffi::{Address, Dim3, In};
use crate::gpu;
use crate::handles::Handle;
use crate::memory::Record;
use crate::status::{Code, Status, ensure, valid};
use crate::stream::Stream;

/// Without these flags, the kernels wait for the earlier work of all the streams, and later work waits for all the kernels.
const NO_WAIT_BEFORE: u32 = 1;
const NO_WAIT_AFTER: u32 = 2;

/// `hipLaunchParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Part {
    function: Address,
    grid: Dim3,
    block: Dim3,
    parameters: Parameters,
    lds_bytes: usize,
    stream: Handle,
}

/// `hipFunctionLaunchParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ModulePart {
    function: Handle,
    grid: Dim3,
    block: Dim3,
    lds_bytes: u32,
    stream: Handle,
    parameters: Parameters,
}

impl Part {
    fn items(&self) -> u64 {
        self.grid.0.into_iter().chain(self.block.0).map(u64::from).fold(1, u64::saturating_mul)
    }
}

fn list<T: Copy>(parts: In<T>, count: u32) -> Status<Vec<T>> {
    valid((1..=gpu::all()?.len()).contains(&(count as usize)))?;
    parts.list(count as usize)
}

fn launch(parts: &[Part], flags: u32, is_cooperative: bool) -> Status {
    valid(flags <= NO_WAIT_BEFORE | NO_WAIT_AFTER)?;
    let streams = parts.iter().map(|part| Stream::get(part.stream)).collect::<Status<Vec<_>>>()?;
    let devices = BTreeSet::from_iter(streams.iter().map(|stream| stream.gpu.ordinal));
    ensure(devices.len() == parts.len(), Code::InvalidDevice)?;
    let barrier = Arc::new(Record::allocate(streams[0].gpu, MemoryKind::Pinned, 8, 0)?);
    let items = |parts: &[Part]| parts.iter().map(Part::items).fold(0, u64::saturating_add);

    // No kernel starts until all the launches are known to be valid, because each waits for the others.
    let mut dispatches = Vec::new();
    for (index, (part, stream)) in parts.iter().zip(&streams).enumerate() {
        let multi_grid = is_cooperative.then(|| MultiGrid {
            barrier: barrier.buffer,
            index: index as u32,
            count: parts.len() as u32,
            items_before: items(&parts[..index]),
            all_items: items(parts),
        });
        let request = Request::new(part.function, part.grid, part.block, part.lds_bytes, part.parameters);
        dispatches.push(Dispatch::on(
            stream.gpu,
            &request,
            Form { is_cooperative, multi_grid, ..Form::default() },
        )?);
        stream.prepare()?;
    }
    let meet_unless = |flag: u32| {
        for reached in
            Vec::from_iter(streams.iter().filter(|_| flags & flag == 0).map(|one| one.queue.record()))
        {
            streams.iter().for_each(|stream| stream.queue.wait(&reached));
        }
    };
    meet_unless(NO_WAIT_BEFORE);
    for (dispatch, stream) in dispatches.iter().zip(&streams) {
        dispatch.enqueue(&stream.queue)?;
        let barrier = barrier.clone();
        stream.queue.call(move || drop(barrier));
    }
    meet_unless(NO_WAIT_AFTER);
    Ok(())
}

entries!(
    fn hipExtLaunchMultiKernelMultiDevice(parts: In<Part>, count: u32, flags: u32) -> Status {
        launch(&list(parts, count)?, flags, false)
    }

    fn hipLaunchCooperativeKernelMultiDevice(parts: In<Part>, count: u32, flags: u32) -> Status {
        launch(&list(parts, count)?, flags, true)
    }

    fn hipModuleLaunchCooperativeKernelMultiDevice(parts: In<ModulePart>, count: u32, flags: u32) -> Status {
        let convert = |ModulePart { function, grid, block, lds_bytes, stream, parameters }| Part {
            function,
            grid,
            block,
            parameters,
            lds_bytes: lds_bytes as usize,
            stream,
        };
        launch(&Vec::from_iter(list(parts, count)?.into_iter().map(convert)), flags, true)
    }
);
