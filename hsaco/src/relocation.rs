//! Places that are filled in once addresses are known.

use std::collections::BTreeMap;

use crate::{Error, Symbol};

/// How a relocation's value is computed. Each is an `R_AMDGPU_` type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationKind {
    /// The low half of the address.
    Abs32Lo = 1,
    /// The high half of the address.
    Abs32Hi = 2,
    /// The address.
    Abs64 = 3,
    /// The distance to the address, in 32 bits.
    Rel32 = 4,
    /// The distance to the address.
    Rel64 = 5,
    /// The address, in 32 bits.
    Abs32 = 6,
    /// The distance to a table entry that holds the address, in 32 bits.
    GotPcRel = 7,
    /// The low half of that distance.
    GotPcRel32Lo = 8,
    /// The high half of that distance.
    GotPcRel32Hi = 9,
    /// The low half of the distance to the address.
    Rel32Lo = 10,
    /// The high half of the distance to the address.
    Rel32Hi = 11,
    /// The addend plus the address that the image is loaded at.
    Relative64 = 13,
    /// A branch's offset in words.
    Rel16 = 14,
}

use RelocationKind::*;

impl RelocationKind {
    /// `None` for `R_AMDGPU_NONE`.
    pub(crate) fn from_elf(number: u32) -> Result<Option<Self>, Error> {
        let absolute = [Abs32Lo, Abs32Hi, Abs64, Abs32, Relative64];
        let relative = [Rel32, Rel64, Rel32Lo, Rel32Hi, Rel16, GotPcRel, GotPcRel32Lo, GotPcRel32Hi];
        match absolute.into_iter().chain(relative).find(|&kind| kind as u32 == number) {
            None if number != 0 => Err(Error::Unsupported(format!("relocation type {number}"))),
            found => Ok(found),
        }
    }

    /// How many bytes it fills.
    pub fn size(self) -> usize {
        match self {
            Abs64 | Rel64 | Relative64 => 8,
            Rel16 => 2,
            _ => 4,
        }
    }

    /// Whether its value depends on where the image is loaded.
    pub(crate) fn is_absolute(self) -> bool {
        matches!(self, Abs32Lo | Abs32Hi | Abs64 | Abs32 | Relative64)
    }

    fn uses_table(self) -> bool {
        matches!(self, GotPcRel | GotPcRel32Lo | GotPcRel32Hi)
    }
}

/// A place in the image that holds a symbol's address, or the distance to it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relocation {
    /// The index of the section that it is in.
    pub section: usize,
    /// Its address in the image.
    pub address: u64,
    /// How its value is computed.
    pub kind: RelocationKind,
    /// The index of its symbol.
    pub symbol: Option<usize>,
    /// What is added to the symbol's address.
    pub addend: i64,
}

impl Relocation {
    /// A relocation, from all of its fields.
    pub fn new(
        section: usize,
        address: u64,
        kind: RelocationKind,
        symbol: Option<usize>,
        addend: i64,
    ) -> Self {
        Self { section, address, kind, symbol, addend }
    }

    /// Fills its place in an `image` that is loaded at `base`.
    pub(crate) fn apply(
        &self,
        image: &mut [u8],
        base: u64,
        symbols: &[Symbol],
        table: &OffsetTable,
    ) -> Result<(), Error> {
        let fault = |cause| Error::malformed("relocation", format!("the one at {:#x} {cause}", self.address));
        let symbol = self.symbol.map(|index| symbols.get(index).ok_or_else(|| fault("has no symbol")));
        let target = match (self.symbol.and_then(|index| table.address_of(index)), symbol) {
            _ if self.kind == Relative64 => base,
            (Some(entry), _) if self.kind.uses_table() => base.wrapping_add(entry),
            (_, Some(symbol)) => symbol?.value(base)?,
            (_, None) => 0,
        };
        let target = target.wrapping_add_signed(self.addend);
        let distance = target.wrapping_sub(base.wrapping_add(self.address));
        let value = match self.kind {
            Abs32 if u32::try_from(target).is_err() => return Err(fault("does not fit in 32 bits")),
            Abs32Lo | Abs32 | Abs64 | Relative64 => target,
            Abs32Hi => target >> 32,
            Rel32 | Rel64 | Rel32Lo | GotPcRel | GotPcRel32Lo => distance,
            Rel32Hi | GotPcRel32Hi => distance >> 32,
            Rel16 => {
                let words = i16::try_from(distance.wrapping_sub(4) as i64 / 4);
                words.map_err(|_| fault("branches too far"))? as u64
            }
        };
        let size = self.kind.size();
        let place = usize::try_from(self.address).ok().and_then(|at| image.get_mut(at..)?.get_mut(..size));
        place.ok_or_else(|| fault("is outside the image"))?.copy_from_slice(&value.to_le_bytes()[..size]);
        Ok(())
    }
}

/// The global offset table, which holds the address of each symbol that code reaches through it.
#[derive(Debug, Clone, Default)]
pub(crate) struct OffsetTable {
    pub address: u64,
    /// Each symbol's offset in the table.
    entries: BTreeMap<usize, u64>,
}

impl OffsetTable {
    pub fn new(relocations: &[Relocation]) -> Self {
        let mut entries = BTreeMap::new();
        for symbol in relocations.iter().filter(|r| r.kind.uses_table()).filter_map(|r| r.symbol) {
            let next = entries.len() as u64 * 8;
            entries.entry(symbol).or_insert(next);
        }
        Self { address: 0, entries }
    }

    pub fn size(&self) -> u64 {
        self.entries.len() as u64 * 8
    }

    /// The relocations that fill the table, given the index of its section.
    pub fn relocations(&self, section: usize) -> impl Iterator<Item = Relocation> {
        let entries = self.entries.iter();
        entries.map(move |(&symbol, at)| Relocation::new(section, self.address + at, Abs64, Some(symbol), 0))
    }

    fn address_of(&self, symbol: usize) -> Option<u64> {
        Some(self.address + self.entries.get(&symbol)?)
    }
}
