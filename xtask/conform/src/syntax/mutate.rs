//! Random bits for one opcode of one encoding. Only the layout of the fields is taken from the grammar.

use fastrand::Rng;
use isakit_grammar::amd::{Encoding, Field, Test};

use super::llvm::Window;

/// The bits of the inline floating-point constants in each type, and their neighbours at the edges.
const NOTABLE_LITERALS: [u32; 16] = [
    0x3f80_0000,
    0xbf00_0000,
    0x3e22_f983,
    0x3ff0_0000,
    0x3fc4_5f30,
    0x8000_0000,
    0x3c00_3c00,
    0x3c00,
    0xc400,
    0x3118,
    0x3f80,
    0x3e22,
    0xffff,
    0xfff0,
    0x1_0000,
    0xffff_8000,
];

/// Operand codes of each sort, each with a literal.
const SOURCES: [(u32, u32); 12] = [
    (8, 0),
    (124, 0),
    (125, 0),
    (126, 0),
    (193, 0),
    (235, 0),
    (242, 0),
    (255, 0x3c00),
    (255, 0x3f80),
    (255, 0x3f80_0000),
    (255, 0x1234_5678),
    (264, 0),
];

/// Literals of 64 bits, on each side of the edges where one of 32 bits would do.
const LONG_LITERALS: [u64; 6] =
    [1, 0x8000_0000, 0x1_2345_6789, 0x4059_0000_0000_0000, 0x3ff1_9999_9999_999a, 0xffff_ffff_ffff_ffef];

/// The offsets of a value's bits, lowest first.
type Place = Vec<u32>;

fn place(field: &Field) -> Place {
    field.pieces.iter().flat_map(|piece| piece.stored()).collect()
}

fn store(window: &mut Window, place: &[u32], value: u32) {
    for (&offset, bit) in place.iter().zip(0..u32::BITS) {
        let byte = &mut window[offset as usize / 8];
        *byte = *byte & !(1 << (offset % 8)) | ((value >> bit & 1) as u8) << (offset % 8);
    }
}

fn load(window: &Window, place: &[u32]) -> u32 {
    place
        .iter()
        .rev()
        .fold(0, |value, &bit| value << 1 | u32::from(window[bit as usize / 8] >> (bit % 8) & 1))
}

/// A field, and the value with which it selects a literal of some bits.
struct Selector {
    place: Place,
    value: u32,
    bits: u32,
}

/// What can vary in an encoding.
pub struct Layout {
    /// Its identifier and its condition.
    start: Window,
    /// The bits that no mutation changes.
    fixed: Window,
    /// Its opcode fields, end to end.
    opcodes: Place,
    fields: Vec<Place>,
    reserved: Vec<u32>,
    /// The two dwords after it.
    literal: Place,
    selectors: Vec<Selector>,
}

impl Layout {
    pub fn new(encoding: &Encoding) -> Self {
        let named = |name: &String| encoding.field(name).map(place).unwrap_or_default();
        let mut start = Window::default();
        encoding.identifier.iter().for_each(|(name, &value)| store(&mut start, &named(name), value));
        let mut fixed: Vec<_> = encoding.identifier.keys().chain(&encoding.opcode_fields).collect();
        for constraint in &encoding.condition {
            if let Test::OneOf(values) = &constraint.test {
                store(&mut start, &named(&constraint.field), values[0]);
                fixed.push(&constraint.field);
            }
        }
        let mut fields: Vec<_> =
            encoding.fields.iter().filter(|field| !fixed.contains(&&field.name)).map(place).collect();
        // Where a condition allows several values, such as the two markers of DPP8, these are the bits in
        // which they differ.
        for constraint in &encoding.condition {
            if matches!(&constraint.test, Test::OneOf(values) if values.len() > 1) {
                fields.push(named(&constraint.field).into_iter().take(2).collect());
            }
        }
        let used: Vec<_> = encoding.fields.iter().flat_map(place).collect();
        let mut fixed = Window::default();
        used.iter().for_each(|&bit| store(&mut fixed, &[bit], 1));
        fields.iter().for_each(|field| store(&mut fixed, field, 0));
        let selectors = encoding.literals.iter().flat_map(|literal| {
            let (value, bits) = (literal.selector, literal.bits);
            literal.fields.iter().map(move |name| Selector { place: named(name), value, bits })
        });
        Self {
            selectors: selectors.collect(),
            start,
            fixed,
            opcodes: encoding.opcode_fields.iter().flat_map(named).collect(),
            fields,
            reserved: (0..encoding.bits).filter(|bit| !used.contains(bit)).collect(),
            literal: (encoding.bits..encoding.bits + 64).collect(),
        }
    }

    /// How many values its opcode fields have together.
    pub fn opcode_count(&self) -> u32 {
        1 << self.opcodes.len()
    }

    /// Its length without a literal.
    pub fn bytes(&self) -> usize {
        self.literal[0] as usize / 8
    }

    fn long_selectors(&self) -> impl Iterator<Item = &Selector> {
        self.selectors.iter().filter(|selector| selector.bits == 64)
    }

    /// Whether `text` has a 64-bit literal that AMD's encodings do not allow: in an encoding without one, or
    /// beside one of 32 bits. LLVM takes both.
    pub fn has_impossible_literal(&self, window: &Window, text: &str) -> bool {
        let selected = self.selectors.iter().filter(|it| load(window, &it.place) == it.value);
        let sizes = selected.fold(0, |sizes, selector| sizes | selector.bits);
        sizes == 32 | 64 || (text.contains("lit64(") && self.long_selectors().next().is_none())
    }

