//! Clang's offload bundles, which carry a code object for each target of a HIP program.

use std::borrow::Cow;
use std::io::Read;

use object::read::elf::{FileHeader as _, SectionHeader as _};
use object::{LittleEndian as LE, elf};

use crate::code_object::Header;
use crate::{CodeObject, Error, MAX_SIZE, TargetId};

const PLAIN_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// A code object inside a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Embedded<'a> {
    /// What it was built for.
    pub target: TargetId,
    /// Its bytes, for [`CodeObject::parse`].
    pub bytes: Cow<'a, [u8]>,
}

/// Every code object in a file: a code object itself, a run of plain or compressed offload bundles,
/// or a host ELF file that holds such a run.
///
/// A host file has a bundle for each of its source files, so a target can occur many times. Entries
/// that hold bitcode or SPIR-V are left out.
pub fn extract(file: &[u8]) -> Result<Vec<Embedded<'_>>, Error> {
    extract_where(file, |_| true)
}

/// As [`extract`], but keeps only the wanted targets, which saves memory on a compressed library.
pub fn extract_where(
    file: &[u8],
    mut wanted: impl FnMut(&TargetId) -> bool,
) -> Result<Vec<Embedded<'_>>, Error> {
    let mut rest = file;
    if file.starts_with(&elf::ELFMAG) {
        let header = Header::parse(file).map_err(Error::elf)?;
        if header.e_machine(LE) == elf::EM_AMDGPU {
            let target = CodeObject::read_target(header)?.0;
            return Ok(Vec::from_iter(wanted(&target).then(|| Embedded { target, bytes: file.into() })));
        }
        let sections = header.sections(LE, file).map_err(Error::elf)?;
        let (_, section) = sections.section_by_name(LE, b".hip_fatbin").ok_or(Error::NoDeviceCode)?;
        rest = section.data(LE, file).map_err(Error::elf)?;
    }
    if !starts_bundle(rest) {
        return Err(Error::NoDeviceCode);
    }
    let mut found = Vec::new();
    while let Some(padding) = (0..rest.len()).find(|&at| starts_bundle(&rest[at..])) {
        rest = &rest[padding..];
        if rest.starts_with(PLAIN_MAGIC) {
            found.extend(read_plain(&mut rest, &mut wanted)?);
        } else {
            let plain = decompress(&mut rest)?;
            let entries = read_plain(&mut &plain[..], &mut wanted)?.into_iter();
            found.extend(entries.map(|entry| Embedded { bytes: entry.bytes.into_owned().into(), ..entry }));
        }
    }
    Ok(found)
}

fn starts_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(PLAIN_MAGIC) || bytes.starts_with(COMPRESSED_MAGIC)
}

fn malformed(cause: impl ToString) -> Error {
    Error::malformed("offload bundle", cause)
}

fn take<'a>(rest: &mut &'a [u8], size: u64) -> Result<&'a [u8], Error> {
    let taken = usize::try_from(size).ok().and_then(|size| rest.split_off(..size));
    taken.ok_or_else(|| malformed("the file ends too soon"))
}

fn take_number(rest: &mut &[u8], size: u64) -> Result<u64, Error> {
    Ok(take(rest, size)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// Reads the bundle at the start of `rest`, and moves past it.
fn read_plain<'a>(
    rest: &mut &'a [u8],
    wanted: &mut impl FnMut(&TargetId) -> bool,
) -> Result<Vec<Embedded<'a>>, Error> {
    let bundle = *rest;
    let mut header = bundle.strip_prefix(PLAIN_MAGIC).ok_or_else(|| malformed("it has no magic number"))?;
    let mut entries = Vec::new();
    let mut total = 0;
    for _ in 0..take_number(&mut header, 8)? {
        let (offset, size) = (take_number(&mut header, 8)?, take_number(&mut header, 8)?);
        let name_size = take_number(&mut header, 8)?;
        let name = String::from_utf8_lossy(take(&mut header, name_size)?);
        let mut after = bundle;
        take(&mut after, offset)?;
        let bytes = take(&mut after, size)?;
        total += bytes.len();
        if total > bundle.len() {
            return Err(malformed("its entries overlap"));
        }
        if after.len() < rest.len() {
            *rest = after;
        }
        if name.contains("amdgcn-") && bytes.starts_with(&elf::ELFMAG) {
            let target = name.parse()?;
            if wanted(&target) {
                entries.push(Embedded { target, bytes: bytes.into() });
            }
        }
    }
    if header.len() < rest.len() {
        *rest = header;
    }
    Ok(entries)
}

/// Decompresses the bundle at the start of `rest`, and moves past it.
fn decompress(rest: &mut &[u8]) -> Result<Vec<u8>, Error> {
    let start = rest.len();
    take(rest, COMPRESSED_MAGIC.len() as u64)?;
    let (version, method) = (take_number(rest, 2)?, take_number(rest, 2)?);
    let (total_size, size) = match version {
        1 => (None, take_number(rest, 4)?),
        2 => (Some(take_number(rest, 4)?), take_number(rest, 4)?),
        3 => (Some(take_number(rest, 8)?), take_number(rest, 8)?),
        _ => return Err(Error::Unsupported(format!("version {version} of compressed bundles"))),
    };
    let _hash = take_number(rest, 8)?;
    if size > MAX_SIZE {
        return Err(Error::TooLarge("a decompressed bundle"));
    }
    // Version 1 states no size of its own, so it ends where the decoder stops.
    let header_size = (start - rest.len()) as u64;
    let mut sized = total_size.map(|total| take(rest, total.saturating_sub(header_size))).transpose()?;
    let stream = sized.as_mut().unwrap_or(rest);
    let decoder: Box<dyn Read> = match method {
        0 => Box::new(flate2::bufread::ZlibDecoder::new(stream)),
        1 => Box::new(ruzstd::decoding::StreamingDecoder::new(stream).map_err(malformed)?),
        _ => return Err(Error::Unsupported(format!("compression method {method}"))),
    };
    let mut plain = Vec::new();
    decoder.take(size + 1).read_to_end(&mut plain).map_err(malformed)?;
    if plain.len() as u64 != size {
        return Err(malformed(format!("it does not decompress to the {size} bytes that it states")));
    }
    Ok(plain)
}
