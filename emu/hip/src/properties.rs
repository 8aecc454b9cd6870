//! A device's properties: both layouts of `hipDeviceProp_t`, and the attributes.
//!
//! Sizes and counts come from `specs/targets.toml`. What the library lacks, such as textures, reads as 0.

use bytemuck::Zeroable;
use isakit_hsaco::Feature;

use crate::gpu::Gpu;

/// The most work-items in a workgroup.
pub const MAX_BLOCK: u32 = 1024;
/// The SIMDs of a multiprocessor.
pub const SIMDS: u32 = 4;
/// What the rows of a pitched allocation are aligned to.
pub const PITCH_ALIGNMENT: u64 = 256;

const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65536, 65536];
const MAX_BYTES: u64 = i32::MAX as u64;
/// The rate of the constant clock, in kHz.
const WALL_CLOCK_RATE: u32 = 100_000;
/// `hipDeviceArch_t`: atomics, doubles, votes, ballots, shuffles, system fences and grids of three dimensions.
const ARCHITECTURE_BITS: u32 = 0b0_1001_0111_1111_1111;

pub fn wave_size(gpu: &Gpu) -> u32 {
    if gpu.processor.has(Feature::Wave32) { 32 } else { 64 }
}

/// Where compute units come in pairs, HIP counts the pairs.
pub fn multiprocessors(gpu: &Gpu) -> u32 {
    gpu.processor.quantities.compute_units
        / if gpu.processor.has(Feature::WorkgroupProcessors) { 2 } else { 1 }
}

pub fn name(gpu: &Gpu) -> String {
    format!("isakit {}", gpu.processor.name)
}

pub fn uuid(gpu: &Gpu) -> [u8; 16] {
    text(&format!("isakit{:010}", gpu.ordinal))
}

pub fn pci_bus(gpu: &Gpu) -> u32 {
    gpu.ordinal as u32 + 1
}

/// The target id, with the usual value for each setting that was left open.
fn full_target(gpu: &Gpu) -> isakit_hsaco::TargetId {
    let mut target = gpu.target.clone();
    target.xnack = gpu.processor.has(Feature::Xnack).then(|| target.xnack.unwrap_or(false));
    target.sramecc = gpu.processor.has(Feature::Sramecc).then(|| target.sramecc.unwrap_or(true));
    target
}

fn text<const N: usize>(text: &str) -> [u8; N] {
    std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0))
}

/// The layout since HIP 6, `hipDeviceProp_tR0600`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Properties {
    name: [u8; 256],
    uuid: [u8; 16],
    luid: [u32; 3],
    pub memory_bytes: u64,
    lds_per_block: u64,
    registers_per_block: u32,
    wave_size: u32,
    max_pitch: u64,
    max_block: u32,
    max_block_sizes: [u32; 3],
    max_grid: [u32; 3],
    clock_khz: u32,
    constant_bytes: u64,
    pub version: [u32; 2],
    texture_alignments: [u64; 2],
    overlaps_copies: u32,
    pub multiprocessors: u32,
    has_timeout: u32,
    is_integrated: u32,
    maps_host_memory: u32,
    compute_mode: u32,
    texture_and_surface_limits: [u32; 40],
    surface_alignment: u64,
    runs_kernels_together: u32,
    has_ecc: u32,
    pci_bus: u32,
    pci_device_and_domain: [u32; 2],
    has_tcc_driver: u32,
    copy_engines: u32,
    has_unified_addresses: u32,
    memory_khz: u32,
    bus_bits: u32,
    l2_bytes: u32,
    persisting_l2_bytes: u32,
    items_per_multiprocessor: u32,
    has_stream_priorities: u32,
    caches_global_and_local: [u32; 2],
    lds_per_multiprocessor: u64,
    registers_per_multiprocessor: u32,
    has_managed_memory: u32,
    board_group: [u32; 2],
    has_host_atomics: u32,
    single_to_double_ratio: u32,
    reaches_pageable_memory: u32,
    shares_managed_memory: u32,
    preempts: u32,
    uses_registered_pointers: u32,
    cooperates: u32,
    cooperates_across_devices: u32,
    most_lds_per_block: u64,
    uses_host_page_tables: u32,
    host_reaches_managed_memory: u32,
    blocks_per_multiprocessor: u32,
    max_policy_window: u32,
    reserved_lds_per_block: u64,
    registers_host_memory: u32,
    has_sparse_arrays: u32,
    registers_read_only_memory: u32,
    has_timeline_semaphores: u32,
    has_pools: u32,
    interoperation: [u32; 8],
    reserved: [u32; 95],
    target: [u8; 256],
    most_lds_per_multiprocessor: u64,
    instruction_clock_khz: u32,
    architecture_bits: u32,
    flush_registers: [u64; 2],
    cooperates_unmatched: [u32; 4],
    has_large_bar: u32,
    revision: u32,
}

