//! Runs a format to print an instruction.

use core::fmt;

use super::Line;
use super::link::{self, Instruction, Template};
use super::tables::{
    ACCUMULATOR, FIRST_VECTOR, HIGH_HALF, NO_BIT, NONE, Node, Op, Operand, Source, Tables, Type, class, flag,
};
use super::words::{LITERAL, WAVE64_BIT, Words, signed};

/// The smallest negative number that `custom<Small>` prints in decimal: that of the inline constants.
const SMALLEST_DECIMAL: i32 = -16;

impl Line {
    /// Prints `instruction` as LLVM does, and tells whether the text is faithful: whether it says
    /// all of the instruction's bits.
    ///
    /// If it is not, a listing should give the bytes as data. The line then holds the text without the
    /// stray bits, which makes a good comment, or nothing when an operand or a modifier has no spelling.
    pub fn print(&mut self, instruction: &Instruction) -> bool {
        (self.length, self.target) = (0, None);
        let words = link::words(instruction);
        let mut printer = Printer {
            line: self,
            tables: link::tables(link::architecture(instruction)),
            instruction,
            words,
            defaults: Words::default(),
            said: Words::default(),
            is_rejected: false,
        };
        let has_text = printer.instruction(instruction) && !printer.is_rejected;
        let stray = words.zip(printer.defaults, |ours, default| ours ^ default).zip(printer.said, |a, b| a & !b);
        if !has_text || self.overflows() {
            (self.length, self.target) = (0, None);
            return false;
        }
        stray == Words::default()
    }
}

/// LLVM's text. Without any, the dwords of the instruction as `.long` directive.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = Line::new();
        if !line.print(self) && line.length == 0 {
            let (dwords, count) = link::dwords(self);
            for (position, dword) in dwords.0[..count].iter().enumerate() {
                line.text(if position == 0 { ".long 0x" } else { ", 0x" });
                (0..8).rev().for_each(|digit| line.byte(b"0123456789abcdef"[(dword >> (4 * digit) & 15) as usize]));
            }
        }
        f.pad(line.as_str())
    }
}

struct Printer<'p> {
    line: &'p mut Line,
    tables: &'static Tables,
    instruction: &'p Instruction,
    words: Words,
    /// What the bits are when the text says nothing of them.
    defaults: Words,
    /// The bits that the text so far determines.
    said: Words,
    is_rejected: bool,
}

