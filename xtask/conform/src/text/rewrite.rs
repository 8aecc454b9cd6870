//! For each allowance, rewrites a line into equivalent lines that avoid the feature that the allowance is
//! about.

use std::ops::Range;
use std::sync::LazyLock;

use isakit_isa::amd::text::{self, FixupKind};
use regex::{Captures, Regex};

use super::statement::{Part, Role, Statement};
use super::target::Target;

pub type Rewrite = fn(Target, &str) -> Vec<String>;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are valid")
}

fn replaced(line: &str, span: Range<usize>, new: &str) -> String {
    [&line[..span.start], new, &line[span.end..]].concat()
}

fn value(expression: &str) -> Option<i64> {
    let (value, length) = text::evaluate(expression, &|_| None).ok()?;
    value.filter(|_| length == expression.len())
}

/// `line` with what `edit` makes of each part that it changes, if it changes any.
fn edited(line: &str, mut edit: impl FnMut(usize, &Part) -> Option<String>) -> Vec<String> {
    let (mut statement, mut has_changed) = (Statement::new(line), false);
    for (position, part) in statement.0.iter_mut().enumerate() {
        if let Some(text) = edit(position, part).filter(|text| *text != part.text) {
            (part.text, has_changed) = (text, true);
        }
    }
    has_changed.then(|| statement.to_string()).into_iter().collect()
}

pub fn in_llvm_case(_: Target, line: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\w+"));
    static CAPITALS: LazyLock<Regex> = LazyLock::new(|| {
        let starts = "hw|msg|buf|th|scope|sq|uc|byte|word|unused|gs|sysmsg|valu|salu|trans32|skip|fma|matrix";
        let whole =
            "dword|no_dep|same|next|src[012]|dst|fft|rotate|swap|reverse|broadcast|(bitmask|quad)_perm|cube";
        pattern(&format!("^(({starts})_.*|{whole}|[123]d(_.*)?)$"))
    });
    let respell = |found: &Captures<'_>| {
        let (word, span) = (found[0].to_lowercase(), found.get_match().range());
        let is_key = line[span.end..].starts_with(':') || word.ends_with("_reuse");
        match () {
            () if line[..span.start].ends_with('\'') => found[0].to_owned(),
            () if !is_key && CAPITALS.is_match(&word) => word.to_uppercase(),
            () => word,
        }
    };
    vec![WORD.replace_all(line, respell).into_owned()]
}

/// The modifiers in the usual order, and in those of the few instructions that have another.
pub fn in_llvm_order(_: Target, line: &str) -> Vec<String> {
    let mut statement = Statement::new(line);
    let first = statement.0.iter().rposition(|part| part.role != Role::Modifier).map_or(0, |last| last + 1);
    if statement.0.len() < first + 2 || statement.0[first..].iter().any(|part| part.rank().is_none()) {
        return Vec::new();
    }
    statement.0[first..].sort_by_key(|part| part.rank());
    statement.0[first..].iter_mut().for_each(|part| part.gap = " ");
    let mut all = vec![statement.to_string()];
    for key in ["op_sel", "lds", "byte_sel", "clamp"] {
        let Some(at) = statement.0.iter().position(|part| part.key() == key) else { continue };
        all.extend((first..statement.0.len()).map(|place| {
            let mut moved = statement.clone();
            let part = moved.0.remove(at);
            moved.0.insert(place, part);
            moved.to_string()
        }));
    }
    all
}

/// Each alias replaced by the name of its instruction.
pub fn with_printed_mnemonics(target: Target, line: &str) -> Vec<String> {
    edited(line, |_, part| {
        let mut stems = super::words::SUFFIXES
            .iter()
            .filter_map(|suffix| Some((part.text.strip_suffix(suffix)?, suffix)));
        let (stem, suffix) = stems.next().filter(|_| part.role == Role::Mnemonic)?;
        Some(format!("{}{suffix}", target.processor.architecture().opcode(stem)?.mnemonic()))
    })
}

