//! Queues, events, threads, and the forms of a launch.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use isakit_emu::{Buffer, Cause, Device, Error, Jit, Kernel, Launch, Queue, Report};
use pretty_assertions::assert_eq;

use crate::load;
use crate::memory::{BUILDS, groups, register};

fn enqueue(queue: &Queue, kernel: &Kernel, launch: &Launch) -> Receiver<Result<Report, Error>> {
    let (sender, receiver) = channel();
    queue.launch(kernel, launch, move |result| _ = sender.send(result)).unwrap();
    receiver
}

/// Starts the kernel `spin`, and waits until it runs. Gives the word that ends it, and its result.
fn spin(
    device: &Device,
    queue: &Queue,
    kernel: &Kernel,
    target: Buffer,
    jit: Jit,
) -> (Buffer, Receiver<Result<Report, Error>>) {
    let flags = device.allocate(8).unwrap();
    let result = enqueue(queue, kernel, &groups(1).arg(flags).arg(target).jit(jit));
    while device.read::<u32>(flags).unwrap()[0] == 0 {
        std::thread::yield_now();
    }
    (flags.slice(4..8).unwrap(), result)
}

#[test]
fn eight_threads_launch_on_their_own_queues() {
    let (device, kernel) = load(BUILDS[1], "increment");
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let (device, kernel) = (&device, &kernel);
            scope.spawn(move || {
                let (queue, values) = (device.queue(), device.upload(&[1000u32 * thread; 128]).unwrap());
                for round in 1..=50 {
                    let launch = groups(2)
                        .arg(values)
                        .check(thread == 0)
                        .jit([Jit::Auto, Jit::Always][round as usize % 2]);
                    queue
                        .launch(kernel, &launch, |result| assert!(result.unwrap().findings.is_empty()))
                        .unwrap();
                    device.free(device.allocate(64).unwrap());
                    if round % (thread + 1) == 0 {
                        queue.synchronize();
                        assert_eq!(device.read::<u32>(values).unwrap(), [1000 * thread + round; 128]);
                    }
                }
            });
        }
    });
}

#[test]
fn an_event_holds_another_queue_back() {
    let (device, kernel) = load(BUILDS[0], "spin");
    let (first, second, (sender, order)) = (device.queue(), device.queue(), channel());
    let before = first.record();
    let (end, result) = spin(&device, &first, &kernel, device.allocate(4).unwrap(), Jit::Auto);
    let early = sender.clone();
    first.call(move || early.send("first").unwrap());
    let after = first.record();
    second.wait(&after);
    second.call(move || sender.send("second").unwrap());
    assert!(before.is_complete() && !after.wait_timeout(Duration::from_millis(5)));
    assert!(!second.is_idle() && order.try_recv().is_err());
    drop(second);
    device.write(end, &[1u32]).unwrap();
    device.synchronize();
    assert_eq!(Vec::from_iter(order.try_iter()), ["first", "second"]);
    assert!(result.try_recv().unwrap().is_ok() && before.time() < after.time());
}

#[test]
fn memory_that_goes_while_a_kernel_uses_it_is_a_fault() {
    let (device, kernel) = load(BUILDS[1], "spin");
    let is_bad_address = |result: Receiver<_>| matches!(result.recv().unwrap(), Err(Error::Fault(fault)) if matches!(fault.cause, Cause::BadAddress(_)));
    for jit in [Jit::Never, Jit::Always] {
        let (queue, target) = (device.queue(), device.allocate(4).unwrap());
        let (_, result) = spin(&device, &queue, &kernel, target, jit);
        device.free(target);
        assert!(is_bad_address(result));

        let mut word = [0u32];
        let registered = register(&device, &mut word, true);
        let (_, result) = spin(&device, &queue, &kernel, registered.buffer(), jit);
        drop(registered);
        word[0] = 5;
        assert!(is_bad_address(result));
        assert_eq!(std::hint::black_box(word), [5]);
    }
}

