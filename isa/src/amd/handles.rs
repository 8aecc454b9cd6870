//! Handles to the rows of an architecture's tables: instructions, forms, encodings, fields and kinds.

use core::fmt;

use super::Architecture;
use super::rows::{self, Span, run};

macro_rules! handles {
    ($($(#[$doc:meta])* $Handle:ident in $table:ident: $Row:ident, shown by $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $Handle {
            pub(super) architecture: &'static Architecture,
            pub(super) index: u16,
        }

        impl $Handle {
            #[doc(hidden)]
            #[inline]
            pub fn new(architecture: &'static Architecture, index: u16) -> Self {
                Self { architecture, index }
            }

            #[inline]
            pub(super) fn row(self) -> &'static rows::$Row {
                &self.architecture.tables.$table[usize::from(self.index)]
            }

            /// The architecture that it belongs to.
            #[inline]
            pub fn architecture(self) -> &'static Architecture {
                self.architecture
            }

            /// A small number that is unique within its architecture, for indexing tables. It can change from
            /// one version of the tables to the next.
            #[inline]
            pub fn index(self) -> usize {
                self.index.into()
            }
        }

        impl fmt::Debug for $Handle {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($Handle)).field(&self.$name()).finish()
            }
        }
    )*};
}

handles! {
    /// An instruction of an architecture, such as `v_add_f32`, whatever its encoding.
    Opcode in opcodes: Opcode, shown by mnemonic;
    /// One way to encode an instruction, such as `v_add_f32` in `VOP3`.
    Form in forms: Form, shown by names;
    /// A bit layout that instructions share, such as `VOP2`.
    Encoding in encodings: Encoding, shown by name;
    /// A value held in bits of an instruction, such as `SRC0`.
    Field in fields: Field, shown by name;
    /// A set of values that an operand can take, such as `VGPR` or `WAITCNT`.
    OperandKind in kinds: Kind, shown by name;
    /// A part of a structured immediate, such as the counter `LGKM` of `WAITCNT`.
    SubField in sub_fields: SubField, shown by name;
}

fn indices((first, count): Span) -> core::ops::Range<u16> {
    first..first + count
}

fn enumerants(
    architecture: &Architecture,
    span: Span,
) -> impl ExactSizeIterator<Item = (&'static str, u32)> + Clone + use<> {
    run(architecture.tables.enumerants, span).iter().map(|each| (each.name, each.value))
}

impl Opcode {
    /// AMD's name for it in lower case, without a suffix such as `_e64`.
    #[inline]
    pub fn mnemonic(self) -> &'static str {
        self.row().mnemonic
    }

    /// AMD's functional group, such as `VALU`.
    pub fn group(self) -> &'static str {
        self.architecture.tables.names[usize::from(self.row().group)].text
    }

    /// The ways to encode it.
    pub fn forms(self) -> impl ExactSizeIterator<Item = Form> + Clone {
        indices(self.row().forms).map(move |index| Form::new(self.architecture, index))
    }

    /// Whether it may continue somewhere other than at the next instruction.
    pub fn is_branch(self) -> bool {
        self.row().flags & 1 != 0
    }

    /// Whether it branches only when a condition holds.
    pub fn is_conditional_branch(self) -> bool {
        self.row().flags & 2 != 0
    }

    /// Whether it takes its target from registers.
    pub fn is_indirect_branch(self) -> bool {
        self.row().flags & 4 != 0
    }

    /// Whether it ends the wave.
    pub fn is_program_terminator(self) -> bool {
        self.row().flags & 8 != 0
    }

    /// Whether the instruction buffer executes it without issuing it.
    pub fn is_immediately_executed(self) -> bool {
        self.row().flags & 16 != 0
    }
}

impl Form {
    /// The instruction that it encodes.
    #[inline]
    pub fn opcode(self) -> Opcode {
        Opcode::new(self.architecture, self.row().opcode)
    }

