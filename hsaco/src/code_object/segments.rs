//! Reading a loadable file that has no section headers, through its segments and dynamic table.

use object::pod::Pod;
use object::read::elf::{Crel, Dyn as _, GnuHashTable, HashTable, ProgramHeader as _, Sym as _};
use object::{LittleEndian as LE, ReadRef, StringTable, elf};

use super::{CodeObject, Header};
use crate::{Error, Section, SectionKind};

type Segment = elf::ProgramHeader64<LE>;

/// Makes a section of each segment, and reads the dynamic symbols, the relocations and the notes.
pub(super) fn read<'a>(
    object: &mut CodeObject<'a>,
    segments: &[Segment],
    bytes: &'a [u8],
) -> Result<(), Error> {
    let loaded = segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD);
    for (segment, &(address, data)) in loaded.zip(&object.segments) {
        let has = |flag: elf::ProgramFlags| segment.p_flags(LE).0 & flag.0 != 0;
        let (name, kind) = match (has(elf::PF_X), has(elf::PF_W)) {
            (true, _) => (".text", SectionKind::Code),
            (_, true) => (".data", SectionKind::Data),
            _ => (".rodata", SectionKind::ReadOnly),
        };
        object.sections.push(Section { address, ..Section::new(name, kind, data) });
        if let Some(size @ 1..) = segment.p_memsz(LE).checked_sub(data.len() as u64) {
            let zeros = Section::new(".bss", SectionKind::Zeroed, Vec::new());
            object.sections.push(Section { address: address + data.len() as u64, size, ..zeros });
        }
    }
    let mut entries = &[][..];
    for segment in segments {
        entries = segment.dynamic(LE, bytes).map_err(Error::elf)?.unwrap_or(entries);
    }
    let dynamic = Dynamic { entries, segments: object.segments.clone() };
    if dynamic.value(elf::DT_RELR).is_some() {
        return Err(Error::Unsupported("a packed relocation section".into()));
    }
    let symbols = read_symbols(object, &dynamic)?;
    let symbol = |index: usize| symbols.get(index).copied().flatten();
    for entry in dynamic.sized::<elf::Rela64<LE>>(elf::DT_RELA, elf::DT_RELASZ)? {
        object.add_relocation(Crel::from_rela(entry, LE, false), true, None, symbol)?;
    }
    for entry in dynamic.sized::<elf::Rel64<LE>>(elf::DT_REL, elf::DT_RELSZ)? {
        object.add_relocation(Crel::from_rel(entry, LE), false, None, symbol)?;
    }
    for segment in segments {
        if let Some(notes) = segment.notes(LE, bytes).map_err(Error::elf)? {
            object.read_notes(notes)?;
        }
    }
    Ok(())
}

/// Reads the dynamic symbols, and returns our index for each one that is kept.
fn read_symbols<'a>(object: &mut CodeObject<'a>, dynamic: &Dynamic<'a>) -> Result<Vec<Option<usize>>, Error> {
    // Only a hash table tells how many symbols there are.
    let count = match (dynamic.bytes(elf::DT_HASH), dynamic.bytes(elf::DT_GNU_HASH)) {
        (Some(table), _) => HashTable::<Header>::parse(LE, table).map_err(Error::elf)?.symbol_table_length(),
        (_, Some(table)) => {
            let table = GnuHashTable::<Header>::parse(LE, table).map_err(Error::elf)?;
            table.symbol_table_length(LE).unwrap_or(table.symbol_base())
        }
        _ => return Err(Error::elf("it has neither section headers nor a table of dynamic symbols")),
    };
    let names = dynamic.sized::<u8>(elf::DT_STRTAB, elf::DT_STRSZ)?;
    let names = StringTable::<&[u8]>::new(names);
    let mut indices = vec![None];
    for entry in dynamic.array::<elf::Sym64<LE>>(elf::DT_SYMTAB, count.into())?.iter().skip(1) {
        let (name, address) = (entry.name(LE, names).map_err(Error::elf)?, entry.st_value(LE));
        // A symbol that marks the end of a section is in that section, unless another starts there.
        let ends_there =
            || object.sections.iter().position(|section| section.address + section.size == address);
        let is_placed = !entry.is_undefined(LE) && !entry.is_absolute(LE);
        let section = object.section_at(address).or_else(ends_there).filter(|_| is_placed);
        let symbol = object.read_symbol(entry, name, section);
        indices.push(symbol.is_some().then_some(object.symbols.len()));
        object.symbols.extend(symbol);
    }
    Ok(indices)
}

/// The entries of the dynamic segment, and the loaded bytes that they point into.
struct Dynamic<'a> {
    entries: &'a [elf::Dyn64<LE>],
    segments: Vec<(u64, &'a [u8])>,
}

impl<'a> Dynamic<'a> {
    fn value(&self, tag: elf::DynamicTag) -> Option<u64> {
        let mut entries = self.entries.iter().take_while(|entry| entry.d_tag(LE) != elf::DT_NULL);
        entries.find(|entry| entry.d_tag(LE) == tag).map(|entry| entry.d_val(LE))
    }

    /// The bytes from the address that `tag` gives to the end of their segment.
    fn bytes(&self, tag: elf::DynamicTag) -> Option<&'a [u8]> {
        let address = self.value(tag)?;
        let mut tails = self
            .segments
            .iter()
            .filter_map(|&(start, data)| data.get(address.checked_sub(start)? as usize..));
        tails.find(|tail| !tail.is_empty())
    }

    fn array<T: Pod>(&self, tag: elf::DynamicTag, count: u64) -> Result<&'a [T], Error> {
        if count == 0 {
            return Ok(&[]);
        }
        let array = self.bytes(tag).and_then(|bytes| bytes.read_slice_at(0, count as usize).ok());
        array.ok_or_else(|| Error::elf("a dynamic table is outside its segment"))
    }

    /// An array whose size in bytes another entry gives.
    fn sized<T: Pod>(&self, tag: elf::DynamicTag, size: elf::DynamicTag) -> Result<&'a [T], Error> {
        self.array(tag, self.value(size).unwrap_or(0) / size_of::<T>() as u64)
    }
}
