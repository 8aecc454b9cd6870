//! Clang's offload bundles and LLVM's offload packages, which carry a code object for each target.

use std::borrow::Cow;
use std::io::{BufRead, Read};

use object::read::elf::{FileHeader as _, SectionHeader as _};
use object::{LittleEndian as LE, elf};

use crate::code_object::Header;
use crate::{CodeObject, Error, MAX_SIZE, TargetId};

pub(crate) const PLAIN_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(crate) const COMPRESSED_MAGIC: &[u8] = b"CCOB";
pub(crate) const PACKAGE_MAGIC: &[u8] = b"\x10\xff\x10\xad";
/// The sections in which a host file keeps its GPU code, the usual one first.
const HOST_SECTIONS: [&[u8]; 2] = [b".hip_fatbin", b".llvm.offloading"];

/// A code object inside a file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Embedded<'a> {
    /// What it was built for.
    pub target: TargetId,
    /// Its bytes, for [`CodeObject::parse`].
    pub bytes: Cow<'a, [u8]>,
}

impl Embedded<'_> {
    /// The same code object, with a copy of its bytes if they were borrowed.
    pub fn into_owned(self) -> Embedded<'static> {
        Embedded { target: self.target, bytes: self.bytes.into_owned().into() }
    }
}

/// Every code object in a file. The file can be a code object itself, a sequence of offload bundles (plain or
/// compressed) or of offload packages, or a host ELF file that holds such a sequence.
///
/// A host file has a bundle for each of its source files, so a target can occur many times. Entries
/// that hold bitcode or SPIR-V are left out. [`select`](crate::select) gives only those to run.
pub fn extract(file: &[u8]) -> Result<Vec<Embedded<'_>>, Error> {
    extract_where(file, |_| true)
}

/// As [`extract`], but keeps only the wanted targets, which saves memory on a compressed library.
pub fn extract_where(
    file: &[u8],
    mut wanted: impl FnMut(&TargetId) -> bool,
) -> Result<Vec<Embedded<'_>>, Error> {
    filter_bundles(file, |entries| entries.retain(|entry| wanted(&entry.target)))
}

/// Calls `filter` with the code objects of each source file in turn, and returns those that it keeps.
pub(crate) fn filter_bundles(
    file: &[u8],
    mut filter: impl FnMut(&mut Vec<Embedded>),
) -> Result<Vec<Embedded<'_>>, Error> {
    if let Some(object) = code_object(file)? {
        let mut entries = vec![object];
        filter(&mut entries);
        return Ok(entries);
    }
    let mut rest = if file.starts_with(&elf::ELFMAG) { host_section(file)? } else { file };
    if !starts_bundle(rest) {
        return Err(Error::NoDeviceCode);
    }
    let mut found = Vec::new();
    while let Some(padding) = (0..rest.len()).find(|&at| starts_bundle(&rest[at..])) {
        rest = &rest[padding..];
        if rest.starts_with(COMPRESSED_MAGIC) {
            let plain = decompress(&mut rest)?;
            let mut entries = read_plain(&mut &plain[..])?;
            filter(&mut entries);
            found.extend(entries.into_iter().map(|entry| -> Embedded { entry.into_owned() }));
        } else {
            let read = if rest.starts_with(PLAIN_MAGIC) { read_plain } else { read_packages };
            let mut entries = read(&mut rest)?;
            filter(&mut entries);
            found.extend(entries);
        }
    }
    Ok(found)
}

/// The bytes as one entry, if they are an AMD GPU ELF file.
fn code_object(bytes: &[u8]) -> Result<Option<Embedded<'_>>, Error> {
    if !bytes.starts_with(&elf::ELFMAG) {
        return Ok(None);
    }
    let header = Header::parse(bytes).map_err(Error::elf)?;
    if header.e_machine(LE) != elf::EM_AMDGPU {
        return Ok(None);
    }
    Ok(Some(Embedded { target: CodeObject::read_target(header)?.0, bytes: bytes.into() }))
}

fn host_section(file: &[u8]) -> Result<&[u8], Error> {
    let sections = Header::parse(file).and_then(|header| header.sections(LE, file)).map_err(Error::elf)?;
    let found = HOST_SECTIONS.iter().find_map(|name| sections.section_by_name(LE, name));
    found.ok_or(Error::NoDeviceCode)?.1.data(LE, file).map_err(Error::elf)
}

fn starts_bundle(bytes: &[u8]) -> bool {
    [PLAIN_MAGIC, COMPRESSED_MAGIC, PACKAGE_MAGIC].iter().any(|magic| bytes.starts_with(magic))
}

pub(crate) fn malformed(cause: impl ToString) -> Error {
    Error::malformed("offload bundle", cause)
}

fn take<'a>(rest: &mut &'a [u8], size: u64) -> Result<&'a [u8], Error> {
    let taken = usize::try_from(size).ok().and_then(|size| rest.split_off(..size));
    taken.ok_or_else(|| malformed("the file ends too soon"))
}

/// Reads a little-endian number of `size` bytes.
pub(crate) fn take_number(rest: &mut impl Read, size: usize) -> Result<u64, Error> {
    let mut bytes = [0; 8];
    rest.read_exact(&mut bytes[..size]).map_err(|_| malformed("the file ends too soon"))?;
    Ok(u64::from_le_bytes(bytes))
}

