//! Runs a format to parse an instruction.

use core::ops::Range;

use super::cursor::{Cursor, is_word};
use super::error::{Cause, ParseError};
use super::link;
use super::parse::{Fixup, FixupKind, Mnemonic, Parsed, SECOND_HALF};
use super::rules::{Note, Notes};
use super::tables::{Format, NONE, Node, Op, Piece, Tables, Test, class};
use super::words::Words;
use crate::amd::{Architecture, WaveSize};

/// The parser's state, which is restored when an alternative fails.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct State {
    pub words: Words,
    /// A mask of the bits that the text has set so far. Later text must not contradict them.
    pub given: Words,
    pub notes: usize,
    pub literal_dwords: u8,
    /// The message of the first `demand` that the text fails, as an index into the strings.
    pub unmet: Option<u16>,
    pub fixup: Option<(FixupKind, usize, usize)>,
}

pub(super) struct Matcher<'m> {
    pub architecture: &'static Architecture,
    pub tables: &'static Tables,
    pub wave_size: WaveSize,
    /// The index of the dword where the literal starts.
    pub literal: usize,
    pub symbols: &'m dyn Fn(&str) -> Option<i64>,
    pub cursor: Cursor<'m>,
    pub state: State,
    pub notes: Notes,
    /// Whether the text leaves out the lane masks that a short form implies.
    pub omits_implied: bool,
    after_mnemonic: usize,
    /// Where the last element that had text began.
    element: usize,
    /// The failure that got furthest into the text, and how far it got.
    furthest: Option<(usize, ParseError)>,
    is_rejected: bool,
    /// Whether the form is a plain short or long one. Its errors are preferred, because they are more helpful
    /// than those of a DPP form.
    is_plain: bool,
}

impl<'m> Matcher<'m> {
    pub fn new(
        architecture: &'static Architecture,
        wave_size: WaveSize,
        cursor: Cursor<'m>,
        symbols: &'m dyn Fn(&str) -> Option<i64>,
    ) -> Self {
        Self {
            architecture,
            tables: &architecture.syntax,
            wave_size,
            literal: 0,
            symbols,
            cursor,
            state: State::default(),
            notes: Notes::default(),
            omits_implied: false,
            after_mnemonic: cursor.position,
            element: cursor.position,
            furthest: None,
            is_rejected: false,
            is_plain: true,
        }
    }

    /// Reads all that follows the mnemonic as the operands and modifiers of `form`.
    pub fn instruction(&mut self, form: usize, format: &Format) -> Option<Parsed> {
        (self.state, self.cursor.position, self.is_rejected) = (State::default(), self.after_mnemonic, false);
        (self.element, self.is_plain) = (self.after_mnemonic, format.rank <= 1);
        self.literal = usize::from(format.dwords % 8);
        self.state.words = Words::from_low(self.tables.test(format.defaults).value);
        self.half(form, format)?;
        if !self.cursor.is_at_end() && !self.is_at_last_comma() {
            return self.unexpected(Cause::Trailing);
        }
        let instruction = self.check(form, format).filter(|_| !self.is_rejected)?;
        Some(Parsed {
            instruction,
            fixup: self.state.fixup.map(|(kind, start, end)| Fixup { kind, span: start..end }),
        })
    }

    /// Whether only a comma is left. LLVM accepts a trailing comma after any operand or modifier.
    fn is_at_last_comma(&self) -> bool {
        let (before, rest) = self.cursor.text.split_at(self.cursor.position);
        rest.trim_ascii_end() == "," && before.trim_ascii_end().len() > self.after_mnemonic
    }

    fn half(&mut self, form: usize, format: &Format) -> Option<()> {
        self.state.words.set(self.tables, format.opcode, link::opcode(self.architecture, form));
        self.run_other(self.tables.node(format.body))
    }

