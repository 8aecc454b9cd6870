//! Buffer loads and stores that convert between a format in memory and floats or integers.

use isakit_emu_machine::fault::Cause;
use isakit_emu_machine::touch::Part;
use isakit_hsaco::Feature;

use super::{Checking, Location, Operands};
use crate::lower::Lowered;
use crate::lower::context::Context;
use crate::{BufferFormats, Formatted, Helper, Kind, Value};

/// The component selectors of an instruction that has its own format, three bits each. They select each
/// component in order.
const IN_ORDER: u32 = 0o7654;
/// The most bytes that a format has.
const MAX_BYTES: u32 = 16;

fn words(components: u32, part: Part) -> usize {
    (if part == Part::Whole { components } else { components.div_ceil(2) }) as usize
}

impl Context<'_> {
    fn formatted(&self, components: u32, part: Part) -> Formatted {
        let formats = match (self.has(Feature::UnifiedBufferFormats), self.has(Feature::CompactBufferFormats))
        {
            (false, _) => BufferFormats::Split,
            (true, false) => BufferFormats::Unified,
            (true, true) => BufferFormats::Compact,
        };
        Formatted { formats, components, part }
    }

    /// Where the bytes are, and the format with its selectors.
    fn format_location(&self, formatted: Formatted, is_typed: bool) -> Lowered<(Location, [Value; 2])> {
        let ir = self.ir;
        let split = self.instruction.field("DFMT").map(|data| data << 3 | self.field("NFMT"));
        let described = self.rule("buffer_format", &[("descriptor", &self.descriptor("rsrc")?)])?;
        let format = match split.or(self.instruction.field("FORMAT")).filter(|_| is_typed) {
            Some(code) => [ir.word(code), ir.word(IN_ORDER)],
            None => [described.word("code"), described.word("selectors")],
        };
        let size = ir.steady(self.call_once(Helper::FormatSize(formatted.formats), &format[..1], 1)[0]);
        let is_unknown = ir.and(ir.equal(size, u32::MAX), ir.not(described.word("is_ignored")));
        self.fail_if(
            is_unknown,
            Cause::IllegalInstruction("the number of its format is no buffer format".to_owned()),
        )?;
        let size = ir.min_unsigned(size, MAX_BYTES);
        Ok((self.in_buffer(MAX_BYTES, Checking { size, is_indivisible: true, is_formatted: true })?, format))
    }

    /// The words of the components, and the lanes that get them.
    fn read_format(&self, components: u32, part: Part, is_typed: bool) -> Lowered<(Vec<Value>, Value)> {
        let formatted = self.formatted(components, part);
        let (at, format) = self.format_location(formatted, is_typed)?;
        let arguments = [&format[..], &self.read(at, None)].concat();
        Ok((
            self.call(
                Helper::Unpack(formatted),
                at.written,
                &arguments,
                &vec![Kind::Word; words(components, part)],
            ),
            at.written,
        ))
    }

    pub(in crate::lower) fn load_format(&self, components: u32, part: Part, is_typed: bool) -> Lowered {
        if self.field("LDS") != 0 {
            return self.load_format_to_lds();
        }
        let (words, lanes) = self.read_format(components, part, is_typed)?;
        match (components, part) {
            (1, _) => self.write_loaded("vdata", &words, part, lanes),
            // The high half of the third component's register is kept.
            (3, Part::Low) => {
                let kept = self.ir.and(self.vectors("vdata", 2)?[1], 0xffff_0000);
                self.write_loaded("vdata", &[words[0], self.ir.or(words[1], kept)], Part::Whole, lanes)
            }
            _ => self.write_loaded("vdata", &words, Part::Whole, lanes),
        }
    }

    pub(in crate::lower) fn load_format_to_lds(&self) -> Lowered {
        let (words, lanes) = self.read_format(1, Part::Whole, false)?;
        self.write(self.lds_side(Operands::Buffer, 4).only(lanes), &words, None);
        Ok(())
    }

    pub(in crate::lower) fn store_format(&self, components: u32, part: Part, is_typed: bool) -> Lowered {
        let (formatted, mut data) =
            (self.formatted(components, part), self.vectors("vdata", words(components, part))?);
        if part == Part::High {
            data[0] = self.ir.shr(data[0], 16);
        }
        let (at, format) = self.format_location(formatted, is_typed)?;
        let packed = self.call(
            Helper::Pack(formatted),
            at.address.mask,
            &[&format[..], &data].concat(),
            &[Kind::Word; 4],
        );
        self.write(at, &packed, None);
        Ok(())
    }
}
