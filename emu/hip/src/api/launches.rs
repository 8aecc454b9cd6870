//! Every form of launch on one device.

use super::events::hipEventRecord;
use crate::binary::{self, FUNCTIONS};
use crate::dispatch::{self, Dispatch, Form, Parameters, Request};
use crate::ffi::{Address, Dim3, In, Out};
use crate::handles::Handle;
use crate::operation::Operation;
use crate::report;
use crate::status::{Code, Status, valid};
use crate::stream::Stream;
use crate::thread::Stack;

const COOPERATIVE: Form = Form { is_cooperative: true, counts_items: false, multi_grid: None, cluster: None };

/// What stands between `<<<` and `>>>`, and the arguments that `hipSetupArgument` has added.
pub struct Pending {
    grid: Dim3,
    block: Dim3,
    lds_bytes: usize,
    stream: Handle,
    arguments: Vec<u8>,
}

thread_local! {
    static PENDING: Stack<Pending> = const { Stack::new() };
}

fn pop_pending() -> Status<Pending> {
    PENDING.with(Stack::pop).ok_or(Code::MissingConfiguration)
}

/// `hipLaunchConfig_t`, or with 32 bits for the size of LDS, `HIP_LAUNCH_CONFIG`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Configuration<Size> {
    grid: Dim3,
    block: Dim3,
    lds_bytes: Size,
    stream: Handle,
    attributes: In<Attribute>,
    attribute_count: u32,
}

/// `hipLaunchAttribute`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

impl<Size> Configuration<Size> {
    fn form(&self) -> Status<Form> {
        let mut form = Form::default();
        for Attribute { id, value, .. } in self.attributes.list(self.attribute_count as usize)? {
            match id {
                2 => form.is_cooperative = value[0] != 0,
                4 => form.cluster = Some([value[0], value[1], value[2]]),
                // Hints about caches, waiting, priority and fences.
                1 | 3 | 8..=10 => {}
                _ => return Err(report::unsupported(format_args!("launch attribute {id}"))),
            }
        }
        Ok(form)
    }
}

/// Launches a kernel, and records an event before and after it. Either event may be null.
fn launch_between(request: Request, form: Form, stream: Handle, [start, stop]: [Handle; 2]) -> Status {
    let found = Stream::get(stream)?;
    let dispatch = Dispatch::on(found.gpu, &request, form)?;
    let record = |event| if event == 0 { Ok(()) } else { hipEventRecord(event, stream) };
    record(start)?;
    found.submit(Operation::Kernel(dispatch))?;
    record(stop)
}

fn launch(request: Request, form: Form, stream: Handle) -> Status {
    launch_between(request, form, stream, [0, 0])
}

/// Builds the request for a module's function. Such a function must be named by a handle.
fn in_module(
    function: Handle,
    sizes: [u32; 6],
    lds_bytes: usize,
    arguments: [Parameters; 2],
) -> Status<Request> {
    FUNCTIONS.get(function)?;
    let ([x, y, z, block @ ..], [parameters, extra]) = (sizes, arguments);
    Ok(Request { extra, ..Request::new(function, Dim3([x, y, z]), Dim3(block), lds_bytes, parameters) })
}

