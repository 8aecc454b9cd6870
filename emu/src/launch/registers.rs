//! The registers that a wave starts with, as its kernel's descriptor asks for them.

use isakit_emu_ir::{Features, Live, Target, scratch_descriptor};
use isakit_hsaco::{DescriptorField as Field, Feature};

use super::Launch;
use super::packet::QUEUE_ADDRESS;
use crate::memory::{ARGUMENTS_ADDRESS, PACKET_ADDRESS, SCRATCH_ADDRESS};
use crate::simd::Row;
use crate::wave::{Wave, mode, scalar};
use crate::{Error, Kernel};

/// The size of the prologue that a kernel with preloaded arguments has for firmware that cannot preload them.
const PRELOAD_PROLOGUE: u64 = 256;

/// The state of each wave of a workgroup, apart from the workgroup's ids.
pub(crate) struct Initial {
    pub waves: Vec<Wave>,
    ids: Vec<IdField>,
    /// A mask of the scalar registers that start with a value. The next field counts the vector registers
    /// that do.
    pub defined_scalars: u128,
    pub defined_vectors: u16,
}

/// Where a wave finds one of its workgroup's ids.
#[derive(Clone, Copy)]
struct IdField {
    axis: usize,
    place: u8,
    shift: u32,
}

/// The workgroup ids in trap temporaries. `wanted` says which ones the descriptor asks for.
fn trap_ids(features: &Features, wanted: [bool; 3]) -> Vec<IdField> {
    let field = |axis, register: u8, shift| IdField { axis, place: scalar::TTMP + register, shift };
    if features.has(Feature::IdsInTrapRegisters) {
        // Code that does not ask for z reads y without masking it.
        let (y, z) =
            ((wanted[1] || wanted[2]).then_some(field(1, 7, 0)), wanted[2].then_some(field(2, 7, 16)));
        [Some(field(0, 9, 0)), y, z].into_iter().flatten().collect()
    } else if features.has(Feature::DispatchInTrapRegisters) {
        vec![field(0, 8, 0), field(1, 9, 0), field(2, 10, 0)]
    } else {
        Vec::new()
    }
}

/// The other trap temporaries of a wave, by their numbers.
fn trap_values(features: &Features, wanted: [bool; 3], index: u32, packet: u64) -> Vec<(u8, u32)> {
    if features.has(Feature::IdsInTrapRegisters) {
        // Compiled kernels read their position in a cluster before they know whether they are in one.
        let cluster = features.has(Feature::WorkgroupClusters).then_some((6, 0));
        cluster.into_iter().chain([(8, u32::from(wanted[1] || wanted[2]) << 30 | index << 25)]).collect()
    } else if features.has(Feature::DispatchInTrapRegisters) {
        vec![(4, 0), (5, 0), (6, packet as u32), (7, (packet >> 32) as u32), (11, index)]
    } else {
        Vec::new()
    }
}

/// The value of the workgroup-info SGPR for wave `index` of a workgroup of `waves` waves.
fn workgroup_info(features: &Features, index: u32, waves: u32) -> u32 {
    let is_first = u32::from(index == 0) << 31;
    if features.has(Feature::IdsInTrapRegisters) {
        waves
    } else if features.has(Feature::WaveIndexInInfo) {
        is_first | index << 20 | waves
    } else {
        // Ordered append is off, so its field holds the wave's index in the workgroup.
        is_first | index << 6 | waves
    }
}

impl Initial {
    pub(super) fn new(
        kernel: &Kernel,
        launch: &Launch,
        target: &Target,
        arguments: &[u8],
        scratch: u32,
    ) -> Result<Self, Error> {
        let descriptor = &kernel.info.descriptor;
        let mut scalars = user_scalars(kernel, target, arguments, scratch);
        let user_count = descriptor.get(Field::UserSgprCount) as usize;
        if scalars.len() > user_count {
            let (name, asked) = (kernel.name(), scalars.len());
            return Err(Error::Launch(format!(
                "the descriptor of kernel {name} asks for {asked} user SGPRs, but counts {user_count}"
            )));
        }
        scalars.resize(user_count, 0);
        let mut next_place = |is_wanted: bool| {
            let place = is_wanted.then_some(scalars.len() as u8);
            scalars.extend(is_wanted.then_some(0));
            place
        };
        let features = &target.features;
        let wanted =
            [Field::SystemSgprWorkgroupIdX, Field::SystemSgprWorkgroupIdY, Field::SystemSgprWorkgroupIdZ]
                .map(|field| descriptor.enabled(field));
        let mut ids = trap_ids(features, wanted);
        if !features.has(Feature::IdsInTrapRegisters) {
            ids.extend(
                (0..3).filter_map(|axis| Some(IdField { axis, place: next_place(wanted[axis])?, shift: 0 })),
            );
        }
        let info_place = next_place(descriptor.enabled(Field::SystemSgprWorkgroupInfo));
        // Every wave sees its scratch at the same address, so its offset stays 0.
        next_place(
            descriptor.enabled(Field::EnablePrivateSegment) && !features.has(Feature::ArchitectedFlatScratch),
        );

        let mut first = Wave::new(target.lanes(), target.layout.rows().into());
        first.scalars[..scalars.len()].copy_from_slice(&scalars);
        first.set_scalar(scalar::MODE, initial_mode(kernel) | features.implied_mode());
        first.pc = kernel.object.base.wrapping_add(first_instruction(kernel));

        let [width, height, depth] = launch.block;
        let (items, lanes) = (width * height * depth, target.lanes() as u32);
        let axes = (descriptor.get(Field::SystemVgprWorkitemId) as u16 + 1).min(3);
        let waves = (0..items.div_ceil(lanes)).map(|index| {
            let mut wave = Wave { index, ..first.clone() };
            let active = (items - index * lanes).min(lanes);
            wave.set_pair(scalar::EXEC, u64::MAX >> (64 - active));
            if features.has(Feature::SharedScratch) {
                // A flat address drops five bits of the base, so this puts the wave's index in its high word.
                wave.set_scalar(scalar::SCRATCH_BASE_HIGH, index << 5);
            }
            if let Some(place) = info_place {
                wave.set_scalar(place, workgroup_info(features, index, items.div_ceil(lanes)));
            }
            for (register, value) in trap_values(features, wanted, index, PACKET_ADDRESS) {
                wave.set_scalar(scalar::TTMP + register, value);
            }
            for lane in 0..active as usize {
                let item = index * lanes + lane as u32;
                for (axis, id) in
                    (0..axes).zip([item % width, item / width % height, item / (width * height)])
                {
                    let (row, shift) =
                        if features.has(Feature::PackedWorkitemId) { (0, 10 * axis) } else { (axis, 0) };
                    wave.set_lane(row, lane, wave.lane(row, lane) | id << shift);
                }
            }
            wave
        });
        let traps =
            trap_values(features, wanted, 0, 0).into_iter().map(|(register, _)| scalar::TTMP + register);
        let places =
            traps.chain(ids.iter().map(|id| id.place)).fold(0u128, |places, place| places | 1 << place);
        Ok(Self {
            waves: waves.collect(),
            ids,
            defined_scalars: ((1 << scalars.len()) - 1) | 0b11 << scalar::EXEC | places,
            defined_vectors: if features.has(Feature::PackedWorkitemId) { 1 } else { axes },
        })
    }

