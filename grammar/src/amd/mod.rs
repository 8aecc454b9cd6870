//! AMD GPU architectures: their model, and how it is made from AMD's machine-readable ISA XML.

mod encoding;
mod formula;
mod model;
mod targets;

pub use encoding::{Constraint, Encoding, Field, Literal, Piece, Test};
pub use formula::{Formula, Operator};
pub use model::{
    Access, Architecture, DataFormat, DataType, Flag, Form, FormatField, Half, Instruction,
    InstructionDetail, Isa, KindDetail, Operand, OperandDetail, OperandKind, Processor, Slot, SubField,
    ValueRange,
};
pub(crate) use targets::architecture_of;

use crate::source::Source;
use crate::{Error, ErrorKind, Library, Provenance};

/// Imports AMD's XML and completes it with the library's data. The result is not yet validated.
pub(crate) fn import(
    source: Source<'_>,
    _provenance: Provenance,
    _library: &Library,
    _warnings: &mut Vec<Error>,
) -> Result<Isa, Error> {
    Err(source.error_at(ErrorKind::Unsupported, 0, "AMD's XML is not supported"))
}

pub(crate) fn validate(_isa: &Isa, _source: Source<'_>) -> Result<(), Error> {
    Ok(())
}
