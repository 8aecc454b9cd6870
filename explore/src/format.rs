//! The assembly format of a form, as one text.

use isakit_grammar::amd::{Form, Isa};
use isakit_grammar::syntax::Syntax;

/// Limits on expansion, because canonical JSON can hold definitions that refer to themselves. Real formats
/// stay far below them.
const MOST_REFERENCES: usize = 1000;
const MOST_BYTES: usize = 1 << 16;

/// The format of `form` with every `@reference` written out, if it has one.
pub(crate) fn of(isa: &Isa, form: &Form) -> Option<String> {
    let syntax = isa.set.syntax.as_ref()?;
    Some(expand(syntax, syntax.formats.get(form.syntax? as usize)?))
}

fn expand(syntax: &Syntax, format: &str) -> String {
    let (mut text, mut pending, mut references) = (String::new(), vec![format], 0);
    while let Some(rest) = pending.pop().filter(|_| text.len() < MOST_BYTES) {
        let mut is_quoted = false;
        let at = rest.find(|c| {
            is_quoted ^= c == '`';
            c == '@' && !is_quoted
        });
        let (plain, rest) = rest.split_at(at.unwrap_or(rest.len()));
        text += plain;
        let Some(rest) = rest.strip_prefix('@') else { continue };
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let definition = syntax.definitions.get(&rest[..end]).filter(|_| references < MOST_REFERENCES);
        pending.extend([&rest[end..], definition.map_or("...", String::as_str)]);
        references += 1;
    }
    text
}

/// The mnemonic suffix that a format declares, such as `_e32`, and whether it is printed.
pub(crate) fn suffix(format: &str) -> Option<(&str, bool)> {
    let (before, rest) = format.split_once("suffix(`")?;
    Some((rest.split_once('`')?.0, !before.ends_with("silent_")))
}
