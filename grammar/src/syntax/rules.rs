//! The files of `specs/syntax/`: blocks that select forms and give them definitions.

use std::collections::HashMap;

use super::MAX_DEPTH;
use super::lexer::{Kind, Lexer, Token};
use crate::Error;
use crate::amd::{Encoding, Form, IdleRule, Instruction, Isa, Slot, Targets};
use crate::name::matches;
use crate::source::Source;

const MAX_ALTERNATIVES: usize = 1000;

/// `name(parameters) = body;`
#[derive(Debug)]
pub(super) struct Definition<'a> {
    pub name: Token<'a>,
    pub parameters: Vec<&'a str>,
    pub body: Vec<Token<'a>>,
}

#[derive(Debug)]
enum Item<'a> {
    Define(Definition<'a>),
    /// `$operand is attributes;`
    Describe(&'a str, Vec<Token<'a>>),
    /// Selectors, the position of the first item after the block, and the selectors as written.
    Block(Vec<Selector>, usize, Token<'a>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Subject {
    Architecture,
    Encoding,
    Instruction,
    Part,
}

impl Subject {
    fn of(keyword: &str) -> Option<Self> {
        let subjects = [
            ("on", Self::Architecture),
            ("in", Self::Encoding),
            ("for", Self::Instruction),
            ("has", Self::Part),
        ];
        subjects.into_iter().find(|(name, _)| *name == keyword).map(|(_, subject)| subject)
    }
}

#[derive(Debug)]
struct Selector {
    subject: Subject,
    wanted: Vec<String>,
    excluded: Vec<String>,
}

impl Selector {
    fn accepts(&self, matches: impl Fn(&str) -> bool) -> bool {
        (self.wanted.is_empty() || self.wanted.iter().any(|glob| matches(glob)))
            && !self.excluded.iter().any(|glob| matches(glob))
    }
}

/// A form, as selectors see it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Candidate<'g> {
    pub instruction: &'g Instruction,
    pub encoding: &'g Encoding,
    pub form: &'g Form,
}

impl Candidate<'_> {
    /// Whether it has a field, an operand, an `operand:FORMAT` or `operand:KIND`, a `slot:y`, or
    /// whether its instruction has a `form:ENCODING`.
    fn has(&self, glob: &str) -> bool {
        let mut operands = self.form.operands.iter();
        match glob.split_once(':') {
            Some(("slot", slot)) => self.form.slot == Some(if slot == "y" { Slot::Y } else { Slot::X }),
            Some(("form", name)) => {
                self.instruction.detail.forms.iter().any(|form| matches(name, &form.encoding))
            }
            Some((name, sort)) => operands.any(|operand| {
                matches(name, &operand.name)
                    && (matches(sort, &operand.detail.format) || matches(sort, &operand.kind))
            }),
            None => operands.any(|operand| operand.name == glob) || self.encoding.field(glob).is_some(),
        }
    }
}

/// The definitions and attributes in force for one form. A later item replaces an earlier one of the same
/// name.
#[derive(Debug, Default)]
pub(super) struct Scope<'r, 'a> {
    pub definitions: HashMap<&'a str, &'r Definition<'a>>,
    pub attributes: HashMap<&'a str, Vec<Token<'a>>>,
}

/// The items of all files, in order, with nested blocks laid flat.
#[derive(Debug, Default)]
pub(super) struct Rules<'a>(Vec<Item<'a>>);