    /// The error to report when no form accepts the text.
    pub fn error(&self) -> ParseError {
        let error = self.furthest.map_or(ParseError::new(0..0, Cause::Trailing), |(_, error)| error);
        let is_about_a_name = matches!(
            error.cause,
            Cause::Trailing | Cause::UnknownName | Cause::Undefined | Cause::NoRegister | Cause::Expected(_)
        );
        if !is_about_a_name {
            return error;
        }
        let words = self.tables.strings.iter().flat_map(|text| text.text.split(|c: char| !is_word(c as u8)));
        let mut cursor = Cursor { position: error.start, ..self.cursor };
        let word = cursor.take(is_word);
        let narrowed = ParseError { end: cursor.position, ..error }.suggesting(word, words);
        if narrowed.suggestion.is_some() { narrowed } else { error }
    }

    /// Records a failure. `reach` ranks it by how far parsing got, in units of half a byte of text.
    #[inline]
    pub fn record<T>(&mut self, reach: usize, error: ParseError) -> Option<T> {
        if self.furthest.is_none_or(|(furthest, _)| reach > furthest || (reach == furthest && self.is_plain))
            && !self.omits_implied
        {
            self.furthest = Some((reach, error));
        }
        None
    }

    /// Fails because the next token is not what the format has here.
    pub fn unexpected<T>(&mut self, cause: Cause) -> Option<T> {
        let span = self.cursor.token();
        self.record(2 * span.start, ParseError::new(span, cause))
    }

    /// Fails because what was just read, from `start`, cannot stand here.
    pub fn invalid<T>(&mut self, start: usize, cause: Cause) -> Option<T> {
        self.invalid_at(start..self.cursor.position, cause)
    }

    fn invalid_at<T>(&mut self, span: Range<usize>, cause: Cause) -> Option<T> {
        self.record((2 * span.end).saturating_sub(1), ParseError::new(span, cause))
    }

    #[inline(always)]
    fn run(&mut self, node: Node) -> Option<()> {
        if node.0 != Op::Operand {
            return self.run_other(node);
        }
        let operand = &self.tables.operands[usize::from(node.1)];
        if self.omits_implied && operand.bits == NONE && operand.accepts & class::SCALAR != 0 {
            return self.implied(operand);
        }
        if node.2 > 0 {
            self.separator()?;
        }
        self.operand(operand)
    }

    /// Moves over the separator before an operand or a modifier. LLVM accepts either a comma or only blanks.
    #[inline]
    fn separator(&mut self) -> Option<()> {
        if self.cursor.position != self.after_mnemonic && self.cursor.rest().starts_with(b", ") {
            self.cursor.position += 2;
            return Some(());
        }
        if self.cursor.position != self.after_mnemonic && self.cursor.eat(b',') {
            return Some(());
        }
        let is_glued = matches!(self.cursor.byte(), b'.' | b'+')
            && !self.cursor.text[..self.cursor.position].ends_with([' ', '\t']);
        if self.cursor.is_inside_word() || is_glued {
            return self.unexpected(Cause::Trailing);
        }
        if self.cursor.is_at_end() { self.unexpected(Cause::Plain("too few operands")) } else { Some(()) }
    }

    fn literal_text(&mut self, literal: &'static str) -> Option<()> {
        let rest = literal.strip_prefix(", ").or_else(|| literal.strip_prefix(' '));
        if rest.is_some() {
            self.separator()?;
        }
        let rest = rest.unwrap_or(literal);
        self.element = self.cursor.position;
        // A number can follow a name, as in `attr0`, but `off` is no part of `offset`.
        let ends_in_letter = rest.ends_with(|last: char| last.is_ascii_alphabetic());
        if self.cursor.eat_literal(rest) && !(ends_in_letter && self.cursor.byte().is_ascii_alphabetic()) {
            return Some(());
        }
        self.unexpected(Cause::Expected(rest))
    }

    fn sequence(&mut self, sequence: Node) -> Option<()> {
        for &child in self.tables.children(sequence) {
            match self.tables.node(child) {
                Node(Op::List, ..) if self.cursor.rest().is_empty() => {}
                node => self.run(node)?,
            }
        }
        Some(())
    }

