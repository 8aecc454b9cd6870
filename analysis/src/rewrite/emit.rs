//! Writing the rewritten object.

use std::collections::HashMap;

use isakit_hsaco::{
    CodeObject, KernelDescriptor, MAX_SIZE, Module, RelocationKind, Section, SectionKind, Symbol, SymbolKind,
    Visibility,
};

use super::Rewriter;
use super::items::{Branch, Content};
use super::layout::{Layout, VARIABLE_ALIGNMENT};
use crate::program::Part;
use crate::{Cause, Error};

/// Unwinding tables are loaded, unlike the rest of the debug information, and would be as stale.
const UNWINDING: &str = ".eh_frame";

/// A rewritten code object.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Rewritten {
    /// The file, which has no debug information.
    pub file: Vec<u8>,
    /// For each instruction in the file: its new address, and the address of the original instruction that it
    /// is a copy of or was inserted at.
    origins: Vec<(u64, u64)>,
}

impl Rewritten {
    /// The address in the original code of the instruction at a new address, or of the one that it was put at.
    /// The original's debug information then gives its source line.
    pub fn origin(&self, address: u64) -> Option<u64> {
        self.origins
            .binary_search_by_key(&address, |&(new, _)| new)
            .ok()
            .map(|position| self.origins[position].1)
    }
}

impl Rewriter<'_> {
    /// Writes the object with its branches, addresses, symbols, relocations, descriptors and metadata mended.
    pub fn finish(mut self) -> Result<Rewritten, Error> {
        let demands = self.allocation.demands(self.program);
        let (layout, mut module) = (Layout::new(&self)?, self.module.clone());
        for (index, section) in module.sections.iter_mut().enumerate() {
            (section.address, section.size) = layout.sections[index];
            if section.kind == SectionKind::Code {
                section.data = layout.code(index)?.into();
            } else if section.name.starts_with(UNWINDING) {
                section.data.to_mut().fill(0);
            }
        }
        self.move_symbols(&layout, &mut module)?;
        let mut counts = HashMap::new();
        for kernel in self.object.kernels() {
            let mut descriptor = kernel.descriptor;
            if let (Some(demand), Some(function)) =
                (demands.get(&kernel.entry), self.program.function_at(kernel.entry))
            {
                let grown = demand
                    .grow(kernel, function)
                    .ok_or_else(|| function.error(kernel.entry, Cause::NoRegisters))?;
                descriptor = grown.0;
                counts.insert(format!("{}.kd", kernel.name), grown.1);
            }
            let (mut bytes, address) = (*descriptor.as_bytes(), layout.address(kernel.descriptor_address)?);
            let offset = layout.address(kernel.entry)?.wrapping_sub(address).to_le_bytes();
            bytes[KernelDescriptor::ENTRY_OFFSET_AT..][..offset.len()].copy_from_slice(&offset);
            let section =
                module.sections.iter_mut().find(|section| section.bytes_at(address, bytes.len()).is_some());
            let section =
                section.ok_or_else(|| layout.error(kernel.descriptor_address, Cause::NoInstruction))?;
            section.data.to_mut()[(address - section.address) as usize..][..bytes.len()]
                .copy_from_slice(&bytes);
        }
        module.change_kernel_metadata(|symbol, key, old| {
            let mut least = counts.get(symbol).into_iter().flatten().filter(|(known, _)| *known == key);
            least.next().map_or(old, |&(_, count)| old.max(count.into()))
        })?;
        self.add_variables(&layout, &mut module);

        let file = module.to_loadable()?;
        // The writer moves all the sections together, to make room for its tables.
        let first = |sections: &[Section]| {
            sections.iter().find(|it| it.kind == SectionKind::Code).map_or(0, |it| it.address)
        };
        let shift = first(CodeObject::parse(&file)?.sections()).wrapping_sub(first(&module.sections));
        let instructions = layout.items.all.iter().filter(|item| !matches!(item.content, Content::Bytes(_)));
        let mut origins =
            Vec::from_iter(instructions.map(|item| (item.address.wrapping_add(shift), item.origin)));
        origins.sort_unstable();
        Ok(Rewritten { file, origins })
    }

    fn move_symbols(&self, layout: &Layout, module: &mut Module) -> Result<(), Error> {
        let moved = |section, address| {
            layout.address_in(section, address).ok_or_else(|| layout.error(address, Cause::NoInstruction))
        };
        for symbol in &mut module.symbols {
            let Some(section) = symbol.section else { continue };
            let (start, end) = (moved(section, symbol.address)?, symbol.address.wrapping_add(symbol.size));
            if symbol.size > 0 && self.program.function_at(symbol.address).is_some() {
                // The padding that some symbols include is not counted again.
                let function = self
                    .program
                    .function_at(end.wrapping_sub(1))
                    .or(self.program.function_at(symbol.address));
                symbol.size = match function.filter(|function| function.end() <= end) {
                    Some(function) => layout.items.all[layout.items.ends[&function.end()]].address,
                    None => moved(section, end)?,
                }
                .saturating_sub(start);
            }
            symbol.address = start;
        }
        for relocation in &mut module.relocations {
            let place = relocation.address;
            relocation.address = match layout.items.bodies.range(..=place).next_back() {
                Some((from, &item)) if module.sections[relocation.section].kind == SectionKind::Code => {
                    layout.items.all[item].address + (place - from)
                }
                _ => moved(relocation.section, place)?,
            };
            if relocation.kind == RelocationKind::Relative64 {
                relocation.addend = layout.address(relocation.addend as u64)? as i64;
            } else if let Some(index) = relocation.symbol
                && let Symbol { section: Some(section), address, .. } = self.object.symbols()[index]
                && let Some(target) =
                    layout.address_in(section, address.wrapping_add_signed(relocation.addend))
                && relocation.kind != RelocationKind::Rel64
            {
                relocation.addend = target.wrapping_sub(module.symbols[index].address) as i64;
            }
        }
        Ok(())
    }

    fn add_variables(&self, layout: &Layout, module: &mut Module) {
        let [start, .., end] = layout.variables[..] else { return };
        for ((name, size), &address) in self.variables.iter().zip(&layout.variables) {
            let mut symbol =
                Symbol::new(name.clone(), SymbolKind::Object, Some(module.sections.len()), address);
            (symbol.size, symbol.visibility) = (*size, Visibility::Protected);
            module.symbols.push(symbol);
        }
        let mut section = Section::new(".bss.added", SectionKind::Zeroed, Vec::new());
        (section.address, section.size, section.alignment) = (start, end - start, VARIABLE_ALIGNMENT);
        module.sections.push(section);
    }
}

