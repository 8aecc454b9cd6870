//! One function, decoded.

use std::fmt;
use std::sync::Arc;

use isakit_hsaco::KernelDescriptor;
use isakit_isa::amd::text::{Line, Msbs};
use isakit_isa::amd::{Flow, Instruction, Property, Use, WaveSize};

use super::regions::{Links, Region};
use super::{Block, Exit, Reference};
use crate::registers::Span;
use crate::{Cause, Error, RegisterSet, Rules, generated};

/// An instruction at its place in a function.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placed {
    /// Its address in the image.
    pub address: u64,
    /// The instruction.
    pub instruction: Instruction,
    /// Where it jumps, branches or calls to, if that is known. That includes addresses made from the PC.
    pub target: Option<u64>,
    pub(crate) msbs: Msbs,
    /// Whether `s_set_gpr_idx_on` is in force.
    pub(crate) is_indexing: bool,
}

impl Placed {
    /// An instruction on its own, as if nothing had changed the numbers of vector registers.
    pub fn new(address: u64, instruction: Instruction) -> Self {
        let target = instruction.branch_offset().map(|offset| address.wrapping_add_signed(offset));
        Self { address, instruction, target, msbs: Msbs::default(), is_indexing: false }
    }

    /// The same instruction, under these high bits of vector register numbers.
    pub fn with_msbs(self, msbs: Msbs) -> Self {
        Self { msbs, ..self }
    }

    /// The address after it.
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.instruction.size() as u64)
    }

    /// The registers that it reads, with the high bits that their numbers have here.
    pub fn reads(&self) -> RegisterSet {
        RegisterSet::of(self.uses().filter(|(_, used)| !used.is_write).map(|(span, _)| span))
    }

    /// The registers that it writes, in the same manner.
    pub fn writes(&self) -> RegisterSet {
        RegisterSet::of(self.uses().filter(|(_, used)| used.is_write).map(|(span, _)| span))
    }

    pub(crate) fn uses(&self) -> impl Iterator<Item = (Span, Use)> {
        self.msbs.uses(&self.instruction).filter_map(|(used, high)| Some((Span::of(used.value, high)?, used)))
    }

    /// The state of the modes that renumber registers, after it.
    pub(crate) fn modes_after(&self) -> (Msbs, bool) {
        let (mut msbs, has) = (self.msbs, |property| self.instruction.has(property));
        if has(Property::SetsRegisterMsbs) {
            Line::new().print_next(&self.instruction, &mut msbs);
        }
        (msbs, has(Property::StartsIndexing) || self.is_indexing && !has(Property::StopsIndexing))
    }
}

/// The instruction's text, with a comment for each register above `v255`.
impl fmt::Display for Placed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = Line::new();
        line.print_next(&self.instruction, &mut { self.msbs });
        if line.as_str().is_empty() { self.instruction.fmt(f) } else { f.pad(line.as_str()) }
    }
}

/// A kernel or another function.
#[derive(Debug)]
pub struct Function {
    name: Option<String>,
    address: u64,
    pub(super) end: u64,
    descriptor: Option<KernelDescriptor>,
    pub(crate) rules: Arc<Rules>,
    pub(super) instructions: Vec<Placed>,
    pub(super) blocks: Vec<Block>,
    /// The addresses that it makes from the PC.
    pub(crate) references: Vec<Reference>,
    /// The instructions that read the PC for anything else.
    pub(crate) unfollowed: Vec<u64>,
}

