//! Finds kernels and variables by the names that people know them by.

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, Symbol};

use super::demangle;

fn demangle_with(symbol: &str, options: &DemangleOptions) -> Option<String> {
    // Without the prefix, a name such as `f` would be taken for a type.
    Symbol::new(Some(symbol).filter(|symbol| symbol.starts_with("_Z"))?)
        .ok()?
        .demangle_with_options(options)
        .ok()
}

/// The name of a function without its result and its parameters, such as `blas::scale<float>`.
pub(super) fn short_name(symbol: &str) -> Cow<'_, str> {
    demangle_with(symbol, &DemangleOptions::new().no_params().no_return_type())
        .map_or(symbol.into(), Cow::Owned)
}

/// The items that a name means: those with that symbol, or else those that it spells in C++, with or without
/// the result, the parameters and the template's arguments. Spaces do not count.
pub(super) fn matching<'a, T>(items: &'a [T], symbol: impl Fn(&T) -> &str, name: &str) -> Vec<&'a T> {
    let exact = Vec::from_iter(items.iter().filter(|item| symbol(item) == name));
    if !exact.is_empty() {
        return exact;
    }
    let squeezed = |text: &str| text.replace(char::is_whitespace, "");
    let name = squeezed(name);
    let spells = |symbol: &str| {
        let short = short_name(symbol);
        let without_result =
            demangle_with(symbol, &DemangleOptions::new().no_return_type()).unwrap_or_default();
        let spellings =
            [&*demangle(symbol), &without_result, &short, short.split('<').next().unwrap_or_default()];
        spellings.into_iter().any(|spelling| !spelling.is_empty() && squeezed(spelling) == name)
    };
    items.iter().filter(|item| spells(symbol(item))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_finds_its_symbols() {
        let symbols = ["f", "_ZN4blas5scaleIfEEvPT_j", "_ZN4blas5scaleIdEEvPT_j", "_Z1fPi"];
        let found =
            |name: &str| Vec::from_iter(matching(&symbols, |symbol| symbol, name).into_iter().copied());
        assert_eq!(demangle(symbols[1]), "void blas::scale<float>(float*, unsigned int)");
        assert_eq!(found("f"), ["f"]);
        assert_eq!(found("f(int *)"), ["_Z1fPi"]);
        assert_eq!(found("blas::scale"), symbols[1..3]);
        for name in
            ["blas::scale<double>", "blas::scale<double>(double*, unsigned int)", &demangle(symbols[2])]
        {
            assert_eq!(found(name), [symbols[2]]);
        }
        assert!(found("scale").is_empty() && found("").is_empty());
    }
}