impl<'a> Rules<'a> {
    /// Reads all of `sources`, and drops the blocks that are for other architectures than `isa`.
    pub fn read(sources: &[Source<'a>], isa: &Isa, targets: &Targets) -> Result<Self, Error> {
        let mut rules = Self::default();
        let processors = isa.set.processors.iter().map(|processor| &processor.name);
        let ours = processors.chain([&isa.name]).chain(&isa.set.features).map(|name| (name.as_str(), true));
        let declared = targets.features.keys().chain(targets.architectures.keys()).map(String::as_str);
        let declared =
            declared.chain(targets.processors().map(|(_, name, _)| name)).map(|name| (name, false));
        let names: Vec<_> = ours.chain(declared).collect();
        for &source in sources {
            let end = rules.read_items(&mut Lexer::new(source), &names, 0)?;
            if end.kind != Kind::End {
                return Err(end.span.malformed("this closes no block"));
            }
        }
        Ok(rules)
    }

    /// The positions of the items that apply to `candidate` or, if that is `None`, to the architecture as a
    /// whole.
    pub fn select(&self, candidate: Option<Candidate<'_>>) -> Vec<usize> {
        let applies = |selector: &Selector| match (selector.subject, candidate) {
            (Subject::Architecture, _) => true,
            (_, None) => false,
            (Subject::Encoding, Some(form)) => selector.accepts(|glob| matches(glob, &form.encoding.name)),
            (Subject::Instruction, Some(form)) => {
                selector.accepts(|glob| matches(glob, &form.instruction.name))
            }
            (Subject::Part, Some(form)) => selector.accepts(|glob| form.has(glob)),
        };
        let (mut selected, mut position) = (Vec::new(), 0);
        while let Some(item) = self.0.get(position) {
            position += 1;
            match item {
                Item::Block(selectors, end, _) if !selectors.iter().all(applies) => position = *end,
                Item::Block(..) => {}
                _ => selected.push(position - 1),
            }
        }
        selected
    }

    /// The outermost blocks that select no form. `selections` has what [`Rules::select`] gave for each.
    pub fn idle(&self, selections: &[Vec<usize>]) -> Vec<IdleRule> {
        let mut is_used = vec![false; self.0.len()];
        selections.iter().flatten().for_each(|&position| is_used[position] = true);
        let (mut idle, mut open, mut position) = (Vec::new(), Vec::<(usize, &str)>::new(), 0);
        while let Some(item) = self.0.get(position) {
            open.retain(|&(end, _)| end > position);
            position += 1;
            let &Item::Block(_, end, header) = item else { continue };
            open.push((end, header.text));
            // A block that held only blocks for other architectures is meant for those, so it is not idle.
            let is_empty = self.0[position..end].iter().all(|item| matches!(item, Item::Block(..)));
            if !is_empty && !is_used[position..end].contains(&true) {
                let headers = open.iter().map(|(_, text)| Vec::from_iter(text.split_whitespace()).join(" "));
                idle.push(IdleRule { name: Vec::from_iter(headers).join(" { "), place: header.span.place() });
                position = end;
            }
        }
        idle
    }

    pub fn scope(&self, selected: &[usize]) -> Scope<'_, 'a> {
        let mut scope = Scope::default();
        for &position in selected {
            match &self.0[position] {
                Item::Define(definition) => _ = scope.definitions.insert(definition.name.text, definition),
                Item::Describe(operand, words) => scope.attributes.entry(operand).or_default().extend(words),
                Item::Block(..) => {}
            }
        }
        scope
    }

    /// Reads up to a closing brace or the end of the file, and gives that token.
    fn read_items(
        &mut self,
        lexer: &mut Lexer<'a>,
        names: &[(&str, bool)],
        depth: usize,
    ) -> Result<Token<'a>, Error> {
        loop {
            let first = lexer.token()?;
            match (first.kind, Subject::of(first.text)) {
                (Kind::Word, Some(_)) if depth == MAX_DEPTH => {
                    return Err(first.span.malformed(format!("blocks nest more than {MAX_DEPTH} deep")));
                }
                (Kind::Word, Some(subject)) => {
                    let (selectors, position) = (read_selectors(subject, lexer)?, self.0.len());
                    let header = Token { text: first.span.text_up_to(lexer).trim_end_matches('{'), ..first };
                    self.0.push(Item::Block(Vec::new(), 0, header));
                    if self.read_items(lexer, names, depth + 1)?.kind == Kind::End {
                        return Err(first.span.malformed("this block has no closing `}`"));
                    }
                    let architectures = selectors.iter().filter(|one| one.subject == Subject::Architecture);
                    let mut globs = architectures.flat_map(|one| one.wanted.iter().chain(&one.excluded));
                    if let Some(glob) = globs.find(|glob| !names.iter().any(|(name, _)| matches(glob, name)))
                    {
                        return Err(first.span.unknown("feature", glob, names.iter().map(|(name, _)| *name)));
                    }
                    let is_named =
                        |glob: &str| names.iter().any(|&(name, is_ours)| is_ours && matches(glob, name));
                    if selectors
                        .iter()
                        .all(|one| one.subject != Subject::Architecture || one.accepts(is_named))
                    {
                        self.0[position] = Item::Block(selectors, self.0.len(), header);
                    } else {
                        self.0.truncate(position);
                    }
                }
                (Kind::Word, None) => self.0.push(Item::Define(read_definition(first, lexer)?)),
                (Kind::Variable, _) if lexer.token()?.text == "is" => {
                    self.0.push(Item::Describe(first.text, read_body(first, lexer)?));
                }
                _ if first.kind == Kind::End || first.is("}") => return Ok(first),
                _ => return Err(first.span.malformed("expected `name =`, `$operand is` or a selector")),
            }
        }
    }
}

