//! Sends each intrinsic to the code that lowers it.

use isakit_emu_machine::touch::{Direction, Element, Part};
use isakit_emu_matrix::Product;

use super::Lowered;
use super::context::{Context, Onward};
use crate::Ending;
use crate::definition::Intrinsic::{self, *};
use crate::definition::Space::{Scalar, ScalarBuffer, ScalarScratch};

impl Context<'_> {
    pub(super) fn intrinsic(&self, intrinsic: Intrinsic) -> Lowered {
        let element = |bytes, is_signed, part| Element { bytes, is_signed, part };
        let leave = |ending| {
            self.go_on(Onward::Leave(ending));
            Ok(())
        };
        match intrinsic {
            Load(space @ (Scalar | ScalarBuffer | ScalarScratch), bytes, is_signed, _) => {
                self.scalar_load(space, bytes, is_signed)
            }
            Store(space @ (Scalar | ScalarBuffer | ScalarScratch), bytes, _) => {
                self.scalar_store(space, bytes)
            }
            Atomic(space @ (Scalar | ScalarBuffer | ScalarScratch), operation, number) => {
                self.scalar_atomic(space, operation, number)
            }
            Load(space, bytes, is_signed, part) => self.load(space, element(bytes, is_signed, part)),
            Store(space, bytes, part) => self.store(space, element(bytes, false, part)),
            LoadPair(bytes, stride) => self.load_pair(bytes, stride),
            StorePair(bytes, stride) => self.store_pair(bytes, stride),
            SwapPair(bytes, stride) => self.swap_pair(bytes, stride),
            LoadToLds(space, bytes, is_signed) => {
                self.load_to_lds(space, element(bytes, is_signed, Part::Whole))
            }
            StoreFromLds => self.store_from_lds(),
            LoadFormat(components, part, is_typed) => self.load_format(components, part, is_typed),
            LoadFormatToLds => self.load_format_to_lds(),
            StoreFormat(components, part, is_typed) => self.store_format(components, part, is_typed),
            LoadBlock(space) => self.move_block(space, Direction::Read),
            StoreBlock(space) => self.move_block(space, Direction::Write),
            LoadTransposed(space, bytes, bits, lanes) => self.load_transposed(space, bytes, bits, lanes),
            Atomic(space, operation, number) => self.atomic(space, operation, number),
            AtomicFromLds(operation, number) => self.atomic_from_lds(operation, number),
            CountLanes(operation) => self.count_lanes(operation),
            LoadAsync(bytes) => self.load_async(bytes),
            StoreAsync(bytes) => self.store_async(bytes),
            ArriveInLds => self.arrive_in_lds(),
            MoveTensor(is_store) => self.move_tensor(is_store),

            ReadLane => self.read_lane(),
            WriteLane => self.write_lane(),
            PermuteRows(crosses) => self.permute_rows(crosses),
            PermuteGroups(pattern) => self.permute_groups(pattern),
            SwapHalves => self.swap_halves(),
            SwapRows(lanes) => self.swap_rows(lanes),
            Swizzle => self.swizzle(),
            PushLanes => self.push_lanes(),
            PullLanes(fetches_inactive) => self.pull_lanes(fetches_inactive),
            MoveRelative(source, target) => self.move_relative(source, target),
            SwapRelative => self.swap_relative(),
            ScalarMoveRelative(source, target, words) => self.scalar_move_relative(source, target, words),
            SetIndexing(change) => self.set_indexing(change),

            Multiply(arrangement, size, depth, a, b, sum, summing)
            | MultiplySparse(arrangement, size, depth, a, b, sum, summing) => {
                let is_sparse = matches!(intrinsic, MultiplySparse(..));
                self.multiply(Product { arrangement, size, depth, entries: [a, b, sum], summing, is_sparse })
            }
            Widen(from, to) => self.widen(from, to),

            // In the emulator, memory is coherent and accesses complete at once.
            Nothing | MaintainCaches | Wait | SendMessage => Ok(()),
            Illegal => Err(self.illegal("is there to stop a wave that runs into it")),
            Branch(condition) => self.branch(condition),
            Call => self.link(),
            Fork => self.fork(),
            Join => self.join(),
            BeginHalves => self.begin_halves(),
            EndHalves => self.end_halves(),
            Kill if self.immediate("simm16")? & 1 == 0 => Ok(()),
            End | Kill => leave(Ending::End),
            Halt => self.halt(),
            Trap => self.trap(),
            Sleep => leave(Ending::Sleep),
            Barrier => leave(Ending::Barrier { arrives: true }),
            SignalBarrier(reports_first) => self.signal_barrier(reports_first),
            WaitBarrier => self.wait_barrier(),
            BarrierState => self.barrier_state(),
            InitializeBarrier => self.initialize_barrier(),
            JoinBarrier => self.join_barrier(),
            LeaveBarrier => self.leave_barrier(),
            InitializeGridBarrier => self.grid_barrier(false),
            GridBarrier => self.grid_barrier(true),

            GetRegister => self.get_register(),
            SetRegister => self.set_register(),
            SetMode(shift) => self.set_mode(shift),
            SetRegisterMsbs => self.set_register_msbs(),
            SkipVector => self.skip_vector(),
            Clock => self.answer(if self.has_operand("sdst") { "sdst" } else { "sdata" }, &self.clock()),
            WaveId => self.answer("sdata", &[self.wave_index(), self.ir.word(0)]),
            Query => self.query(),
            AllocateRegisters => {
                // A compute kernel has a fixed number of registers, so the request fails.
                self.write_scc(self.ir.truth(false));
                Ok(())
            }
        }
    }
}
