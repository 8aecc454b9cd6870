//! Whole files against LLVM: listings against `llvm-objdump`, and programs against `llvm-mc` and `lld`.

mod descriptors;
mod record;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};
use isakit_asm::amd::{Assembler, Error, Listing, Program, Style};
use isakit_hsaco::{CodeObject, SymbolKind};
use isakit_isa::amd;
use rayon::prelude::*;

use crate::compile::{Build, Source, link};
use crate::emulator::random::batch::Batch;
use crate::emulator::{half_of_builds, kernels, rocrand_builds, summarize};
use crate::{Options, llvm, tools};

/// Batches of random programs that a full run assembles for each build.
const BATCHES: u64 = 2;
/// The processors whose programs are assembled, linked and listed, but not run.
const NOT_RUN: [&str; 1] = ["gfx1251"];

/// `isakit disasm` on rocRAND, and `isakit asm` on what that printed.
pub fn rocrand_listings(options: &Options) -> anyhow::Result<()> {
    let path = tools::rocrand()?;
    let builds =
        Vec::from_iter(rocrand_builds(options)?.into_iter().map(|(build, file)| (build.processor, file)));
    let lines = builds.par_iter().map(|&(name, ref file)| {
        let disassemble = |flags: &[&str]| {
            let text = tools::run(
                Command::new(tools::isakit()?).arg("disasm").arg(&path).args(["--target", name]).args(flags),
            )?;
            anyhow::Ok(String::from_utf8(text)?)
        };
        let object = CodeObject::parse(file)?;
        let count = compare_listing(file, &disassemble(&["--plain"])?).context(name)?;
        let listing = disassemble(&[])?;
        let code = Assembler::new().assemble(name, listing.as_bytes())?.to_raw()?;
        let folder = tempfile::tempdir()?;
        let [source, theirs] = ["listing.s", "theirs.o"].map(|name| folder.path().join(name));
        fs::write(&source, listing)?;
        let features = object.target().xnack.map_or("", |is_on| if is_on { "+xnack" } else { "-xnack" });
        tools::run(llvm::assembler(&object.target().processor, features, &source).arg(&theirs))?;
        ensure!(code == tools::code(&fs::read(theirs)?)?, "{name}: llvm-mc makes other bytes of the listing");
        // The text does not express the unused bits of an instruction, such as the upper half of a 16-bit
        // literal.
        let original = tools::code(file)?;
        ensure!(code.len() == original.len(), "{name}: the listing assembles to another size than the library's");
        let changed = code.chunks(4).zip(original.chunks(4)).filter(|(ours, theirs)| ours != theirs).count();
        Ok(format!(
            "{name}: {count} of {count} lines are llvm-objdump's, and assemble to llvm-mc's {} words, of which \
             {changed} differ from the library's",
            code.len() / 4,
        ))
    });
    lines.collect::<anyhow::Result<Vec<_>>>()?.iter().for_each(|line| println!("{line}"));
    Ok(())
}

/// Compares a plain listing with LLVM's, and gives the number of lines.
fn compare_listing(file: &[u8], ours: &str) -> anyhow::Result<usize> {
    let mut ours = ours.lines();
    let mut count = 0;
    for expected in llvm::listing(file)? {
        count += 1;
        let found = ours.next().unwrap_or("nothing");
        ensure!(found == expected, "line {count} is `{found}`, and llvm-objdump has `{expected}`");
    }
    ensure!(count > 0 && ours.next().is_none(), "llvm-objdump stops after {count} lines");
    Ok(count)
}

/// Assembles the compiler's output, compares it with LLVM's object, and runs it.
pub fn programs(options: &Options) -> anyhow::Result<()> {
    if options.record {
        record::record()?;
    }
    descriptors::compare(options)?;
    let (all_kernels, common_kernels, mut batches) = (kernels::source()?, common_kernels()?, Vec::new());
    for index in 0..if options.quick { 0 } else { BATCHES } {
        batches.push(Batch::new(options.seed, index)?.source);
    }
    let mut jobs = Vec::new();
    let run_builds = half_of_builds(options, 0);
    for &build in &run_builds {
        jobs.push((build, &all_kernels, true));
        jobs.extend(batches.iter().map(|batch| (build, batch, false)));
    }
    let is_new = |build: &Build| run_builds.iter().all(|other| other.processor != build.processor);
    for build in unrun_builds(options).into_iter().filter(is_new) {
        jobs.extend([&common_kernels].into_iter().chain(&batches).map(|source| (build, source, false)));
    }
    let results = jobs.par_iter().map(|(build, source, is_run)| {
        let outcome = source.assembly(build).and_then(|path| {
            let file = compare_program(&path, build).with_context(|| path.display().to_string())?;
            let runs = match file {
                Some(file) if *is_run => kernels::run_code_object(&file, build, options.seed)?,
                _ => Vec::new(),
            };
            runs.into_iter().try_for_each(|(_, outcome)| outcome)
        });
        (*build, outcome)
    });
    summarize("compiled files assemble as with llvm-mc and lld", &results.collect::<Vec<_>>())
}

/// The hand-written kernels that compile for any processor.
fn common_kernels() -> anyhow::Result<Source> {
    let text = concat!(
        "#define BLOCK 128\n#define GRID 2\n",
        include_str!("../../kernels/common.h"),
        include_str!("../../kernels/lds.c"),
        include_str!("../../kernels/atomics.c"),
    );
    Source::new(text, &["-std=gnu23", "-flax-vector-conversions=all", "-fPIC"])
}

