//! The structure of graphs, and instantiating, updating and launching them.

use std::sync::Arc;

use crate::ffi::{In, Out};
use crate::graph::{self, EXECUTABLES, Executable, Step};
use crate::handles::{Handle, lock};
use crate::status::{Code, Status, valid};
use crate::stream::Stream;

/// `hipGraphInstantiateParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Instantiation {
    bad_node: Handle,
    flags: u64,
    result: u32,
    upload_stream: Handle,
}

pub fn executable(handle: Handle) -> Status<Arc<Executable>> {
    EXECUTABLES.get(handle).or(Err(Code::InvalidValue))
}

/// Returns nodes to the caller. If `list` is null, it only sets `count`. Otherwise it writes as many nodes as
/// fit, and pads the list with nulls.
fn give(nodes: impl IntoIterator<Item = Handle>, list: Out<Handle>, count: Out<usize>) -> Status {
    let mut nodes = Vec::from_iter(nodes);
    if list.is_null() {
        return count.set(nodes.len());
    }
    let room = count.get()?;
    count.set(room.min(nodes.len()))?;
    nodes.resize(room, 0);
    list.set_all(&nodes)
}

/// Why an executable graph cannot be updated from `old` to `new`, as a `hipGraphExecUpdateResult`, and at
/// which node.
fn obstacle(old: &[Step], new: &[Step]) -> Option<(u32, Handle)> {
    const OTHER_SHAPE: u32 = 2;
    const OTHER_TYPE: u32 = 3;
    if old.len() != new.len() {
        return Some((OTHER_SHAPE, 0));
    }
    old.iter().zip(new).find_map(|(old, new)| {
        let reason = (old.dependencies != new.dependencies).then_some(OTHER_SHAPE);
        Some((reason.or((old.node_type != new.node_type).then_some(OTHER_TYPE))?, new.node))
    })
}

