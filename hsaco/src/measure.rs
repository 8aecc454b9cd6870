//! The size of a file that lies in memory, where only its start is known.

use std::io::{self, BufRead, Read};

use object::read::elf::{FileHeader as _, ProgramHeader as _, SectionHeader as _};
use object::{LittleEndian as LE, elf};

use crate::bundle::{COMPRESSED_MAGIC, Compression, PACKAGE_MAGIC, PLAIN_MAGIC, malformed, take_number};
use crate::code_object::Header;
use crate::{Error, MAX_SIZE};

/// Finds the end of a code object, offload bundle or offload package in memory, and returns its bytes. A HIP
/// program gives the runtime only a pointer to the start of its fat binary.
///
/// `prefix(n)` must return the first `n` bytes. It is first asked for four, and then only for bytes that the
/// headers read so far promise. Code objects inside a bundle are not read. Nothing is decompressed, except a
/// compressed bundle of version 1, which does not state its size.
pub fn measure<'a>(prefix: impl Fn(usize) -> &'a [u8]) -> Result<&'a [u8], Error> {
    let first = |size: u64| match size {
        ..=MAX_SIZE => {
            prefix(size as usize).get(..size as usize).ok_or_else(|| malformed("the file ends too soon"))
        }
        _ => Err(Error::TooLarge("a file in memory")),
    };
    let mut cursor = Cursor { prefix: &prefix, position: 0 };
    let magic = first(4)?;
    if magic == elf::ELFMAG {
        measure_elf(first)
    } else if magic == COMPRESSED_MAGIC {
        let compression = Compression::read(&mut cursor)?;
        match compression.total_size {
            Some(size) => first(size),
            None => compression.decode(&mut cursor).and_then(|_| first(cursor.position as u64)),
        }
    } else if magic == PACKAGE_MAGIC {
        let _magic_and_version = take_number(&mut cursor, 8)?;
        first(take_number(&mut cursor, 8)?)
    } else if PLAIN_MAGIC.starts_with(magic) && first(PLAIN_MAGIC.len() as u64)? == PLAIN_MAGIC {
        cursor.consume(PLAIN_MAGIC.len());
        let mut end = 0;
        for _ in 0..take_number(&mut cursor, 8)? {
            let (offset, size) = (take_number(&mut cursor, 8)?, take_number(&mut cursor, 8)?);
            let name_size = take_number(&mut cursor, 8)?;
            cursor.position = first(name_size.saturating_add(cursor.position as u64))?.len();
            end = offset.saturating_add(size).max(end);
        }
        first(end.max(cursor.position as u64))
    } else {
        Err(Error::NoDeviceCode)
    }
}

/// An ELF file ends where the last of its header tables, sections and segments ends.
fn measure_elf<'a>(first: impl Fn(u64) -> Result<&'a [u8], Error>) -> Result<&'a [u8], Error> {
    let header_size = size_of::<Header>() as u64;
    let header = Header::parse(first(header_size)?).map_err(Error::elf)?;
    let table_end =
        |offset: u64, count: u16, size: u16| offset.saturating_add(u64::from(count) * u64::from(size));
    let tables_end = table_end(header.e_shoff(LE), header.e_shnum(LE), header.e_shentsize(LE))
        .max(table_end(header.e_phoff(LE), header.e_phnum(LE), header.e_phentsize(LE)));
    let tables = first(tables_end.max(header_size))?;
    let sections = header.section_headers(LE, tables).map_err(Error::elf)?.iter();
    let segments = header.program_headers(LE, tables).map_err(Error::elf)?.iter();
    let ranges = sections.filter_map(|section| section.file_range(LE));
    let ranges = ranges.chain(segments.map(|segment| segment.file_range(LE)));
    first(ranges.map(|(offset, size)| offset.saturating_add(size)).fold(tables.len() as u64, u64::max))
}

/// Reads from the start, and never looks at a byte before it is needed.
struct Cursor<'a, 'p> {
    prefix: &'p dyn Fn(usize) -> &'a [u8],
    position: usize,
}

impl Read for Cursor<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut next = (self.prefix)(self.position + buffer.len()).get(self.position..).unwrap_or_default();
        next.read(buffer).inspect(|&count| self.consume(count))
    }
}

impl BufRead for Cursor<'_, '_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Ok((self.prefix)(self.position + 1).get(self.position..).unwrap_or_default())
    }

    fn consume(&mut self, count: usize) {
        self.position += count;
    }
}
