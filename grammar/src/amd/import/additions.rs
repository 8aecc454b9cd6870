//! `IsaAdditions` files, in which ROCm keeps the instructions that AMD's own files lack.

use super::{Imported, Records, Stream, instructions, spelling};
use crate::amd::{Instruction, Targets};
use crate::source::Source;
use crate::xml::Reader;
use crate::{Error, ErrorKind};

/// The name of their root element.
pub(crate) const ROOT: &str = "IsaAdditions";

/// The name of the architecture that `additions` are for.
pub(crate) fn base(additions: Source<'_>, targets: &Targets) -> Result<String, Error> {
    let (_, root) = Reader::new(&additions)?;
    let missing = || root.error(ErrorKind::Malformed, format!("<{ROOT}> has no BaseArchitecture"));
    let title = root.attribute("BaseArchitecture")?.ok_or_else(missing)?;
    Ok(targets.titled(&title).map_or_else(|| spelling::architecture(&title), str::to_owned))
}

/// Appends the instructions of `additions`. Their encoding identifiers are redundant with their opcodes.
pub(super) fn apply(
    additions: Source<'_>,
    frame: instructions::Frame<'_>,
    imported: &mut Imported,
    warnings: &mut Vec<Error>,
) -> Result<(), Error> {
    let (reader, root) = Reader::new(&additions)?;
    let records = Records::read(Stream { reader, open: vec![root] })?;
    warnings.extend(records.unknown.warnings);
    let Imported { isa, losses, undeclared_conditions, .. } = imported;
    let mut resolver = instructions::Resolver::new(additions, frame);
    for added in resolver.resolve(&records.instructions, losses) {
        match isa.instructions.iter().find(|known| known.name == added.name) {
            None => isa.instructions.push(added),
            // AMD's file already has the instruction, as a later release may.
            Some(known) if opcodes(&added).all(|one| opcodes(known).any(|other| other == one)) => {}
            Some(_) => {
                let cause = "AMD's file has that name for other opcodes, and keeps it".to_owned();
                losses.add(&added.name, cause, || additions.name.to_owned());
            }
        }
    }
    undeclared_conditions.extend(resolver.undeclared_conditions);
    isa.provenance.additions.push(crate::input::file_name(additions.name).to_owned());
    Ok(())
}

fn opcodes(instruction: &Instruction) -> impl Iterator<Item = (&str, u32)> {
    instruction.detail.forms.iter().map(|form| (form.encoding.as_str(), form.opcode))
}
