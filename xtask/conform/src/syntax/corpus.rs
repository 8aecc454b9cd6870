//! Finds encodings that LLVM disassembles and then assembles to the same bytes, by trying every opcode of
//! every encoding and then mutating those that it accepted. Our formats only supply first guesses.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use isakit_grammar::amd::Isa;

use super::llvm::{Llvm, Window};
use super::mutate::Layout;

/// The tries at each opcode, round by round, until one has round-tripped.
const SWEEPS: [usize; 5] = [3, 6, 8, 40, 300];
/// After this many rounds, only opcodes that LLVM has disassembled or that the grammar has are tried.
const BLIND_SWEEPS: usize = 3;
/// How far to look for an opcode of the same encoding whose operands might suit.
const NEIGHBOURS: usize = 24;
/// The mutants grow in about this many generations.
const GENERATIONS: usize = 6;
/// How many more mutants an opcode gets if its operand has parts with names.
const STRUCTURED_WEIGHT: f64 = 12.0;

/// A line of assembly and what LLVM makes of it.
pub struct Case {
    pub lanes: u32,
    pub text: String,
    /// `None` if LLVM refuses the text.
    pub bytes: Option<Vec<u8>>,
}

/// What LLVM says on one architecture.
#[derive(Default)]
pub struct Corpus {
    /// Distinct encodings that LLVM prints as a text which it assembles to the same bytes.
    pub round_trips: Vec<Case>,
    /// For opcodes without any, an encoding that LLVM prints as a bare mnemonic, such as a long `v_nop`.
    pub one_way: Vec<Case>,
    /// Text that LLVM prints and then refuses, and mnemonics without their suffix.
    pub others: Vec<Case>,
    /// How many round trips were left out for a 64-bit literal that AMD's encodings do not allow.
    pub impossible: usize,
}

/// One opcode of one encoding.
struct Family<'l> {
    layout: &'l Layout,
    opcode: u32,
    /// Our format's default bits, as a first guess, if the grammar has this opcode.
    guess: Option<Window>,
    is_printed: bool,
    one_way: Option<Case>,
    is_structured: bool,
    members: Vec<Window>,
}

struct Search<'s> {
    llvm: Llvm<'s>,
    families: Vec<Family<'s>>,
    seen: HashSet<Vec<u8>>,
    corpus: &'s mut Corpus,
}

impl Corpus {
    /// Adds every opcode that LLVM knows, and then at least `count` mutants of them. If it `is_thorough`,
    /// also each opcode with each modifier bit flipped and each sort of source.
    pub fn extend(
        &mut self,
        isa: &Isa,
        llvm: Llvm<'_>,
        count: usize,
        is_thorough: bool,
        rng: &mut Rng,
    ) -> anyhow::Result<()> {
        let layouts: Vec<_> = isa.set.encodings.iter().map(Layout::new).collect();
        let (guesses, mut families) = (guesses(isa)?, Vec::new());
        for (encoding, layout) in isa.set.encodings.iter().zip(&layouts) {
            families.extend((0..layout.opcode_count()).map(|opcode| {
                let guess = guesses.get(&(&encoding.name, opcode)).copied();
                Family {
                    layout,
                    opcode,
                    guess,
                    is_printed: false,
                    one_way: None,
                    is_structured: false,
                    members: Vec::new(),
                }
            }));
        }
        let first = self.round_trips.len();
        let mut search = Search { llvm, families, seen: HashSet::new(), corpus: self };
        search.sweep(is_thorough, rng)?;
        if is_thorough {
            search.vary()?;
        }
        let goal = search.corpus.round_trips.len() + count;
        while search.corpus.round_trips.len() < goal {
            let before = search.corpus.round_trips.len();
            search.breed(2 * (goal - before).min(count / GENERATIONS) + 1000, rng)?;
            anyhow::ensure!(search.corpus.round_trips.len() > before, "LLVM took none of the mutants");
        }
        self.drop_suffixes(first, llvm)
    }