entries!(
    fn __hipPushCallConfiguration(grid: Dim3, block: Dim3, lds_bytes: usize, stream: Handle) -> Status {
        PENDING.with(|stack| stack.push(Pending { grid, block, lds_bytes, stream, arguments: Vec::new() }));
        Ok(())
    }

    fn __hipPopCallConfiguration(
        grid: Out<Dim3>,
        block: Out<Dim3>,
        lds_bytes: Out<usize>,
        stream: Out<Handle>,
    ) -> Status {
        let pending = pop_pending()?;
        grid.set(pending.grid)?;
        block.set(pending.block)?;
        lds_bytes.set(pending.lds_bytes)?;
        stream.set(pending.stream)
    }

    fn hipSetupArgument(value: In<u8>, size: usize, offset: usize) -> Status {
        const MOST_ARGUMENT_BYTES: usize = 1 << 20;
        valid(offset.saturating_add(size) <= MOST_ARGUMENT_BYTES)?;
        let (value, mut pending) = (value.list(size)?, pop_pending()?);
        pending.arguments.resize(pending.arguments.len().max(offset + size), 0);
        pending.arguments[offset..offset + size].copy_from_slice(&value);
        PENDING.with(|stack| stack.push(pending));
        Ok(())
    }

    fn hipLaunchByPtr(function: Address) -> Status {
        let Pending { grid, block, lds_bytes, stream, arguments } = pop_pending()?;
        let kernel = binary::function(Stream::get(stream)?.gpu, function)?.kernel.clone();
        valid(dispatch::declared_size(&kernel) <= arguments.len())?;
        let pointers =
            Vec::from_iter(kernel.parameters().map(|one| In::lend(&arguments[one.offset as usize..])));
        hipLaunchKernel(function, grid, block, In::lend(&pointers), lds_bytes, stream)
    }

    #[variant(spt)]
    fn hipLaunchKernel(
        function: Address,
        grid: Dim3,
        block: Dim3,
        parameters: Parameters,
        lds_bytes: usize,
        stream: Handle,
    ) -> Status {
        launch(Request::new(function, grid, block, lds_bytes, parameters), Form::default(), stream)
    }

    /// Its flag allows a kernel to start out of order. That is optional, so the flag is ignored.
    fn hipExtLaunchKernel(
        function: Address,
        grid: Dim3,
        block: Dim3,
        parameters: Parameters,
        lds_bytes: usize,
        stream: Handle,
        start: Handle,
        stop: Handle,
    ) -> Status {
        let request = Request::new(function, grid, block, lds_bytes, parameters);
        launch_between(request, Form::default(), stream, [start, stop])
    }

    #[variant(spt)]
    fn hipLaunchCooperativeKernel(
        function: Address,
        grid: Dim3,
        block: Dim3,
        parameters: Parameters,
        lds_bytes: u32,
        stream: Handle,
    ) -> Status {
        launch(Request::new(function, grid, block, lds_bytes as usize, parameters), COOPERATIVE, stream)
    }

    fn hipLaunchKernelExC(
        configuration: In<Configuration<usize>>,
        function: Address,
        parameters: Parameters,
    ) -> Status {
        let it = configuration.get()?;
        launch(Request::new(function, it.grid, it.block, it.lds_bytes, parameters), it.form()?, it.stream)
    }

    fn hipDrvLaunchKernelEx(
        configuration: In<Configuration<u32>>,
        function: Handle,
        parameters: Parameters,
        extra: Parameters,
    ) -> Status {
        let it = configuration.get()?;
        let request = Request::new(function, it.grid, it.block, it.lds_bytes as usize, parameters);
        launch(Request { extra, ..request }, it.form()?, it.stream)
    }

    fn hipModuleLaunchKernel(
        function: Handle,
        x: u32,
        y: u32,
        z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        lds_bytes: u32,
        stream: Handle,
        parameters: Parameters,
        extra: Parameters,
    ) -> Status {
        let request = in_module(
            function,
            [x, y, z, block_x, block_y, block_z],
            lds_bytes as usize,
            [parameters, extra],
        )?;
        launch(request, Form::default(), stream)
    }

    fn hipModuleLaunchCooperativeKernel(
        function: Handle,
        x: u32,
        y: u32,
        z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        lds_bytes: u32,
        stream: Handle,
        parameters: Parameters,
    ) -> Status {
        let request = in_module(
            function,
            [x, y, z, block_x, block_y, block_z],
            lds_bytes as usize,
            [parameters, In::NULL],
        )?;
        launch(request, COOPERATIVE, stream)
    }

    /// The grid is in work-items.
    fn hipExtModuleLaunchKernel(
        function: Handle,
        x: u32,
        y: u32,
        z: u32,
        block_x: u32,
        block_y: u32,
        block_z: u32,
        lds_bytes: usize,
        stream: Handle,
        parameters: Parameters,
        extra: Parameters,
        start: Handle,
        stop: Handle,
    ) -> Status {
        let request =
            in_module(function, [x, y, z, block_x, block_y, block_z], lds_bytes, [parameters, extra])?;
        launch_between(request, Form { counts_items: true, ..Form::default() }, stream, [start, stop])
    }
);
