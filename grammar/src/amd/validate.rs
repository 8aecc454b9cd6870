//! What every architecture must satisfy before a backend sees it.

use std::collections::{BTreeMap, HashSet};

use heck::ToUpperCamelCase;
use rayon::prelude::*;

use super::{
    Encoding, Fault, Field, Form, Half, Instruction, Isa, Literal, Operand, OperandKind, Piece, Test,
};
use crate::name::is_identifier;

// These keep the indices of the generated tables narrow.
const MAX_ENCODINGS: usize = 255;
const MAX_KINDS: usize = 255;
const MAX_FORMS: usize = 20_000;
const MAX_OPERANDS: usize = 32;
const MAX_OPCODE_BITS: u32 = 12;
const MAX_OPERAND_BITS: u32 = 4096;
const MAX_RANGE: u32 = 1024;

type Checked = Result<(), String>;

fn demand(holds: bool, cause: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(cause()) }
}

fn of(what: &str, name: &str) -> impl FnOnce(String) -> Fault + use<> {
    let item = format!("{what} {name}");
    move |cause| Fault { item, cause }
}

pub(super) fn check(isa: &Isa) -> Result<(), Fault> {
    check_frame(isa)?;
    match faulty_instructions(isa, isa.instructions.len()).pop_last() {
        Some((index, cause)) => Err(of("instruction", &isa.instructions[index].name)(cause)),
        None => Ok(()),
    }
}

/// Checks everything but the instructions.
pub(super) fn check_frame(isa: &Isa) -> Result<(), Fault> {
    check_architecture(isa).map_err(of("architecture", &isa.name))?;
    let mut names = Names::default();
    for (index, encoding) in isa.set.encodings.iter().enumerate() {
        let checked =
            names.add(&encoding.name).and_then(|()| check_encoding(encoding, &isa.set.encodings[..index]));
        checked.map_err(of("encoding", &encoding.name))?;
    }
    let mut names = Names::default();
    for format in &isa.set.data_formats {
        names.add(&format.name).map_err(of("data format", &format.name))?;
    }
    let mut names = Names::default();
    for kind in &isa.operand_kinds {
        names.add(&kind.name).and_then(|()| check_kind(kind, isa)).map_err(of("operand kind", &kind.name))?;
    }
    Ok(())
}

/// The position of each instruction that must be left out, with the cause. `check_frame` must have passed.
///
/// Instructions from `first_added` on are not AMD's, so only they are dropped if they have the bits of an
/// earlier one. If two of AMD's own collide, neither can be trusted, and both are dropped.
pub(super) fn faulty_instructions(isa: &Isa, first_added: usize) -> BTreeMap<usize, String> {
    let mut names = Names::default();
    let verdicts: Vec<_> = isa.instructions.par_iter().map(|one| check_instruction(one, isa)).collect();
    let verdicts =
        isa.instructions.iter().zip(verdicts).map(|(one, verdict)| names.add(&one.name).and(verdict));
    let mut faults =
        verdicts.enumerate().filter_map(|(index, verdict)| Some((index, verdict.err()?))).collect();
    find_collisions(isa, first_added, &mut faults);
    faults
}

/// Names become identifiers and file names, so they hold nothing that could be code or a path.
fn check_identifier(name: &str) -> Checked {
    demand(is_identifier(name), || {
        format!("the name {name:?} is not a letter followed by letters, digits and `_`")
    })
}

/// Names that stay distinct in every letter case that a backend gives them.
#[derive(Default)]
struct Names(HashSet<String>);

impl Names {
    fn add(&mut self, name: &str) -> Checked {
        check_identifier(name)?;
        let identifier = name.to_upper_camel_case();
        demand(identifier != "Self", || format!("the name {name} is reserved"))?;
        demand(self.0.insert(identifier), || format!("the name {name} is used twice"))
    }
}

