//! Laying out and writing the ELF file of a checked [`Module`].

use std::ops::Range;

use object::write::StringId;
use object::write::elf::{FileHeader, ProgramHeader, Rel, SectionHeader, SectionIndex, Sym, Writer};
use object::{Endianness, elf};

use crate::code_object::{NOTE_METADATA, NOTE_OWNER, OS_ABI_HSA, VERSION_BIAS};
use crate::{
    Binding, Error, Mergeable, Module, Relocation, RelocationKind, SectionKind, Symbol, SymbolKind,
    Visibility,
};

const PAGE: u64 = 0x1000;
/// The size of a symbol, and that of a relocation.
const ENTRY_SIZE: u64 = 24;
const DYNAMIC_ENTRIES: usize = 9;

/// A loadable file, in which the address of each byte of code and data is its offset.
pub(crate) struct Output {
    pub file: Vec<u8>,
    /// The address of each section.
    pub addresses: Vec<u64>,
}

/// Writes a shared object, whose dynamic relocations are those of `module`. If `kept` is given, it holds the
/// sections' addresses in file order, and all sections are shifted from there by the same distance.
pub(crate) fn loadable(module: &Module, kept: Option<&[u64]>) -> Result<Output, Error> {
    let mut bytes = Vec::new();
    let mut file = File::new(module, &mut bytes);
    let is_relative = |relocation: &Relocation| {
        let defined = |symbol: usize| module.symbols[symbol].section.is_some();
        relocation.kind == RelocationKind::Abs64 && relocation.symbol.is_some_and(defined)
    };
    let mut is_dynamic: Vec<_> = module.symbols.iter().map(is_exported).collect();
    for symbol in module.relocations.iter().filter(|r| !is_relative(r)).filter_map(|r| r.symbol) {
        is_dynamic[symbol] = true;
    }
    let dynamic =
        SymbolTable::new(module, |index| is_dynamic[index], |name| file.writer.add_dynamic_string(name));
    let count = dynamic.order.len() as u32 + 1;
    let has_code = module.sections.iter().any(|section| section.kind == SectionKind::Code);
    let is_writable =
        kept.is_none() || module.sections.iter().any(|section| section.kind >= SectionKind::Data);

    let writer = &mut file.writer;
    let optional_segments = [has_code, is_writable, module.metadata.is_some()];
    writer.reserve_program_headers(2 + optional_segments.into_iter().map(u32::from).sum::<u32>());
    writer.require_dynstr();
    writer.reserve_null_dynamic_symbol_index();
    dynamic.order.iter().for_each(|_| _ = writer.reserve_dynamic_symbol_index());
    let dynsym_index = writer.reserve_dynsym_section_index();
    writer.reserve_hash_section_index();
    writer.reserve_dynstr_section_index();
    writer.reserve_section_index();
    let rela_name = writer.add_section_name(b".rela.dyn");
    writer.reserve_dynamic_section_index();
    let dynsym = writer.reserve_dynsym();
    let hash = writer.reserve_hash(count, count);
    let dynstr = writer.reserve_dynstr().map_err(Error::elf)?;
    let rela_size = module.relocations.len() as u64 * ENTRY_SIZE;
    let rela = writer.reserve(rela_size, 8);
    file.reserve_note();
    // If the sections keep their distances, there is no room between them for the dynamic entries, so those
    // come first.
    let early_entries = kept.map(|_| file.reserve_entries());
    let shift = kept.map_or(0, |addresses| file.keep(addresses));
    let read_only_end = file.reserve_sections(SectionKind::ReadOnly, 1)?.end;
    let code = file.reserve_sections(SectionKind::Code, PAGE)?;
    let first_variable = module.sections.iter().position(|section| section.kind >= SectionKind::Data);
    let writable = match (kept, first_variable) {
        (Some(addresses), Some(index)) => addresses[index] + shift,
        _ => code.end.next_multiple_of(PAGE),
    };
    file.writer.reserve_until(writable);
    let entries = early_entries.unwrap_or_else(|| file.reserve_entries());
    let data_end = file.reserve_sections(SectionKind::Data, 1)?.end;
    let zeroed_end = file.reserve_sections(SectionKind::Zeroed, 1)?.end;
    file.reserve_tables()?;

    file.write_header(elf::ET_DYN)?;
    file.writer.write_align_program_headers();
    let note = file.note_offset..file.note_offset + file.note.len() as u64;
    let mut segment = |p_type, p_flags, range: Range<u64>, zeros: u64, p_align| {
        let (at, p_filesz) = (range.start, range.end - range.start);
        let (p_offset, p_vaddr, p_paddr, p_memsz) = (at, at, at, p_filesz + zeros);
        let header =
            ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr, p_filesz, p_memsz, p_align };
        file.writer.write_program_header(&header);
    };
    segment(elf::PT_LOAD, elf::PF_R, 0..read_only_end, 0, PAGE);
    if has_code {
        segment(elf::PT_LOAD, elf::PF_R | elf::PF_X, code, 0, PAGE);
    }
    if is_writable {
        segment(elf::PT_LOAD, elf::PF_R | elf::PF_W, writable..data_end, zeroed_end - data_end, PAGE);
    }
    segment(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, entries.clone(), 0, 8);
    if module.metadata.is_some() {
        segment(elf::PT_NOTE, elf::PF_R, note, 0, 4);
    }
    file.writer.write_null_dynamic_symbol();
    for &(index, name) in &dynamic.order {
        let symbol = file.symbol(index, file.writer.dynamic_string_offset(name));
        file.writer.write_dynamic_symbol(&symbol);
    }
    file.writer.write_hash(count, count, |at| {
        let (index, _) = dynamic.order.get(at.checked_sub(1)? as usize)?;
        Some(elf::hash(module.symbols[*index].name.as_bytes()))
    });
    file.writer.write_dynstr();
    file.writer.pad_until(rela);
    for relocation in &module.relocations {
        let mut entry = dynamic.relocation(relocation);
        entry.r_offset += file.addresses[relocation.section];
        if relocation.kind == RelocationKind::Relative64 {
            entry.r_addend = entry.r_addend.wrapping_add_unsigned(shift);
        }
        if let Some(symbol) = relocation.symbol.filter(|_| is_relative(relocation)) {
            entry.r_addend = entry.r_addend.wrapping_add_unsigned(file.symbol(symbol, 0).st_value);
            (entry.r_sym, entry.r_type) = (0, elf::RelocationType(RelocationKind::Relative64 as u32));
        }
        file.writer.write_relocation(true, &entry);
    }
    file.write_note();
    let values: [_; DYNAMIC_ENTRIES] = [
        (elf::DT_RELA, rela),
        (elf::DT_RELASZ, rela_size),
        (elf::DT_RELAENT, ENTRY_SIZE),
        (elf::DT_SYMTAB, dynsym),
        (elf::DT_SYMENT, ENTRY_SIZE),
        (elf::DT_STRTAB, dynstr),
        (elf::DT_STRSZ, file.writer.dynstr_len().into()),
        (elf::DT_HASH, hash),
        (elf::DT_NULL, 0),
    ];
    let write_entries = |file: &mut File| {
        file.writer.pad_until(entries.start);
        values
            .into_iter()
            .try_for_each(|(tag, value)| file.writer.write_dynamic(tag, value).map_err(Error::elf))
    };
    if kept.is_some() {
        write_entries(&mut file)?;
    }
    file.write_sections(SectionKind::ReadOnly);
    file.write_sections(SectionKind::Code);
    file.writer.pad_until(writable);
    if kept.is_none() {
        write_entries(&mut file)?;
    }
    file.write_sections(SectionKind::Data);
    file.write_tables();

    let writer = &mut file.writer;
    writer.write_dynsym_section_header(dynsym, dynamic.locals);
    writer.write_hash_section_header(hash);
    writer.write_dynstr_section_header(dynstr);
    writer.write_section_header(&SectionHeader {
        sh_link: dynsym_index.0,
        sh_entsize: ENTRY_SIZE,
        ..loaded_header(writer.section_name_offset(Some(rela_name)), elf::SHT_RELA, rela, rela_size, 8)
    });
    writer.write_dynamic_section_header(entries.start);
    file.write_section_headers();
    let addresses = file.addresses;
    Ok(Output { file: bytes, addresses })
}

