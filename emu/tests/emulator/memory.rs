//! The range map: what kernels reach, and what they do not.

#![allow(unsafe_code)]

use isakit_emu::{Buffer, Device, Error, FindingKind, Jit, Kernel, Launch, MemoryKind, Registration};
use pretty_assertions::assert_eq;

use crate::{code_object, load};

pub const BUILDS: [&str; 2] = ["runtime-gfx942", "runtime-gfx1100"];

pub fn groups(count: u32) -> Launch {
    Launch::new([count, 1, 1], [64, 1, 1])
}

/// The cause of a fault, which each way of running a kernel must report alike.
fn cause(device: &Device, kernel: &Kernel, launch: &Launch) -> String {
    let modes =
        [launch.clone().jit(Jit::Never), launch.clone().jit(Jit::Always), launch.clone().portable(true)];
    let causes = modes.map(|launch| match device.launch(kernel, &launch) {
        Err(Error::Fault(fault)) => fault.cause.to_string(),
        other => panic!("{kernel:?} gave {other:?}"),
    });
    let findings = device.launch(kernel, &launch.clone().check(true)).unwrap().findings;
    let checked = format!("bad address: {}", findings[0].message);
    assert_eq!(causes, [&*checked; 3]);
    checked
}

/// The caller drops the result before the items.
pub fn register<T>(device: &Device, items: &mut [T], is_writable: bool) -> Registration {
    // SAFETY: each test drops the registration first.
    unsafe { device.register(items.as_mut_ptr().cast(), size_of_val(items), is_writable).unwrap() }
}

#[test]
fn an_index_that_wraps_lands_in_no_other_buffer() {
    for build in BUILDS {
        let (device, kernel) = load(build, "wrap");
        let [a, b] = [(); 2].map(|()| device.allocate(256).unwrap());
        assert_eq!(
            cause(&device, &kernel, &groups(1).arg(a).arg(b).arg(0u32)),
            "bad address: 4-byte write at offset 17179869184 of argument 0 (a), which has 256 bytes, ends \
             17179868932 bytes past its end"
        );
        let (device, kernel) = load(build, "previous");
        let [a, b] = [(); 2].map(|()| device.allocate(256).unwrap());
        let cause = cause(&device, &kernel, &groups(1).arg(a).arg(b));
        assert!(cause.contains("read at offset 17179869180 of argument 0 (in)"), "{cause}");
    }
}

#[test]
fn a_store_to_constants_or_code_faults() {
    for build in BUILDS {
        for (name, launch) in [("write_constant", groups(1).arg(1u32)), ("write_code", groups(1))] {
            let (device, kernel) = load(build, name);
            let cause = cause(&device, &kernel, &launch);
            assert!(cause.ends_with("of the code object, which is read-only there"), "{cause}");
        }
    }
}

#[test]
fn registered_memory_is_reached_in_place_and_checked_to_the_byte() {
    for build in BUILDS {
        let (device, kernel) = load(build, "copy_bytes");
        let mut bytes = Vec::from_iter((0..1500).map(|at| (at % 251) as u8));
        let mut expected = bytes.clone();
        let (from, to) =
            (register(&device, &mut bytes[3..643], false), register(&device, &mut bytes[701..1340], true));
        let copy =
            |count, from: &Registration, to: &Registration| groups(count).arg(from.buffer()).arg(to.buffer());
        // By the time the last workgroup goes out of bounds, compiled code has done the bounds checks of the
        // first ones itself.
        assert_eq!(
            cause(&device, &kernel, &copy(10, &from, &to)),
            "bad address: 1-byte write at offset 639 of argument 1 (to), which has 639 bytes, ends 1 byte past its end"
        );
        assert_eq!(
            cause(&device, &kernel, &copy(1, &to, &from)),
            "bad address: 1-byte write at offset 0 of argument 1 (to), which is read-only there"
        );
        assert!(device.write(from.buffer(), &[0u8]).is_err());
        let launch = copy(1, &from, &to);
        drop((from, to));
        assert!(cause(&device, &kernel, &launch).ends_with("which is in no buffer"));
        expected.copy_within(3..642, 701);
        assert_eq!(bytes, expected);
    }
}