fn check_architecture(isa: &Isa) -> Checked {
    check_identifier(&isa.name)?;
    let sizes = &isa.set.wave_sizes;
    demand(!sizes.is_empty() && sizes.iter().all(|size| matches!(size, 32 | 64)), || {
        format!("the wave sizes {sizes:?} are not 32, 64 or both")
    })?;
    let forms = isa.instructions.iter().map(|instruction| instruction.detail.forms.len()).sum();
    let counts = [
        ("encodings", isa.set.encodings.len(), MAX_ENCODINGS),
        ("operand kinds", isa.operand_kinds.len(), MAX_KINDS),
        ("forms", forms, MAX_FORMS),
    ];
    counts.into_iter().try_for_each(|(what, count, most)| {
        demand((1..=most).contains(&count), || {
            format!("it has {count} {what}, where 1 to {most} are supported")
        })
    })
}

fn check_pieces(name: &str, pieces: &[Piece], bits: u32) -> Checked {
    let width = pieces.iter().map(|piece| u64::from(piece.count())).sum::<u64>();
    demand((1..=32).contains(&width), || {
        format!("field {name} has {width} bits, where 1 to 32 are supported")
    })?;
    demand(Piece::position(pieces).is_some(), || format!("field {name} has no stored bits"))?;
    pieces.iter().try_for_each(|piece| match *piece {
        Piece::Padding(value, count) => {
            demand(u64::from(value) >> count == 0, || format!("the padding of field {name} overflows"))
        }
        _ => demand(piece.stored().end <= bits, || {
            format!("field {name} overflows the {bits} bits that there are")
        }),
    })
}

fn check_value(encoding: &Encoding, field: &str, value: u32) -> Checked {
    let width = encoding.field(field).ok_or_else(|| format!("there is no field {field}"))?.width();
    demand(u64::from(value) >> width == 0, || format!("{value} overflows the {width} bits of field {field}"))
}

fn check_encoding(encoding: &Encoding, earlier: &[Encoding]) -> Checked {
    let bits = encoding.bits;
    let longest =
        encoding.literals.iter().map(|literal| literal.bits).max().unwrap_or(0).saturating_add(bits);
    demand(bits > 0 && bits.is_multiple_of(32) && longest <= Encoding::MAX_BITS, || {
        format!("{longest} bits are not a multiple of 32 up to {}", Encoding::MAX_BITS)
    })?;
    if let Some(parent) = &encoding.parent {
        demand(earlier.iter().any(|one| one.name == *parent), || {
            format!("its parent {parent} does not precede it")
        })?;
    }
    let mut names = HashSet::from([Literal::FIELD]);
    for Field { name, pieces, .. } in encoding.fields.iter().chain(&encoding.views) {
        check_identifier(name).and_then(|()| check_pieces(name, pieces, bits))?;
        demand(names.insert(name), || format!("the field name {name} is used twice"))?;
    }
    let mut owners = [None; Encoding::MAX_BITS as usize];
    for field in &encoding.fields {
        for bit in field.pieces.iter().flat_map(|piece| piece.stored()) {
            if let Some(other) = owners[bit as usize].replace(&field.name) {
                return Err(format!("fields {other} and {} overlap at bit {bit}", field.name));
            }
        }
    }
    encoding.identifier.iter().try_for_each(|(field, &value)| check_value(encoding, field, value))?;
    demand(encoding.opcode_fields.len() <= 2, || "it has more than two opcode fields".to_owned())?;
    for field in &encoding.opcode_fields {
        check_value(encoding, field, 0)?;
        demand(!encoding.identifier.contains_key(field), || format!("field {field} is an opcode and fixed"))?;
        demand(check_value(encoding, field, 1 << MAX_OPCODE_BITS).is_err(), || {
            format!("field {field} is wider than {MAX_OPCODE_BITS} bits")
        })?;
    }
    for constraint in &encoding.condition {
        let (field, Test::OneOf(values) | Test::NoneOf(values)) = (&constraint.field, &constraint.test);
        values.iter().chain(&[0]).try_for_each(|&value| check_value(encoding, field, value))?;
        let is_free = !encoding.identifier.contains_key(field) && !encoding.opcode_fields.contains(field);
        demand(is_free, || format!("its condition tests {field}, which identifies it"))?;
        demand(constraint.test != Test::OneOf(Vec::new()), || {
            format!("its condition on {field} never holds")
        })?;
    }
    encoding.literals.iter().try_for_each(|literal| {
        demand(matches!(literal.bits, 32 | 64), || {
            format!("a literal of {} bits is not supported", literal.bits)
        })?;
        literal.fields.iter().try_for_each(|field| check_value(encoding, field, literal.selector))
    })
}

