//! A module that uses every instruction and every enumerant. It is built from the grammars, word by word, so
//! that neither our tables nor our assembler influence it. It parses, but is not valid.

use std::collections::BTreeSet;

use anyhow::Context;
use isakit_grammar::spirv::{
    Core, Enumerant, IdRole, Instruction, Isa, KindDetail, Literal, Operand, OperandKind, Quantifier, Set,
};

/// The words of a module, and what `build` got into it.
pub struct Coverage {
    pub words: Vec<u32>,
    pub instructions: usize,
    pub enumerants: usize,
    /// The enumerants of kinds that no operand has: a module gives them as the values of constants.
    pub unreachable: usize,
}

/// Appends instructions to a module.
pub struct Writer<'a> {
    core: &'a Isa,
    words: Vec<u32>,
    bound: u32,
}

impl<'a> Writer<'a> {
    pub fn new(core: &'a Isa) -> Self {
        Self { core, words: Vec::new(), bound: 1 }
    }

    fn facts(&self) -> &'a Core {
        self.core.core().expect("the core grammar was given")
    }

    fn id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    fn push(&mut self, instruction: &Instruction, operands: &[u32]) {
        self.words.push((1 + operands.len() as u32) << 16 | instruction.detail.opcode);
        self.words.extend(operands);
    }

    /// Adds an instruction with a new result between its type, if it has one, and `operands`.
    pub fn define(&mut self, name: &str, result_type: Option<u32>, operands: &[u32]) -> anyhow::Result<u32> {
        let id = self.id();
        self.push(
            self.core.instruction(name).context(name.to_owned())?,
            &[result_type.as_slice(), &[id], operands].concat(),
        );
        Ok(id)
    }

    pub fn finish(self) -> Vec<u32> {
        [&[self.facts().magic_number, self.facts().version.word(), 0, self.bound, 0], &*self.words].concat()
    }
}

fn string_words(text: &str) -> Vec<u32> {
    let bytes = [text.as_bytes(), &[0; 4]].concat();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Enumerants with a parameter of one of the kinds `without` are left out.
pub fn build(core: &Isa, sets: &[&Isa], without: &[&str], seed: u64) -> anyhow::Result<Coverage> {
    let mut writer = Writer::new(core);
    let long = writer.define("OpTypeInt", None, &[64, 1])?;
    let constant = writer.define("OpConstant", Some(long), &[1, 0])?;
    let mut builder = Builder {
        writer,
        without,
        long,
        constant,
        random: fastrand::Rng::with_seed(seed),
        used: BTreeSet::new(),
    };
    // `spirv-as` checks that the width of a float suits its encoding.
    builder.writer.define("OpTypeFloat", None, &[32])?;
    for encoding in core.operand_kind("FPEncoding").and_then(OperandKind::enumerants).unwrap_or_default() {
        let format = builder
            .writer
            .facts()
            .text
            .floats
            .get(&encoding.name)
            .with_context(|| format!("{} has no layout", encoding.name))?;
        builder.writer.define(
            "OpTypeFloat",
            None,
            &[(1 + format.exponent_bits + format.fraction_bits).into(), encoding.value],
        )?;
        builder.used.insert(encoding);
    }
    for instruction in
        core.instructions.iter().filter(|instruction| !has_inner_instruction(core, instruction))
    {
        if !["OpExtInstImport", "OpTypeFloat"].contains(&&*instruction.name) {
            builder.add(core, instruction, &instruction.detail.operands, &[]);
        }
    }
    let mut instructions = core.instructions.len();
    let named = |name: &str| core.instruction(name).context(name.to_owned());
    for name in &builder.writer.facts().text.constant_operations {
        let inner = named(name)?;
        builder.add(core, named("OpSpecConstantOp")?, &inner.detail.operands[2..], &[inner.detail.opcode]);
    }
    for &set in sets {
        let Set::Extended(extended) = &set.set else { continue };
        let import =
            extended.import.as_ref().with_context(|| format!("{} has no import string", set.name))?;
        let version = import.is_prefix().then(|| extended.version.unwrap_or(extended.revision).to_string());
        let import = format!("{}{}", import.text(), version.unwrap_or_default());
        let id = builder.writer.define("OpExtInstImport", None, &string_words(&import))?;
        for inner in &set.instructions {
            builder.add(set, named("OpExtInst")?, &inner.detail.operands, &[id, inner.detail.opcode]);
        }
        if import.starts_with(&builder.writer.facts().text.non_semantic_prefix) {
            builder.add(
                set,
                named("OpExtInstWithForwardRefsKHR")?,
                &set.instructions[0].detail.operands,
                &[id, set.instructions[0].detail.opcode],
            );
            builder.writer.define("OpExtInst", Some(long), &[id, 9999, constant, long])?;
        }
        instructions += set.instructions.len();
    }
    let unknown = builder.writer.define("OpExtInstImport", None, &string_words("NonSemantic.Unheard.Of"))?;
    builder.writer.define("OpExtInst", Some(long), &[unknown, 7, constant])?;
    let all: usize = sets
        .iter()
        .chain([&core])
        .flat_map(|set| &set.operand_kinds)
        .filter_map(OperandKind::enumerants)
        .map(<[_]>::len)
        .sum();
    let enumerants = builder.used.len();
    Ok(Coverage { words: builder.writer.finish(), instructions, enumerants, unreachable: all - enumerants })
}

fn has_inner_instruction(core: &Isa, instruction: &Instruction) -> bool {
    let mut kinds = instruction.detail.operands.iter().filter_map(|operand| core.operand_kind(&operand.kind));
    kinds.any(|kind| {
        matches!(kind.detail, KindDetail::Literal { literal: Literal::ExtendedInstruction | Literal::Opcode })
    })
}

struct Builder<'a> {
    writer: Writer<'a>,
    without: &'a [&'a str],
    /// A 64-bit type and a constant of it, which stand in for every type and every value.
    long: u32,
    constant: u32,
    random: fastrand::Rng,
    /// By their address, as sets have kinds of the same name.
    used: BTreeSet<*const Enumerant>,
}