impl Layout<'_> {
    /// The bytes of a code section.
    fn code(&self, section: usize) -> Result<Vec<u8>, Error> {
        let ((start, size), nop) = (self.sections[section], self.nop.encode());
        if size > MAX_SIZE {
            return Err(isakit_hsaco::Error::TooLarge("the rewritten code").into());
        }
        // Whatever no item covers is padding, which execution may run through.
        let mut code = Vec::from_iter(nop.iter().copied().cycle().take(size as usize));
        let mut put = |address: u64, bytes: &[u8]| {
            code[(address - start) as usize..][..bytes.len()].copy_from_slice(bytes)
        };
        for item in &self.items.all[self.items.sections[section].clone()] {
            if let size @ 1.. = self.hops_size(&item.hops) {
                let mut over = self.jump;
                over.set_branch_offset(size as i64)
                    .map_err(|_| self.error(item.origin, Cause::BranchOutOfRange))?;
                put(item.address - size, &over.encode());
                item.hops.iter().for_each(|hop| put(hop.address, &hop.instruction.encode()));
            }
            match item.content {
                Content::Bytes(bytes) => put(item.address, bytes),
                Content::Instruction(instruction) | Content::Branch(Branch { instruction, .. }) => {
                    put(item.address, &instruction.encode());
                }
                Content::Distance { mut instruction, base, goal, part, is_subtracted } => {
                    let base = &self.items.all[base];
                    let distance = self.goal(goal)?.wrapping_sub(base.address + base.content.size());
                    let distance = if is_subtracted { distance.wrapping_neg() } else { distance };
                    let literal = match part {
                        Part::Low => u64::from(distance as u32),
                        Part::High => distance >> 32,
                        Part::Whole => distance,
                    };
                    instruction
                        .set_literal(literal)
                        .map_err(|_| self.error(item.origin, Cause::UnknownAddress))?;
                    put(item.address, &instruction.encode());
                }
            }
        }
        Ok(code)
    }
}
