//! Reads the header of a `.npy` file, within limits that `npyz` does not set.

use std::io::Read;

use anyhow::{Context, bail, ensure};
use npyz::NpyHeader;

pub const MAGIC: &[u8] = b"\x93NUMPY";
/// The longest header, which is the default limit of `numpy.load`.
const MAX_BYTES: u32 = 10_000;
/// Enough for three levels of records. The time that `npyz` takes doubles with each level.
const MAX_DEPTH: u32 = 8;

/// Leaves `file` at the start of the data.
pub fn read(file: &mut impl Read) -> anyhow::Result<NpyHeader> {
    let mut start = [0; 8];
    ensure!(file.read_exact(&mut start).is_ok() && start.starts_with(MAGIC), "its magic number is wrong");
    let mut length = [0; 4];
    let width = if start[MAGIC.len()] == 1 { 2 } else { 4 };
    file.read_exact(&mut length[..width])?;
    let size = u32::from_le_bytes(length);
    ensure!(size <= MAX_BYTES, "its header holds more than the limit of {MAX_BYTES} bytes");
    let mut text = vec![0; size as usize];
    file.read_exact(&mut text)?;
    check(&text)?;
    Ok(NpyHeader::from_reader(&*[&start, &length[..width], &text].concat())?)
}

/// Allows only the part of Python that NumPy writes, and no shape whose product overflows.
fn check(text: &[u8]) -> anyhow::Result<()> {
    const TOO_LARGE: &str = "its shape is too large";
    let mut bytes = text.iter().copied();
    let (mut depth, mut number, mut product) = (0_u32, 0_u64, 1_u64);
    while let Some(byte) = bytes.next() {
        if byte.is_ascii_digit() {
            let more = number.checked_mul(10).and_then(|tens| tens.checked_add((byte - b'0').into()));
            number = more.context(TOO_LARGE)?;
            continue;
        }
        product = product.checked_mul(std::mem::take(&mut number).max(1)).context(TOO_LARGE)?;
        match byte {
            b'{' if depth == 0 => depth = 1,
            b'(' | b'[' => (depth, product) = (depth + 1, 1),
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b'\'' | b'"' => skip_string(&mut bytes, byte)?,
            _ if byte.is_ascii_whitespace() || b":,TrueFalse".contains(&byte) => {}
            _ => bail!("its header has a stray `{}`", byte.escape_ascii()),
        }
        ensure!(depth <= MAX_DEPTH, "its header nests deeper than the limit of {MAX_DEPTH}");
    }
    Ok(())
}

fn skip_string(bytes: &mut impl Iterator<Item = u8>, quote: u8) -> anyhow::Result<()> {
    while let Some(byte) = bytes.next().filter(|&byte| byte != quote) {
        // `\N{...}` could hide a quote.
        ensure!(byte != b'\\' || bytes.next() != Some(b'N'), "its header names a character with `\\N`");
    }
    Ok(())
}
