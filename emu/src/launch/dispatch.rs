//! A launch that has been checked and prepared.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use isakit_emu_interpret::Host;
use isakit_emu_ir::{Features, Layout, Target};
use isakit_emu_jit::Compiling;
use isakit_emu_machine::barriers::NAMED_BARRIERS;
use isakit_hsaco::{DescriptorField as Field, Feature, TargetId};
use isakit_isa::amd::WaveSize;

use super::arguments::{Segment, declared_pointers};
use super::cluster::Clusters;
use super::packet::packet_and_queue;
use super::registers::{Initial, first_instruction};
use super::sites::{self, Sites};
use super::{Launch, MAX_COOPERATIVE_WAVES};
use crate::device::DeviceState;
use crate::memory::{Pointer, Scope};
use crate::program::Program;
use crate::services::Services;
use crate::wave::Wave;
use crate::{Cause, Error, Fault, Kernel, Site, unpoisoned};

const MAX_WORKGROUP: u64 = 1024;
const MAX_SCRATCH: u64 = 4 << 20;

/// What a kernel keeps from one launch to the next.
#[derive(Default)]
pub(crate) struct Kept {
    programs: Mutex<Vec<(Compiling, Arc<Program>)>>,
    pointers: OnceLock<Arc<[Pointer]>>,
    /// The initial waves of the last launch, for reuse. They are not kept if they hold preloaded arguments.
    initial: Mutex<Option<(InitialKey, Arc<Initial>)>>,
}

/// The workgroup's size, and the scratch size of a work-item.
type InitialKey = ([u32; 3], u32);

impl Kept {
    fn program(&self, kernel: &Kernel, launch: &Launch, compiling: Compiling) -> Result<Arc<Program>, Error> {
        let (host, is_shared) = (Host::new(launch.allowed_vectors()?), launch.semantics.is_none());
        let programs = &mut *unpoisoned(self.programs.lock());
        let suits = |(known, program): &&(Compiling, Arc<Program>)| {
            is_shared && (*known, program.host) == (compiling, host)
        };
        if let Some((_, program)) = programs.iter().find(suits) {
            return Ok(program.clone());
        }
        let new = Arc::new(Program::new(
            kernel.object.clone(),
            first_instruction(kernel),
            target(kernel, launch)?,
            host,
            compiling,
        ));
        programs.extend(is_shared.then(|| (compiling, new.clone())));
        Ok(new)
    }

    fn initial(
        &self,
        kernel: &Kernel,
        key: InitialKey,
        new: impl FnOnce() -> Result<Initial, Error>,
    ) -> Result<Arc<Initial>, Error> {
        if let Some((_, initial)) =
            unpoisoned(self.initial.lock()).as_ref().filter(|(known, _)| *known == key)
        {
            return Ok(initial.clone());
        }
        let initial = Arc::new(new()?);
        if kernel.info.descriptor.get(Field::UserSgprKernargPreloadLength) == 0 {
            *unpoisoned(self.initial.lock()) = Some((key, initial.clone()));
        }
        Ok(initial)
    }
}

pub(crate) struct Dispatch {
    pub device: Arc<DeviceState>,
    pub kernel: Kernel,
    pub launch: Launch,
    pub program: Arc<Program>,
    /// The initial waves of a full workgroup.
    pub initial: Arc<Initial>,
    /// The initial waves of partial workgroups, by their shape.
    partial: Vec<(usize, Initial)>,
    pub scope: Arc<Scope>,
    pub services: Services,
    pub groups: u64,
    pub clusters: Clusters,
    /// How many named barriers a workgroup has.
    pub named_barriers: u32,
    pub lds: usize,
    /// The bytes of scratch for a wave, counting all its lanes.
    pub scratch: usize,
    /// Whether the thread that submitted it goes on while it runs.
    pub is_queued: bool,
}

