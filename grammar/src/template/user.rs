//! The backend that renders a template of the user's.

use std::path::{Path, PathBuf};
use std::thread;

use tera::{Context, Value};

use super::defaults::Defaults;
use super::files::Files;
use super::{places, resolved};
use crate::error::with_causes;
use crate::source::Source;
use crate::{Backend, Error, ErrorKind, Grammar, OutputFile, json};

/// Tera recurses for each macro and included file. This has room for the deepest nesting that `places` allows.
const STACK_BYTES: usize = 256 << 20;

/// The backend that renders a user's template once for each grammar.
///
/// The template's variables are the keys of the canonical JSON, with every default filled in and with the masks of
/// AMD's encodings. `docs/templates.md` lists them. For the grammar `rdna3`, the template `opcodes.md.tera` gives
/// `rdna3.opcodes.md`.
#[derive(Debug)]
pub struct TemplateBackend {
    name: String,
    files: Files,
}

impl TemplateBackend {
    /// Reads and parses the template at `path`, and the files in its folder that it includes, imports or extends.
    pub fn from_file(path: &Path) -> Result<Self, Error> {
        Ok(Self { name: path.display().to_string(), files: Files::read(path)? })
    }

    /// The files that were read.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        self.files.paths()
    }

    fn variables(&self, grammar: &Grammar) -> Result<Value, Error> {
        let mut variables: Value = Source { name: grammar.name(), text: &json::to_string(grammar) }.json()?;
        let schema = Source { name: "the schema", text: &json::schema() }.json::<Value>()?;
        // The schema has an alternative for each family.
        let family = &schema["anyOf"][usize::from(grammar.as_spirv().is_some())];
        Defaults { schema: &schema, tested: &self.files.presence.tested }.fill(&mut variables, family);
        resolved::add(&mut variables, grammar);
        Ok(variables)
    }

    fn render(&self, grammar: &Grammar) -> Result<OutputFile, Error> {
        let Files { tera, main, .. } = &self.files;
        let text =
            Context::from_value(self.variables(grammar)?).and_then(|context| tera.render(main, &context));
        let trail = places::take_trail();
        let text = text.map_err(|error| {
            // The outermost error only names a template, as does the end of some other messages. Those parts
            // are dropped.
            let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), with_causes);
            let cause = cause.split(" in context while rendering '").next().unwrap_or_default();
            let cause = cause.replace("Function call '__enter' failed: ", "");
            self.files.error(&trail, format_args!("{cause} (for {})", grammar.name()))
        })?;
        Ok(OutputFile::new(format!("{}.{}", grammar.name(), main.trim_end_matches(".tera")), text))
    }
}

impl Backend for TemplateBackend {
    fn name(&self) -> &str {
        &self.name
    }

    fn generate(&self, grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
        let fault = |cause: String| Error::new(ErrorKind::Template, &self.name, cause);
        thread::scope(|scope| {
            let render = || grammars.iter().map(|grammar| self.render(grammar)).collect();
            let renderer = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, render);
            let outcome = renderer.map_err(|error| fault(format!("cannot start a thread: {error}")))?.join();
            outcome.map_err(|_| fault("Tera cannot evaluate one of its expressions".to_owned()))?
        })
    }
}
