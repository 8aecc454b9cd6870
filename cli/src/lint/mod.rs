//! `isakit lint`.

mod report;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use isakit_analysis::{Filter, Frame, Program, SourceLine, SourceLines, lint};
use isakit_asm::amd::{Assembler, Target};
use isakit_hsaco::{CodeObject, Error, TargetId};
use rayon::prelude::*;
use report::Report;

use crate::findings::FindingFlags;
use crate::{diagnose, output, usage_error};

/// Find missing waits and wait states on every path, without running the code.
#[derive(Debug, clap::Args)]
pub struct Lint {
    /// Assembly sources, code objects, HIP fat binaries or libraries; or - for standard input.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// An architecture (rdna3) or a processor (gfx90a:xnack-): what a source or bare code is for, or the
    /// code to pick from a fat binary. By default all of its code is checked.
    #[arg(long)]
    target: Option<Target>,
    /// Read bare machine code.
    #[arg(long, requires = "target")]
    raw: bool,
    /// Print JSON.
    #[arg(long)]
    json: bool,
    /// Check only this kernel or function. Repeat it for several.
    #[arg(long, visible_alias = "kernel", value_name = "NAME")]
    function: Vec<String>,
    /// The lanes in a wave, 32 or 64. By default those of the kernel, or the usual.
    #[arg(long, value_name = "LANES", value_parser = crate::disassemble::lanes)]
    wave_size: Option<u32>,
    /// Set a symbol before the first line of a source.
    #[arg(short = 'D', long, value_name = "NAME=VALUE", value_parser = crate::assemble::definition)]
    define: Vec<(String, i64)>,
    /// Where .include looks, after the folder of the source.
    #[arg(short = 'I', long, value_name = "DIR")]
    include: Vec<PathBuf>,
    #[command(flatten)]
    findings: FindingFlags,
}

#[derive(Default)]
struct Outcome {
    reports: Vec<Report>,
    /// The name of each function that was checked.
    functions: Vec<Option<String>>,
    suppressed: usize,
    /// The findings that only `--strict` reports.
    uncertain: usize,
}

/// Gives the functions and lines at some addresses.
type Frames<'a> = &'a dyn Fn(&[u64]) -> Vec<Vec<Frame>>;

impl Lint {
    pub fn run(self) -> anyhow::Result<()> {
        output::distinct(self.files.iter().chain(&self.findings.suppress), &self.findings.sarif)?;
        let prints_sarif = self.findings.sarif.as_deref() == Some(Path::new("-"));
        if prints_sarif && self.json {
            return Err(usage_error("--json and --sarif cannot both use standard output"));
        }
        let (filter, mut outcome) = (self.findings.filter()?, Outcome::default());
        for path in &self.files {
            self.file(path, &filter, &mut outcome)?;
        }
        let is_missing = |name: &&String| !outcome.functions.iter().flatten().any(|known| known == *name);
        if let Some(name) = self.function.iter().find(is_missing) {
            anyhow::bail!("no function is named `{name}`");
        }
        let Outcome { reports, functions, suppressed, uncertain } = outcome;
        self.findings.write_sarif("lint", reports.iter().map(Report::sarif))?;
        if self.json {
            let findings = Vec::from_iter(reports.iter().map(Report::json));
            let all = serde_json::json!({ "findings": findings, "functions": functions.len(), "suppressed": suppressed });
            writeln!(output::Stdout, "{all:#}")?;
        } else if !prints_sarif {
            reports.iter().try_for_each(|report| writeln!(output::Stdout, "{report}"))?;
        }
        let counted = |count: usize, what| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
        let mut summary =
            format!("{} in {}", counted(reports.len(), "finding"), counted(functions.len(), "function"));
        for (count, what) in [(suppressed, "suppressed"), (uncertain, "more with --strict")] {
            summary.extend((count > 0).then(|| format!(", {count} {what}")));
        }
        anyhow::ensure!(reports.is_empty(), summary);
        diagnose(summary);
        Ok(())
    }