impl Dispatch {
    pub fn new(
        device: &Arc<DeviceState>,
        kernel: &Kernel,
        launch: &Launch,
        compiling: Compiling,
    ) -> Result<Self, Error> {
        if kernel.object.device != device.id {
            return Err(Error::Launch(format!("kernel {} was loaded into another device", kernel.name())));
        }
        let program = kernel.kept.program(kernel, launch, compiling)?;
        let target = &program.target;
        let groups = count_groups(kernel, launch, &target.features)?;
        let clusters = Clusters::new(kernel, launch, groups)?;
        let Segment { bytes, lds, pointers } = Segment::new(kernel, launch)?;
        let descriptor = &kernel.info.descriptor;
        let has_stack = descriptor.enabled(Field::UsesDynamicStack)
            || kernel.info.metadata.as_ref().is_some_and(|metadata| metadata.uses_dynamic_stack);
        let stack = if has_stack { launch.stack } else { 0 };
        let scratch = (u64::from(descriptor.get(Field::PrivateSegmentFixedSize)) + u64::from(stack))
            .next_multiple_of(4);
        let max_lds = u64::from(target.features.quantities.lds_bytes);
        for (what, size, limit) in
            [("LDS for a workgroup", lds, max_lds), ("scratch for a work-item", scratch, MAX_SCRATCH)]
        {
            if size > limit {
                return Err(Error::Resources(format!(
                    "kernel {} needs {size} bytes of {what}; the limit is {limit}",
                    kernel.name()
                )));
            }
        }
        let new_initial = |launch: &Launch| Initial::new(kernel, launch, target, &bytes, scratch as u32);
        let key = (launch.block, scratch as u32);
        let initial = kernel.kept.initial(kernel, key, || new_initial(launch))?;
        let is_partial = |shape: usize, axis: usize| shape >> axis & 1 != 0;
        let partial = (1..8)
            .filter(|&shape| (0..3).all(|axis| !is_partial(shape, axis) || launch.remainder[axis] != 0))
            .map(|shape| {
                let size =
                    |axis| if is_partial(shape, axis) { launch.remainder[axis] } else { launch.block[axis] };
                Ok((
                    shape,
                    new_initial(&Launch { block: [0, 1, 2].map(size), ..launch.without_arguments() })?,
                ))
            })
            .collect::<Result<_, Error>>()?;
        if let Some(problem) =
            launch.trace.as_ref().and_then(|trace| trace.mismatch(launch.grid, initial.waves.len()))
        {
            return Err(Error::Launch(problem));
        }
        let waves = groups.saturating_mul(initial.waves.len() as u64);
        if launch.cooperative && waves > MAX_COOPERATIVE_WAVES {
            return Err(Error::CooperativeTooLarge { waves });
        }
        kernel.construct(launch)?;
        let scope = Scope {
            space: device.space.clone(),
            device: device.id,
            arguments: bytes,
            packet: packet_and_queue(kernel, launch, lds as u32, scratch as u32),
            pointers: match pointers.is_empty() {
                true => kernel.kept.pointers.get_or_init(|| declared_pointers(kernel)).clone(),
                false => pointers.into(),
            },
            wave_sync: None,
        };
        Ok(Self {
            device: device.clone(),
            kernel: kernel.clone(),
            launch: launch.without_arguments(),
            initial,
            partial,
            is_queued: false,
            scope: Arc::new(scope),
            services: Services::default(),
            groups,
            clusters,
            named_barriers: match target.features.has(Feature::NamedBarriers) {
                true => 4 * descriptor.get(Field::NamedBarrierCount),
                false => NAMED_BARRIERS,
            },
            lds: lds as usize,
            scratch: scratch as usize * target.lanes(),
            program,
        })
    }

    /// Allocates the buffers of its services. That is left until the launch starts, so that a queued launch
    /// does not hold them.
    pub fn started(mut self) -> Result<Self, Error> {
        self.services = Services::new(&self)?;
        if let Some(scope) = Arc::get_mut(&mut self.scope) {
            self.services.fill_in(&self.kernel, scope);
        }
        Ok(self)
    }

    /// How many waves the launch has, if all its workgroups are whole.
    pub fn waves(&self) -> u64 {
        self.clusters.count.saturating_mul(u64::from(self.clusters.size) * self.initial.waves.len() as u64)
    }

    /// The shape of a workgroup and its initial waves. The shape has a bit for each dimension in which the
    /// workgroup is partial.
    #[inline]
    pub fn shape(&self, id: [u32; 3]) -> (usize, &Initial) {
        if self.partial.is_empty() {
            return (0, &self.initial);
        }
        let shape = (0..3).map(|axis| usize::from(id[axis] == self.launch.whole_groups(axis)) << axis).sum();
        let partial = self.partial.iter().find(|(known, _)| *known == shape);
        (shape, partial.map_or(&*self.initial, |(_, initial)| initial))
    }

    #[inline]
    pub fn workgroup(&self, number: u64) -> [u32; 3] {
        sites::workgroup(self.launch.grid, number)
    }

    pub fn sites(&self) -> Sites {
        let (kernel, object) = (self.kernel.info.clone(), self.kernel.object.clone());
        Sites { kernel, object, program: self.program.clone(), grid: self.launch.grid }
    }

    pub fn site(&self, group: u64, wave: u32, lane: Option<u32>, address: u64) -> Site {
        self.sites().at(group, wave, lane, address)
    }