#[test]
fn cancelling_ends_the_launches_so_far() {
    let (device, kernel) = load(BUILDS[0], "spin");
    let (queue, target, ended) =
        (device.queue(), device.allocate(4).unwrap(), device.upload(&[0u32, 1]).unwrap());
    let (_, running) = spin(&device, &queue, &kernel, target, Jit::Auto);
    let quick = groups(1).arg(ended).arg(target);
    let (waiting, event) = (enqueue(&queue, &kernel, &quick), queue.record());
    queue.cancel();
    event.wait();
    assert!([running, waiting].iter().all(|result| matches!(result.recv().unwrap(), Err(Error::Cancelled))));
    assert_eq!(device.read::<u32>(ended).unwrap(), [0, 1]);
    enqueue(&queue, &kernel, &quick).recv().unwrap().unwrap();
}

#[test]
fn the_launching_thread_is_asked_whether_to_stop() {
    let (device, kernel) = load(BUILDS[0], "spin");
    for check in [false, true] {
        let (caller, asked, flags) =
            (std::thread::current().id(), AtomicU32::new(0), device.allocate(8).unwrap());
        let launch = groups(4).arg(flags).arg(flags).threads(2).check(check).stop_when(move || {
            assert_eq!(std::thread::current().id(), caller);
            asked.fetch_add(1, Relaxed) == 2
        });
        assert!(matches!(device.launch(&kernel, &launch), Err(Error::Cancelled)));
    }
}

/// How long a workgroup spins depends on the host's scheduler, so the test bounds the spinning only on one
/// thread.
#[test]
fn a_chain_of_workgroups_ends_on_any_number_of_threads() {
    let (device, kernel) = load(BUILDS[1], "chain");
    for threads in [1, 2, 8] {
        let [flags, sums] = [(); 2].map(|()| device.allocate(4 * 5000).unwrap());
        let launch = Launch::new([5000, 1, 1], [1; 3]).arg(flags).arg(sums).threads(threads);
        let report = device.launch(&kernel, &launch).unwrap();
        assert!(threads > 1 || report.instructions < 5000 * 60);
        assert_eq!(device.read::<u32>(sums).unwrap(), Vec::from_iter(0..5000));
    }
}

#[test]
fn the_last_workgroups_may_be_partial() {
    let expected =
        (0..256).map(|at| (at % 16, at / 16)).map(|(x, y)| match (x < 13 && y < 11, x < 8, y < 9) {
            (false, ..) => 0,
            (true, is_wide, is_high) => 1300 + if is_wide { 80 } else { 50 } + if is_high { 9 } else { 2 },
        });
    for build in BUILDS {
        let (device, kernel) = load(build, "measure");
        for check in [false, true] {
            let out = device.allocate(1024).unwrap();
            let launch = Launch::of_items([13, 11, 1], [8, 9, 1]).arg(out).check(check);
            assert_eq!(device.launch(&kernel, &launch).unwrap().findings, []);
            assert_eq!(device.read::<u32>(out).unwrap(), Vec::from_iter(expected.clone()));
        }
    }
}

#[test]
fn raw_arguments_stand_for_all_the_explicit_ones() {
    let (device, kernel) = load(BUILDS[0], "wrap");
    let out = device.allocate(8).unwrap();
    let raw = [&out.address().to_le_bytes()[..], &[0; 8], &1u32.to_le_bytes()].concat();
    device.launch(&kernel, &groups(1).raw_arguments(&*raw)).unwrap();
    assert_eq!(device.read::<u32>(out).unwrap(), [0, 7]);
    let error = device.queue().launch(&kernel, &groups(1).raw_arguments(&raw[..19]), drop).unwrap_err();
    assert_eq!(error.to_string(), "the arguments of kernel wrap take 20 bytes, but it was given 19");
}

#[test]
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
fn a_host_that_flushes_denormals_changes_no_result() {
    const FLUSHING: u32 = 0x9fc0;
    let (device, kernel) = load(BUILDS[0], "halve");
    let (values, mut after) = (device.upload(&[6u32; 64]).unwrap(), 0u32);
    // SAFETY: this thread computes with no float until the mode is back.
    unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &FLUSHING) };
    let result = device.launch(&kernel, &groups(1).arg(values));
    // SAFETY: it writes to `after`, and restores the default.
    unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut after, in(reg) &0x1f80u32) };
    result.unwrap();
    assert_eq!((device.read::<u32>(values).unwrap(), after), (vec![3; 64], FLUSHING));
}
