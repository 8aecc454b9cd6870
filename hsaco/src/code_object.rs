//! Reading a code object.

use std::collections::HashMap;

use object::read::elf::{FileHeader as _, ProgramHeader as _, Rela as _, SectionHeader as _, Sym as _};
use object::{LittleEndian as LE, SectionIndex, elf};

use crate::relocation::OffsetTable;
use crate::{
    Binding, Error, KernelDescriptor, KernelMetadata, MAX_SIZE, Mergeable, Metadata, Relocation,
    RelocationKind, Section, SectionKind, Symbol, SymbolKind, TargetId, Visibility,
};

pub(crate) type Header = elf::FileHeader64<LE>;
type SectionTable<'a> = object::read::elf::SectionTable<'a, Header>;

pub(crate) const OS_ABI_HSA: elf::OsAbi = elf::OsAbi(64);
/// A code object's version, less the ABI version in its ELF header.
pub(crate) const VERSION_BIAS: u8 = 2;
pub(crate) const NOTE_OWNER: &[u8] = b"AMDGPU";
pub(crate) const NOTE_METADATA: u32 = 32;

/// A kernel of a code object.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// Its name as mangled: that of its descriptor's symbol, less `.kd`.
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
    /// The address and the bytes of each part of the image that the file holds.
    segments: Vec<(u64, &'a [u8])>,
    offset_table: OffsetTable,
    image_size: u64,
}

impl<'a> CodeObject<'a> {
    /// Reads a code object of version 3 to 6, or an AMD GPU ELF file for another ABI than HSA.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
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
            metadata: read_metadata(&table, bytes)?,
            segments: Vec::new(),
            offset_table: OffsetTable::default(),
            image_size: 0,
        };
        let mut reader = Reader { bytes, table, sections: HashMap::new(), symbols: HashMap::new() };
        reader.read_sections(&mut object)?;
        reader.read_symbols(&mut object)?;
        reader.read_relocations(&mut object)?;
        if !object.relocatable {
            object.read_segments(header, bytes)?;
        }
        object.offset_table = OffsetTable::new(&object.relocations);
        if object.offset_table.size() > 0 {
            object.offset_table.address = object.image_size.next_multiple_of(8);
            object.image_size = object.offset_table.address + object.offset_table.size();
        }
        object.kernels = object.find_kernels()?;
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

    /// Whether it is a compiler's or an assembler's output that no linker has seen.
    pub fn is_relocatable(&self) -> bool {
        self.relocatable
    }

    /// Its sections of code and data.
    pub fn sections(&self) -> &[Section<'a>] {
        &self.sections
    }

    /// Its symbols, but for those of sections that are not loaded.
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
        for &(address, bytes) in &self.segments {
            image[address as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        for relocation in self.offset_table.relocations(0).chain(self.relocations.iter().cloned()) {
            relocation.apply(&mut image, base, &self.symbols, &self.offset_table)?;
        }
        Ok(image)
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

    fn read_segments(&mut self, header: &Header, bytes: &'a [u8]) -> Result<(), Error> {
        let segments = header.program_headers(LE, bytes).map_err(Error::elf)?;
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
        for symbol in self.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Object) {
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
            let metadata = described.get(&*symbol.name).map(|&metadata| metadata.clone());
            let (name, descriptor_address) = (name.to_owned(), symbol.address);
            kernels.push(Kernel { name, entry, descriptor_address, descriptor, metadata });
        }
        kernels.sort_by_key(|kernel| kernel.entry);
        Ok(kernels)
    }
}

fn read_metadata(table: &SectionTable, bytes: &[u8]) -> Result<Option<Metadata>, Error> {
    let mut merged: Option<Metadata> = None;
    for section in table.iter() {
        let Some(mut notes) = section.notes(LE, bytes).map_err(Error::elf)? else { continue };
        while let Some(note) = notes.next().map_err(Error::elf)? {
            if note.name() != NOTE_OWNER || note.n_type(LE).0 != NOTE_METADATA {
                continue;
            }
            let metadata = Metadata::from_message_pack(note.desc())?;
            match &mut merged {
                Some(merged) => {
                    merged.kernels.extend(metadata.kernels);
                    merged.printf.extend(metadata.printf);
                }
                None => merged = Some(metadata),
            }
        }
    }
    Ok(merged)
}

/// Turns the file's tables into a [`CodeObject`]'s, which leave out what is not loaded.
struct Reader<'a> {
    bytes: &'a [u8],
    table: SectionTable<'a>,
    /// Our index of each section that is kept.
    sections: HashMap<SectionIndex, usize>,
    /// Our index of each symbol that is kept, by its table and its index there.
    symbols: HashMap<(SectionIndex, usize), usize>,
}

