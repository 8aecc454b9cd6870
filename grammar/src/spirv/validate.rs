//! The checks that every SPIR-V grammar passes, so that backends can trust it.

use std::collections::HashSet;
use std::fmt::Display;

use super::{
    Availability, CAPABILITY_KIND, CORE_NAME, Core, Enumeration, Extended, Isa, KindDetail, OPCODE_PREFIX,
    Operand, OperandKind, Row, Set,
};
use crate::name::is_identifier;
use crate::source::Source;
use crate::{Error, ErrorKind, Grammar, Library, Place};

/// Generated tables index their rows with 16 bits.
const MAX_ROWS: usize = u16::MAX as usize;

/// Checks a grammar by itself. What an extended set takes from the core is left to [`link`].
pub(crate) fn validate(isa: &Isa, source: Source<'_>) -> Result<(), Error> {
    let check = Check { file: source.name, isa };
    let is_lower_case =
        isa.name.starts_with(|c: char| c.is_ascii_lowercase()) && !isa.name.contains(char::is_uppercase);
    check.require(is_word(&isa.name) && is_lower_case, "name", "is not a lower-case identifier")?;
    let is_core = isa.core().is_some();
    check.require(
        (isa.name == CORE_NAME) == is_core,
        "name",
        format!("only the core is called {CORE_NAME}"),
    )?;
    check.enumeration("instruction", &isa.opcodes())?;
    let mut kinds = HashSet::from([OPCODE_PREFIX]);
    for kind in &isa.operand_kinds {
        let item = format!("operand kind {}", kind.name);
        check.require(is_identifier(&kind.name), &item, "its name is not an identifier")?;
        check.require(kinds.insert(&kind.name), &item, "its name is taken")?;
        if let Some(enumeration) = kind.enumeration() {
            check.enumeration(&kind.name, &enumeration)?;
        }
        check.mask(kind)?;
    }
    match &isa.set {
        Set::Core(core) => check.core(core).and_then(|()| check.references(isa)),
        Set::Extended(extended) => check.extended(extended),
    }
}

/// Checks the references from each extended set among `grammars` to the core grammar. That is the core that
/// was loaded with it, or else the library's.
pub(crate) fn link<'a>(
    grammars: &[Grammar],
    files: impl Iterator<Item = &'a str>,
    library: &Library,
) -> Result<(), Error> {
    let all = grammars
        .iter()
        .zip(files)
        .filter_map(|(grammar, file)| Some(Check { file, isa: grammar.as_spirv()? }));
    let (cores, sets): (Vec<_>, Vec<_>) = all.partition(|check| check.isa.core().is_some());
    let mut unresolved =
        sets.iter().filter(|set| cores.iter().all(|core| set.references(core.isa).is_err())).peekable();
    let Some(first) = unresolved.peek() else { return Ok(()) };
    let sources = library.sources(&format!("spirv/{CORE_NAME}.json"), ".json")?;
    let no_core =
        || Error::new(ErrorKind::Inconsistent, first.file, "no core grammar has what this set refers to");
    let core: Isa = sources.first().ok_or_else(no_core)?.json()?;
    unresolved.try_for_each(|set| set.references(&core))
}

