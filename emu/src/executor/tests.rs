//! Whole instructions, from their text, against the results in `known.txt`.

use isakit_isa::amd::{self, Architecture, text};

use crate::group::Group;
use crate::lower::{self, Target, Variant};
use crate::op::Fast;
use crate::wave::{Wave, mode, scalar};
use crate::workgroup::run_ops;

fn register<'a>(wave: &'a mut Wave, name: &str) -> &'a mut u32 {
    match (name, name[1..].parse::<usize>()) {
        ("mode", _) => &mut wave.mode,
        ("scc", _) => &mut wave.scalars[usize::from(scalar::SCC)],
        ("exec", _) => &mut wave.scalars[usize::from(scalar::EXEC)],
        (_, Ok(index)) if name.starts_with('s') => &mut wave.scalars[index],
        (_, index) => &mut wave.rows[index.unwrap()].lanes_mut()[0],
    }
}

fn assignments(list: &str) -> impl Iterator<Item = (&str, u32)> {
    list.split_whitespace().map(|assignment| match assignment.split_once('=').unwrap() {
        (name, value) if value.starts_with('h') => {
            (name, half::f16::from_f32(value[1..].parse().unwrap()).to_bits().into())
        }
        (name, value) if value.contains('.') => (name, value.parse::<f32>().unwrap().to_bits()),
        (name, value) => (name, u32::from_str_radix(value, 16).unwrap()),
    })
}

fn check(architecture: &'static Architecture, fast: Option<Fast>, line: &str) -> Result<(), String> {
    let [source, before, after] = line.split(" ; ").collect::<Vec<_>>()[..] else { panic!("{line}") };
    let target = Target { fast, ..lower::tests::target(architecture, architecture.wave_sizes()[0]) };
    let parsed =
        text::parse(architecture, target.wave_size, source, &|_| None).map_err(|error| error.to_string())?;
    let (mut wave, mut ops) =
        (Wave { mode: mode::DENORM, ..Wave::new(target.lanes, target.layout.rows()) }, Vec::new());
    assignments("exec=1")
        .chain(assignments(before))
        .for_each(|(name, value)| *register(&mut wave, name) = value);
    lower::lower(&target, Variant::of(&wave), parsed.instruction, 0, &mut ops);
    Group::with_empty(|group| {
        run_ops(&ops, &mut wave, group);
        group.fault.take().map_or(Ok(()), |(cause, _)| Err(cause.to_string()))
    })?;
    assignments(after).try_for_each(|(name, expected)| match *register(&mut wave, name) {
        found if found == expected => Ok(()),
        found => Err(format!("{name} is {found:x}")),
    })
}

#[test]
fn instructions_give_their_known_results_on_both_paths() {
    let (mut architecture, mut failures) = (None, Vec::new());
    for line in include_str!("known.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if line.starts_with('[') {
            architecture = amd::architecture(line.trim_matches(['[', ']']));
        } else if let Err(problem) =
            [None, Fast::detect()].into_iter().try_for_each(|fast| check(architecture.unwrap(), fast, line))
        {
            failures.push(format!("{line}: {problem}"));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
