//! Runs a format to print an instruction.

use core::fmt;

use super::Line;
use super::constant::fits;
use super::link;
use super::tables::{
    ACCUMULATOR, FIRST_VECTOR, HIGH_HALF, NO_BIT, NONE, Node, Op, Operand, Source, Tables, Test, Text, Type,
    class, flag,
};
use super::words::{Words, signed};
use crate::amd::Instruction;

/// The smallest negative number that `custom<Small>` prints in decimal: that of the inline constants.
const SMALLEST_DECIMAL: i32 = -16;
/// The largest inline integer. A literal up to this value is printed in decimal if its operand cannot take
/// inline constants.
const LARGEST_DECIMAL: i32 = 64;
const NOTHING: Text = Text("");
const SPACE: Text = Text(" ");

/// The high bits of vector register numbers, which `s_set_vgpr_msb` gives the instructions after it on
/// CDNA 5. The default has none, as at the start of a function.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Msbs(pub(super) u8);

impl Line {
    /// Prints `instruction` as LLVM does, and returns whether the text is faithful. A faithful text expresses
    /// all of the instruction's bits, apart from the sign extension of a 16-bit literal.
    ///
    /// If it is not faithful, a listing should give the bytes as data. The line then holds the text without
    /// the stray bits, which makes a good comment. It is empty if an operand or a modifier has no spelling.
    pub fn print(&mut self, instruction: &Instruction) -> bool {
        self.print_next(instruction, &mut Msbs::default())
    }

    /// Prints the next instruction of a listing, as [`print`](Self::print) does, and updates `msbs`.
    ///
    /// A register above `v255` gets a comment, as in `llvm-objdump`: `v0 /*v256*/`. Nothing is known of the
    /// high bits after a jump, so they then count as 0.
    #[inline]
    pub fn print_next(&mut self, instruction: &Instruction, msbs: &mut Msbs) -> bool {
        (self.length, self.target) = (0, None);
        let architecture = instruction.architecture;
        let format = architecture.syntax.forms[usize::from(instruction.form)];
        let shortcut = architecture.shortcuts.get(usize::from(format)).filter(|_| msbs.0 == 0);
        shortcut.and_then(|shortcut| shortcut.print(instruction, self)).is_some()
            || self.print_any(instruction, msbs)
    }

    #[inline(never)]
    fn print_any(&mut self, instruction: &Instruction, msbs: &mut Msbs) -> bool {
        self.length = 0;
        let tables = &instruction.architecture.syntax;
        let Some(format) = tables.format(instruction.form.into()) else { return false };
        let (words, Test { mask: opcodes, value: defaults }) =
            (Words(instruction.own_words()), tables.test(format.defaults));
        let mut printer = Printer {
            line: self,
            tables,
            instruction,
            words,
            said: Words::from_low(opcodes),
            literal: usize::from(format.dwords % 8),
            is_rejected: false,
            msbs: msbs.0,
        };
        let has_text = printer.instruction(instruction) && !printer.is_rejected;
        msbs.0 = printer.msbs;
        let changed = words.zip(Words::from_low(defaults), |ours, default| ours ^ default);
        let stray = changed.zip(printer.said, |changed, said| changed & !said);
        if !has_text || self.overflows() {
            (self.length, self.target) = (0, None);
            return false;
        }
        stray == Words::default()
    }
}

