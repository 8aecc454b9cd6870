//! A code object that is being built.

use std::collections::HashSet;

use crate::relocation::OffsetTable;
use crate::write::Output;
use crate::{
    CodeObject, Error, KernelDescriptor, MAX_SIZE, Relocation, RelocationKind, Section, SectionKind, Symbol,
    SymbolKind, TargetId,
};

const MAX_SECTIONS: usize = 30_000;

/// Sections, symbols and relocations, ready to be written as an ELF file.
///
/// Each section is given a new address, and its symbols and relocations move with it. So in a
/// section at address 0, their addresses are offsets.
///
/// Linked code has distances between sections built into it, with no relocation to mark them. So the sections
/// of a linked object all move together, and writing fails if they cannot. To change the size of linked code,
/// use `isakit-analysis`.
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

impl<'a> Module<'a> {
    /// An empty module of version 6.
    pub fn new(target: TargetId) -> Self {
        let (sections, symbols, relocations) = Default::default();
        Self { target, version: 6, sections, symbols, relocations, metadata: None }
    }

    /// Copies the parts of a code object that a runtime loads. Debug information is left out.
    pub fn from_object(object: &CodeObject<'a>) -> Result<Self, Error> {
        let unsupported = || Error::Unsupported("writing code for another ABI than HSA".into());
        Ok(Self {
            target: object.target().clone(),
            version: object.version().ok_or_else(unsupported)?,
            sections: object.sections().to_vec(),
            symbols: object.symbols().to_vec(),
            relocations: object.relocations().to_vec(),
            metadata: crate::metadata_edit::merge(&object.notes)?,
        })
    }

    /// Changes numbers in the metadata of its kernels. `change` is given the symbol of a descriptor, a key such as
    /// `.vgpr_count` and its value, and gives the new value.
    pub fn change_kernel_metadata(&mut self, change: impl Fn(&str, &str, u64) -> u64) -> Result<(), Error> {
        if let Some(note) = &mut self.metadata {
            *note = crate::metadata_edit::change_numbers(note, change)?;
        }
        Ok(())
    }

    /// Links it into a code object that a runtime can load.
    pub fn to_loadable(&self) -> Result<Vec<u8>, Error> {
        let mut module = self.checked_copy()?;
        let mut table = OffsetTable::new(&module.relocations);
        let is_linked = self.is_linked();
        let is_placed = is_linked || self.sections.iter().all(|section| section.address != 0);
        let kept = (is_placed && table.size() == 0).then(|| self.keep_distances(&mut module)).flatten();
        if is_linked && kept.is_none() {
            return Err(Error::malformed(
                "module",
                "it is linked, and its sections cannot keep their distances",
            ));
        }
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
        let Output { mut file, addresses } = crate::write::loadable(&module, kept.as_deref())?;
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
        let module = self.checked_copy()?;
        if self.is_linked() {
            return Err(Error::Unsupported("turning linked code back into an object for a linker".into()));
        }
        crate::write::relocatable(&module)
    }

    /// Whether there is evidence that a linker has already fixed the distances between its sections.
    fn is_linked(&self) -> bool {
        let places: HashSet<_> = self.relocations.iter().map(|one| (one.section, one.address)).collect();
        let is_settled = |symbol: &Symbol| {
            let (index, at) =
                (symbol.section?, symbol.address.wrapping_add(KernelDescriptor::ENTRY_OFFSET_AT as u64));
            let section = self.sections.get(index)?;
            let target =
                symbol.address.wrapping_add(u64::from_le_bytes(section.bytes_at(at, 8)?.try_into().ok()?));
            Some(section.bytes_at(target, 1).is_none() && !places.contains(&(index, at)))
        };
        let descriptors = self.symbols.iter().filter(|symbol| symbol.name.ends_with(".kd"));
        self.sections.iter().any(|section| section.address != 0)
            && (descriptors.filter_map(is_settled).any(|settled| settled)
                || self.relocations.iter().any(|relocation| relocation.kind == RelocationKind::Relative64))
    }

    /// The sections' current addresses, if a file can keep the sections in that order. A zeroed section that
    /// comes before initialized data must be stored in the file, so it becomes a data section in `copy`.
    fn keep_distances(&self, copy: &mut Module) -> Option<Vec<u64>> {
        let last_data = self.sections.iter().rposition(|section| section.kind == SectionKind::Data);
        let kind = |index: usize| match self.sections[index].kind {
            SectionKind::Zeroed if Some(index) < last_data => SectionKind::Data,
            kind => kind,
        };
        let mut end = 0;
        for (index, section) in copy.sections.iter().enumerate() {
            let address = self.sections[index].address;
            let is_in_order = address >= end && kind(index) >= kind(index.saturating_sub(1));
            let fits = is_in_order && address.is_multiple_of(section.alignment);
            end = address.checked_add(section.size).filter(|&end| fits && end <= MAX_SIZE)?;
        }
        for (index, section) in copy.sections.iter_mut().enumerate() {
            if section.kind != kind(index) {
                (section.kind, section.data) = (kind(index), vec![0; section.size as usize].into());
            }
        }
        (!self.sections.is_empty()).then(|| self.sections.iter().map(|section| section.address).collect())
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