/// Numbers, functions, `scc` and the list of an image's address as we print them, and `abs()` for bars around `lit()`.
pub fn with_printed_operands(target: Target, line: &str) -> Vec<String> {
    static BARS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\|(lit(64)?\([^|]*\))\|"));
    static UNUSUAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^([-|(.]|neg|abs)*(\d|max\(|or\(|alignto\(|scc$)"));
    let Ok(parsed) = target.parse(line) else { return Vec::new() };
    let printed = Statement::new(&parsed.instruction.to_string());
    let mut all = edited(line, |position, part| {
        let is_list = line.starts_with("image_") && part.text.starts_with('[');
        let is_bracketed_half =
            line.starts_with("v_") && line.contains("16") && part.text.contains('[') && part.width() == 1;
        let is_unusual = UNUSUAL.is_match(&part.text) || is_list || is_bracketed_half;
        Some(printed.0.get(position).filter(|_| part.role == Role::Operand && is_unusual)?.text.clone())
    });
    all.extend(edited(line, |_, part| {
        Some(value(&part.text).filter(|_| part.text.contains(','))?.to_string())
    }));
    all.push(BARS.replace_all(line, "abs($1)").into_owned());
    all
}

/// The lane masks that a short form with modifiers implies.
pub fn with_implied_operands(target: Target, line: &str) -> Vec<String> {
    let Ok(parsed) = target.parse(line) else { return Vec::new() };
    let (mut statement, printed) = (Statement::new(line), Statement::new(&parsed.instruction.to_string()));
    let has_signs = ["|", "abs(", "neg(", "lit("].iter().any(|sign| line.contains(sign));
    let has_modifiers = has_signs || parsed.instruction.form().encoding().name().contains('_');
    if statement.all(Role::Operand).len() >= printed.all(Role::Operand).len() || !has_modifiers {
        return Vec::new();
    }
    let ends = [1, 2, printed.all(Role::Operand).len()];
    for at in printed.all(Role::Operand).into_iter().filter(|at| ends.contains(at)) {
        let has_field = |operand: isakit_isa::amd::Operand| operand.name() == "src0";
        let is_source = at == 2 && parsed.instruction.operands().nth(1).is_some_and(has_field);
        if matches!(&*printed.0[at].text, "vcc" | "vcc_lo") && !is_source && at <= statement.0.len() {
            statement.0.insert(at, printed.0[at].clone());
        }
    }
    vec![statement.to_string()]
}

/// The half of each register named, where we take that to mean the same.
pub fn with_halves(target: Target, line: &str) -> Vec<String> {
    let Ok(bytes) = target.ours(line) else { return Vec::new() };
    let statement = Statement::new(line);
    edited(line, |position, part| {
        let end = part.register().filter(|_| part.role == Role::Operand)?.span.end;
        [".l", ".h"].into_iter().find_map(|half| {
            let mut changed = statement.clone();
            changed.0[position].text.insert_str(end, half);
            let is_the_same = target.ours(&changed.to_string()).as_ref() == Ok(&bytes);
            is_the_same.then(|| changed.0.swap_remove(position).text)
        })
    })
}

static LIT: LazyLock<Regex> = LazyLock::new(|| pattern(r"lit\(((?:[^()]|\([^()]*\))*)\)"));

pub fn with_short_literals(_: Target, line: &str) -> Vec<String> {
    let shorten = |found: &Captures<'_>| match value(&found[1]) {
        Some(wide) if !(-0x8000..0x10000).contains(&wide) => format!("lit({:#x})", wide & 0xffff),
        _ => found[0].to_owned(),
    };
    vec![LIT.replace_all(line, shorten).into_owned()]
}

/// On CDNA 5, a number that needs no `lit()`.
pub fn without_short_lit(target: Target, line: &str) -> Vec<String> {
    let has_long_literals = target.processor.architecture().has_feature("gfx12_5");
    let numbers = ["0x1234", "1.5"].into_iter().filter(|_| has_long_literals);
    numbers.map(|number| LIT.replace_all(line, number).into_owned()).collect()
}

pub fn without_lit(line: &str) -> String {
    LIT.replace_all(&line.replace("lit64(", "lit("), "$1").into_owned()
}

/// A number for the symbols in a literal, and one label for those in a target.
pub fn without_symbols(target: Target, line: &str) -> Vec<String> {
    let Some(fixup) = target.parse(line).ok().and_then(|parsed| parsed.fixup) else { return Vec::new() };
    let new = if fixup.kind == FixupKind::Branch { " label" } else { " 0x1234" };
    let (old, once) = (&line[fixup.span.clone()], replaced(line, fixup.span, new));
    let everywhere = edited(&once, |_, part| (part.text == old).then(|| new.to_owned()));
    [vec![once], everywhere].concat()
}

/// A neighbouring value in each place where LLVM refuses one that the hardware has.
pub fn without_mistaken_values(_: Target, line: &str) -> Vec<String> {
    static MISTAKES: LazyLock<[(Regex, &str); 11]> = LazyLock::new(|| {
        [
            (r"^(v_\w*[uib]16\w* .*|v_ldexp_f16.*)0\.15915494\d*", "${1}0.5"),
            (r"(NT_RETURN.*)scope:(SCOPE_SYS|3)|scope:(SCOPE_SYS|3)(.*NT_RETURN)", "$1$4"),
            (r"^(s_\w+_b96\w* )ttmp", "${1}s"),
            (r"^(v_(?:pk_fmac|dot\dc)_.*)lit\([^)]*\)", "${1}0x1234"),
            (r"^(s_(?:movrels_b32|cbranch_join).* )(src_)?(shared|private)_\w+", "${1}s0"),
            (r"^(\w+_atomic_\w+_f64\w* (?:.* )?a.*) sc1", "$1"),
            (r"^(v_ldexp_f16.*)sext\([-.\d][^)]*\)", "${1}sext(v0)"),
            (r"^(t?buffer_.*) notfe", "$1"),
            (r"^(v_cndmask_b16.*) op_sel:\S*", "$1"),
            (r"(v_dual_dot2acc_\w+ \w+, )[-.\d][^,]*", "${1}0"),
            (r"^(v_dual.* )(src_)?lds_direct", "${1}0"),
        ]
        .map(|(old, new)| (pattern(old), new))
    });
    MISTAKES.iter().map(|(old, new)| old.replace(line, *new).into_owned()).collect()
}

/// Without what LLVM reads and then leaves out of the bytes.
pub fn without_dropped_modifiers(_: Target, line: &str) -> Vec<String> {
    static DROPPED: LazyLock<[(Regex, &str); 15]> = LazyLock::new(|| {
        [
            (r"sext\(((?:[^()]|\([^()]*\))*)\)", "$1"),
            (r"sext\(([^vst](?:[^()]|\([^()]*\))*)\)", "$1"),
            (r"^(v_(?:div_scale|interp_p(?:10|2)).*?)(?:abs\(([^()]*)\)|\|([^|]*)\|)", "$1$2$3"),
            (r"^(s_.*[ ,(])lit\(((?:[^()]|\([^()]*\))*)\)", "$1$2"),
            (r"^(v_cmp\w+ )--", "$1"),
            (r"^(v_div_scale.*)-\|([^|]*)\|", "${1}neg($2)"),
            (r"(alignto\([^,]*,[^,)]*),[^)]*", "$1"),
            (r"^(s_version )lit\((.*)\)", "$1$2"),
            (r"(dpp8:.* fi:).*", "${1}1"),
            (r"(dpp8:.* fi:).*(\.|e|p|0{8}).*", "${1}0"),
            (r"^(ds_(?:ordered_count|\w+_gs_reg_rtn).*)no(gds)|no(compr|tfe)", "$1$2$3"),
            (r"^(v_dot4_f32.* neg_(?:lo|hi):\[)[01](?:,[01])?(.* (?:quad_perm|row_|dpp8))", "${1}0,0$2"),
            (r"sext\(lit\(([^()]*)\)\)", "$1"),
            (r"^(buffer_(?:inv|wbl2).*) (no)?nt\b", "$1"),
            (r"^(v_pk_fmac_f16.*) op_sel:\S*", "$1"),
        ]
        .map(|(old, new)| (pattern(old), new))
    });
    let mut all: Vec<_> = DROPPED.iter().map(|(old, new)| old.replace_all(line, *new).into_owned()).collect();
    let statement = Statement::new(line);
    let counter = |part: &Part| part.key().trim_end_matches("_sat").to_owned();
    all.extend(edited(line, |position, part| {
        let later = &statement.0[position + 1..];
        let is_replaced =
            line.starts_with("s_waitcnt ") && later.iter().any(|it| counter(it) == counter(part));
        (is_replaced && part.role != Role::Joint).then(String::new)
    }));
    all
}

/// In the few places where LLVM does not check them, the registers that the instruction really has.
pub fn with_counted_registers(target: Target, line: &str) -> Vec<String> {
    static RANGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b([va])(?:\[(\d+)(?::(\d+))?\]|(\d+)\b)"));
    let (statement, mut all) = (Statement::new(line), Vec::new());
    let has =
        |keys: &[&str]| statement.0.iter().any(|part| keys.iter().any(|key| part.text.starts_with(key)));
    let is_unchecked = has(&["row_", "quad_perm", "wave_", "notfe"]) || (has(&["image_"]) && has(&["["]));
    for found in RANGE.captures_iter(line).filter(|_| is_unchecked && target.ours(line).is_err()) {
        let number = |group| found.get(group)?.as_str().parse::<u32>().ok();
        let Some(first) = number(2).or(number(4)) else { continue };
        let last = number(3).map_or(first + 1, |last| last.saturating_sub(1));
        let with =
            |last| replaced(line, found.get_match().range(), &format!("{}[{first}:{last}]", &found[1]));
        all.extend([with(first), with(last)]);
    }
    if has(&["th:TH_ATOMIC"]) && line.contains("RETURN") {
        let (mnemonic, rest) = line.split_once(' ').unwrap_or_default();
        all.extend(["v0", "v[0:1]"].map(|result| format!("{mnemonic} {result}, {rest}")));
    }
    if has(&["compr"]) {
        all.extend(edited(line, |position, _| matches!(position, 3 | 5).then(|| "off".to_owned())));
    }
    all
}

/// `line` with 0 for each operand that is a number.
pub fn with_zeros(line: &str) -> Vec<String> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^'|^([-~|(.]|neg|abs|sext|lit(64)?)*\d"));
    edited(line, |_, part| {
        (part.role == Role::Operand && NUMBER.is_match(&part.text)).then(|| "0".to_owned())
    })
}

/// `line` with `new` for each operand whose name ends so.
pub fn with_operands_ending_in(line: &str, ending: &str, new: &str) -> Vec<String> {
    let is_it =
        |part: &Part| part.role != Role::Mnemonic && part.text.trim_end_matches([']', ')']).ends_with(ending);
    let all = 1..Statement::new(line).0.len();
    let one = |at| edited(line, |position, part| (position == at && is_it(part)).then(|| new.to_owned()));
    all.flat_map(one).chain(edited(line, |_, part| is_it(part).then(|| new.to_owned()))).collect()
}

/// Keeps only the bits of a number that LLVM keeps. Where an integer is expected, LLVM uses the bits of a
/// fraction.
pub fn with_numbers_cut_short(target: Target, line: &str) -> Vec<String> {
    static FRACTION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)\b0x[\d.]+p-?\d+|(\b\d+\.\d*|\B\.\d+)(e[+-]?\d+)?|\b\d+e[+-]?\d+"));
    let mut all = vec![line.to_owned()];
    for found in FRACTION.find_iter(line) {
        let hexadecimal = [("0x1p0", 1.0), ("0x1.8p1", 3.0), ("0x1p-1", 0.5)];
        let listed = hexadecimal.iter().find(|(text, _)| text.eq_ignore_ascii_case(found.as_str()));
        let Some(number) = listed.map(|row| row.1).or(found.as_str().parse::<f64>().ok()) else { continue };
        all.push(replaced(line, found.range(), &format!("{:#x}", number.to_bits())));
        let is_negative = line[..found.start()].ends_with('-');
        let (span, number) =
            if is_negative { (found.start() - 1..found.end(), -number) } else { (found.range(), number) };
        let (double, single) = (number.to_bits(), (number as f32).to_bits());
        // A 16-bit integer gets the bits of a float, a double its high half, and a pair of halves can overflow or vanish.
        let kept = [format!("{double:#x}"), format!("lit({single:#x})"), format!("{single:#x}")];
        let more = [
            format!("{:#x}", double >> 32),
            format!("{:#x}", single.wrapping_add(0x8000) >> 16),
            "0x7c00".to_owned(),
            "0".to_owned(),
        ];
        let is_refused = target.ours(line).is_err();
        let spellings = kept.iter().chain(&more).take(if is_refused { usize::MAX } else { 1 });
        all.extend(spellings.map(|new| replaced(line, span.clone(), new)));
    }
    all.into_iter().map(|line| within_range(target, line)).collect()
}

/// `line` with only the bits that fit of each number that we say is out of range.
fn within_range(target: Target, line: String) -> String {
    let cut = || {
        let error = target.ours(&line).err()?;
        let message = error.to_string();
        let (least, most) = message.split_once("it must be from ")?.1.split_once(" to ")?;
        let (least, most) = (least.parse::<i64>().ok()?, most.parse::<i64>().ok()?);
        let least = if least == !most { least } else { 0 };
        let kept = (value(&line[error.span()])?.wrapping_sub(least) & (most - least)) + least;
        Some(replaced(&line, error.span(), &kept.to_string())).filter(|new| *new != line)
    };
    cut().map_or(line.clone(), |line| within_range(target, line))
}