    /// Asks LLVM about every eighth of the newest texts without its suffix, so that it must choose a form.
    fn drop_suffixes(&mut self, first: usize, llvm: Llvm<'_>) -> anyhow::Result<()> {
        let bare = |case: &Case| {
            let (mnemonic, rest) = case.text.split_once(' ')?;
            let suffixes = ["_e64_dpp", "_dpp", "_sdwa", "_e32", "_e64"];
            Some(format!("{} {rest}", suffixes.iter().find_map(|suffix| mnemonic.strip_suffix(suffix))?))
        };
        let texts: Vec<_> = self.round_trips[first..].iter().step_by(8).filter_map(bare).collect();
        let bytes = llvm.assemble(&texts.iter().map(String::as_str).collect::<Vec<_>>())?;
        self.others.extend(texts.into_iter().zip(bytes).map(|(text, bytes)| Case {
            lanes: llvm.lanes,
            text,
            bytes,
        }));
        Ok(())
    }
}

fn guesses(isa: &Isa) -> anyhow::Result<HashMap<(&String, u32), Window>> {
    let tables = isakit_grammar::syntax::tables(isa)?;
    let forms = isa.instructions.iter().flat_map(|instruction| &instruction.detail.forms);
    let guesses = forms.zip(&tables.forms).map(|(form, &format)| {
        let format = tables.formats.0.get_index(format.into());
        let dwords = format.map_or([0; 4], |format| tables.tests.0[usize::from(format.defaults)].1);
        ((&form.encoding, form.opcode), window(dwords.map(u32::to_le_bytes).as_flattened()))
    });
    Ok(guesses.collect())
}

