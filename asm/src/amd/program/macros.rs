//! Macros, loops and included files.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;
use std::io::Read;
use std::rc::Rc;

use super::State;
use super::arguments::{Replacements, plain_argument};
use super::text::{Lines, Operands, Outcome, decode, fault, first_word, unknown};

const MAX_DEPTH: usize = 64;
const MAX_ADDED_BYTES: u64 = 64 << 20;
/// Each expansion counts as this many bytes on top of its text, so that empty ones also reach the limit.
const EXPANSION_BYTES: u64 = 8;
const LOOPS: &[&str] = &[".rept", ".rep", ".irp", ".irpc"];

struct Macro<'a> {
    parameters: Vec<Parameter<'a>>,
    body: &'a str,
    uses: Cell<usize>,
}

struct Parameter<'a> {
    name: &'a str,
    /// `req`, `vararg` or nothing.
    qualifier: &'a str,
    default: String,
}

#[derive(Default)]
pub(super) struct Macros<'a> {
    defined: HashMap<&'a str, Rc<Macro<'a>>>,
    depth: usize,
    /// How many macros and loops are being expanded at the moment.
    open_bodies: usize,
    added_bytes: u64,
    uses: usize,
    /// Whether `.altmacro` is in force.
    pub is_alternate: bool,
    /// Whether `.exitm` has ended the innermost macro or loop.
    pub exiting: bool,
}

impl<'a> Macros<'a> {
    pub fn has(&self, name: &str) -> bool {
        !self.defined.is_empty() && self.defined.contains_key(name)
    }

    pub fn exit(&mut self, at: &'a str) -> Outcome<'a> {
        self.exiting = self.open_bodies > 0;
        if self.exiting { Ok(()) } else { Err(fault(at, "this is outside any macro")) }
    }

    pub fn purge(&mut self, name: &'a str) -> Outcome<'a> {
        self.defined.remove(name).map(drop).ok_or_else(|| unknown(name, "a macro", self.defined.keys()))
    }
}

impl<'a> State<'a> {
    /// `.macro NAME [PARAMETER[:req|:vararg][=DEFAULT]]...`
    pub(super) fn define_macro(
        &mut self,
        at: &'a str,
        operands: &mut Operands<'a>,
        lines: &mut Lines<'a>,
    ) -> Outcome<'a> {
        let body = lines.block(at, &[".macro"], &[".endm", ".endmacro"])?;
        let name = operands.name()?;
        let mut parameters = Vec::new();
        while operands.comma() || !operands.rest.is_empty() {
            let mut parameter = Parameter { name: operands.name()?, qualifier: "", default: String::new() };
            if operands.rest.starts_with(':') {
                operands.advance(1);
                parameter.qualifier = operands.name()?;
                if !matches!(parameter.qualifier, "req" | "vararg") {
                    return Err(unknown(parameter.qualifier, "`req` or `vararg`", ["req", "vararg"].iter()));
                }
            }
            if operands.rest.starts_with('=') {
                operands.advance(1);
                parameter.default = plain_argument(operands)?.unwrap_or_default();
            }
            parameters.push(parameter);
        }
        match self.macros.defined.insert(name, Rc::new(Macro { parameters, body, uses: Cell::new(0) })) {
            Some(_) => Err(fault(name, format!("the macro `{name}` is already defined"))),
            None => Ok(()),
        }
    }

    pub(super) fn expand_macro(&mut self, name: &'a str, arguments: &'a str) -> Outcome<'a> {
        let Macro { parameters, body, uses } = &*Rc::clone(&self.macros.defined[name]);
        let mut given = vec![None; parameters.len()];
        let (mut operands, mut index) = (Operands { rest: arguments }, 0);
        while !operands.rest.is_empty() {
            let (word, rest) = first_word(operands.rest);
            if !word.is_empty() && rest.starts_with('=') && !rest.starts_with("==") {
                let named = parameters.iter().position(|parameter| parameter.name == word);
                index =
                    named.ok_or_else(|| unknown(word, "a parameter", parameters.iter().map(|p| p.name)))?;
                operands.rest = rest[1..].trim_ascii_start();
            }
            let too_many = || fault(operands.rest, format!("`{name}` takes {} arguments", parameters.len()));
            let parameter = parameters.get(index).ok_or_else(too_many)?;
            given[index] = self.argument(&mut operands, parameter.qualifier == "vararg")?;
            operands.comma();
            index += 1;
        }
        let mut values = Vec::new();
        for (parameter, value) in parameters.iter().zip(&given) {
            if parameter.qualifier == "req" && value.is_none() {
                return Err(fault(name, format!("`{name}` needs a value for `{}`", parameter.name)));
            }
            values.push((parameter.name, value.as_deref().unwrap_or(&parameter.default)));
        }
        let mut text = String::with_capacity(body.len());
        self.substitute(name, body, &values, uses.replace(uses.get() + 1), &mut text)?;
        self.macros.uses += 1;
        let text = self.sources.add_expansion(name, text);
        self.read_body(text, 1, name)
    }