/// One instruction in the making.
struct Draft<'a> {
    set: &'a Isa,
    words: Vec<u32>,
    /// Whether it has the operands that can be left out.
    is_full: bool,
    is_switch: bool,
    /// Whether a mask may have several bits.
    combines_bits: bool,
}

impl<'a> Builder<'a> {
    /// Adds `instruction` in its shortest form, and then in its longest until all its enumerants have been
    /// used. `head` goes after the result type and the result, and before `operands`.
    fn add(&mut self, set: &'a Isa, instruction: &Instruction, operands: &'a [Operand], head: &[u32]) {
        self.draft_once(set, instruction, operands, head, false);
        while self.draft_once(set, instruction, operands, head, true) {}
    }

    /// Adds one instance of the instruction. Returns whether it used a new enumerant.
    fn draft_once(
        &mut self,
        set: &'a Isa,
        instruction: &Instruction,
        operands: &'a [Operand],
        head: &[u32],
        is_full: bool,
    ) -> bool {
        let words =
            if head.is_empty() { Vec::new() } else { [&[self.long, self.writer.id()], head].concat() };
        let (mut draft, before) = (
            Draft { set, words, is_full, is_switch: instruction.name == "OpSwitch", combines_bits: true },
            self.used.len(),
        );
        self.operands(&mut draft, operands);
        self.writer.push(instruction, &draft.words);
        self.used.len() > before
    }

    fn kind(&self, set: &'a Isa, name: &str) -> &'a OperandKind {
        set.operand_kind(name).or(self.writer.core.operand_kind(name)).expect("the grammar is validated")
    }

    fn operands(&mut self, draft: &mut Draft<'a>, operands: &'a [Operand]) {
        for operand in operands {
            let count = match operand.detail.quantifier {
                Quantifier::Optional => usize::from(draft.is_full),
                Quantifier::Repeated => 2 * usize::from(draft.is_full),
                _ => 1,
            };
            // `spirv-as` takes only one name for this mask where it cannot be left out.
            draft.combines_bits =
                operand.kind != "MemoryAccess" || operand.detail.quantifier != Quantifier::One;
            (0..count).for_each(|_| self.operand(draft, self.kind(draft.set, &operand.kind)));
        }
    }

    /// Whether `enumerant`, or one that its parameters can be, is not in the module yet.
    fn leads_to_new(&self, set: &'a Isa, enumerant: &Enumerant) -> bool {
        let mut inner = enumerant
            .detail
            .parameters
            .iter()
            .filter_map(|each| self.kind(set, &each.kind).enumerants())
            .flatten();
        !self.used.contains(&std::ptr::from_ref(enumerant)) || inner.any(|each| self.leads_to_new(set, each))
    }

    fn operand(&mut self, draft: &mut Draft<'a>, kind: &'a OperandKind) {
        let number = self.random.u32(..) >> self.random.u32(..32);
        match &kind.detail {
            KindDetail::Id { role: IdRole::ResultType } => draft.words.push(self.long),
            KindDetail::Id { role: IdRole::Result } => draft.words.push(self.writer.id()),
            KindDetail::Id { role: IdRole::Reference } => draft.words.push(self.constant),
            KindDetail::Literal { literal: Literal::String } => {
                let length = self.random.usize(..10);
                let text: String = (0..length)
                    .filter_map(|_| self.random.choice("aZ_9 ;\"\\%=\né".chars().collect::<Vec<_>>()))
                    .collect();
                draft.words.extend(string_words(&text));
            }
            KindDetail::Literal { literal } if *literal == Literal::Typed || draft.is_switch => {
                draft.words.extend([number, self.random.u32(..)])
            }
            KindDetail::Literal { .. } => draft.words.push(number),
            KindDetail::Composite { bases } => {
                bases.iter().for_each(|base| self.operand(draft, self.kind(draft.set, base)))
            }
            KindDetail::Value { enumerants } | KindDetail::Mask { enumerants } => {
                let is_wanted = |each: &&Enumerant| {
                    each.detail.parameters.iter().all(|p| !self.without.contains(&&*p.kind))
                };
                let enumerants: Vec<_> = enumerants.iter().filter(is_wanted).collect();
                let new = enumerants
                    .iter()
                    .copied()
                    .find(|enumerant| draft.is_full && self.leads_to_new(draft.set, enumerant));
                let chosen: Vec<_> = match (new, &kind.detail) {
                    (Some(new), _) => vec![new],
                    (None, KindDetail::Mask { .. }) if draft.combines_bits => {
                        let first = enumerants.iter().find(|bit| bit.value != 0).map(|bit| bit.value);
                        enumerants
                            .into_iter()
                            .filter(|bit| {
                                bit.value.is_power_of_two()
                                    && (Some(bit.value) == first || self.random.bool())
                            })
                            .collect()
                    }
                    (None, _) => self.random.choice(enumerants).into_iter().collect(),
                };
                draft.words.push(chosen.iter().fold(0, |word, enumerant| word | enumerant.value));
                for enumerant in chosen {
                    self.used.insert(enumerant);
                    self.operands(draft, &enumerant.detail.parameters);
                }
            }
            // Every kind is above, but the model's enums are non-exhaustive.
            other => unreachable!("the grammar has a new kind of operand: {other:?}"),
        }
    }
}
