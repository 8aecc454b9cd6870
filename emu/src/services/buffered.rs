//! The `printf` that appends to a buffer, which is printed when the launch ends.
//!
//! HIP uses it with `-mprintf-kind=buffered`, and OpenCL always. The buffer starts with two words: the bytes
//! that its records take, and its size. Constant formats stay in the code object's metadata.

use super::format::{self, Separate, Words};
use super::{Lease, Provided, Stream};
use crate::Error;
use crate::device::DeviceState;

const SIZE: u32 = 256 << 20;
const RECORDS: u64 = 8;
/// A kernel silently drops a record that does not fit. If less room than this is left, that may have
/// happened.
const NEARLY_FULL: u32 = 64 << 10;

/// The first word of one of HIP's records has these flags, and above them the record's size.
const IS_ERROR: u32 = 1;
const HAS_CONSTANT_FORMAT: u32 = 2;
/// HIP's formats are `0:0:HASH,FORMAT`, and OpenCL's are `ID:COUNT:SIZE...:FORMAT`.
const HIP_PREFIX: &str = "0:0:";

pub(super) struct PrintBuffer(Lease);

impl PrintBuffer {
    pub fn new(device: &DeviceState) -> Result<Self, Error> {
        let memory = Lease::new(device, SIZE.into())?;
        memory.set(0, [0, SIZE]);
        Ok(Self(memory))
    }

    pub fn address(&self) -> u64 {
        self.0.address()
    }

    /// Prints the records, and empties the buffer.
    pub fn drain(&self, provided: &Provided) {
        let (used, view) = (self.0.get::<u32>(0).min(SIZE - RECORDS as u32), self.0.region.view());
        if used == 0 {
            return;
        }
        let mut records = vec![0; used as usize];
        view.read(RECORDS, &mut records);
        let formats = &provided.kernel.object.details().printf_formats;
        let is_hip = formats.iter().all(|format| format.starts_with(HIP_PREFIX));
        let read = if is_hip { hip_record } else { opencl_record };
        let mut rest = &records[..];
        while !rest.is_empty() {
            let Some((stream, text)) = read(&mut rest, formats) else {
                provided.print(Stream::Error, b"the rest of printf's buffer is unfinished or damaged\n");
                break;
            };
            provided.print(stream, &text);
        }
        if SIZE - used < NEARLY_FULL {
            provided.print(Stream::Error, b"printf's buffer of 256 MiB is full, so output may be missing\n");
        }
        records.fill(0);
        view.write(RECORDS, &records);
        self.0.set(0, [0, SIZE]);
    }
}

fn hip_record(rest: &mut &[u8], formats: &[String]) -> Option<(Stream, Vec<u8>)> {
    let control = u32::from_le_bytes(*rest.first_chunk()?);
    let mut words = Words(rest.split_off(..control as usize >> 2)?.get(4..)?);
    let format = if control & HAS_CONSTANT_FORMAT == 0 {
        words.string()?
    } else {
        let hash = u64::from_le_bytes(*words.0.split_off(..8)?.first_chunk()?);
        let mut known = formats.iter().filter_map(|format| format.strip_prefix(HIP_PREFIX)?.split_once(','));
        known.find(|(known, _)| u64::from_str_radix(known, 16) == Ok(hash))?.1.as_bytes()
    };
    Some((
        if control & IS_ERROR == 0 { Stream::Out } else { Stream::Error },
        format::format(format, &mut words),
    ))
}

fn opencl_record(rest: &mut &[u8], formats: &[String]) -> Option<(Stream, Vec<u8>)> {
    let id = format!("{}:", u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?));
    let mut format = formats.iter().find_map(|format| format.strip_prefix(&id))?;
    let mut number = || {
        let number;
        (number, format) = format.split_once(':')?;
        number.parse::<usize>().ok()
    };
    let arguments: Option<Vec<_>> = (0..number()?).map(|_| rest.split_off(..number()?)).collect();
    let escapes = [
        ("\\72", ":"),
        ("\\n", "\n"),
        ("\\r", "\r"),
        ("\\a", "\x07"),
        ("\\b", "\x08"),
        ("\\f", "\x0c"),
        ("\\v", "\x0b"),
    ];
    let format = escapes.iter().fold(format.to_owned(), |format, (from, to)| format.replace(from, to));
    Some((Stream::Out, format::format(format.as_bytes(), &mut Separate(arguments?.into_iter()))))
}