    /// `.rept COUNT`
    pub(super) fn repeat_block(
        &mut self,
        at: &'a str,
        operands: &mut Operands<'a>,
        lines: &mut Lines<'a>,
    ) -> Outcome<'a> {
        let body = lines.block(at, LOOPS, &[".endr"])?;
        let count = self.number(operands, 0..)? as u64;
        if body.contains("\\+") {
            return self.read_rounds(at, body, (0..count).map(|_| []));
        }
        self.spend(count.saturating_mul(body.len() as u64 + 1), at)?;
        self.read_body(body, count, at)
    }

    /// `.irp NAME, VALUE...`, or `.irpc NAME, TEXT` for each character of the text.
    pub(super) fn for_each(
        &mut self,
        at: &'a str,
        by_character: bool,
        operands: &mut Operands<'a>,
        lines: &mut Lines<'a>,
    ) -> Outcome<'a> {
        let body = lines.block(at, LOOPS, &[".endr"])?;
        let (name, mut given) = (operands.name()?, Vec::new());
        while operands.comma() || !operands.rest.is_empty() {
            given.push(self.argument(operands, false)?);
        }
        while given.pop_if(|last| last.is_none()).is_some() {}
        let given: Vec<Cow<str>> = given.into_iter().map(Option::unwrap_or_default).collect();
        match &given[..] {
            _ if !by_character => self.read_rounds(at, body, given.iter().map(|value| [(name, &**value)])),
            [text] => self.read_rounds(at, body, text.split_inclusive(|_| true).map(|value| [(name, value)])),
            _ => Err(fault(at, "this takes a name and one word or string")),
        }
    }

    /// `.include "FILE"`
    pub(super) fn include(&mut self, operands: &mut Operands<'a>) -> Outcome<'a> {
        let name = operands.quoted()?;
        let (path, bytes) = self.read_file(name)?;
        let [path, text] = [path, decode(&bytes).into_owned()].map(|text| self.sources.keep(text));
        let text = self.sources.add_file(path, text)?;
        self.nest(text, name)
    }

    /// `.incbin "FILE"[, SKIP[, COUNT]]`
    pub(super) fn include_bytes(&mut self, operands: &mut Operands<'a>) -> Outcome<'a> {
        let name = operands.quoted()?;
        let (_, bytes) = self.read_file(name)?;
        let has_skip = operands.comma() && !operands.rest.starts_with(',');
        let skip = if has_skip { self.number(operands, 0..=bytes.len() as i64)? as usize } else { 0 };
        let count = if operands.comma() { self.number(operands, 0..)? as usize } else { usize::MAX };
        self.emit(&bytes[skip..][..count.min(bytes.len() - skip)], name)
    }

    /// The path and the bytes of a file in one of the include folders.
    fn read_file(&mut self, name: &'a str) -> Outcome<'a, (String, Vec<u8>)> {
        let path =
            self.options.include_folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
        let path = path.ok_or_else(|| fault(name, format!("no include folder holds `{name}`")))?;
        let (shown, mut bytes) = (path.display().to_string(), Vec::new());
        std::fs::File::open(&path)
            .and_then(|file| file.take(MAX_ADDED_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| fault(name, format!("cannot read {shown}: {error}")))?;
        self.spend(bytes.len() as u64 + EXPANSION_BYTES, name)?;
        self.included.insert(path);
        Ok((shown, bytes))
    }

    /// Assembles `body` once for each list of names and values.
    fn read_rounds<'v, const N: usize>(
        &mut self,
        at: &'a str,
        body: &str,
        rounds: impl Iterator<Item = [(&'v str, &'v str); N]>,
    ) -> Outcome<'a> {
        let mut text = String::new();
        for (round, values) in rounds.enumerate() {
            self.substitute(at, body, &values, round, &mut text)?;
        }
        let text = self.sources.add_expansion(at, text);
        self.read_body(text, 1, at)
    }

    /// Adds `body` to `text`, with each name replaced by its value.
    fn substitute(
        &mut self,
        at: &'a str,
        body: &str,
        values: &[(&str, &str)],
        round: usize,
        text: &mut String,
    ) -> Outcome<'a> {
        let (start, Macros { uses, is_alternate, .. }) = (text.len(), &self.macros);
        let replacements = Replacements { values, serial: *uses, round, is_alternate: *is_alternate };
        replacements.apply(body, text, start + MAX_ADDED_BYTES as usize);
        self.spend((text.len() - start).max(body.len()) as u64 + EXPANSION_BYTES, at)
    }

    /// Assembles the text of a macro or a loop `count` times, or up to `.exitm`.
    fn read_body(&mut self, text: &'a str, count: u64, at: &'a str) -> Outcome<'a> {
        let open_conditions = self.conditions.len();
        self.macros.open_bodies += 1;
        let outcome = (0..count).try_for_each(|_| self.nest(text, at));
        self.macros.open_bodies -= 1;
        if std::mem::take(&mut self.macros.exiting) {
            self.conditions.truncate(open_conditions);
        }
        outcome
    }

    fn nest(&mut self, text: &'a str, at: &'a str) -> Outcome<'a> {
        if self.macros.depth == MAX_DEPTH {
            self.stopped = true;
            return Err(fault(
                at,
                format!("macros, loops and included files nest more than {MAX_DEPTH} deep"),
            ));
        }
        self.macros.depth += 1;
        self.read(text);
        self.macros.depth -= 1;
        Ok(())
    }

    fn spend(&mut self, bytes: u64, at: &'a str) -> Outcome<'a> {
        self.macros.added_bytes = self.macros.added_bytes.saturating_add(bytes);
        if self.macros.added_bytes <= MAX_ADDED_BYTES {
            return Ok(());
        }
        self.stopped = true;
        Err(fault(at, "macros, loops and included files add more than the limit of 64 MiB"))
    }
}
