//! The types of numbers, as the command line, NumPy and a kernel's source name them.

use std::fmt;

use npyz::{DType, TypeChar, TypeStr};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Class {
    Integer,
    Float,
    /// `bf16`: a 16-bit float with the exponent range of an `f32`.
    Brain,
}

/// A type of number.
#[derive(Debug, PartialEq, Eq)]
pub struct Element {
    /// Its name on the command line.
    name: &'static str,
    class: Class,
    bytes: u64,
    /// NumPy's type code. NumPy has no `bf16`, so that type is saved as its bits.
    code: &'static str,
    /// Its names in OpenCL and in C++.
    spellings: &'static [&'static str],
}

const ELEMENTS: [Element; 12] = {
    use Class::{Brain, Float, Integer};
    const fn row(
        name: &'static str,
        class: Class,
        bytes: u64,
        code: &'static str,
        spellings: &'static [&'static str],
    ) -> Element {
        Element { name, class, bytes, code, spellings }
    }
    [
        row("u8", Integer, 1, "|u1", &["uchar", "unsigned char", "bool"]),
        row("i8", Integer, 1, "|i1", &["char", "signed char"]),
        row("u16", Integer, 2, "<u2", &["ushort", "unsigned short"]),
        row("i16", Integer, 2, "<i2", &["short"]),
        row("u32", Integer, 4, "<u4", &["uint", "unsigned int"]),
        row("i32", Integer, 4, "<i4", &["int"]),
        row("u64", Integer, 8, "<u8", &["ulong", "unsigned long", "unsigned long long"]),
        row("i64", Integer, 8, "<i8", &["long", "long long"]),
        row("f16", Float, 2, "<f2", &["half", "__half", "_Float16"]),
        row("bf16", Brain, 2, "<u2", &["__bf16", "hip_bfloat16", "__hip_bfloat16"]),
        row("f32", Float, 4, "<f4", &["float"]),
        row("f64", Float, 8, "<f8", &["double"]),
    ]
};

impl Element {
    pub const BYTE: &'static Self = &ELEMENTS[0];

    pub fn named(name: &str) -> Option<&'static Self> {
        ELEMENTS.iter().find(|element| element.name == name)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn dtype(&self) -> DType {
        DType::Plain(self.code.parse().expect("the table holds NumPy's codes"))
    }

    /// Whether this type accepts a number of that class and size. Signedness is ignored. A 16-bit integer
    /// also accepts 16-bit floats, because kernels often declare them that way.
    fn takes(&self, class: Class, bytes: u64) -> bool {
        bytes == self.bytes && (class == self.class || bytes == 2 && self.class == Class::Integer)
    }

    /// Whether this type accepts an array with these elements. Raw bytes suit any type, and any array suits a
    /// pointer to bytes.
    fn takes_array(&self, element: &DType) -> bool {
        let plain = |code: &TypeStr| match (code.type_char(), code.size_field()) {
            (TypeChar::RawData, _) => true,
            (TypeChar::Float, bytes) => self.takes(Class::Float, bytes),
            (TypeChar::Complex, bytes) => self.takes(Class::Float, bytes / 2),
            (TypeChar::Uint | TypeChar::Int, 2) if self.class == Class::Brain => true,
            (TypeChar::ByteStr, _) => false,
            (TypeChar::UnicodeStr, _) => self.takes(Class::Integer, 4),
            (_, bytes) => self.takes(Class::Integer, bytes),
        };
        self.bytes == 1
            || match element {
                DType::Plain(code) => plain(code),
                DType::Array(_, inner) => self.takes_array(inner),
                DType::Record(fields) => fields.iter().all(|field| self.takes_array(&field.dtype)),
            }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// NumPy's name for a type, such as `float64`.
pub fn numpy_name(element: &DType) -> String {
    let DType::Plain(code) = element else { return element.descr() };
    let stem = match code.type_char() {
        TypeChar::Bool => return "bool".to_owned(),
        TypeChar::Int => "int",
        TypeChar::Uint => "uint",
        TypeChar::Float => "float",
        TypeChar::Complex => "complex",
        _ => return element.descr(),
    };
    format!("{stem}{}", 8 * code.size_field())
}

/// The type that a kernel declares for an argument, where that is a number or a pointer to numbers.
#[derive(Debug, Clone)]
pub struct Declared {
    /// The type as the kernel declares it, such as `float4*`.
    pub text: String,
    element: &'static Element,
    is_pointer: bool,
}

impl Declared {
    pub fn new(text: &str) -> Option<Self> {
        let words = text.replace('*', " * ");
        let words =
            words.split_whitespace().filter(|word| !matches!(*word, "const" | "volatile" | "restrict"));
        let bare = Vec::from_iter(words).join(" ");
        let pointee = bare.strip_suffix(" *").map(|pointee| {
            // A pointer to a vector type also accepts an array of the vector's elements.
            let inner = pointee.strip_prefix("HIP_vector_type<").and_then(|rest| rest.split(',').next());
            let stem = ["2", "3", "4", "8", "16"].iter().find_map(|count| pointee.strip_suffix(count));
            [Some(pointee), inner, stem]
        });
        let mut names = pointee.unwrap_or([Some(&bare), None, None]).into_iter().flatten();
        let element =
            names.find_map(|name| ELEMENTS.iter().find(|element| element.spellings.contains(&name)))?;
        Some(Self { text: text.to_owned(), element, is_pointer: pointee.is_some() })
    }

    pub fn pointee(&self) -> Option<&'static Element> {
        self.is_pointer.then_some(self.element)
    }

    /// Whether the argument accepts a number of this type. A pointer accepts an integer as its address.
    pub fn takes_number(&self, given: &Element) -> bool {
        if self.is_pointer {
            given.class == Class::Integer
        } else {
            self.element.takes(given.class, given.bytes)
        }
    }

    /// Whether the argument accepts a buffer. `element` is `None` if the buffer's file states no type.
    pub fn takes_buffer(&self, element: Option<&DType>) -> bool {
        match self.is_pointer {
            true => element.is_none_or(|element| self.element.takes_array(element)),
            false => self.element.class == Class::Integer,
        }
    }
}

/// The types of the parameters in a demangled name, such as `scale<2>(float*, int)`.
pub fn parameter_types(signature: &str) -> Option<Vec<&str>> {
    let list = signature.strip_suffix(')')?;
    let (mut types, mut depth, mut end) = (Vec::new(), 0_usize, list.len());
    for (at, c) in list.char_indices().rev() {
        match c {
            '(' | ',' if depth == 0 => {
                types.insert(0, list[at + 1..end].trim());
                if c == '(' {
                    return Some(types);
                }
                end = at;
            }
            ')' | '>' | ']' | '}' => depth += 1,
            '(' | '<' | '[' | '{' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}
