//! The debug sections of an ELF file, as a linker would leave them.

use std::borrow::Cow;
use std::collections::HashMap;

use isakit_hsaco::{CodeObject, RelocationKind};
use object::{
    File, Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationTarget,
    SectionIndex,
};

/// Where each loaded section of a relocatable object is in its image.
type Addresses = HashMap<SectionIndex, u64>;

/// The content of each debug section, by its name.
pub(super) fn read(bytes: &[u8]) -> Option<HashMap<String, Vec<u8>>> {
    let file = File::parse(bytes).ok()?;
    let addresses = match file.kind() {
        ObjectKind::Relocatable => Some(addresses(&file, &CodeObject::parse_code(bytes).ok()?)),
        _ => None,
    };
    let sections = file.sections().filter_map(|section| {
        let name = section.name().ok().filter(|name| name.starts_with(".debug_"))?;
        let mut data = section.uncompressed_data().map(Cow::into_owned).ok()?;
        if let Some(addresses) = &addresses {
            for (offset, relocation) in section.relocations() {
                // A place that stays unfilled, such as that of a variable in LDS, spoils only its own entry.
                _ = apply(&file, addresses, &relocation, offset, &mut data);
            }
        }
        Some((name.to_owned(), data))
    });
    Some(sections.collect())
}

/// A code object keeps the loaded sections in the order of the file, and their names need not differ.
fn addresses(file: &File<'_>, object: &CodeObject<'_>) -> Addresses {
    let mut loaded = object.sections().iter().peekable();
    let placed = file.sections().filter_map(|section| {
        let same = loaded.next_if(|next| section.name().is_ok_and(|name| name == next.name))?;
        Some((section.index(), same.address))
    });
    placed.collect()
}

fn apply(
    file: &File<'_>,
    addresses: &Addresses,
    relocation: &Relocation,
    at: u64,
    data: &mut [u8],
) -> Option<()> {
    let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(symbol)) =
        (relocation.flags(), relocation.target())
    else {
        return None;
    };
    let kind =
        [RelocationKind::Abs32, RelocationKind::Abs64].into_iter().find(|&kind| kind as u32 == r_type.0)?;
    let place = data.get_mut(usize::try_from(at).ok()?..)?.get_mut(..kind.size())?;
    let addend = match relocation.has_implicit_addend() {
        true => place.iter().rfold(0, |number, &byte| number << 8 | i64::from(byte)),
        false => relocation.addend(),
    };
    // A symbol in a debug section stands for its offset there.
    let symbol = file.symbol_by_index(symbol).ok()?;
    let base = addresses.get(&symbol.section_index()?).copied().unwrap_or(0);
    let value = base.wrapping_add(symbol.address()).wrapping_add_signed(addend);
    place.copy_from_slice(&value.to_le_bytes()[..kind.size()]);
    Some(())
}
