//! The checker's quick passes on a device whose memory others can see. They run on copies.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Once};

use isakit_emu::tracking::{Call, Finding, Tracker, Usage};
use isakit_emu::{Buffer, Device, FindingKind, Jit, Kernel, Launch, MemoryKind};
use pretty_assertions::assert_eq;

use crate::check_rules::prepare_with_buffers;

/// Stores each of the first 128 words of the input, plus 0x100, to every second word of the output.
const SPREAD: &str = "global_load_dword v2, v1, s[4:5];v_lshlrev_b32 v1, 1, v1;s_waitcnt vmcnt(0);\
                      v_add_u32 v2, 0x100, v2;global_store_dword v1, v2, s[6:7]";

/// Makes a launch last until the host has been asked whether to stop.
const DELAY: &str = "s_mov_b32 s8, 300000;again:;s_sub_u32 s8, s8, 1;s_cmp_eq_u32 s8, 0;s_cbranch_scc0 again";

fn shared(code: &str) -> (Device, Kernel, [Buffer; 2]) {
    let (device, kernel, _, buffers) = prepare_with_buffers("gfx942", code, 1);
    device.queue();
    (device, kernel, buffers)
}

fn launch([input, output]: [Buffer; 2]) -> Launch {
    Launch::new([1, 1, 1], [128, 1, 1]).arg(input).arg(output).check(true)
}

fn call(number: u64) -> Call {
    Call { function: "call", stack: [number].into() }
}

fn spread(between: u32) -> Vec<u32> {
    Vec::from_iter((0x100..0x180).flat_map(|word| [word, between]))
}

#[test]
fn what_the_host_writes_meanwhile_next_to_the_results_is_kept() {
    let (device, kernel, [input, _]) = shared(&format!("{SPREAD};{DELAY}"));
    let words = Arc::<[AtomicU32]>::from_iter((0..256).map(|_| AtomicU32::new(0)));
    #[allow(unsafe_code)]
    // SAFETY: the words outlive the registration, and are atomic.
    let output = unsafe { device.register(words.as_ptr().cast_mut().cast(), 1024, true) }.unwrap();
    let theirs = words.clone();
    let meddle = move || {
        assert_eq!(theirs[0].load(SeqCst), 0, "a result shows before the launch is cleared");
        theirs.iter().skip(1).step_by(2).for_each(|word| word.store(7, SeqCst));
        false
    };
    let launch = launch([input, output.buffer()]).jit(Jit::Never).stop_when(meddle);
    assert_eq!(device.launch(&kernel, &launch).unwrap().reruns, 0);
    assert_eq!(Vec::from_iter(words.iter().map(|word| word.load(SeqCst))), spread(7));
}

#[test]
fn a_launch_that_may_communicate_runs_once_on_the_real_memory() {
    let add = "v_mov_b32 v2, 1;global_atomic_add v3, v1, v2, s[6:7] sc0;s_waitcnt vmcnt(0)";
    let increment = "global_load_dword v2, v1, s[6:7] sc0 sc1;s_waitcnt vmcnt(0);v_add_u32 v2, 1, v2;\
                     global_store_dword v1, v2, s[6:7]";
    for (code, kind) in [
        (add, MemoryKind::Device),
        (increment, MemoryKind::Device),
        (&increment.replace(" sc0 sc1", ""), MemoryKind::Pinned),
    ] {
        let (device, kernel, [input, _]) = shared(code);
        let output = device.allocate_as(kind, 512).unwrap();
        let reruns = [(); 2].map(|()| device.launch(&kernel, &launch([input, output])).unwrap().reruns);
        assert!(reruns[0] > 0 && reruns[1] == 0, "{reruns:?} in {code}");
        assert_eq!(device.read::<u32>(output).unwrap(), [2; 128], "{code}");
    }
}