impl<'a> Reader<'a> {
    fn read_sections(&mut self, object: &mut CodeObject<'a>) -> Result<(), Error> {
        for (index, header) in self.table.enumerate() {
            let has = |flag: elf::SectionFlags| header.sh_flags(LE).0 & flag.0 != 0;
            let kind = match header.sh_type(LE) {
                _ if !has(elf::SHF_ALLOC) => continue,
                elf::SHT_NOBITS => SectionKind::Zeroed,
                elf::SHT_PROGBITS if has(elf::SHF_EXECINSTR) => SectionKind::Code,
                elf::SHT_PROGBITS | elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY => {
                    if has(elf::SHF_WRITE) {
                        SectionKind::Data
                    } else {
                        SectionKind::ReadOnly
                    }
                }
                _ => continue,
            };
            let name = String::from_utf8_lossy(self.table.section_name(LE, header).map_err(Error::elf)?);
            let data = header.data(LE, self.bytes).map_err(Error::elf)?;
            let mut section = Section::new(name, kind, data);
            (section.size, section.alignment) = (header.sh_size(LE), header.sh_addralign(LE));
            let entries = if has(elf::SHF_STRINGS) { Mergeable::Strings } else { Mergeable::Constants };
            section.mergeable = has(elf::SHF_MERGE).then(|| entries(header.sh_entsize(LE)));
            if object.relocatable {
                section.address = section.place(&mut object.image_size)?;
                object.segments.push((section.address, data));
            } else {
                section.address = header.sh_addr(LE);
                object.cover(section.address, section.size)?;
            }
            self.sections.insert(index, object.sections.len());
            object.sections.push(section);
        }
        Ok(())
    }

    /// Reads the full table, then what the dynamic table adds to it: everything, in a stripped file.
    fn read_symbols(&mut self, object: &mut CodeObject<'a>) -> Result<(), Error> {
        let mut globals = HashMap::new();
        for table_type in [elf::SHT_SYMTAB, elf::SHT_DYNSYM] {
            let table = self.table.symbols(LE, self.bytes, table_type).map_err(Error::elf)?;
            for (index, entry) in table.enumerate().skip(1) {
                let name = table.symbol_name(LE, entry).map_err(Error::elf)?;
                let section = table.symbol_section(LE, entry, index).map_err(Error::elf)?;
                let section = match section.map(|section| self.sections.get(&section)) {
                    Some(None) => continue,
                    section => section.flatten().copied(),
                };
                let Some(symbol) = read_symbol(entry, name, section, object) else { continue };
                let next = object.symbols.len();
                let ours = if symbol.binding == Binding::Local {
                    next
                } else {
                    *globals.entry(name).or_insert(next)
                };
                if ours == next {
                    object.symbols.push(symbol);
                }
                self.symbols.insert((table.section(), index.0), ours);
            }
        }
        Ok(())
    }

    fn read_relocations(&self, object: &mut CodeObject<'a>) -> Result<(), Error> {
        for header in self.table.iter() {
            let applies_to = self.sections.get(&header.info_link(LE)).copied();
            let is_dynamic = header.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0;
            if if object.relocatable { applies_to.is_none() } else { !is_dynamic } {
                continue;
            }
            if matches!(header.sh_type(LE), elf::SHT_REL | elf::SHT_RELR | elf::SHT_CREL) {
                return Err(Error::Unsupported("a relocation section of another type than SHT_RELA".into()));
            }
            let Some((entries, symbols)) = header.rela(LE, self.bytes).map_err(Error::elf)? else { continue };
            for entry in entries {
                let Some(kind) = RelocationKind::from_elf(entry.r_type(LE, false).0)? else { continue };
                let offset = entry.r_offset(LE);
                let fault = |cause| Error::malformed("relocation", format!("the one at {offset:#x} {cause}"));
                let place = match applies_to.filter(|_| object.relocatable) {
                    Some(index) => Some((index, object.sections[index].address.wrapping_add(offset))),
                    None => {
                        let holds = |section: &Section| offset.wrapping_sub(section.address) < section.size;
                        object.sections.iter().position(holds).map(|index| (index, offset))
                    }
                };
                let (section, address) = place.ok_or_else(|| fault("is in no section"))?;
                let symbol =
                    entry.symbol(LE, false).map(|index| self.symbols.get(&(symbols, index.0)).copied());
                let symbol =
                    symbol.map(|found| found.ok_or_else(|| fault("has no loaded symbol"))).transpose()?;
                object.relocations.push(Relocation::new(section, address, kind, symbol, entry.r_addend(LE)));
            }
        }
        Ok(())
    }
}

fn read_symbol<'a>(
    entry: &elf::Sym64<LE>,
    name: &'a [u8],
    section: Option<usize>,
    object: &CodeObject<'a>,
) -> Option<Symbol<'a>> {
    let kind = match entry.st_type() {
        elf::STT_FILE => return None,
        _ if entry.is_absolute(LE) => SymbolKind::Constant,
        _ if section.is_none() => SymbolKind::Undefined,
        elf::STT_FUNC => SymbolKind::Function,
        elf::STT_OBJECT => SymbolKind::Object,
        elf::STT_SECTION => SymbolKind::Section,
        _ => SymbolKind::Label,
    };
    let mut symbol = Symbol::new(String::from_utf8_lossy(name), kind, section, entry.st_value(LE));
    if let Some(section) = section.map(|index| &object.sections[index]) {
        if object.relocatable {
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
    Some(symbol)
}
