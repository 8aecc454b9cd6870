//! Assembly formats: the one declaration from which printers and parsers come.
//!
//! The files of `specs/syntax/` give each form of an AMD instruction a format. An architecture
//! carries its formats as a [`Syntax`], and [`tables()`] turns them into rows for a backend.
//! `docs/assembly-formats.md` describes the language.

mod bits;
mod directives;
mod expand;
mod lexer;
mod lower;
mod operand;
mod parser;
mod rules;
mod sources;
pub mod tables;
mod verify;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::expand::{Expander, Pool};
use self::lexer::{Kind, Lexer, Token};
use self::operand::Context;
use self::rules::{Candidate, Definition, Rules, Scope};
use self::tables::{BUCKETS, NONE, Tables, bucket};
use crate::amd::{Form, Instruction, Isa};
use crate::source::Source;
use crate::{Error, ErrorKind, Library, Place};

/// Bounds the nesting of blocks, groups and references, and so the recursion of every interpreter.
const MAX_DEPTH: usize = 24;

/// The assembly formats of an architecture, in the format language.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Syntax {
    /// The spellings of registers and constants.
    pub sources: String,
    /// What each `@name` stands for.
    pub definitions: IndexMap<String, String>,
    /// The distinct formats, to which forms refer by position.
    pub formats: Vec<String>,
}

/// Gives each form of `isa` its format. A form that its format does not fit gets a warning instead.
pub(crate) fn attach(isa: &mut Isa, library: &Library, warnings: &mut Vec<Error>) -> Result<(), Error> {
    let rules = Rules::read(&library.sources("syntax/", ".syntax")?, isa)?;
    if let Some((syntax, positions)) = declare(isa, &rules, warnings)? {
        let forms = isa.instructions.iter_mut().flat_map(|instruction| &mut instruction.detail.forms);
        forms.zip(positions).for_each(|(form, position)| form.syntax = position);
        isa.set.syntax = Some(syntax);
    }
    Ok(())
}

type Declared = (Syntax, Vec<Option<u32>>);

/// The formats of `isa` and the position of each form's, unless no rule spells its sources.
fn declare<'a>(
    isa: &'a Isa,
    rules: &Rules<'a>,
    warnings: &mut Vec<Error>,
) -> Result<Option<Declared>, Error> {
    let (mut pool, mut tables) = (Pool::default(), Tables::default());
    let scope = rules.scope(&rules.select(None));
    let Some(definition) = scope.definitions.get("sources") else { return Ok(None) };
    let sources = Expander { scope: &scope, operands: &[], pool: &mut pool }.expand(&definition.body)?;
    sources::lower(&parser::parse(&sources.tokens, definition.name.span)?, &mut tables)?;

    let (mut formats, mut positions, mut known) = (IndexSet::new(), Vec::new(), HashMap::new());
    let mut faults: Vec<(Error, String, usize)> = Vec::new();
    for (position, context) in forms(isa)? {
        let (instruction, Context { encoding, form, .. }) = (&isa.instructions[position], context);
        let selected = rules.select(Some(Candidate { instruction, encoding, form }));
        let result = known.entry((selected, signature(form))).or_insert_with_key(|(selected, _)| {
            let scope = rules.scope(selected);
            let missing = || definition.name.span.fault("no rule gives a `format` to go with these sources");
            let format = scope.definitions.get("format").ok_or_else(missing)?;
            let expansion =
                Expander { scope: &scope, operands: &form.operands, pool: &mut pool }.expand(&format.body)?;
            let elements = parser::parse(&expansion.tokens, format.name.span)?;
            lower::lower(&elements, format.name.span, context, &mut tables)?;
            Ok::<_, Error>(formats.insert_full(expansion.text).0 as u32)
        });
        positions.push(result.as_ref().ok().copied());
        if let Err(fault) = result {
            match faults.iter_mut().find(|(earlier, ..)| earlier == fault) {
                Some((_, _, others)) => *others += 1,
                None => faults.push((fault.clone(), format!("{} in {}", instruction.name, encoding.name), 0)),
            }
        }
    }
    warnings.extend(faults.into_iter().map(|(fault, first, others)| {
        let others = if others == 0 { String::new() } else { format!(" and {others} more") };
        fault.noting(format!("on {}, this leaves {first}{others} without syntax", isa.name))
    }));
    let formats = formats.into_iter().collect();
    Ok(Some((Syntax { sources: sources.text, definitions: pool.into_definitions(), formats }, positions)))
}

/// All that lowering reads of a form.
fn signature(form: &Form) -> impl std::hash::Hash + Eq {
    let operands = form.operands.iter().map(|operand| (&operand.name, &operand.kind, &operand.detail));
    (&form.encoding, form.slot, operands.collect::<Vec<_>>())
}

