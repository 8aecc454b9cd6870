//! The formats of buffer loads and stores, which convert between bits in memory and floats or integers.

use isakit_emu_ir::{BufferFormats, Formatted};
use isakit_emu_machine::touch::Part;
use isakit_emu_numeric::{Format, Mode, soft};

const NEAREST: u32 = 0;
const TOWARD_ZERO: u32 = 3;

/// What the bits of a component stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Reading {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
}

use Reading::{Float, Sint, Snorm, Sscaled, Uint, Unorm, Uscaled};

const ALL: &[Reading] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const FIXED: &[Reading] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const WIDE: &[Reading] = &[Uint, Sint, Float];

/// The data formats, numbered from 1. Each has the bits of its components, lowest first, then its numeric
/// kinds in the unified numbering, and in the compact one. Both numberings count the pairs of format and kind
/// in this order.
const LAYOUTS: [(&[u32], &[Reading], &[Reading]); 14] = [
    (&[8], FIXED, FIXED),
    (&[16], ALL, ALL),
    (&[8, 8], FIXED, FIXED),
    (&[32], WIDE, WIDE),
    (&[16, 16], ALL, ALL),
    (&[11, 11, 10], ALL, &[Float]),
    (&[10, 11, 11], ALL, &[Float]),
    (&[2, 10, 10, 10], FIXED, &[Unorm, Snorm, Uint, Sint]),
    (&[10, 10, 10, 2], FIXED, FIXED),
    (&[8, 8, 8, 8], FIXED, FIXED),
    (&[32, 32], WIDE, WIDE),
    (&[16, 16, 16, 16], ALL, ALL),
    (&[32, 32, 32], WIDE, WIDE),
    (&[32, 32, 32, 32], WIDE, WIDE),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct BufferFormat {
    bits: &'static [u32],
    kind: Reading,
}

impl BufferFormat {
    fn decode(code: u32, formats: BufferFormats) -> Option<Self> {
        if formats == BufferFormats::Split {
            let kind = match code & 7 {
                6 => return None,
                7 => Float,
                number => ALL[number as usize],
            };
            return Some(Self { bits: LAYOUTS.get((code as usize >> 3).checked_sub(1)?)?.0, kind });
        }
        let mut all = LAYOUTS.iter().flat_map(|&(bits, unified, compact)| {
            let kinds = if formats == BufferFormats::Compact { compact } else { unified };
            kinds.iter().map(move |&kind| Self { bits, kind })
        });
        all.nth((code as usize).checked_sub(1)?)
    }

    fn is_integer(self) -> bool {
        matches!(self.kind, Uint | Sint)
    }

    /// The value of a component of `bits` bits, as a 32-bit integer or float.
    fn expand(self, raw: u32, bits: u32) -> u32 {
        let (signed, max) = ((raw << (32 - bits)) as i32 >> (32 - bits), u32::MAX >> (32 - bits));
        let float = match (self.kind, bits) {
            (Uint, _) | (Float, 32) => return raw,
            (Sint, _) => return signed as u32,
            (Unorm, _) => raw as f32 / max as f32,
            (Snorm, _) => (signed as f32 / (max >> 1) as f32).max(-1.0),
            (Uscaled, _) => raw as f32,
            (Sscaled, _) => signed as f32,
            // The floats of 10 and 11 bits are halves without a sign and with fewer digits.
            (Float, _) => f32::from_bits(from_half(raw << 15u32.saturating_sub(bits))),
        };
        float.to_bits()
    }

    /// The nearest value that a component of `bits` bits has.
    fn narrow(self, value: u32, bits: u32) -> u32 {
        let (float, max) = (f64::from(f32::from_bits(value)), u32::MAX >> (32 - bits));
        let signed = |value: i32| value.clamp(!(max >> 1) as i32, (max >> 1) as i32) as u32 & max;
        match (self.kind, bits) {
            (Float, 32) => value,
            (Uint, _) => value.min(max),
            (Sint, _) => signed(value as i32),
            (Unorm, _) => (float.clamp(0.0, 1.0) * f64::from(max)).round_ties_even() as u32,
            (Snorm, _) => signed((float.clamp(-1.0, 1.0) * f64::from(max >> 1)).round_ties_even() as i32),
            (Uscaled, _) => (float as u32).min(max),
            (Sscaled, _) => signed(float as i32),
            (Float, 16) => to_half(value, TOWARD_ZERO),
            (Float, _) if float < 0.0 => 0,
            (Float, _) => (to_half(value, TOWARD_ZERO) & 0x7fff) >> (15 - bits),
        }
    }
}

fn to_half(single: u32, rounding: u32) -> u32 {
    soft::convert(Format::F32, Format::F16, Mode::DEFAULT.with_rounding(rounding), single.into()) as u32
}

fn from_half(half: u32) -> u32 {
    soft::convert(Format::F16, Format::F32, Mode::DEFAULT, (half & 0xffff).into()) as u32
}

/// The size of a format in bytes. It is 0 if the code marks an unbound buffer, and -1 if the code is invalid.
pub(crate) fn size(code: u32, formats: BufferFormats) -> u32 {
    let is_unbound = if formats == BufferFormats::Split { code >> 3 == 0 } else { code == 0 };
    let unknown = if is_unbound { 0 } else { u32::MAX };
    BufferFormat::decode(code, formats).map_or(unknown, |format| format.bits.iter().sum::<u32>() / 8)
}

/// A format with its selectors. Each selector says what a register's component gets: the constant 0 or 1, or
/// from 4 up a component in memory.
pub(crate) struct Conversion {
    format: BufferFormat,
    selectors: [usize; 4],
    components: usize,
    is_narrow: bool,
}

impl Conversion {
    pub fn new(formatted: Formatted, code: u32, selectors: u32) -> Option<Self> {
        let selectors = [0, 3, 6, 9].map(|at| (selectors >> at & 7) as usize);
        let (components, is_narrow) = (formatted.components as usize, formatted.part != Part::Whole);
        Some(Self {
            format: BufferFormat::decode(code, formatted.formats)?,
            selectors,
            components,
            is_narrow,
        })
    }

    /// The word and the lowest bit of a component.
    fn position(&self, component: usize) -> (usize, usize) {
        if self.is_narrow { (component / 2, component % 2 * 16) } else { (component, 0) }
    }

    /// From the words of memory to those of registers.
    pub fn unpack(&self, stored: [u32; 4]) -> [u32; 4] {
        let mut raw = stored.iter().rev().fold(0u128, |raw, &word| raw << 32 | u128::from(word));
        let (mut values, mut words) = ([0; 4], [0; 4]);
        for (value, &bits) in values.iter_mut().zip(self.format.bits) {
            *value = self.format.expand(raw as u32 & u32::MAX >> (32 - bits), bits);
            raw >>= bits;
        }
        for (component, selector) in self.selectors.into_iter().enumerate().take(self.components) {
            let value = match selector {
                1 if self.format.is_integer() => 1,
                1 => 1f32.to_bits(),
                4.. => values[selector - 4],
                _ => 0,
            };
            let (word, shift) = self.position(component);
            words[word] |= match self.format.kind {
                _ if !self.is_narrow => value,
                Uint | Sint => value & 0xffff,
                Float => to_half(value, TOWARD_ZERO),
                _ => to_half(value, NEAREST),
            } << shift;
        }
        words
    }

    /// A store follows the selectors backwards. A component in memory that none of them names becomes 0.
    pub fn pack(&self, words: [u32; 4]) -> [u32; 4] {
        let mut raw = 0u128;
        for (stored, &bits) in self.format.bits.iter().enumerate().rev() {
            let value =
                self.selectors.iter().position(|&selector| selector == 4 + stored).map_or(0, |component| {
                    // The first component stands in for those that the instruction lacks.
                    let (word, shift) =
                        self.position(if component < self.components { component } else { 0 });
                    words[word] >> shift
                });
            let value = match self.format.kind {
                _ if !self.is_narrow => value,
                Uint => value & 0xffff,
                Sint => value as i16 as u32,
                _ => from_half(value),
            };
            raw = raw << bits | u128::from(self.format.narrow(value, bits));
        }
        [0, 32, 64, 96].map(|at| (raw >> at) as u32)
    }
}
