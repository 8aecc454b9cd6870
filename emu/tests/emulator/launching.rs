//! Grids, arguments, memory and scheduling.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use isakit_emu::{Argument, Device, Jit, Launch};
use pretty_assertions::assert_eq;

use crate::{BUILDS, code_object, load};

fn reals(count: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.f32() * 2.0 - 1.0).collect()
}

/// Runs a launch interpreted, compiled, on the portable path and under the checker, which must find nothing.
/// `setup` gives the launch and its output.
fn in_every_mode<T: bytemuck::Pod + PartialEq + std::fmt::Debug>(
    name: &str,
    expected: &[T],
    setup: impl Fn(&Device) -> (Launch, isakit_emu::Buffer),
) {
    for build in BUILDS {
        let (never, always) = (Jit::Never, Jit::Always);
        for (jit, portable, check) in
            [(never, false, false), (always, false, false), (always, true, false), (always, false, true)]
        {
            let (device, kernel) = load(build, name);
            let (launch, output) = setup(&device);
            let report = device
                .launch(&kernel, &launch.jit(jit).portable(portable).check(check).max_steps(10_000_000));
            let findings = report.unwrap_or_else(|error| panic!("{build}: {error}")).findings;
            assert!(findings.is_empty(), "{build}: {}", findings[0]);
            assert_eq!(device.read::<T>(output).unwrap(), expected, "{build}, {jit:?}, portable: {portable}");
        }
    }
}

#[test]
fn adds_vectors_with_a_partial_wave_and_a_partial_workgroup() {
    let (a, b) = (reals(333, 1), reals(333, 2));
    let expected: Vec<_> = a.iter().zip(&b).map(|(a, b)| a + b).collect();
    in_every_mode("vector_add", &expected, |device| {
        let (a, b) = (device.upload(&a).unwrap(), device.upload(&b).unwrap());
        let sum = device.allocate(a.len()).unwrap();
        (Launch::new([4, 1, 1], [100, 1, 1]).arg(a).arg(b).arg(sum).arg(333u32), sum)
    });
}

/// The checker runs such a launch a second time, and must first undo what it wrote.
#[test]
fn adds_in_place() {
    let a = [reals(1000, 5), vec![0.0; 2000]].concat();
    in_every_mode("vector_add", &Vec::from_iter(a.iter().rev().map(|a| a + 1.0)), |device| {
        let a = device.upload(&Vec::from_iter(a.iter().rev().copied())).unwrap();
        let ones = device.upload(&[1f32; 3000]).unwrap();
        (Launch::new([3, 1, 1], [1024, 1, 1]).arg(a).arg(ones).arg(a).arg(3000u32), a)
    });
}

#[test]
fn multiplies_matrices() {
    for (name, size) in [("matrix_multiply", 19), ("tiled_multiply", 32)] {
        let (a, b) = (reals(size * size, 3), reals(size * size, 4));
        let element = |at: usize| {
            (0..size).fold(0.0, |sum, k| a[at / size * size + k].mul_add(b[k * size + at % size], sum))
        };
        in_every_mode(name, &(0..size * size).map(element).collect::<Vec<f32>>(), |device| {
            let (a, b) = (device.upload(&a).unwrap(), device.upload(&b).unwrap());
            let product = device.allocate(a.len()).unwrap();
            (Launch::new([2, 2, 1], [16, 16, 1]).arg(a).arg(b).arg(product).arg(size as u32), product)
        });
    }
}

#[test]
fn gives_ids_in_three_dimensions() {
    let (grid, block) = ([2, 3, 2], [5, 4, 7]);
    let axis = |axis: usize| {
        (0..grid[axis] * block[axis]).map(move |at| (at / block[axis] * 16 + at % block[axis]) << (8 * axis))
    };
    let expected: Vec<u32> =
        axis(2).flat_map(|z| axis(1).flat_map(move |y| axis(0).map(move |x| z | y | x))).collect();
    in_every_mode("ids", &expected, |device| {
        let out = device.allocate(4 * expected.len() as u64).unwrap();
        (Launch::new(grid, block).arg(out), out)
    });
}

#[test]
fn aligns_arguments_by_value() {
    in_every_mode("by_value", &[200u64 + (1 << 40) + 60_000 + 7], |device| {
        let out = device.allocate(8).unwrap();
        (Launch::new([1; 3], [1; 3]).arg(out).arg(200u8).arg(1u64 << 40).arg(60_000u16).arg(7.5f64), out)
    });
}

#[test]
fn puts_dynamic_lds_after_the_static() {
    let data: Vec<u32> = (0..200).collect();
    for add_lds in [|launch: Launch| launch.dynamic_lds(800), |launch: Launch| launch.arg(Argument::Lds(800))]
    {
        in_every_mode("reverse", &(0..200u32).rev().collect::<Vec<_>>(), |device| {
            let data = device.upload(&data).unwrap();
            (add_lds(Launch::new([1; 3], [200, 1, 1]).arg(data)), data)
        });
    }
}

#[test]
fn recurses_on_a_stack() {
    in_every_mode("recursion", &[1u32, 2, 3, 5, 8, 13, 21, 34].repeat(5), |device| {
        let out = device.allocate(160).unwrap();
        (Launch::new([1; 3], [40, 1, 1]).arg(out).arg(2u32), out)
    });
}

#[test]
fn atomics_hold_across_threads() {
    let input: Vec<u32> = (0..8192u32).map(|at| at * at / 3).collect();
    let expected: Vec<_> =
        (0..16).map(|bin| input.iter().filter(|&value| value % 16 == bin).count() as u32).collect();
    in_every_mode("histogram", &expected, |device| {
        let bins = device.allocate(64).unwrap();
        (Launch::new([64, 1, 1], [128, 1, 1]).arg(device.upload(&input).unwrap()).arg(bins).threads(4), bins)
    });
}