    /// Resets a used wave to its initial state in another workgroup. Everything that it may read is cleared,
    /// so that an uninitialized read does not depend on the schedule.
    #[inline]
    pub fn reset(&self, wave: &mut Wave, workgroup: [u32; 3], live: Option<&Live>) {
        let first = &self.waves[wave.index as usize];
        wave.scalars = first.scalars;
        let (ids, rest) = wave.rows.split_at_mut(usize::from(self.defined_vectors) * wave.halves);
        ids.copy_from_slice(&first.rows[..ids.len()]);
        match live {
            None => bytemuck::fill_zeroes(rest),
            Some(live) => {
                let read =
                    if first.exec() == first.all_lanes() { live.active } else { live.active | live.inactive };
                for row in read.rows().filter_map(|row| row.checked_sub(self.defined_vectors)) {
                    let Some(rows) = rest.chunks_mut(first.halves).nth(row.into()) else { break };
                    rows.fill(Row::splat(0));
                }
            }
        }
        (wave.pc, wave.steps, wave.awaited_barriers) = (first.pc, 0, 0);
        // Scratch keeps the size that it has grown to, because compiled code relies on that.
        wave.scratch.fill(0);
        for &IdField { axis, place, shift } in &self.ids {
            wave.set_scalar(place, wave.scalar(place) | workgroup[axis] << shift);
        }
    }
}

/// Where in the code object a kernel's waves start.
pub(super) fn first_instruction(kernel: &Kernel) -> u64 {
    let is_preloaded = kernel.info.descriptor.get(Field::UserSgprKernargPreloadLength) != 0;
    let has_prologue = is_preloaded && kernel.target().has(Feature::PreloadPrologue);
    kernel.info.entry.wrapping_add(if has_prologue { PRELOAD_PROLOGUE } else { 0 })
}

fn user_scalars(kernel: &Kernel, target: &Target, arguments: &[u8], scratch: u32) -> Vec<u32> {
    let (descriptor, scratch_address) = (&kernel.info.descriptor, SCRATCH_ADDRESS);
    let pair = |value: u64| vec![value as u32, (value >> 32) as u32];
    let offered = [
        (Field::UserSgprPrivateSegmentBuffer, scratch_descriptor(scratch_address, target.lanes()).to_vec()),
        (Field::UserSgprDispatchPtr, pair(PACKET_ADDRESS)),
        (Field::UserSgprQueuePtr, pair(QUEUE_ADDRESS)),
        (Field::UserSgprKernargSegmentPtr, pair(ARGUMENTS_ADDRESS)),
        (Field::UserSgprDispatchId, pair(0)),
        (Field::UserSgprFlatScratchInit, pair(scratch_address)),
        (Field::UserSgprPrivateSegmentSize, vec![scratch]),
    ];
    let asked =
        offered.into_iter().filter(|(field, _)| descriptor.enabled(*field)).flat_map(|(_, words)| words);
    let words = arguments.as_chunks().0.iter().copied().map(u32::from_le_bytes).chain(std::iter::repeat(0));
    let [skipped, count] = [Field::UserSgprKernargPreloadOffset, Field::UserSgprKernargPreloadLength]
        .map(|field| descriptor.get(field) as usize);
    asked.chain(words.skip(skipped).take(count)).collect()
}

fn initial_mode(kernel: &Kernel) -> u32 {
    let fields = [
        (Field::FloatRoundMode32, 1),
        (Field::FloatRoundMode16And64, 1 << 2),
        (Field::FloatDenormMode32, 1 << 4),
        (Field::FloatDenormMode16And64, 1 << 6),
        (Field::Dx10Clamp, mode::DX10_CLAMP),
        (Field::IeeeMode, mode::IEEE),
        (Field::Fp16Overflow, mode::FP16_OVERFLOW),
    ];
    fields.into_iter().map(|(field, unit)| kernel.info.descriptor.get(field) * unit).sum()
}
