//! The traits of an architecture that the emulator asks for. `specs/targets.toml` gives them.

use isakit_isa::amd::Architecture;

use crate::wave::mode;

macro_rules! features {
    ($($(#[doc = $doc:literal])+ $name:ident,)*) => {
        #[derive(Debug, Clone, Copy)]
        pub(crate) struct Features {
            $($(#[doc = $doc])+ pub $name: bool,)*
        }

        impl Features {
            pub fn of(architecture: &Architecture) -> Self {
                Self { $($name: architecture.has_feature(stringify!($name)),)* }
            }
        }
    };
}

features! {
    /// Accumulators are a register file of their own, as large as the vector one.
    accumulator_file,
    /// The three work-item ids arrive in one register, ten bits each.
    packed_workitem_id,
    /// The workgroup ids and the wave's index arrive in trap temporaries.
    ids_in_trap_registers,
    /// MODE has no IEEE and DX10_CLAMP bits, and acts as if they were set.
    fixed_ieee_mode,
    /// OMOD applies whatever the denormal and IEEE modes are.
    omod_in_any_mode,
    /// The 16-bit instructions that have a short form clear the high half of their result.
    short_forms_clear_high,
    /// MODE has the bits for register indexing and for skipping vector instructions.
    gpr_indexing,
    /// With ECC on its registers, a load of 16 bits clears the other half.
    half_loads_clear,
    /// The offset of a flat instruction has no sign bit.
    unsigned_flat_offset,
    /// The permutes of the LDS unit reach only the lane's own 32.
    permutes_within_halves,
    /// Append and consume take their address from the instruction alone.
    append_ignores_m0,
    /// A buffer descriptor chooses its range check.
    buffer_range_select,
    /// A buffer descriptor chooses the size of its interleaved elements.
    buffer_element_size,
    /// A buffer descriptor can multiply its stride.
    buffer_stride_scale,
    /// One number gives both the layout and the kind of a buffer format.
    unified_buffer_formats,
    /// Those numbers leave out some formats, to fit six bits.
    compact_buffer_formats,
    /// A workgroup can have 160 KiB of LDS, and not 64.
    large_lds,
    /// Stores have a counter of their own, apart from loads.
    store_counter,
    /// Scalar loads have a counter of their own, apart from LDS.
    scalar_counter,
}

impl Features {
    /// The bits that the emulator keeps set in MODE though the architecture has none there.
    pub fn implied_mode(&self) -> u32 {
        if self.fixed_ieee_mode { mode::IEEE | mode::DX10_CLAMP } else { 0 }
    }
}