/// Prints LLVM's text. An instruction that has no text is printed as a `.long` directive.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = Line::new();
        if !line.print(self) && line.length == 0 {
            for (position, dword) in self.words().iter().enumerate() {
                line.text(if position == 0 { ".long 0x" } else { ", 0x" });
                (0..8)
                    .rev()
                    .for_each(|digit| line.byte(b"0123456789abcdef"[(dword >> (4 * digit) & 15) as usize]));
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
    /// The bits that the text so far determines.
    said: Words,
    /// The index of the dword where the literal starts.
    literal: usize,
    is_rejected: bool,
    msbs: u8,
}

impl Printer<'_> {
    #[inline(always)]
    fn instruction(&mut self, half: &Instruction) -> bool {
        let Some(format) = self.tables.format(half.form.into()) else { return false };
        match format.mnemonic {
            NONE => self.line.mnemonic(half.mnemonic()),
            mnemonic => self.line.string(self.tables.text(mnemonic)),
        }
        if format.shows_suffix {
            self.line.string(self.tables.text(format.suffix));
        }
        let body = self.tables.node(format.body);
        if body.0 == Op::Sequence { self.sequence(body) } else { self.run(body) }
    }

    #[inline(always)]
    fn sequence(&mut self, sequence: Node) -> bool {
        for &child in self.tables.children(sequence) {
            let node = self.tables.node(child);
            let fits = match node.0 {
                Op::Operand => self.operand(node),
                Op::List if self.is_quiet(node) => true,
                Op::Text => {
                    self.line.string(self.tables.text(node.1));
                    true
                }
                _ => self.run(node),
            };
            if !fits {
                return false;
            }
        }
        true
    }

    /// Prints `node`. If it does not fit the instruction, the caller takes back what was printed.
    fn run(&mut self, node: Node) -> bool {
        let (tables, Node(op, first, second)) = (self.tables, node);
        match op {
            Op::Sequence => return self.sequence(node),
            Op::Choice => return tables.children(node).iter().any(|&child| self.attempt(&NOTHING, child)),
            Op::List | Op::NonEmptyList => return self.list(node) || op == Op::List,
            Op::Text => self.line.string(tables.text(first)),
            Op::Operand => return self.operand(node),
            Op::Is => {
                self.said.mark_low(tables.test(first).mask);
                return !self.is_ruled_out(node);
            }
            Op::IsNot => return !self.is_ruled_out(node),
            Op::Wave => return self.instruction.wave_size.lanes() == u32::from(first),
            Op::Width => return link::width(self.instruction, first.into()) == second,
            Op::Paired => return self.second_half(),
            Op::Names | Op::Values => {
                let value = self.say(first);
                let Some(name) = tables.names(second).iter().find(|name| name.0 == value) else {
                    return false;
                };
                self.line.string(tables.text(name.1));
            }
            Op::Reject => self.is_rejected = true,
            Op::Msbs => self.msbs = if first == NONE { 0 } else { self.words.get(tables, first) as u8 },
            Op::Symbolic | Op::Ignored => return false,
            Op::Among | Op::Bank | Op::ScalarRead | Op::Demand | Op::Given | Op::Apart | Op::Peek => {}
            Op::Decimal
            | Op::Digits
            | Op::PlusOne
            | Op::Signed
            | Op::Hex
            | Op::SignedHex
            | Op::Small
            | Op::Branch => {
                self.number(node);
            }
        }
        true
    }

    #[inline(never)]
    fn second_half(&mut self) -> bool {
        self.instruction.paired().is_some_and(|half| self.instruction(&half))
    }

    /// Whether a single test shows that no clause of the list has anything to print.
    #[inline(always)]
    fn is_quiet(&self, list: Node) -> bool {
        let quiet = self.tables.children[usize::from(list.1)];
        self.tables.tests.get(usize::from(quiet)).is_some_and(|&test| self.words.passes(test))
    }

    /// Tells whether any clause printed.
    #[inline(always)]
    fn list(&mut self, list: Node) -> bool {
        let (_, separator, clauses) = self.tables.list(list);
        if self.is_quiet(list) {
            return false;
        }
        let mut has_printed = false;
        for &clause in clauses {
            has_printed |=
                self.attempt(if has_printed { self.tables.text(separator) } else { &SPACE }, clause);
        }
        has_printed
    }

    /// Whether `node` is a test that fails.
    #[inline(always)]
    fn is_ruled_out(&self, Node(op, test, _): Node) -> bool {
        matches!(op, Op::Is | Op::IsNot) && self.words.passes(self.tables.test(test)) != (op == Op::Is)
    }

    /// Prints `before` and `node`, or nothing at all.
    #[inline(always)]
    fn attempt(&mut self, before: &Text, node: u16) -> bool {
        let node = self.tables.node(node);
        // Most attempts are for absent modifiers, which fail their first test.
        let opening = if node.0 == Op::Sequence { self.tables.children(node).first() } else { None };
        if opening.is_some_and(|&opening| self.is_ruled_out(self.tables.node(opening))) {
            return false;
        }
        let saved = (self.line.length, self.said);
        self.line.string(before);
        let fits = self.run(node);
        if !fits {
            (self.line.length, self.said) = saved;
        }
        fits
    }

    /// Returns the value of `bits`, and marks them as expressed by the text.
    #[inline(always)]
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
            Op::Small if (SMALLEST_DECIMAL..0).contains(&(value as i32)) => {
                value = self.line.sign(value as i32)
            }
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

    #[inline(always)]
    fn operand(&mut self, Node(_, row, separator): Node) -> bool {
        let operand = &self.tables.operands[usize::from(row)];
        self.line.separator(separator);
        let dwords = match operand.dwords(self.instruction.wave_size) {
            0 => link::width(self.instruction, operand.position.into()),
            dwords => dwords,
        };
        let code = u32::from(operand.base) | if operand.bits == NONE { 0 } else { self.say(operand.bits) };
        // No instruction reaches `NO_BIT`, so that bit is 0.
        let has_signs = self.words.bit(operand.negate) | self.words.bit(operand.absolute);
        let is_odd = (operand.flags & flag::EVEN != 0) & (code % 2 == 1);
        match self.instruction.architecture.spellings.get(code, dwords) {
            Some(spelling)
                if (spelling.class & operand.accepts != 0)
                    & (operand.half == NO_BIT)
                    & (self.msbs == 0)
                    & !has_signs
                    & !is_odd =>
            {
                self.line.spelling(spelling);
                true
            }
            _ => self.any_operand(operand, code, dwords),
        }
    }

    #[inline(never)]
    fn any_operand(&mut self, operand: &Operand, mut code: u32, dwords: u32) -> bool {
        if code & FIRST_VECTOR == 0 {
            // If a constant shares an accumulator bit with other operands, the bit applies only to them.
            code %= ACCUMULATOR;
        } else if operand.accepts & class::VECTOR == 0 {
            code |= ACCUMULATOR;
        } else if operand.flags & flag::HALF_IN_NUMBER != 0 {
            code &= !HIGH_HALF;
        }
        let Some(source) = self.tables.source(code, dwords, operand.reads_as) else { return false };
        if dwords == 0 || source.class & operand.accepts == 0 {
            return false;
        }
        let (is_negated, is_absolute) = (self.say_bit(operand.negate), self.say_bit(operand.absolute));
        if !is_negated && !is_absolute {
            return self.source(operand, source, code, dwords);
        }
        // A minus sign before a number would be taken as a part of it.
        let (before, after) = match (is_negated, is_absolute) {
            (true, true) => ("-|", "|"),
            (true, false) if source.is_number() => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, _) => ("|", "|"),
        };
        self.line.text(before);
        let fits = self.source(operand, source, code, dwords);
        self.line.text(after);
        fits
    }

    #[inline(always)]
    fn source(&mut self, operand: &Operand, source: &Source, code: u32, dwords: u32) -> bool {
        if source.class == class::LITERAL {
            return self.literal(operand, source.number.max(1));
        }
        self.line.string(self.tables.text(source.name));
        if source.count == 0 {
            return true;
        }
        let index = code - u32::from(source.code);
        let fits = self.numbered(operand, source, index, dwords);
        if self.msbs != 0 && source.class == class::VECTOR {
            self.whole_number(operand, source, index, dwords);
        }
        fits
    }

    /// Adds a comment with the register's full number, including the high bits from `s_set_vgpr_msb`.
    #[cold]
    fn whole_number(&mut self, operand: &Operand, source: &Source, index: u32, dwords: u32) {
        let high = u32::from(self.msbs.checked_shr(operand.msb.into()).unwrap_or(0) & 3) << u8::BITS;
        if high != 0 && source.holds(high + index, dwords) {
            self.line.text(" /*");
            self.line.string(self.tables.text(source.name));
            self.numbered(operand, source, high + index, dwords);
            self.line.text("*/");
        }
    }

    /// Prints the number or the range that follows a register prefix.
    #[inline(always)]
    fn numbered(&mut self, operand: &Operand, source: &Source, index: u32, dwords: u32) -> bool {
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

    fn literal(&mut self, operand: &Operand, dwords: u8) -> bool {
        // Operands that select literals of both sizes have no text.
        let is_alone = usize::from(self.instruction.dwords) <= self.literal + usize::from(dwords);
        if dwords == 1 {
            self.short_literal(operand)
        } else {
            self.long_literal(operand)
        }
        operand.takes_literal(dwords) && is_alone
    }

    fn short_literal(&mut self, operand: &Operand) {
        let value = self.words.0[self.literal];
        self.said.0[self.literal] = u32::MAX;
        let is_wider = operand.reads_as.is_short() && value > 0xffff && operand.bits != NONE;
        let would_be_long =
            operand.takes_literal(2) && operand.reads_as.short_literal(value.into()).is_none();
        let is_never_inline = operand.accepts & class::CONSTANT == 0 && operand.bits != NONE;
        if is_never_inline && (SMALLEST_DECIMAL..=LARGEST_DECIMAL).contains(&(value as i32)) {
            let magnitude = self.line.sign(value as i32);
            self.line.decimal(magnitude);
        } else if self.could_inline(operand, value.into()) || would_be_long {
            self.forced_literal("lit(", value.into());
        } else if is_wider && i16::try_from(value as i32).is_ok() {
            // Compilers extend the sign, and LLVM prints only the bits that are read.
            self.line.hex(value & 0xffff);
        } else if is_wider {
            self.forced_literal("lit(", value.into());
        } else {
            self.line.hex(value);
        }
    }

    #[cold]
    fn long_literal(&mut self, operand: &Operand) {
        let [low, high] = [self.literal, (self.literal + 1) % 8].map(|dword| {
            self.said.0[dword] = u32::MAX;
            self.words.0[dword]
        });
        let (value, is_double) = (i64::from(high) << 32 | i64::from(low), operand.reads_as == Type::F64);
        // A double whose low half is 0 is printed as its high half, which would parse as a 32-bit literal.
        let is_halved = is_double && low == 0;
        let is_ambiguous = high == 0
            || (is_double && fits(value, 32))
            || self.could_inline(operand, value)
            || (is_halved && (operand.takes_literal(1) || self.could_inline(operand, high.into())));
        if is_ambiguous {
            self.forced_literal("lit64(", value as u64);
        } else {
            self.line.long_hex(if is_halved { high.into() } else { value as u64 });
        }
    }

    fn could_inline(&self, operand: &Operand, value: i64) -> bool {
        operand.accepts & class::CONSTANT != 0 && self.tables.inline(operand.reads_as, value).is_some()
    }

    fn forced_literal(&mut self, call: &str, value: u64) {
        self.line.text(call);
        self.line.long_hex(value);
        self.line.byte(b')');
    }
}
