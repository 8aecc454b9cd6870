//! The types of the values in a semantics tree.

use std::fmt;
use std::str::FromStr;

/// A binary floating-point format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatFormat {
    /// IEEE 754 binary16.
    F16,
    /// The high half of a binary32.
    Bf16,
    /// IEEE 754 binary32.
    F32,
    /// IEEE 754 binary64.
    F64,
    /// The Open Compute Project's 8-bit format without infinities.
    E4m3,
    /// The Open Compute Project's 8-bit format with infinities.
    E5m2,
    /// `E4m3` with a bias of 8, and with NaN in place of negative zero.
    E4m3Fnuz,
    /// `E5m2` with a bias of 16, no infinities, and NaN in place of negative zero.
    E5m2Fnuz,
    /// A 6-bit format with finite values only.
    E2m3,
    /// A 6-bit format with finite values only, and a wider range.
    E3m2,
    /// A 4-bit format with finite values only.
    E2m1,
}

/// Each format with its name and the widths of its exponent and fraction, in the enum's order.
const FORMATS: [(FloatFormat, &str, u32, u32); 11] = [
    (FloatFormat::F16, "f16", 5, 10),
    (FloatFormat::Bf16, "bf16", 8, 7),
    (FloatFormat::F32, "f32", 8, 23),
    (FloatFormat::F64, "f64", 11, 52),
    (FloatFormat::E4m3, "e4m3", 4, 3),
    (FloatFormat::E5m2, "e5m2", 5, 2),
    (FloatFormat::E4m3Fnuz, "e4m3fnuz", 4, 3),
    (FloatFormat::E5m2Fnuz, "e5m2fnuz", 5, 2),
    (FloatFormat::E2m3, "e2m3", 2, 3),
    (FloatFormat::E3m2, "e3m2", 3, 2),
    (FloatFormat::E2m1, "e2m1", 2, 1),
];

impl FloatFormat {
    /// Its name as a type, such as `bf16`.
    pub fn name(self) -> &'static str {
        FORMATS[self as usize].1
    }

    pub(super) fn exponent_bits(self) -> u32 {
        FORMATS[self as usize].2
    }

    pub(super) fn fraction_bits(self) -> u32 {
        FORMATS[self as usize].3
    }

    /// Whether it has arithmetic. The formats of under 16 bits can only be converted.
    pub fn has_arithmetic(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// The bits of `value`, if the format has arithmetic and holds it exactly, and not as a denormal.
    pub(super) fn encode(self, value: f64) -> Option<u64> {
        let (exponent_bits, fraction_bits) = (self.exponent_bits(), self.fraction_bits());
        let (bits, top) = (value.to_bits(), (1 << exponent_bits) - 1);
        let exponent = match (bits >> 52 & 0x7ff) as i64 {
            0 if value == 0.0 => 0,
            0x7ff => top,
            biased => Some(biased - 1023 + top / 2).filter(|exponent| (1..top).contains(exponent))?,
        };
        let fraction = bits << 12 >> 12;
        let is_exact = self.has_arithmetic() && fraction.trailing_zeros() >= 52 - fraction_bits;
        let high = bits >> 63 << exponent_bits | exponent as u64;
        is_exact.then_some(high << fraction_bits | fraction >> (52 - fraction_bits))
    }
}

/// The type of a single value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Element {
    /// True or false.
    Bool,
    /// An unsigned integer of 1 to 128 bits.
    Unsigned(u8),
    /// A two's complement integer of 1 to 128 bits.
    Signed(u8),
    /// A floating-point number.
    Float(FloatFormat),
}

/// A single value such as `f32`, or a vector such as `f16x2`, whose first element has the lowest bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    element: Element,
    count: u16,
}