/// Each processor of [`NOT_RUN`] at -O0 and -O2; in a quick run, at each in turn.
fn unrun_builds(options: &Options) -> Vec<Build> {
    let mut builds = Vec::new();
    for (processor, turn) in NOT_RUN.into_iter().zip([2, 0].into_iter().cycle()) {
        let known = amd::architecture(processor).filter(|known| options.includes(known.name()));
        let Some((architecture, wave_size)) =
            known.map(|known| (known.name(), known.wave_sizes()[0].lanes()))
        else {
            continue;
        };
        let levels = [0, 2].into_iter().filter(|&level| !options.quick || level == turn);
        builds.extend(levels.map(|optimization| Build { architecture, processor, wave_size, optimization }));
    }
    builds
}

/// Gives our code object, unless both assemblers refuse the source.
fn compare_program(source: &Path, build: &Build) -> anyhow::Result<Option<Vec<u8>>> {
    let folder = tempfile::tempdir()?;
    let [theirs, theirs_linked, ours, ours_linked, loadable] =
        ["theirs.o", "theirs.hsaco", "ours.o", "ours.hsaco", "loadable.hsaco"]
            .map(|name| folder.path().join(name));
    let features = format!("+wavefrontsize{}", build.wave_size);
    let verdict = tools::output(llvm::assembler(build.processor, &features, source).arg(&theirs))?;
    let program = Assembler::new().assemble("source", &fs::read(source)?);
    if !verdict.status.success() {
        let lines = compare_refusals(source, &String::from_utf8_lossy(&verdict.stderr), program)?;
        println!(
            "{build}: llvm-mc refuses {lines} lines of the compiler's own output, and isakit the same ones"
        );
        return Ok(None);
    }
    let program = program?;
    fs::write(&ours, program.to_relocatable()?)?;
    link(&theirs, &theirs_linked)?;
    link(&ours, &ours_linked)?;
    let file = program.to_code_object()?;
    fs::write(&loadable, &file)?;

    let [expected, found] = [&theirs_linked, &ours_linked].map(|path| content(&fs::read(path)?));
    let (expected, found) = (expected?, found?);
    if let Some(part) =
        expected.keys().chain(found.keys()).find(|&part| expected.get(part) != found.get(part))
    {
        anyhow::bail!("once lld has linked both, {part} differs");
    }
    let notes = |path: &Path| {
        let output = tools::output(Command::new("llvm-readelf-22").arg("--all").arg(path))?;
        ensure!(
            output.status.success() && output.stderr.is_empty(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let text = String::from_utf8(output.stdout)?;
        let flags =
            text.lines().filter(|line| line.contains("Flags:  ") || line.contains("ABI")).collect::<String>();
        Ok((flags, text.split_once("AMDGPU Metadata:").context("no metadata")?.1.to_owned()))
    };
    ensure!(notes(&loadable)? == notes(&theirs_linked)?, "llvm-readelf shows other flags or metadata");
    let mut listing = Vec::new();
    Listing::new(Style::Plain).write_objects(&[CodeObject::parse(&file)?], &mut listing)?;
    compare_listing(&file, str::from_utf8(&listing)?)?;
    Ok(Some(file))
}

/// Checks that we refuse the same lines as `llvm-mc`, and returns their number.
fn compare_refusals(source: &Path, complaints: &str, ours: Result<Program, Error>) -> anyhow::Result<usize> {
    let Err(Error::Source(faults)) = ours else { anyhow::bail!("only llvm-mc refuses it: {complaints}") };
    let expected: BTreeSet<_> = faulty_lines(source, complaints).collect();
    let found: BTreeSet<_> = faults.iter().map(|fault| fault.line).collect();
    ensure!(found == expected, "we refuse lines {found:?}, and llvm-mc says: {complaints}");
    let text = fs::read_to_string(source)?;
    let mut refused = (1..).zip(text.lines()).filter(|(number, _)| found.contains(number));
    ensure!(
        refused.all(|(_, line)| line.contains("_f8f6f4 ")),
        "clang is known to get only the products of mixed formats wrong, but llvm-mc says: {complaints}"
    );
    Ok(found.len())
}

/// The numbers of the lines that `llvm-mc` complains of.
fn faulty_lines(source: &Path, complaints: &str) -> impl Iterator<Item = usize> {
    let prefix = format!("{}:", source.display());
    complaints
        .lines()
        .filter_map(move |complaint| complaint.strip_prefix(&prefix)?.split(':').next()?.parse().ok())
}

/// The code, data and symbols of a linked file. Addresses within sections stand for themselves.
fn content(file: &[u8]) -> anyhow::Result<BTreeMap<String, Vec<u8>>> {
    let object = CodeObject::parse(file)?;
    let image = object.image(0)?;
    let mut parts = BTreeMap::new();
    for section in object.sections() {
        parts.insert(
            format!("the section {}", section.name),
            image[section.address as usize..][..section.size as usize].to_vec(),
        );
    }
    for symbol in object.symbols().iter().filter(|symbol| symbol.kind != SymbolKind::Label) {
        let facts = (symbol.kind, symbol.address, symbol.size, symbol.binding, symbol.visibility);
        parts.insert(format!("the symbol {}", symbol.name), format!("{facts:?}").into_bytes());
    }
    Ok(parts)
}
