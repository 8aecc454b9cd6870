//! Binds the operands of memory instructions to the access primitive.
//!
//! `specs/semantics/addressing.sem` has the rules for buffers and scalar addresses, and `atomics.sem` what each
//! atomic computes.

mod atomic;
mod formatted;
mod scalar;
mod transfer;
mod vector;

use std::sync::Arc;

use isakit_emu_machine::memory::PRIVATE_APERTURE;
use isakit_emu_machine::touch::{Direction, Element};
use isakit_emu_machine::wave::scalar::SCRATCH_BASE_HIGH;
use isakit_hsaco::Feature;
use isakit_isa::amd::Property;

use super::Lowered;
use super::context::Context;
use crate::definition::Space as Operands;
use crate::{Access, Address, Shape, SiteKind, Space, Update, Value};

/// The buffer descriptor through which a wave accesses its scratch, on hardware without architected flat
/// scratch.
pub fn scratch_descriptor(base: u64, lanes: usize) -> [u32; 4] {
    let (swizzled, add_lane, unchecked) = (1 << 31, 1 << 23, 2 << 28);
    let index_stride = (lanes.ilog2() - 3) << 21;
    [base as u32, (base >> 32) as u32 | swizzled, u32::MAX, index_stride | add_lane | unchecked]
}

/// The memory that an instruction accesses.
#[derive(Clone, Copy)]
struct Location {
    space: Space,
    address: Address<Value>,
    offset: i32,
    bytes: u32,
    is_scalar: bool,
    /// The lanes whose registers get a result. Those among them that take no part get zeros.
    written: Value,
}

/// How a buffer instruction's range is checked.
#[derive(Clone, Copy)]
struct Checking {
    /// How many bytes each lane moves.
    size: Value,
    /// Whether they are in range or out of it as a whole, and not dword by dword.
    is_indivisible: bool,
    is_formatted: bool,
}

/// The operand that takes what an instruction loads.
fn result_name(operands: Operands) -> &'static str {
    if operands == Operands::Buffer { "vdata" } else { "vdst" }
}

/// The operand that holds what an instruction stores.
fn data_name(operands: Operands) -> &'static str {
    match operands {
        Operands::Buffer => "vdata",
        Operands::Lds => "data0",
        _ => "data",
    }
}