fn is_word(name: &str) -> bool {
    name.bytes().any(|byte| byte != b'_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

struct Check<'a> {
    file: &'a str,
    isa: &'a Isa,
}

impl Check<'_> {
    fn require(&self, holds: bool, item: impl Display, cause: impl Display) -> Result<(), Error> {
        if holds { Ok(()) } else { Err(Error::inconsistent(self.file, item, cause)) }
    }

    fn enumeration(&self, what: &str, enumeration: &Enumeration<'_>) -> Result<(), Error> {
        if enumeration.members.len() >= MAX_ROWS {
            let cause = format!("has more than the limit of {} names", MAX_ROWS - 1);
            return Err(Error::new(ErrorKind::Limit, self.file, cause).at(Place::Item(what.to_owned())));
        }
        let mut names = HashSet::new();
        let mut previous = None;
        for member in &enumeration.members {
            let (item, value) = (format_args!("{what} {}", member.name), member.value);
            self.require(is_word(member.name), item, "a name may only have letters, digits and `_`")?;
            self.require(names.insert(enumeration.identifier(member.name)), item, "its name is taken")?;
            if member.alias == 0
                && let Some((before, other)) = previous.replace((value, member.name))
            {
                self.require(
                    before != value,
                    item,
                    format_args!("its value {value} is a duplicate of {other}'s"),
                )?;
                self.require(before < value, item, format_args!("has a lower value than {other} before it"))?;
            }
        }
        Ok(())
    }

    /// A member of a mask is one bit or none. Extended sets also name unions of their other members.
    fn mask(&self, kind: &OperandKind) -> Result<(), Error> {
        let KindDetail::Mask { enumerants } = &kind.detail else { return Ok(()) };
        let bits = enumerants.iter().filter(|e| e.value.is_power_of_two()).fold(0, |bits, e| bits | e.value);
        for enumerant in enumerants.iter().filter(|enumerant| enumerant.value.count_ones() > 1) {
            let is_union = enumerant.value & !bits == 0 && enumerant.detail.parameters.is_empty();
            self.require(
                is_union && self.isa.core().is_none(),
                format_args!("{} {}", kind.name, enumerant.name),
                format_args!("the mask {:#x} is not a single bit", enumerant.value),
            )?;
        }
        Ok(())
    }

    fn core(&self, core: &Core) -> Result<(), Error> {
        for instruction in &self.isa.instructions {
            let (item, group) = (format_args!("instruction {}", instruction.name), &instruction.group);
            let is_prefixed = |name: &str| name.strip_prefix(OPCODE_PREFIX).is_some_and(is_identifier);
            let rows = instruction.detail.rows.iter().flat_map(|row| row.aliases.iter().chain([&row.name]));
            let names_are_prefixed = instruction.names().chain(rows.map(String::as_str)).all(is_prefixed);
            self.require(names_are_prefixed, item, "its names must be `Op` and an identifier")?;
            self.require(
                instruction.detail.opcode <= u16::MAX.into(),
                item,
                "its opcode does not fit 16 bits",
            )?;
            let has_class = group.is_empty() || core.classes.iter().any(|class| class.tag == *group);
            self.require(has_class, item, format_args!("the printing class {group:?} is not declared"))?;
        }
        for (name, format) in &core.text.floats {
            let fits = (2..=11).contains(&format.exponent_bits) && (1..=52).contains(&format.fraction_bits);
            self.require(
                fits,
                format_args!("float {name}"),
                "needs 2 to 11 exponent and 1 to 52 fraction bits",
            )?;
        }
        Ok(())
    }

    fn extended(&self, extended: &Extended) -> Result<(), Error> {
        let header = &extended.header;
        let is_file_name = |file: &String| is_identifier(&file.replace('.', "_"));
        let is_plain = header.spellings.values().chain([&header.prefix]).all(|name| is_identifier(name));
        self.require(
            is_plain && header.file.iter().all(is_file_name),
            "header",
            "has a name that is not an identifier",
        )
    }

    /// Checks that every kind and capability that the grammar names is defined in it or in the core.
    fn references(&self, core: &Isa) -> Result<(), Error> {
        let kind = |name: &str| self.isa.operand_kind(name).or_else(|| core.operand_kind(name));
        let capabilities =
            core.operand_kind(CAPABILITY_KIND).and_then(OperandKind::enumerants).unwrap_or_default();
        let capabilities: HashSet<_> =
            capabilities.iter().flat_map(|capability| capability.names()).collect();
        let entry = |item: &dyn Display, operands: &[Operand], availability: &Availability, rows: &[Row]| {
            for name in operands.iter().map(|operand| &operand.kind) {
                self.require(
                    kind(name).is_some(),
                    item,
                    format_args!("the operand kind {name} is not defined"),
                )?;
            }
            let are_words =
                rows.iter().flat_map(|row| row.aliases.iter().chain([&row.name])).all(|name| is_word(name));
            self.require(are_words, item, "a name may only have letters, digits and `_`")?;
            for availability in rows.iter().map(|row| &row.availability).chain([availability]) {
                for name in &availability.capabilities {
                    let is_known = capabilities.contains(name.as_str());
                    self.require(is_known, item, format_args!("the capability {name} is not defined"))?;
                }
                for name in &availability.extensions {
                    self.require(
                        is_identifier(name),
                        item,
                        format_args!("the extension {name:?} is not an identifier"),
                    )?;
                }
            }
            Ok::<(), Error>(())
        };
        for instruction in &self.isa.instructions {
            let detail = &instruction.detail;
            entry(
                &format_args!("instruction {}", instruction.name),
                &detail.operands,
                &detail.availability,
                &detail.rows,
            )?;
        }
        for owner in &self.isa.operand_kinds {
            for enumerant in owner.enumerants().unwrap_or_default() {
                let (item, detail) = (format_args!("{} {}", owner.name, enumerant.name), &enumerant.detail);
                entry(&item, &detail.parameters, &detail.availability, &detail.rows)?;
            }
            if let KindDetail::Composite { bases } = &owner.detail {
                let is_simple = |base: &String| {
                    kind(base).is_some_and(|kind| !matches!(kind.detail, KindDetail::Composite { .. }))
                };
                self.require(
                    !bases.is_empty() && bases.iter().all(is_simple),
                    format_args!("operand kind {}", owner.name),
                    "needs bases that are defined and are not composite",
                )?;
            }
        }
        Ok(())
    }
}
