//! Runs AMD GPU kernels on the CPU, and checks them for bugs.
//!
//! A [`Device`] loads code objects, holds buffers and runs a [`Launch`], at once or on a [`Queue`]. A
//! [`Debugger`] steps the waves of one workgroup.
//!
//! ```
//! use isakit_emu::{Device, Launch};
//!
//! # fn main() -> Result<(), isakit_emu::Error> {
//! # let file = include_bytes!("../tests/kernels/gfx1100.hsaco");
//! let device = Device::new();
//! let kernel = device.load(file, None)?.kernel("vector_add")?;
//! let a = device.upload(&[1.0f32, 2.0, 3.0])?;
//! let b = device.upload(&[10.0f32, 20.0, 30.0])?;
//! let sum = device.allocate(a.len())?;
//! device.launch(&kernel, &Launch::new([1, 1, 1], [64, 1, 1]).arg(a).arg(b).arg(sum).arg(3u32))?;
//! assert_eq!(device.read::<f32>(sum)?, [11.0, 22.0, 33.0]);
//! # Ok(())
//! # }
//! ```

#[cfg(all(test, feature = "evaluator"))]
mod agreement;
mod allocation;
mod check;
mod debugger;
mod device;
mod error;
#[cfg(feature = "evaluator")]
mod evaluator;
mod event;
mod float_mode;
mod launch;
mod module;
mod observe;
mod pool;
mod program;
mod queue;
mod scheduler;
mod services;
pub mod tracking;
mod workgroup;

use isakit_emu_machine::{group, memory, simd, touch, unpoisoned, wave};

pub use allocation::{Allocation, Buffer, Registration};
pub use check::{Finding, FindingKind};
pub use debugger::{Debugger, Register, WaveState};
pub use device::Device;
pub use error::{Cause, Error, Fault, Frame, Site, SourceLine};
pub use event::Event;
pub use isakit_analysis::Filter;
pub use isakit_emu_interpret::Vectors;
pub use launch::{Argument, Jit, Launch, MAX_COOPERATIVE_WAVES, MultiGrid, Report};
pub use memory::{DeviceId, MAX_ALLOCATION, MemoryKind};
pub use module::{Kernel, Module};
pub use observe::{Hotspot, Stats, Trace, Traffic};
pub use queue::Queue;
pub use services::Stream;

/// Semantics that are loaded at run time, in place of the built-in ones.
pub mod semantics {
    #[cfg(feature = "evaluator")]
    pub use crate::evaluator::Evaluator;
    // The interface between the emulator and the evaluator. It is not part of the stable API.
    #[doc(hidden)]
    pub use isakit_emu_ir::custom::Semantics;
}