/// The layout until HIP 5, `hipDeviceProp_tR0000`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct OldProperties {
    name: [u8; 256],
    pub memory_bytes: u64,
    lds_per_block: u64,
    registers_per_block: u32,
    wave_size: u32,
    max_block: u32,
    max_block_sizes: [u32; 3],
    max_grid: [u32; 3],
    clock_khz: u32,
    memory_khz: u32,
    bus_bits: u32,
    constant_bytes: u64,
    pub version: [u32; 2],
    pub multiprocessors: u32,
    l2_bytes: u32,
    items_per_multiprocessor: u32,
    compute_mode: u32,
    instruction_clock_khz: u32,
    architecture_bits: u32,
    runs_kernels_together: u32,
    pci_domain: u32,
    pci_bus: u32,
    pci_device: u32,
    most_lds_per_multiprocessor: u64,
    is_one_of_a_board: u32,
    maps_host_memory: u32,
    version_number: u32,
    target: [u8; 256],
    is_integrated: u32,
    cooperates: u32,
    cooperates_across_devices: u32,
    texture_limits: [u32; 7],
    flush_registers: [u64; 2],
    max_pitch: u64,
    texture_alignments: [u64; 2],
    has_timeout: u32,
    has_ecc: u32,
    has_tcc_driver: u32,
    cooperates_unmatched: [u32; 4],
    has_large_bar: u32,
    revision: u32,
    has_managed_memory: u32,
    host_reaches_managed_memory: u32,
    shares_managed_memory: u32,
    reaches_pageable_memory: u32,
    uses_host_page_tables: u32,
}

#[allow(unsafe_code, reason = "`Default` stops at arrays of 32")]
// SAFETY: It holds only numbers.
unsafe impl Zeroable for Properties {}

#[allow(unsafe_code, reason = "`Default` stops at arrays of 32")]
// SAFETY: It holds only numbers.
unsafe impl Zeroable for OldProperties {}

impl Properties {
    pub fn of(gpu: &Gpu) -> Self {
        let (quantities, target) = (gpu.processor.quantities, full_target(gpu));
        let (lds, wave_size) = (quantities.lds_bytes.into(), wave_size(gpu));
        let registers = SIMDS * quantities.simd_registers * wave_size;
        let items_per_multiprocessor = SIMDS * quantities.simd_waves * wave_size;
        let [major, minor, _] = target.version();
        Self {
            name: text(&name(gpu)),
            uuid: uuid(gpu),
            memory_bytes: gpu.capacity(),
            lds_per_block: lds,
            registers_per_block: registers,
            wave_size,
            max_pitch: MAX_BYTES,
            max_block: MAX_BLOCK,
            max_block_sizes: [MAX_BLOCK; 3],
            max_grid: MAX_GRID,
            clock_khz: quantities.clock_mhz * 1000,
            constant_bytes: MAX_BYTES,
            version: [major, minor],
            texture_alignments: [PITCH_ALIGNMENT; 2],
            overlaps_copies: 1,
            multiprocessors: multiprocessors(gpu),
            maps_host_memory: 1,
            surface_alignment: PITCH_ALIGNMENT,
            runs_kernels_together: 1,
            has_ecc: (target.sramecc == Some(true)).into(),
            pci_bus: pci_bus(gpu),
            copy_engines: 2,
            has_unified_addresses: 1,
            memory_khz: quantities.memory_mhz * 1000,
            bus_bits: quantities.bus_bits,
            l2_bytes: quantities.l2_kib << 10,
            persisting_l2_bytes: quantities.l2_kib << 10,
            items_per_multiprocessor,
            has_stream_priorities: 1,
            caches_global_and_local: [1; 2],
            lds_per_multiprocessor: lds,
            registers_per_multiprocessor: registers,
            has_managed_memory: 1,
            has_host_atomics: 1,
            shares_managed_memory: 1,
            uses_registered_pointers: 1,
            cooperates: 1,
            cooperates_across_devices: 1,
            cooperates_unmatched: [1; 4],
            most_lds_per_block: lds,
            host_reaches_managed_memory: 1,
            blocks_per_multiprocessor: items_per_multiprocessor / wave_size,
            registers_host_memory: 1,
            has_pools: 1,
            target: text(&target.to_string()),
            most_lds_per_multiprocessor: lds,
            instruction_clock_khz: 1_000_000,
            architecture_bits: ARCHITECTURE_BITS,
            has_large_bar: 1,
            ..Self::zeroed()
        }
    }

