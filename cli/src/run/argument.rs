//! The values of `--arg`, and the files behind them.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::Context;
use half::{bf16, f16};
use isakit_emu::{Buffer, Device, Module};

use super::array::{self, Shape};

pub const HELP: &str = "\
The kernel's next explicit argument:
  in:FILE              a buffer with the file's content
  out:FILE:BYTES       a buffer of zeros, written to the file afterwards
  out:FILE:f32x4x256   the same, sized as an array of this type and shape
  inout:FILE:OUTFILE   a buffer from one file, written to the other afterwards
  u32:7                a number: u8 to u64, i8 to i64, f16, bf16, f32 or f64
  bytes:HEX            a structure by value
  lds:BYTES            dynamic LDS, for a pointer to it or after the last argument
Files are raw little-endian, or NumPy arrays when they end in .npy.";

#[derive(Debug, Clone)]
pub enum Argument {
    In(PathBuf),
    Out(PathBuf, Size),
    InOut(PathBuf, PathBuf),
    Value(isakit_emu::Argument),
}

#[derive(Debug, Clone)]
pub enum Size {
    Bytes(u64),
    Array(Shape),
}

/// A decimal number, or a hexadecimal one after `0x`.
pub fn integer<T: TryFrom<i128>>(text: &str) -> Result<T, String> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (radix, digits) =
        digits.strip_prefix("0x").or(digits.strip_prefix("0X")).map_or((10, digits), |digits| (16, digits));
    let magnitude = u64::from_str_radix(digits, radix)
        .map_err(|_| format!("`{text}` is not an integer of at most 64 bits"))?;
    T::try_from(sign * i128::from(magnitude))
        .map_err(|_| format!("{text} is out of range for {}", std::any::type_name::<T>()))
}

/// A float that `round` gives as bytes, along with whether it is finite.
fn float<T: FromStr, const N: usize>(
    text: &str,
    round: impl Fn(T) -> ([u8; N], bool),
) -> Result<isakit_emu::Argument, String> {
    let (bytes, is_finite) = round(text.parse().map_err(|_| format!("`{text}` is not a number"))?);
    if !is_finite && text.contains(|c: char| c.is_ascii_digit()) {
        return Err(format!("{text} is out of range for its type"));
    }
    Ok(isakit_emu::Argument::Bytes(bytes.into()))
}

impl FromStr for Argument {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, value) =
            text.split_once(':').ok_or("it needs a kind and a value, as in u32:7 or in:FILE")?;
        let two = |form: &str| {
            let parts =
                value.rsplit_once(':').filter(|(first, second)| !first.is_empty() && !second.is_empty());
            parts.ok_or(format!("it must have the form {kind}:{form}"))
        };
        Ok(Self::Value(match kind {
            "in" => return Ok(Self::In(value.into())),
            "inout" => {
                return two("FILE:OUTFILE").map(|(input, output)| Self::InOut(input.into(), output.into()));
            }
            "out" => {
                let (path, size) = two("FILE:BYTES")?;
                let is_array = size.starts_with(char::is_alphabetic);
                return Ok(Self::Out(
                    path.into(),
                    if is_array { Size::Array(size.parse()?) } else { Size::Bytes(integer(size)?) },
                ));
            }
            "lds" => isakit_emu::Argument::Lds(integer(value)?),
            "bytes" => isakit_emu::Argument::Bytes(
                hex::decode(value).map_err(|error| format!("bad hexadecimal bytes: {error}"))?,
            ),
            "u8" => integer::<u8>(value)?.into(),
            "u16" => integer::<u16>(value)?.into(),
            "u32" => integer::<u32>(value)?.into(),
            "u64" => integer::<u64>(value)?.into(),
            "i8" => integer::<i8>(value)?.into(),
            "i16" => integer::<i16>(value)?.into(),
            "i32" => integer::<i32>(value)?.into(),
            "i64" => integer::<i64>(value)?.into(),
            "f16" => float(value, |x: f64| (f16::from_f64(x).to_le_bytes(), f16::from_f64(x).is_finite()))?,
            "bf16" => {
                float(value, |x: f64| (bf16::from_f64(x).to_le_bytes(), bf16::from_f64(x).is_finite()))?
            }
            "f32" => float(value, |x: f32| (x.to_le_bytes(), x.is_finite()))?,
            "f64" => float(value, |x: f64| (x.to_le_bytes(), x.is_finite()))?,
            _ => {
                return Err(format!(
                    "`{kind}` is none of in, out, inout, bytes, lds, u8 to u64, i8 to i64, f16, bf16, f32 and f64"
                ));
            }
        }))
    }
}

impl Argument {
    /// Makes its buffer, if it has one. `type_name` is the type that the kernel's metadata declares.
    pub fn prepare(
        &self,
        device: &mut Device,
        type_name: Option<&str>,
        outputs: &mut Vec<Output>,
    ) -> anyhow::Result<isakit_emu::Argument> {
        let (path, (buffer, shape)) = match self {
            Self::Value(value) => return Ok(value.clone()),
            Self::In(path) => return Ok(array::load(path, device)?.0.into()),
            Self::InOut(input, output) => (output, array::load(input, device)?),
            Self::Out(path, Size::Bytes(bytes)) => (path, (device.allocate(*bytes)?, None)),
            Self::Out(path, Size::Array(shape)) => {
                (path, (device.allocate(shape.bytes())?, Some(shape.clone())))
            }
        };
        outputs.push(Output::new(
            path,
            buffer,
            shape.unwrap_or_else(|| Shape::flat(type_name, buffer.len())),
        )?);
        Ok(buffer.into())
    }
}

/// A buffer that goes to a file once the run has succeeded.
pub struct Output {
    path: PathBuf,
    buffer: Buffer,
    shape: Shape,
}

impl Output {
    /// Refuses a path that is sure to fail, so that no run is wasted.
    fn new(path: &Path, buffer: Buffer, shape: Shape) -> anyhow::Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        anyhow::ensure!(
            folder.is_none_or(Path::is_dir),
            "cannot write {}: its folder does not exist",
            path.display()
        );
        anyhow::ensure!(!path.is_dir(), "cannot write {}: it is a folder", path.display());
        Ok(Self { path: path.to_owned(), buffer, shape })
    }

    pub fn save(&self, device: &mut Device) -> anyhow::Result<()> {
        array::save(&self.path, &self.shape, device.bytes(self.buffer)?)
    }
}

/// A device variable and a file.
#[derive(Debug, Clone)]
pub struct Global {
    name: String,
    path: PathBuf,
}

impl FromStr for Global {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, path) = text.split_once('=').ok_or("it must have the form NAME=FILE")?;
        Ok(Self { name: name.to_owned(), path: path.into() })
    }
}

impl Global {
    fn find(&self, module: &Module) -> anyhow::Result<Buffer> {
        module.global(&self.name).with_context(|| format!("the code object has no variable `{}`", self.name))
    }

    pub fn fill(&self, device: &mut Device, module: &Module) -> anyhow::Result<()> {
        let (variable, (content, _)) = (self.find(module)?, array::load(&self.path, device)?);
        let bytes = device.read::<u8>(content)?;
        device.free(content);
        device
            .write(variable, &bytes)
            .with_context(|| format!("cannot fill `{}` from {}", self.name, self.path.display()))
    }

    pub fn output(&self, module: &Module) -> anyhow::Result<Output> {
        let variable = self.find(module)?;
        Output::new(&self.path, variable, Shape::flat(None, variable.len()))
    }
}
