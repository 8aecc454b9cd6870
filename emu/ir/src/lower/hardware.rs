//! Hardware registers, modes, clocks and messages.

use isakit_emu_machine::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use isakit_emu_machine::wave::{mode, scalar};
use isakit_hsaco::Feature;

use super::Lowered;
use super::context::Context;
use crate::{Helper, Value};

/// The hardware registers that the emulator models. The others hold what was written to them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Mode,
    Status,
    Apertures,
    /// The low or the high word of the clock.
    Cycles(usize),
    WaveId,
    /// A register that only holds what was written to it, at this scalar place.
    Plain(u8),
}

/// The modelled registers, by the ending of their name in the specification.
const PURPOSES: [(&str, Purpose); 10] = [
    ("reg_mode", Purpose::Mode),
    ("wave_mode", Purpose::Mode),
    ("_status", Purpose::Status),
    ("sh_mem_bases", Purpose::Apertures),
    ("shader_cycles", Purpose::Cycles(0)),
    ("shader_cycles_lo", Purpose::Cycles(0)),
    ("shader_cycles_hi", Purpose::Cycles(1)),
    ("hw_id", Purpose::WaveId),
    ("hw_id1", Purpose::WaveId),
    ("hw_id_legacy", Purpose::WaveId),
];

/// Some bits of a hardware register.
#[derive(Clone, Copy)]
struct Selection {
    purpose: Purpose,
    shift: u32,
    mask: u32,
}

impl Context<'_> {
    fn selection(&self) -> Selection {
        let part = |name| self.named_part("simm16", name).unwrap_or_default();
        let (id, name) = part("ID");
        let known = PURPOSES.iter().find(|(ending, _)| name.is_some_and(|name| name.ends_with(ending)));
        let purpose = known
            .map_or(Purpose::Plain(scalar::HARDWARE + id as u8 % scalar::HARDWARE_COUNT), |&(_, purpose)| {
                purpose
            });
        let (shift, size) = (part("OFFSET").0 % 32, part("SIZE").0 % 32 + 1);
        Selection { purpose, shift, mask: u32::MAX >> (32 - size) << shift }
    }

    /// Time is the count of the wave's instructions, so that runs repeat exactly.
    pub(super) fn clock(&self) -> Vec<Value> {
        self.call_once(Helper::Clock(self.ir.edit(|function| function.starts.len() as u32)), &[], 2)
    }

    pub(super) fn wave_index(&self) -> Value {
        self.call_once(Helper::WaveIndex, &[], 1)[0]
    }

    pub(super) fn get_register(&self) -> Lowered {
        let (ir, Selection { purpose, shift, mask }) = (self.ir, self.selection());
        let value = match purpose {
            Purpose::Mode => ir.word(self.mode & !self.lowering.target.features.implied_mode()),
            Purpose::Status => {
                let [no_exec, no_vcc] = [scalar::EXEC, scalar::VCC].map(|place| [self.is_empty(place)]);
                self.rule(
                    "wave_status",
                    &[("condition", &[self.scc()]), ("no_exec", &no_exec), ("no_vcc", &no_vcc)],
                )?
                .word("result")
            }
            Purpose::Apertures => ir.word(SHARED_APERTURE | PRIVATE_APERTURE >> 16),
            Purpose::Cycles(word) => self.clock()[word],
            Purpose::WaveId => self.wave_index(),
            Purpose::Plain(place) => self.scalar(place),
        };
        self.write_scalars(self.scalar_place("sdst")?, &[ir.shr(ir.and(value, mask), shift)]);
        Ok(())
    }

    fn write_register(&self, Selection { purpose, shift, mask }: Selection, value: Value) -> Lowered {
        let ir = self.ir;
        let changed = |old: Value| ir.or(ir.and(old, !mask), ir.and(ir.shl(value, shift), mask));
        match purpose {
            Purpose::Mode => {
                let absent =
                    if self.has(Feature::GprIndexing) { 0 } else { mode::GPR_INDEXING | mode::SKIP_VECTOR };
                let implied = self.lowering.target.features.implied_mode();
                self.write_scalar(scalar::MODE, ir.or(ir.and(changed(ir.word(self.mode)), !absent), implied));
            }
            Purpose::Plain(place) => self.write_scalar(place, changed(self.scalar(place))),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn set_register(&self) -> Lowered {
        let value = self.uniform(if self.has_operand("literal") { "literal" } else { "sdst" })?;
        let selection = self.selection();
        self.write_register(
            selection,
            if selection.purpose == Purpose::Mode { self.ir.steady(value) } else { value },
        )
    }

    /// Sets four bits of MODE from the immediate.
    pub(super) fn set_mode(&self, shift: u32) -> Lowered {
        self.write_register(
            Selection { purpose: Purpose::Mode, shift, mask: 0xf << shift },
            self.uniform("simm16")?,
        )
    }

    /// The immediate has the destination's two bits highest, and MODE has them lowest.
    pub(super) fn set_register_msbs(&self) -> Lowered {
        let (bits, shift) = ((self.immediate("simm16")? as u8).rotate_left(2), mode::REGISTER_MSBS_SHIFT);
        self.write_register(
            Selection { purpose: Purpose::Mode, shift, mask: 0xff << shift },
            self.ir.word(bits.into()),
        )
    }

    pub(super) fn skip_vector(&self) -> Lowered {
        let skips = self.ir.shr(self.uniform("src0")?, self.ir.and(self.uniform("src1")?, 31));
        self.write_register(
            Selection { purpose: Purpose::Mode, shift: mode::SKIP_VECTOR.ilog2(), mask: mode::SKIP_VECTOR },
            skips,
        )
    }

    /// Writes the first word to a scalar operand, and the second too if the operand has 64 bits.
    pub(super) fn answer(&self, name: &str, words: &[Value]) -> Lowered {
        self.write_scalars(
            self.scalar_place(name)?,
            &words[..if self.operand_bits(name) > 32 { 2 } else { 1 }],
        );
        Ok(())
    }

    /// A message that returns a value. All but the clock ask about a queue or a trap handler, which the
    /// emulator lacks, so they give 0.
    pub(super) fn query(&self) -> Lowered {
        let name = self.named_part("src0", "MSG").and_then(|(_, name)| name);
        let is_clock = name.is_some_and(|name| name.ends_with("realtime"));
        self.answer("sdst", &if is_clock { self.clock() } else { self.words_of(0).to_vec() })
    }
}
