//! Cutting code sections into functions and data.

use std::collections::{BTreeMap, BTreeSet};

use isakit_hsaco::{CodeObject, KernelDescriptor, Relocation, Symbol, SymbolKind};
use isakit_isa::amd::{Instruction, WaveSize};

use crate::amd::{Error, Target};

/// A function, a data object, or the bytes between them.
pub(super) struct Region<'a> {
    pub section: &'a str,
    pub address: u64,
    pub bytes: &'a [u8],
    pub wave_size: WaveSize,
    pub is_data: bool,
    /// The symbols at its start.
    pub names: Vec<&'a str>,
    /// The symbols after its start, by address.
    pub labels: Vec<(u64, &'a str)>,
    /// Its relocations by address, each with its symbol's name.
    pub relocations: Vec<(&'a Relocation, &'a str)>,
    /// Text for the comments, by address.
    pub notes: Option<&'a BTreeMap<u64, String>>,
}

impl<'a> Region<'a> {
    pub fn new(section: &'a str, address: u64, bytes: &'a [u8], wave_size: WaveSize) -> Self {
        let (names, labels, relocations) = Default::default();
        Self { section, address, bytes, wave_size, is_data: false, names, labels, relocations, notes: None }
    }

    /// The offsets that no instruction may extend across: those of the labels, and the end.
    pub fn limits(&self) -> impl Iterator<Item = usize> {
        let labels = self.labels.iter().map(|&(address, _)| (address - self.address) as usize);
        labels.filter(|label| label % 4 == 0).chain([self.bytes.len()])
    }

    /// The instruction at `offset`, which must not extend past `end`.
    #[inline(always)]
    pub fn instruction(&self, target: &Target, offset: usize, end: usize) -> Option<Instruction> {
        if self.is_data { None } else { target.decode(&self.bytes[offset..end], self.wave_size) }
    }

    /// Calls `row` with the offset of each instruction, and of each word that does not decode.
    #[inline(always)]
    pub fn decode(&self, target: &Target, mut row: impl FnMut(usize, Option<&Instruction>)) {
        let mut offset = 0;
        for end in self.limits() {
            while offset < end {
                let instruction = self.instruction(target, offset, end);
                row(offset, instruction.as_ref());
                offset += instruction.as_ref().map_or(4, Instruction::size);
            }
        }
    }
}

/// A code object's symbols and relocations, sorted by section and address.
pub(super) struct Index<'a> {
    object: &'a CodeObject<'a>,
    symbols: Vec<&'a Symbol<'a>>,
    relocations: Vec<&'a Relocation>,
}

impl<'a> Index<'a> {
    pub fn new(object: &'a CodeObject<'a>) -> Self {
        let is_shown = |symbol: &&Symbol| symbol.kind != SymbolKind::Section && !symbol.name.is_empty();
        let mut symbols: Vec<_> = object.symbols().iter().filter(is_shown).collect();
        symbols.sort_by_key(|symbol| (symbol.section, symbol.address, symbol.kind == SymbolKind::Label));
        let mut relocations: Vec<_> = object.relocations().iter().collect();
        relocations.sort_by_key(|relocation| (relocation.section, relocation.address));
        Self { object, symbols, relocations }
    }

    pub fn regions(
        &self,
        index: usize,
        target: &Target,
        lanes: Option<u32>,
    ) -> Result<Vec<Region<'a>>, Error> {
        let section = &self.object.sections()[index];
        let (start, end) = (section.address, section.address + section.data.len() as u64);
        let symbols_in = |from, to| {
            between(&self.symbols, |s| (s.section, s.address), (Some(index), from), (Some(index), to))
        };
        let stated = self.object.wave_sizes();
        let mut cuts = BTreeSet::from([start, end]);
        for symbol in symbols_in(start, end) {
            if symbol.kind != SymbolKind::Label || stated.contains_key(&symbol.address) {
                cuts.insert(symbol.address);
            }
            if let Some(size @ 1..) = data_size(symbol) {
                cuts.insert(symbol.address.saturating_add(size).min(end));
            }
        }
        let mut regions = Vec::new();
        for (&from, &to) in cuts.iter().zip(cuts.iter().skip(1)) {
            let wave_size =
                target.wave_size(lanes.or(stated.get(&from).or(stated.values().next()).copied()))?;
            let bytes = &section.data[(from - start) as usize..(to - start) as usize];
            let mut region = Region::new(&section.name, from, bytes, wave_size);
            for symbol in symbols_in(from, to) {
                if symbol.address == from {
                    region.is_data |= data_size(symbol).is_some();
                    region.names.push(&symbol.name);
                } else {
                    region.labels.push((symbol.address, &symbol.name));
                }
            }
            for &relocation in
                between(&self.relocations, |r| (r.section, r.address), (index, from), (index, to))
            {
                let name = relocation.symbol.map_or("", |symbol| &self.object.symbols()[symbol].name);
                region.relocations.push((relocation, name));
            }
            regions.push(region);
        }
        Ok(regions)
    }
}

/// The size of a symbol that names data, such as a kernel descriptor.
fn data_size(symbol: &Symbol) -> Option<u64> {
    let least = if symbol.name.ends_with(".kd") { KernelDescriptor::SIZE as u64 } else { 0 };
    (symbol.kind == SymbolKind::Object).then(|| symbol.size.max(least))
}

fn between<T, K: Ord>(sorted: &[T], key: impl Fn(&T) -> K, from: K, to: K) -> &[T] {
    &sorted[sorted.partition_point(|item| key(item) < from)..sorted.partition_point(|item| key(item) < to)]
}
