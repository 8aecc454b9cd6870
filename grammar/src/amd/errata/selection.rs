//! The keys with which rules pick instructions and their forms.

use crate::amd::pattern::Pattern;
use crate::amd::{Encoding, Instruction};

pub(in crate::amd) struct Selection<'r> {
    /// This and `except` match an instruction's own name or an alias.
    pub instructions: &'r Option<Pattern>,
    pub except: &'r Option<Pattern>,
    pub encodings: &'r Option<Pattern>,
}

/// Builds the `Selection` of a rule. Each rule declares these keys itself, as serde cannot flatten them
/// twice.
macro_rules! selection {
    ($rule:expr) => {
        $crate::amd::errata::selection::Selection {
            instructions: &$rule.instructions,
            except: &$rule.except,
            encodings: &$rule.encodings,
        }
    };
}
pub(super) use selection;

impl Selection<'_> {
    pub fn has(&self, instruction: &Instruction) -> Result<bool, String> {
        let any = |pattern: &Pattern| pattern.matches_any(instruction.names());
        Ok(self.instructions.as_ref().map_or(Ok(true), any)?
            && !self.except.as_ref().map_or(Ok(false), any)?)
    }

    pub fn encodings<'e>(&self, all: &'e [Encoding]) -> Result<Vec<&'e Encoding>, String> {
        let allowed = all
            .iter()
            .map(|encoding| Ok(Pattern::allows(self.encodings, &encoding.name)?.then_some(encoding)));
        allowed.filter_map(Result::transpose).collect()
    }
}

impl std::fmt::Display for Selection<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("instruction")?;
        self.instructions.iter().try_for_each(|names| write!(f, " `{names}`"))?;
        self.encodings.iter().try_for_each(|names| write!(f, " in `{names}`"))
    }
}