/// Writes an object for a linker.
pub(crate) fn relocatable(module: &Module) -> Result<Vec<u8>, Error> {
    const KINDS: [SectionKind; 4] =
        [SectionKind::ReadOnly, SectionKind::Code, SectionKind::Data, SectionKind::Zeroed];
    let mut relocations: Vec<_> = module.relocations.iter().collect();
    relocations.sort_by_key(|relocation| relocation.section);
    let groups: Vec<_> = relocations.chunk_by(|a, b| a.section == b.section).collect();
    let names: Vec<_> =
        groups.iter().map(|group| format!(".rela{}", module.sections[group[0].section].name)).collect();
    let mut bytes = Vec::new();
    let mut file = File { is_loadable: false, ..File::new(module, &mut bytes) };
    let mut tables = Vec::new();
    for (group, name) in groups.iter().zip(&names) {
        file.writer.reserve_section_index();
        tables.push((
            file.writer.add_section_name(name.as_bytes()),
            file.writer.reserve_relocations(group.len(), true),
        ));
    }
    file.reserve_note();
    for kind in KINDS {
        file.reserve_sections(kind, 1)?;
    }
    file.reserve_tables()?;

    file.write_header(elf::ET_REL)?;
    for relocation in &relocations {
        file.writer.write_relocation(true, &file.symbols.relocation(relocation));
    }
    file.write_note();
    KINDS[..3].iter().for_each(|&kind| file.write_sections(kind));
    file.write_tables();
    for (group, (name, offset)) in groups.iter().zip(tables) {
        let (section, symbols) = (file.indices[group[0].section], file.writer.symtab_index());
        file.writer.write_relocation_section_header(name, section, symbols, offset, group.len(), true);
    }
    file.write_section_headers();
    Ok(bytes)
}

