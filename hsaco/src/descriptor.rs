//! The 64 bytes that tell the hardware how to start a kernel.

use std::fmt;

use crate::{Feature, TargetId};

// Where each 32-bit word of flags starts, in bits.
const RSRC3: u32 = 44 * 8;
const RSRC1: u32 = 48 * 8;
const RSRC2: u32 = 52 * 8;
const PROPERTIES: u32 = 56 * 8;

macro_rules! fields {
    ($($(#[$doc:meta])* $field:ident = $name:literal, $first:expr, $bits:literal, $exists:expr;)*) => {
        /// A field of a [`KernelDescriptor`], named after its `.amdhsa_` directive.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DescriptorField { $($(#[$doc])* $field,)* }

        impl DescriptorField {
            /// Every field. Some share their bits, on different processors.
            pub const ALL: &[Self] = &[$(Self::$field,)*];

            /// Its name in snake case, which for most fields follows `.amdhsa_` in a directive.
            pub fn name(self) -> &'static str {
                match self { $(Self::$field => $name,)* }
            }

            /// Its width.
            pub fn bits(self) -> u32 {
                match self { $(Self::$field => $bits,)* }
            }

            /// Whether its bits have this meaning on `target`.
            pub fn exists_on(self, target: &TargetId) -> bool {
                let exists: fn(&TargetId) -> bool = match self { $(Self::$field => $exists,)* };
                exists(target)
            }

            fn first_bit(self) -> u32 {
                match self { $(Self::$field => $first,)* }
            }
        }
    };
}

fn always(_: &TargetId) -> bool {
    true
}

fn has_ieee_mode(target: &TargetId) -> bool {
    !target.has(Feature::FixedIeeeMode)
}

fn scratch_in_sgprs(target: &TargetId) -> bool {
    !target.has(Feature::ArchitectedFlatScratch)
}

fields! {
    /// Bytes of LDS for each workgroup, before any dynamic LDS.
    GroupSegmentFixedSize = "group_segment_fixed_size", 0, 32, always;
    /// Bytes of scratch for each work-item, before any dynamic stack.
    PrivateSegmentFixedSize = "private_segment_fixed_size", 32, 32, always;
    /// Bytes of kernel arguments, or 0 if not stated.
    KernargSize = "kernarg_size", 64, 32, always;
    /// How many user SGPRs precede the system SGPRs. On processors with at most 16, the top bit must be 0.
    UserSgprCount = "user_sgpr_count", RSRC2 + 1, 6, always;
    /// Four user SGPRs hold the scratch buffer's descriptor.
    UserSgprPrivateSegmentBuffer = "user_sgpr_private_segment_buffer", PROPERTIES, 1, scratch_in_sgprs;
    /// Two user SGPRs point to the dispatch packet.
    UserSgprDispatchPtr = "user_sgpr_dispatch_ptr", PROPERTIES + 1, 1, always;
    /// Two user SGPRs point to the queue.
    UserSgprQueuePtr = "user_sgpr_queue_ptr", PROPERTIES + 2, 1, always;
    /// Two user SGPRs point to the arguments.
    UserSgprKernargSegmentPtr = "user_sgpr_kernarg_segment_ptr", PROPERTIES + 3, 1, always;
    /// Two user SGPRs hold the number of the dispatch.
    UserSgprDispatchId = "user_sgpr_dispatch_id", PROPERTIES + 4, 1, always;
    /// Two user SGPRs hold the base of flat scratch.
    UserSgprFlatScratchInit = "user_sgpr_flat_scratch_init", PROPERTIES + 5, 1, scratch_in_sgprs;
    /// One user SGPR holds the scratch size of a work-item.
    UserSgprPrivateSegmentSize = "user_sgpr_private_segment_size", PROPERTIES + 6, 1, always;
    /// How many 32-bit words of arguments are loaded into user SGPRs.
    UserSgprKernargPreloadLength = "user_sgpr_kernarg_preload_length", PROPERTIES + 16, 7, |target| target.has(Feature::KernargPreload);
    /// The offset of the first preloaded word of arguments, in words.
    UserSgprKernargPreloadOffset = "user_sgpr_kernarg_preload_offset", PROPERTIES + 23, 9, |target| target.has(Feature::KernargPreload);
    /// Waves have 32 lanes, not 64.
    WavefrontSize32 = "wavefront_size32", PROPERTIES + 10, 1, |target| target.has(Feature::Wave32);
    /// The stack can grow past the fixed size.
    UsesDynamicStack = "uses_dynamic_stack", PROPERTIES + 11, 1, always;
    /// Scratch is set up. Without architected flat scratch, a system SGPR holds the wave's offset.
    EnablePrivateSegment = "enable_private_segment", RSRC2, 1, always;
    /// The wave gets its workgroup's X index.
    SystemSgprWorkgroupIdX = "system_sgpr_workgroup_id_x", RSRC2 + 7, 1, always;
    /// The wave gets its workgroup's Y index.
    SystemSgprWorkgroupIdY = "system_sgpr_workgroup_id_y", RSRC2 + 8, 1, always;
    /// The wave gets its workgroup's Z index.
    SystemSgprWorkgroupIdZ = "system_sgpr_workgroup_id_z", RSRC2 + 9, 1, always;
    /// A system SGPR holds the workgroup's size in waves and the wave's place in it.
    SystemSgprWorkgroupInfo = "system_sgpr_workgroup_info", RSRC2 + 10, 1, always;
    /// The work-item ids in VGPRs: 0 for X, 1 for X and Y, 2 for all three.
    SystemVgprWorkitemId = "system_vgpr_workitem_id", RSRC2 + 11, 2, always;
    /// The number of blocks of vector registers, minus one. See [`KernelDescriptor::vgpr_count`].
    VgprBlocks = "vgpr_blocks", RSRC1, 6, always;
    /// The number of blocks of eight scalar registers, minus one.
    SgprBlocks = "sgpr_blocks", RSRC1 + 6, 4, |target| target.has(Feature::SgprAllocation);
    /// Where the accumulator registers start, in blocks of four, minus one.
    AccumOffset = "accum_offset", RSRC3, 6, |target| target.has(Feature::UnifiedRegisters);
    /// The initial rounding mode of 32-bit floats.
    FloatRoundMode32 = "float_round_mode_32", RSRC1 + 12, 2, always;
    /// The initial rounding mode of 16-bit and 64-bit floats.
    FloatRoundMode16And64 = "float_round_mode_16_64", RSRC1 + 14, 2, always;
    /// The initial denormal mode of 32-bit floats.
    FloatDenormMode32 = "float_denorm_mode_32", RSRC1 + 16, 2, always;
    /// The initial denormal mode of 16-bit and 64-bit floats.
    FloatDenormMode16And64 = "float_denorm_mode_16_64", RSRC1 + 18, 2, always;
    /// Clamping turns a NaN into zero.
    Dx10Clamp = "dx10_clamp", RSRC1 + 21, 1, has_ieee_mode;
    /// Signalling NaNs are quieted and passed on.
    IeeeMode = "ieee_mode", RSRC1 + 23, 1, has_ieee_mode;
    /// A 16-bit float that overflows becomes the largest finite value.
    Fp16Overflow = "fp16_overflow", RSRC1 + 26, 1, always;
    /// The waves of a workgroup may run on different compute units.
    TgSplit = "tg_split", RSRC3 + 16, 1, |target| target.has(Feature::UnifiedRegisters);
    /// A workgroup may use both compute units of a workgroup processor.
    WorkgroupProcessorMode = "workgroup_processor_mode", RSRC1 + 29, 1, |target| target.has(Feature::WorkgroupProcessors);
    /// Loads and samples return in order.
    MemoryOrdered = "memory_ordered", RSRC1 + 30, 1, |target| target.has(Feature::OrderingModes);
    /// Every wave is guaranteed to be scheduled eventually.
    ForwardProgress = "forward_progress", RSRC1 + 31, 1, |target| target.has(Feature::OrderingModes);
    /// Blocks of eight VGPRs that the halves of a 64-lane wave share.
    SharedVgprCount = "shared_vgpr_count", RSRC3, 4, |target| target.has(Feature::SharedVgprs);
    /// How much code to prefetch, in units of 128 bytes. A processor may use fewer of the bits.
    InstPrefSize = "inst_pref_size", RSRC3 + 4, 8, |target| target.quantities().prefetch_size_bits > 0;
    /// Waves are scheduled in turn, not oldest first.
    RoundRobinScheduling = "round_robin_scheduling", RSRC1 + 21, 1, |target| target.has(Feature::RoundRobinScheduling);
    /// How many named barriers a workgroup gets, in blocks of four.
    NamedBarrierCount = "named_barrier_count", RSRC3 + 14, 3, |target| target.has(Feature::NamedBarriers);
    /// Trap on an invalid float operation.
    ExceptionFpIeeeInvalidOp = "exception_fp_ieee_invalid_op", RSRC2 + 24, 1, always;
    /// Trap on a denormal source.
    ExceptionFpDenormSrc = "exception_fp_denorm_src", RSRC2 + 25, 1, always;
    /// Trap on a float division by zero.
    ExceptionFpIeeeDivZero = "exception_fp_ieee_div_zero", RSRC2 + 26, 1, always;
    /// Trap on float overflow.
    ExceptionFpIeeeOverflow = "exception_fp_ieee_overflow", RSRC2 + 27, 1, always;
    /// Trap on float underflow.
    ExceptionFpIeeeUnderflow = "exception_fp_ieee_underflow", RSRC2 + 28, 1, always;
    /// Trap on an inexact result.
    ExceptionFpIeeeInexact = "exception_fp_ieee_inexact", RSRC2 + 29, 1, always;
    /// Trap on an integer division by zero.
    ExceptionIntDivZero = "exception_int_div_zero", RSRC2 + 30, 1, always;
}

/// A kernel descriptor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KernelDescriptor([u8; Self::SIZE]);

impl KernelDescriptor {
    /// Its size in bytes, and its alignment.
    pub const SIZE: usize = 64;
    /// The byte offset of [`entry_offset`](Self::entry_offset) within a descriptor.
    pub const ENTRY_OFFSET_AT: usize = 16;

    /// The descriptor that these bytes hold.
    pub fn from_bytes(bytes: [u8; Self::SIZE]) -> Self {
        Self(bytes)
    }

    /// Its bytes.
    pub fn as_bytes(&self) -> &[u8; Self::SIZE] {
        &self.0
    }

    /// The value of a field, whether or not [it exists](DescriptorField::exists_on) on the target.
    pub fn get(&self, field: DescriptorField) -> u32 {
        let word = self.0.as_chunks().0[field.first_bit() as usize / 32];
        u32::from_le_bytes(word) >> (field.first_bit() % 32) & mask(field)
    }

    /// Whether a field is not zero.
    pub fn enabled(&self, field: DescriptorField) -> bool {
        self.get(field) != 0
    }

    /// Sets a field to the low bits of `value`.
    pub fn set(&mut self, field: DescriptorField, value: u32) {
        let word = &mut self.0.as_chunks_mut().0[field.first_bit() as usize / 32];
        let shift = field.first_bit() % 32;
        let others = u32::from_le_bytes(*word) & !(mask(field) << shift);
        *word = (others | (value & mask(field)) << shift).to_le_bytes();
    }

    /// The distance in bytes from the descriptor to the kernel's first instruction.
    pub fn entry_offset(&self) -> i64 {
        i64::from_le_bytes(self.0.as_chunks().0[Self::ENTRY_OFFSET_AT / 8])
    }

    /// The lanes in a wave: 32 or 64.
    pub fn wave_size(&self) -> u32 {
        if self.enabled(DescriptorField::WavefrontSize32) { 32 } else { 64 }
    }

    /// How many vector registers make one of [`DescriptorField::VgprBlocks`].
    pub fn vgpr_granule(&self, target: &TargetId) -> u32 {
        target.quantities().vgpr_granule * (64 / self.wave_size())
    }

    /// How many vector registers each lane gets. On processors with unified registers, this includes the
    /// accumulators.
    pub fn vgpr_count(&self, target: &TargetId) -> u32 {
        (self.get(DescriptorField::VgprBlocks) + 1) * self.vgpr_granule(target)
    }
}

fn mask(field: DescriptorField) -> u32 {
    u32::MAX >> (32 - field.bits())
}

impl Default for KernelDescriptor {
    /// All zeros.
    fn default() -> Self {
        Self([0; Self::SIZE])
    }
}

impl fmt::Debug for KernelDescriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("KernelDescriptor");
        for &field in DescriptorField::ALL.iter().filter(|&&field| self.enabled(field)) {
            fields.field(field.name(), &self.get(field));
        }
        fields.field("entry_offset", &self.entry_offset()).finish()
    }
}
