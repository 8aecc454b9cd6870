//! Moves buffers between a device and files: raw ones, and NumPy's arrays and archives.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, Write};
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use isakit_emu::{Buffer, Device, MAX_ALLOCATION};
use npyz::{DType, Order, WriteOptions, WriterBuilder};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::element::Element;
use super::{header, layout};

/// How many bytes are read to recognize a file's format.
const HEAD_BYTES: u64 = 512;

/// What a `.npy` file says of its bytes.
#[derive(Debug, Clone)]
pub struct Shape {
    pub element: DType,
    sizes: Vec<u64>,
}

/// A buffer, and its shape if its file had one.
pub type Loaded = (Buffer, Option<Shape>);

impl Shape {
    /// A one-dimensional shape of `element`, if that is known and divides the size. Otherwise it is a shape
    /// of bytes.
    pub fn flat(element: Option<&Element>, bytes: u64) -> Self {
        let element =
            element.filter(|element| bytes.is_multiple_of(element.bytes())).unwrap_or(Element::BYTE);
        Self { sizes: vec![bytes / element.bytes()], element: element.dtype() }
    }

    pub fn bytes(&self) -> u64 {
        let size = self.element.num_bytes().map_or(u64::MAX, |bytes| bytes as u64);
        self.sizes.iter().copied().fold(size, u64::saturating_mul)
    }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong =
            || format!("`{text}` is neither a number of bytes nor a type and a shape, such as f32x4x256");
        let (name, sizes) = text.split_once('x').ok_or_else(wrong)?;
        let element = Element::named(name).ok_or_else(wrong)?.dtype();
        let sizes: Vec<u64> =
            sizes.split('x').map(str::parse).collect::<Result<_, _>>().map_err(|_| wrong())?;
        // Strides must fit, even if another size is 0.
        let product = sizes.iter().try_fold(1_u64, |product, &size| product.checked_mul(size.max(1)));
        product.ok_or_else(|| format!("the shape `{text}` is too large"))?;
        Ok(Self { element, sizes })
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// The file that a path reads, and for a path such as `data.npz/x`, the name of an array in it.
pub fn source(path: &Path) -> (&Path, Option<&str>) {
    match path.parent().filter(|archive| has_extension(archive, "npz") && archive.is_file()) {
        Some(archive) => (archive, path.file_name().and_then(|name| name.to_str())),
        None => (path, None),
    }
}

/// Whether a file starts as a ZIP archive whose first member is an array.
fn starts_archive(head: &[u8]) -> bool {
    let name = || head.get(30..)?.get(..u16::from_le_bytes([head[26], head[27]]).into());
    head.starts_with(b"PK\x03\x04") && name().is_some_and(|name| name.ends_with(b".npy"))
}

/// Makes a buffer with a file's content. The path `-` is standard input.
pub fn load(path: &Path, device: &mut Device) -> anyhow::Result<Loaded> {
    if path == Path::new("-") {
        return load_stream(path, io::stdin().lock(), None, device).context("cannot read standard input");
    }
    let mut read = || {
        let (path, member) = source(path);
        let file = File::open(path)?;
        let size =
            Some(file.metadata()?).filter(|metadata| metadata.is_file()).map(|metadata| metadata.len());
        match size.is_some() && has_extension(path, "npz") {
            true => load_member(file, member, device),
            false => load_stream(path, file, size, device),
        }
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Loads from a stream. `size` is `None` for a pipe, whose length is not known in advance.
fn load_stream(
    path: &Path,
    mut input: impl Read,
    size: Option<u64>,
    device: &mut Device,
) -> anyhow::Result<Loaded> {
    let mut head = Vec::new();
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let mut input = head.as_slice().chain(input);
    if head.starts_with(header::MAGIC) || has_extension(path, "npy") {
        return load_array(input, device);
    }
    if let Some(size) = size.filter(|_| !starts_archive(&head)) {
        let buffer = device.allocate(size)?;
        input.read_exact(device.bytes(buffer)?)?;
        return Ok((buffer, None));
    }
    let mut bytes = Vec::new();
    input.take(MAX_ALLOCATION + 1).read_to_end(&mut bytes)?;
    if starts_archive(&head) {
        load_member(Cursor::new(bytes), None, device)
    } else {
        Ok((device.upload(&bytes)?, None))
    }
}

/// Loads an array from a NumPy archive. The name may be left out if the archive has only one.
fn load_member(file: impl Read + Seek, name: Option<&str>, device: &mut Device) -> anyhow::Result<Loaded> {
    let mut archive = ZipArchive::new(file).context("it is not a NumPy archive")?;
    let names = archive.file_names().map(|name| Ok(name?.trim_end_matches(".npy").to_owned()));
    let names = names.collect::<anyhow::Result<Vec<_>>>()?;
    let list = names.join(", ");
    let index = match (name, names.len()) {
        (_, 0) => bail!("it holds no array"),
        (None, 1) => 0,
        (None, _) => bail!("it holds the arrays {list}; name one, as in FILE.npz/{}", names[0]),
        (Some(name), _) => (names.iter().position(|known| known == name.trim_end_matches(".npy")))
            .with_context(|| format!("the archive has no array `{name}`, only {list}"))?,
    };
    load_array(archive.by_index(index)?, device)
}

fn load_array(mut input: impl Read, device: &mut Device) -> anyhow::Result<Loaded> {
    let header = header::read(&mut input).context("it is not a NumPy array")?;
    ensure!(!header.uses_pickled_array(), "the array holds Python objects");
    let mut shape = Shape { element: header.dtype(), sizes: header.shape().to_vec() };
    let expected = shape.bytes();
    let buffer = device.allocate(expected)?;
    let bytes = device.bytes(buffer)?;
    let found = io::copy(&mut input.by_ref().take(expected), &mut &mut *bytes)?;
    ensure!(found == expected, "its header promises {expected} bytes of data, but it has {found}");
    ensure!(input.read(&mut [0])? == 0, "its header promises {expected} bytes of data, but it has more");
    shape.element = layout::to_little_endian(&shape.element, bytes);
    if header.order() == Order::Fortran {
        layout::to_c_order(&shape.sizes, bytes);
    }
    Ok((buffer, Some(shape)))
}

/// The content of an output file that holds `bytes`, in the format that the path's extension asks for.
pub fn encode(path: &Path, shape: &Shape, mut bytes: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    if has_extension(path, "npy") || has_extension(path, "npz") {
        let options = WriteOptions::new_header_only().dtype(shape.element.clone()).shape(&shape.sizes);
        bytes.splice(..0, options.writer(Vec::new()).write_header_only()?);
    }
    if !has_extension(path, "npz") {
        return Ok(bytes);
    }
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    // The name that `numpy.savez` gives an array without one.
    let options =
        SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored).large_file(true);
    archive.start_file("arr_0.npy", options)?;
    archive.write_all(&bytes)?;
    Ok(archive.finish()?.into_inner())
}