    fn store_literal(&self, window: &mut Window, value: u64) {
        store(window, &self.literal, value as u32);
        store(window, &self.literal[32..], (value >> 32) as u32);
    }

    fn random_literal(&self, rng: &mut Rng) -> u64 {
        let low = u64::from(literal(rng));
        if self.long_selectors().next().is_none() {
            return low;
        }
        match rng.u32(..4) {
            0 => low,
            1 => (low << 32) | (u64::from(rng.bool()) * u64::from(literal(rng))),
            2 => low as i32 as u64,
            _ => rng.u64(..) << 32 | low,
        }
    }

    pub fn with_opcode(&self, mut window: Window, opcode: u32) -> Window {
        store(&mut window, &self.opcodes, opcode);
        window
    }

    /// Whether `window` is `opcode` in this encoding.
    pub fn holds(&self, window: &Window, opcode: u32) -> bool {
        let ours = self.with_opcode(self.start, opcode);
        (0..ours.len()).all(|byte| (ours[byte] ^ window[byte]) & self.fixed[byte] == 0)
    }

    /// A first try at `opcode`. Most fields are 0, since LLVM requires 0 in the fields that an opcode does
    /// not use.
    pub fn fresh(&self, opcode: u32, rng: &mut Rng) -> Window {
        let mut window = self.with_opcode(self.start, opcode);
        let odds = rng.u32(..6);
        for field in &self.fields {
            let ones = u32::MAX >> (32 - field.len().clamp(1, 32));
            let value = match rng.u32(..8) {
                _ if field.len() == 9 && rng.u32(..6) < odds => 256 + 16 * rng.u32(..8),
                chance if chance >= odds || (field.len() < 4 && rng.bool()) => 0,
                _ if rng.u32(..3) == 0 => ones - if field.len() == 7 { rng.u32(..4) } else { 0 },
                _ => value(field.len(), rng),
            };
            store(&mut window, field, value);
        }
        self.store_literal(&mut window, self.random_literal(rng));
        window
    }

    /// `window` with a vector register in every source that it leaves at 0, as matrix instructions need.
    pub fn with_vector_sources(&self, mut window: Window) -> Window {
        for field in self.fields.iter().filter(|field| field.len() == 9) {
            if load(&window, field) == 0 {
                store(&mut window, field, 256);
            }
        }
        window
    }

    /// `window` with every value of every two fields of three or four bits, such as an image's DIM and DMASK.
    pub fn combinations(&self, window: Window) -> Vec<Window> {
        let small: Vec<_> = self.fields.iter().filter(|field| (3..=4).contains(&field.len())).collect();
        let mut all = Vec::new();
        for (position, first) in small.iter().enumerate() {
            for place in small[..position].iter().map(|second| [&first[..], second].concat()) {
                all.extend((0..1 << place.len()).map(|value| {
                    let mut combination = window;
                    store(&mut combination, &place, value);
                    combination
                }));
            }
        }
        all
    }

    /// `window` with each bit of each modifier flipped, and with each sort of source in each wide field.
    pub fn variants(&self, window: Window) -> Vec<Window> {
        let mut all = Vec::new();
        for field in &self.fields {
            let flipped = field.iter().filter(|_| field.len() <= 4).map(|&bit| {
                let mut variant = window;
                variant[bit as usize / 8] ^= 1 << (bit % 8);
                variant
            });
            all.extend(flipped);
            let sources =
                SOURCES.iter().filter(|(code, _)| (7..=9).contains(&field.len()) && code >> field.len() == 0);
            all.extend(sources.map(|&(code, literal)| {
                let mut variant = window;
                store(&mut variant, field, code);
                store(&mut variant, &self.literal, literal);
                variant
            }));
        }
        for selector in self.long_selectors() {
            all.extend(LONG_LITERALS.map(|literal| {
                let mut variant = window;
                store(&mut variant, &selector.place, selector.value);
                self.store_literal(&mut variant, literal);
                variant
            }));
        }
        all
    }

    /// `window` with a few fields changed.
    pub fn mutant(&self, mut window: Window, rng: &mut Rng) -> Window {
        for _ in 0..rng.usize(1..=2 + self.fields.len() / 4) {
            let Some(field) = rng.choice(&self.fields) else { break };
            store(&mut window, field, value(field.len(), rng));
        }
        if let Some(&bit) = rng.choice(&self.reserved).filter(|_| rng.u32(..16) == 0) {
            store(&mut window, &[bit], 1);
        }
        self.store_literal(&mut window, self.random_literal(rng));
        window
    }
}

/// A value of `width` bits, biased toward those that are likely to be valid or special.
fn value(width: usize, rng: &mut Rng) -> u32 {
    let any = rng.u32(..);
    match (width, rng.u32(..12)) {
        (..5, _) | (_, 0..2) => any,
        (_, 2) => 0,
        (9, 3..6) => 256 | any & !(rng.u32(..2) * 3),
        (5..=9, 3..7) => any & !3,
        (7..=9, 7) => rng.u32(100..128),
        (8..=9, 8) => rng.u32(232..256),
        (8..=9, 9) => 255,
        (9, 10) => rng.u32(256..324),
        (10.., 3..5) => any & rng.u32(..) & rng.u32(..),
        (10.., 5..7) => any | rng.u32(..) | rng.u32(..),
        (10.., 7..10) => any >> rng.u32(16..32),
        _ => any & 127,
    }
}

fn literal(rng: &mut Rng) -> u32 {
    match rng.u32(..8) {
        0 => rng.i32(-20..70) as u32,
        1 => NOTABLE_LITERALS[rng.usize(..NOTABLE_LITERALS.len())],
        2..5 => rng.u32(..0x1_0000),
        _ => rng.u32(..),
    }
}
