//! Edits of a line, of the sorts that people and generators make. None of them uses our parser or our
//! formats.

use std::sync::LazyLock;

use fastrand::Rng;
use regex::Regex;

use super::seeds::{self, Seed, Vocabulary};
use super::statement::{Part, Register, Role, Statement};
use super::words::{self, entries};

/// An edit, which gives `None` if the line has nothing that it applies to.
type Mutation = fn(&mut Mutator<'_>) -> Option<()>;

/// Each mutation with its name and its weight.
const MUTATIONS: &[(&str, u32, Mutation)] = &[
    ("register", 12, |it| it.register()),
    ("width", 4, |it| it.width()),
    ("named register", 12, |it| it.replace_operand(words::NAMED_REGISTERS)),
    ("integer", 7, |it| it.replace_operand(words::INTEGERS)),
    ("bit pattern", 5, |it| it.replace_operand(words::PATTERNS)),
    ("fraction", 7, |it| it.replace_operand(words::FRACTIONS)),
    ("expression", 3, |it| it.replace_operand(words::EXPRESSIONS)),
    ("source modifier", 9, |it| it.wrap()),
    ("register spelling", 3, |it| it.respell_register()),
    ("half", 3, |it| it.half()),
    ("overlap", 4, |it| it.overlap()),
    ("operand count", 3, |it| it.drop_or_repeat(Role::Operand)),
    ("related modifier", 12, |it| it.related_modifier()),
    ("any modifier", 7, |it| it.any_modifier(words::MODIFIERS)),
    ("lane control", 2, |it| it.any_modifier(words::LANE_CONTROLS)),
    ("modifier count", 4, |it| it.drop_or_repeat(Role::Modifier)),
    ("modifier order", 2, |it| it.swap_modifiers()),
    ("modifier value", 8, |it| it.value()),
    ("list length", 3, |it| it.list_length()),
    ("negated flag", 2, |it| it.negate_flag()),
    ("name", 6, |it| it.name()),
    ("immediate", 60, |it| it.immediate()),
    ("suffix", 5, |it| it.suffix()),
    ("mnemonic", 2, |it| it.respell_mnemonic()),
    ("other architecture", 4, |it| it.foreign_line()),
    ("punctuation", 2, |it| it.punctuation()),
    ("letter case", 1, |it| it.letter_case()),
];

/// A mutated line.
pub struct Mutant {
    pub family: &'static str,
    /// The name of its last mutation.
    pub mutation: &'static str,
    pub text: String,
}

/// Applies one mutation to `seed`, or less often two or three.
pub fn mutant(seed: &Seed, vocabulary: &Vocabulary, rng: &mut Rng) -> Mutant {
    let mut it = Mutator { line: seed.statement.clone(), family: seed.family, vocabulary, rng };
    // A recorded line has many modifiers, and one that is refused with them may pass without.
    if it.rng.bool() {
        it.simplify();
    }
    let total: u32 = MUTATIONS.iter().map(|(_, weight, _)| weight).sum();
    let (mut remaining, mut mutation) = ([1, 1, 1, 1, 1, 2, 2, 3][it.rng.usize(..8)], "");
    while remaining > 0 {
        let mut draw = it.rng.u32(..total);
        let chosen = MUTATIONS
            .iter()
            .find(|(_, weight, _)| draw.checked_sub(*weight).map(|rest| draw = rest).is_none());
        if let Some((name, ..)) = chosen.filter(|(_, _, apply)| apply(&mut it).is_some()) {
            (remaining, mutation) = (remaining - 1, name);
        }
    }
    Mutant { family: it.family, mutation, text: it.line.to_string() }
}

struct Mutator<'m> {
    line: Statement,
    family: &'static str,
    vocabulary: &'m Vocabulary,
    rng: &'m mut Rng,
}