/// What follows the first `offset` bytes.
fn skip(mut bytes: &[u8], offset: u64) -> Result<&[u8], Error> {
    take(&mut bytes, offset).map(|_| bytes)
}

/// Reads the bundle at the start of `rest`, and moves past it.
fn read_plain<'a>(rest: &mut &'a [u8]) -> Result<Vec<Embedded<'a>>, Error> {
    let bundle = *rest;
    let mut header = bundle.strip_prefix(PLAIN_MAGIC).ok_or_else(|| malformed("it has no magic number"))?;
    let mut entries = Vec::new();
    let mut total = 0;
    for _ in 0..take_number(&mut header, 8)? {
        let (offset, size) = (take_number(&mut header, 8)?, take_number(&mut header, 8)?);
        let name_size = take_number(&mut header, 8)?;
        let name = String::from_utf8_lossy(take(&mut header, name_size)?);
        let mut after = skip(bundle, offset)?;
        let bytes = take(&mut after, size)?;
        total += bytes.len();
        if total > bundle.len() {
            return Err(malformed("its entries overlap"));
        }
        if after.len() < rest.len() {
            *rest = after;
        }
        if crate::target::names_amd_gpu(&name) && bytes.starts_with(&elf::ELFMAG) {
            entries.push(Embedded { target: name.parse()?, bytes: bytes.into() });
        }
    }
    if header.len() < rest.len() {
        *rest = header;
    }
    Ok(entries)
}

/// Reads the packages of one source file at the start of `rest`, and moves past them.
///
/// A package holds one image, and nothing marks where the next source file begins. So a new source file is
/// assumed where a target overlaps with an earlier one, which cannot happen within one bundle.
fn read_packages<'a>(rest: &mut &'a [u8]) -> Result<Vec<Embedded<'a>>, Error> {
    let mut entries = Vec::<Embedded>::new();
    while rest.starts_with(PACKAGE_MAGIC) {
        let mut after = *rest;
        if let Some(entry) = code_object(read_package(&mut after)?)? {
            let repeats = |earlier: &Embedded| {
                earlier.target.processor == entry.target.processor && earlier.target.accepts(&entry.target)
            };
            if entries.iter().any(repeats) {
                break;
            }
            entries.push(entry);
        }
        *rest = &after[after.iter().take_while(|&&padding| padding == 0).count()..];
    }
    Ok(entries)
}

/// The image of the package at the start of `rest`. Moves past the package.
fn read_package<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], Error> {
    /// Where an entry states the offset and the size of its image.
    const IMAGE_AT: u64 = 24;
    let mut header = &rest[PACKAGE_MAGIC.len()..];
    let version = take_number(&mut header, 4)?;
    if version != 1 {
        return Err(Error::Unsupported(format!("version {version} of offload packages")));
    }
    let package = take(rest, take_number(&mut header, 8)?)?;
    let mut entry = skip(package, take_number(&mut header, 8)?.saturating_add(IMAGE_AT))?;
    let (offset, size) = (take_number(&mut entry, 8)?, take_number(&mut entry, 8)?);
    take(&mut skip(package, offset)?, size)
}

/// The header of a compressed bundle.
pub(crate) struct Compression {
    method: u64,
    /// The compressed size, including this header. Version 1 does not state it; there the bundle ends where
    /// the decompressor stops.
    pub total_size: Option<u64>,
    plain_size: u64,
}

impl Compression {
    pub fn read(rest: &mut impl Read) -> Result<Self, Error> {
        let _magic = take_number(rest, COMPRESSED_MAGIC.len())?;
        let (version, method) = (take_number(rest, 2)?, take_number(rest, 2)?);
        let (total_size, plain_size) = match version {
            1 => (None, take_number(rest, 4)?),
            2 => (Some(take_number(rest, 4)?), take_number(rest, 4)?),
            3 => (Some(take_number(rest, 8)?), take_number(rest, 8)?),
            _ => return Err(Error::Unsupported(format!("version {version} of compressed bundles"))),
        };
        let _hash = take_number(rest, 8)?;
        if plain_size > MAX_SIZE {
            return Err(Error::TooLarge("a decompressed bundle"));
        }
        Ok(Self { method, total_size, plain_size })
    }

    pub fn decode(&self, stream: &mut impl BufRead) -> Result<Vec<u8>, Error> {
        let decoder: Box<dyn Read> = match self.method {
            0 => Box::new(flate2::bufread::ZlibDecoder::new(stream)),
            1 => Box::new(ruzstd::decoding::StreamingDecoder::new(stream).map_err(malformed)?),
            method => return Err(Error::Unsupported(format!("compression method {method}"))),
        };
        let (mut plain, size) = (Vec::new(), self.plain_size);
        decoder.take(size + 1).read_to_end(&mut plain).map_err(malformed)?;
        if plain.len() as u64 != size {
            return Err(malformed(format!("it does not decompress to the {size} bytes that it states")));
        }
        Ok(plain)
    }
}

/// Decompresses the bundle at the start of `rest`, and moves past it.
fn decompress(rest: &mut &[u8]) -> Result<Vec<u8>, Error> {
    let start = rest.len();
    let compression = Compression::read(rest)?;
    let header_size = (start - rest.len()) as u64;
    match compression.total_size {
        Some(total) => compression.decode(&mut take(rest, total.saturating_sub(header_size))?),
        None => compression.decode(rest),
    }
}