entries!(
    fn hipGraphCreate(graph: Out<Handle>, flags: u32) -> Status {
        valid(flags == 0)?;
        graph.require()?.set(graph::table().create())
    }

    fn hipGraphDestroy(graph: Handle) -> Status {
        graph::table().destroy(graph)
    }

    fn hipGraphClone(clone: Out<Handle>, graph: Handle) -> Status {
        clone.require()?.set(graph::table().duplicate(graph)?)
    }

    fn hipGraphNodeFindInClone(node: Out<Handle>, original: Handle, clone: Handle) -> Status {
        let mut table = graph::table();
        let found = table.graph(clone)?.nodes.iter().find(|one| one.1.original == Some(original));
        node.set(*found.ok_or(Code::InvalidValue)?.0)
    }

    fn hipGraphDestroyNode(node: Handle) -> Status {
        graph::table().destroy_node(node)
    }

    fn hipGraphNodeGetType(node: Handle, node_type: Out<u32>) -> Status {
        node_type.set(graph::table().node(node)?.operation.node_type())
    }

    fn hipGraphAddDependencies(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize) -> Status {
        let mut table = graph::table();
        for (from, to) in from.list(count)?.into_iter().zip(to.list(count)?) {
            table.graph(graph)?.holds(&[from, to])?;
            let dependencies = &mut table.node(to)?.dependencies;
            valid(!dependencies.contains(&from))?;
            dependencies.push(from);
        }
        Ok(())
    }

    fn hipGraphRemoveDependencies(graph: Handle, from: In<Handle>, to: In<Handle>, count: usize) -> Status {
        let mut table = graph::table();
        for (from, to) in from.list(count)?.into_iter().zip(to.list(count)?) {
            table.graph(graph)?.holds(&[from, to])?;
            valid(table.node(to)?.dependencies.extract_if(.., |one| *one == from).count() > 0)?;
        }
        Ok(())
    }

    fn hipGraphGetNodes(graph: Handle, nodes: Out<Handle>, count: Out<usize>) -> Status {
        give(graph::table().graph(graph)?.nodes.keys().copied(), nodes, count)
    }

    fn hipGraphGetRootNodes(graph: Handle, nodes: Out<Handle>, count: Out<usize>) -> Status {
        let mut table = graph::table();
        let roots = table.graph(graph)?.nodes.iter().filter(|one| one.1.dependencies.is_empty());
        give(roots.map(|one| *one.0), nodes, count)
    }

    fn hipGraphGetEdges(graph: Handle, from: Out<Handle>, to: Out<Handle>, count: Out<usize>) -> Status {
        valid(from.is_null() == to.is_null())?;
        let (starts, ends): (Vec<_>, Vec<_>) = graph::table().graph(graph)?.edges().unzip();
        let room = count.get()?;
        give(starts, from, count)?;
        count.set(room)?;
        give(ends, to, count)
    }

    fn hipGraphNodeGetDependencies(node: Handle, nodes: Out<Handle>, count: Out<usize>) -> Status {
        give(graph::table().node(node)?.dependencies.clone(), nodes, count)
    }

    fn hipGraphNodeGetDependentNodes(node: Handle, nodes: Out<Handle>, count: Out<usize>) -> Status {
        give(
            graph::table().owner(node)?.edges().filter(|edge| edge.0 == node).map(|edge| edge.1),
            nodes,
            count,
        )
    }

    fn hipGraphInstantiate(result: Out<Handle>, graph: Handle) -> Status {
        hipGraphInstantiateWithFlags(result, graph, 0)
    }

    /// No flag changes what a launch from the host does: a graph's memory keeps its address anyway.
    fn hipGraphInstantiateWithFlags(result: Out<Handle>, graph: Handle, flags: u64) -> Status {
        valid(flags < 16)?;
        let steps = graph::table().steps(graph)?;
        result.require()?.set(EXECUTABLES.add(Executable::new(steps, flags)))
    }

    fn hipGraphInstantiateWithParams(
        result: Out<Handle>,
        graph: Handle,
        parameters: Out<Instantiation>,
    ) -> Status {
        let given = parameters.get()?;
        let outcome = hipGraphInstantiateWithFlags(result, graph, given.flags);
        outcome.and(parameters.set(Instantiation { bad_node: 0, result: outcome.is_err().into(), ..given }))
    }

    fn hipGraphExecGetFlags(handle: Handle, flags: Out<u64>) -> Status {
        flags.set(executable(handle)?.flags)
    }

    fn hipGraphExecDestroy(handle: Handle) -> Status {
        EXECUTABLES.remove(handle).map(drop).or(Err(Code::InvalidValue))
    }

    /// The emulator has nothing to upload, so this only checks the handles.
    fn hipGraphUpload(handle: Handle, stream: Handle) -> Status {
        executable(handle).and(Stream::get(stream)).map(drop)
    }

    #[variant(spt)]
    fn hipGraphLaunch(handle: Handle, stream: Handle) -> Status {
        executable(handle)?.launch(&*Stream::get(stream)?)
    }

    fn hipGraphExecUpdate(handle: Handle, graph: Handle, bad_node: Out<Handle>, result: Out<u32>) -> Status {
        let (executable, new) = (executable(handle)?, graph::table().steps(graph)?);
        let mut steps = lock(&executable.steps);
        let (reason, node) = obstacle(&steps, &new).unwrap_or((0, 0));
        bad_node.offer(node);
        result.set(reason)?;
        if reason != 0 {
            return Err(Code::GraphExecUpdateFailure);
        }
        Arc::make_mut(&mut steps).iter_mut().zip(new).for_each(|(old, new)| old.operations = new.operations);
        Ok(())
    }

    fn hipGraphNodeSetEnabled(handle: Handle, node: Handle, is_enabled: u32) -> Status {
        executable(handle)?.change(node, |step| {
            step.is_enabled = is_enabled != 0;
            Ok(())
        })
    }

    fn hipGraphNodeGetEnabled(handle: Handle, node: Handle, is_enabled: Out<u32>) -> Status {
        executable(handle)?.change(node, |step| is_enabled.set(step.is_enabled.into()))
    }
);
