//! Gives numbers to the ids of a text.

use std::collections::{HashMap, HashSet};

use super::error::quoted;
use super::lexer::Lexer;
use super::number::parse_id;

pub(super) struct Numbering<'a> {
    text: &'a [u8],
    /// The bound that the comments at the start of the text state.
    stated_bound: u32,
    named: HashMap<&'a [u8], u32>,
    /// The numbers that a named id must not get. They are collected when the first name needs a number.
    taken: Option<HashSet<u32>>,
    last_named: u32,
    /// Every id so far is below this.
    pub bound: u32,
}

impl<'a> Numbering<'a> {
    pub fn new(text: &'a [u8], stated_bound: u32) -> Self {
        Self {
            text,
            stated_bound,
            named: HashMap::new(),
            taken: None,
            last_named: 0,
            bound: stated_bound.max(1),
        }
    }

    pub fn id(&mut self, token: &'a [u8]) -> Result<u32, String> {
        let is_name = |name: &&[u8]| {
            !name.is_empty() && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let name = token.strip_prefix(b"%").filter(is_name);
        let name = name
            .ok_or_else(|| format!("{} is not an id: `%` and then letters, digits or `_`", quoted(token)))?;
        let id = parse_id(name).unwrap_or_else(|| self.named(name));
        self.bound = self.bound.max(id.checked_add(1).ok_or_else(|| format!("an id must be below {id}"))?);
        Ok(id)
    }

    fn named(&mut self, name: &'a [u8]) -> u32 {
        let taken = self.taken.get_or_insert_with(|| taken_numbers(self.text, self.stated_bound));
        *self.named.entry(name).or_insert_with(|| {
            let mut later = (self.last_named..u32::MAX).map(|id| id + 1);
            self.last_named = later.find(|id| !taken.contains(id)).unwrap_or(u32::MAX);
            self.last_named
        })
    }
}

/// The numeric ids of `text`, and the raw words below `bound`, since those can be ids too.
fn taken_numbers(text: &[u8], bound: u32) -> HashSet<u32> {
    let (mut lexer, mut taken, mut is_unknown) = (Lexer::new(text), HashSet::new(), false);
    while !lexer.peek().is_end() {
        let token = lexer.take();
        // Only `OpUnknown(opcode, count)` has a bracket, and its words follow up to the next opcode.
        is_unknown = token.text == b")" || (is_unknown && !token.is_opcode());
        taken.extend(match token.text {
            [b'%', digits @ ..] => parse_id(digits),
            [b'!', digits @ ..] => parse_id(digits).filter(|&id| id < bound),
            digits => parse_id(digits).filter(|&id| is_unknown && id < bound),
        });
    }
    taken
}
