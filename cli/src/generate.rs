//! `isakit gen`.

use std::fs;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use isakit_gen_html::Html;
use isakit_gen_json::Json;
use isakit_gen_spirv::KhronosHeaders;
use isakit_grammar::template::TemplateBackend;
use isakit_grammar::{Backend, Grammar, OutputFile, output};

const BACKENDS: &[&dyn Backend] =
    &[&isakit_gen_rust::Rust, &isakit_gen_cpp::Cpp, &isakit_gen_cpp::C, &Json, &Html, &KhronosHeaders];

/// Generate tables, headers, JSON or a reference in HTML from specifications.
#[derive(Debug, clap::Args)]
pub struct Gen {
    #[arg(required = true, value_name = "SPEC", help = crate::specs::HELP)]
    specs: Vec<PathBuf>,
    /// The backends to run, with commas between them.
    #[arg(
        long,
        value_delimiter = ',',
        required_unless_present = "template",
        value_parser = PossibleValuesParser::new(BACKENDS.iter().map(|backend| backend.name())),
    )]
    backend: Vec<String>,
    /// The folder to write to.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Write nothing, and fail if a file in DIR is missing or out of date.
    #[arg(long)]
    check: bool,
    /// Also render this Tera template over each grammar.
    #[arg(long, value_name = "FILE")]
    template: Vec<PathBuf>,
    #[command(flatten)]
    loading: crate::specs::Loading,
}

impl Gen {
    pub fn run(self) -> anyhow::Result<()> {
        let templates = self.template.iter().map(|path| TemplateBackend::from_file(path));
        let templates = templates.collect::<Result<Vec<_>, _>>()?;
        let grammars = self.loading.load_verified(&self.specs)?;
        let chosen =
            BACKENDS.iter().copied().filter(|backend| self.backend.iter().any(|name| name == backend.name()));
        let mut files = Vec::new();
        for backend in chosen.chain(templates.iter().map(|template| template as &dyn Backend)) {
            // Khronos's headers and the canonical JSON both have a `spirv.json`.
            let is_apart = backend.name() == KhronosHeaders.name()
                && self.backend.iter().any(|name| name == Json.name());
            let place = |file: OutputFile| if is_apart { file.under(backend.name()) } else { file };
            // The C and C++ backends write the same enum headers, so drop the duplicates.
            let own = backend.generate(&grammars)?.into_iter().map(place);
            let own: Vec<_> = own.filter(|file| !files.contains(file)).collect();
            files.extend(own);
        }
        anyhow::ensure!(
            !files.is_empty(),
            "{} has nothing to write for these grammars",
            self.backend.join(",")
        );
        isakit_gen_rust::keep_earlier_modules(&mut files, &self.out)?;
        if !self.check {
            self.refuse_losses(&grammars, &templates, &files)?;
            output::write(&self.out, &files, &[])?;
            return Ok(());
        }
        let differences = output::check(&self.out, &files, &[])?;
        differences.iter().for_each(crate::diagnose);
        anyhow::ensure!(differences.is_empty(), "{} is out of date", self.out.display());
        Ok(())
    }

    /// Fails if writing `files` would change an input, or drop a grammar from the reference.
    fn refuse_losses(
        &self,
        grammars: &[Grammar],
        templates: &[TemplateBackend],
        files: &[OutputFile],
    ) -> anyhow::Result<()> {
        let inputs = self
            .specs
            .iter()
            .chain(templates.iter().flat_map(TemplateBackend::paths))
            .filter(|input| input.is_file());
        let changes = |file: &&OutputFile| {
            fs::read(self.out.join(&file.path)).is_ok_and(|old| old != file.text.as_bytes())
        };
        for file in files.iter().filter(changes) {
            crate::output::distinct(inputs.clone(), [self.out.join(&file.path)])?;
        }
        let lost = isakit_gen_html::lost_grammars(&self.out, grammars);
        anyhow::ensure!(
            lost.is_empty() || !self.backend.iter().any(|name| name == Html.name()),
            "the reference in {} also covers {}; name every grammar in one command, or write to an empty folder",
            self.out.display(),
            lost.join(", ")
        );
        Ok(())
    }
}