    /// The value of a `hipDeviceAttribute_t`, whose numbers are the same in every release.
    pub fn attribute(&self, number: u32) -> Option<u64> {
        let small = match number {
            0 => self.has_ecc,
            2 => self.copy_engines,
            3 => self.maps_host_memory,
            4 => self.uses_registered_pointers,
            5 => self.clock_khz,
            8 => self.runs_kernels_together,
            9 => self.shares_managed_memory,
            10 => self.cooperates,
            11 => self.cooperates_across_devices,
            12 => self.overlaps_copies,
            13 => self.host_reaches_managed_memory,
            14 | 20 => self.caches_global_and_local[0],
            15 => self.has_host_atomics,
            19 | 70 => self.l2_bytes,
            23 => self.version[0],
            24 => self.has_managed_memory,
            25 => self.blocks_per_multiprocessor,
            26..=28 | 55 | 56 => self.max_block,
            29..=31 => self.max_grid[number as usize - 29],
            57 => self.items_per_multiprocessor,
            58 => return Some(self.max_pitch),
            59 => self.bus_bits,
            60 => self.memory_khz,
            61 => self.version[1],
            63 | 10015 => self.multiprocessors,
            67 => self.pci_bus,
            71 | 72 => self.registers_per_block,
            74..=76 | 10002 => return Some(self.lds_per_block),
            78 => self.has_stream_priorities,
            79 | 81 | 82 => return Some(self.surface_alignment),
            83 => return Some(self.constant_bytes),
            84 => return Some(self.memory_bytes),
            85 => self.has_unified_addresses,
            87 => self.wave_size,
            88 => self.has_pools,
            90 => self.registers_host_memory,
            10000 => self.instruction_clock_khz,
            10007..=10010 => self.cooperates_unmatched[number as usize - 10007],
            10011 => self.has_large_bar,
            // Waiting for a value, and fine-grained memory.
            10013 | 10016 => 1,
            10017 => WALL_CLOCK_RATE,
            // Names and pointers, which are not numbers, and values that `targets.toml` does not have.
            21 | 64 | 86 | 10001 | 10003..=10006 | 10018..=10020 => return None,
            0..=91 | 10000..=10017 => 0,
            _ => return None,
        };
        Some(small.into())
    }
}

impl OldProperties {
    pub fn of(gpu: &Gpu) -> Self {
        let (new, [major, minor, stepping]) = (Properties::of(gpu), gpu.target.version());
        macro_rules! with_the_same {
            ($($field:ident)*) => {
                Self { version_number: major * 100 + minor * 10 + stepping, $($field: new.$field,)* ..Self::zeroed() }
            };
        }
        with_the_same! {
            name memory_bytes lds_per_block registers_per_block wave_size max_block max_block_sizes max_grid
            clock_khz memory_khz bus_bits constant_bytes version multiprocessors l2_bytes
            items_per_multiprocessor instruction_clock_khz architecture_bits runs_kernels_together pci_bus
            most_lds_per_multiprocessor maps_host_memory target cooperates cooperates_across_devices max_pitch
            texture_alignments has_ecc cooperates_unmatched has_large_bar has_managed_memory
            host_reaches_managed_memory shares_managed_memory
        }
    }
}
