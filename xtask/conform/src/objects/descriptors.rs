//! Each `.amdhsa_` directive on each processor, against `llvm-mc`.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use anyhow::ensure;
use isakit_asm::amd::Assembler;
use isakit_hsaco::{CodeObject, DescriptorField, Processor};
use rayon::prelude::*;

use crate::{Options, llvm, tools};

/// The directives that are not named after a field.
const OTHER_DIRECTIVES: &[&str] = &[
    "next_free_vgpr",
    "next_free_sgpr",
    "reserve_vcc",
    "reserve_flat_scratch",
    "reserve_xnack_mask",
    "system_sgpr_private_segment_wavefront_offset",
];
/// On both sides of each limit.
const VALUES: &[u32] =
    &[0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 32, 33, 63, 64, 102, 103, 255, 256, 257, 511, 512, 513, 1024, 1025];
/// For a flag or a mode, trying more than the first few values tests nothing new.
const SMALL_VALUES: usize = 5;
/// The lines that each kernel takes in the source, so that an error's line number identifies the kernel.
const KERNEL_LINES: usize = 12;

/// Where an ELF header names the processor and its settings.
const E_FLAGS: std::ops::Range<usize> = 48..52;

/// One directive and its value.
type Case = (&'static str, u32);

pub fn compare(options: &Options) -> anyhow::Result<()> {
    let is_chosen = |processor: &&Processor| {
        options.includes(processor.architecture) && isakit_isa::amd::architecture(processor.name).is_some()
    };
    let mut processors: Vec<_> = Processor::all().iter().filter(is_chosen).collect();
    // LLVM 22 has dropped these two.
    processors.retain(|processor| !matches!(processor.name, "gfx940" | "gfx941"));
    let counts = processors.par_iter().map(|processor| compare_on(processor.name));
    let counts = counts.collect::<anyhow::Result<Vec<_>>>()?;
    let (total, processors) = (counts.iter().sum::<usize>(), counts.len());
    println!("{total} kernel descriptors on {processors} processors are llvm-mc's");
    Ok(())
}

fn cases() -> Vec<Case> {
    let fields = DescriptorField::ALL.iter().map(|field| (field.name(), field.bits() <= 2));
    let others = OTHER_DIRECTIVES.iter().map(|&name| (name, !name.starts_with("next_free")));
    let values = |(name, is_small)| {
        VALUES[..if is_small { SMALL_VALUES } else { VALUES.len() }].iter().map(move |&value| (name, value))
    };
    fields.chain(others).flat_map(values).collect()
}

/// Where we knowingly give another verdict than LLVM. docs/assembly.md has the reasons.
fn may_differ((directive, value): Case, we_accept: bool) -> bool {
    match directive {
        "reserve_xnack_mask" | "reserve_flat_scratch" => we_accept && value <= 1,
        "user_sgpr_count" => !we_accept && value > 16,
        "next_free_vgpr" => !we_accept && value > 256,
        "named_barrier_count" => !we_accept && value > 7,
        "wavefront_size32" | "shared_vgpr_count" => !we_accept,
        _ => false,
    }
}

fn kernel(index: usize, (directive, value): Case, base: &[Case]) -> String {
    let settings = base.iter().copied().filter(|(name, _)| *name != directive).chain([(directive, value)]);
    let settings: String = settings.map(|(name, value)| format!(".amdhsa_{name} {value}\n")).collect();
    let text = format!(
        ".text\n.p2align 8\nk{index}: s_endpgm\n.rodata\n.amdhsa_kernel k{index}\n{settings}.end_amdhsa_kernel\n"
    );
    let padding = "\n".repeat(KERNEL_LINES - text.lines().count());
    text + &padding
}

/// Gives the number of descriptors that both assemblers make.
fn compare_on(processor: &str) -> anyhow::Result<usize> {
    let assembler = Assembler::new().target(&processor.parse()?);
    let mut base = vec![("next_free_vgpr", 37), ("next_free_sgpr", 3)];
    if DescriptorField::AccumOffset.exists_on(&processor.parse()?) {
        base.push(("accum_offset", 4));
    }
    let cases = cases();
    let kernels = Vec::from_iter(cases.iter().enumerate().map(|(index, &case)| kernel(index, case, &base)));
    let folder = tempfile::tempdir()?;
    let [source, object] = ["kernels.s", "kernels.o"].map(|name| folder.path().join(name));

    fs::write(&source, kernels.concat())?;
    let complaints =
        String::from_utf8(tools::output(llvm::assembler(processor, "", &source).arg(&object))?.stderr)?;
    let refused: BTreeSet<_> =
        super::faulty_lines(&source, &complaints).map(|line| (line - 1) / KERNEL_LINES).collect();
    let mut accepted = String::new();
    for (index, (&case, kernel)) in cases.iter().zip(&kernels).enumerate() {
        let ours = assembler.assemble("kernel.s", kernel.as_bytes()).map(drop);
        let agree = ours.is_ok() != refused.contains(&index);
        ensure!(
            agree || may_differ(case, ours.is_ok()),
            "{processor}: llvm-mc disagrees on {case:?}: {ours:?}"
        );
        if agree && ours.is_ok() {
            accepted += kernel;
        }
    }

    fs::write(&source, &accepted)?;
    tools::run(llvm::assembler(processor, "", &source).arg(&object))?;
    let (ours, theirs) =
        (assembler.assemble("kernels.s", accepted.as_bytes())?.to_relocatable()?, fs::read(object)?);
    ensure!(ours[E_FLAGS] == theirs[E_FLAGS], "{processor}: llvm-mc writes other flags");
    let (ours, theirs) = (CodeObject::parse(&ours)?, CodeObject::parse(&theirs)?);
    let found: HashMap<_, _> =
        ours.kernels().iter().map(|kernel| (&kernel.name, kernel.descriptor)).collect();
    ensure!(!found.is_empty() && found.len() == theirs.kernels().len(), "{processor}: kernels are missing");
    for kernel in theirs.kernels() {
        let (found, expected) = (found.get(&kernel.name), kernel.descriptor);
        ensure!(found == Some(&expected), "{processor}: we make {found:?}, and llvm-mc {expected:?}");
    }
    Ok(found.len())
}