#[test]
fn atomics_of_another_launch_are_not_lost() {
    let (device, kernel, [input, output]) =
        shared(&format!("v_mov_b32 v2, 1;global_atomic_add v1, v2, s[6:7];{DELAY}"));
    assert_eq!(device.launch(&kernel, &launch([input, output])).unwrap().reruns, 0);
    let (device, once) = (Arc::new(device), Once::new());
    let (theirs, same) = (device.clone(), kernel.clone());
    let meddle = move || {
        once.call_once(|| drop(theirs.launch(&same, &launch([input, output]).check(false)).unwrap()));
        false
    };
    let launch = launch([input, output]).jit(Jit::Never).stop_when(meddle);
    assert_eq!(device.launch(&kernel, &launch).unwrap().reruns, 1);
    assert_eq!(device.read::<u32>(output).unwrap()[..128], [3; 128]);
}

#[test]
fn atomics_next_to_a_streams_store_run_on_the_real_memory() {
    let reruns = [512, 0].map(|offset| {
        let (device, kernel, [input, output]) = shared("v_mov_b32 v2, 1;global_atomic_add v1, v2, s[6:7]");
        let tracker = Tracker::new(&device, false, |finding| panic!("{finding:?}"));
        tracker.allocated(output, MemoryKind::Device, true, call(0));
        let [first, second] = ["stream 1", "stream 2"].map(|name| tracker.timeline(name));
        second.operation(Some(call(1))).fill(Usage::Atomic, output.address() + offset, 4);
        device.launch(&kernel, &launch([input, output]).operation(first.operation(None))).unwrap().reruns
    });
    assert_eq!(reruns, [0, 1]);
}

#[test]
fn a_kernel_that_waits_with_plain_loads_still_sees_the_host() {
    // It sets a word, and then waits until the host has answered in the next one.
    let code = "v_mov_b32 v2, 1;v_mov_b32 v3, 0;global_store_dword v3, v2, s[6:7];\
                again:;s_sleep 1;s_load_dword s8, s[4:5], 0;s_waitcnt lgkmcnt(0);s_cmp_eq_u32 s8, 0;s_cbranch_scc1 again";
    let (device, kernel, [input, output]) = shared(code);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while device.read::<u32>(output).unwrap()[0] == 0 {
                std::thread::yield_now();
            }
            device.write(input, &[1u32]).unwrap();
        });
        let one_wave = Launch::new([1, 1, 1], [64, 1, 1]).arg(input).arg(output).check(true);
        assert!(device.launch(&kernel, &one_wave).unwrap().reruns > 0);
    });
}

#[test]
fn a_small_launch_does_not_copy_a_large_allocation() {
    let (device, kernel, [input, _]) = shared(SPREAD);
    let [large, small] = [1 << 20, 1024].map(|bytes| device.allocate(bytes).unwrap());
    // The first rerun is for the write, and the second for the size of the draft that it needs.
    for (output, reruns) in [(large, 2), (small, 0)] {
        assert_eq!(device.launch(&kernel, &launch([input, output])).unwrap().reruns, reruns);
        assert_eq!(device.read::<u32>(output).unwrap()[..256], spread(0));
    }
}

#[test]
fn a_large_allocation_is_read_in_place() {
    let (device, kernel, [_, output]) = shared(SPREAD);
    let input = device.upload(&Vec::from_iter(0..1u32 << 18)).unwrap();
    assert_eq!(device.launch(&kernel, &launch([input, output])).unwrap().reruns, 0);
    assert_eq!(device.read::<u32>(output).unwrap()[..256], spread(0));
}

/// Adds 0x100 to the word of the output that each work-item of the grid has.
const INCREASE: &str = "s_lshl_b32 s8, s2, 10;v_add_u32 v1, s8, v1;global_load_dword v2, v1, s[6:7];\
                        s_waitcnt vmcnt(0);v_add_u32 v2, 0x100, v2;global_store_dword v1, v2, s[6:7]";