    /// A fault at the last instruction that a wave ran.
    pub fn fault(&self, cause: Cause, group: u64, wave: &Wave, lane: Option<u32>) -> Box<Fault> {
        let (object, mut site) = (&self.kernel.object, self.site(group, wave.index, lane, wave.last));
        // If the faulting instruction is a call, it is already on the call stack. Do not list it twice.
        let is_own = wave.calls.last().is_some_and(|&(call, _)| call == wave.last);
        let mut known = HashMap::new();
        for &(call, _) in wave.calls.iter().rev().skip(is_own.into()) {
            let frames =
                known.entry(call).or_insert_with(|| object.frames_at(call.wrapping_sub(object.base)));
            site.stack.extend_from_slice(frames);
        }
        Box::new(Fault { cause: self.services.explain(cause), site, findings: Vec::new() })
    }
}

/// The features of a target, given its settings. Fails if the emulator cannot run its code.
fn features(target: &TargetId) -> Result<Features, Error> {
    let processor = target.known().filter(|processor| processor.has(Feature::Emulated));
    let refusal = || Error::Target(format!("the code is for {target}, which the emulator cannot run"));
    let mut features = Features::of(processor.ok_or_else(refusal)?);
    if target.sramecc == Some(false) {
        features.set(Feature::HalfLoadsClear, false);
    }
    Ok(features)
}

fn target(kernel: &Kernel, launch: &Launch) -> Result<Target, Error> {
    let (id, descriptor) = (kernel.target(), &kernel.info.descriptor);
    let lanes = kernel.wave_size() as usize;
    let features = features(id)?;
    // The hardware allocates registers in larger granules than the descriptor counts.
    let most = features.quantities.allocatable_vgprs;
    let count = descriptor.vgpr_count(id).next_multiple_of(512 / lanes as u32).min(most) as u16;
    let vectors = if features.has(Feature::VgprMsbs) { count } else { count.min(256) };
    let first_accumulator = if id.has(Feature::UnifiedRegisters) {
        (descriptor.get(Field::AccumOffset) as u16 + 1) * 4
    } else {
        vectors
    };
    let accumulators = match (id.has(Feature::UnifiedRegisters), features.has(Feature::AccumulatorFile)) {
        (true, _) => count.saturating_sub(first_accumulator).min(256),
        (false, true) => vectors,
        (false, false) => 0,
    };
    let unknown = || Error::Target(format!("the code is for {id}, which isakit does not know"));
    Ok(Target {
        processor: isakit_isa::amd::processor(&id.processor).ok_or_else(unknown)?,
        wave_size: if lanes == 32 { WaveSize::Wave32 } else { WaveSize::Wave64 },
        layout: Layout { vectors, first_accumulator, accumulators },
        features,
        semantics: launch.semantics.clone(),
    })
}

fn count_groups(kernel: &Kernel, launch: &Launch, features: &Features) -> Result<u64, Error> {
    let (grid, block, name) = (launch.grid, launch.block, kernel.name());
    let refuse = |problem: String| Err(Error::Shape(problem));
    let product = |sizes: [u32; 3]| sizes.iter().map(|&size| u128::from(size)).product::<u128>();
    if product(grid) == 0 || product(block) == 0 {
        return refuse("the grid and the workgroup must be at least 1 in each dimension".to_owned());
    }
    let metadata = kernel.info.metadata.as_ref();
    let declared =
        metadata.map(|metadata| u64::from(metadata.max_flat_workgroup_size)).filter(|&size| size != 0);
    let limit = declared.unwrap_or(MAX_WORKGROUP).min(MAX_WORKGROUP);
    if product(block) > limit.into() {
        return refuse(format!(
            "a workgroup of kernel {name} can have {limit} work-items, not {}",
            product(block)
        ));
    }
    if let Some(required @ [x, y, z]) = metadata.and_then(|metadata| metadata.reqd_workgroup_size)
        && required != block
        && required != [0; 3]
    {
        return refuse(format!("kernel {name} requires workgroups of {x},{y},{z}"));
    }
    if (0..3).any(|axis| launch.items(axis) > u32::MAX.into()) {
        return refuse(format!("a grid can have at most {} work-items in each dimension", u32::MAX));
    }
    if features.has(Feature::IdsInTrapRegisters) && grid[1].max(grid[2]) > 1 << 16 {
        return refuse(format!(
            "a grid on {} can have at most 65536 workgroups in y and in z",
            kernel.target()
        ));
    }
    i64::try_from(product(grid))
        .map(|count| count as u64)
        .or_else(|_| refuse("a grid must have fewer than 2^63 workgroups".to_owned()))
}