    /// The mnemonic of that instruction.
    #[inline]
    pub fn mnemonic(self) -> &'static str {
        self.opcode().mnemonic()
    }

    /// Its bit layout.
    #[inline]
    pub fn encoding(self) -> Encoding {
        Encoding::new(self.architecture, self.row().encoding.into())
    }

    /// The value of the encoding's opcode field.
    pub fn number(self) -> u32 {
        self.row().number.into()
    }

    #[inline]
    pub(super) fn shape(self) -> &'static rows::Shape {
        &self.architecture.tables.shapes[usize::from(self.row().shape)]
    }

    pub(super) fn opcode_field(self) -> Option<u16> {
        let fields = run(self.architecture.tables.links, self.encoding().row().opcode_fields);
        fields.get(usize::from(self.shape().slot)).copied()
    }

    fn names(self) -> (&'static str, &'static str) {
        (self.mnemonic(), self.encoding().name())
    }
}

impl Encoding {
    /// Such as `VOP2` or `VOP2_DPP16`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Its length without a literal.
    pub fn bits(self) -> u32 {
        u32::from(self.row().dwords) * 32
    }

    /// Its fields, by position. They do not overlap, and bits outside them are reserved.
    pub fn fields(self) -> impl ExactSizeIterator<Item = Field> + Clone {
        self.linked(self.row().fields)
    }

    /// The field or view called `name`. A view is a value put together from the bits of several fields.
    pub fn field(self, name: &str) -> Option<Field> {
        self.fields().chain(self.linked(self.row().views)).find(|field| field.name() == name)
    }

    fn linked(self, span: Span) -> impl ExactSizeIterator<Item = Field> + Clone {
        run(self.architecture.tables.links, span)
            .iter()
            .map(move |&index| Field::new(self.architecture, index))
    }
}

impl Field {
    /// Such as `SRC0`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The width of its value, with any low bits that are not stored.
    pub fn bits(self) -> u32 {
        self.row().bits.into()
    }
}

impl OperandKind {
    /// Such as `VGPR`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The values that have names of their own, in lower case.
    pub fn enumerants(self) -> impl ExactSizeIterator<Item = (&'static str, u32)> + Clone {
        enumerants(self.architecture, self.row().enumerants)
    }

    /// Its parts, if it is a structured immediate.
    pub fn fields(self) -> impl ExactSizeIterator<Item = SubField> + Clone {
        indices(self.row().sub_fields).map(move |index| SubField::new(self.architecture, index))
    }
}

impl SubField {
    /// Such as `LGKM`.
    pub fn name(self) -> &'static str {
        Field::new(self.architecture, self.row().field).name()
    }

    /// Its width.
    pub fn bits(self) -> u32 {
        Field::new(self.architecture, self.row().field).bits()
    }

    /// Its value within `immediate`.
    pub fn get(self, immediate: u32) -> u32 {
        self.architecture.tables.get(self.row().field, &[immediate, 0, 0, 0, 0, 0, 0, 0])
    }

    /// Its named values, in lower case.
    pub fn enumerants(self) -> impl ExactSizeIterator<Item = (&'static str, u32)> + Clone {
        enumerants(self.architecture, self.row().enumerants)
    }
}

/// Declares the enum that names the rows of one table, in a module that has an `ARCHITECTURE`.
#[doc(hidden)]
#[macro_export]
macro_rules! amd_enum {
    ($(#[$doc:meta])* $Enum:ident of $Handle:ty: $($(#[$about:meta])* $Variant:ident,)*) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[allow(missing_docs, clippy::all)]
        pub enum $Enum {
            $($(#[$about])* $Variant,)*
        }

        impl $Enum {
            /// Every variant, in the order of the tables.
            pub const ALL: &'static [Self] = &[$(Self::$Variant),*];

            /// The variant for `row`, or `None` if that belongs to another architecture.
            #[inline]
            pub fn of(row: $Handle) -> Option<Self> {
                Self::ALL.get(row.index()).copied().filter(|_| *row.architecture() == ARCHITECTURE)
            }

            /// What the tables say of it.
            #[inline]
            pub fn info(self) -> $Handle {
                <$Handle>::new(&ARCHITECTURE, self as u16)
            }
        }
    };
}