impl Printer<'_> {
    fn instruction(&mut self, half: &Instruction) -> bool {
        let Template { form, name, words } = link::template_of(half);
        let Some(format) = self.tables.format(form) else { return false };
        self.defaults = self.defaults.zip(words, |first, second| first | second);
        self.line.text(if format.mnemonic == NONE { name } else { self.tables.string(format.mnemonic) });
        if format.shows_suffix {
            self.line.text(self.tables.string(format.suffix));
        }
        self.run(self.tables.node(format.body))
    }

    /// Prints `node`. If it does not fit the instruction, the caller takes back what was printed.
    #[inline(always)]
    fn run(&mut self, node: Node) -> bool {
        match node.0 {
            Op::Text => self.line.text(self.tables.string(node.1)),
            Op::Operand => return self.operand(&self.tables.operands[usize::from(node.1)]),
            _ => return self.run_other(node),
        }
        true
    }

    fn run_other(&mut self, node: Node) -> bool {
        let (tables, Node(op, first, second)) = (self.tables, node);
        match op {
            Op::Sequence => return tables.children(node).iter().all(|&child| self.run(tables.node(child))),
            Op::Choice => return tables.children(node).iter().any(|&child| self.attempt("", child)),
            Op::List | Op::NonEmptyList => {
                let (mut before, start) = (" ", self.line.length);
                for &child in tables.children(node) {
                    if self.attempt(before, child) {
                        before = tables.string((second >> 16) as u16);
                    }
                }
                return op == Op::List || self.line.length > start;
            }
            Op::Text | Op::Operand => return self.run(node),
            Op::Is => return self.say(first) == second,
            Op::IsNot | Op::Changed => return !self.is_ruled_out(node),
            Op::Width => return link::width(self.instruction, first.into()) == second,
            Op::Paired => return link::paired(self.instruction).is_some_and(|half| self.instruction(&half)),
            Op::Names => {
                let value = self.say(first);
                let Some(name) = tables.names(second).iter().find(|name| name.0 == value) else { return false };
                self.line.text(tables.string(name.1));
            }
            Op::Default => self.defaults.set(tables, first, second),
            Op::Reject => self.is_rejected = true,
            Op::Bank | Op::ScalarRead => {}
            Op::Decimal | Op::Digits | Op::PlusOne | Op::Signed | Op::Hex | Op::SignedHex | Op::Small | Op::Branch => {
                self.number(node);
            }
        }
        true
    }

    /// Whether `node` is a test that fails.
    #[inline(always)]
    fn is_ruled_out(&self, Node(op, first, second): Node) -> bool {
        match op {
            Op::Changed => (self.words.0[usize::from(first % 8)] ^ self.defaults.0[usize::from(first % 8)]) & second == 0,
            Op::Is => self.words.get(self.tables, first) != second,
            Op::IsNot => self.words.get(self.tables, first) == second,
            _ => false,
        }
    }

    /// Prints `before` and `node`, or nothing at all.
    #[inline(always)]
    fn attempt(&mut self, before: &str, node: u16) -> bool {
        let node = self.tables.node(node);
        // Most attempts are modifiers that are absent, which their first test shows.
        let opening = self.tables.children.get(usize::from(node.1)).filter(|_| node.0 == Op::Sequence && node.2 > 0);
        if opening.is_some_and(|&opening| self.is_ruled_out(self.tables.node(opening))) {
            return false;
        }
        let saved = (self.line.length, self.said);
        self.line.text(before);
        let fits = self.run_other(node);
        if !fits {
            (self.line.length, self.said) = saved;
        }
        fits
    }

    /// The value of `bits`, which the text is about to determine.
    #[inline]
    fn say(&mut self, bits: u16) -> u32 {
        let mut value = 0;
        self.tables.each_piece(bits, |piece| {
            value |= self.words.piece(piece);
            self.said.mark(piece);
        });
        value
    }

    #[inline]
    fn say_bit(&mut self, bit: u8) -> bool {
        bit != NO_BIT && {
            self.said.set_bit(bit);
            self.words.bit(bit)
        }
    }

    fn number(&mut self, Node(op, bits, largest_decimal): Node) {
        let mut value = self.say(bits);
        match op {
            Op::Signed | Op::SignedHex => value = self.line.sign(signed(value, self.tables.value_mask(bits))),
            Op::Small if (SMALLEST_DECIMAL..0).contains(&(value as i32)) => value = self.line.sign(value as i32),
            Op::PlusOne => value = value.wrapping_add(1),
            Op::Branch => self.line.target = Some(self.line.length),
            _ => {}
        }
        if matches!(op, Op::Hex | Op::SignedHex) || (op == Op::Small && value > largest_decimal) {
            self.line.hex(value);
        } else {
            self.line.decimal(value);
        }
    }

    fn operand(&mut self, operand: &Operand) -> bool {
        let dwords = match operand.dwords[usize::from(self.words.bit(WAVE64_BIT))] {
            0 => link::width(self.instruction, operand.position.into()),
            dwords => dwords.into(),
        };
        let mut code = u32::from(operand.base) | if operand.bits == NONE { 0 } else { self.say(operand.bits) };
        if code & FIRST_VECTOR == 0 {
            // An accumulator bit that a constant shares with other operands is theirs.
            code %= ACCUMULATOR;
        } else if operand.accepts & class::VECTOR == 0 {
            code |= ACCUMULATOR;
        } else if operand.flags & flag::HALF_IN_NUMBER != 0 {
            code &= !HIGH_HALF;
        }
        let is_constant = code < FIRST_VECTOR && self.tables.source(code, 1).is_some_and(Source::is_number);
        let spelled_as = if is_constant { 1 + u32::from(operand.reads_as.is_long()) } else { dwords };
        let source = self.tables.source(code, spelled_as);
        let Some(source) = source.filter(|source| dwords > 0 && source.class & operand.accepts != 0) else {
            return false;
        };
        let (is_negated, is_absolute) = (self.say_bit(operand.negate), self.say_bit(operand.absolute));
        if !is_negated && !is_absolute {
            return self.source(operand, source, code, dwords);
        }
        // A minus sign before a number would be taken as a part of it.
        let (before, after) = match (is_negated, is_absolute) {
            (true, true) => ("-|", "|"),
            (true, false) if is_constant => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, _) => ("|", "|"),
        };
        self.line.text(before);
        let fits = self.source(operand, source, code, dwords);
        self.line.text(after);
        fits
    }

    #[inline]
    fn source(&mut self, operand: &Operand, source: &Source, code: u32, dwords: u32) -> bool {
        if source.class == class::LITERAL {
            self.literal(operand);
            return true;
        }
        self.line.text(self.tables.string(source.name));
        if source.count == 0 {
            return true;
        }
        let index = code - u32::from(source.code);
        if dwords > 1 && source.class != class::CONSTANT {
            self.line.byte(b'[');
            self.line.decimal(index);
            self.line.byte(b':');
            self.line.decimal(index + dwords - 1);
            self.line.byte(b']');
            return source.holds(index, dwords) && index & (source.alignment(operand, dwords) - 1) == 0;
        }
        self.line.decimal(index + u32::from(source.number));
        if operand.half != NO_BIT && source.class == class::VECTOR {
            let (shown, half) =
                if self.words.bit(operand.half) { (flag::SHOWS_HIGH, ".h") } else { (flag::SHOWS_LOW, ".l") };
            if operand.flags & shown != 0 {
                self.said.set_bit(operand.half);
                self.line.text(half);
            }
        }
        true
    }

    fn literal(&mut self, operand: &Operand) {
        let value = self.words.0[LITERAL];
        self.said.0[LITERAL] = u32::MAX;
        let can_inline = operand.accepts & class::CONSTANT != 0;
        let is_wider = operand.reads_as.is_short() && value > 0xffff;
        if can_inline && self.tables.inline(operand.reads_as, value.into()).is_some() {
            self.forced_literal(value);
        } else if is_wider && operand.reads_as == Type::I16 && i16::try_from(value as i32).is_ok() {
            let magnitude = self.line.sign(value as i32);
            self.line.decimal(magnitude);
        } else if is_wider && operand.bits != NONE {
            self.forced_literal(value);
        } else {
            self.line.hex(value);
        }
    }

    fn forced_literal(&mut self, value: u32) {
        self.line.text("lit(");
        self.line.hex(value);
        self.line.byte(b')');
    }
}

impl Source {
    fn is_number(&self) -> bool {
        self.class & (class::CONSTANT | class::LITERAL) != 0
    }
}
