//! A specification's names, made safe for C++.

/// C++'s keywords, the standard macros that a grammar's names could be, and the header's own names.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl \
    concept const const_cast consteval constexpr constinit continue decltype default delete do double \
    dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable \
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public register \
    reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch \
    template this thread_local throw true try typedef typeid typename union unsigned using virtual void \
    volatile while xor xor_eq EOF INFINITY NAN NULL detail info rows std tables";

pub(crate) fn identifier(name: &str) -> String {
    if RESERVED.split(' ').any(|word| word == name) { format!("{name}_") } else { name.to_owned() }
}
