//! Joins the two halves of a split barrier.

use crate::{Ending, Function, Helper, Op, Value};

/// If a wave signals the barrier and is then sure to wait for it, this makes the exit do both, which saves a
/// call.
///
/// No other wave of the workgroup runs in between, so the change cannot be observed.
pub fn join_barrier(function: &mut Function) {
    let Some((&last, earlier)) = function.order.split_last() else { return };
    let Op::Exit(exit) = function[last].op else { return };
    let may_tell = |&value: &Value| {
        matches!(function[value].op, Op::Exit(_) | Op::Checkpoint(_) | Op::Call(_) | Op::Result(_))
    };
    let Some(position) = earlier.iter().rposition(may_tell) else { return };
    let signals = matches!(function[earlier[position]].op, Op::Call(call) if matches!(function.calls[call as usize].helper, Helper::Arrive));
    if let (true, Ending::Barrier { arrives: arrives @ false }) =
        (signals, &mut function.exits[exit as usize].ending)
    {
        *arrives = true;
        function.order.remove(position);
    }
}
