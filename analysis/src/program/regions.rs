//! Cutting code sections at their symbols.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use isakit_hsaco::{CodeObject, KernelDescriptor, RelocationKind, SectionKind, Symbol, SymbolKind};

/// Bytes that may be a function.
pub(super) struct Region<'a> {
    pub name: Option<&'a str>,
    pub address: u64,
    pub bytes: &'a [u8],
    pub descriptor: Option<KernelDescriptor>,
}

impl Region<'_> {
    /// Its parts, when it is cut at these rising addresses inside it.
    pub fn split(&self, cuts: impl Iterator<Item = u64>) -> Vec<Self> {
        let inner = cuts.map(|cut| (cut - self.address) as usize).filter(|offset| offset % 4 == 0);
        let cuts = Vec::from_iter([0].into_iter().chain(inner).chain([self.bytes.len()]));
        let part = |&[from, to]: &[usize; 2]| Self {
            name: None,
            address: self.address + from as u64,
            bytes: &self.bytes[from..to],
            descriptor: None,
        };
        cuts.array_windows().map(part).collect()
    }
}

/// The regions of all code sections, but for those that a symbol calls data.
pub(super) fn of<'a>(object: &'a CodeObject) -> Vec<Region<'a>> {
    let kernels = BTreeMap::from_iter(object.kernels().iter().map(|kernel| (kernel.entry, kernel)));
    let mut by_section = BTreeMap::<usize, Vec<&Symbol>>::new();
    for symbol in object.symbols().iter().filter(|symbol| symbol.kind != SymbolKind::Section) {
        by_section.entry(symbol.section.unwrap_or(usize::MAX)).or_default().push(symbol);
    }
    let mut regions = Vec::new();
    for (index, section) in object.sections().iter().enumerate() {
        if section.kind != SectionKind::Code {
            continue;
        }
        let (start, end) = (section.address, section.address + section.data.len() as u64);
        let mut cuts = BTreeSet::from([start, end]);
        cuts.extend(object.wave_sizes().range(start..end).map(|(&entry, _)| entry));
        let mut symbols = by_section.remove(&index).unwrap_or_default();
        symbols.retain(|symbol| (start..end).contains(&symbol.address) && !symbol.name.is_empty());
        // Of the symbols at one address, the last is kept. It is a plain label only if all of them are.
        symbols.sort_by_key(|symbol| symbol.kind != SymbolKind::Label);
        for symbol in symbols.iter().filter(|symbol| symbol.kind != SymbolKind::Label) {
            let least = if symbol.name.ends_with(".kd") { KernelDescriptor::SIZE as u64 } else { 0 };
            cuts.extend([symbol.address, symbol.address.saturating_add(symbol.size.max(least)).min(end)]);
        }
        let symbols = BTreeMap::from_iter(symbols.into_iter().map(|symbol| (symbol.address, symbol)));
        for (&from, &to) in cuts.iter().zip(cuts.iter().skip(1)) {
            let (symbol, kernel) = (symbols.get(&from), kernels.get(&from));
            if kernel.is_some() || symbol.is_none_or(|symbol| symbol.kind != SymbolKind::Object) {
                regions.push(Region {
                    name: kernel.map(|kernel| &*kernel.name).or(symbol.map(|symbol| &*symbol.name)),
                    address: from,
                    bytes: &section.data[(from - start) as usize..(to - start) as usize],
                    descriptor: kernel.map(|kernel| kernel.descriptor),
                });
            }
        }
    }
    regions
}

/// The places that a linker or loader will fill with a relative offset, each with its target address if that
/// is known.
#[derive(Default)]
pub(super) struct Links(BTreeMap<u64, Option<u64>>);

impl Links {
    pub fn new(object: &CodeObject) -> Self {
        use RelocationKind::{Rel16, Rel32, Rel32Lo, Rel64};
        let links = object.relocations().iter().map(|relocation| {
            let symbol = relocation.symbol.map(|index| &object.symbols()[index]);
            let is_distance = matches!(relocation.kind, Rel16 | Rel32 | Rel32Lo | Rel64);
            let symbol = symbol.filter(|symbol| is_distance && symbol.section.is_some());
            (relocation.address, symbol.map(|symbol| symbol.address.wrapping_add_signed(relocation.addend)))
        });
        Self(links.collect())
    }

    pub fn within(&self, bytes: Range<u64>) -> Option<(u64, Option<u64>)> {
        self.0.range(bytes).next().map(|(&place, &target)| (place, target))
    }
}