impl Context<'_> {
    /// A location of `bytes` bytes for each active lane, with no range check.
    fn plain(
        &self,
        space: Space,
        [low, high]: [Value; 2],
        index: Value,
        offset: i32,
        bytes: u32,
    ) -> Location {
        let (length, zero) = (self.ir.word(bytes), self.ir.word(0));
        let address =
            Address { mask: self.exec, low, high, index, length, piece: zero, pitch: zero, phase: zero };
        Location { space, address, offset, bytes, is_scalar: false, written: self.exec }
    }

    fn in_lds(&self, index: Value, offset: u32, bytes: u32) -> Location {
        self.plain(Space::Lds, self.words_of(0), index, offset as i32, bytes)
    }

    /// The two offset fields of an LDS instruction, as one number.
    pub(super) fn lds_offset(&self) -> Lowered<u32> {
        if self.field("GDS") != 0 {
            return Err(self.unsupported("the global data share"));
        }
        Ok(self.field("OFFSET1") << 8 | self.field("OFFSET0"))
    }

    /// What an offset in a register is multiplied by.
    fn offset_scale(&self, bytes: u32) -> Value {
        self.ir.word(if self.field("SCALE_OFFSET") == 0 { 1 } else { bytes })
    }

    /// The base and the index of a global or flat instruction. Without an address register, a lane takes its own dword.
    fn pointer(&self, bytes: u32) -> Lowered<([Value; 2], Value)> {
        let (ir, pair) = (self.ir, |words: Vec<Value>| [words[0], words[1]]);
        Ok(match (self.has_operand("addr"), self.has_register("saddr")) {
            (true, false) => (pair(self.vectors("addr", 2)?), ir.word(0)),
            (true, true) => {
                let (given, offset) = (self.uniform_pair("saddr")?, [self.vector("addr")?]);
                let arguments =
                    [("given", &given[..]), ("offset", &offset), ("scale", &[self.offset_scale(bytes)])];
                let found = self.rule("offset_address", &arguments)?;
                (pair(found.words("base")), found.word("index"))
            }
            (false, true) => (self.uniform_pair("saddr")?, ir.shl(ir.lane(), 2)),
            (false, false) => (self.words_of(0), ir.shl(ir.lane(), 2)),
        })
    }

    /// Converts a flat address that encodes which lane owns the scratch into one that is relative to the
    /// lane's own scratch.
    fn in_shared_flat(&self, bytes: u32) -> Lowered<Location> {
        let (ir, (given, index)) = (self.ir, self.pointer(bytes)?);
        let found = self.rule(
            "shared_flat_address",
            &[
                ("given", &given),
                ("index", &[index]),
                ("immediate", &[ir.word(self.signed_field("OFFSET") as u32)]),
                ("scratch_base_high", &[self.scalar(SCRATCH_BASE_HIGH)]),
                ("aperture", &[ir.word(PRIVATE_APERTURE)]),
            ],
        )?;
        let strays = ir.any(ir.and(self.exec, found.word("is_foreign")));
        self.fail_if(strays, self.unsupported("accesses to the scratch of another work-item"))?;
        Ok(self.plain(Space::Flat, ["low", "high"].map(|half| found.word(half)), ir.word(0), 0, bytes))
    }

    /// Where a vector instruction's operands point.
    fn locate(&self, operands: Operands, bytes: u32, is_indivisible: bool) -> Lowered<Location> {
        let (ir, has_address) = (self.ir, self.has_operand("addr"));
        let (zero, offset) = (ir.word(0), self.signed_field("OFFSET"));
        Ok(match operands {
            Operands::Global => {
                let (base, index) = self.pointer(bytes)?;
                self.plain(Space::Global, base, index, offset, bytes)
            }
            Operands::Flat if self.has(Feature::SharedScratch) => self.in_shared_flat(bytes)?,
            Operands::Flat => {
                let offset =
                    if self.has(Feature::UnsignedFlatOffset) { self.field("OFFSET") as i32 } else { offset };
                let words = self.vectors("addr", 2)?;
                self.plain(Space::Flat, [words[0], words[1]], zero, offset, bytes)
            }
            Operands::Scratch => {
                let base = if self.has_register("saddr") { self.uniform("saddr")? } else { zero };
                let own =
                    if has_address { ir.mul(self.vector("addr")?, self.offset_scale(bytes)) } else { zero };
                self.plain(Space::Scratch, [zero; 2], ir.add(own, base), offset, bytes)
            }
            Operands::Lds => {
                let index = if has_address {
                    self.vector("addr")?
                } else {
                    self.rule("own_lds_dword", &[("start", &[self.m0()])])?.word("address")
                };
                self.in_lds(index, self.lds_offset()?, bytes)
            }
            _ => {
                self.in_buffer(bytes, Checking { size: ir.word(bytes), is_indivisible, is_formatted: false })?
            }
        })
    }

    /// The descriptor of a buffer instruction.
    fn descriptor(&self, name: &str) -> Lowered<Vec<Value>> {
        Ok(self.rule("steady_descriptor", &[("given", &self.scalars(name, 4)?)])?.words("descriptor"))
    }

    fn in_buffer(&self, bytes: u32, checking: Checking) -> Lowered<Location> {
        let ir = self.ir;
        let (has_index, has_offset) = (self.field("IDXEN") != 0, self.field("OFFEN") != 0);
        let count = usize::from(has_index) + usize::from(has_offset);
        let given = if count == 0 { Vec::new() } else { self.vectors("vaddr", count)? };
        let index = if has_index { given[0] } else { ir.word(0) };
        let offset = ir.add(if has_offset { given[count - 1] } else { ir.word(0) }, self.field("OFFSET"));
        let [is_indexed, is_indivisible, is_formatted] =
            [has_index, checking.is_indivisible, checking.is_formatted].map(|holds| [ir.truth(holds)]);
        let found = self.rule(
            "buffer_address",
            &[
                ("descriptor", &self.descriptor("rsrc")?),
                ("given_index", &[index]),
                ("offset", &[offset]),
                ("immediate", &[ir.word(self.field("OFFSET"))]),
                ("soffset", &[self.uniform("soffset")?]),
                ("size", &[checking.size]),
                ("is_indexed", &is_indexed),
                ("is_indivisible", &is_indivisible),
                ("is_formatted", &is_formatted),
            ],
        )?;
        let (base, written) = (found.words("base"), ir.and(self.exec, ir.not(found.word("is_ignored"))));
        let [index, length, piece, pitch, phase] =
            ["index", "length", "piece", "pitch", "phase"].map(|name| found.word(name));
        let mask = ir.and(written, found.word("is_inside"));
        let address = Address { mask, low: base[0], high: base[1], index, length, piece, pitch, phase };
        Ok(Location { space: Space::Global, address, offset: 0, bytes, is_scalar: false, written })
    }

    /// Adds the access, and gives the words that it loads, if it `has_result`.
    fn access(&self, at: Location, direction: Direction, what: Transfer<'_>) -> Vec<Value> {
        let (ir, Transfer { data, register, update, has_result }) = (self.ir, what);
        let is_ordered = self.instruction.has(Property::Coherent);
        let access = Access {
            direction,
            space: at.space,
            bytes: at.bytes,
            offset: at.offset,
            has_result,
            is_scalar: at.is_scalar,
            is_ordered,
            polls: is_ordered && has_result && matches!(at.space, Space::Global | Space::Flat),
            update,
            register,
            arguments: [&at.address.to_vec(), data].concat(),
            site: ir.site(SiteKind::Access),
            shape: Shape::General,
        };
        let words = ir.access(access);
        let is_whole = at.address.mask == at.written;
        words
            .into_iter()
            .map(|word| if is_whole { word } else { ir.select(at.address.mask, word, 0) })
            .collect()
    }

    fn read(&self, at: Location, register: Option<(u16, Element)>) -> Vec<Value> {
        self.access(at, Direction::Read, Transfer { data: &[], register, update: None, has_result: true })
    }

    fn write(&self, at: Location, data: &[Value], register: Option<(u16, Element)>) {
        self.access(at, Direction::Write, Transfer { data, register, update: None, has_result: false });
    }
}

/// What an access moves. See [`Access`].
struct Transfer<'a> {
    data: &'a [Value],
    register: Option<(u16, Element)>,
    update: Option<Arc<Update>>,
    has_result: bool,
}
