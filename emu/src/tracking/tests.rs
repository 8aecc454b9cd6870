//! Tests the tracker's compact data structures against plain arrays of bytes.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::undefined::{PAGE, Undefined};
use super::{Call, Tracker, Usage};
use crate::{Device, MemoryKind};

fn random_range(random: &mut fastrand::Rng, size: u64) -> Range<u64> {
    let start = if random.bool() { random.u64(..size) } else { random.u64(..size) / 4096 * 4096 };
    let longest = [3, 40, size][random.usize(..3)];
    start..(start + random.u64(1..=longest)).min(size)
}

#[test]
fn undefined_bits_agree_with_an_array() {
    let (mut random, size) = (fastrand::Rng::with_seed(1), 2 * PAGE + 77);
    let (mut undefined, mut plain) = (Undefined::new(size), vec![0xffu8; size as usize]);
    for _ in 0..200 {
        let range = random_range(&mut random, size);
        let part = &mut plain[range.start as usize..range.end as usize];
        part.fill([0, 0, 0, 0xff, 0x10][random.usize(..5)]);
        if part[0] == 0 && random.bool() {
            undefined.define(range)
        } else {
            undefined.write(range.start, part)
        }

        let range = random_range(&mut random, size);
        let expected = &plain[range.start as usize..range.end as usize];
        let mut found = vec![7; expected.len()];
        undefined.read(range.start, &mut found);
        assert!(found == expected);
        let first = expected.iter().position(|&bits| bits != 0).map(|at| range.start + at as u64);
        assert_eq!(undefined.first(range), first);
    }
    assert!(!undefined.is_empty());
    undefined.define(0..size);
    assert!(undefined.is_empty());
}

#[test]
fn two_fills_race_if_they_share_a_byte() {
    let (mut random, device, size) = (fastrand::Rng::with_seed(2), Device::new(), 8200);
    let buffer = device.allocate(size).unwrap();
    for _ in 0..2000 {
        let messages = Arc::new(Mutex::new(Vec::new()));
        let kept = messages.clone();
        let tracker = Tracker::new(&device, false, move |finding| kept.lock().unwrap().push(finding.message));
        tracker.allocated(buffer, MemoryKind::Device, false, Call { function: "allocate", stack: [].into() });
        let first = random_range(&mut random, size);
        let near = (first.end + random.u64(..4)).saturating_sub(2).min(size - 1);
        let second = if random.bool() { random_range(&mut random, size) } else { near..near + 1 };
        for (name, range) in [("a", &first), ("b", &second)] {
            let operation = tracker.timeline(name).operation(None);
            operation.fill(Usage::Write, buffer.address() + range.start, range.end - range.start);
        }
        let expected = second.clone().find(|offset| first.contains(offset)).map(|offset| {
            format!(
                "write at offset {offset} of allocation 1 (8200 bytes), with nothing to order it after the write on a"
            )
        });
        assert_eq!(*messages.lock().unwrap(), Vec::from_iter(expected), "{first:?} and {second:?}");
    }
}

#[test]
fn a_race_names_the_last_of_many_fills() {
    const WORDS: usize = 64;
    let (mut random, device) = (fastrand::Rng::with_seed(3), Device::new());
    let (buffer, (found, results)) = (device.allocate(4 * WORDS as u64).unwrap(), std::sync::mpsc::channel());
    let tracker = Tracker::new(&device, false, move |finding| found.send(format!("{finding:?}")).unwrap());
    tracker.allocated(buffer, MemoryKind::Device, false, Call { function: "allocate", stack: [].into() });
    let ([a, b], mut last) = (["a", "b"].map(|name| tracker.timeline(name)), [0; WORDS]);
    let fill = |timeline: &Arc<super::Timeline>, number: u64, words: Range<usize>| {
        let operation = timeline.operation(Some(Call { function: "fill", stack: [number].into() }));
        operation.fill(Usage::Write, buffer.address() + 4 * words.start as u64, 4 * words.len() as u64);
    };
    for number in 1000..2000 {
        let first = random.usize(..WORDS);
        let words = first..(first + random.usize(1..6)).min(WORDS);
        last[words.clone()].fill(number);
        fill(&a, number, words);
    }
    for (word, number) in last.into_iter().enumerate() {
        fill(&b, word as u64, word..word + 1);
        let text = String::from_iter(results.try_iter());
        assert!(text.contains(&format!("[{number}]")), "{number} is not in {text}");
    }
}