fn is_exported(symbol: &Symbol) -> bool {
    symbol.binding != Binding::Local && symbol.visibility != Visibility::Hidden
}

fn loaded_header(
    sh_name: u32,
    sh_type: elf::SectionType,
    at: u64,
    sh_size: u64,
    align: u64,
) -> SectionHeader {
    let (sh_flags, sh_addr, sh_offset, sh_addralign) = (elf::SHF_ALLOC, at, at, align);
    SectionHeader {
        sh_name,
        sh_type,
        sh_flags,
        sh_addr,
        sh_offset,
        sh_size,
        sh_addralign,
        ..Default::default()
    }
}

/// Some of a module's symbols in ELF's order, which has the local ones first.
struct SymbolTable {
    order: Vec<(usize, Option<StringId>)>,
    /// The place of each of the module's symbols in the table, after the null symbol.
    places: Vec<u32>,
    locals: u32,
}

impl SymbolTable {
    fn new<'a>(
        module: &'a Module,
        includes: impl Fn(usize) -> bool,
        mut add_name: impl FnMut(&'a [u8]) -> StringId,
    ) -> Self {
        let included = (0..module.symbols.len()).filter(|&index| includes(index));
        let (locals, globals): (Vec<_>, Vec<_>) =
            included.partition(|&index| module.symbols[index].binding == Binding::Local);
        let places = vec![0; module.symbols.len()];
        let mut table = Self { order: Vec::new(), places, locals: locals.len() as u32 + 1 };
        for index in locals.into_iter().chain(globals) {
            let symbol = &module.symbols[index];
            let is_named = symbol.kind != SymbolKind::Section && !symbol.name.is_empty();
            table.order.push((index, is_named.then(|| add_name(symbol.name.as_bytes()))));
            table.places[index] = table.order.len() as u32;
        }
        table
    }

    fn relocation(&self, relocation: &Relocation) -> Rel {
        Rel {
            r_offset: relocation.address,
            r_sym: relocation.symbol.map_or(0, |index| self.places[index]),
            r_type: elf::RelocationType(relocation.kind as u32),
            r_addend: relocation.addend,
        }
    }
}

