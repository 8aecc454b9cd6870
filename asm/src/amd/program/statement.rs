//! Lines: labels, assignments and instructions.

use isakit_isa::amd::text::{self, FixupKind, Parsed};
use isakit_isa::amd::{self, Instruction, RegisterFile};

use super::State;
use super::finish::{Fixup, Use};
use super::text::{Lines, Operands, Outcome, fault, first_word, is_name};

/// The variables that count the registers that the instructions so far have named.
pub(super) const REGISTER_COUNTERS: [(RegisterFile, &str); 2] =
    [(RegisterFile::Vector, ".amdgcn.next_free_vgpr"), (RegisterFile::Scalar, ".amdgcn.next_free_sgpr")];

impl<'a> State<'a> {
    /// Assembles a text, and reports its faults.
    pub(super) fn read(&mut self, text: &'a str) {
        let mut lines = Lines { rest: text };
        while !self.stopped && !self.macros.exiting {
            let Some(line) = lines.next() else { return };
            if let Err(fault) = self.statement(line, &mut lines) {
                self.report(fault);
            }
        }
    }

    fn statement(&mut self, mut line: &'a str, lines: &mut Lines<'a>) -> Outcome<'a> {
        while !line.is_empty() && self.conditional(line)? {
            let (mut word, mut rest) = first_word(line);
            let is_quoted = line.starts_with('"');
            if is_quoted {
                let mut operands = Operands { rest: line };
                (word, rest) = (operands.name()?, operands.rest);
            }
            match rest.as_bytes() {
                [b':', ..] if is_quoted || is_name(word) || word.parse::<u64>().is_ok() => {
                    self.label(word)?;
                    line = rest[1..].trim_ascii_start();
                }
                [b'=', ..] if is_quoted || is_name(word) => {
                    let mut operands = Operands { rest: rest[1..].trim_ascii_start() };
                    self.assign(word, &mut operands)?;
                    return operands.expect_end();
                }
                _ if self.macros.has(word) => return self.expand_macro(word, rest),
                _ if word.starts_with('.') => {
                    let mut operands = Operands { rest };
                    self.directive(word, &mut operands, lines)?;
                    return operands.expect_end();
                }
                _ => return self.instruction(line),
            }
        }
        Ok(())
    }

    fn label(&mut self, name: &'a str) -> Outcome<'a> {
        self.define_label(name)?;
        if !name.starts_with(".L")
            && let (Some(&lanes), Some(target)) = (self.lessons.kernel_lanes.get(name), &self.target)
        {
            self.wave_size = target.wave_size(Some(lanes)).unwrap_or(self.wave_size);
        }
        Ok(())
    }

    pub(super) fn assign(&mut self, name: &'a str, operands: &mut Operands<'a>) -> Outcome<'a> {
        if name == "." {
            return self.origin(operands);
        }
        let (value, _) = self.value(operands)?;
        self.define_variable(name, value)
    }

    fn instruction(&mut self, line: &'a str) -> Outcome<'a> {
        self.stopped |= self.target.is_none();
        if self.skips_instructions {
            return self.emit(&[0; 4], line);
        }
        let processor = self.target(line)?.processor();
        let parsed = text::parse_for(processor, self.wave_size, line, &|name| self.variable(name));
        let Parsed { instruction, fixup, .. } =
            parsed.map_err(|error| fault(line.get(error.span()).unwrap_or(line), error))?;
        let mut place = self.here();
        if !place.offset.is_multiple_of(4) {
            self.stopped = true;
            return Err(fault(
                line,
                "an instruction must start at a multiple of 4 bytes; add `.p2align 2` before it",
            ));
        }
        self.emit(&instruction.encode(), line)?;
        if self.options.records_lines {
            self.instructions.push((place, line));
        }
        if self.counts_registers {
            self.count_registers(&instruction);
        }
        let Some(fixup) = fixup else { return Ok(()) };
        let (value, text) = self.value(&mut Operands { rest: &line[fixup.span] })?;
        let used = match fixup.kind {
            FixupKind::Branch => {
                if self.lessons.padded.contains(&self.fixups.len()) {
                    self.emit(&self.no_operation(line)?, line)?;
                }
                Use::Branch(instruction)
            }
            literal => {
                let size = if literal == FixupKind::Literal64 { 8 } else { 4 };
                place.offset += (instruction.size() - size) as u64;
                Use::Literal(size)
            }
        };
        self.fixups.push(Fixup { place, used, value, text });
        Ok(())
    }

    /// The bytes of `s_nop 0`, with which code is padded.
    pub(super) fn no_operation(&self, at: &'a str) -> Outcome<'a, amd::Bytes> {
        let parsed = text::parse(self.target(at)?.architecture(), self.wave_size, "s_nop 0", &|_| None);
        Ok(parsed.map_err(|error| fault(at, error))?.instruction.encode())
    }

    fn count_registers(&mut self, instruction: &Instruction) {
        for half in [Some(*instruction), instruction.paired()].into_iter().flatten() {
            for operand in half.operands() {
                let amd::Value::Register(register) = operand.value() else { continue };
                let Some((_, name)) = REGISTER_COUNTERS.iter().find(|(file, _)| *file == register.file)
                else {
                    continue;
                };
                let end = i64::from(register.index) + i64::from(register.count);
                if self.is_numbered(&register) && self.variable(name).is_some_and(|count| count < end) {
                    self.symbols.predefine(name, end);
                }
            }
        }
    }

    /// Whether a register is `vN` or `sN`, and not one such as `vcc`.
    fn is_numbered(&self, register: &amd::Register) -> bool {
        let limit = self.target.as_ref().map_or(0, |target| target.id().quantities().numbered_sgprs);
        register.file != RegisterFile::Scalar || u32::from(register.index) < limit
    }
}
