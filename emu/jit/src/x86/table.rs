//! The bytes of every vector and mask instruction that is used.

use crate::graph::Class;

/// Which fields of an instruction hold which operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// The result in `reg`, and the argument in `r/m`.
    Unary,
    /// The result in `reg`, and the arguments in `vvvv` and `r/m`.
    Binary,
    /// The same, and a third in the immediate.
    Blend,
    /// As `Binary`, and the result's register holds another argument before them.
    Tied,
    /// The result in `vvvv`, the argument in `r/m`, and this number in `reg`.
    Shift(u8),
    /// The argument in `reg`, and the result, or the memory that it is stored to, in `r/m`.
    Out,
    /// The same, with a mask in `vvvv`.
    MaskedOut,
}

/// How many bytes an operand in memory has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Size {
    /// The vector's size, divided by this.
    Part(u8),
    Bytes(u8),
    /// The operand must be a register.
    Never,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Encoding {
    /// 0 for none, and then 66, F3 and F2.
    pub prefix: u8,
    /// 1 for 0F, 2 for 0F38 and 3 for 0F3A.
    pub map: u8,
    pub opcode: u8,
    /// The W bit of each encoding that it has.
    pub vex: Option<bool>,
    pub evex: Option<bool>,
    pub form: Form,
    pub size: Size,
    pub has_immediate: bool,
    /// The register class of its result. Without mask registers, a comparison gives a vector.
    pub class: Class,
}

const NP: u8 = 0;
const P66: u8 = 1;
const F3: u8 = 2;
const F2: u8 = 3;
const NO: Option<bool> = None;
const W0: Option<bool> = Some(false);
const W1: Option<bool> = Some(true);
const FULL: Size = Size::Part(1);
const HALF: Size = Size::Part(2);
const QUARTER: Size = Size::Part(4);
const IMM: bool = true;
const ___: bool = false;

macro_rules! instructions {
    ($($name:ident $text:literal: $prefix:ident $map:literal $opcode:literal $vex:ident $evex:ident $form:expr, $size:expr, $immediate:ident $class:ident;)*) => {
        /// A vector or mask instruction.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub(super) enum V {
            $($name,)*
        }

        impl V {
            /// Every instruction, with the start of its mnemonic.
            #[cfg(test)]
            pub const ALL: &[(Self, &str)] = &[$((Self::$name, $text),)*];

            pub fn encoding(self) -> &'static Encoding {
                use Form::*;
                use Size::*;
                static TABLE: &[Encoding] = &[$(Encoding {
                    prefix: $prefix, map: $map, opcode: $opcode, vex: $vex, evex: $evex, form: $form, size: $size,
                    has_immediate: $immediate, class: Class::$class,
                },)*];
                &TABLE[self as usize]
            }
        }
    };
}

