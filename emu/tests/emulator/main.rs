//! Runs the code objects in `tests/kernels`, which `build.sh` there compiles with clang.

mod check_drafts;
mod check_passes;
mod check_rules;
mod checking;
mod debugging;
mod faults;
mod instructions;
mod launching;
mod memory;
mod modules;
mod observing;
mod queues;
mod rules;
mod services;
mod tiles;

use std::path::{Path, PathBuf};

use isakit_emu::{Device, Kernel};

/// The builds of `programs.c`.
const BUILDS: [&str; 7] =
    ["gfx942", "gfx1030", "gfx1100", "gfx1200", "gfx908-v4", "gfx942-preload", "gfx1100-wave64-v5"];

fn kernels_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels")
}

fn code_object(build: &str) -> Vec<u8> {
    std::fs::read(kernels_folder().join(format!("{build}.hsaco"))).unwrap()
}

fn load(build: &str, name: &str) -> (Device, Kernel) {
    let device = Device::new();
    let kernel = device.load(&code_object(build), None).unwrap().kernel(name).unwrap();
    (device, kernel)
}

/// The number of the line of `programs.c` that contains `text`.
fn line_of(text: &str) -> u32 {
    include_str!("../kernels/programs.c").lines().position(|line| line.contains(text)).unwrap() as u32 + 1
}
