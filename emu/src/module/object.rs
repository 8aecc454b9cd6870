//! One code object in a device's memory.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use isakit_analysis::SourceLines;
use isakit_hsaco::{CodeObject, SectionKind, SymbolKind, TargetId};
use isakit_isa::amd::{self, Architecture};

use super::demangle;
use crate::device::DeviceState;
use crate::memory::{AddressSpace, Block, Region};
use crate::{DeviceId, Error, Frame, MemoryKind};

/// Scalar loads are widened past the end of a constant, which may be the last thing in an image.
const IMAGE_PADDING: u64 = 64;
/// No instruction has more bytes.
const MAX_INSTRUCTION: usize = 32;

pub(super) type SharedBytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// The file of a code object, which may be a part of a larger one.
pub(super) struct File {
    owner: SharedBytes,
    range: Range<usize>,
}

impl File {
    pub fn whole(bytes: Vec<u8>) -> Self {
        Self { range: 0..bytes.len(), owner: Arc::new(bytes) }
    }

    /// `owner` holds `all`, of which `part` is a part.
    pub fn part_of(owner: &SharedBytes, all: &[u8], part: &[u8]) -> Self {
        let start = part.as_ptr().addr() - all.as_ptr().addr();
        Self { owner: owner.clone(), range: start..start + part.len() }
    }

    fn bytes(&self) -> &[u8] {
        (*self.owner).as_ref().get(self.range.clone()).unwrap_or_default()
    }
}

/// A code object in a device's memory, which is freed when this is dropped. Addresses are the file's own.
pub(crate) struct Object {
    /// The device that holds it.
    pub device: DeviceId,
    space: Arc<AddressSpace>,
    /// Where address 0 is in that device.
    pub base: u64,
    pub target: TargetId,
    pub architecture: &'static Architecture,
    /// The first part of its image, from which all of that can be read.
    region: Arc<Region>,
    code: Vec<Range<u64>>,
    file: File,
    details: OnceLock<Details>,
}

/// What is only read from the file when a report or the host needs it.
#[derive(Default)]
pub(crate) struct Details {
    /// Sorted by address.
    functions: Vec<(u64, String)>,
    pub variables: Vec<(String, Range<u64>)>,
    pub printf_formats: Vec<String>,
    pub lines: SourceLines,
}

fn span(address: u64, size: u64) -> Range<u64> {
    address..address.saturating_add(size)
}

impl Details {
    fn read(file: &[u8]) -> Result<Self, Error> {
        let object = CodeObject::parse(file)?;
        let symbols = |kind| {
            object.symbols().iter().filter(move |symbol| symbol.kind == kind && symbol.section.is_some())
        };
        let mut functions: Vec<_> =
            symbols(SymbolKind::Function).map(|symbol| (symbol.address, symbol.name.to_string())).collect();
        functions.sort();
        Ok(Self {
            functions,
            variables: symbols(SymbolKind::Object)
                .map(|symbol| (symbol.name.to_string(), span(symbol.address, symbol.size)))
                .collect(),
            printf_formats: object.metadata().map(|metadata| metadata.printf.clone()).unwrap_or_default(),
            lines: SourceLines::new(file),
        })
    }
}

impl Object {
    pub(super) fn load(file: File, device: &DeviceState) -> Result<Self, Error> {
        let object = CodeObject::parse_part(file.bytes(), &[])?;
        let target = object.target().clone();
        let architecture = amd::architecture(&target.processor).ok_or_else(|| {
            Error::Target(format!("the code object is for {target}, which isakit does not know"))
        })?;
        let size = object.image_size() + IMAGE_PADDING;
        let mut block = Block::new(size).ok_or(Error::OutOfMemory(size))?;
        let base = block.address();
        object.write_image(base, block.bytes())?;
        let sections = |kinds: &'static [SectionKind]| {
            object.sections().iter().filter(move |section| kinds.contains(&section.kind))
        };
        let writable = sections(&[SectionKind::Data, SectionKind::Zeroed])
            .map(|section| span(base.saturating_add(section.address), section.size));
        let region = device.space.insert(block, MemoryKind::Module, device.id, writable.collect());
        Ok(Self {
            device: device.id,
            space: device.space.clone(),
            base,
            target,
            architecture,
            region,
            code: sections(&[SectionKind::Code]).map(|section| span(section.address, section.size)).collect(),
            details: OnceLock::new(),
            file,
        })
    }

    /// The exported kernels with these symbols, for which it reads no other's metadata.
    pub(super) fn exported_kernels(&self, names: &[&str]) -> Result<Vec<isakit_hsaco::Kernel>, Error> {
        let descriptors = Vec::from_iter(names.iter().map(|name| format!("{name}.kd")));
        let descriptors = Vec::from_iter(descriptors.iter().map(String::as_str));
        Ok(CodeObject::parse_part(self.file.bytes(), &descriptors)?.kernels().to_vec())
    }

    pub(super) fn exported_variable(&self, name: &str) -> Option<Range<u64>> {
        let object = CodeObject::parse_part(self.file.bytes(), &[name]).ok()?;
        let symbol = object.symbol(name).filter(|symbol| symbol.kind == SymbolKind::Object)?;
        symbol.section.map(|_| span(symbol.address, symbol.size))
    }

    /// All its kernels, with their metadata.
    pub(super) fn kernels(&self) -> Result<Vec<isakit_hsaco::Kernel>, Error> {
        Ok(CodeObject::parse(self.file.bytes())?.kernels().to_vec())
    }

    /// A file whose full tables are damaged has none.
    pub fn details(&self) -> &Details {
        self.details.get_or_init(|| Details::read(self.file.bytes()).unwrap_or_default())
    }

    /// The bytes of its image.
    pub fn size(&self) -> usize {
        self.region.view().size() as usize
    }

    /// How many bytes there are from an address to the end of its code section, if it is in one.
    pub fn code_from(&self, address: u64) -> Option<usize> {
        self.code
            .iter()
            .find(|section| section.contains(&address))
            .map(|section| (section.end - address) as usize)
    }

    /// Enough bytes of code for the instruction at an address.
    pub fn code_at(&self, address: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; self.code_from(address)?.min(MAX_INSTRUCTION)];
        self.region.view().read(address, &mut bytes).map(|()| bytes)
    }

    fn function(&self, address: u64) -> Option<&(u64, String)> {
        let functions = &self.details().functions;
        self.code_from(address)
            .and(functions[..functions.partition_point(|(start, _)| *start <= address)].last())
    }

    /// Such as `saxpy+0x2c`.
    pub fn function_at(&self, address: u64) -> Option<String> {
        self.function(address).map(|(start, name)| format!("{name}+{:#x}", address - start))
    }

    /// The function that holds an address, after those that were inlined into it there.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        let mut frames = self.details().lines.frames(&[address]).concat();
        if frames.is_empty() {
            frames.push(Frame { function: None, source: None });
        }
        if let Some(Frame { function: function @ None, .. }) = frames.last_mut() {
            *function = self.function(address).map(|(_, name)| demangle(name).into_owned());
        }
        frames
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        self.space.free(self.base, |_| true);
    }
}
