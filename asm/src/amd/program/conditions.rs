//! `.if` and the related directives. A block may begin in one macro or file and end in another.

use super::State;
use super::symbols::Definition;
use super::text::{Operands, Outcome, fault, first_word};

/// An open `.if`.
pub(super) struct Condition<'a> {
    opener: &'a str,
    is_active: bool,
    /// Whether no later branch may be taken.
    is_settled: bool,
    has_else: bool,
}

/// What a condition tests. The flag is the result for which the block is assembled.
#[derive(Clone, Copy)]
enum Test {
    Number(fn(i64) -> bool),
    Defined(bool),
    Blank(bool),
    SameText(bool),
    SameStrings(bool),
}

const TESTS: &[(&str, Test)] = &[
    (".if", Test::Number(|number| number != 0)),
    (".ifne", Test::Number(|number| number != 0)),
    (".ifeq", Test::Number(|number| number == 0)),
    (".iflt", Test::Number(|number| number < 0)),
    (".ifle", Test::Number(|number| number <= 0)),
    (".ifgt", Test::Number(|number| number > 0)),
    (".ifge", Test::Number(|number| number >= 0)),
    (".ifdef", Test::Defined(true)),
    (".ifndef", Test::Defined(false)),
    (".ifnotdef", Test::Defined(false)),
    (".ifb", Test::Blank(true)),
    (".ifnb", Test::Blank(false)),
    (".ifc", Test::SameText(true)),
    (".ifnc", Test::SameText(false)),
    (".ifeqs", Test::SameStrings(true)),
    (".ifnes", Test::SameStrings(false)),
];

/// The directives that open a block.
pub(super) fn openers() -> impl Iterator<Item = &'static str> {
    TESTS.iter().map(|(name, _)| *name)
}

impl<'a> State<'a> {
    /// Handles `line` if it is a conditional directive. Returns true if it is any other line and should be
    /// assembled.
    #[inline]
    pub(super) fn conditional(&mut self, line: &'a str) -> Outcome<'a, bool> {
        let is_active = self.conditions.last().is_none_or(|condition| condition.is_active);
        if !matches!(line.as_bytes(), [b'.', b'i' | b'I' | b'e' | b'E', ..]) {
            return Ok(is_active);
        }
        let (word, rest) = first_word(line);
        let is = |name: &str| word.eq_ignore_ascii_case(name);
        let test = if rest.starts_with([':', '=']) {
            return Ok(is_active);
        } else if is(".endif") {
            return self.conditions.pop().map(|_| false).ok_or_else(|| fault(word, "no `.if` is open"));
        } else if is(".else") {
            None
        } else if is(".elseif") {
            Some(TESTS[0].1)
        } else if let Some(&(_, test)) = TESTS.iter().find(|(name, _)| is(name)) {
            let is_settled = !is_active;
            self.conditions.push(Condition { opener: word, is_active: false, is_settled, has_else: false });
            Some(test)
        } else {
            return Ok(is_active);
        };
        let condition = self.conditions.last_mut().filter(|condition| !condition.has_else);
        let condition =
            condition.ok_or_else(|| fault(word, "no `.if` is open, or it has had its `.else`"))?;
        (condition.is_active, condition.has_else) = (false, test.is_none());
        // No branch is taken unless the test is read without an error.
        if !std::mem::replace(&mut condition.is_settled, true) {
            let mut operands = Operands { rest };
            let holds = test.map_or(Ok(true), |test| self.test(test, &mut operands))?;
            if let Some(condition) = self.conditions.last_mut() {
                (condition.is_active, condition.is_settled) = (holds, holds);
            }
            operands.expect_end()?;
        }
        Ok(false)
    }

    fn test(&mut self, test: Test, operands: &mut Operands<'a>) -> Outcome<'a, bool> {
        Ok(match test {
            Test::Number(holds) => holds(self.number(operands, ..)?),
            Test::Defined(wanted) => {
                matches!(self.symbols.definition(operands.name()?), Definition::None) != wanted
            }
            Test::Blank(wanted) => operands.skip_all().is_empty() == wanted,
            Test::SameText(wanted) => {
                let first = operands.until_comma();
                operands.expect_comma()?;
                (first == operands.skip_all()) == wanted
            }
            Test::SameStrings(wanted) => {
                let first = operands.quoted()?;
                operands.expect_comma()?;
                (first == operands.quoted()?) == wanted
            }
        })
    }

    /// Fails if more than `depth` blocks are open, and closes those.
    pub(super) fn expect_closed(&mut self, depth: usize) -> Outcome<'a> {
        let open = self.conditions.get(depth).map(|condition| condition.opener);
        self.conditions.truncate(depth);
        open.map_or(Ok(()), |opener| Err(fault(opener, "this block has no `.endif`")))
    }
}