#[test]
fn workgroups_that_wait_for_later_ones_make_progress() {
    for threads in [1, 2] {
        in_every_mode("chain_of_groups", &[5u32, 4, 3, 2, 1], |device| {
            let (flags, values) = (device.allocate(20).unwrap(), device.allocate(20).unwrap());
            (Launch::new([5, 1, 1], [64, 1, 1]).arg(flags).arg(values).arg(4u32).threads(threads), values)
        });
    }
}

#[test]
fn waves_that_wait_for_later_ones_make_progress() {
    in_every_mode("chain_of_waves", &[42u32], |device| {
        let out = device.allocate(4).unwrap();
        (Launch::new([1; 3], [128, 1, 1]).arg(out), out)
    });
}

#[test]
fn a_lock_protects_a_counter() {
    in_every_mode("locked_counter", &[40u32], |device| {
        let (lock, counter) = (device.allocate(4).unwrap(), device.allocate(4).unwrap());
        (Launch::new([20, 1, 1], [128, 1, 1]).arg(lock).arg(counter).threads(2), counter)
    });
}

#[test]
fn buffers_drop_what_is_out_of_their_range() {
    let written = (0..64).map(|at| if at < 10 { 8 } else { 1 });
    let expected: Vec<u32> = written.chain((0..64).map(|at| if at < 10 { 7 } else { 0 })).collect();
    in_every_mode("ranged_copy", &expected, |device| {
        let (input, both) = (device.upload(&[7u32; 10]).unwrap(), device.upload(&[1u32; 128]).unwrap());
        (Launch::new([1; 3], [64, 1, 1]).arg(input).arg(both).arg(both.slice(256..512).unwrap()), both)
    });
}

#[test]
fn relocates_device_variables_and_keeps_them_between_launches() {
    for build in BUILDS {
        let device = Device::new();
        let module = device.load(&code_object(build), None).unwrap();
        let (kernel, launch) = (module.kernel("globals").unwrap(), Launch::new([1; 3], [4, 1, 1]));
        device.launch(&kernel, &launch).unwrap();
        device.write(module.global("table").unwrap(), &[1u32, 2, 3, 4]).unwrap();
        device.launch(&kernel, &launch).unwrap();
        assert_eq!(
            device.read::<u32>(module.global("total").unwrap()).unwrap(),
            [100 + 4 * 30 + 10 + 4 * 3],
            "{build}"
        );
    }
}

#[test]
fn progress_counts_every_workgroup() {
    let (device, kernel) = load("gfx1100", "trap");
    let finished = Arc::new(AtomicU64::new(0));
    let counter = finished.clone();
    let launch = Launch::new([101, 3, 1], [1; 3]).arg(u32::MAX).threads(2);
    device.launch(&kernel, &launch.progress(move |count| _ = counter.fetch_add(count, Relaxed))).unwrap();
    assert_eq!(finished.load(Relaxed), 303);
}

#[test]
fn refuses_launches_that_do_not_fit_the_kernel() {
    let (device, kernel) = load("gfx1100", "recursion");
    let out = device.allocate(4).unwrap();
    let one = || Launch::new([1; 3], [1; 3]);
    for (launch, message) in [
        (one().arg(out), "kernel recursion takes 2 arguments, but was given 1"),
        (
            one().arg(1u32).arg(1u32),
            "argument 0 (out) of kernel recursion must be a buffer, but is a value of 4 bytes",
        ),
        (
            one().arg(out).arg(1u64),
            "argument 1 (depth) of kernel recursion must be a value of 4 bytes, but is a value of 8 bytes",
        ),
        (
            one().arg(out).arg(1u32).dynamic_lds(65537),
            "needs 65537 bytes of LDS for a workgroup; the limit is 65536",
        ),
        (one().arg(out).arg(1u32).stack(u32::MAX), "of scratch for a work-item; the limit is 4194304"),
        (Launch::new([1; 3], [32, 33, 1]), "can have 1024 work-items, not 1056"),
        (Launch::new([1, 0, 1], [1; 3]), "at least 1 in each dimension"),
        (Launch::new([u32::MAX, 1, 1], [2, 1, 1]), "at most 4294967295 work-items in each dimension"),
    ] {
        let error = device.launch(&kernel, &launch).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert!(Device::new().launch(&kernel, &one()).unwrap_err().to_string().contains("another device"));
}

#[test]
fn names_what_is_wrong_with_a_file_or_a_buffer() {
    let (device, file) = (Device::new(), code_object("gfx942"));
    assert_eq!(
        device.load(&file, Some("rdna3")).unwrap_err().to_string(),
        "it holds code for gfx942, not for rdna3"
    );
    let module = device.load(&file, Some("cdna3")).unwrap();
    assert_eq!(
        module.kernel("vector_ad").unwrap_err().to_string(),
        "there is no kernel `vector_ad`; the nearest is `vector_add`"
    );
    assert!(device.load(&file[..file.len() / 2], None).is_err());
    assert!(device.allocate(isakit_emu::MAX_ALLOCATION + 1).unwrap_err().to_string().contains("8 GiB"));
    let buffer = device.allocate(6).unwrap();
    assert!(device.write(buffer, &[0u32; 2]).is_err() && device.read::<u32>(buffer).is_err());
    device.free(buffer);
    assert!(device.read::<u8>(buffer).is_err());
}
