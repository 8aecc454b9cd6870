//! The parsed formats of an architecture: from the rules of a library, or from the text stored in a grammar.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use indexmap::IndexSet;
use rayon::prelude::*;

use super::expand::{Expander, Pool};
use super::lexer::{Kind, Lexer, Span, Token};
use super::parser::{self, Sequence};
use super::rules::{Candidate, Definition, Rules, Scope};
use super::{Faults, Syntax};
use crate::Error;
use crate::amd::{IdleRule, Isa};
use crate::source::Source;

#[derive(Debug, Default)]
pub(super) struct Formats<'a> {
    pub sources: Sequence<'a>,
    /// Each distinct format, with the span that errors about the whole format point at.
    pub distinct: Vec<(Sequence<'a>, Span<'a>)>,
    /// For each form, instruction by instruction, its position in `distinct`.
    pub of_forms: Vec<Option<u32>>,
    pub idle: Vec<IdleRule>,
}

/// Whether to keep a format once it has been parsed. Keeping them all takes a tenth of the time of an import.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Parsed {
    Keep,
    /// [`Formats::distinct`] stays empty.
    Discard,
}

/// Each form with the position of its instruction. Validation has checked that their encodings exist.
pub(super) fn candidates(isa: &Isa) -> Vec<(usize, Candidate<'_>)> {
    let of_instructions = isa.instructions.iter().enumerate().flat_map(|(position, instruction)| {
        instruction.detail.forms.iter().filter_map(move |form| {
            Some((position, Candidate { instruction, encoding: isa.set.encoding(&form.encoding)?, form }))
        })
    });
    of_instructions.collect()
}

impl<'a> Formats<'a> {
    /// The formats that `rules` give `isa`, both parsed and as text. Returns `None` if no rule defines
    /// `sources`.
    pub fn declare(
        isa: &'a Isa,
        rules: &Rules<'a>,
        parsed: Parsed,
        faults: &mut Faults,
    ) -> Result<Option<(Self, Syntax)>, Error> {
        let (scope, mut pool) = (rules.scope(&rules.select(None)), Pool::default());
        let Some(definition) = scope.definitions.get("sources") else { return Ok(None) };
        let sources = Expander { scope: &scope, operands: &[], pool: &mut pool }.expand(&definition.body)?;
        let mut all =
            Self { sources: parser::parse(&sources.tokens, definition.name.span)?, ..Self::default() };

        let candidates = candidates(isa);
        let selections: Vec<_> = candidates.par_iter().map(|&(_, one)| rules.select(Some(one))).collect();
        all.idle = rules.idle(&selections);
        let (mut texts, mut known) = (IndexSet::new(), HashMap::new());
        for ((_, candidate), selected) in candidates.into_iter().zip(&selections) {
            let operands = &candidate.form.operands;
            let mut expand = || {
                let scope = rules.scope(selected);
                let missing =
                    || definition.name.span.fault("no rule gives a `format` to go with these sources");
                let format = scope.definitions.get("format").ok_or_else(missing)?;
                let expansion = Expander { scope: &scope, operands, pool: &mut pool }.expand(&format.body)?;
                if !texts.contains(&expansion.text) {
                    let elements = parser::parse(&expansion.tokens, format.name.span)?;
                    if parsed == Parsed::Keep {
                        all.distinct.push((elements, format.name.span));
                    }
                }
                Ok::<_, Error>(texts.insert_full(expansion.text).0 as u32)
            };
            let names: Vec<_> = operands.iter().map(|operand| &operand.name).collect();
            let position = match known.entry((selected, names)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(expand()),
            };
            all.of_forms.push(faults.take(position, candidate).copied());
        }
        let formats = texts.into_iter().collect();
        Ok(Some((all, Syntax { sources: sources.text, definitions: pool.into_definitions(), formats })))
    }

    /// Parses the formats that are stored in `isa`. Errors give `name` as their file.
    pub fn carried(isa: &'a Isa, name: &'a str) -> Result<Self, Error> {
        let mut all = Self::default();
        if let Some(syntax) = &isa.set.syntax {
            let lex = |text| {
                let source = Source { name, text };
                let name = Token { kind: Kind::Word, ..Lexer::new(source).token()? };
                Ok::<_, Error>(Definition { name, parameters: Vec::new(), body: Lexer::all(source)? })
            };
            let bodies = syntax.definitions.values().map(|text| lex(text)).collect::<Result<Vec<_>, _>>()?;
            let definitions = syntax.definitions.keys().map(String::as_str).zip(&bodies).collect();
            let (scope, mut pool) = (Scope { definitions, attributes: HashMap::new() }, Pool::default());
            let mut parse = |text| {
                let Definition { name, body, .. } = lex(text)?;
                let tokens = Expander { scope: &scope, operands: &[], pool: &mut pool }.expand(&body)?.tokens;
                Ok::<_, Error>((parser::parse(&tokens, name.span)?, name.span))
            };
            all.sources = parse(&syntax.sources)?.0;
            all.distinct = syntax.formats.iter().map(|text| parse(text)).collect::<Result<_, _>>()?;
        }
        for (_, Candidate { instruction, form, .. }) in candidates(isa) {
            if form.syntax.is_some_and(|position| position as usize >= all.distinct.len()) {
                let item = format!("instruction {}", instruction.name);
                return Err(Error::inconsistent(name, item, "its syntax is past the last format"));
            }
            all.of_forms.push(form.syntax);
        }
        Ok(all)
    }
}
