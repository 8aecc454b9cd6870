//! A specification's words, made safe for Rust source.

use isakit_grammar::template::comment;

/// Rust's keywords, and the names that generated modules and wrappers already have.
const RESERVED: &str = "Self abstract as async await become box break const continue crate do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return \
    self static struct super trait true try type typeof unsafe unsized use virtual where while yield \
    Option Result Iterator bits contains core_set from_name info kinds name";

pub(crate) fn identifier(name: &str) -> String {
    if RESERVED.split(' ').any(|word| word == name) { format!("{name}_") } else { name.to_owned() }
}

/// One line of a doc comment, which rustdoc will not read as Markdown.
pub(crate) fn documentation(text: &str) -> String {
    let escape = |c: char| "<[`#*~".contains(c).then_some('\\').into_iter().chain([c]);
    comment(text).chars().flat_map(escape).collect()
}
