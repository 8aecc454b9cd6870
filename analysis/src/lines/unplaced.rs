//! The variables to which DWARF gives a size but no location. That is how LLVM describes variables in LDS.

use std::collections::HashSet;

use addr2line::gimli::{self, AttributeValue, EndianSlice, LittleEndian, UnitOffset};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'u, 'a> = gimli::UnitRef<'u, Bytes<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<Bytes<'a>>;

/// Types are followed no deeper than this, since damaged ones may form a circle.
const MAX_DEPTH: u32 = 16;

/// A variable that is in LDS, or that the compiler has optimized away.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unplaced {
    /// Its name in the source.
    pub name: String,
    /// Its size in bytes.
    pub size: u64,
    /// The alignment that its source asks for, or 0.
    pub alignment: u64,
}

/// The variables without a location that the function at an address can see.
pub(super) fn find(dwarf: &gimli::Dwarf<Bytes<'_>>, function: u64) -> gimli::Result<Vec<Unplaced>> {
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        if let Some(found) = find_in(dwarf.unit(header)?.unit_ref(dwarf), function)? {
            return Ok(found);
        }
    }
    Ok(Vec::new())
}

fn find_in(unit: Unit<'_, '_>, address: u64) -> gimli::Result<Option<Vec<Unplaced>>> {
    // The functions around the present entry, each with its depth, and the functions whose variables count.
    let (mut around, mut wanted) = (Vec::<(isize, UnitOffset)>::new(), HashSet::new());
    let (mut entries, mut variables, mut own) = (unit.entries(), Vec::new(), None);
    while let Some(entry) = entries.next_dfs()? {
        around.retain(|&(depth, _)| depth < entry.depth());
        if entry.tag() == gimli::DW_TAG_subprogram {
            around.push((entry.depth(), entry.offset()));
            let start = entry.attr_value(gimli::DW_AT_low_pc).map(|value| unit.attr_address(value));
            if start.transpose()?.flatten() == Some(address) {
                own = Some(entry.offset());
            }
        }
        let function = around.last().map(|&(_, function)| function);
        if function.is_some() && function == own {
            wanted.extend(own.into_iter().chain(reference(entry, gimli::DW_AT_abstract_origin)));
        }
        let is_elsewhere = [gimli::DW_AT_location, gimli::DW_AT_const_value, gimli::DW_AT_declaration];
        if entry.tag() == gimli::DW_TAG_variable
            && is_elsewhere.iter().all(|&name| entry.attr(name).is_none())
        {
            variables.push((function, entry.offset()));
        }
    }
    variables.retain(|(function, _)| function.is_none_or(|function| wanted.contains(&function)));
    Ok(own.map(|_| variables.iter().filter_map(|&(_, offset)| describe(unit, offset)).collect()))
}

fn reference(entry: &Entry<'_>, name: gimli::DwAt) -> Option<UnitOffset> {
    if let AttributeValue::UnitRef(offset) = entry.attr_value(name)? { Some(offset) } else { None }
}

fn number(entry: &Entry<'_>, name: gimli::DwAt) -> Option<u64> {
    entry.attr_value(name)?.udata_value()
}

fn describe(unit: Unit<'_, '_>, variable: UnitOffset) -> Option<Unplaced> {
    let entry = unit.entry(variable).ok()?;
    Some(Unplaced {
        name: unit.attr_string(entry.attr_value(gimli::DW_AT_name)?).ok()?.to_string_lossy().into_owned(),
        size: size_of_type(unit, &entry, MAX_DEPTH)?,
        alignment: number(&entry, gimli::DW_AT_alignment).unwrap_or(0),
    })
}

fn size_of_type(unit: Unit<'_, '_>, of: &Entry<'_>, depth: u32) -> Option<u64> {
    let offset = reference(of, gimli::DW_AT_type)?;
    let entry = unit.entry(offset).ok()?;
    if let Some(size) = number(&entry, gimli::DW_AT_byte_size) {
        return Some(size);
    }
    if matches!(entry.tag(), gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type) {
        return Some(8);
    }
    // An array has a child for each dimension. Other names for a type have none.
    let (mut size, mut tree) =
        (size_of_type(unit, &entry, depth.checked_sub(1)?)?, unit.entries_tree(Some(offset)).ok()?);
    let mut dimensions = tree.root().ok()?.children();
    while let Some(dimension) = dimensions.next().ok()? {
        size = size.checked_mul(number(dimension.entry(), gimli::DW_AT_count)?)?;
    }
    Some(size)
}