    fn file(&self, path: &Path, filter: &Filter, outcome: &mut Outcome) -> anyhow::Result<()> {
        let (bytes, name) = (crate::read_input(path)?, path.display().to_string());
        let mut check = |program: &Program, target: &TargetId, frames: Frames| {
            self.check(&name, target, program, frames, filter, outcome)
        };
        if let (true, Some(target)) = (self.raw, &self.target) {
            let program = Program::from_code(&bytes, target.id(), self.wave_size)?;
            return check(&program, target.id(), &|addresses| vec![Vec::new(); addresses.len()])
                .context(name.clone());
        }
        let embedded = match &self.target {
            Some(target) => isakit_hsaco::select(&bytes, &target.wanted()).map(|selection| selection.objects),
            None => isakit_hsaco::extract(&bytes),
        };
        if matches!(embedded, Err(Error::NoDeviceCode)) && !bytes.starts_with(b"\x7fELF") {
            let source = self.assembler(path).assemble(&name, &bytes)?;
            output::distinct(source.included_files(), &self.findings.sarif)?;
            let file = source.to_relocatable().context(name.clone())?;
            let object = CodeObject::parse(&file)?;
            let frames =
                |addresses: &[u64]| addresses.iter().map(|&at| source_frames(&source, &object, at)).collect();
            let program = Program::with_wave_size(&object, self.wave_size)?;
            anyhow::ensure!(!program.functions().is_empty(), "{name}: it has no instructions");
            return check(&program, object.target(), &frames).context(name.clone());
        }
        let (known, unknown): (Vec<_>, Vec<_>) = embedded
            .context(name.clone())?
            .into_iter()
            .partition(|embedded| Target::of(&embedded.target).is_ok());
        unknown
            .iter()
            .for_each(|it| diagnose(format!("note: {name}: the code for {} is not checked", it.target)));
        anyhow::ensure!(!known.is_empty(), "{name}: it holds no code for a supported processor");
        known.iter().try_for_each(|embedded| {
            let mut one = || {
                let object = CodeObject::parse(&embedded.bytes)?;
                let frames = |addresses: &[u64]| SourceLines::new(&embedded.bytes).frames(addresses);
                check(&Program::with_wave_size(&object, self.wave_size)?, object.target(), &frames)
            };
            one().with_context(|| format!("{name} ({})", embedded.target))
        })
    }

    fn assembler(&self, path: &Path) -> Assembler {
        crate::assemble::assembler(path, &self.include, self.target.as_ref(), self.wave_size, &self.define)
            .record_lines()
    }

    fn check(
        &self,
        file: &str,
        target: &TargetId,
        program: &Program,
        frames: Frames,
        filter: &Filter,
        outcome: &mut Outcome,
    ) -> anyhow::Result<()> {
        let functions = crate::analyze::chosen(program, &self.function);
        let calls = lint::Calls::new(program);
        let found =
            functions.par_iter().map(|function| calls.findings(function)).collect::<Result<Vec<_>, _>>()?;
        outcome.functions.extend(functions.iter().map(|function| function.name().map(str::to_owned)));
        let all = functions
            .iter()
            .zip(found)
            .flat_map(|(&function, found)| found.into_iter().map(move |it| (function, it)));
        let all = Vec::from_iter(all.filter(|(_, finding)| filter.checks_kind(finding.kind.name())));
        if all.is_empty() {
            return Ok(());
        }
        let places = all.iter().flat_map(|(_, it)| [it.consumer, it.producer.unwrap_or(it.consumer)]);
        let mut frames = frames(&Vec::from_iter(places)).into_iter();
        for (function, finding) in all {
            let is_shown = finding.is_certain || self.findings.strict;
            let report = Report::new(
                file,
                target,
                program,
                function,
                finding,
                [(); 2].map(|()| frames.next().unwrap_or_default()),
            );
            match (report.passes(filter), is_shown) {
                (true, true) => outcome.reports.push(report),
                (true, false) => outcome.uncertain += 1,
                (false, _) => outcome.suppressed += usize::from(is_shown),
            }
        }
        Ok(())
    }
}

fn source_frames(source: &isakit_asm::amd::Program, object: &CodeObject, address: u64) -> Vec<Frame> {
    let section = object.sections().iter().find(|section| section.bytes_at(address, 1).is_some());
    let line = section.and_then(|section| source.line(&section.name, address - section.address));
    let frame = |(file, line): (&str, usize)| Frame {
        function: None,
        source: Some(SourceLine { file: file.to_owned(), line: line as u32 }),
    };
    line.map(frame).into_iter().collect()
}
