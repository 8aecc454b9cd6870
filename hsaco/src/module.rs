//! A code object in the making.

use crate::relocation::OffsetTable;
use crate::write::Output;
use crate::{Error, Relocation, Section, SectionKind, Symbol, SymbolKind, TargetId};

const MAX_SECTIONS: usize = 30_000;

/// Sections, symbols and relocations, ready to be written as an ELF file.
///
/// Each section is given a new address, and its symbols and relocations move with it. So in a
/// section at address 0, their addresses are offsets.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Module<'a> {
    /// What it is built for.
    pub target: TargetId,
    /// The code object version: 4, 5 or 6.
    pub version: u8,
    /// Its code and data.
    pub sections: Vec<Section<'a>>,
    /// Its symbols. A kernel is an object `NAME.kd` that holds a descriptor.
    pub symbols: Vec<Symbol<'a>>,
    /// The places that hold addresses.
    pub relocations: Vec<Relocation>,
    /// The metadata, as MessagePack.
    pub metadata: Option<Vec<u8>>,
}

impl Module<'_> {
    /// An empty module of version 6.
    pub fn new(target: TargetId) -> Self {
        let (sections, symbols, relocations) = Default::default();
        Self { target, version: 6, sections, symbols, relocations, metadata: None }
    }

    /// Links it into a code object that a runtime can load.
    pub fn to_loadable(&self) -> Result<Vec<u8>, Error> {
        let mut module = self.checked_copy()?;
        let mut table = OffsetTable::new(&module.relocations);
        let table_section = module.sections.len();
        if table.size() > 0 {
            let zeros = vec![0; table.size() as usize];
            module.sections.push(Section { alignment: 8, ..Section::new(".got", SectionKind::Data, zeros) });
            module.relocations.extend(table.relocations(table_section));
        }
        // What depends on the load address is left to the loader, and the rest is settled here.
        let moves = |symbol: usize| module.symbols[symbol].kind != SymbolKind::Constant;
        let (open, settled): (Vec<_>, Vec<_>) = std::mem::take(&mut module.relocations)
            .into_iter()
            .partition(|relocation| relocation.kind.is_absolute() && relocation.symbol.is_none_or(moves));
        module.relocations = open;
        let Output { mut file, addresses } = crate::write::loadable(&module)?;
        for symbol in &mut module.symbols {
            symbol.address = symbol.address.wrapping_add(symbol.section.map_or(0, |index| addresses[index]));
        }
        table.address = addresses.get(table_section).copied().unwrap_or(0);
        for mut relocation in settled {
            relocation.address += addresses[relocation.section];
            relocation.apply(&mut file, 0, &module.symbols, &table)?;
        }
        Ok(file)
    }

    /// Writes it as an object for a linker, with every relocation left open.
    pub fn to_relocatable(&self) -> Result<Vec<u8>, Error> {
        crate::write::relocatable(&self.checked_copy()?)
    }

    /// A copy whose indices are all valid and whose sections are all at address 0.
    fn checked_copy(&self) -> Result<Module<'_>, Error> {
        let fault = |cause: String| Error::malformed("module", cause);
        if !(4..=6).contains(&self.version) {
            return Err(Error::Unsupported(format!("writing code object version {}", self.version)));
        }
        if self.sections.len() > MAX_SECTIONS {
            return Err(Error::Unsupported(format!("writing more than {MAX_SECTIONS} sections")));
        }
        let mut copy = Module::new(self.target.clone());
        (copy.version, copy.metadata) = (self.version, self.metadata.clone());
        for section in &self.sections {
            let (name, alignment) = (&*section.name, section.alignment.max(1));
            if name.contains('\0') || !alignment.is_power_of_two() {
                return Err(fault(format!("the section {name:?} has a bad name or alignment")));
            }
            let fresh = Section {
                alignment,
                mergeable: section.mergeable,
                ..Section::new(name, section.kind, &*section.data)
            };
            copy.sections.push(match section.kind {
                SectionKind::Zeroed => Section { size: section.size, data: Vec::new().into(), ..fresh },
                _ => fresh,
            });
        }
        for symbol in &self.symbols {
            let start = symbol.section.map_or(Some(0), |index| Some(self.sections.get(index)?.address));
            let start = start.filter(|_| !symbol.name.contains('\0'));
            let start = start.ok_or_else(|| fault(format!("{:?} has a bad name or section", symbol.name)))?;
            let (name, address) = ((*symbol.name).into(), symbol.address.wrapping_sub(start));
            copy.symbols.push(Symbol { name, address, ..*symbol });
        }
        for relocation in &self.relocations {
            let &Relocation { address, kind, symbol, .. } = relocation;
            let section = self.sections.get(relocation.section).filter(|section| {
                section.kind != SectionKind::Zeroed
                    && section.bytes_at(address, kind.size()).is_some()
                    && symbol.is_none_or(|index| index < self.symbols.len())
            });
            let section = section
                .ok_or_else(|| fault(format!("the relocation at {address:#x} has a bad place or symbol")))?;
            copy.relocations.push(Relocation { address: address - section.address, ..*relocation });
        }
        Ok(copy)
    }
}