impl Type {
    /// The width of the widest vector.
    pub const MAX_BITS: u32 = 1024;
    /// `bool`.
    pub const BOOL: Self = Self::single(Element::Bool);
    pub(super) const U2: Self = Self::single(Element::Unsigned(2));
    pub(super) const U32: Self = Self::single(Element::Unsigned(32));
    pub(super) const I32: Self = Self::single(Element::Signed(32));
    pub(super) const U64: Self = Self::single(Element::Unsigned(64));
    pub(super) const I64: Self = Self::single(Element::Signed(64));
    pub(super) const F16: Self = Self::single(Element::Float(FloatFormat::F16));
    pub(super) const F32: Self = Self::single(Element::Float(FloatFormat::F32));
    pub(super) const F64: Self = Self::single(Element::Float(FloatFormat::F64));

    pub(super) const fn single(element: Element) -> Self {
        Self { element, count: 1 }
    }

    pub(super) fn integer(signed: bool, bits: u32) -> Option<Self> {
        let bits = u8::try_from(bits).ok().filter(|bits| (1..=128).contains(bits))?;
        Some(Self::single(if signed { Element::Signed(bits) } else { Element::Unsigned(bits) }))
    }

    /// A type for plain bits: an unsigned integer or, if that would be too wide, a vector of single bits.
    pub(super) fn raw(bits: u32) -> Option<Self> {
        Self::integer(false, bits).or(Self::single(Element::Unsigned(1)).times(bits))
    }

    /// A vector of `count` such values, if there is one.
    pub(super) fn times(self, count: u32) -> Option<Self> {
        let fits = (1..=Self::MAX_BITS / self.bits()).contains(&count);
        (fits && self.count == 1 && self != Self::BOOL).then_some(Self { count: count as u16, ..self })
    }

    /// The type of each element.
    pub fn element(self) -> Element {
        self.element
    }

    /// The number of elements: 1 for a single value.
    pub fn count(self) -> u32 {
        self.count.into()
    }

    /// The width of all elements together.
    pub fn bits(self) -> u32 {
        self.count()
            * match self.element {
                Element::Bool => 1,
                Element::Unsigned(bits) | Element::Signed(bits) => bits.into(),
                Element::Float(format) => 1 + format.exponent_bits() + format.fraction_bits(),
            }
    }

    /// Whether it is a single integer.
    pub fn is_integer(self) -> bool {
        self.count == 1 && matches!(self.element, Element::Unsigned(_) | Element::Signed(_))
    }

    /// Whether it is a single signed integer.
    pub fn is_signed(self) -> bool {
        self.count == 1 && matches!(self.element, Element::Signed(_))
    }

    /// Its format, if it is a single floating-point number.
    pub fn float(self) -> Option<FloatFormat> {
        match self.element {
            Element::Float(format) if self.count == 1 => Some(format),
            _ => None,
        }
    }

    /// A mask with as many one bits as the type is wide, up to 128.
    pub fn mask(self) -> u128 {
        u128::MAX >> 128u32.saturating_sub(self.bits())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            Element::Bool => f.write_str("bool"),
            Element::Unsigned(bits) => write!(f, "u{bits}"),
            Element::Signed(bits) => write!(f, "i{bits}"),
            Element::Float(format) => f.write_str(format.name()),
        }?;
        if self.count > 1 { write!(f, "x{}", self.count) } else { Ok(()) }
    }
}

impl FromStr for Type {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let single = |name: &str| {
            if let Some(&(format, ..)) = FORMATS.iter().find(|row| row.1 == name) {
                return Some(Self::single(Element::Float(format)));
            }
            match name.split_at_checked(1)? {
                ("b", "ool") => Some(Self::BOOL),
                (class @ ("u" | "b" | "i"), bits) => Self::integer(class == "i", bits.parse().ok()?),
                _ => None,
            }
        };
        let ty = match name.split_once('x') {
            Some((element, count)) => single(element).and_then(|ty| ty.times(count.parse().ok()?)),
            None => single(name),
        };
        ty.ok_or_else(|| format!("`{name}` is not a type"))
    }
}
