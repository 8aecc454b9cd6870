//! The enums that describe effects.

macro_rules! words {
    ($($(#[$doc:meta])* $Enum:ident { $($(#[$about:meta])* $Variant:ident $name:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $Enum {
            $($(#[$about])* $Variant,)*
        }

        impl $Enum {
            /// Every variant, in order.
            pub const ALL: &'static [Self] = &[$(Self::$Variant),*];

            /// Its name in snake case, as JSON has it.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$Variant => $name,)* }
            }
        }
    )*};
}

words! {
    /// What sort of work an instruction does. It is the same on every architecture, unlike AMD's groups.
    InstructionClass {
        /// The grammar has no effects for it: see [`Architecture::has_effects`](crate::amd::Architecture::has_effects).
        Unknown "unknown",
        /// Arithmetic, compares and moves of the scalar unit.
        Scalar "scalar",
        /// Arithmetic and moves in each lane.
        Vector "vector",
        /// A compare in each lane, which gives a lane mask.
        Compare "compare",
        /// A conversion between number formats in each lane.
        Conversion "conversion",
        /// A reciprocal, root, exponential, logarithm or trigonometric function.
        Transcendental "transcendental",
        /// A dot product within each lane.
        DotProduct "dot_product",
        /// A product of matrices that are spread over the lanes.
        Matrix "matrix",
        /// A move between lanes, or between a lane and a scalar register.
        CrossLane "cross_lane",
        /// Loading and interpolating a pixel's attributes.
        Interpolation "interpolation",
        /// An access to memory for the whole wave.
        ScalarMemory "scalar_memory",
        /// An access to global, flat, scratch or buffer memory.
        VectorMemory "vector_memory",
        /// An access to the local or the global data share.
        Lds "lds",
        /// An access to an image.
        Image "image",
        /// Intersecting rays, and the stack of that search.
        RayTracing "ray_tracing",
        /// Sending results to the graphics pipeline.
        Export "export",
        /// Invalidating, writing back or filling a cache.
        Cache "cache",
        /// A jump, call, return, trap or end.
        Branch "branch",
        /// Waiting for counters, events or time.
        Wait "wait",
        /// Synchronizing waves.
        Barrier "barrier",
        /// A message to other hardware or to the host.
        Message "message",
        /// Modes, hardware registers, clocks and hints.
        Control "control",
    }

    /// Where execution goes after an instruction.
    Flow {
        /// To the next instruction.
        Next "next",
        /// To its label.
        Jump "jump",
        /// To its label or to the next instruction.
        Conditional "conditional",
        /// To a function, with the address of the next instruction saved.
        Call "call",
        /// To an address that it computes from its operands.
        Indirect "indirect",
        /// To the trap handler, which may come back to the next instruction.
        Trap "trap",
        /// Nowhere: the wave ends.
        End "end",
    }

    /// What a register is read for.
    Role {
        /// A source or a result.
        Data "data",
        /// An address, offset, descriptor, index or choice of lane.
        Address "address",
        /// EXEC, only as the mask that the instruction runs under.
        Mask "mask",
        /// The part of the old value that a partial or conditional write preserves. The instruction does not
        /// use it.
        Kept "kept",
    }

    /// The address space of a memory access.
    Space {
        /// Global memory, by an address in each lane.
        Global "global",
        /// Global memory, scratch or LDS, as each lane's address says.
        Flat "flat",
        /// Each lane's private memory.
        Scratch "scratch",
        /// Memory behind a buffer descriptor.
        Buffer "buffer",
        /// The workgroup's local data share.
        Lds "lds",
        /// The global data share.
        Gds "gds",
        /// Memory behind an image descriptor.
        Image "image",
        /// Global memory, by one address for the wave.
        Scalar "scalar",
        /// Memory behind a buffer descriptor, for the whole wave.
        ScalarBuffer "scalar_buffer",
        /// The wave's private memory.
        ScalarScratch "scalar_scratch",
    }

    /// What an access does to memory.
    Access {
        /// It reads memory.
        Load "load",
        /// It writes memory.
        Store "store",
        /// It reads and writes memory in one step.
        Atomic "atomic",
    }

    /// A count of the operations that a wave has issued and that are not yet complete.
    Counter {
        /// Vector memory: loads, and stores too where there is no vscnt.
        Vmcnt "vmcnt",
        /// Vector memory stores.
        Vscnt "vscnt",
        /// LDS, GDS, scalar memory and messages.
        Lgkmcnt "lgkmcnt",
        /// Exports, the sources of GDS instructions, and loads of attributes.
        Expcnt "expcnt",
        /// Vector memory loads.
        Loadcnt "loadcnt",
        /// Vector memory stores.
        Storecnt "storecnt",
        /// Image samples.
        Samplecnt "samplecnt",
        /// Ray intersections.
        Bvhcnt "bvhcnt",
        /// LDS.
        Dscnt "dscnt",
        /// Scalar memory and messages.
        Kmcnt "kmcnt",
        /// Accesses whose addresses are not yet translated.
        Xcnt "xcnt",
        /// Asynchronous transfers between memory and LDS.
        Asynccnt "asynccnt",
        /// Transfers of tensors.
        Tensorcnt "tensorcnt",
    }

    /// Something else that an instruction does.
    Property {
        /// A lane's result depends on other lanes, or it touches inactive ones.
        CrossesLanes "crosses_lanes",
        /// M0 is added to the number of one of its registers.
        Indexes "indexes",
        /// From here on, M0 is added to the registers of vector arithmetic.
        StartsIndexing "starts_indexing",
        /// From here on, M0 is not added to the registers of vector arithmetic.
        StopsIndexing "stops_indexing",
        /// It sets two extra high bits for the vector register numbers of the instructions that follow.
        SetsRegisterMsbs "sets_register_msbs",
        /// It tells a barrier that the wave has arrived.
        SignalsBarrier "signals_barrier",
        /// It waits until a barrier is complete.
        AwaitsBarrier "awaits_barrier",
        /// It invalidates caches.
        InvalidatesCaches "invalidates_caches",
        /// It writes caches back.
        WritesBackCaches "writes_back_caches",
        /// It is a load or store whose cache bits ask for coherence, or an atomic with a result.
        Coherent "coherent",
    }
}