    fn run_other(&mut self, node: Node) -> Option<()> {
        let (tables, Node(op, first, second)) = (self.tables, node);
        match op {
            Op::Sequence => self.sequence(node),
            Op::Choice => {
                tables.children(node).iter().find_map(|&child| self.attempt(tables.node(child), false))
            }
            Op::List | Op::NonEmptyList => self.list(node),
            Op::Text => self.literal_text(tables.string(first)),
            Op::Operand => self.run(node),
            Op::Is => self.give_test(tables.test(first)),
            Op::IsNot | Op::Msbs => Some(()),
            Op::Among
                if second
                    .checked_shr(self.state.words.get(tables, first))
                    .is_some_and(|bits| bits & 1 == 1) =>
            {
                Some(())
            }
            Op::Among => {
                self.element = self.after_mnemonic;
                None
            }
            Op::Wave if self.wave_size.lanes() == u32::from(first) => Some(()),
            Op::Wave => self.unexpected(Cause::Plain("this is not possible at this wave size")),
            Op::Names => self.name(first, second),
            Op::Width => {
                let span = self.cursor.token();
                self.note(
                    Note::Width { position: first as u8, dwords: second as u8, more: (second >> 8) as u8 },
                    span,
                )
            }
            Op::ScalarRead => self.note(Note::Scalar { code: first, dwords: second as u8 }, 0..0),
            Op::Bank => self.bank(&tables.operands[usize::from(first)], second),
            Op::Paired => self.second_half(),
            Op::Reject => {
                self.is_rejected = true;
                let mut start = Cursor { position: self.element, ..self.cursor };
                start.peek();
                let span = start.position.min(self.cursor.position)..self.cursor.position;
                self.record(usize::MAX, ParseError::new(span, Cause::Plain(tables.string(first))))
            }
            Op::Decimal
            | Op::Digits
            | Op::PlusOne
            | Op::Signed
            | Op::Hex
            | Op::SignedHex
            | Op::Small
            | Op::Branch => self.number(node),
            Op::Values => self.listed_value(first, second),
            Op::Symbolic => self.symbolic_value(first, second),
            Op::Ignored => self.ignored_value(second.into()),
            Op::Given => {
                (self.state.given.get(tables, first) != Words::default().get(tables, first)).then_some(())
            }
            Op::Apart => self.are_apart(first, second as u16).then_some(()),
            Op::Peek => {
                let saved = (self.state, self.cursor.position);
                let result = self.run(tables.node(first));
                (self.state, self.cursor.position) = saved;
                result
            }
            Op::Demand => {
                // Record the failure and go on, because a later error, such as a misspelt modifier, is more
                // helpful.
                if self.run(tables.node(first)).is_none() && self.state.unmet.is_none() {
                    self.state.unmet = Some(second as u16);
                }
                Some(())
            }
        }
    }

    /// Sets the bits so that the test holds. Fails if the text has already set them to something else.
    fn give_test(&mut self, Test { mask, value }: Test) -> Option<()> {
        let changed = (self.state.words.low() ^ value) & mask;
        (changed & self.state.given.low() == 0).then(|| {
            self.state.words = self.state.words.zip(Words::from_low(changed), |ours, changed| ours ^ changed);
            self.state.given.mark_low(mask);
        })
    }

    /// Reads `node`, and backtracks if that fails. A clause must consume some text, and end at a word
    /// boundary.
    fn attempt(&mut self, node: Node, is_clause: bool) -> Option<()> {
        let (state, position) = (self.state, self.cursor.position);
        let is_whole =
            |cursor: Cursor<'_>| !is_clause || (cursor.position > position && !cursor.is_inside_word());
        let result = self.run(node).filter(|()| is_whole(self.cursor));
        if result.is_none() {
            (self.state, self.cursor.position) = (state, position);
        }
        result
    }

