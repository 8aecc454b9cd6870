//! The definition `sources`: how an architecture spells its registers and constants.

use super::lexer::Span;
use super::parser::{Directive, Element, What};
use super::tables::{CLASSES, Float, Source, Tables};
use crate::Error;

/// The bit of the class called `name`, if there is one.
pub(super) fn class(name: &str) -> Option<u16> {
    CLASSES.iter().position(|class| *class == name).map(|position| 1 << position)
}

pub(super) fn lower(elements: &[Element<'_>], tables: &mut Tables) -> Result<(), Error> {
    let usage = |span: Span<'_>| span.fault("expected `run<class>(...)`, `name<class>(...)` or `float(...)`");
    for element in elements {
        let What::Directive(row) = &element.what else { return Err(usage(element.span)) };
        match row.name {
            "run" => {
                row.takes(4, 4, "<class>(prefix, first number, first code, count)")?;
                let source = Source { count: row.number(3)?, ..source(row, tables)? };
                tables.sources.push(source);
            }
            "name" => {
                row.takes(3, 3, "<class>(name, dwords, code)")?;
                let source = source(row, tables)?;
                tables.sources.push(source);
            }
            "float" => {
                row.takes(5, 5, "(code, F16, BF16, F32, F64)")?;
                let float =
                    Float(row.number(0)?, row.number(1)?, row.number(2)?, row.number(3)?, row.number(4)?);
                tables.floats.push(float);
            }
            _ => return Err(usage(row.span)),
        }
    }
    Ok(())
}

fn source(row: &Directive<'_>, tables: &mut Tables) -> Result<Source, Error> {
    let name = row.parameter.map_or("", |parameter| parameter.text);
    let class = class(name).ok_or_else(|| row.span.unknown("class", name, CLASSES))?;
    Ok(Source {
        name: tables.string(row.literal(0)?),
        number: row.number(1)?,
        code: row.number(2)?,
        count: 0,
        class,
    })
}

impl Tables {
    /// The class of the source with this code, or 0.
    pub(super) fn class_of(&self, code: u32) -> u16 {
        let holds = |source: &&Source| code.wrapping_sub(source.code.into()) < source.count.max(1).into();
        self.sources.iter().find(holds).map_or(0, |source| source.class)
    }

    /// The single source called `name`.
    pub(super) fn source_named(&self, name: &str) -> Option<&Source> {
        self.sources
            .iter()
            .find(|source| source.count == 0 && self.strings.0[usize::from(source.name)] == name)
    }
}
