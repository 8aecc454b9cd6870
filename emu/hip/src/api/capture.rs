//! Stream capture.

use crate::capture::{self, RELAXED, THREAD_MODE};
use crate::ffi::{Address, In, Out};
use crate::handles::{Handle, lock};
use crate::status::{Code, valid};
use crate::stream::Stream;
use crate::{graph, report};

entries!(
    #[variant(spt)]
    fn hipStreamBeginCapture(stream: Handle, mode: u32) -> Status {
        capture::begin(Stream::get(stream)?, mode, None)
    }

    fn hipStreamBeginCaptureToGraph(
        stream: Handle,
        graph: Handle,
        after: In<Handle>,
        edge_data: Address,
        count: usize,
        mode: u32,
    ) -> Status {
        if edge_data != 0 {
            return Err(report::unsupported("data on the edges of a graph"));
        }
        capture::begin(Stream::get(stream)?, mode, Some((graph, after.list(count)?)))
    }

    #[variant(spt)]
    fn hipStreamEndCapture(stream: Handle, graph: Out<Handle>) -> Status {
        graph.offer(0);
        capture::end(&*Stream::get(stream)?).map(|captured| graph.offer(captured))
    }

    #[variant(spt)]
    fn hipStreamIsCapturing(stream: Handle, state: Out<u32>) -> Status {
        state.set(
            lock(&Stream::get(stream)?.capturing)
                .as_ref()
                .map_or(0, |own| 1 + u32::from(own.capture.is_spoiled())),
        )
    }

    #[variant(spt)]
    fn hipStreamGetCaptureInfo(stream: Handle, state: Out<u32>, id: Out<u64>) -> Status {
        lock(&Stream::get(stream)?.capturing).iter().for_each(|own| id.offer(own.capture.id));
        hipStreamIsCapturing(stream, state)
    }

    /// The list is valid until the stream's next call.
    #[variant(spt)]
    fn hipStreamGetCaptureInfo_v2(
        stream: Handle,
        state: Out<u32>,
        id: Out<u64>,
        graph: Out<Handle>,
        frontier: Out<In<Handle>>,
        count: Out<usize>,
    ) -> Status {
        if let Some(own) = &*lock(&Stream::get(stream)?.capturing) {
            graph.offer(own.capture.graph);
            frontier.offer(In::lend(&own.frontier));
            count.offer(own.frontier.len());
        }
        hipStreamGetCaptureInfo(stream, state, id)
    }

    fn hipStreamUpdateCaptureDependencies(
        stream: Handle,
        nodes: In<Handle>,
        count: usize,
        replace: u32,
    ) -> Status {
        valid(replace <= 1)?;
        let (stream, nodes) = (Stream::get(stream)?, nodes.list(count)?);
        let mut capturing = lock(&stream.capturing);
        let own = capturing.as_mut().ok_or(Code::IllegalState)?;
        graph::table().graph(own.capture.graph)?.holds(&nodes)?;
        if replace == 1 {
            own.frontier.clear();
        }
        own.depend_on(&nodes);
        Ok(())
    }

    fn hipThreadExchangeStreamCaptureMode(mode: Out<u32>) -> Status {
        valid(mode.get()? <= RELAXED)?;
        mode.set(THREAD_MODE.replace(mode.get()?))
    }
);