fn check_kind(kind: &OperandKind, isa: &Isa) -> Checked {
    for subtype in &kind.detail.subtypes {
        demand(isa.operand_kind(subtype).is_some(), || format!("there is no subtype {subtype}"))?;
    }
    for range in &kind.detail.ranges {
        demand(range.last_value() < MAX_RANGE, || {
            format!("the values of {:?} reach {MAX_RANGE}", range.prefix)
        })?;
    }
    let mut fields = kind.detail.fields.iter();
    fields.try_for_each(|field| {
        check_identifier(&field.name).and_then(|()| check_pieces(&field.name, &field.pieces, 64))
    })
}

/// The first thing that an operand names and that does not exist. An implicit one has no `encoding`.
pub(super) fn dangling_reference(
    operand: &Operand,
    encoding: Option<&Encoding>,
    isa: &Isa,
) -> Option<String> {
    let detail = &operand.detail;
    if isa.operand_kind(&operand.kind).is_none() {
        return Some(format!("operand kind {}", operand.kind));
    }
    if isa.set.data_format(&detail.format).is_none() {
        return Some(format!("data format {}", detail.format));
    }
    let has_literal =
        encoding.is_some_and(|encoding| encoding.literals.iter().any(|literal| literal.bits >= detail.bits));
    let own = detail.field.as_deref().filter(|field| !(has_literal && *field == Literal::FIELD));
    let formulas = [&detail.actual_bits, &detail.value, &detail.written_if].into_iter().flatten();
    let half = matches!(detail.half, Some(Half::OpSel(_))).then_some(Half::FIELD);
    let mut fields = own.into_iter().chain(half).chain(formulas.flat_map(|formula| formula.fields()));
    let missing = fields.find(|field| encoding.is_none_or(|encoding| encoding.field(field).is_none()))?;
    Some(format!("field {missing} in {}", encoding.map_or("an implicit operand", |encoding| &encoding.name)))
}

fn check_instruction(instruction: &Instruction, isa: &Isa) -> Checked {
    let check_operands = |operands: &[Operand], encoding| {
        demand(operands.len() <= MAX_OPERANDS, || format!("it has more than {MAX_OPERANDS} operands"))?;
        operands.iter().enumerate().try_for_each(|(index, operand)| {
            let name = &operand.name;
            check_identifier(name)?;
            demand(operands[..index].iter().all(|other| other.name != *name), || {
                format!("two operands are called {name}")
            })?;
            demand(operand.detail.bits <= MAX_OPERAND_BITS, || format!("operand {name} is too wide"))?;
            demand(!matches!(operand.detail.half, Some(Half::OpSel(32..))), || {
                format!("operand {name} has no such half")
            })?;
            dangling_reference(operand, encoding, isa)
                .map_or(Ok(()), |what| Err(format!("operand {name}: there is no {what}")))
        })
    };
    instruction.aliases.iter().try_for_each(|alias| check_identifier(alias))?;
    check_operands(&instruction.detail.implicit, None)?;
    demand(!instruction.detail.forms.is_empty(), || "it has no encoding".to_owned())?;
    instruction.detail.forms.iter().try_for_each(|form| {
        let name = &form.encoding;
        let encoding = isa.set.encoding(name).ok_or_else(|| format!("there is no encoding {name}"))?;
        demand(!encoding.identifier.is_empty(), || {
            format!("it is unreachable: encoding {name} has no identifier")
        })?;
        demand(form.slot.is_some() == (encoding.opcode_fields.len() == 2), || {
            format!("its slot does not suit {name}")
        })?;
        match encoding.opcode_field(form.slot) {
            Some(field) => check_value(encoding, &field.name, form.opcode)?,
            None => demand(form.opcode == 0, || format!("encoding {name} has no opcode field"))?,
        }
        form.requires.iter().try_for_each(|feature| check_identifier(feature))?;
        check_operands(&form.operands, Some(encoding))
    })
}

/// The bits that a form fixes.
struct Fixed<'a> {
    mask: [u32; 8],
    value: [u32; 8],
    /// The position of its instruction.
    instruction: usize,
    form: &'a Form,
    encoding: &'a Encoding,
}

