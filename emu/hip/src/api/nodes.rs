//! Adding each kind of node, and reading and changing its parameters, in a graph or in an executable.

use std::mem::discriminant;

use super::copies::{Driver3d, from_driver_3d, from_symbol, to_symbol};
use super::graphs::executable;
use super::pointers::Location;
use super::pools::PoolProperties;
use crate::dispatch::{Dispatch, Form, Request};
use crate::event::EVENTS;
use crate::ffi::{Address, In, Out};
use crate::handles::Handle;
use crate::memory::{self, GraphMemory};
use crate::operation::{HostCall, Operation};
use crate::status::{Code, Status, valid};
use crate::transfer::{Fill, Transfer};
use crate::{binary, gpu, graph, report};

/// `hipMemAllocNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct AllocationRequest {
    pool: PoolProperties,
    accesses: Address,
    access_count: usize,
    size: u64,
    address: Address,
}

/// The start of `hipGraphNodeParams`. The parameters of its type follow.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct AnyNode {
    node_type: u32,
    reserved: [u32; 3],
}

fn kernel(request: In<Request>, form: Form) -> Status<Operation> {
    let request = request.get()?;
    Dispatch::new(binary::function(gpu::current()?, request.function)?, &request, form).map(Operation::Kernel)
}

/// New parameters for a kernel node, which stays cooperative if it was.
fn kernel_for(node: Handle, request: In<Request>) -> Status<Operation> {
    let is_cooperative = matches!(get(node), Ok(Operation::Kernel(old)) if old.form.is_cooperative);
    kernel(request, Form { is_cooperative, ..Form::default() })
}

fn copy(transfer: Transfer) -> Status<Operation> {
    transfer.check().map(|_| Operation::Copy(transfer))
}

fn fill(fill: In<Fill>) -> Status<Operation> {
    let fill = fill.get()?;
    valid(fill.width > 0 && fill.height > 0)?;
    fill.check().map(|_| Operation::Fill(fill))
}

fn host(call: In<HostCall>) -> Status<Operation> {
    let call = call.get()?;
    valid(call.function.is_some()).map(|()| Operation::Host(call))
}

fn wait(event: Handle) -> Status<Operation> {
    Ok(Operation::Wait(event, EVENTS.get(event).or(Err(Code::InvalidValue))?))
}

fn record(event: Handle) -> Status<Operation> {
    Ok(Operation::Record(event, EVENTS.get(event).or(Err(Code::InvalidValue))?))
}

fn child(graph: Handle) -> Status<Operation> {
    graph::table().duplicate(graph).map(Operation::Child)
}

fn allocate(request: Out<AllocationRequest>) -> Status<Operation> {
    let given = request.get()?;
    valid(given.size > 0)?;
    let memory = GraphMemory::new(given.pool.location.gpu()?, given.size)?;
    request.set(AllocationRequest { address: memory.address, ..given }).map(|()| Operation::Allocate(memory))
}

fn free(address: Address) -> Status<Operation> {
    valid(memory::records().contains_key(&address)).map(|()| Operation::Free(address))
}

fn any(parameters: Out<AnyNode>) -> Status<Operation> {
    let (given, rest) = (parameters.get()?, parameters.next());
    match given.node_type {
        0 => kernel(rest.cast().input(), Form::default()),
        // The parameters of a copy come after its flags and padding, which are as large as this header.
        1 => copy(rest.next().cast().get()?),
        2 => fill(rest.cast().input()),
        3 => host(rest.cast().input()),
        4 => child(rest.cast().get()?),
        5 => Ok(Operation::Empty),
        6 => wait(rest.cast().get()?),
        7 => record(rest.cast().get()?),
        10 => allocate(rest.cast()),
        11 => free(rest.cast().get()?),
        other => Err(report::unsupported(format_args!("a graph node of type {other}"))),
    }
}

fn add(node: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, operation: Operation) -> Status {
    node.require()?.set(graph::table().add_node(graph, &after.list(count)?, operation)?)
}

fn get(node: Handle) -> Status<Operation> {
    Ok(graph::table().node(node)?.operation.clone())
}

fn set(node: Handle, operation: Operation) -> Status {
    let mut table = graph::table();
    let old = &mut table.node(node)?.operation;
    valid(discriminant(old) == discriminant(&operation))?;
    if let Operation::Child(child) = std::mem::replace(old, operation) {
        table.destroy(child)
    } else {
        Ok(())
    }
}

fn set_in(handle: Handle, node: Handle, operation: Operation) -> Status {
    let operations = graph::table().flatten(&operation)?;
    executable(handle)?.change(node, |step| {
        valid(step.node_type == operation.node_type()).map(|()| step.operations = operations)
    })
}

/// Sets a result from what a node holds, if the node is of that kind.
macro_rules! read {
    ($node:ident, $kind:pat => $result:expr) => {
        if let $kind = get($node)? { $result } else { Err(Code::InvalidValue) }
    };
}

/// `hipKernelNodeAttributeCooperative`. The other attributes are hints.
const COOPERATIVE: u32 = 2;

