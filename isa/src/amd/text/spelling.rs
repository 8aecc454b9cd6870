//! The text of the commonest operands, worked out at compile time so that printing one is a single copy.

use super::tables::{Source, Tables, class};

/// The codes below those of accumulators.
const CODES: usize = 512;
const LONGEST: usize = 13;

/// The text of a source operand. A class of 0 means that no text was precomputed.
#[derive(Debug, Clone, Copy)]
pub(super) struct Spelling {
    pub text: [u8; LONGEST],
    pub length: u8,
    pub class: u16,
}

impl Spelling {
    const NONE: Self = Self { text: [0; LONGEST], length: 0, class: 0 };

    const fn push(&mut self, byte: u8) {
        if (self.length as usize) < LONGEST {
            self.text[self.length as usize] = byte;
            self.length += 1;
        } else {
            self.class = 0;
        }
    }

    const fn push_number(&mut self, number: usize) {
        if number >= 10 {
            self.push_number(number / 10);
        }
        self.push(b'0' + (number % 10) as u8);
    }

    /// The text of a range of `dwords` registers that starts at `index` within `run`.
    const fn numbered(mut self, run: &Source, index: usize, dwords: usize) -> Self {
        if dwords == 1 || run.class == class::CONSTANT {
            self.push_number(index + run.number as usize);
            return self;
        }
        if index + 1 == run.count as usize || (run.class == class::SCALAR && index % 2 == 1) {
            return Self::NONE;
        }
        self.push(b'[');
        self.push_number(index);
        self.push(b':');
        self.push_number(index + 1);
        self.push(b']');
        self
    }
}

/// The spelling of each code, in an operand of one register and in one of two.
#[derive(Debug)]
pub(in crate::amd) struct Spellings([[Spelling; CODES]; 2]);

impl Spellings {
    pub const fn new(tables: &Tables) -> Self {
        Self([Self::of_width(tables, 1), Self::of_width(tables, 2)])
    }

    const fn of_width(tables: &Tables, dwords: usize) -> [Spelling; CODES] {
        // If several sources have the same code, the first one is printed. So it is stored last.
        let (mut all, mut sources) = ([Spelling::NONE; CODES], tables.sources);
        while let [earlier @ .., source] = sources {
            let (mut start, code) =
                (Spelling { class: source.class, ..Spelling::NONE }, source.code as usize);
            let mut name = tables.strings[source.name as usize].text.as_bytes();
            while let [first, rest @ ..] = name {
                start.push(*first);
                name = rest;
            }
            let mut index = 0;
            while index < source.count as usize && code + index < CODES {
                all[code + index] = start.numbered(source, index, dwords);
                index += 1;
            }
            // The text of the literal, and of a constant with a width, depends on the operand's type.
            let is_typed =
                source.class == class::LITERAL || (source.class == class::CONSTANT && source.number != 0);
            if source.count == 0
                && code < CODES
                && (is_typed || source.number == 0 || source.number as usize == dwords)
            {
                all[code] = if is_typed { Spelling::NONE } else { start };
            }
            sources = earlier;
        }
        all
    }

    #[inline(always)]
    pub(super) fn get(&self, code: u32, dwords: u32) -> Option<&Spelling> {
        self.0.get(dwords.wrapping_sub(1) as usize)?.get(code as usize)
    }
}
