//! Binds a definition's inputs and outputs to an instruction.

use std::sync::Arc;

use super::modifiers::{COPY, Fields};
use super::{Lowered, Lowering};
use crate::executor::custom::{self, Behavior};
use crate::executor::{Code, MAX_INPUTS, MAX_OUTPUTS, Place, Signature, Slot, Type};
use crate::intrinsic::data_parallel;
use crate::meaning::{Computation, Meaning};
use crate::op::{Flow, Op, Operands, Source};
use crate::simd::LANES;
use crate::wave::scalar;

impl Lowering<'_> {
    pub(super) fn built_in(
        &mut self,
        signature: &Signature<'_>,
        code: Code,
        redirect: Option<u16>,
    ) -> Lowered {
        let clamp = signature.saturates && self.field("CLAMP") != 0;
        let is_vector = matches!(code, Code::Vector { .. });
        self.bind(signature, is_vector, redirect, |to, inputs, outputs| {
            to.compute(code, inputs, outputs, clamp)
        })
    }

    pub(super) fn custom(&mut self, behavior: Arc<dyn Behavior>, redirect: Option<u16>) -> Lowered {
        let clamp = self.field("CLAMP") != 0;
        self.bind(&behavior.signature(), behavior.per_lane(), redirect, |to, inputs, outputs| {
            to.push(custom::op(behavior.clone(), to.target.layout, inputs.to_vec(), outputs.to_vec(), clamp));
            Ok(())
        })
    }

    /// Emits the input modifiers, then `operation`, then the output modifiers.
    fn bind(
        &mut self,
        signature: &Signature<'_>,
        is_vector: bool,
        mut redirect: Option<u16>,
        operation: impl FnOnce(&mut Self, &[Source], &[u16]) -> Lowered,
    ) -> Lowered {
        if is_vector {
            self.enter_vector_alu();
        }
        let fields = Fields(signature);
        let (mut inputs, mut saved_exec) = (Vec::new(), None);
        // DPP reads inactive lanes and narrows EXEC, so it comes before any other modifier.
        for &Slot(place, kind) in signature.inputs {
            let mut source = self.input(place, kind)?;
            if place == Place::Operand("src0") && is_vector {
                (source, saved_exec) = data_parallel(self, source, kind.words().into())?;
            }
            if !source.is_uniform && (!is_vector || kind.words() == 0) {
                return Err(self.illegal("has a vector register where it needs a scalar value"));
            }
            inputs.push(source);
        }
        for (source, &Slot(place, kind)) in inputs.iter_mut().zip(signature.inputs) {
            if let Place::Operand(name) = place
                && let Some(position) = position(name)
            {
                *source = self.modified_input(&fields, name, position, kind, *source)?;
            }
        }

        let (mut outputs, mut pending, mut jump) = (Vec::new(), Vec::new(), None);
        for (at, &Slot(place, kind)) in signature.outputs.iter().enumerate() {
            let in_rows = is_vector && kind.words() > 0;
            let mut result = self.output(place, kind, in_rows)?;
            if in_rows && let Some(row) = redirect.take() {
                result = Source::vector(row);
            }
            if let Place::Operand(name) = place {
                let modifiers = self.output_modifiers(&fields, name, kind, at == 0, in_rows);
                if !modifiers.are_absent() {
                    let temporary = self.temporary_like(result, kind.words())?;
                    pending.push((modifiers, temporary, result));
                    result = temporary;
                }
            }
            jump = jump.or((place == Place::Pc).then_some(result));
            saved_exec = saved_exec.filter(|_| !result.is_uniform || result.scalar != scalar::EXEC);
            outputs.push(if result.is_uniform { result.scalar.into() } else { result.row });
        }
        operation(self, &inputs, &outputs)?;
        for (modifiers, value, place) in pending {
            self.finish_output(&modifiers, value, place)?;
        }
        if let Some(saved) = saved_exec {
            self.deferred.push(Op::closure(move |wave, _| {
                wave.set_mask(scalar::EXEC, wave.pair(saved));
                Flow::Next
            }));
        }
        if let Some(target) = jump {
            self.traits.ends_block = true;
            self.deferred.push(Op::closure(move |wave, _| {
                wave.pc = target.pair(wave);
                Flow::Jump
            }));
        }
        Ok(())
    }

    fn special_place(&self, place: Place<'_>) -> u8 {
        match place {
            Place::Scc => scalar::SCC,
            Place::Vcc => scalar::VCC,
            Place::Exec => scalar::EXEC,
            _ => self.target.m0,
        }
    }

    fn input(&mut self, place: Place<'_>, kind: Type) -> Lowered<Source> {
        Ok(match place {
            Place::Operand(name) => {
                let is_half =
                    position(name).is_some_and(|position| self.field("OP_SEL_HI") >> position & 1 != 0);
                self.source(name, if kind == Type::Mix && is_half { Type::F16 } else { kind })?
            }
            Place::Field(name) => Source::constant(self.field(name).into()),
            Place::Pc => Source::constant(self.next_address - self.instruction.size() as u64),
            _ => Source::scalar(self.special_place(place)),
        })
    }

    fn output(&mut self, place: Place<'_>, kind: Type, in_rows: bool) -> Lowered<Source> {
        let words = kind.words().into();
        Ok(match place {
            Place::Operand(name) if in_rows && !self.has_operand(name) => {
                Source::vector(self.temporary_rows(words)?)
            }
            Place::Operand(name) if in_rows => Source::vector(self.rows(name, words)?),
            _ if in_rows => return Err(self.illegal("is defined to write a vector to a scalar register")),
            Place::Operand(name) if self.has_operand(name) => Source::scalar(self.scalar_target(name)?),
            Place::Operand(_) | Place::Field(_) => Source::scalar(scalar::SINK),
            Place::Pc => Source::scalar(self.temporary_scalars(2)?),
            _ => Source::scalar(self.special_place(place)),
        })
    }

    /// Emits a body on these operands.
    pub(super) fn compute(&mut self, code: Code, inputs: &[Source], outputs: &[u16], clamp: bool) -> Lowered {
        let Code::Vector { per_lane, .. } = code else {
            self.compute_halves(code, inputs, outputs, clamp);
            return Ok(());
        };
        // The low half's lane mask must not land in a register that the high half has yet to read.
        let is_read_later = |place: u16| {
            inputs.iter().zip(per_lane.inputs).filter(|(source, _)| source.is_uniform).any(
                |(source, &words)| {
                    let first = u16::from(source.scalar);
                    if words == 0 {
                        place == first + 1
                    } else {
                        (first..first + u16::from(words)).contains(&place)
                    }
                },
            )
        };
        let (mut outputs, mut held) = (outputs.to_vec(), Vec::new());
        for (output, _) in outputs.iter_mut().zip(per_lane.outputs).filter(|(_, words)| **words == 0) {
            if self.lanes() > LANES && is_read_later(*output) {
                let temporary = self.temporary_scalars(2)?;
                held.push((temporary, std::mem::replace(output, temporary.into())));
            }
        }
        self.compute_halves(code, inputs, &outputs, clamp);
        for (temporary, place) in held {
            (0..2).for_each(|word| {
                self.compute_halves(
                    COPY.scalar,
                    &[Source::scalar(temporary + word)],
                    &[place + u16::from(word)],
                    false,
                )
            });
        }
        Ok(())
    }

    pub(super) fn compute_halves(&mut self, code: Code, inputs: &[Source], outputs: &[u16], clamp: bool) {
        let mut operands = Operands { clamp, ..Operands::NONE };
        operands.inputs[..inputs.len().min(MAX_INPUTS)].copy_from_slice(inputs);
        operands.outputs[..outputs.len().min(MAX_OUTPUTS)].copy_from_slice(outputs);
        let (run, is_float, per_lane, recipe) = match code {
            Code::Scalar(run, &computation) => {
                return self.push(Op::scalar(run, operands).which_means(Meaning::Compute(computation)));
            }
            Code::Vector { fast, is_float, per_lane, recipe } => (fast, is_float, per_lane, recipe),
        };
        let computation =
            Computation { recipe, is_vector: true, inputs: per_lane.inputs, outputs: per_lane.outputs };
        let fast =
            self.fast().zip(run).filter(|_| !clamp && (!is_float || self.variant.has_default_floats()));
        self.push(Op::vector(fast, per_lane, operands).which_means(Meaning::Compute(computation)));
        if self.lanes() > LANES {
            let pitch = self.target.layout.rows() as u16;
            for (source, &words) in operands.inputs.iter_mut().zip(per_lane.inputs) {
                *source =
                    if words == 0 { source.skip(1) } else { Source { row: source.row + pitch, ..*source } };
            }
            for (output, &words) in operands.outputs.iter_mut().zip(per_lane.outputs) {
                *output += if words == 0 { 1 } else { pitch };
            }
            let operands = Operands { exec: scalar::EXEC + 1, first_lane: LANES as u8, ..operands };
            self.push(Op::vector(fast, per_lane, operands).which_means(Meaning::Continued));
        }
    }
}

/// Which bit of the modifier fields belongs to an operand.
pub(super) fn position(name: &str) -> Option<u32> {
    (0..)
        .zip(["src0", "src1", "src2", "vdst"])
        .find_map(|(position, known)| (known == name).then_some(position))
}