#[test]
fn compiled_code_checks_the_start_of_a_buffer_and_forgets_it_after_the_launch() {
    for build in BUILDS {
        let (device, kernel) = load(build, "increment_each");
        let mut words = vec![0u32; 300];
        let (start, registered) = (words.as_ptr() as u64, register(&device, &mut words[10..266], true));
        let pointers = device.upload(&Vec::from_iter((9..265).rev().map(|word| start + 4 * word))).unwrap();
        let cause_of = |count| cause(&device, &kernel, &groups(count).arg(pointers));
        assert!(cause_of(4).ends_with("which has 1024 bytes, starts 4 bytes before it"));
        drop(registered);
        assert!(cause_of(1).ends_with("which is in no buffer"));
        assert_eq!(words[..10], [0; 10]);
    }
}

#[test]
fn the_checker_sees_a_race_between_overlapping_registrations() {
    let (device, kernel) = load(BUILDS[0], "copy_bytes");
    let mut bytes = [0u8; 192];
    let (from, to) = (register(&device, &mut bytes[..128], true), register(&device, &mut bytes[64..], true));
    let launch = groups(2).arg(from.buffer()).arg(to.buffer()).check(true);
    let findings = device.launch(&kernel, &launch).unwrap().findings;
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| finding.kind)), [FindingKind::Race]);
}

#[test]
fn lanes_point_into_any_of_100_000_allocations() {
    let (device, kernel) = load(BUILDS[1], "increment_each");
    let buffers = Vec::from_iter((0..100_000).map(|_| device.allocate(4).unwrap()));
    assert_eq!(device.allocated_bytes(), 400_000);
    let chosen = Vec::from_iter(buffers.iter().copied().step_by(100).take(640));
    let pointers = device.upload(&Vec::from_iter(chosen.iter().map(|buffer| buffer.address()))).unwrap();
    for jit in [Jit::Never, Jit::Always] {
        device.launch(&kernel, &groups(10).arg(pointers).jit(jit)).unwrap();
    }
    for (position, &buffer) in (0..).zip(&chosen) {
        assert_eq!(device.read::<u32>(buffer).unwrap(), [position % 64 * 2]);
        assert_eq!(device.allocation(buffer.address() + 3).unwrap().buffer, buffer);
        assert!(device.allocation(buffer.address() + 4).is_none());
    }
    buffers.into_iter().chain([pointers]).for_each(|buffer| device.free(buffer));
    assert_eq!(device.allocated_bytes(), 0);
}

#[test]
fn the_host_reaches_device_memory_at_its_address() {
    let (device, kernel) = load(BUILDS[0], "increment");
    let buffer = device.allocate_as(MemoryKind::Managed, 256).unwrap();
    let (kept, first) = (device.allocation(buffer.address()).unwrap(), buffer.address() as *mut u32);
    // SAFETY: `kept` keeps the bytes mapped, and no kernel is running.
    unsafe { first.write(41) };
    device.launch(&kernel, &groups(1).arg(buffer)).unwrap();
    device.free(buffer);
    // SAFETY: as above.
    assert_eq!(unsafe { first.read() }, 42);
    assert_eq!((kept.kind, kept.device), (MemoryKind::Managed, device.id()));
    assert!(device.read::<u8>(Buffer::at(u64::MAX, 2)).is_err());
}

#[test]
fn a_sibling_needs_peer_access_for_device_memory_only() {
    let (first, stranger) = (Device::new(), Device::new());
    let second = first.sibling();
    let kernel = second.load(&code_object(BUILDS[0]), None).unwrap().kernel("increment").unwrap();
    let [own, pinned] =
        [MemoryKind::Device, MemoryKind::Pinned].map(|kind| first.allocate_as(kind, 256).unwrap());
    let refusal = |buffer: Buffer| cause(&second, &kernel, &groups(1).arg(buffer));
    second.launch(&kernel, &groups(1).arg(pinned)).unwrap();
    assert!(refusal(own).ends_with("which belongs to a device that is no peer"));
    second.set_peer_access(&first, true).unwrap();
    second.launch(&kernel, &groups(1).arg(own)).unwrap();
    second.set_peer_access(&first, false).unwrap();
    refusal(own);
    assert_eq!([own, pinned].map(|buffer| first.read::<u32>(buffer).unwrap()), [[1; 64]; 2]);
    assert!(refusal(stranger.allocate(256).unwrap()).ends_with("which is in no buffer"));
    assert!(second.set_peer_access(&stranger, true).is_err());
}