impl Mutator<'_> {
    fn pick(&mut self, role: Role) -> Option<usize> {
        self.rng.choice(self.line.all(role))
    }

    fn word(&mut self, list: &'static str) -> Option<&'static str> {
        self.rng.choice(entries(list))
    }

    /// Takes away most modifiers that are optional, the signs of operands, and at times the suffix.
    fn simplify(&mut self) {
        let is_optional = |part: &Part| {
            let names = "op_sel op_sel_hi neg_lo neg_hi clamp mul div row_mask bank_mask bound_ctrl fi offset slc dlc";
            part.role == Role::Modifier && entries(names).contains(&part.key())
        };
        self.line.0.retain(|part| !is_optional(part));
        for part in &mut self.line.0 {
            if let Some(register) = part.register().filter(|_| part.text.starts_with(['-', '|'])) {
                part.text = part.text[register.span.start..].trim_end_matches('|').to_owned();
            }
        }
        if self.rng.u32(..3) == 0 {
            self.set_suffix("");
        }
    }

    fn register(&mut self) -> Option<()> {
        let at = self.pick(Role::Operand)?;
        let count = if self.rng.u32(..8) == 0 { 2 } else { self.line.0[at].width() };
        let files = [("v", 256), ("v", 256), ("v", 128), ("s", 102), ("s", 106), ("a", 256), ("ttmp", 16)];
        let (file, size): (_, u32) = self.rng.choice(files)?;
        let first = match self.rng.u32(..6) {
            0 => size.saturating_sub(count),
            1 => (size + 1).saturating_sub(count),
            2 => self.rng.u32(..size),
            _ => self.rng.u32(..size) & !3,
        };
        let register = Register { file: file.to_owned(), first, count, span: 0..0 };
        let part = &mut self.line.0[at];
        let span = part.register().map_or(0..part.text.len(), |old| old.span);
        part.text.replace_range(span, &register.to_string());
        Some(())
    }

    /// Replaces a register of an operand by what `spell` makes of it.
    fn edit_register(&mut self, spell: impl FnOnce(Register, &mut Rng) -> Option<String>) -> Option<()> {
        let at = self.pick(Role::Operand)?;
        let register = self.line.0[at].register()?;
        let (span, text) = (register.span.clone(), spell(register, self.rng)?);
        self.line.0[at].text.replace_range(span, &text);
        Some(())
    }

    fn width(&mut self) -> Option<()> {
        self.edit_register(|old, rng| {
            let count = rng.choice([old.count + 1, old.count - 1, old.count * 2, old.count / 2, 8, 16])?;
            (count > 0).then(|| Register { count, ..old }.to_string())
        })
    }

    fn respell_register(&mut self) -> Option<()> {
        let has_lists_or_halves =
            self.line.0.iter().any(|part| part.text.starts_with('[') || part.text.contains('.'));
        self.edit_register(|Register { file, first, count, .. }, rng| {
            let last = first + count - 1;
            let list = |step| (0..count).map(|n| format!("{file}{}", first + n * step)).collect::<Vec<_>>();
            let spellings = [
                format!("{file}[{first}:{last}]"),
                format!("{file}[{first}]"),
                format!("{file} [ {first} : {last} ]"),
                format!("{file}[{first}+1-1:{last:#x}]"),
                format!("{file}[{last}:{first}]"),
                format!("{file}0{first}"),
                format!("acc[{first}:{last}]"),
                format!("[{}]", list(1).join(",")),
                format!("[{}]", list(2).join(", ")),
                format!("[{file}[{first}:{last}]]"),
            ];
            // The last three are lists, which have no halves and do not nest.
            rng.choice(&spellings[..spellings.len() - if has_lists_or_halves { 3 } else { 0 }]).cloned()
        })
    }

    fn half(&mut self) -> Option<()> {
        let (at, half) = (self.pick(Role::Operand)?, self.rng.choice(["", ".l", ".h"])?);
        let is_plain = |register: &Register| register.count == 1 && !self.line.0[at].text.contains('[');
        let end = self.line.0[at].register().filter(is_plain)?.span.end;
        let strip = |part: &mut Part| part.text = part.text.replace(".l", "").replace(".h", "");
        if half.is_empty() && self.rng.bool() {
            self.line.0.iter_mut().for_each(strip);
        } else {
            strip(&mut self.line.0[at]);
            self.line.0[at].text.insert_str(end, half);
        }
        Some(())
    }

    /// Makes an operand the same as another, or moves it onto a part of that one or into its bank.
    fn overlap(&mut self) -> Option<()> {
        let (other, at) = (self.pick(Role::Operand)?, self.pick(Role::Operand)?);
        let other = self.line.0[other].clone();
        let Some(Register { file, first, .. }) = other.register() else {
            self.line.0[at].text = other.text;
            return Some(());
        };
        self.edit_register(|old, rng| {
            Some(Register { file, first: first + rng.choice([0, 0, 2, 4])?, ..old }.to_string())
        })
    }

    fn replace_operand(&mut self, list: &'static str) -> Option<()> {
        // The first operand is usually a destination, for which few words are valid, so later operands are
        // preferred.
        let at = self.pick(Role::Operand)?.max(self.pick(Role::Operand)?);
        self.line.0[at].text = self.word(list)?.to_owned();
        Some(())
    }

    fn wrap(&mut self) -> Option<()> {
        let at = self.pick(Role::Operand)?.max(self.pick(Role::Operand)?);
        let inner = match self.rng.u32(..6) {
            0 => self.word(words::INTEGERS)?,
            1 => self.word(words::FRACTIONS)?,
            _ => &self.line.0[at].text,
        };
        self.line.0[at].text = self.rng.choice(entries(words::WRAPPERS))?.replace('#', inner);
        Some(())
    }

    fn drop_or_repeat(&mut self, role: Role) -> Option<()> {
        let at = self.pick(role)?;
        if self.rng.u32(..4) == 0 {
            self.line.0.insert(at, self.line.0[at].clone());
        } else {
            let gap = self.line.0.remove(at).gap;
            self.line
                .0
                .get_mut(at)
                .filter(|next| next.role == role)
                .into_iter()
                .for_each(|next| next.gap = gap);
        }
        Some(())
    }

    fn related_modifier(&mut self) -> Option<()> {
        let of_name = self.rng.choice(self.vocabulary.modifiers.get(self.family)?.values())?;
        let modifier = self.rng.choice(of_name)?;
        self.add(modifier);
        Some(())
    }

    fn any_modifier(&mut self, list: &'static str) -> Option<()> {
        let modifier = self.word(list)?;
        self.add(modifier);
        Some(())
    }

    fn add(&mut self, modifier: &str) {
        let is_control = |part: &Part| {
            entries(words::LANE_CONTROLS).iter().any(|control| Part::modifier(control).key() == part.key())
        };
        if is_control(&Part::modifier(modifier)) {
            self.line.0.retain(|part| !is_control(part));
        }
        self.line.add(Part::modifier(modifier));
    }

    fn swap_modifiers(&mut self) -> Option<()> {
        let (first, second) = (self.pick(Role::Modifier)?, self.pick(Role::Modifier)?);
        (first != second).then(|| self.line.0.swap(first, second))
    }

    /// Changes a number inside a modifier or a structured operand.
    fn value(&mut self) -> Option<()> {
        static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)(?:[:(\[, ]|attr|param|mrt|pos)(-?(?:0x[0-9a-f]+|\d+))\b").expect("it is valid")
        });
        let at = self.rng.usize(..self.line.0.len());
        let text = &self.line.0[at].text;
        let numbers: Vec<_> = NUMBER.captures_iter(text).filter_map(|found| found.get(1)).collect();
        let old = self.rng.choice(numbers).filter(|_| self.line.0[at].register().is_none())?;
        let (span, old) = (old.range(), old.as_str().to_owned());
        let new = match self.rng.u32(..8) {
            0 => format!("{old}+1-1"),
            1 => self.rng.choice([
                format!("({old})"),
                format!(" {old}"),
                format!("-{old}"),
                "1.0".to_owned(),
            ])?,
            2 => self.word(words::EXPRESSIONS)?.to_owned(),
            3 | 4 => self.word(words::INTEGERS)?.to_owned(),
            _ => self.rng.choice([0, 0, 1, 1, 2, 3, 4, 5, 7, 8, 15, 16, 32, 33])?.to_string(),
        };
        self.line.0[at].text.replace_range(span, &new);
        Some(())
    }

    fn list_length(&mut self) -> Option<()> {
        let at = self.rng.usize(..self.line.0.len());
        let text = &self.line.0[at].text;
        let (inner, closer) = text.split_at(text.rfind([']', ')'])?);
        let (shorter, last) = inner.rsplit_once(',')?;
        let longer = [last, "0", "1"].map(|more| format!("{inner},{more}{closer}"));
        self.line.0[at].text =
            if self.rng.bool() { format!("{shorter}{closer}") } else { self.rng.choice(longer)? };
        Some(())
    }

    fn negate_flag(&mut self) -> Option<()> {
        if self.rng.bool() {
            self.related_modifier()?;
        }
        let at = self.pick(Role::Modifier)?;
        let part = &mut self.line.0[at];
        (part.key() == part.text && !part.text.starts_with("no")).then(|| part.text.insert_str(0, "no"))
    }

    fn name(&mut self) -> Option<()> {
        let at = self.rng.usize(1..self.line.0.len().max(2));
        let text = &self.line.0.get(at)?.text;
        let old = self.rng.choice(seeds::names_in(text).collect::<Vec<_>>())?;
        let new = self.rng.choice(self.vocabulary.names.get(seeds::first_word(old))?)?;
        self.line.0[at].text = text.replacen(old, new, 1);
        Some(())
    }

    fn immediate(&mut self) -> Option<()> {
        let mnemonic = &self.line.0[0].text;
        let applies =
            |(starts, _): &&(&str, &str)| entries(starts).iter().any(|start| mnemonic.starts_with(start));
        let (_, spellings) = words::IMMEDIATES.iter().find(applies).filter(|_| self.rng.u32(..3) == 0)?;
        let is_first = mnemonic.starts_with("s_setreg");
        self.line.0.retain(|part| part.role == Role::Mnemonic || part.role == Role::Operand);
        let at = if is_first { 1 } else { (self.line.0.len() - 1).max(1) };
        if at == self.line.0.len() {
            self.line.0.push(Part { role: Role::Operand, ..Part::modifier("") });
        }
        self.line.0[at].text = self.word(spellings)?.to_owned();
        Some(())
    }

    fn set_suffix(&mut self, suffix: &str) {
        let mnemonic = &mut self.line.0[0].text;
        mnemonic.make_ascii_lowercase();
        let stem = words::SUFFIXES.iter().find_map(|old| mnemonic.strip_suffix(old)).unwrap_or(mnemonic);
        *mnemonic = format!("{stem}{suffix}");
    }

    fn suffix(&mut self) -> Option<()> {
        self.rng.choice(words::SUFFIXES).map(|suffix| self.set_suffix(suffix))
    }

    fn respell_mnemonic(&mut self) -> Option<()> {
        let at = self.pick(Role::Mnemonic)?;
        let old = &self.line.0[at].text;
        let pairs = entries(words::RESPELLINGS).into_iter().filter_map(|pair| pair.split_once('>'));
        let mut all: Vec<_> = pairs
            .filter(|(from, _)| old.contains(from))
            .map(|(from, to)| old.replacen(from, to, 1))
            .collect();
        // Matrix instructions have names with and without the underscores between their types.
        if let Some((start, types)) = old.rsplit_once('x').filter(|_| old.contains("mfma")) {
            all.extend(
                [types.replace('_', ""), types.replacen('_', "", 1)].map(|types| format!("{start}x{types}")),
            );
        }
        self.line.0[at].text = self.rng.choice(all)?;
        Some(())
    }

    fn foreign_line(&mut self) -> Option<()> {
        let seed = self.rng.choice(&self.vocabulary.seeds)?;
        (self.line, self.family) = (seed.statement.clone(), seed.family);
        self.simplify();
        Some(())
    }

    fn punctuation(&mut self) -> Option<()> {
        let at = self.rng.usize(1..=self.line.0.len());
        let gap = self.rng.choice([" ", ",", ", ", " , ", "\t", ",, ", " & ", " | "])?;
        match self.line.0.get_mut(at) {
            Some(part) => part.gap = gap,
            None => self.line.0.push(Part { role: Role::Joint, gap: ",", text: String::new() }),
        }
        Some(())
    }

    fn letter_case(&mut self) -> Option<()> {
        let at = self.rng.usize(..self.line.0.len());
        let text = &mut self.line.0[at].text;
        *text = if self.rng.u32(..4) == 0 { text.to_lowercase() } else { text.to_uppercase() };
        Some(())
    }
}
