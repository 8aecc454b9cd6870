//! The deliberate differences from LLVM. docs/assembly-formats.md gives the reason for each.
//!
//! Each difference is verified. Most allowances rewrite the one part of the line that they are about. They
//! apply only if the side that refused the line then gives the same bytes as the side that accepted it.

use isakit_isa::amd::Form;

use super::rewrite::{self, Rewrite};
use super::target::Target;
use super::{Case, seeds};
use crate::llvm::Encoded;

const LETTER_CASE: &str = "letter case";
const HALVES: &str = "halves of registers";

/// What we take and LLVM does not. The rewritten line has the same bytes.
const EXTENSIONS: &[(&str, Rewrite)] = &[
    (LETTER_CASE, rewrite::in_llvm_case),
    ("order and commas of modifiers", rewrite::in_llvm_order),
    ("AMD's other mnemonics", rewrite::with_printed_mnemonics),
    ("other spellings of operands", rewrite::with_printed_operands),
    ("VCC left out beside modifiers", rewrite::with_implied_operands),
    (HALVES, rewrite::with_halves),
];

/// What we take and LLVM has no text for. The rewritten line has another value in that one place.
const FURTHER_VALUES: &[(&str, Rewrite)] = &[
    ("32 bits for a 16-bit literal", rewrite::with_short_literals),
    ("`lit()` in a 64-bit operand", rewrite::without_short_lit),
    ("symbols in any literal or target", rewrite::without_symbols),
    ("values that LLVM refuses by mistake", rewrite::without_mistaken_values),
];

/// What LLVM takes by ignoring a part of it.
const IGNORED_PARTS: &[(&str, Rewrite)] = &[
    ("LLVM drops a modifier", rewrite::without_dropped_modifiers),
    ("LLVM does not count registers", rewrite::with_counted_registers),
    ("LLVM cuts a number short", rewrite::with_numbers_cut_short),
];

/// LLVM has two spellings of 16-bit operands, which these features choose.
const HALF_OPTIONS: [&str; 2] = [",+real-true16", ",-real-true16"];

/// For each of the cases, on which LLVM and we disagree, the allowance that explains it.
pub fn explain(target: Target, cases: &[&Case]) -> anyhow::Result<Vec<Option<&'static str>>> {
    let architecture = target.processor.architecture();
    let unjudged: Vec<_> =
        seeds::of(architecture, target.wave_size)?.iter().filter_map(|seed| seed.unjudged).collect();
    let at_once = |case: &&Case| match &case.llvm {
        Ok(theirs) => ignored_part(target, case, theirs).or_else(|| other_meaning(target, case, theirs)),
        Err(message) => lacking_form(target, case, message, &unjudged),
    };
    let mut names: Vec<_> = cases.iter().map(at_once).collect();

    // Each claim is a line on which LLVM must agree with us.
    let mut claims = Vec::new();
    for (position, case) in cases.iter().enumerate().filter(|&(position, _)| names[position].is_none()) {
        for (name, line) in rewritten(target, &case.text, &[EXTENSIONS, FURTHER_VALUES].concat()) {
            let ours = target.ours(&line).ok();
            let holds = match (&ours, &case.ours) {
                (Some(new), Ok(old)) => new == old || FURTHER_VALUES.iter().any(|row| row.0 == name),
                // To LLVM, `V0` is a symbol.
                (None, Err(_)) => name == LETTER_CASE,
                _ => false,
            };
            claims.extend(holds.then_some((position, name, line, ours)));
        }
    }
    let has_halves = architecture.has_feature("gfx11") || architecture.has_feature("gfx12");
    for option in [""].into_iter().chain(HALF_OPTIONS.into_iter().filter(|_| has_halves)) {
        claims.retain(|(position, .., ours)| {
            names[*position].is_none() && (option.is_empty() || ours.is_some())
        });
        let lines: Vec<_> = claims.iter().map(|(_, _, line, _)| line.as_str()).collect();
        for ((position, name, _, ours), verdict) in claims.iter().zip(target.llvm(option, &lines)?) {
            if verdict.ok() == *ours && !(option.is_empty() && name.is_empty()) {
                names[*position].get_or_insert(if option.is_empty() { name } else { HALVES });
            }
        }
    }
    Ok(names)
}

