//! The work after the last line: resolving forward references, and building the module.

use isakit_hsaco::{
    Binding, Feature, Module, Relocation, RelocationKind, Section, SectionKind, Symbol, SymbolKind,
};
use isakit_isa::amd::Instruction;

use super::State;
use super::symbols::{Definition, Place};
use super::text::{Outcome, fault};
use super::value::{Address, Resolved, Value};

/// RDNA 1 has a hardware bug in branches whose target is this far from the branch's end. As in LLVM, an
/// `s_nop` is inserted to move the target.
pub(super) const FAULTY_BRANCH_BYTES: i64 = 0x3f * 4;

/// A place that takes the value of an expression.
pub(super) struct Fixup<'a> {
    pub place: Place,
    pub used: Use,
    pub value: Value,
    pub text: &'a str,
}

pub(super) enum Use {
    /// An integer of this many bytes.
    Data(usize),
    /// An instruction's literal of this many bytes.
    Literal(usize),
    Branch(Instruction),
}

/// A relocation, before sections and symbols have their final indices.
pub(super) struct Link {
    pub place: Place,
    pub kind: RelocationKind,
    pub symbol: usize,
    pub addend: i64,
}

/// The little-endian bytes of a number. It must fit in `size` bytes, as either signed or unsigned.
pub(super) fn fit(number: i64, size: usize, text: &str) -> Outcome<'_, [u8; 8]> {
    let bits = size as u32 * 8;
    if bits < 64 && !(-1 << (bits - 1)..1 << bits).contains(&number) {
        return Err(fault(text, format!("{number} does not fit in {bits} bits")));
    }
    Ok(number.to_le_bytes())
}

impl<'a> State<'a> {
    pub(super) fn finish(&mut self, start: &'a str) -> Outcome<'a, Module<'static>> {
        let mut module = Module::new(self.target(start)?.id().clone());
        // After an error, labels and variables may be missing. Reporting those too would only mislead.
        if !self.faults.is_empty() {
            return Ok(module);
        }
        self.wake_all();
        let (mut links, kernels) = (Vec::new(), std::mem::take(&mut self.kernels));
        for (index, fixup) in std::mem::take(&mut self.fixups).iter().enumerate() {
            match self.apply(index, fixup) {
                Ok(link) => links.extend(link),
                Err(fault) => self.report(fault),
            }
            if self.faults.len() == super::MAX_FAULTS {
                return Ok(module);
            }
        }
        for kernel in &kernels {
            links.push(self.finish_kernel(kernel)?);
        }
        self.kernels = kernels;
        self.check_metadata()?;
        module.version = self.version;
        module.metadata = self.metadata.take().map(|note| note.message_pack);

        let mut is_used: Vec<_> = self.sections.all.iter().map(|section| section.size > 0).collect();
        for symbol in &self.symbols.all {
            if let Definition::Label(place) = symbol.definition {
                is_used[place.section] = true;
            }
        }
        let mut sections = Vec::new();
        for (section, is_used) in self.sections.all.iter_mut().zip(is_used) {
            sections.push(section.kind.filter(|_| is_used).map(|kind| {
                let mut built =
                    Section::new(section.name.to_owned(), kind, std::mem::take(&mut section.data));
                (built.size, built.alignment) = (section.size, section.alignment);
                built.mergeable = section.mergeable;
                module.sections.push(built);
                module.sections.len() - 1
            }));
        }
        let mut is_linked = vec![false; self.symbols.all.len()];
        links.iter().for_each(|link| is_linked[link.symbol] = true);
        let mut symbols = Vec::new();
        for (index, is_linked) in is_linked.into_iter().enumerate() {
            let symbol = self.export(index, is_linked, &sections)?;
            symbols.push(symbol.is_some().then_some(module.symbols.len()));
            module.symbols.extend(symbol);
        }
        for Link { place, kind, symbol, addend } in links {
            let section = sections[place.section].unwrap_or_default();
            module.relocations.push(Relocation::new(section, place.offset, kind, symbols[symbol], addend));
        }
        Ok(module)
    }

