//! Lays out a kernel's arguments, and checks them against its metadata.

use std::sync::Arc;

use isakit_hsaco::DescriptorField;

use super::Launch;
use super::packet::QUEUE_ADDRESS;
use crate::memory::{PRIVATE_APERTURE, Pointer, SHARED_APERTURE};
use crate::{Buffer, Error, Kernel};

/// The largest argument segment that is laid out.
const MAX_SIZE: u64 = 1 << 24;
/// Padding after the arguments, because compilers may widen a load past the last one.
const PADDING: [u8; 64] = [0; 64];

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
    /// The arguments that may be pointers, if the kernel has no metadata that lists them.
    pub pointers: Vec<Pointer>,
}

impl Segment {
    pub fn new(kernel: &Kernel, launch: &Launch) -> Result<Self, Error> {
        let descriptor = &kernel.info.descriptor;
        let fixed_lds = u64::from(descriptor.get(DescriptorField::GroupSegmentFixedSize));
        let metadata = kernel.info.metadata.as_ref();
        let size = descriptor.get(DescriptorField::KernargSize);
        let size = u64::from(size.max(metadata.map_or(0, |metadata| metadata.kernarg_segment_size)));
        let bytes = Vec::with_capacity(size.min(MAX_SIZE) as usize + PADDING.len());
        let mut segment =
            Self { bytes, lds: fixed_lds + u64::from(launch.dynamic_lds), pointers: Vec::new() };
        match (&launch.raw_arguments, metadata) {
            (Some(raw), _) => segment.fill_raw(kernel, launch, raw)?,
            (None, Some(_)) => segment.fill_declared(kernel, launch)?,
            (None, None) => segment.fill_packed(launch)?,
        }
        for hidden in metadata.iter().flat_map(|metadata| &metadata.args) {
            if let Some(kind) = hidden.value_kind.strip_prefix("hidden_") {
                let value = hidden_value(kind, launch, segment.lds - fixed_lds).to_le_bytes();
                segment.put(hidden.offset.into(), &value[..value.len().min(hidden.size as usize)])?;
            }
        }
        segment.put(size.max(segment.bytes.len() as u64), &PADDING)?;
        Ok(segment)
    }

    fn fill_raw(&mut self, kernel: &Kernel, launch: &Launch, raw: &[u8]) -> Result<(), Error> {
        let ends = kernel.parameters().map(|declared| u64::from(declared.offset) + u64::from(declared.size));
        let (name, needed, given) = (kernel.name(), ends.max().unwrap_or(0), raw.len() as u64);
        if !launch.arguments.is_empty() {
            return Err(Error::Launch(format!("kernel {name} was given both raw and single arguments")));
        }
        if given < needed {
            return Err(Error::Launch(format!(
                "the arguments of kernel {name} take {needed} bytes, but it was given {given}"
            )));
        }
        self.put(0, raw)
    }

    fn fill_declared(&mut self, kernel: &Kernel, launch: &Launch) -> Result<(), Error> {
        let count = kernel.parameters().count();
        let mut given = &launch.arguments[..];
        // HIP has no argument for its dynamic LDS, so a size after the last one is taken for that.
        if let Some([Argument::Lds(bytes)]) = given.get(count..) {
            self.lds += u64::from(*bytes);
            given = &given[..count];
        }
        if given.len() != count {
            let plural = if count == 1 { "" } else { "s" };
            let name = kernel.name();
            return Err(Error::Launch(format!(
                "kernel {name} takes {count} argument{plural}, but was given {}",
                given.len()
            )));
        }
        for (position, (declared, argument)) in kernel.parameters().zip(given).enumerate() {
            let refuse = |problem: String| {
                let name = argument_name(position, declared);
                Err(Error::Launch(format!("{name} of kernel {} {problem}", kernel.name())))
            };
            let (takes_lds, expected) = match declared.value_kind.as_str() {
                "dynamic_shared_pointer" => (true, Some("a size of LDS")),
                "global_buffer" => (false, Some("a buffer")),
                "by_value" => (false, None),
                other => return refuse(format!("is of the kind {other}, which the emulator leaves out")),
            };
            if matches!(argument, Argument::Lds(_)) != takes_lds
                || argument.size() != u64::from(declared.size)
            {
                let expected =
                    expected.map_or_else(|| format!("a value of {} bytes", declared.size), str::to_owned);
                return refuse(format!("must be {expected}, but is {}", argument.describe()));
            }
            self.fill(argument, declared.offset.into(), declared.pointee_align.unwrap_or(16))?;
        }
        Ok(())
    }

    /// Without metadata, each argument takes the next offset that suits its size.
    fn fill_packed(&mut self, launch: &Launch) -> Result<(), Error> {
        for (position, argument) in launch.arguments.iter().enumerate() {
            let alignment = 1 << argument.size().trailing_zeros().min(3);
            let offset = (self.bytes.len() as u64).next_multiple_of(alignment);
            self.fill(argument, offset, 16)?;
            if argument.size() == 8 {
                self.pointers.push(Pointer { offset: offset as usize, name: format!("argument {position}") });
            }
        }
        Ok(())
    }

    fn fill(&mut self, argument: &Argument, offset: u64, lds_alignment: u32) -> Result<(), Error> {
        match argument {
            Argument::Buffer(buffer) => self.put(offset, &buffer.address().to_le_bytes()),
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

fn argument_name(position: usize, declared: &isakit_hsaco::Argument) -> String {
    match &declared.name {
        Some(name) => format!("argument {position} ({name})"),
        None => format!("argument {position}"),
    }
}

/// The arguments that have the size of a pointer.
pub(super) fn declared_pointers(kernel: &Kernel) -> Arc<[Pointer]> {
    let pointers = kernel.parameters().enumerate().filter(|(_, declared)| declared.size == 8);
    let pointer =
        |(at, declared)| Pointer { name: argument_name(at, declared), offset: declared.offset as usize };
    pointers.map(pointer).collect()
}

/// The value of a hidden argument. Pointers to the runtime's services are filled in later, when the launch
/// starts.
fn hidden_value(kind: &str, launch: &Launch, dynamic_lds: u64) -> u64 {
    let axis = || kind.bytes().last().map_or(0, |letter| usize::from(letter.wrapping_sub(b'x')) % 3);
    match kind {
        "block_count_x" | "block_count_y" | "block_count_z" => launch.whole_groups(axis()).into(),
        "group_size_x" | "group_size_y" | "group_size_z" => launch.block[axis()].into(),
        "remainder_x" | "remainder_y" | "remainder_z" => launch.remainder[axis()].into(),
        "grid_dims" => launch.dimensions(),
        "dynamic_lds_size" => dynamic_lds,
        "private_base" => PRIVATE_APERTURE.into(),
        "shared_base" => SHARED_APERTURE.into(),
        "queue_ptr" => QUEUE_ADDRESS,
        _ => 0,
    }
}