impl Search<'_> {
    fn sweep(&mut self, is_thorough: bool, rng: &mut Rng) -> anyhow::Result<()> {
        for (round, tries) in SWEEPS.into_iter().enumerate() {
            let mut candidates = Vec::new();
            for (position, family) in self.families.iter().enumerate() {
                let is_known = family.guess.is_some() || family.is_printed;
                if family.members.is_empty() && (round < BLIND_SWEEPS || is_known) {
                    let Family { layout, opcode, guess, .. } = *family;
                    let guess =
                        guess.filter(|_| round == BLIND_SWEEPS).map(|it| layout.with_opcode(it, opcode));
                    candidates.extend(guess.map(|guess| (position, layout.with_vector_sources(guess))));
                    candidates.extend((0..tries).map(|_| (position, self.try_for(position, rng))));
                }
            }
            self.judge(&candidates, 1 + (1 << (2 * round)))?;
        }
        if is_thorough {
            self.combine()?;
        }
        let barren = self.families.extract_if(.., |family| family.members.is_empty());
        self.corpus.one_way.extend(barren.filter_map(|family| family.one_way));
        Ok(())
    }

    /// Makes a candidate encoding for an opcode: from scratch, from our guess, or with the operands of a
    /// neighbour.
    fn try_for(&self, position: usize, rng: &mut Rng) -> Window {
        let Family { layout, opcode, guess, .. } = self.families[position];
        let near = &self.families
            [position.saturating_sub(NEIGHBOURS)..self.families.len().min(position + NEIGHBOURS)];
        let near = near.iter().filter(|other| std::ptr::eq(other.layout, layout));
        let near: Vec<_> = near.filter_map(|other| other.members.first()).collect();
        let fresh = layout.fresh(opcode, rng);
        match (rng.u32(..3), guess, rng.choice(near)) {
            (0, _, Some(&neighbour)) => layout.with_opcode(neighbour, opcode),
            (..2, Some(guess), _) => std::array::from_fn(|byte| fresh[byte] | guess[byte]),
            _ => fresh,
        }
    }

    /// A last, systematic try at the opcodes that LLVM prints and that have not round-tripped.
    fn combine(&mut self) -> anyhow::Result<()> {
        let mut candidates = Vec::new();
        for (position, family) in self.families.iter().enumerate() {
            if let Some(guess) = family.guess.filter(|_| family.is_printed && family.members.is_empty()) {
                let all = family.layout.combinations(family.layout.with_opcode(guess, family.opcode));
                candidates.extend(all.into_iter().map(|window| (position, window)));
            }
        }
        self.judge(&candidates, usize::MAX)
    }

    fn vary(&mut self) -> anyhow::Result<()> {
        let variants = self.families.iter().enumerate().flat_map(|(position, family)| {
            family.layout.variants(family.members[0]).into_iter().map(move |window| (position, window))
        });
        self.judge(&variants.collect::<Vec<_>>(), usize::MAX)
    }

    /// Tries about `count` mutants: two thirds spread over the opcodes, and one third over the encodings.
    fn breed(&mut self, count: usize, rng: &mut Rng) -> anyhow::Result<()> {
        let encodings = || self.families.chunk_by(|a, b| std::ptr::eq(a.layout, b.layout));
        let per_opcode = count as f64 * 2.0 / 3.0 / self.families.len() as f64;
        let per_encoding = count as f64 / 3.0 / encodings().count() as f64;
        let shares =
            encodings().flat_map(|all| all.iter().map(move |one| (one, per_encoding / all.len() as f64)));
        let mut candidates = Vec::new();
        for (position, (family, share)) in shares.enumerate() {
            let weight = if family.is_structured { STRUCTURED_WEIGHT } else { 1.0 };
            for _ in 0..(weight * per_opcode + share + rng.f64()) as usize {
                let parent = family.members[rng.usize(family.members.len() / 2..family.members.len())];
                candidates.push((position, family.layout.mutant(parent, rng)));
            }
        }
        self.judge(&candidates, usize::MAX)
    }

    /// Keeps the candidates that round-trip. For each of the others, it keeps the bytes that LLVM assembles
    /// its text to, if those round-trip.
    fn judge(&mut self, candidates: &[(usize, Window)], most_each: usize) -> anyhow::Result<()> {
        let windows: Vec<_> = candidates.iter().map(|candidate| candidate.1).collect();
        let (mut printed, mut counts) = (Vec::new(), vec![0; self.families.len()]);
        for (&(family, window), answer) in candidates.iter().zip(self.llvm.disassemble(&windows)?) {
            let Some((length, text)) = answer else { continue };
            // A shorter instruction is of another encoding, such as the plain form of an opcode without DPP.
            if length < self.families[family].layout.bytes() {
                continue;
            }
            self.families[family].is_printed = true;
            if counts[family] < most_each && !self.seen.contains(&window[..length]) {
                counts[family] += 1;
                printed.push((family, window[..length].to_vec(), text));
            }
        }
        let assembled = self.llvm.assemble(&printed.iter().map(|one| one.2.as_str()).collect::<Vec<_>>())?;
        let mut changed = Vec::new();
        for ((family, original, text), bytes) in printed.into_iter().zip(assembled) {
            match bytes {
                Some(bytes) if bytes == original => self.keep(family, bytes, text),
                Some(bytes) => {
                    let Family { layout, opcode, one_way, .. } = &mut self.families[family];
                    if !text.contains(' ') && layout.holds(&window(&original), *opcode) {
                        one_way.get_or_insert(Case {
                            lanes: self.llvm.lanes,
                            text: text.clone(),
                            bytes: Some(original),
                        });
                    }
                    changed.push((family, bytes, text));
                }
                None => self.corpus.others.push(Case { lanes: self.llvm.lanes, text, bytes }),
            }
        }
        let answers = self.llvm.disassemble(&changed.iter().map(|one| window(&one.1)).collect::<Vec<_>>())?;
        for ((family, bytes, text), answer) in changed.into_iter().zip(answers) {
            if answer.is_some_and(|answer| (answer.0, &answer.1) == (bytes.len(), &text)) {
                self.keep(family, bytes, text);
            }
        }
        Ok(())
    }

    fn keep(&mut self, family: usize, bytes: Vec<u8>, text: String) {
        let family = &mut self.families[family];
        if family.layout.has_impossible_literal(&window(&bytes), &text) {
            self.corpus.impossible += usize::from(self.seen.insert(bytes));
            return;
        }
        if family.layout.holds(&window(&bytes), family.opcode) {
            family.members.push(window(&bytes));
            let plain_calls = ["lit(", "neg(", "sext("].map(|call| text.matches(call).count());
            family.is_structured |= text.matches('(').count() > plain_calls.iter().sum();
        }
        if self.seen.insert(bytes.clone()) {
            self.corpus.round_trips.push(Case { lanes: self.llvm.lanes, text, bytes: Some(bytes) });
        }
    }
}

pub fn window(bytes: &[u8]) -> Window {
    std::array::from_fn(|position| bytes.get(position).copied().unwrap_or(0))
}
