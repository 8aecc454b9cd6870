//! Directives that add data or padding.

use isakit_hsaco::{Binding, SectionKind, SymbolKind};

use super::State;
use super::finish::{Fixup, Use, fit};
use super::text::{Operands, Outcome, fault};
use super::value::Value;

/// The largest alignment is two to this power.
const MAX_ALIGNMENT_LOG: i64 = 30;

impl<'a> State<'a> {
    /// Runs `item` on each of the operands, of which there may be none.
    pub(super) fn each(
        &mut self,
        operands: &mut Operands<'a>,
        mut item: impl FnMut(&mut Self, &mut Operands<'a>) -> Outcome<'a>,
    ) -> Outcome<'a> {
        let mut more = !operands.rest.is_empty();
        while more {
            item(self, operands)?;
            more = operands.comma();
        }
        Ok(())
    }

    pub(super) fn integers(&mut self, size: usize, operands: &mut Operands<'a>) -> Outcome<'a> {
        self.each(operands, |this, operands| {
            let (place, (value, text)) = (this.here(), this.value(operands)?);
            let number = match value {
                Value::Number(number) => number,
                Value::Pending(_) => {
                    this.fixups.push(Fixup { place, used: Use::Data(size), value, text });
                    0
                }
            };
            this.emit(&fit(number, size, text)?[..size], text)
        })
    }

    pub(super) fn floats(&mut self, size: usize, operands: &mut Operands<'a>) -> Outcome<'a> {
        self.each(operands, |this, operands| {
            let text = operands.until_comma();
            let bits = match size {
                4 => text.parse().map(|value: f32| value.to_bits().into()),
                _ => text.parse().map(f64::to_bits),
            };
            this.emit(
                &bits.map_err(|_| fault(text, "expected a decimal number"))?.to_le_bytes()[..size],
                text,
            )
        })
    }

    pub(super) fn strings(&mut self, terminator: &[u8], operands: &mut Operands<'a>) -> Outcome<'a> {
        self.each(operands, |this, operands| {
            let at = operands.rest;
            let mut bytes = operands.string()?;
            while terminator.is_empty() && operands.rest.starts_with('"') {
                bytes.extend(operands.string()?);
            }
            this.emit(&[&bytes, terminator].concat(), at)
        })
    }

    /// `.uleb128` or `.sleb128`: seven bits to a byte, and the eighth says that more follow.
    pub(super) fn variable_length(&mut self, is_signed: bool, operands: &mut Operands<'a>) -> Outcome<'a> {
        self.each(operands, |this, operands| {
            let (at, number) = (operands.rest, this.number(operands, ..)?);
            let (mut rest, last) =
                if is_signed { (i128::from(number), -64..64) } else { ((number as u64).into(), 0..128) };
            while !last.contains(&rest) {
                this.emit(&[rest as u8 | 0x80], at)?;
                rest >>= 7;
            }
            this.emit(&[rest as u8 & 0x7f], at)
        })
    }

    /// Reads one more operand, which may be absent or empty.
    fn optional(&mut self, operands: &mut Operands<'a>) -> Outcome<'a, Option<(i64, &'a str)>> {
        if !operands.comma() || operands.rest.is_empty() || operands.rest.starts_with(',') {
            return Ok(None);
        }
        let (value, text) = self.value(operands)?;
        Ok(Some((self.resolve_number(value, text)?, text)))
    }

    /// Reads an optional operand that gives a fill pattern of `size` bytes.
    fn pattern(&mut self, size: usize, operands: &mut Operands<'a>) -> Outcome<'a, Option<[u8; 8]>> {
        self.optional(operands)?.map(|(number, text)| fit(number, size, text)).transpose()
    }

    /// `.zero COUNT[, BYTE]`
    pub(super) fn space(&mut self, operands: &mut Operands<'a>) -> Outcome<'a> {
        let (at, count) = (operands.rest, self.number(operands, 0..)?);
        let pattern = self.pattern(1, operands)?.unwrap_or_default();
        self.repeat(&pattern[..1], count as u64, at)
    }

    /// `.fill COUNT[, SIZE[, VALUE]]`
    pub(super) fn fill(&mut self, operands: &mut Operands<'a>) -> Outcome<'a> {
        let (at, count) = (operands.rest, self.number(operands, 0..)?);
        let size = if operands.comma() { self.number(operands, 0..=8)? as usize } else { 1 };
        let value = self.optional(operands)?.map_or(0, |(value, _)| value as u32);
        self.repeat(&u64::from(value).to_le_bytes()[..size], count as u64, at)
    }

    /// `.org PLACE[, BYTE]`
    pub(super) fn origin(&mut self, operands: &mut Operands<'a>) -> Outcome<'a> {
        let (here, (value, text)) = (self.here(), self.value(operands)?);
        let offset = match self.resolve(value)? {
            super::value::Resolved::Number(offset) => Some(offset as u64),
            super::value::Resolved::Address(address) => self
                .place_of(&address)
                .filter(|place| place.section == here.section)
                .map(|place| place.offset),
        };
        let count = offset.and_then(|offset| offset.checked_sub(here.offset));
        let pattern = self.pattern(1, operands)?.unwrap_or_default();
        self.repeat(
            &pattern[..1],
            count.ok_or_else(|| fault(text, "this is not further on in this section"))?,
            text,
        )
    }

    fn alignment(&mut self, is_power: bool, operands: &mut Operands<'a>) -> Outcome<'a, u64> {
        if is_power {
            return Ok(1 << self.number(operands, 0..=MAX_ALIGNMENT_LOG)?);
        }
        let (at, bytes) = (operands.rest, self.number(operands, 0..=1 << MAX_ALIGNMENT_LOG)?.max(1) as u64);
        if bytes.is_power_of_two() {
            Ok(bytes)
        } else {
            Err(fault(at, "an alignment must be a power of two"))
        }
    }

    /// `.p2align POWER[, PATTERN[, MOST]]` or `.balign BYTES...`, with a pattern of `size` bytes.
    pub(super) fn align(&mut self, is_power: bool, size: usize, operands: &mut Operands<'a>) -> Outcome<'a> {
        let (at, alignment) = (operands.rest, self.alignment(is_power, operands)?);
        let (pattern, most) = (self.pattern(size, operands)?, self.optional(operands)?);
        let section = self.sections.current();
        section.alignment = section.alignment.max(alignment);
        let gap = section.size.next_multiple_of(alignment) - section.size;
        if most.is_some_and(|(most, _)| most > 0 && gap > most as u64) {
            return Ok(());
        }
        let no_operation;
        let pattern = match &pattern {
            Some(pattern) => &pattern[..size],
            None if section.kind == Some(SectionKind::Code) && gap >= 4 => {
                no_operation = self.no_operation(at)?;
                &no_operation[..]
            }
            None => &[0],
        };
        self.repeat(&[0], gap % pattern.len() as u64, at)?;
        self.repeat(pattern, gap / pattern.len() as u64, at)
    }

    /// Pads the current section with zeros to a multiple of `alignment`.
    pub(super) fn align_to(&mut self, alignment: u64, at: &'a str) -> Outcome<'a> {
        let section = self.sections.current();
        section.alignment = section.alignment.max(alignment);
        let gap = section.size.next_multiple_of(alignment) - section.size;
        self.repeat(&[0], gap, at)
    }

    /// `.comm NAME, SIZE[, ALIGNMENT]`: a variable that starts as zero.
    pub(super) fn common(&mut self, binding: Binding, operands: &mut Operands<'a>) -> Outcome<'a> {
        let name = operands.name()?;
        operands.expect_comma()?;
        let size = self.number(operands, 0..)?;
        let alignment = if operands.comma() { self.alignment(false, operands)? } else { 1 };
        self.sections.push();
        self.sections.switch(".bss", Default::default());
        let defined = self.align_to(alignment, name).and_then(|()| self.define_label(name));
        let defined = defined.and_then(|index| self.repeat(&[0], size as u64, name).map(|()| index));
        self.sections.pop();
        let symbol = &mut self.symbols.all[defined?];
        (symbol.kind, symbol.size) = (SymbolKind::Object, Some((Value::Number(size), name)));
        symbol.binding.get_or_insert(binding);
        Ok(())
    }
}