fn read_selectors(subject: Subject, lexer: &mut Lexer<'_>) -> Result<Vec<Selector>, Error> {
    let empty = |subject| Selector { subject, wanted: Vec::new(), excluded: Vec::new() };
    let (mut selectors, mut selector) = (Vec::new(), empty(subject));
    loop {
        let word = lexer.pattern();
        if word.text.is_empty() {
            selectors.push(selector);
            return if lexer.token()?.is("{") {
                Ok(selectors)
            } else {
                Err(word.span.malformed("expected `{`"))
            };
        }
        match (Subject::of(word.text), word.text.strip_prefix('!')) {
            (Some(subject), _) => selectors.push(std::mem::replace(&mut selector, empty(subject))),
            (None, Some(glob)) => selector.excluded.extend(alternatives(glob, word)?),
            (None, None) => selector.wanted.extend(alternatives(word.text, word)?),
        }
    }
}

/// Expands a glob with groups such as `(MIN|MAX)` into plain globs.
fn alternatives(glob: &str, word: Token<'_>) -> Result<Vec<String>, Error> {
    let (mut globs, mut rest) = (vec![String::new()], glob);
    while let Some((before, inside)) = rest.split_once('(') {
        let group = inside.split_once(')').filter(|(group, _)| !group.contains('('));
        let (group, after) =
            group.ok_or_else(|| word.span.malformed("a group needs its `)` before any other"))?;
        globs = globs
            .iter()
            .flat_map(|start| group.split('|').map(move |one| [start, before, one].concat()))
            .collect();
        if globs.len() > MAX_ALTERNATIVES {
            return Err(word.span.malformed(format!("this has more than {MAX_ALTERNATIVES} alternatives")));
        }
        rest = after;
    }
    Ok(globs.into_iter().map(|start| start + rest).collect())
}

fn read_definition<'a>(name: Token<'a>, lexer: &mut Lexer<'a>) -> Result<Definition<'a>, Error> {
    let mut parameters = Vec::new();
    if lexer.peek()?.is("(") {
        while !lexer.token()?.is(")") {
            let parameter = lexer.token()?;
            if parameter.kind != Kind::Word {
                return Err(parameter.span.malformed("expected the name of a parameter"));
            }
            parameters.push(parameter.text);
        }
    }
    let equals = lexer.token()?;
    if !equals.is("=") {
        return Err(equals.span.malformed("expected `=`"));
    }
    Ok(Definition { name, parameters, body: read_body(name, lexer)? })
}

fn read_body<'a>(start: Token<'a>, lexer: &mut Lexer<'a>) -> Result<Vec<Token<'a>>, Error> {
    let mut body = Vec::new();
    loop {
        let token = lexer.token()?;
        if token.is(";") {
            return Ok(body);
        }
        if token.kind == Kind::End || token.is("{") || token.is("}") {
            return Err(start.span.malformed("this has no closing `;`"));
        }
        body.push(token);
    }
}
