//! Moves buffers between a device and files, raw or NumPy's.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, ensure};
use isakit_emu::{Buffer, Device};
use isakit_grammar::output;
use npyz::{DType, Endianness, Order, WriteOptions, WriterBuilder};

/// Each type of element by its name here, in OpenCL's metadata and in NumPy.
const ELEMENTS: [(&str, &str, &str); 11] = [
    ("u8", "uchar", "|u1"),
    ("i8", "char", "|i1"),
    ("u16", "ushort", "<u2"),
    ("i16", "short", "<i2"),
    ("u32", "uint", "<u4"),
    ("i32", "int", "<i4"),
    ("u64", "ulong", "<u8"),
    ("i64", "long", "<i8"),
    ("f16", "half", "<f2"),
    ("f32", "float", "<f4"),
    ("f64", "double", "<f8"),
];

/// What a `.npy` file says of its bytes.
#[derive(Debug, Clone)]
pub struct Shape {
    element: DType,
    sizes: Vec<u64>,
}

fn element(code: &str) -> DType {
    DType::Plain(code.parse().expect("the table holds NumPy's codes"))
}

fn size_of(element: &DType) -> u64 {
    element.num_bytes().map_or(u64::MAX, |bytes| bytes as u64)
}

impl Shape {
    /// A vector of what `pointer` points to, if that is known and fits; or else of bytes.
    pub fn flat(pointer: Option<&str>, bytes: u64) -> Self {
        let pointee = pointer.and_then(|name| name.strip_suffix('*'));
        let declared =
            ELEMENTS.iter().find(|(_, name, _)| pointee == Some(*name)).map(|(.., code)| element(code));
        let element = declared
            .filter(|element| bytes.is_multiple_of(size_of(element)))
            .unwrap_or_else(|| element("|u1"));
        Self { sizes: vec![bytes / size_of(&element)], element }
    }

    pub fn bytes(&self) -> u64 {
        self.sizes.iter().copied().fold(size_of(&self.element), u64::saturating_mul)
    }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong =
            || format!("`{text}` is neither a number of bytes nor a type and a shape, such as f32x4x256");
        let (name, sizes) = text.split_once('x').ok_or_else(wrong)?;
        let (.., code) = ELEMENTS.iter().find(|(known, ..)| *known == name).ok_or_else(wrong)?;
        let sizes: Vec<u64> =
            sizes.split('x').map(str::parse).collect::<Result<_, _>>().map_err(|_| wrong())?;
        // Strides must fit, even if another size is 0.
        let product = sizes.iter().try_fold(1_u64, |product, &size| product.checked_mul(size.max(1)));
        product.ok_or_else(|| format!("the shape `{text}` is too large"))?;
        Ok(Self { element: element(code), sizes })
    }
}

fn is_numpy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

fn is_big_endian(element: &DType) -> bool {
    match element {
        DType::Plain(code) => code.endianness() == Endianness::Big && code.num_bytes() != Some(1),
        DType::Array(_, inner) => is_big_endian(inner),
        DType::Record(fields) => fields.iter().any(|field| is_big_endian(&field.dtype)),
    }
}

fn read_header(file: &mut File) -> anyhow::Result<Shape> {
    let header = super::header::read(file).context("it is not a NumPy array")?;
    let shape = Shape { element: header.dtype(), sizes: header.shape().to_vec() };
    ensure!(!header.uses_pickled_array(), "the array holds Python objects");
    ensure!(!is_big_endian(&shape.element), "the array is big-endian, and kernels read little-endian data");
    let is_in_c_order =
        header.order() == Order::C || shape.sizes.iter().filter(|&&size| size > 1).count() < 2;
    ensure!(is_in_c_order, "the array is in Fortran order; pass it through numpy.ascontiguousarray first");
    Ok(shape)
}

/// Makes a buffer with a file's content.
pub fn load(path: &Path, device: &mut Device) -> anyhow::Result<(Buffer, Option<Shape>)> {
    let mut read = || {
        let mut file = File::open(path)?;
        let shape = is_numpy(path).then(|| read_header(&mut file)).transpose()?;
        let buffer = read_rest(file, device)?;
        if let Some(expected) = shape.as_ref().map(Shape::bytes) {
            ensure!(
                buffer.len() == expected,
                "its header promises {expected} bytes of data, but it has {}",
                buffer.len()
            );
        }
        Ok((buffer, shape))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// A regular file goes straight into the device, but the length of a pipe is known only at its end.
fn read_rest(mut file: File, device: &mut Device) -> anyhow::Result<Buffer> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        let mut bytes = Vec::new();
        file.take(isakit_emu::MAX_ALLOCATION + 1).read_to_end(&mut bytes)?;
        return Ok(device.upload(&bytes)?);
    }
    let buffer = device.allocate(metadata.len().saturating_sub(file.stream_position()?))?;
    file.read_exact(device.bytes(buffer)?)?;
    Ok(buffer)
}

pub fn save(path: &Path, shape: &Shape, bytes: &[u8]) -> anyhow::Result<()> {
    if !is_numpy(path) {
        return Ok(output::replace(path, bytes)?);
    }
    let options = WriteOptions::new_header_only().dtype(shape.element.clone()).shape(&shape.sizes);
    let mut file = options.writer(Vec::new()).write_header_only()?;
    file.extend_from_slice(bytes);
    Ok(output::replace(path, &file)?)
}