instructions! {
    Load                "vmovdqu":      F3  1 0x6f W0 W0 Unary, FULL, ___ Vector;
    Store               "vmovdqu":      F3  1 0x7f W0 W0 Out, FULL, ___ Vector;
    StoreMasked         "vpmaskmovd":   P66 2 0x8e W0 NO MaskedOut, FULL, ___ Vector;
    FromWord            "vmovd":        P66 1 0x6e W0 W0 Unary, Bytes(4), ___ Vector;
    ToWord              "vmovd":        P66 1 0x7e W0 W0 Out, Bytes(4), ___ General;
    LoadPair            "vmovq":        F3  1 0x7e W0 W1 Unary, Bytes(8), ___ Vector;
    InsertByte          "vpinsrb":      P66 3 0x20 W0 W0 Binary, Bytes(1), IMM Vector;
    InsertHalf          "vpinsrw":      P66 1 0xc4 W0 W0 Binary, Bytes(2), IMM Vector;
    InsertWord          "vpinsrd":      P66 3 0x22 W0 W0 Binary, Bytes(4), IMM Vector;
    InsertPair          "vpinsrq":      P66 3 0x22 W1 W1 Binary, Bytes(8), IMM Vector;
    Insert128           "vinserti":     P66 3 0x38 W0 W0 Binary, Bytes(16), IMM Vector;
    Insert256           "vinserti64x4": P66 3 0x3a NO W1 Binary, Bytes(32), IMM Vector;
    ExtractByte         "vpextrb":      P66 3 0x14 W0 W0 Out, Bytes(1), IMM General;
    ExtractHalf         "vpextrw":      P66 3 0x15 W0 W0 Out, Bytes(2), IMM General;
    ExtractWord         "vpextrd":      P66 3 0x16 W0 W0 Out, Bytes(4), IMM General;
    ExtractPair         "vpextrq":      P66 3 0x16 W1 W1 Out, Bytes(8), IMM General;
    Extract128          "vextracti":    P66 3 0x39 W0 W0 Out, Bytes(16), IMM Vector;
    Extract256          "vextracti64x4": P66 3 0x3b NO W1 Out, Bytes(32), IMM Vector;
    RepeatWord          "vpbroadcastd": P66 2 0x58 W0 W0 Unary, Bytes(4), ___ Vector;
    RepeatGeneral       "vpbroadcastd": P66 2 0x7c NO W0 Unary, Never, ___ Vector;
    RepeatPair          "vpbroadcastq": P66 2 0x59 W0 W1 Unary, Bytes(8), ___ Vector;
    Repeat128           "vbroadcasti":  P66 2 0x5a W0 W0 Unary, Bytes(16), ___ Vector;
    Repeat256           "vbroadcasti64x4": P66 2 0x5b NO W1 Unary, Bytes(32), ___ Vector;
    WidenBytes          "vpmovzxbd":    P66 2 0x31 W0 W0 Unary, QUARTER, ___ Vector;
    WidenHalves         "vpmovzxwd":    P66 2 0x33 W0 W0 Unary, HALF, ___ Vector;
    NarrowToBytes       "vpmovdb":      F3  2 0x31 NO W0 Out, QUARTER, ___ Vector;
    NarrowToHalves      "vpmovdw":      F3  2 0x33 NO W0 Out, HALF, ___ Vector;
    PackHalves          "vpackusdw":    P66 2 0x2b W0 W0 Binary, FULL, ___ Vector;
    PackBytes           "vpackuswb":    P66 1 0x67 W0 W0 Binary, FULL, ___ Vector;
    Gather              "vpgatherdd":   P66 2 0x90 W0 W0 Binary, Bytes(4), ___ Vector;

    Permute             "vpermd":       P66 2 0x36 W0 W0 Binary, FULL, ___ Vector;
    PermuteTwo          "vpermt2d":     P66 2 0x7e NO W0 Tied, FULL, ___ Vector;
    PermutePairs        "vpermq":       P66 3 0x00 W1 W1 Unary, FULL, IMM Vector;
    ShuffleWords        "vpshufd":      P66 1 0x70 W0 W0 Unary, FULL, IMM Vector;
    ShuffleTwo          "vshufps":      NP  1 0xc6 W0 W0 Binary, FULL, IMM Vector;
    InterleaveLow       "vpunpckldq":   P66 1 0x62 W0 W0 Binary, FULL, ___ Vector;
    InterleaveHigh      "vpunpckhdq":   P66 1 0x6a W0 W0 Binary, FULL, ___ Vector;
    BlendConstant       "vpblendd":     P66 3 0x02 W0 NO Binary, FULL, IMM Vector;
    BlendByVector       "vblendvps":    P66 3 0x4a W0 NO Blend, FULL, IMM Vector;
    BlendByMask         "vpblendmd":    P66 2 0x64 NO W0 Binary, FULL, ___ Vector;
    BlendPairsByMask    "vpblendmq":    P66 2 0x64 NO W1 Binary, FULL, ___ Vector;

    Add                 "vpaddd":       P66 1 0xfe W0 W0 Binary, FULL, ___ Vector;
    Sub                 "vpsubd":       P66 1 0xfa W0 W0 Binary, FULL, ___ Vector;
    Mul                 "vpmulld":      P66 2 0x40 W0 W0 Binary, FULL, ___ Vector;
    MulWideUnsigned     "vpmuludq":     P66 1 0xf4 W0 W1 Binary, FULL, ___ Vector;
    MulWideSigned       "vpmuldq":      P66 2 0x28 W0 W1 Binary, FULL, ___ Vector;
    And                 "vpand":        P66 1 0xdb W0 W0 Binary, FULL, ___ Vector;
    AndWithin           "vpandd":       P66 1 0xdb NO W0 Tied, FULL, ___ Vector;
    AndPairsWithin      "vpandq":       P66 1 0xdb NO W1 Tied, FULL, ___ Vector;
    AndNot              "vpandn":       P66 1 0xdf W0 W0 Binary, FULL, ___ Vector;
    Or                  "vpor":         P66 1 0xeb W0 W0 Binary, FULL, ___ Vector;
    Xor                 "vpxor":        P66 1 0xef W0 W0 Binary, FULL, ___ Vector;
    ShiftLeft           "vpsllvd":      P66 2 0x47 W0 W0 Binary, FULL, ___ Vector;
    ShiftRight          "vpsrlvd":      P66 2 0x45 W0 W0 Binary, FULL, ___ Vector;
    ShiftRightSigned    "vpsravd":      P66 2 0x46 W0 W0 Binary, FULL, ___ Vector;
    ShiftLeftBy         "vpslld":       P66 1 0x72 W0 W0 Shift(6), Never, IMM Vector;
    ShiftRightBy        "vpsrld":       P66 1 0x72 W0 W0 Shift(2), Never, IMM Vector;
    ShiftRightSignedBy  "vpsrad":       P66 1 0x72 W0 W0 Shift(4), Never, IMM Vector;
    ShiftPairsLeftBy    "vpsllq":       P66 1 0x73 W0 W1 Shift(6), Never, IMM Vector;
    MinUnsigned         "vpminud":      P66 2 0x3b W0 W0 Binary, FULL, ___ Vector;
    MinSigned           "vpminsd":      P66 2 0x39 W0 W0 Binary, FULL, ___ Vector;
    MaxUnsigned         "vpmaxud":      P66 2 0x3f W0 W0 Binary, FULL, ___ Vector;
    MaxSigned           "vpmaxsd":      P66 2 0x3d W0 W0 Binary, FULL, ___ Vector;
    LeadingZeros        "vplzcntd":     P66 2 0x44 NO W0 Unary, FULL, ___ Vector;
    Equal               "vpcmpeqd":     P66 1 0x76 W0 NO Binary, FULL, ___ Vector;
    PairsEqual          "vpcmpeqq":     P66 2 0x29 W0 NO Binary, FULL, ___ Vector;
    Greater             "vpcmpgtd":     P66 1 0x66 W0 NO Binary, FULL, ___ Vector;
    CompareSigned       "vpcmp":        P66 3 0x1f NO W0 Binary, FULL, IMM Mask;
    CompareUnsigned     "vpcmp":        P66 3 0x1e NO W0 Binary, FULL, IMM Mask;
    HasBits             "vptestmd":     P66 2 0x27 NO W0 Binary, FULL, ___ Mask;
    LacksBits           "vptestnmd":    F3  2 0x27 NO W0 Binary, FULL, ___ Mask;
    PairsLackBits       "vptestnmq":    F3  2 0x27 NO W1 Binary, FULL, ___ Mask;
    TestVector          "vptest":       P66 2 0x17 W0 NO Unary, FULL, ___ None;
    Signs               "vmovmskps":    NP  1 0x50 W0 NO Unary, Never, ___ General;
    MaskToVector        "vpmovm2d":     F3  2 0x38 NO W0 Unary, Never, ___ Vector;
    VectorToMask        "vpmovd2m":     F3  2 0x39 NO W0 Unary, Never, ___ Mask;

    AddSingle           "vaddps":       NP  1 0x58 W0 W0 Binary, FULL, ___ Vector;
    AddDouble           "vaddpd":       P66 1 0x58 W0 W1 Binary, FULL, ___ Vector;
    SubSingle           "vsubps":       NP  1 0x5c W0 W0 Binary, FULL, ___ Vector;
    SubDouble           "vsubpd":       P66 1 0x5c W0 W1 Binary, FULL, ___ Vector;
    MulSingle           "vmulps":       NP  1 0x59 W0 W0 Binary, FULL, ___ Vector;
    MulDouble           "vmulpd":       P66 1 0x59 W0 W1 Binary, FULL, ___ Vector;
    DivSingle           "vdivps":       NP  1 0x5e W0 W0 Binary, FULL, ___ Vector;
    DivDouble           "vdivpd":       P66 1 0x5e W0 W1 Binary, FULL, ___ Vector;
    MinSingle           "vminps":       NP  1 0x5d W0 W0 Binary, FULL, ___ Vector;
    MinDouble           "vminpd":       P66 1 0x5d W0 W1 Binary, FULL, ___ Vector;
    MaxSingle           "vmaxps":       NP  1 0x5f W0 W0 Binary, FULL, ___ Vector;
    MaxDouble           "vmaxpd":       P66 1 0x5f W0 W1 Binary, FULL, ___ Vector;
    RangeSingle         "vrangeps":     P66 3 0x50 NO W0 Binary, FULL, IMM Vector;
    RangeDouble         "vrangepd":     P66 3 0x50 NO W1 Binary, FULL, IMM Vector;
    SqrtSingle          "vsqrtps":      NP  1 0x51 W0 W0 Unary, FULL, ___ Vector;
    SqrtDouble          "vsqrtpd":      P66 1 0x51 W0 W1 Unary, FULL, ___ Vector;
    WholeSingle         "vr":           P66 3 0x08 W0 W0 Unary, FULL, IMM Vector;
    WholeDouble         "vr":           P66 3 0x09 W0 W1 Unary, FULL, IMM Vector;
    CompareSingle       "vcmp":         NP  1 0xc2 W0 W0 Binary, FULL, IMM Mask;
    CompareDouble       "vcmp":         P66 1 0xc2 W0 W1 Binary, FULL, IMM Mask;
    AddProductSingle    "vfmadd231ps":  P66 2 0xb8 W0 W0 Tied, FULL, ___ Vector;
    AddProductDouble    "vfmadd231pd":  P66 2 0xb8 W1 W1 Tied, FULL, ___ Vector;
    MulAddSingle        "vfmadd132ps":  P66 2 0x98 W0 W0 Tied, FULL, ___ Vector;
    MulAddDouble        "vfmadd132pd":  P66 2 0x98 W1 W1 Tied, FULL, ___ Vector;
    ScaleDouble         "vscalefpd":    P66 2 0x2c NO W1 Binary, FULL, ___ Vector;
    IntegerToSingle     "vcvtdq2ps":    NP  1 0x5b W0 W0 Unary, FULL, ___ Vector;
    IntegerToDouble     "vcvtdq2pd":    F3  1 0xe6 W0 W0 Unary, HALF, ___ Vector;
    SingleToInteger     "vcvttps2dq":   F3  1 0x5b W0 W0 Unary, FULL, ___ Vector;
    DoubleToInteger     "vcvttpd2dq":   P66 1 0xe6 W0 W1 Unary, FULL, ___ Vector;
    SingleToDouble      "vcvtps2pd":    NP  1 0x5a W0 W0 Unary, HALF, ___ Vector;
    DoubleToSingle      "vcvtpd2ps":    P66 1 0x5a W0 W1 Unary, FULL, ___ Vector;
    HalfToSingle        "vcvtph2ps":    P66 2 0x13 W0 W0 Unary, HALF, ___ Vector;
    SingleToHalf        "vcvtps2ph":    P66 3 0x1d W0 W0 Out, HALF, IMM Vector;

    MaskAnd             "kandw":        NP  1 0x41 W0 NO Binary, Never, ___ Mask;
    MaskAndNot          "kandnw":       NP  1 0x42 W0 NO Binary, Never, ___ Mask;
    MaskOr              "korw":         NP  1 0x45 W0 NO Binary, Never, ___ Mask;
    MaskXor             "kxorw":        NP  1 0x47 W0 NO Binary, Never, ___ Mask;
    MaskNot             "knotw":        NP  1 0x44 W0 NO Unary, Never, ___ Mask;
    JoinByteMasks       "kunpckbw":     P66 1 0x4b W0 NO Binary, Never, ___ Mask;
    JoinMasks           "kunpckwd":     NP  1 0x4b W0 NO Binary, Never, ___ Mask;
    MaskFromGeneral     "kmovw":        NP  1 0x92 W0 NO Unary, Never, ___ Mask;
    MaskToGeneral       "kmovd":        F2  1 0x93 W0 NO Unary, Never, ___ General;
    LoadMask            "kmovd":        P66 1 0x90 W1 NO Unary, Bytes(4), ___ Mask;
    StoreMask           "kmovd":        P66 1 0x91 W1 NO Out, Bytes(4), ___ Mask;
    TestMask            "kortestw":     NP  1 0x98 W0 NO Unary, Never, ___ None;
    LoadFloatControl    "vldmxcsr":     NP  1 0xae W0 NO Shift(2), Bytes(4), ___ None;
    StoreFloatControl   "vstmxcsr":     NP  1 0xae W0 NO Shift(3), Bytes(4), ___ None;
}

impl V {
    /// Whether it works on mask registers, so that its form decides the length that it is encoded with.
    pub fn is_for_masks(self) -> bool {
        self as usize >= Self::MaskAnd as usize
    }
}
