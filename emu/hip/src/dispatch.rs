//! A kernel with its shape and a copy of its arguments, and how many of its workgroups fit a device.

use std::sync::{Arc, OnceLock};

use isakit_emu::{Kernel, Launch, MultiGrid};
use isakit_hsaco::KernelMetadata;

use crate::binary::{self, Function};
use crate::ffi::{Address, Dim3, In};
use crate::gpu::Gpu;
use crate::handles::lock;
use crate::properties::{self, MAX_BLOCK};
use crate::queue::Queue;
use crate::status::{Code, Status, ensure, valid};
use crate::stream::{NON_BLOCKING, Stream};
use crate::{check, report};

/// The keys of a launch's `extra` list.
const BUFFER_POINTER: Address = 1;
const BUFFER_SIZE: Address = 2;
const END: Address = 3;

/// An array of pointers, one to each argument.
pub type Parameters = In<In<u8>>;

/// `hipKernelNodeParams`, which every launch is turned into.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Request {
    pub block: Dim3,
    /// Keys and values that give the arguments as one buffer, in place of `parameters`.
    pub extra: In<In<u8>>,
    /// A handle, or the address of a stand-in.
    pub function: Address,
    pub grid: Dim3,
    pub parameters: Parameters,
    pub lds_bytes: u32,
}

/// What only some forms of launch can ask for.
#[derive(Clone, Copy, Default)]
pub struct Form {
    pub is_cooperative: bool,
    /// The grid is counted in work-items, and not in workgroups.
    pub counts_items: bool,
    pub multi_grid: Option<MultiGrid>,
    pub cluster: Option<[u32; 3]>,
}

pub struct Dispatch {
    pub function: Arc<Function>,
    pub form: Form,
    /// The request without its pointers to the arguments, which were only valid during the call.
    request: Request,
    arguments: Vec<u8>,
    /// A pointer to each argument. These are made when a program first asks for them.
    pointers: OnceLock<Vec<In<u8>>>,
    launch: Launch,
}

impl Request {
    pub fn new(function: Address, grid: Dim3, block: Dim3, lds_bytes: usize, parameters: Parameters) -> Self {
        let lds_bytes = lds_bytes.try_into().unwrap_or(u32::MAX);
        Self { block, extra: In::NULL, function, grid, parameters, lds_bytes }
    }

    /// The explicit arguments, as the kernel wants them laid out.
    fn arguments(&self, kernel: &Kernel) -> Status<Vec<u8>> {
        valid(self.parameters.is_null() || self.extra.is_null())?;
        if !self.extra.is_null() {
            return self.argument_buffer(kernel);
        }
        let size = declared_size(kernel);
        valid(size <= metadata(kernel, |all| all.kernarg_segment_size) as usize)?;
        let mut bytes = vec![0; size];
        for (index, parameter) in kernel.parameters().enumerate() {
            self.parameters
                .at(index)?
                .copy_to(&mut bytes[parameter.offset as usize..][..parameter.size as usize])?;
        }
        Ok(bytes)
    }

    fn argument_buffer(&self, kernel: &Kernel) -> Status<Vec<u8>> {
        let (mut buffer, mut size) = (In::NULL, None);
        for index in (0..).step_by(2) {
            match self.extra.at(index)?.address() {
                BUFFER_POINTER => buffer = self.extra.at(index + 1)?,
                BUFFER_SIZE => size = Some(self.extra.at(index + 1)?.cast::<usize>().get()?),
                0 | END => break,
                _ => return Err(Code::InvalidValue),
            }
        }
        // Callers pad the buffer, or state its size as an `int`. AMD's runtime takes the size from the
        // metadata.
        let size = size.ok_or(Code::InvalidValue)? as u32 as usize;
        let has_metadata = kernel.info().metadata.as_ref().is_some_and(|all| !all.args.is_empty());
        buffer.list(if has_metadata { size.min(declared_size(kernel)) } else { size })
    }
}

impl Dispatch {
    /// A dispatch for the streams of one device.
    pub fn on(gpu: &'static Gpu, request: &Request, form: Form) -> Status<Arc<Self>> {
        gpu.healthy()?;
        let function = binary::function(gpu, request.function)?;
        ensure(function.gpu.ordinal == gpu.ordinal, Code::InvalidHandle)?;
        Self::new(function, request, form)
    }

