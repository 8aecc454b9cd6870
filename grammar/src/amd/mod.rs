//! AMD GPU architectures: their model, and how it is made from AMD's machine-readable ISA XML.

mod effects;
mod encoding;
mod errata;
mod expected;
mod formula;
mod import;
mod layout;
mod losses;
mod model;
mod pattern;
#[doc(hidden)]
pub mod tables;
mod targets;
mod validate;

pub(crate) use effects::note_of_absence;
pub use effects::{
    Counter, Direction, Effects, Flow, HeldProperty, InstructionClass, MemoryAccess, Property, Raise, Role,
    Space, Use, Wait,
};
pub use encoding::{Constraint, Encoding, Field, Literal, Piece, Test};
pub(crate) use expected::IdleRule;
pub use formula::{Formula, Operator};
pub(crate) use import::additions;
pub use layout::{Layout, Run};
pub use model::{
    Access, Architecture, DataFormat, DataType, Flag, Form, FormatField, Half, Instruction,
    InstructionDetail, Isa, KindDetail, Operand, OperandDetail, OperandKind, Processor, Slot, SubField,
    ValueRange,
};
#[doc(hidden)]
pub use targets::{Target, TargetProcessor, Targets, Traits};

use self::expected::Expected;
use self::import::Imported;
use crate::input::Input;
use crate::source::Source;
use crate::{Error, ErrorKind, Library, Loaded, Provenance};

/// Formats, semantics or effects, ready to be attached to an architecture. Attaching is a separate step, so
/// that they can be computed in parallel.
pub(crate) struct Attachment {
    pub attach: Box<dyn FnOnce(&mut Isa) + Send>,
    pub idle: Vec<IdleRule>,
}

/// Imports AMD's XML, completes it with the library's data and validates the result. Each of `additions` has
/// the name of the architecture that it is for.
pub(crate) fn import(
    source: Source<'_>,
    additions: &[(String, &Input<'_>)],
    provenance: Provenance,
    library: &Library,
    targets: &Targets,
    loaded: &mut Loaded,
) -> Result<Isa, Error> {
    let warnings = &mut loaded.warnings;
    let respelled = import::respelled(source, targets)?;
    let source = Source { text: &respelled, ..source };
    let mut imported = import::read(source, additions, provenance, targets, warnings)?;
    errata::apply(&mut imported, library, targets, source, warnings)?;
    let mut isa = validated(imported, source, warnings)?;
    let mut later_warnings = Vec::new();
    let (syntax, semantics) = rayon::join(
        || crate::syntax::attachment(&isa, library, targets, warnings),
        || crate::semantics::attachment(&isa, library, targets, source, &mut later_warnings),
    );
    warnings.extend(later_warnings);
    let effects = effects::attachment(&isa, library, targets, source, warnings);
    let mut idle = Vec::new();
    for attachment in [syntax?, semantics?, effects?] {
        (attachment.attach)(&mut isa);
        idle.extend(attachment.idle);
    }

    let (found, expected) = (Expected::of(&isa, &idle), Expected::read(&isa.name, library, targets)?);
    // An unknown architecture has its own warning, which all of these would only repeat.
    if targets.architectures.contains_key(&isa.name) {
        // This comes first, as it is the likely cause of the others.
        warnings.splice(..0, expected.as_ref().and_then(|old| found.renamings(old, &isa, source.name)));
        let expected = expected.unwrap_or_default();
        warnings.extend(expected.newly_idle(&idle, source.name));
        if !isa.is_emulated() {
            let cause = format!("no instruction has semantics, as {} lacks the feature `emulated`", isa.name);
            loaded.notes.push(Error::new(ErrorKind::Unsupported, source.name, cause));
        } else {
            let [warning, note] = found.undefined(&expected, source.name);
            warnings.extend(warning);
            loaded.notes.extend(note);
        }
    }
    loaded.records.push(found.to_file(&isa.name));
    Ok(isa)
}

/// The architecture without the instructions that are faulty. A fault in anything else is an error.
fn validated(imported: Imported, source: Source<'_>, warnings: &mut Vec<Error>) -> Result<Isa, Error> {
    let Imported { mut isa, undeclared_conditions, offsets, mut losses } = imported;
    warnings.extend(undeclared_conditions.into_iter().map(|(_, warning)| warning));
    import::normalize_formats(&mut isa);
    import::derive_subtypes(&mut isa.operand_kinds);
    let offset_of = |instruction: &Instruction| {
        instruction.names().find_map(|name| offsets.get(&format!("instruction {name}")).copied())
    };
    // This loops because removing one instruction can leave another without its dual-issue partner.
    let fault = loop {
        if let Err(fault) = validate::check_frame(&isa) {
            break fault;
        }
        let own = isa.instructions.iter().take_while(|instruction| offset_of(instruction).is_some()).count();
        let faulty = validate::faulty_instructions(&isa, own);
        if faulty.is_empty() {
            warnings.extend(losses.warning(source));
            return Ok(isa);
        }
        for (earlier, (index, cause)) in faulty.into_iter().enumerate() {
            let instruction = isa.instructions.remove(index - earlier);
            let place = || offset_of(&instruction).map_or("an addition".to_owned(), |at| source.line_of(at));
            losses.add(&instruction.name, cause, place);
        }
    };
    let error = match offsets.get(&fault.item) {
        Some(&offset) => {
            source.error_at(ErrorKind::Inconsistent, offset, format!("{}: {}", fault.item, fault.cause))
        }
        None => fault.in_file(source),
    };
    Err(losses.warning(source).into_iter().fold(error, Error::followed_by))
}

/// Validates an architecture that was read from canonical JSON.
pub(crate) fn validate(isa: &Isa, source: Source<'_>) -> Result<(), Error> {
    validate::check(isa).map_err(|fault| fault.in_file(source))?;
    crate::syntax::validate(isa, source.name)?;
    crate::semantics::validate(isa, source)?;
    effects::validate(isa, source)
}

/// What is wrong with an item, such as `instruction S_NOP`.
#[derive(Debug)]
struct Fault {
    item: String,
    cause: String,
}

impl Fault {
    fn in_file(self, source: Source<'_>) -> Error {
        Error::inconsistent(source.name, self.item, self.cause)
    }
}
