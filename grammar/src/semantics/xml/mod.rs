//! The importer for AMD's `*.semantics.xml`, whose operations it rewrites in those of our tree.

mod call;
mod coerce;
mod expression;
mod read;
mod state;
mod statement;

use self::state::Translator;
use super::{Definition, FloatFormat, Overrides};
use crate::amd::Isa;
use crate::source::Source;
use crate::{Error, ErrorKind};

/// Every op type of the format.
const OPS: &str = "+ - * / % ** += -= *= /= == != < > <= >= <> & | ^ << >> ~ .bitneg .bitcat && || ! .boolneg \
    .fma .sqrt .sin .cos .log2 .ldexp .floor .trunc .fract .pow .exponent .mantissa \
    .abs .uminus .uplus .sign .signext .signext_from_bit \
    .cast .instoperand .arrayderef .arrayslice .arrayslicesize .fieldderef .cons_array \
    .call .lambda :seq :if :for :while :break :continue :return :switch :case :default \
    :declare :comment :eval :pragma = ?: .sum .prod .within .notwithin";

/// Imports a semantics file. Stubs are left out. So is any instruction that uses unknown state or helpers,
/// with a warning.
pub(super) fn import(isa: &Isa, source: Source<'_>) -> Result<Overrides, Error> {
    let is_fnuz = isa.set.features.iter().any(|feature| feature == "fp8_fnuz");
    let small = if is_fnuz {
        [FloatFormat::E4m3Fnuz, FloatFormat::E5m2Fnuz]
    } else {
        [FloatFormat::E4m3, FloatFormat::E5m2]
    };
    let entries = read::entries(source, small)?;
    let mut overrides = Overrides::default();
    for read::Entry { name, root } in &entries {
        let mut warn = |offset, cause: String| {
            overrides.warnings.push(source.error_at(
                ErrorKind::Unsupported,
                offset,
                format!("{name}: {cause}"),
            ))
        };
        let Some(instruction) = isa.instruction(name) else {
            warn(root.offset, format!("{} has no such instruction", isa.name));
            continue;
        };
        let unknown =
            root.find(&|term| term.op().is_some_and(|op| OPS.split_whitespace().all(|known| known != op)));
        let definition = if let Some(unknown) = unknown {
            let reason = format!("its semantics use the unknown operation `{}`", unknown.text);
            warn(unknown.offset, format!("{reason}, so it cannot be executed"));
            Definition::Refused(reason)
        } else {
            let mut translator = Translator::new(isa, instruction, &entries, small);
            let definition = translator.program(root).map(Definition::Program);
            match definition
                .and_then(|definition| super::check_fit(&definition, instruction).map(|()| definition))
            {
                Ok(definition) => definition,
                Err(cause) => {
                    warn(
                        translator.failed_at.unwrap_or(root.offset),
                        format!("{cause}, so the built-in semantics stay"),
                    );
                    continue;
                }
            }
        };
        overrides.definitions.push((instruction.name.clone(), definition));
    }
    Ok(overrides)
}