#[test]
fn a_large_allocation_is_changed_once_and_tracked_to_the_word() {
    const WORDS: u32 = 1 << 19;
    for jit in [Jit::Never, Jit::Always] {
        let (device, kernel, [input, _]) = shared(INCREASE);
        let output = device.upload(&Vec::from_iter(0..=WORDS)).unwrap();
        let (found, results) = std::sync::mpsc::channel();
        let tracker = Tracker::new(&device, true, move |finding| found.send(format!("{finding:?}")).unwrap());
        tracker.allocated(output, MemoryKind::Device, true, call(0));
        let [first, second] = ["stream 1", "stream 2"].map(|name| tracker.timeline(name));
        let whole = Launch::new([WORDS / 256, 1, 1], [256, 1, 1]).arg(input).arg(output).check(true).jit(jit);
        assert_eq!(device.launch(&kernel, &whole.operation(first.operation(None))).unwrap().reruns, 1);
        assert!(device.read::<u32>(output).unwrap() == Vec::from_iter((0x100..0x100 + WORDS).chain([WORDS])));

        let read = |word: u32| {
            second.operation(Some(call(word.into()))).copy(0, output.address() + 4 * u64::from(word), 4);
            String::from_iter(results.try_iter())
        };
        assert_eq!(read(WORDS), "");
        for (group, item) in [(0, 63), (700, 64), (1234, 191), (2047, 255)] {
            let text = read(256 * group + item);
            assert!(text.contains(&format!("[{group}, 0, 0], wave: {}", item / 64)), "{text}");
        }
    }
}

#[test]
fn the_tracker_learns_each_byte_that_a_cleared_launch_has_reached() {
    let (device, kernel, [input, output]) = shared(SPREAD);
    let found = Arc::new(Mutex::new(Vec::<Finding>::new()));
    let sink = found.clone();
    let tracker = Tracker::new(&device, true, move |finding| sink.lock().unwrap().push(finding));
    let take = || Vec::from_iter(found.lock().unwrap().drain(..).map(|it| (it.kind, format!("{it:?}"))));
    tracker.allocated(input, MemoryKind::Device, true, call(0));
    tracker.allocated(output, MemoryKind::Device, false, call(1));
    let [first, second] = ["stream 1", "stream 2"].map(|name| tracker.timeline(name));
    let run =
        |buffers| device.launch(&kernel, &launch(buffers).operation(first.operation(None))).unwrap().reruns;
    assert_eq!(run([input, output]), 0);

    // Another stream may use the bytes that the kernel has not reached, and no others.
    let fill = |number, to| second.operation(Some(call(number))).fill(Usage::Write, to, 4);
    fill(2, input.address() + 512);
    fill(3, output.address() + 4);
    assert_eq!(take(), []);
    for (number, address, instruction) in
        [(4, input.address() + 508, "global_load_dword"), (5, output.address() + 1016, "global_store_dword")]
    {
        fill(number, address);
        let [(FindingKind::Race, text)] = &take()[..] else { panic!("no race with {instruction}") };
        assert!(text.contains(instruction) && text.contains("wave: 1"), "{text}");
    }

    // What it wrote has a value now, and what lies between has none.
    second.observe();
    first.operation(Some(call(6))).copy(0, output.address() + 8, 4);
    assert_eq!(take(), []);
    first.operation(Some(call(7))).copy(0, output.address() + 12, 4);
    assert_eq!(take()[0].0, FindingKind::Uninitialized);
    assert!(run([output, input]) > 0);
    assert_eq!(take()[0].0, FindingKind::Uninitialized);
}

#[test]
fn a_racing_load_that_is_dropped_is_not_blamed_for_a_later_round() {
    // Only the first round reads the other wave's word before a barrier, and only the last round's value is stored.
    let code = |rounds| {
        format!(
            "ds_write_b32 v1, v0;v_xor_b32 v3, 0x100, v1;s_mov_b32 s8, {rounds};again:;ds_read_b32 v2, v3;\
             s_waitcnt lgkmcnt(0);s_barrier;s_sub_u32 s8, s8, 1;s_cmp_eq_u32 s8, 0;s_cbranch_scc0 again;\
             global_store_dword v1, v2, s[6:7]"
        )
    };
    let has_race = [1, 3].map(|rounds| {
        let (device, kernel, buffers) = shared(&code(rounds));
        device
            .launch(&kernel, &launch(buffers))
            .unwrap()
            .findings
            .iter()
            .any(|it| it.kind == FindingKind::Race)
    });
    assert_eq!(has_race, [true, false]);
}