    /// Whether `node` is known not to begin with `byte`, which is in lower case.
    #[inline]
    fn cannot_begin_with(&self, node: Node, byte: u8) -> bool {
        let parts = if node.0 == Op::Sequence { self.tables.children(node) } else { &[] };
        let mut parts = parts.iter().map(|&part| self.tables.node(part));
        match parts.find(|part| !matches!(part.0, Op::Is | Op::IsNot)) {
            Some(Node(Op::Text, literal, _)) => self
                .tables
                .string(literal)
                .bytes()
                .next()
                .is_some_and(|first| is_word(first) && first | 0x20 != byte),
            _ => false,
        }
    }

    fn list(&mut self, list: Node) -> Option<()> {
        let ((_, separator, clauses), mut seen) = (self.tables.list(list), 0u32);
        let mark = self.tables.string(separator).trim_ascii().bytes().next();
        loop {
            let before = self.cursor.position;
            if self.cursor.is_inside_word() {
                return self.unexpected(Cause::Trailing);
            }
            let can_go_on = match mark {
                Some(mark) => seen == 0 || self.cursor.eat(mark),
                None if before == self.after_mnemonic => true,
                None => {
                    let _ = self.cursor.eat(b',')
                        || (seen != 0 && list.0 == Op::NonEmptyList && self.cursor.eat(b'&'));
                    true
                }
            };
            let next = if can_go_on { self.cursor.peek() } else { 0 };
            let found = (0..clauses.len()).take_while(|_| next != 0).find(|&clause| {
                let node = self.tables.node(clauses[clause]);
                seen >> clause & 1 == 0
                    && !self.cannot_begin_with(node, next | 0x20)
                    && self.attempt(node, true).is_some()
            });
            let Some(clause) = found else {
                // A list of counters is the instruction's only operand, so a separator must be followed by
                // another counter.
                if list.0 == Op::NonEmptyList
                    && next == 0
                    && !self.cursor.text[before..self.cursor.position].trim().is_empty()
                {
                    return self.unexpected(Cause::Plain("expected one more"));
                }
                self.cursor.position = before;
                return (seen != 0 || list.0 == Op::List).then_some(());
            };
            seen |= 1 << clause;
        }
    }

    fn second_half(&mut self) -> Option<()> {
        let mnemonic = match Mnemonic::read(self.architecture, &mut self.cursor) {
            Ok(mnemonic) => mnemonic,
            Err(error) => return self.record(2 * error.end, error),
        };
        // The two encodings of a dual issue differ in length, so the length picks the second half's form.
        let mut halves = mnemonic.forms().filter(|(_, format)| format.rank == SECOND_HALF).peekable();
        let (reach, cause) = match halves.peek() {
            Some(_) => (2 * self.cursor.position, "no encoding has room for this pair"),
            None => (usize::MAX, "this cannot be the second half of a dual issue"),
        };
        match halves.find(|(_, format)| usize::from(format.dwords) == self.literal) {
            Some((form, format)) => self.half(form, format),
            None => self.record(reach, mnemonic.error(Cause::Plain(cause))),
        }
    }

    /// Stores a piece of `value`. Returns false if the text has already set those bits to something else.
    #[inline]
    pub fn give_piece(&mut self, piece: Piece, value: u32) -> bool {
        let agrees =
            self.state.words.store(piece, value) & self.state.given.0[usize::from(piece.dword % 8)] == 0;
        self.state.given.mark(piece);
        agrees
    }

    #[inline]
    pub fn give(&mut self, bits: u16, value: u32) -> bool {
        let mut agrees = true;
        self.tables.each_piece(bits, |piece| agrees &= self.give_piece(piece, value));
        agrees
    }

    pub fn give_or_fail(&mut self, bits: u16, value: u32, start: usize) -> Option<()> {
        if self.give(bits, value) { Some(()) } else { self.conflict(start) }
    }

    pub fn conflict(&mut self, start: usize) -> Option<()> {
        self.invalid(
            start,
            Cause::Plain("this contradicts an earlier operand or modifier, with which it shares bits"),
        )
    }
}
