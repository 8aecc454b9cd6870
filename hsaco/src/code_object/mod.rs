//! Reading a code object.

mod sections;
mod segments;
mod shaders;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use object::read::elf::{Crel, FileHeader as _, NoteIterator, ProgramHeader as _, Sym as _};
use object::{LittleEndian as LE, elf};

use crate::relocation::OffsetTable;
use crate::{
    Binding, Error, Feature, KernelDescriptor, KernelMetadata, MAX_SIZE, Metadata, Relocation,
    RelocationKind, Section, Symbol, SymbolKind, TargetId, Visibility,
};

pub(crate) type Header = elf::FileHeader64<LE>;

pub(crate) const OS_ABI_HSA: elf::OsAbi = elf::OsAbi(64);
/// Add this to the ABI version in an ELF header to get the code object version.
pub(crate) const VERSION_BIAS: u8 = 2;
pub(crate) const NOTE_OWNER: &[u8] = b"AMDGPU";
pub(crate) const NOTE_METADATA: u32 = 32;
/// `STT_AMDGPU_HSA_KERNEL`, the type of a symbol for a header and the code after it.
const KERNEL_WITH_HEADER: elf::SymbolType = elf::SymbolType(10);

/// A kernel of a code object.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// Its mangled name, which is its descriptor's symbol without `.kd`.
    pub name: String,
    /// The address of its first instruction in the image.
    pub entry: u64,
    /// The address of its descriptor in the image.
    pub descriptor_address: u64,
    /// How the hardware starts it.
    pub descriptor: KernelDescriptor,
    /// Its arguments and limits, if the object has metadata for it.
    pub metadata: Option<KernelMetadata>,
}

/// An AMD GPU ELF file, loadable or relocatable.
///
/// Every address is an offset into the [image](Self::image). A relocatable object has no addresses
/// of its own, so its sections are laid out here, one after another from 0.
#[derive(Debug, Clone)]
pub struct CodeObject<'a> {
    target: TargetId,
    version: Option<u8>,
    relocatable: bool,
    sections: Vec<Section<'a>>,
    symbols: Vec<Symbol<'a>>,
    relocations: Vec<Relocation>,
    kernels: Vec<Kernel>,
    metadata: Option<Metadata>,
    /// The symbols that [`parse_part`](Self::parse_part) was asked for. Metadata is read only for those.
    wanted: Option<Vec<String>>,
    reads_metadata: bool,
    /// The content of each metadata note.
    pub(crate) notes: Vec<&'a [u8]>,
    wave_sizes: BTreeMap<u64, u32>,
    /// The address and the bytes of each part of the image that the file holds.
    segments: Vec<(u64, &'a [u8])>,
    offset_table: OffsetTable,
    image_size: u64,
}

