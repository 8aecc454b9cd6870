//! Lays out a kernel's arguments, and checks them against its metadata.

use isakit_hsaco::DescriptorField;

use super::Launch;
use super::dispatch::QUEUE_ADDRESS;
use crate::memory::{self, PRIVATE_APERTURE, SHARED_APERTURE, Slot};
use crate::{Buffer, Error, Kernel};

/// The largest argument segment that is laid out.
const MAX_SIZE: u64 = 1 << 24;

/// A value for one of a kernel's explicit arguments. Numbers and buffers convert to it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Argument {
    /// A pointer to a buffer.
    Buffer(Buffer),
    /// A number or a structure, by value, little-endian.
    Bytes(Vec<u8>),
    /// A pointer to this many bytes of LDS, as OpenCL's `local` arguments are.
    Lds(u32),
}

impl From<Buffer> for Argument {
    fn from(buffer: Buffer) -> Self {
        Self::Buffer(buffer)
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Argument {
            fn from(number: $number) -> Self {
                Self::Bytes(number.to_le_bytes().to_vec())
            }
        }
    )*};
}
numbers!(u8, u16, u32, u64, i8, i16, i32, i64, f32, f64);

impl Argument {
    fn size(&self) -> u64 {
        match self {
            Self::Buffer(_) => 8,
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Lds(_) => 4,
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Buffer(_) => "a buffer".to_owned(),
            Self::Bytes(bytes) => format!("a value of {} bytes", bytes.len()),
            Self::Lds(_) => "a size of LDS".to_owned(),
        }
    }
}

/// The argument segment, and what follows from the arguments.
pub(super) struct Segment {
    pub bytes: Vec<u8>,
    /// The kernel's own LDS and all that the launch adds.
    pub lds: u64,
    pub buffers: Vec<(Slot, String)>,
}

impl Segment {
    pub fn new(kernel: &Kernel, launch: &Launch) -> Result<Self, Error> {
        let descriptor = &kernel.info.descriptor;
        let fixed_lds = u64::from(descriptor.get(DescriptorField::GroupSegmentFixedSize));
        let mut segment =
            Self { bytes: Vec::new(), lds: fixed_lds + u64::from(launch.dynamic_lds), buffers: Vec::new() };
        let mut size = descriptor.get(DescriptorField::KernargSize);
        match &kernel.info.metadata {
            Some(metadata) => {
                segment.fill_declared(kernel, launch, &metadata.args)?;
                for hidden in metadata.args.iter().filter(|declared| declared.is_hidden()) {
                    let value =
                        hidden_value(&hidden.value_kind, launch, segment.lds - fixed_lds).to_le_bytes();
                    segment.put(hidden.offset.into(), &value[..value.len().min(hidden.size as usize)])?;
                }
                size = size.max(metadata.kernarg_segment_size);
            }
            None => segment.fill_packed(launch)?,
        }
        // Compilers widen their loads of arguments past the last one.
        segment.put(u64::from(size).max(segment.bytes.len() as u64), &[0; 64])?;
        Ok(segment)
    }

    fn fill_declared(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        all: &[isakit_hsaco::Argument],
    ) -> Result<(), Error> {
        let explicit: Vec<_> = all.iter().filter(|declared| !declared.is_hidden()).collect();
        let mut given = &launch.arguments[..];
        // HIP has no argument for its dynamic LDS, so a size after the last one is taken for that.
        if let Some([Argument::Lds(bytes)]) = given.get(explicit.len()..) {
            self.lds += u64::from(*bytes);
            given = &given[..explicit.len()];
        }
        if given.len() != explicit.len() {
            let plural = if explicit.len() == 1 { "" } else { "s" };
            let (name, count) = (kernel.name(), explicit.len());
            return Err(Error::Launch(format!(
                "kernel {name} takes {count} argument{plural}, but was given {}",
                given.len()
            )));
        }
        for (position, (declared, argument)) in explicit.into_iter().zip(given).enumerate() {
            let name = match &declared.name {
                Some(name) => format!("argument {position} ({name})"),
                None => format!("argument {position}"),
            };
            let is_lds = matches!(argument, Argument::Lds(_));
            let (fits, expected) = match declared.value_kind.as_str() {
                "dynamic_shared_pointer" => (is_lds, "a size of LDS".to_owned()),
                "global_buffer" => (!is_lds, "a buffer".to_owned()),
                "by_value" => (!is_lds, format!("a value of {} bytes", declared.size)),
                other => {
                    return Err(Error::Launch(format!(
                        "{name} of kernel {} is of the kind {other}, which the emulator leaves out",
                        kernel.name()
                    )));
                }
            };
            if !fits || argument.size() != u64::from(declared.size) {
                return Err(Error::Launch(format!(
                    "{name} of kernel {} must be {expected}, but is {}",
                    kernel.name(),
                    argument.describe()
                )));
            }
            self.fill(name, argument, declared.offset.into(), declared.pointee_align.unwrap_or(16))?;
        }
        Ok(())
    }

    /// Without metadata, each argument takes the next offset that suits its size.
    fn fill_packed(&mut self, launch: &Launch) -> Result<(), Error> {
        for (position, argument) in launch.arguments.iter().enumerate() {
            let alignment = 1 << argument.size().trailing_zeros().min(3);
            let offset = (self.bytes.len() as u64).next_multiple_of(alignment);
            self.fill(format!("argument {position}"), argument, offset, 16)?;
        }
        Ok(())
    }

    fn fill(
        &mut self,
        name: String,
        argument: &Argument,
        offset: u64,
        lds_alignment: u32,
    ) -> Result<(), Error> {
        match argument {
            Argument::Buffer(buffer) => {
                self.buffers.push((memory::slot_of(buffer.address), name));
                self.put(offset, &buffer.address.to_le_bytes())
            }
            Argument::Bytes(bytes) => self.put(offset, bytes),
            Argument::Lds(bytes) => {
                let address = self.lds.next_multiple_of(lds_alignment.max(1).into());
                self.lds = address + u64::from(*bytes);
                self.put(offset, &(address as u32).to_le_bytes())
            }
        }
    }

    fn put(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        let end = offset + bytes.len() as u64;
        if end > MAX_SIZE {
            return Err(Error::Launch(format!("the arguments take {end} bytes; the limit is {MAX_SIZE}")));
        }
        self.bytes.resize(self.bytes.len().max(end as usize), 0);
        self.bytes[offset as usize..end as usize].copy_from_slice(bytes);
        Ok(())
    }
}

pub(super) fn dimensions(launch: &Launch) -> u64 {
    (1..3).rfind(|&axis| launch.grid[axis] > 1 || launch.block[axis] > 1).map_or(1, |axis| axis as u64 + 1)
}

/// The runtime's services (printf, host calls, the heap, device queues) are absent, so their pointers are null.
fn hidden_value(kind: &str, launch: &Launch, dynamic_lds: u64) -> u64 {
    let axis = ["_x", "_y", "_z"].iter().position(|axis| kind.ends_with(axis));
    match (kind, axis) {
        (_, Some(axis)) if kind.starts_with("hidden_block_count") => launch.grid[axis].into(),
        (_, Some(axis)) if kind.starts_with("hidden_group_size") => launch.block[axis].into(),
        ("hidden_grid_dims", _) => dimensions(launch),
        ("hidden_dynamic_lds_size", _) => dynamic_lds,
        ("hidden_private_base", _) => PRIVATE_APERTURE.into(),
        ("hidden_shared_base", _) => SHARED_APERTURE.into(),
        ("hidden_queue_ptr", _) => QUEUE_ADDRESS,
        _ => 0,
    }
}