    pub fn new(function: Arc<Function>, request: &Request, form: Form) -> Status<Arc<Self>> {
        let (Function { gpu, kernel, .. }, Dim3(grid), Dim3(block)) =
            (&*function, request.grid, request.block);
        let count = |sizes: [u32; 3]| sizes.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let fits = |axis: usize| form.counts_items || grid[axis].checked_mul(block[axis]).is_some();
        let is_sound = count(grid) > 0 && (1..=MAX_BLOCK.into()).contains(&count(block)) && (0..3).all(fits);
        ensure(is_sound, Code::InvalidConfiguration)?;
        ensure(count(block) <= function.max_block().into(), Code::LaunchFailure)?;
        valid(request.lds_bytes <= function.max_dynamic_lds())?;
        if form.is_cooperative {
            let each = function.occupancy(count(block) as u32, request.lds_bytes as usize);
            let resident = each * properties::multiprocessors(gpu);
            ensure(count(grid) <= resident.into(), Code::CooperativeLaunchTooLarge)?;
        }
        let arguments = request.arguments(kernel)?;
        let launch = if form.counts_items { Launch::of_items(grid, block) } else { Launch::new(grid, block) };
        let launch = launch.raw_arguments(arguments.clone()).dynamic_lds(request.lds_bytes);
        let launch = check::apply(launch.cooperative(form.is_cooperative));
        let launch = form.cluster.into_iter().fold(launch, Launch::cluster);
        let launch = form.multi_grid.into_iter().fold(launch, Launch::multi_grid);
        let launch = lock(&gpu.settings).stack_bytes.into_iter().fold(launch, Launch::stack);
        let request = Request { extra: In::NULL, parameters: In::NULL, ..*request };
        Ok(Arc::new(Self { function, form, request, arguments, pointers: OnceLock::new(), launch }))
    }

    /// The request that it was made from. The pointers in it are valid for as long as the dispatch lives.
    pub fn request(&self) -> Request {
        let place = |offset: u32| In::lend(self.arguments.get(offset as usize..).unwrap_or_default());
        let pointers =
            || self.function.kernel.parameters().map(|parameter| place(parameter.offset)).collect();
        Request { parameters: In::lend(self.pointers.get_or_init(pointers)), ..self.request }
    }

    pub fn enqueue(&self, queue: &Queue) -> Status {
        let gpu = self.function.gpu;
        if gpu.ordinal != queue.gpu.ordinal {
            // A graph can have kernels on several devices.
            let detour = Stream::create(gpu, NON_BLOCKING, 0);
            detour.queue.wait(&queue.record());
            let outcome = detour.prepare().and_then(|()| self.enqueue(&detour.queue));
            queue.wait(&detour.queue.record());
            detour.destroy();
            return outcome;
        }
        queue
            .launch(&self.function.kernel, &self.launch)
            .map_err(|error| report::explain("launch a kernel", &error))?;
        // A fault that occurred after the stream was prepared did not cancel this launch, so cancel it now.
        gpu.healthy().unwrap_or_else(|_| queue.cancel());
        Ok(())
    }
}

/// Where a kernel's explicit arguments end.
pub fn declared_size(kernel: &Kernel) -> usize {
    kernel.parameters().map(|one| one.offset as usize + one.size as usize).max().unwrap_or(0)
}

/// Reads a number from a kernel's metadata, or gives 0 if there is no metadata.
fn metadata(kernel: &Kernel, number: impl FnOnce(&KernelMetadata) -> u32) -> u32 {
    kernel.info().metadata.as_ref().map_or(0, number)
}

impl Function {
    /// The most work-items in a workgroup, which `__launch_bounds__` can lower.
    pub fn max_block(&self) -> u32 {
        Some(metadata(&self.kernel, |all| all.max_flat_workgroup_size))
            .filter(|&most| most > 0)
            .unwrap_or(MAX_BLOCK)
    }

    pub fn static_lds(&self) -> u32 {
        self.kernel.info().descriptor.get(isakit_hsaco::DescriptorField::GroupSegmentFixedSize)
    }

    pub fn max_dynamic_lds(&self) -> u32 {
        self.gpu.processor.quantities.lds_bytes.saturating_sub(self.static_lds())
    }

    pub fn scratch_bytes(&self) -> u32 {
        self.kernel.info().descriptor.get(isakit_hsaco::DescriptorField::PrivateSegmentFixedSize)
    }

    /// The vector registers of a work-item.
    pub fn registers(&self) -> u32 {
        let granted = self.kernel.info().descriptor.vgpr_count(self.kernel.target());
        self.kernel.info().metadata.as_ref().map_or(granted, |all| all.vgpr_count)
    }

    /// How many workgroups of this size a multiprocessor holds at once.
    pub fn occupancy(&self, block: u32, dynamic_lds: usize) -> u32 {
        let (quantities, wave_size) = (self.gpu.processor.quantities, self.kernel.wave_size());
        // A wave of twice the usual lanes takes two of the SIMD's registers for each of its own.
        let registers = self.registers().max(1) * (wave_size / properties::wave_size(self.gpu)).max(1);
        let by_registers = quantities.simd_registers / registers.next_multiple_of(quantities.register_block);
        let by_waves =
            properties::SIMDS * by_registers.min(quantities.simd_waves) / block.div_ceil(wave_size);
        let lds = dynamic_lds.saturating_add(self.static_lds() as usize);
        let by_lds = (quantities.lds_bytes as usize).checked_div(lds).map_or(u32::MAX, |count| count as u32);
        if block > MAX_BLOCK { 0 } else { by_waves.min(by_lds) }
    }
}
