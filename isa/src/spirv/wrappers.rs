//! The macro that turns a generated list of names into an open enum or a mask.

/// Declares a wrapper around a word, with a constant for each name. Only generated code uses it.
#[doc(hidden)]
#[macro_export]
macro_rules! spirv_wrapper {
    (opcodes $type:ident of $set:path { $($members:tt)* }) => {
        $crate::spirv_wrapper!(@open $type, Instruction, "An opcode.", $set, instruction, instruction_named, opcode { $($members)* });
    };
    (values $type:ident of $kind:path { $($members:tt)* }) => {
        $crate::spirv_wrapper!(@open $type, Enumerant, "A value of the operand kind of this name.", $kind, enumerant, enumerant_named, value { $($members)* });
    };
    (mask $type:ident of $kind:path { $($members:tt)* }) => {
        /// A set of bits of the operand kind of this name. The default is the empty set.
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $type(pub u32);

        $crate::spirv_wrapper!(@constants $type { $($members)* });

        impl $type {
            /// Parses one or more names or aliases, joined by `|`.
            pub fn from_name(names: &str) -> Option<Self> {
                $kind.parse(names).map(Self)
            }

            /// Whether every bit of `other` is set.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Each set bit from the lowest up, as its enumerant or, if it has none, as `Err` with the bit.
            pub fn bits(self) -> impl Iterator<Item = Result<&'static $crate::spirv::Enumerant, u32>> {
                $kind.bits(self.0)
            }
        }

        impl ::core::fmt::Debug for $type {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                $crate::spirv::rows::debug_mask(&$kind, self.0, f)
            }
        }

        impl ::core::ops::Not for $type {
            type Output = Self;

            fn not(self) -> Self {
                Self(!self.0)
            }
        }

        $crate::spirv_wrapper!(@operator $type, BitOr, bitor, BitOrAssign, bitor_assign);
        $crate::spirv_wrapper!(@operator $type, BitAnd, bitand, BitAndAssign, bitand_assign);
        $crate::spirv_wrapper!(@operator $type, BitXor, bitxor, BitXorAssign, bitxor_assign);
    };
    (@open $type:ident, $row:ident, $doc:literal, $table:path, $by_number:ident, $by_name:ident, $number:ident { $($members:tt)* }) => {
        #[doc = $doc]
        /// It can also hold a number that has no name yet.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $type(pub u32);

        $crate::spirv_wrapper!(@constants $type { $($members)* });

        impl $type {
            /// The number that has this name or alias in the grammar.
            pub fn from_name(name: &str) -> Option<Self> {
                $table.$by_name(name).map(|row| Self(row.$number()))
            }

            /// What the grammar says of it.
            pub fn info(self) -> Option<&'static $crate::spirv::$row> {
                $table.$by_number(self.0)
            }

            /// Its name in the grammar.
            pub fn name(self) -> Option<&'static str> {
                self.info().map($crate::spirv::$row::name)
            }
        }

        impl ::core::fmt::Debug for $type {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                $crate::spirv::rows::debug_value(self.name(), stringify!($type), self.0, f)
            }
        }
    };
    (@constants $type:ident { $($name:ident = $value:literal,)* }) => {
        #[allow(missing_docs, non_upper_case_globals)]
        impl $type {
            $(pub const $name: Self = Self($value);)*
        }
    };
    (@operator $type:ident, $trait:ident, $method:ident, $assign_trait:ident, $assign:ident) => {
        impl ::core::ops::$trait for $type {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(::core::ops::$trait::$method(self.0, other.0))
            }
        }

        impl ::core::ops::$assign_trait for $type {
            fn $assign(&mut self, other: Self) {
                ::core::ops::$assign_trait::$assign(&mut self.0, other.0);
            }
        }
    };
}
