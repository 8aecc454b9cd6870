//! How a wave exited from a function, and what it does next.

use isakit_emu_ir::{Destination, Ending, Exit, Start};
use isakit_emu_machine::group::Group;
use isakit_emu_machine::wave::Wave;

/// What a wave does next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// It goes on at `Wave::pc`.
    Continue,
    /// It goes on there after the other waves have had a turn, and its barrier has completed.
    Yield,
    /// It has ended.
    End,
    /// It has faulted. The group holds the cause.
    Fault,
}

/// Where a wave exited from a function. The wave is not updated until the outcome is [applied](Self::apply).
#[derive(Debug, Clone, Copy)]
pub struct Outcome<'a> {
    /// The exit. A fault in an access or a helper has none.
    pub exit: Option<&'a Exit>,
    /// Where the wave goes on.
    pub pc: u64,
    steps: u32,
    last: u64,
}

impl<'a> Outcome<'a> {
    /// The outcome of taking an exit. `computed` is the destination, if that is not a constant.
    #[inline(always)]
    pub fn by(exit: &'a Exit, computed: u64) -> Self {
        let pc = if let Destination::Address(address) = exit.destination { address } else { computed };
        Self { exit: Some(exit), pc, steps: exit.steps, last: exit.last }
    }

    /// The outcome of a fault in the instruction with this number.
    pub fn stopped(starts: &[Start], number: usize) -> Self {
        let address = starts[number].address;
        Self { exit: None, pc: address, steps: number as u32 + 1, last: address }
    }

    /// Whether the exit is a plain jump or fall-through.
    pub fn is_jump(&self) -> bool {
        self.exit.is_some_and(|exit| exit.ending == Ending::Jump)
    }

    /// Updates the wave with the outcome, and returns what it does next.
    #[inline(always)]
    pub fn apply(self, wave: &mut Wave, group: &mut Group<'_>) -> Flow {
        (wave.pc, wave.last, wave.steps) = (self.pc, self.last, wave.steps + u64::from(self.steps));
        match self.exit.map(|exit| &exit.ending) {
            Some(Ending::Jump | Ending::Repeat | Ending::WrongGuess) => Flow::Continue,
            Some(Ending::Sleep) => {
                group.polls += 1;
                Flow::Yield
            }
            Some(&Ending::Barrier { arrives }) => {
                if arrives {
                    group.barrier.arrive();
                }
                wave.awaited_barriers = wave.awaited_barriers.wrapping_add(1);
                if group.barrier.holds(wave) { Flow::Yield } else { Flow::Continue }
            }
            Some(Ending::OtherBarrier) if group.others.holding(wave.index).is_some() => Flow::Yield,
            Some(Ending::OtherBarrier) => Flow::Continue,
            Some(Ending::End) => Flow::End,
            Some(Ending::Fault(cause)) => {
                group.fail(cause.clone(), None);
                Flow::Fault
            }
            None => Flow::Fault,
        }
    }
}
