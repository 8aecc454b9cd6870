//! Stage 3: patterns to the names that they spell.

use super::syntax::{Alternative, Items, Pattern, Piece, Word};
use super::{Fault, Span};

const MAX_NAMES: usize = 4096;
const MAX_SET_DEPTH: usize = 8;

/// One name of a pattern, with the words that its choices bind.
#[derive(Debug, Clone)]
pub(super) struct Spelling<'a> {
    pub name: String,
    pub bindings: Vec<(&'a str, Word<'a>)>,
}

pub(super) fn spell<'a>(pattern: &Pattern<'a>, items: &Items<'a>) -> Result<Vec<Spelling<'a>>, Fault> {
    let bindings = pattern.bindings.iter().map(|(variable, value)| (variable.text, *value)).collect();
    let mut spellings = vec![Spelling { name: String::new(), bindings }];
    for piece in &pattern.pieces {
        match piece {
            Piece::Text(text) => spellings.iter_mut().for_each(|spelling| spelling.name.push_str(text)),
            Piece::Choice { variables, alternatives } => {
                let mut all = Vec::new();
                flatten(alternatives, items, 0, &mut all)?;
                if spellings.len() * all.len() > MAX_NAMES {
                    return Err(too_many(pattern.span));
                }
                let pairs = spellings.iter().flat_map(|start| all.iter().map(move |chosen| (start, chosen)));
                spellings = pairs
                    .map(|(start, chosen)| extend(start, variables, chosen))
                    .collect::<Result<_, _>>()?;
            }
        }
    }
    if spellings.iter().any(|spelling| spelling.name.contains(|c: char| c.is_ascii_uppercase())) {
        return Err(pattern.span.fault("the name of an instruction is written in lower case"));
    }
    Ok(spellings)
}

fn too_many(span: Span) -> Fault {
    span.fault(format!("this spells more than {MAX_NAMES} names"))
}

/// Replaces the names of sets, which start with a capital, by their members.
fn flatten<'i, 'a>(
    alternatives: &'i [Alternative<'a>],
    items: &'i Items<'a>,
    depth: usize,
    all: &mut Vec<&'i Alternative<'a>>,
) -> Result<(), Fault> {
    for alternative in alternatives {
        let Word { text, span, .. } = alternative.spelling;
        match items.sets.iter().find(|(name, _)| name.text == text) {
            _ if all.len() > MAX_NAMES => return Err(too_many(span)),
            Some(_) if depth == MAX_SET_DEPTH => {
                return Err(span.fault(format!("the set `{text}` contains itself")));
            }
            Some((_, members)) => flatten(members, items, depth + 1, all)?,
            None if text.starts_with(|c: char| c.is_ascii_uppercase()) => {
                return Err(span.unknown("set", text, items.sets.iter().map(|(name, _)| name.text)));
            }
            None => all.push(alternative),
        }
    }
    Ok(())
}

fn extend<'a>(
    start: &Spelling<'a>,
    variables: &[Word<'a>],
    chosen: &Alternative<'a>,
) -> Result<Spelling<'a>, Fault> {
    let values =
        if chosen.values.is_empty() { std::slice::from_ref(&chosen.spelling) } else { &chosen.values };
    if let Some(unbound) = variables.get(values.len()) {
        return Err(unbound
            .span
            .fault(format!("`{}` gives `{}` no value", chosen.spelling.text, unbound.text)));
    }
    let mut spelling = start.clone();
    spelling.name.push_str(chosen.spelling.text);
    spelling.bindings.extend(variables.iter().map(|variable| variable.text).zip(values.iter().copied()));
    Ok(spelling)
}
