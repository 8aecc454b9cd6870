//! The types of a matrix's elements.

/// The type of a matrix's elements: the enumeration `Entry` of the semantics.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Entry {
    /// A signed integer of 32 bits.
    I32,
    /// A signed integer of 8 bits.
    I8,
    /// An integer of 8 bits, which is signed if NEG says so.
    Iu8,
    /// An integer of 4 bits, which is signed if NEG says so.
    Iu4,
    /// A double-precision float.
    F64,
    /// A single-precision float.
    F32,
    /// A single-precision float, of which only 10 fraction bits count.
    Xf32,
    /// A half-precision float.
    F16,
    /// The high half of a single-precision float.
    Bf16,
    /// D holds `bf16` elements, while C holds `f32`.
    Bf16f32,
    /// OCP's 8-bit float with 4 exponent bits.
    E4m3,
    /// OCP's 8-bit float with 5 exponent bits.
    E5m2,
    /// An 8-bit float with 4 exponent bits, and no infinity or negative zero.
    E4m3fnuz,
    /// An 8-bit float with 5 exponent bits, and no infinity or negative zero.
    E5m2fnuz,
    /// OCP's 6-bit float with 2 exponent bits.
    E2m3,
    /// OCP's 6-bit float with 3 exponent bits.
    E3m2,
    /// OCP's 4-bit float.
    E2m1,
    /// The small float that a field of the instruction chooses.
    Chosen,
}

const NAMES: [(Entry, &str); 18] = [
    (Entry::I32, "i32"),
    (Entry::I8, "i8"),
    (Entry::Iu8, "iu8"),
    (Entry::Iu4, "iu4"),
    (Entry::F64, "f64"),
    (Entry::F32, "f32"),
    (Entry::Xf32, "xf32"),
    (Entry::F16, "f16"),
    (Entry::Bf16, "bf16"),
    (Entry::Bf16f32, "bf16f32"),
    (Entry::E4m3, "e4m3"),
    (Entry::E5m2, "e5m2"),
    (Entry::E4m3fnuz, "e4m3fnuz"),
    (Entry::E5m2fnuz, "e5m2fnuz"),
    (Entry::E2m3, "e2m3"),
    (Entry::E3m2, "e3m2"),
    (Entry::E2m1, "e2m1"),
    (Entry::Chosen, "chosen"),
];

impl Entry {
    /// The type that the semantics call `name`.
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find_map(|&(entry, known)| (known == name).then_some(entry))
    }

    /// What the semantics call it.
    pub fn name(self) -> &'static str {
        NAMES.iter().find_map(|&(entry, name)| (entry == self).then_some(name)).unwrap_or_default()
    }

    /// The element type of C, given that this is the element type of D.
    pub fn addend(self) -> Self {
        if self == Self::Bf16f32 { Self::F32 } else { self }
    }

    /// The bits that an element can take in a register. Only [`Entry::Chosen`] has several widths.
    pub fn widths(self) -> &'static [usize] {
        match self {
            Self::F64 => &[64],
            Self::I32 | Self::F32 | Self::Xf32 => &[32],
            Self::F16 | Self::Bf16 | Self::Bf16f32 => &[16],
            Self::I8 | Self::Iu8 | Self::E4m3 | Self::E5m2 | Self::E4m3fnuz | Self::E5m2fnuz => &[8],
            Self::E2m3 | Self::E3m2 => &[6],
            Self::Iu4 | Self::E2m1 => &[4],
            Self::Chosen => &[8, 6, 4],
        }
    }
}