/// `line` and what any series of `rewrites` makes of it, each with the name of the last.
fn rewritten(
    target: Target,
    line: &str,
    rewrites: &[(&'static str, Rewrite)],
) -> Vec<(&'static str, String)> {
    let mut all = vec![("", line.to_owned())];
    for &(name, rewrite) in rewrites {
        for line in all.iter().flat_map(|(_, line)| rewrite(target, line)).collect::<Vec<_>>() {
            if all.iter().all(|(_, earlier)| *earlier != line) {
                all.push((name, line));
            }
        }
    }
    all
}

fn ignored_part(target: Target, case: &Case, theirs: &Encoded) -> Option<&'static str> {
    let all = rewritten(target, &case.text, IGNORED_PARTS);
    all.into_iter().find(|(_, line)| target.ours(line).as_ref() == Ok(theirs)).map(|(name, _)| name)
}

/// We refuse a line for which LLVM's bytes say something else, or are no instruction.
fn other_meaning(target: Target, case: &Case, theirs: &Encoded) -> Option<&'static str> {
    let (message, text) = (case.ours.as_ref().err()?.to_string(), case.text.to_lowercase());
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    let decoded = target.processor.architecture().decode(&theirs.bytes, target.wave_size);
    let listed =
        decoded.map(|it| it.to_string()).ok().filter(|listed| target.ours(listed).as_ref() == Ok(theirs));
    let is_lost =
        |name: &&str| listed.as_ref().map_or(0, |it| it.matches(name).count()) < text.matches(name).count();
    let is_about_symbol = says(&[
        "part of an expression",
        "division by zero",
        "before this modifier",
        "unknown name",
        "whole register",
        "a number or a symbol",
    ]);
    let lacks_literal =
        listed.is_none() && rewrite::with_zeros(&text).iter().any(|line| target.ours(line).is_ok());
    let passes_without_lit = || {
        let all = rewritten(target, &rewrite::without_lit(&text), IGNORED_PARTS);
        all.iter().any(|(_, line)| target.ours(line).is_ok())
    };
    let has_long_dual_issue = target.processor.architecture().has_feature("gfx12_5");
    if theirs.has_fixup && is_about_symbol {
        Some("LLVM leaves an error to the linker")
    } else if text.starts_with("v_dual")
        && has_long_dual_issue
        && says(&["sign modifier", "can negate a source"])
    {
        Some("signs on a literal in a dual issue").filter(|_| listed.is_some_and(|it| !it.contains("neg(")))
    } else if lacks_literal || (text.contains("lit") && passes_without_lit()) {
        Some("LLVM leaves out a literal")
    } else {
        let specials = ["scc", "vccz", "execz", "_base", "_limit", "_wave_id", "null", "lds_direct"];
        let is_special = |name: &&str| {
            let plain = |register: &&str| rewrite::with_operands_ending_in(&text, name, register);
            is_lost(name) && STAND_INS.iter().flat_map(plain).any(|line| target.ours(&line).is_ok())
        };
        let is_number_for_register =
            ["v_cvt_scalef32_sr_pk_fp4_f32", "s_get_barrier_state"].iter().any(|it| text.starts_with(it))
                && says(&["cannot be a constant", "expected a register"]);
        (is_number_for_register || specials.iter().any(is_special)).then_some("LLVM encodes another register")
    }
}

/// Ordinary operands to substitute where LLVM accepts a special source that does not fit. One of them is
/// valid in each such place.
const STAND_INS: [&str; 6] = ["s0", "s[0:1]", "s[0:3]", "s[0:7]", "s[0:15]", "0"];

/// AMD's files have a form on which LLVM's disassembler and assembler never agree, or LLVM checks one wrongly.
fn lacking_form(target: Target, case: &Case, message: &str, unjudged: &[Form]) -> Option<&'static str> {
    let form = target.parse(&case.text).ok()?.instruction.form();
    if message.contains("VGPR banks")
        && case.text.contains("v_dual_dot2acc_f32_bf16")
        && target.processor.architecture().has_feature("gfx12_5")
    {
        return Some("banks of `v_dual_dot2acc_f32_bf16`");
    }
    // LLVM has the scattered addresses, although the suite `syntax` finds none of some lengths.
    let is_known = form.encoding().name().contains("NSA")
        && !message.starts_with("invalid instruction")
        && !message.contains("not supported");
    (unjudged.contains(&form) && !is_known).then_some("forms that LLVM lacks")
}