    /// Writes the value of a fixup into its place, or returns the relocation that will do so.
    fn apply(&mut self, index: usize, fixup: &Fixup<'a>) -> Outcome<'a, Option<Link>> {
        let &Fixup { place, ref used, value, text } = fixup;
        match self.sections.all[place.section].kind {
            None => return Ok(None),
            Some(SectionKind::Zeroed) => return Err(fault(text, "this section can hold only zeros")),
            Some(_) => {}
        }
        let (encoded, fitted);
        let bytes = match (used, self.resolve(value)?) {
            (Use::Branch(branch), resolved) => {
                let mut branch = *branch;
                let distance = match resolved {
                    Resolved::Number(words) => {
                        let [low, high, ..] = fit(words, 2, text)?;
                        branch.size() as i64 + 4 * i64::from(i16::from_le_bytes([low, high]))
                    }
                    Resolved::Address(address) => match self.place_of(&address) {
                        Some(target) if target.section == place.section => {
                            let distance = target.offset.wrapping_sub(place.offset) as i64;
                            if distance == branch.size() as i64 + FAULTY_BRANCH_BYTES
                                && self.target(text)?.id().has(Feature::FaultyBranchOffset)
                            {
                                self.lessons.padded.insert(index);
                            }
                            distance
                        }
                        _ => return self.link(fixup, address).map(Some),
                    },
                };
                let cause = || {
                    format!("a branch cannot go {distance} bytes: it goes whole words, and 128 KiB at most")
                };
                branch.set_branch_offset(distance).map_err(|_| fault(text, cause()))?;
                encoded = branch.encode();
                &encoded[..]
            }
            (&(Use::Data(size) | Use::Literal(size)), resolved) => {
                let number = match resolved {
                    Resolved::Number(number) => number,
                    Resolved::Address(address) => match self.distance(fixup, &address) {
                        Some(distance) => distance,
                        None => return self.link(fixup, address).map(Some),
                    },
                };
                fitted = fit(number, size, text)?;
                &fitted[..size]
            }
        };
        self.sections.all[place.section].data[place.offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(None)
    }

    /// A label in a literal means the distance to that label. The distance is known here if the label is
    /// local and in the same section.
    fn distance(&self, fixup: &Fixup<'a>, address: &Address) -> Option<i64> {
        let target = self.place_of(address).filter(|target| target.section == fixup.place.section)?;
        let is_local =
            self.symbols.all[address.symbol].binding.is_none_or(|binding| binding == Binding::Local);
        let is_known = is_local && matches!(fixup.used, Use::Literal(_));
        is_known.then_some(target.offset.wrapping_sub(fixup.place.offset) as i64)
    }

    fn link(&self, fixup: &Fixup<'a>, address: Address) -> Outcome<'a, Link> {
        let (&Fixup { place, text, .. }, Address { symbol, mut addend, modifier, minus }) = (fixup, address);
        let target = &self.symbols.all[symbol];
        match target.definition {
            // A symbol may come from another file only if it is declared, so that a misspelt name is caught
            // here.
            Definition::None
                if target.binding.is_none_or(|binding| binding == Binding::Local)
                    && target.visibility == isakit_hsaco::Visibility::Default =>
            {
                return Err(self.undefined(symbol, text));
            }
            Definition::Label(Place { section, .. }) if self.sections.all[section].kind.is_none() => {
                return Err(fault(text, format!("{} is not loaded", self.sections.all[section].name)));
            }
            _ => {}
        }
        if let Some(minus) = minus {
            if minus.section != place.section {
                return Err(fault(
                    text,
                    "what is subtracted must be in this section, or in that of the other label",
                ));
            }
            addend = addend.wrapping_add(place.offset.wrapping_sub(minus.offset) as i64);
        }
        let kind = match (&fixup.used, modifier, minus) {
            (Use::Branch(_), None, None) => Some(RelocationKind::Rel16),
            (Use::Literal(4), None, _) | (Use::Data(4), None, Some(_)) => Some(RelocationKind::Rel32),
            (Use::Literal(8), None, _) | (Use::Data(8), None, Some(_)) => Some(RelocationKind::Rel64),
            (Use::Data(4), None, None) => Some(RelocationKind::Abs32),
            (Use::Data(8), None, None) => Some(RelocationKind::Abs64),
            (Use::Literal(size), Some(kind), None) if kind.size() <= *size => Some(kind),
            (Use::Data(size), Some(kind), _) if kind.size() == *size => Some(kind),
            _ => None,
        };
        Ok(Link {
            place,
            kind: kind.ok_or_else(|| fault(text, "no relocation can put this here"))?,
            symbol,
            addend,
        })
    }

    /// The symbol's entry in the code object, or `None` if it is left out.
    fn export(
        &mut self,
        index: usize,
        is_linked: bool,
        sections: &[Option<usize>],
    ) -> Outcome<'a, Option<Symbol<'static>>> {
        let super::symbols::Symbol {
            name,
            definition,
            mut kind,
            binding,
            visibility,
            mut size,
            is_temporary,
            ..
        } = self.symbols.all[index];
        if is_temporary && !is_linked {
            return Ok(None);
        }
        let place = match definition {
            Definition::Label(place) => Ok(place),
            Definition::None if is_linked => Err((SymbolKind::Undefined, 0)),
            Definition::None => return Ok(None),
            Definition::Variable(value) => match self.resolve(value)? {
                Resolved::Number(number) => Err((SymbolKind::Constant, number as u64)),
                Resolved::Address(address) => {
                    let Some(place) = self.place_of(&address) else { return Ok(None) };
                    let aliased = &self.symbols.all[address.symbol];
                    if kind == SymbolKind::Label && address.addend == 0 {
                        (kind, size) = (aliased.kind, size.or(aliased.size));
                    }
                    Ok(place)
                }
            },
        };
        let mut symbol = match place {
            Ok(place) if sections[place.section].is_none() => return Ok(None),
            Ok(place) => Symbol::new(name.to_owned(), kind, sections[place.section], place.offset),
            Err((kind, number)) => Symbol::new(name.to_owned(), kind, None, number),
        };
        let usual = if symbol.kind == SymbolKind::Undefined { Binding::Global } else { Binding::Local };
        (symbol.binding, symbol.visibility) = (binding.unwrap_or(usual), visibility);
        if let Some((value, text)) = size {
            symbol.size = self.resolve_number(value, text)? as u64;
        }
        Ok(Some(symbol))
    }
}