/// The state shared by the writers of loadable and relocatable files. Space is reserved first, and then
/// written in the same order.
struct File<'a> {
    module: &'a Module<'a>,
    writer: Writer<'a>,
    is_loadable: bool,
    note: Vec<u8>,
    note_offset: u64,
    note_name: Option<StringId>,
    /// The module's sections in the file's order, with their names.
    order: Vec<(usize, StringId)>,
    addresses: Vec<u64>,
    /// Whether `addresses` were settled before any section was placed.
    is_kept: bool,
    indices: Vec<SectionIndex>,
    symbols: SymbolTable,
}

impl<'a> File<'a> {
    fn new(module: &'a Module<'a>, bytes: &'a mut Vec<u8>) -> Self {
        let mut writer = Writer::new(Endianness::Little, true, bytes);
        writer.reserve_file_header();
        let symbols = SymbolTable::new(module, |_| true, |name| writer.add_string(name));
        let mut note = Vec::new();
        if let Some(metadata) = &module.metadata {
            let header = [NOTE_OWNER.len() as u32 + 1, metadata.len() as u32, NOTE_METADATA];
            note.extend(header.into_iter().flat_map(u32::to_le_bytes));
            for part in [NOTE_OWNER, metadata] {
                note.extend(part);
                note.resize(note.len().next_multiple_of(4), 0);
            }
        }
        let count = module.sections.len();
        let (order, addresses, indices) = (Vec::new(), vec![0; count], vec![SectionIndex(0); count]);
        let (is_loadable, note_offset, note_name) = (true, 0, None);
        Self {
            module,
            writer,
            is_loadable,
            note,
            note_offset,
            note_name,
            order,
            addresses,
            is_kept: false,
            indices,
            symbols,
        }
    }

    fn reserve_entries(&mut self) -> Range<u64> {
        self.writer.reserve_dynamic(DYNAMIC_ENTRIES)..self.writer.reserved_len()
    }

    /// Fixes the sections at the given addresses, all shifted past the space reserved so far. Returns the
    /// shift.
    fn keep(&mut self, addresses: &[u64]) -> u64 {
        let alignment = self.module.sections.iter().map(|section| section.alignment).fold(PAGE, u64::max);
        let shift = self.writer.reserved_len().saturating_sub(addresses[0]).next_multiple_of(alignment);
        (self.addresses, self.is_kept) = (addresses.iter().map(|address| address + shift).collect(), true);
        shift
    }

    fn reserve_note(&mut self) {
        if !self.note.is_empty() {
            self.writer.reserve_section_index();
            self.note_name = Some(self.writer.add_section_name(b".note"));
            self.note_offset = self.writer.reserve(self.note.len() as u64, 4);
        }
    }

    /// Places the sections of one kind, from an aligned start, and gives the addresses that they span.
    fn reserve_sections(&mut self, kind: SectionKind, alignment: u64) -> Result<Range<u64>, Error> {
        let first = self.module.sections.iter().position(|section| section.kind == kind);
        let start = match self.is_kept {
            true => first.map_or(self.writer.reserved_len(), |index| self.addresses[index]),
            false => self.writer.reserved_len().next_multiple_of(alignment),
        };
        let mut end = start;
        for (index, section) in self.module.sections.iter().enumerate().filter(|(_, s)| s.kind == kind) {
            if self.is_kept {
                end = self.addresses[index];
            }
            self.addresses[index] = section.place(&mut end)?;
            self.indices[index] = self.writer.reserve_section_index();
            self.order.push((index, self.writer.add_section_name(section.name.as_bytes())));
        }
        if kind != SectionKind::Zeroed {
            self.writer.reserve_until(end);
        }
        Ok(start..end)
    }

    fn reserve_tables(&mut self) -> Result<(), Error> {
        let writer = &mut self.writer;
        writer.reserve_null_symbol_index();
        self.symbols.order.iter().for_each(|_| _ = writer.reserve_symbol_index(None));
        writer.reserve_symtab_section_index();
        writer.reserve_strtab_section_index();
        writer.reserve_shstrtab_section_index();
        writer.reserve_symtab();
        writer.reserve_strtab().and_then(|()| writer.reserve_shstrtab()).map_err(Error::elf)?;
        writer.reserve_section_headers();
        Ok(())
    }

