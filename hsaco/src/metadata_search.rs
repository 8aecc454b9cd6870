//! Finds one kernel in a metadata note, and only steps over the others.

use rmp::Marker;

use crate::{Error, KernelMetadata};

impl KernelMetadata {
    /// What the content of an `NT_AMDGPU_METADATA` note says of the kernel whose descriptor has this symbol.
    pub(crate) fn find(note: &[u8], symbol: &str) -> Result<Option<Self>, Error> {
        let found = search(note, symbol.as_bytes());
        let found =
            found.ok_or_else(|| Error::malformed("metadata", "it is no MessagePack map of kernels"))?;
        found.map(crate::metadata::from_message_pack).transpose()
    }
}

/// Finds the kernel's map, and returns the note's bytes from there on. The inner `None` means that there is
/// no such kernel, and the outer one that the note is malformed.
fn search<'a>(mut rest: &'a [u8], symbol: &[u8]) -> Option<Option<&'a [u8]>> {
    for _ in 0..rmp::decode::read_map_len(&mut rest).ok()? {
        if text(&mut rest)? != b"amdhsa.kernels" {
            skip(&mut rest)?;
            continue;
        }
        for _ in 0..rmp::decode::read_array_len(&mut rest).ok()? {
            let kernel = rest;
            for _ in 0..rmp::decode::read_map_len(&mut rest).ok()? {
                match text(&mut rest)? {
                    b".symbol" if text(&mut { rest })? == symbol => return Some(Some(kernel)),
                    _ => skip(&mut rest)?,
                }
            }
        }
    }
    Some(None)
}

fn text<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = rmp::decode::read_str_len(rest).ok()?;
    rest.split_off(..length as usize)
}

/// Steps over one value, with all that it holds.
fn skip(rest: &mut &[u8]) -> Option<()> {
    let mut values = 1u64;
    while values > 0 {
        let marker = Marker::from_u8(*rest.split_off_first()?);
        let mut number =
            |bytes| Some(rest.split_off(..bytes)?.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)));
        let (bytes, inner) = match marker {
            Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => (0, 0),
            Marker::FixStr(length) => (length.into(), 0),
            Marker::FixArray(length) => (0, length.into()),
            Marker::FixMap(length) => (0, 2 * u64::from(length)),
            Marker::U8 | Marker::I8 => (1, 0),
            Marker::U16 | Marker::I16 => (2, 0),
            Marker::U32 | Marker::I32 | Marker::F32 => (4, 0),
            Marker::U64 | Marker::I64 | Marker::F64 => (8, 0),
            Marker::Str8 | Marker::Bin8 => (number(1)?, 0),
            Marker::Str16 | Marker::Bin16 => (number(2)?, 0),
            Marker::Str32 | Marker::Bin32 => (number(4)?, 0),
            Marker::Array16 => (0, number(2)?),
            Marker::Array32 => (0, number(4)?),
            Marker::Map16 => (0, 2 * number(2)?),
            Marker::Map32 => (0, 2 * number(4)?),
            _ => return None,
        };
        rest.split_off(..usize::try_from(bytes).ok()?)?;
        values = (values - 1).saturating_add(inner);
    }
    Some(())
}
