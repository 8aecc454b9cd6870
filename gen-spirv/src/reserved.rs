//! The reserved words of each header's language, and how a name that collides with one is escaped.

const CPP: &str = "NULL alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t \
    char32_t char8_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit \
    continue decltype default delete do double dynamic_cast else enum explicit export extern false float for friend \
    goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected \
    public register reinterpret_cast requires return short signed sizeof static static_assert static_cast struct \
    switch template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual \
    void volatile wchar_t while xor xor_eq";

const LUA: &str = "and break do else elseif end false for function goto if in local nil not or repeat return then true until while";

/// Java's keywords, plus the name of the field that each enum has, and that of the class around them.
const JAVA: &str = "Spv _ abstract assert boolean break byte case catch char class const continue default do double \
    else enum extends false final finally float for goto if implements import instanceof int interface long native \
    new null package permits private protected public record return sealed short static strictfp super switch \
    synchronized this throw throws transient true try value var void volatile while yield";

const C_SHARP: &str = "abstract as base bool break byte case catch char checked class const continue decimal default \
    delegate do double else enum event explicit extern false finally fixed float for foreach goto if implicit in int \
    interface internal is lock long namespace new null object operator out override params private protected public \
    readonly ref return sbyte sealed short sizeof stackalloc static string struct switch this throw true try typeof \
    uint ulong unchecked unsafe ushort using virtual void volatile while";

/// What Beef reserves besides the words of C#.
const BEEF: &str = "alignof alloctype append asm box comptype concrete decltype defer delete extension fallthrough \
    function implement inline isconst let mixin mut nameof not nullable offsetof repeat rettype scope strideof \
    typealias var when where yield";

/// D's keywords, plus the properties that no member may hide.
const D: &str = "abstract alias align alignof asm assert auto body bool break byte case cast catch cdouble cent \
    cfloat char class const continue creal dchar debug default delegate delete deprecated do double else enum export \
    extern false final finally float for foreach foreach_reverse function goto idouble if ifloat immutable import in \
    inout int interface invariant ireal is lazy long macro mangleof mixin module new nothrow null out override \
    package pragma private protected public pure real ref return scope shared short sizeof static struct super \
    switch synchronized template this throw true try typeid typeof ubyte ucent uint ulong union unittest ushort \
    version void wchar while with";

/// The language of a header.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    /// C, where every name has a prefix, and the languages in which names are strings.
    Unreserved,
    Cpp,
    Lua,
    Java,
    CSharp,
    Beef,
    D,
}

impl Language {
    pub fn of(file: &str) -> Self {
        match file.rsplit('.').next() {
            Some("hpp" | "hpp11") => Self::Cpp,
            Some("lua") => Self::Lua,
            Some("java") => Self::Java,
            Some("cs") => Self::CSharp,
            Some("bf") => Self::Beef,
            Some("d") => Self::D,
            _ => Self::Unreserved,
        }
    }

    /// How `name` is written. It is kept where the language can quote it, and else gets `_` after it.
    pub fn identifier(self, name: &str) -> String {
        let is_in = |words: &str| words.split(' ').any(|word| word == name);
        match self {
            Self::Lua if is_in(LUA) => format!("[\"{name}\"]"),
            Self::CSharp | Self::Beef if is_in(C_SHARP) => format!("@{name}"),
            Self::Beef if is_in(BEEF) => format!("@{name}"),
            Self::Cpp if is_in(CPP) => format!("{name}_"),
            Self::Java if is_in(JAVA) => format!("{name}_"),
            Self::D if is_in(D) => format!("{name}_"),
            _ => name.to_owned(),
        }
    }
}