impl Function {
    /// It gives nothing for a region of padding.
    pub(super) fn new(region: &Region, rules: Arc<Rules>, links: &Links) -> Option<Self> {
        let (mut instructions, mut offset, mut content) = (Vec::new(), 0, 0);
        while let Some(word) = region.bytes.get(offset..offset + 4) {
            let instruction = rules.processor.decode(&region.bytes[offset..], rules.wave_size).ok();
            let address = region.address + offset as u64;
            offset += instruction.map_or(4, |instruction| instruction.size());
            if word != [0; 4]
                && !instruction.is_some_and(|instruction| rules.is(&instruction, generated::PADDING))
            {
                content = offset;
            }
            let Some(mut placed) = instruction.map(|instruction| Placed::new(address, instruction)) else {
                continue;
            };
            if let (Some(_), Some((_, target))) = (placed.target, links.within(address..placed.end())) {
                placed.target = target;
            }
            instructions.push(placed);
        }
        // Padding at the end is left out, unless execution can get there.
        let (mut end, content_end) =
            (region.address + region.bytes.len() as u64, region.address + content as u64);
        let count = instructions.partition_point(|placed| placed.address < content_end);
        let stops =
            |last: &Placed| matches!(last.instruction.flow(), Flow::Jump | Flow::Indirect | Flow::End);
        let is_target =
            |placed: &Placed| placed.target.is_some_and(|target| (content_end..end).contains(&target));
        if content == 0 && region.name.is_none() {
            return None;
        }
        if instructions[..count].last().is_some_and(stops) && !instructions.iter().any(is_target) {
            instructions.truncate(count);
            end = content_end;
        }
        let mut function = Self {
            name: region.name.map(str::to_owned),
            address: region.address,
            end,
            descriptor: region.descriptor,
            rules,
            instructions,
            blocks: Vec::new(),
            references: Vec::new(),
            unfollowed: Vec::new(),
        };
        function.find_references(links);
        function.build_graph();
        function.resolve_calls();
        Some(function)
    }

    /// Its name as mangled, if it has a symbol.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The address of its first instruction.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The address after its last instruction.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// Its descriptor, if it is a kernel.
    pub fn descriptor(&self) -> Option<&KernelDescriptor> {
        self.descriptor.as_ref()
    }

    /// The wave size that it was decoded for.
    pub fn wave_size(&self) -> WaveSize {
        self.rules.wave_size
    }

    /// The rules of its target and wave size.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// Its instructions, by address. Words that do not decode are left out.
    pub fn instructions(&self) -> &[Placed] {
        &self.instructions
    }

    /// Its basic blocks, by address.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The position in [`instructions`](Self::instructions) of the one that starts at an address.
    pub fn position(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, |placed| placed.address).ok()
    }

    /// Where a kernel with preloaded arguments starts, if the firmware preloads them. The code before that
    /// address only loads them for older firmware, so code that every wave must run belongs here. For other
    /// functions it is the [address](Self::address).
    pub fn start(&self) -> u64 {
        let field = isakit_hsaco::DescriptorField::UserSgprKernargPreloadLength;
        let preloads =
            self.descriptor.is_some_and(|it| field.exists_on(&self.rules.target) && it.enabled(field));
        let second = self.address + u64::from(self.rules.choose(&generated::PRELOAD_SKIP));
        if preloads && self.position(second).is_some() { second } else { self.address }
    }

    /// An address with the function's name, such as `0x1a10 <scale+0x10>`.
    pub fn place(&self, address: u64) -> String {
        match &self.name {
            Some(name) => format!("{address:#x} <{name}+{:#x}>", address.wrapping_sub(self.address)),
            None => format!("{address:#x}"),
        }
    }

    pub(crate) fn error(&self, address: u64, cause: Cause) -> Error {
        Error::At { address, place: self.place(address), cause }
    }

    /// Fails if execution can reach bytes that are not an instruction.
    pub(crate) fn expect_decoded(&self) -> Result<(), Error> {
        let mut exits = self.blocks.iter().filter(|block| block.is_reachable).map(|block| block.exit);
        let inner =
            exits.find_map(|exit| if let Exit::Undecodable(address) = exit { Some(address) } else { None });
        match self.position(self.address).map_or(Some(self.address), |_| inner) {
            Some(address) => Err(self.error(address, Cause::Undecodable)),
            None => Ok(()),
        }
    }

    /// The addresses that it calls, or makes from the PC for anything but a jump.
    pub(crate) fn taken_addresses(&self) -> impl Iterator<Item = u64> {
        let calls = self.instructions.iter().filter(|placed| placed.instruction.flow() == Flow::Call);
        let references = self.references.iter().filter(|reference| !reference.is_jumped_to);
        calls.filter_map(|placed| placed.target).chain(references.filter_map(|reference| reference.target))
    }
}
