//! Reading a file through its section headers.

use std::collections::{BTreeSet, HashMap};

use object::read::elf::{Crel, SectionHeader as _};
use object::{LittleEndian as LE, SectionIndex, elf};

use super::{CodeObject, Header};
use crate::{Binding, Error, Mergeable, Section, SectionKind};

type SectionTable<'a> = object::read::elf::SectionTable<'a, Header>;

/// Reads the sections, symbols, relocations and notes.
pub(super) fn read<'a>(
    object: &mut CodeObject<'a>,
    table: SectionTable<'a>,
    bytes: &'a [u8],
) -> Result<(), Error> {
    let mut reader = Reader { bytes, table, sections: HashMap::new(), symbols: HashMap::new() };
    reader.read_sections(object)?;
    reader.read_symbols(object)?;
    reader.read_relocations(object)?;
    for section in table.iter() {
        if let Some(notes) = section.notes(LE, bytes).map_err(Error::elf)? {
            object.read_notes(notes)?;
        }
    }
    Ok(())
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

    /// Reads the full symbol table, and then adds the symbols that only the dynamic table has. A stripped
    /// file has only the dynamic table.
    fn read_symbols(&mut self, object: &mut CodeObject<'a>) -> Result<(), Error> {
        let mut globals = HashMap::new();
        let is_partial = object.wanted.is_some() && !object.relocatable;
        let relocated = if is_partial { self.relocated_symbols() } else { BTreeSet::new() };
        for table_type in [elf::SHT_SYMTAB, elf::SHT_DYNSYM].into_iter().skip(is_partial.into()) {
            let table = self.table.symbols(LE, self.bytes, table_type).map_err(Error::elf)?;
            for (index, entry) in table.enumerate().skip(1) {
                let name = table.symbol_name(LE, entry).map_err(Error::elf)?;
                if is_partial && !object.is_wanted(name) && !relocated.contains(&index.0) {
                    continue;
                }
                let section = table.symbol_section(LE, entry, index).map_err(Error::elf)?;
                let section = match section.map(|section| self.sections.get(&section)) {
                    Some(None) => continue,
                    section => section.flatten().copied(),
                };
                let Some(symbol) = object.read_symbol(entry, name, section) else { continue };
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

    /// The indices of the symbols that the loader's relocations name.
    fn relocated_symbols(&self) -> BTreeSet<usize> {
        let mut symbols = BTreeSet::new();
        for header in self.table.iter().filter(|header| header.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0) {
            if let Ok(Some((entries, _))) = header.rela(LE, self.bytes) {
                symbols.extend(entries.iter().map(|entry| entry.r_sym(LE, false) as usize));
            }
            if let Ok(Some((entries, _))) = header.rel(LE, self.bytes) {
                symbols.extend(entries.iter().map(|entry| entry.r_sym(LE) as usize));
            }
        }
        symbols
    }

    fn read_relocations(&self, object: &mut CodeObject<'a>) -> Result<(), Error> {
        for header in self.table.iter() {
            let applies_to = self.sections.get(&header.info_link(LE)).copied();
            let is_dynamic = header.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0;
            if if object.relocatable { applies_to.is_none() } else { !is_dynamic } {
                continue;
            }
            if matches!(header.sh_type(LE), elf::SHT_RELR | elf::SHT_CREL) {
                return Err(Error::Unsupported("a packed relocation section".into()));
            }
            let section = applies_to.filter(|_| object.relocatable);
            let symbol = |index| self.symbols.get(&(header.link(LE), index)).copied();
            for entry in header.rela(LE, self.bytes).map_err(Error::elf)?.map_or(&[][..], |table| table.0) {
                object.add_relocation(Crel::from_rela(entry, LE, false), true, section, symbol)?;
            }
            for entry in header.rel(LE, self.bytes).map_err(Error::elf)?.map_or(&[][..], |table| table.0) {
                object.add_relocation(Crel::from_rel(entry, LE), false, section, symbol)?;
            }
        }
        Ok(())
    }
}