entries!(
    fn hipGraphAddEmptyNode(node: Out<Handle>, graph: Handle, after: In<Handle>, count: usize) -> Status {
        add(node, graph, after, count, Operation::Empty)
    }

    fn hipGraphAddNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        parameters: Out<AnyNode>,
    ) -> Status {
        add(node, graph, after, count, any(parameters)?)
    }

    fn hipGraphNodeSetParams(node: Handle, parameters: Out<AnyNode>) -> Status {
        set(node, any(parameters)?)
    }

    fn hipGraphExecNodeSetParams(handle: Handle, node: Handle, parameters: Out<AnyNode>) -> Status {
        set_in(handle, node, any(parameters)?)
    }

    fn hipGraphAddKernelNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        request: In<Request>,
    ) -> Status {
        add(node, graph, after, count, kernel(request, Form::default())?)
    }

    fn hipGraphKernelNodeSetParams(node: Handle, request: In<Request>) -> Status {
        set(node, kernel_for(node, request)?)
    }

    fn hipGraphExecKernelNodeSetParams(handle: Handle, node: Handle, request: In<Request>) -> Status {
        set_in(handle, node, kernel_for(node, request)?)
    }

    fn hipGraphKernelNodeGetParams(node: Handle, request: Out<Request>) -> Status {
        read!(node, Operation::Kernel(dispatch) => request.set(dispatch.request()))
    }

    fn hipGraphKernelNodeGetAttribute(node: Handle, attribute: u32, value: Out<u32>) -> Status {
        if attribute != COOPERATIVE {
            return Err(report::unsupported(format_args!("kernel node attribute {attribute}")));
        }
        read!(node, Operation::Kernel(dispatch) => value.set(dispatch.form.is_cooperative.into()))
    }

    fn hipGraphKernelNodeSetAttribute(node: Handle, attribute: u32, value: In<u32>) -> Status {
        let Operation::Kernel(old) = get(node)? else { return Err(Code::InvalidValue) };
        if attribute != COOPERATIVE {
            return valid(matches!(attribute, 1 | 8));
        }
        let form = Form { is_cooperative: value.get()? != 0, ..old.form };
        set(node, Operation::Kernel(Dispatch::new(old.function.clone(), &old.request(), form)?))
    }

    fn hipGraphAddMemcpyNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        transfer: In<Transfer>,
    ) -> Status {
        add(node, graph, after, count, copy(transfer.get()?)?)
    }

    fn hipGraphMemcpyNodeSetParams(node: Handle, transfer: In<Transfer>) -> Status {
        set(node, copy(transfer.get()?)?)
    }

    fn hipGraphExecMemcpyNodeSetParams(handle: Handle, node: Handle, transfer: In<Transfer>) -> Status {
        set_in(handle, node, copy(transfer.get()?)?)
    }

    fn hipGraphMemcpyNodeGetParams(node: Handle, transfer: Out<Transfer>) -> Status {
        read!(node, Operation::Copy(held) => transfer.set(held))
    }

    fn hipGraphAddMemcpyNode1D(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        to: Address,
        from: Address,
        size: u64,
        direction: u32,
    ) -> Status {
        add(node, graph, after, count, copy(Transfer::linear(to, from, size, direction))?)
    }

    fn hipGraphMemcpyNodeSetParams1D(
        node: Handle,
        to: Address,
        from: Address,
        size: u64,
        direction: u32,
    ) -> Status {
        set(node, copy(Transfer::linear(to, from, size, direction))?)
    }

    fn hipGraphExecMemcpyNodeSetParams1D(
        handle: Handle,
        node: Handle,
        to: Address,
        from: Address,
        size: u64,
        direction: u32,
    ) -> Status {
        set_in(handle, node, copy(Transfer::linear(to, from, size, direction))?)
    }

    fn hipGraphAddMemcpyNodeToSymbol(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        symbol: Address,
        from: Address,
        size: u64,
        offset: u64,
        direction: u32,
    ) -> Status {
        add(node, graph, after, count, copy(to_symbol(symbol, from, size, offset, direction)?)?)
    }

    fn hipGraphMemcpyNodeSetParamsToSymbol(
        node: Handle,
        symbol: Address,
        from: Address,
        size: u64,
        offset: u64,
        direction: u32,
    ) -> Status {
        set(node, copy(to_symbol(symbol, from, size, offset, direction)?)?)
    }

    fn hipGraphExecMemcpyNodeSetParamsToSymbol(
        handle: Handle,
        node: Handle,
        symbol: Address,
        from: Address,
        size: u64,
        offset: u64,
        direction: u32,
    ) -> Status {
        set_in(handle, node, copy(to_symbol(symbol, from, size, offset, direction)?)?)
    }

    fn hipGraphAddMemcpyNodeFromSymbol(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        to: Address,
        symbol: Address,
        size: u64,
        offset: u64,
        direction: u32,
    ) -> Status {
        add(node, graph, after, count, copy(from_symbol(to, symbol, size, offset, direction)?)?)
    }

    fn hipGraphMemcpyNodeSetParamsFromSymbol(
        node: Handle,
        to: Address,
        symbol: Address,
        size: u64,
        offset: u64,
        direction: u32,
    ) -> Status {
        set(node, copy(from_symbol(to, symbol, size, offset, direction)?)?)
    }

    fn hipGraphExecMemcpyNodeSetParamsFromSymbol(
        handle: Handle,
        node: Handle,
        to: Address,
        symbol: Address,
        size: u64,
        offset: u64,
        direction: u32,
    ) -> Status {
        set_in(handle, node, copy(from_symbol(to, symbol, size, offset, direction)?)?)
    }

    fn hipDrvGraphAddMemcpyNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        transfer: In<Driver3d>,
    ) -> Status {
        add(node, graph, after, count, copy(from_driver_3d(transfer)?)?)
    }

    fn hipDrvGraphMemcpyNodeSetParams(node: Handle, transfer: In<Driver3d>) -> Status {
        set(node, copy(from_driver_3d(transfer)?)?)
    }

    fn hipDrvGraphExecMemcpyNodeSetParams(handle: Handle, node: Handle, transfer: In<Driver3d>) -> Status {
        set_in(handle, node, copy(from_driver_3d(transfer)?)?)
    }

    fn hipGraphAddMemsetNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        parameters: In<Fill>,
    ) -> Status {
        add(node, graph, after, count, fill(parameters)?)
    }

    fn hipGraphMemsetNodeSetParams(node: Handle, parameters: In<Fill>) -> Status {
        set(node, fill(parameters)?)
    }

    fn hipGraphExecMemsetNodeSetParams(handle: Handle, node: Handle, parameters: In<Fill>) -> Status {
        set_in(handle, node, fill(parameters)?)
    }

    fn hipGraphMemsetNodeGetParams(node: Handle, parameters: Out<Fill>) -> Status {
        read!(node, Operation::Fill(held) => parameters.set(held))
    }

    fn hipGraphAddHostNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        call: In<HostCall>,
    ) -> Status {
        add(node, graph, after, count, host(call)?)
    }

    fn hipGraphHostNodeSetParams(node: Handle, call: In<HostCall>) -> Status {
        set(node, host(call)?)
    }

    fn hipGraphExecHostNodeSetParams(handle: Handle, node: Handle, call: In<HostCall>) -> Status {
        set_in(handle, node, host(call)?)
    }

    fn hipGraphHostNodeGetParams(node: Handle, call: Out<HostCall>) -> Status {
        read!(node, Operation::Host(held) => call.set(held))
    }

    fn hipGraphAddChildGraphNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        inner: Handle,
    ) -> Status {
        add(node, graph, after, count, child(inner)?)
    }

    fn hipGraphExecChildGraphNodeSetParams(handle: Handle, node: Handle, inner: Handle) -> Status {
        set_in(handle, node, Operation::Child(inner))
    }

    fn hipGraphChildGraphNodeGetGraph(node: Handle, inner: Out<Handle>) -> Status {
        read!(node, Operation::Child(held) => inner.set(held))
    }

    fn hipGraphAddEventRecordNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        event: Handle,
    ) -> Status {
        add(node, graph, after, count, record(event)?)
    }

    fn hipGraphEventRecordNodeSetEvent(node: Handle, event: Handle) -> Status {
        set(node, record(event)?)
    }

    fn hipGraphExecEventRecordNodeSetEvent(handle: Handle, node: Handle, event: Handle) -> Status {
        set_in(handle, node, record(event)?)
    }

    fn hipGraphEventRecordNodeGetEvent(node: Handle, event: Out<Handle>) -> Status {
        read!(node, Operation::Record(held, _) => event.set(held))
    }

    fn hipGraphAddEventWaitNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        event: Handle,
    ) -> Status {
        add(node, graph, after, count, wait(event)?)
    }

    fn hipGraphEventWaitNodeSetEvent(node: Handle, event: Handle) -> Status {
        set(node, wait(event)?)
    }

    fn hipGraphExecEventWaitNodeSetEvent(handle: Handle, node: Handle, event: Handle) -> Status {
        set_in(handle, node, wait(event)?)
    }

    fn hipGraphEventWaitNodeGetEvent(node: Handle, event: Out<Handle>) -> Status {
        read!(node, Operation::Wait(held, _) => event.set(held))
    }

    fn hipGraphAddMemAllocNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        request: Out<AllocationRequest>,
    ) -> Status {
        add(node, graph, after, count, allocate(request)?)
    }

    fn hipGraphMemAllocNodeGetParams(node: Handle, request: Out<AllocationRequest>) -> Status {
        let Operation::Allocate(held) = get(node)? else { return Err(Code::InvalidValue) };
        let (allocation, gpu) = memory::find(held.address)?;
        let (pool, size) = (PoolProperties::on(Location::of(gpu)), allocation.buffer.len());
        request.set(AllocationRequest { pool, accesses: 0, access_count: 0, size, address: held.address })
    }

    fn hipGraphAddMemFreeNode(
        node: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
        address: Address,
    ) -> Status {
        add(node, graph, after, count, free(address)?)
    }

    fn hipGraphMemFreeNodeGetParams(node: Handle, address: Out<Address>) -> Status {
        read!(node, Operation::Free(held) => address.set(held))
    }
);