impl<'a> CodeObject<'a> {
    /// Reads a code object of version 3 to 6, or an AMD GPU ELF file for another ABI than HSA.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        Self::read(bytes, None, true)
    }

    /// Reads everything except the [`metadata`](Self::metadata), both the object's and each kernel's. In a
    /// library of many small kernels, the metadata is most of the file.
    pub fn parse_code(bytes: &'a [u8]) -> Result<Self, Error> {
        Self::read(bytes, None, false)
    }

    /// Reads only what it takes to load the object and to find some exported symbols, which is far quicker if it
    /// has many kernels.
    ///
    /// The result has the kernels whose descriptors (`NAME.kd`) are among `symbols`, each with its metadata. It may
    /// lack any other symbol. Its image has only the [sections](Self::sections), and it has no
    /// [`metadata`](Self::metadata) as a whole.
    pub fn parse_part(bytes: &'a [u8], symbols: &[&str]) -> Result<Self, Error> {
        Self::read(bytes, Some(symbols.iter().map(|&symbol| symbol.to_owned()).collect()), true)
    }

    fn read(bytes: &'a [u8], wanted: Option<Vec<String>>, reads_metadata: bool) -> Result<Self, Error> {
        let header = Header::parse(bytes).map_err(Error::elf)?;
        if header.e_machine(LE) != elf::EM_AMDGPU {
            return Err(Error::NoDeviceCode);
        }
        let (target, version) = Self::read_target(header)?;
        let table = header.sections(LE, bytes).map_err(Error::elf)?;
        let mut object = Self {
            target,
            version,
            relocatable: header.e_type(LE) == elf::ET_REL,
            sections: Vec::new(),
            symbols: Vec::new(),
            relocations: Vec::new(),
            kernels: Vec::new(),
            metadata: None,
            wanted,
            reads_metadata,
            notes: Vec::new(),
            wave_sizes: BTreeMap::new(),
            segments: Vec::new(),
            offset_table: OffsetTable::default(),
            image_size: 0,
        };
        let segments =
            if object.relocatable { &[] } else { header.program_headers(LE, bytes).map_err(Error::elf)? };
        object.read_segments(segments, bytes)?;
        if table.is_empty() && !object.relocatable {
            segments::read(&mut object, segments, bytes)?;
        } else {
            sections::read(&mut object, table, bytes)?;
        }
        if object.wanted.is_some() {
            let borrowed = |section: &Section<'a>| match section.data {
                Cow::Borrowed(data) => Some((section.address, data)),
                Cow::Owned(_) => None,
            };
            object.segments = object.sections.iter().filter_map(borrowed).collect();
        }
        object.offset_table = OffsetTable::new(&object.relocations);
        if object.offset_table.size() > 0 {
            object.offset_table.address = object.image_size.next_multiple_of(8);
            object.image_size = object.offset_table.address + object.offset_table.size();
        }
        object.kernels = object.find_kernels()?;
        object
            .wave_sizes
            .extend(object.kernels.iter().map(|kernel| (kernel.entry, kernel.descriptor.wave_size())));
        if !object.target.has(Feature::Wave32) {
            object.wave_sizes.values_mut().for_each(|lanes| *lanes = 64);
        }
        Ok(object)
    }

    /// The processor and settings that it was built for.
    pub fn target(&self) -> &TargetId {
        &self.target
    }

    /// The code object version, or `None` if the file is for another ABI than HSA.
    pub fn version(&self) -> Option<u8> {
        self.version
    }

    /// Whether it is an object file that has not been linked.
    pub fn is_relocatable(&self) -> bool {
        self.relocatable
    }

    /// Its sections of code and data. In a file without section headers, each segment stands for one.
    pub fn sections(&self) -> &[Section<'a>] {
        &self.sections
    }

    /// Its symbols, except those in sections that are not loaded.
    pub fn symbols(&self) -> &[Symbol<'a>] {
        &self.symbols
    }

    /// The symbol of this name. A global one wins over a local one.
    pub fn symbol(&self, name: &str) -> Option<&Symbol<'a>> {
        self.symbols.iter().rfind(|symbol| symbol.name == name)
    }

    /// The relocations that loading applies.
    pub fn relocations(&self) -> &[Relocation] {
        &self.relocations
    }

    /// Its kernels, by address.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The kernel of this name, with or without `.kd`.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        let stem = name.strip_suffix(".kd");
        self.kernels.iter().find(|kernel| kernel.name == name || Some(&*kernel.name) == stem)
    }

    /// The wave size of each kernel and shader for which the file states one, by address.
    pub fn wave_sizes(&self) -> &BTreeMap<u64, u32> {
        &self.wave_sizes
    }

    /// Its metadata. A linker leaves one note for each input, and here they are merged.
    pub fn metadata(&self) -> Option<&Metadata> {
        self.metadata.as_ref()
    }

    /// How many bytes of device memory it takes.
    pub fn image_size(&self) -> u64 {
        self.image_size
    }

    /// What device memory holds once the object is loaded at `base`.
    pub fn image(&self, base: u64) -> Result<Vec<u8>, Error> {
        let mut image = vec![0; self.image_size as usize];
        self.write_image(base, &mut image)?;
        Ok(image)
    }

    /// Writes the [image](Self::image) into `zeros`, which must be zero-filled and at least as large as the
    /// image.
    pub fn write_image(&self, base: u64, zeros: &mut [u8]) -> Result<(), Error> {
        let image = zeros.get_mut(..self.image_size as usize);
        let image = image.ok_or_else(|| Error::malformed("image", "there is no room for it"))?;
        for &(address, bytes) in &self.segments {
            image[address as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        for relocation in self.offset_table.relocations(0).chain(self.relocations.iter().cloned()) {
            relocation.apply(image, base, &self.symbols, &self.offset_table)?;
        }
        Ok(())
    }

    fn is_wanted(&self, symbol: &[u8]) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.iter().any(|name| name.as_bytes() == symbol))
    }

    /// The target and the code object version.
    pub(crate) fn read_target(header: &Header) -> Result<(TargetId, Option<u8>), Error> {
        let ident = header.e_ident();
        let version = (ident.os_abi == OS_ABI_HSA).then(|| ident.abi_version.saturating_add(VERSION_BIAS));
        if let Some(version @ (..3 | 7..)) = version {
            return Err(Error::Unsupported(format!("code object version {version}")));
        }
        Ok((TargetId::from_elf_flags(header.e_flags(LE).0, version)?, version))
    }

    fn read_segments(&mut self, segments: &[elf::ProgramHeader64<LE>], bytes: &'a [u8]) -> Result<(), Error> {
        for segment in segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD) {
            let data = segment.data(LE, bytes).map_err(|_| Error::elf("a segment is outside the file"))?;
            self.cover(segment.p_vaddr(LE), segment.p_memsz(LE).max(data.len() as u64))?;
            self.segments.push((segment.p_vaddr(LE), data));
        }
        Ok(())
    }

    /// Grows the image to hold a range of addresses.
    fn cover(&mut self, address: u64, size: u64) -> Result<(), Error> {
        let end = address.checked_add(size).filter(|&end| end <= MAX_SIZE);
        self.image_size = self.image_size.max(end.ok_or(Error::TooLarge("the loaded image"))?);
        Ok(())
    }

    fn find_kernels(&self) -> Result<Vec<Kernel>, Error> {
        let described = self.metadata.iter().flat_map(|metadata| &metadata.kernels);
        let described: HashMap<_, _> = described.map(|kernel| (&*kernel.symbol, kernel)).collect();
        let relative = self.relocations.iter().filter(|relocation| relocation.kind == RelocationKind::Rel64);
        let relative: HashMap<_, _> = relative.map(|relocation| (relocation.address, relocation)).collect();
        let mut kernels = Vec::new();
        let objects = self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Object);
        for symbol in objects.filter(|symbol| self.is_wanted(symbol.name.as_bytes())) {
            let (Some(name), Some(section)) = (symbol.name.strip_suffix(".kd"), symbol.section) else {
                continue;
            };
            let bytes = self.sections[section].bytes_at(symbol.address, KernelDescriptor::SIZE);
            let bytes = bytes.and_then(|bytes| bytes.try_into().ok()).ok_or_else(|| {
                Error::malformed("kernel descriptor", format!("{} is outside its section", symbol.name))
            })?;
            let descriptor = KernelDescriptor::from_bytes(bytes);
            let at = KernelDescriptor::ENTRY_OFFSET_AT as u64;
            let entry = match relative.get(&(symbol.address + at)) {
                Some(&&Relocation { symbol: Some(code), addend, .. }) => {
                    self.symbols[code].address.wrapping_add_signed(addend).wrapping_sub(at)
                }
                _ => symbol.address.wrapping_add_signed(descriptor.entry_offset()),
            };
            let mut notes = self.notes.iter().rev().filter(|_| self.wanted.is_some());
            let metadata =
                notes.find_map(|note| KernelMetadata::find(note, &symbol.name).transpose()).transpose()?;
            let metadata =
                metadata.or_else(|| described.get(&*symbol.name).map(|&metadata| metadata.clone()));
            let (name, descriptor_address) = (name.to_owned(), symbol.address);
            kernels.push(Kernel { name, entry, descriptor_address, descriptor, metadata });
        }
        kernels.sort_by_key(|kernel| kernel.entry);
        Ok(kernels)
    }

    fn read_notes(&mut self, mut notes: NoteIterator<'a, Header>) -> Result<(), Error> {
        while let Some(note) = notes.next().map_err(Error::elf)? {
            if note.name() != NOTE_OWNER || note.n_type(LE).0 != NOTE_METADATA {
                continue;
            }
            self.notes.push(note.desc());
            if self.wanted.is_some() {
                continue;
            }
            if self.version.is_none() {
                self.read_pipelines(note.desc())?;
            }
            if !self.reads_metadata {
                continue;
            }
            let metadata = Metadata::from_message_pack(note.desc())?;
            match &mut self.metadata {
                Some(merged) => {
                    merged.kernels.extend(metadata.kernels);
                    merged.printf.extend(metadata.printf);
                }
                None => self.metadata = Some(metadata),
            }
        }
        Ok(())
    }

    fn section_at(&self, address: u64) -> Option<usize> {
        self.sections.iter().position(|section| address.wrapping_sub(section.address) < section.size)
    }

    /// Adds a relocation. Its offset is relative to `section` if one is given, and otherwise to the image. If
    /// `has_addend` is false, the addend is read from the relocated place. `symbol` maps the file's symbol
    /// indices to ours.
    fn add_relocation(
        &mut self,
        entry: Crel,
        has_addend: bool,
        section: Option<usize>,
        symbol: impl Fn(usize) -> Option<usize>,
    ) -> Result<(), Error> {
        let Some(kind) = RelocationKind::from_elf(entry.r_type.0)? else { return Ok(()) };
        let offset = entry.r_offset;
        let fault = |cause| Error::malformed("relocation", format!("the one at {offset:#x} {cause}"));
        let (section, address) = match section {
            Some(index) => (index, self.sections[index].address.wrapping_add(offset)),
            None => (self.section_at(offset).ok_or_else(|| fault("is in no section"))?, offset),
        };
        let symbol = entry.symbol().map(|index| symbol(index.0).ok_or_else(|| fault("has no loaded symbol")));
        let addend = if has_addend {
            entry.r_addend
        } else {
            let place = self.sections[section].bytes_at(address, kind.size());
            let place = place.ok_or_else(|| fault("is outside its section"))?;
            let unused = 64 - 8 * place.len();
            place.iter().rfold(0, |number, &byte| number << 8 | i64::from(byte)) << unused >> unused
        };
        self.relocations.push(Relocation::new(section, address, kind, symbol.transpose()?, addend));
        Ok(())
    }

    fn read_symbol(
        &mut self,
        entry: &elf::Sym64<LE>,
        name: &'a [u8],
        section: Option<usize>,
    ) -> Option<Symbol<'a>> {
        let kind = match entry.st_type() {
            elf::STT_FILE => return None,
            _ if entry.is_absolute(LE) => SymbolKind::Constant,
            _ if section.is_none() => SymbolKind::Undefined,
            elf::STT_FUNC | KERNEL_WITH_HEADER => SymbolKind::Function,
            elf::STT_OBJECT => SymbolKind::Object,
            elf::STT_SECTION => SymbolKind::Section,
            _ => SymbolKind::Label,
        };
        let mut symbol = Symbol::new(String::from_utf8_lossy(name), kind, section, entry.st_value(LE));
        if let Some(section) = section.map(|index| &self.sections[index]) {
            if self.relocatable {
                symbol.address = symbol.address.wrapping_add(section.address);
            }
            if kind == SymbolKind::Section {
                symbol.name = section.name.clone();
            }
        }
        symbol.size = entry.st_size(LE);
        symbol.binding = match entry.st_bind() {
            elf::STB_LOCAL => Binding::Local,
            elf::STB_WEAK => Binding::Weak,
            _ => Binding::Global,
        };
        symbol.visibility = match entry.st_visibility() {
            elf::STV_DEFAULT => Visibility::Default,
            elf::STV_PROTECTED => Visibility::Protected,
            _ => Visibility::Hidden,
        };
        if entry.st_type() == KERNEL_WITH_HEADER {
            self.split_kernel_header(&mut symbol);
        }
        Some(symbol)
    }
}