impl<'a> Fixed<'a> {
    fn new(instruction: usize, form: &'a Form, encoding: &'a Encoding) -> Self {
        let (mask, value) = encoding.fixed_bits(form);
        Self { mask, value, instruction, form, encoding }
    }

    /// Whether this is a longer instruction that begins with `other`, and so is tried first.
    fn extends(&self, other: &Self) -> bool {
        let (own, beyond) = self.mask.split_at(other.encoding.bits as usize / 32);
        own.iter().zip(other.mask).all(|(own, other)| own & other == other)
            && beyond.iter().any(|&word| word != 0)
    }

    fn collides_with(&self, other: &Self) -> bool {
        let agree =
            |word: usize| (self.value[word] ^ other.value[word]) & self.mask[word] & other.mask[word] == 0;
        let is_pair = self.form.encoding == other.form.encoding && self.form.slot != other.form.slot;
        (0..8).all(agree) && !is_pair && !self.extends(other) && !other.extends(self) && !self.excludes(other)
    }

    /// Whether the conditions of the two encodings cannot both hold.
    fn excludes(&self, other: &Self) -> bool {
        let pieces = |encoding: &'a Encoding, field: &str| encoding.field(field).map(|field| &field.pieces);
        self.encoding.condition.iter().any(|ours| {
            let same_bits = |field: &str| pieces(other.encoding, field) == pieces(self.encoding, &ours.field);
            other.encoding.condition.iter().filter(|theirs| same_bits(&theirs.field)).any(|theirs| {
                match (&ours.test, &theirs.test) {
                    (Test::OneOf(values), test) | (test, Test::OneOf(values)) => {
                        !values.iter().any(|&v| test.accepts(v))
                    }
                    _ => false,
                }
            })
        })
    }
}

/// Checks that no bit pattern decodes as two forms on one processor. That also makes every form reachable,
/// provided that a half of a dual issue has a partner.
fn find_collisions(isa: &Isa, first_added: usize, faults: &mut BTreeMap<usize, String>) {
    let sound = isa.instructions.iter().enumerate().filter(|(index, _)| !faults.contains_key(index));
    let forms = sound.flat_map(|(index, instruction)| {
        let forms = instruction.detail.forms.iter();
        forms.filter_map(move |form| Some(Fixed::new(index, form, isa.set.encoding(&form.encoding)?)))
    });
    let forms: Vec<_> = forms.collect();
    let meet = |first: &Form, second: &Form| {
        let has_both = |processor| isa.set.has_form(processor, first) && isa.set.has_form(processor, second);
        first.requires == second.requires || isa.set.processors.iter().any(has_both)
    };
    let collision = |one: &Fixed<'_>, other: &Fixed<'_>| {
        let (ours, theirs, name) = (one.form, other.form, &isa.instructions[other.instruction].name);
        let cause = format!(
            "{} {} collides with {name}, {} {}",
            ours.encoding, ours.opcode, theirs.encoding, theirs.opcode
        );
        (one.instruction, cause)
    };
    // The first dword tells nearly all pairs apart.
    let first_words: Vec<_> = forms.iter().map(|form| (form.mask[0], form.value[0])).collect();
    for (index, one) in forms.iter().enumerate() {
        let (mask, value) = first_words[index];
        let near = first_words[..index].iter().zip(&forms).filter(|((m, v), _)| (v ^ value) & m & mask == 0);
        let mut near = near.map(|(_, other)| other);
        if let Some(other) = near.find(|other| one.collides_with(other) && meet(one.form, other.form)) {
            faults.extend((one.instruction < first_added).then(|| collision(other, one)));
            faults.extend([collision(one, other)]);
        }
    }
    for one in forms.iter().filter(|one| one.form.slot.is_some()) {
        let Form { encoding, slot, .. } = one.form;
        let is_partner = |other: &Fixed<'_>| {
            other.form.slot.is_some_and(|other| Some(other) != *slot) && other.form.encoding == *encoding
        };
        if !forms.iter().any(is_partner) {
            faults.insert(
                one.instruction,
                format!("it is unreachable: nothing takes the other half of {encoding}"),
            );
        }
    }
}