    fn write_header(&mut self, e_type: elf::FileType) -> Result<(), Error> {
        let Module { target, version, .. } = self.module;
        let header = FileHeader {
            os_abi: OS_ABI_HSA,
            abi_version: version - VERSION_BIAS,
            e_type,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: elf::FileFlags(target.to_elf_flags(*version)?),
        };
        self.writer.write_file_header(&header).map_err(Error::elf)
    }

    fn write_note(&mut self) {
        if !self.note.is_empty() {
            self.writer.pad_until(self.note_offset);
            self.writer.write(&self.note);
        }
    }

    fn write_sections(&mut self, kind: SectionKind) {
        for (section, &address) in self.module.sections.iter().zip(&self.addresses) {
            if section.kind == kind {
                self.writer.pad_until(address);
                self.writer.write(&section.data);
            }
        }
    }

    /// Writes the symbols and strings, and starts the section headers.
    fn write_tables(&mut self) {
        self.writer.write_null_symbol();
        for &(index, name) in &self.symbols.order {
            let symbol = self.symbol(index, self.writer.string_offset(name));
            self.writer.write_symbol(&symbol);
        }
        self.writer.write_strtab();
        self.writer.write_shstrtab();
        self.writer.write_null_section_header();
    }

    fn write_section_headers(&mut self) {
        let mut headers = Vec::new();
        if self.note_name.is_some() {
            let name = self.writer.section_name_offset(self.note_name);
            headers.push(loaded_header(name, elf::SHT_NOTE, self.note_offset, self.note.len() as u64, 4));
        }
        for &(index, name) in &self.order {
            let section = &self.module.sections[index];
            let (sh_type, sh_flags) = match section.kind {
                SectionKind::ReadOnly => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
                SectionKind::Code => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
                SectionKind::Data => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
                SectionKind::Zeroed => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            };
            let (sh_flags, sh_entsize) = match section.mergeable {
                None => (sh_flags, 0),
                Some(Mergeable::Constants(size)) => (sh_flags | elf::SHF_MERGE, size),
                Some(Mergeable::Strings(size)) => (sh_flags | elf::SHF_MERGE | elf::SHF_STRINGS, size),
            };
            let name = self.writer.section_name_offset(Some(name));
            let header = loaded_header(name, sh_type, self.addresses[index], section.size, section.alignment);
            headers.push(SectionHeader { sh_flags, sh_entsize, ..header });
        }
        for header in headers {
            let sh_addr = if self.is_loadable { header.sh_addr } else { 0 };
            self.writer.write_section_header(&SectionHeader { sh_addr, ..header });
        }
        self.writer.write_symtab_section_header(self.symbols.locals);
        self.writer.write_strtab_section_header();
        self.writer.write_shstrtab_section_header();
    }

    fn symbol(&self, index: usize, st_name: u32) -> Sym {
        let symbol = &self.module.symbols[index];
        let binding = match symbol.binding {
            Binding::Local => elf::STB_LOCAL,
            Binding::Global => elf::STB_GLOBAL,
            Binding::Weak => elf::STB_WEAK,
        };
        let kind = match symbol.kind {
            SymbolKind::Function => elf::STT_FUNC,
            SymbolKind::Object => elf::STT_OBJECT,
            SymbolKind::Section => elf::STT_SECTION,
            SymbolKind::Label | SymbolKind::Constant | SymbolKind::Undefined => elf::STT_NOTYPE,
        };
        let visibility = match symbol.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let start = symbol.section.filter(|_| self.is_loadable).map_or(0, |section| self.addresses[section]);
        Sym {
            section: symbol.section.map(|section| self.indices[section].0),
            st_name,
            st_info: elf::SymbolInfo::new(binding, kind),
            st_other: elf::SymbolOther::default().with_visibility(visibility),
            st_shndx: if symbol.kind == SymbolKind::Constant { elf::SHN_ABS } else { elf::SHN_UNDEF },
            st_value: symbol.address.wrapping_add(start),
            st_size: symbol.size,
        }
    }
}