/// Each form with the position of its instruction.
fn forms(isa: &Isa) -> Result<Vec<(usize, Context<'_>)>, Error> {
    let mut all = Vec::new();
    for (position, instruction) in isa.instructions.iter().enumerate() {
        for form in &instruction.detail.forms {
            let encoding = isa.set.encoding(&form.encoding);
            let encoding = encoding.ok_or_else(|| fault(isa, instruction, "it has an unknown encoding"))?;
            all.push((position, Context { isa, encoding, form }));
        }
    }
    Ok(all)
}

fn fault(isa: &Isa, instruction: &Instruction, cause: &str) -> Error {
    Error::new(ErrorKind::Inconsistent, &isa.name, cause)
        .at(Place::Item(format!("instruction {}", instruction.name)))
}

/// Verifies the formats of `isa` and lowers them. Without any, no form has a row.
pub fn tables(isa: &Isa) -> Result<Tables, Error> {
    tables_of(isa, &isa.name)
}

/// As [`tables()`], with faults naming `file`.
pub(crate) fn tables_of(isa: &Isa, file: &str) -> Result<Tables, Error> {
    let (none, name) = (Syntax::default(), format!("{file} (syntax)"));
    let syntax = isa.set.syntax.as_ref().unwrap_or(&none);
    let lex = |text| {
        let source = Source { name: &name, text };
        let name = Token { kind: Kind::Word, ..Lexer::new(source).token()? };
        Ok::<_, Error>(Definition { name, parameters: Vec::new(), body: Lexer::all(source)? })
    };
    let definitions = syntax.definitions.values().map(|text| lex(text)).collect::<Result<Vec<_>, _>>()?;
    let definitions = syntax.definitions.keys().map(String::as_str).zip(&definitions).collect();
    let (scope, mut pool) = (Scope { definitions, attributes: HashMap::new() }, Pool::default());
    let mut parse = |text| {
        let Definition { name, body, .. } = lex(text)?;
        let tokens = Expander { scope: &scope, operands: &[], pool: &mut pool }.expand(&body)?.tokens;
        Ok::<_, Error>((parser::parse(&tokens, name.span)?, name.span))
    };
    let mut tables = Tables::default();
    sources::lower(&parse(&syntax.sources)?.0, &mut tables)?;
    let formats = syntax.formats.iter().map(|text| parse(text)).collect::<Result<Vec<_>, _>>()?;

    let (mut known, mut aliases) = (HashMap::new(), Vec::new());
    for (position, context) in forms(isa)? {
        let instruction = &isa.instructions[position];
        aliases.extend(instruction.aliases.iter().map(|alias| (alias.as_str(), position)));
        let Some(format) = context.form.syntax else {
            tables.forms.push(NONE);
            continue;
        };
        let missing = || fault(isa, instruction, "its syntax is past the last format");
        let (elements, span) = formats.get(format as usize).ok_or_else(missing)?;
        let (row, spellings) = match known.entry((format, signature(context.form))) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(lower::lower(elements, *span, context, &mut tables)?),
        };
        tables.forms.push(*row);
        aliases.extend(spellings.iter().map(|&name| (name, position)));
    }
    index_names(isa, &aliases, &mut tables);
    let suffixes: IndexSet<_> = tables.formats.0.iter().map(|format| format.suffix).collect();
    let length = |suffix: &u16| tables.strings.0[usize::from(*suffix)].len();
    tables.suffixes =
        suffixes.sorted_by(|a, b| length(b).cmp(&length(a))).filter(|suffix| length(suffix) > 0).collect();
    if tables.overflows() {
        return Err(Error::new(ErrorKind::Limit, file, "a syntax table has 65,535 rows or more"));
    }
    Ok(tables)
}

/// Fills the tables that find an instruction by name. Its own name wins over another's alias.
fn index_names(isa: &Isa, aliases: &[(&str, usize)], tables: &mut Tables) {
    let key = |name: &str| (bucket(&name.to_lowercase()), name.to_lowercase());
    let mut names: BTreeMap<_, _> = isa.instructions.iter().map(|one| key(&one.name)).zip(0..).collect();
    for &(alias, position) in aliases {
        names.entry(key(alias)).or_insert_with_key(|(_, name)| {
            let row = (tables.string(name), position as u16);
            tables.aliases.push(row);
            isa.instructions.len() + tables.aliases.len() - 1
        });
    }
    let buckets: Vec<_> = names.keys().map(|key| key.0).collect();
    tables.buckets = (0..=BUCKETS).map(|n| buckets.partition_point(|&bucket| bucket < n) as u16).collect();
    tables.mnemonics = names.into_values().map(|position| position as u16).collect();
}
