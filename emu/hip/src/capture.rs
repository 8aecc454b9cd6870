//! Stream capture, in which the operations of some streams become the nodes of a graph.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::graph;
use crate::handles::{self, Handle, lock};
use crate::operation::Operation;
use crate::status::{Code, Status, ensure, valid};
use crate::stream::Stream;

/// Values of `hipStreamCaptureMode`, which says which threads' unsafe calls invalidate a capture. The value
/// between these two is the thread-local mode.
const GLOBAL: u32 = 0;
pub const RELAXED: u32 = 2;

/// A capture in progress, with its streams. The stream that began it comes first.
type Active = (Arc<Capture>, Vec<Arc<Stream>>);

static ACTIVE: Mutex<Vec<Active>> = Mutex::new(Vec::new());

thread_local! {
    pub static THREAD_MODE: Cell<u32> = const { Cell::new(GLOBAL) };
}

pub struct Capture {
    pub id: u64,
    pub graph: Handle,
    /// Whether the graph was created for this capture, and so is destroyed if the capture fails.
    owns_graph: bool,
    mode: u32,
    thread: usize,
    is_spoiled: AtomicBool,
    is_over: AtomicBool,
}

/// A stream's place in a capture.
#[derive(Clone)]
pub struct Capturing {
    pub capture: Arc<Capture>,
    /// The nodes that the stream's next node will depend on.
    pub frontier: Vec<Handle>,
}

/// A number that no other living thread has.
fn this_thread() -> usize {
    THREAD_MODE.with(|mode| std::ptr::from_ref(mode).addr())
}

impl Capture {
    pub fn is_spoiled(&self) -> bool {
        self.is_spoiled.load(Ordering::Relaxed)
    }

    pub fn is_over(&self) -> bool {
        self.is_over.load(Ordering::Relaxed)
    }

    fn spoil(&self, code: Code) -> Status {
        self.is_spoiled.store(true, Ordering::Relaxed);
        Err(code)
    }
}

impl Capturing {
    pub fn add(&mut self, operation: Operation) -> Status {
        ensure(!self.capture.is_spoiled(), Code::StreamCaptureInvalidated)?;
        self.frontier = vec![graph::table().add_node(self.capture.graph, &self.frontier, operation)?];
        Ok(())
    }

    pub fn depend_on(&mut self, nodes: &[Handle]) {
        self.frontier.extend(nodes);
        self.frontier.sort_unstable();
        self.frontier.dedup();
    }
}

/// Begins a capture, into a new graph or after some nodes of a given one.
pub fn begin(stream: Arc<Stream>, mode: u32, into: Option<(Handle, Vec<Handle>)>) -> Status {
    valid(mode <= RELAXED)?;
    ensure(!stream.is_null, Code::StreamCaptureUnsupported)?;
    let mut active = lock(&ACTIVE);
    ensure(!stream.is_capturing(), Code::IllegalState)?;
    let owns_graph = into.is_none();
    let (graph, frontier) = into.unwrap_or_else(|| (graph::table().create(), Vec::new()));
    graph::table().graph(graph)?.holds(&frontier)?;
    let (id, thread, is_spoiled, is_over) = (handles::fresh(), this_thread(), false.into(), false.into());
    let capture = Arc::new(Capture { id, graph, owns_graph, mode, thread, is_spoiled, is_over });
    *lock(&stream.capturing) = Some(Capturing { capture: capture.clone(), frontier });
    active.push((capture, vec![stream]));
    Ok(())
}

/// Makes a stream's next node depend on a place in a capture.
pub fn join(stream: &Arc<Stream>, place: &Capturing) -> Status {
    let mut active = lock(&ACTIVE);
    let Some((capture, streams)) = active.iter_mut().find(|(one, _)| one.id == place.capture.id) else {
        return Ok(());
    };
    match &mut *lock(&stream.capturing) {
        Some(own) if own.capture.id == capture.id => own.depend_on(&place.frontier),
        Some(own) => return own.capture.spoil(Code::StreamCaptureMerge),
        None if stream.is_null => return capture.spoil(Code::StreamCaptureImplicit),
        own @ None => {
            *own = Some(place.clone());
            streams.push(stream.clone());
        }
    }
    Ok(())
}

/// Ends the capture that began on a stream, and gives its graph.
pub fn end(stream: &Stream) -> Status<Handle> {
    ensure(stream.is_capturing(), Code::IllegalState)?;
    let mut active = lock(&ACTIVE);
    let index = active.iter().position(|(_, streams)| streams[0].id == stream.id);
    let index = index.ok_or(Code::StreamCaptureUnmatched)?;
    let Capture { mode, thread, .. } = *active[index].0;
    ensure(mode == RELAXED || thread == this_thread(), Code::StreamCaptureWrongThread)?;
    let (capture, streams) = active.remove(index);
    capture.is_over.store(true, Ordering::Relaxed);
    let ends = streams.iter().filter_map(|stream| lock(&stream.capturing).take());
    let ends = Vec::from_iter(ends.map(|end| end.frontier));
    drop(active);

    let mut table = graph::table();
    let joined = table.graph(capture.graph)?.ancestry(&ends[0]);
    let outcome = ensure(!capture.is_spoiled(), Code::StreamCaptureInvalidated)
        .and(ensure(ends.concat().iter().all(|node| joined.contains(node)), Code::StreamCaptureUnjoined));
    if outcome.is_err() && capture.owns_graph {
        table.destroy(capture.graph)?;
    }
    outcome.map(|()| capture.graph)
}

/// Fails, and invalidates the capture, if the stream is in one.
pub fn refuse(stream: &Stream) -> Status {
    lock(&stream.capturing).as_ref().map_or(Ok(()), |own| own.capture.spoil(Code::StreamCaptureUnsupported))
}

/// Fails, and invalidates the capture, if a capture in progress forbids calls that a graph cannot record.
pub fn refuse_unsafe_call() -> Status {
    let forbids = |capture: &Capture| match (THREAD_MODE.get(), capture.mode) {
        (RELAXED, _) | (_, RELAXED) => false,
        (GLOBAL, GLOBAL) => true,
        _ => capture.thread == this_thread(),
    };
    let active = lock(&ACTIVE);
    let forbidding = active.iter().find(|(capture, _)| forbids(capture));
    forbidding.map_or(Ok(()), |(capture, _)| capture.spoil(Code::StreamCaptureUnsupported))
}
