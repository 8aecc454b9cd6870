//! Listings of machine code.

mod effects;
mod recent;
mod region;
mod writer;

use std::collections::BTreeMap;
use std::io::Write;

use isakit_hsaco::{CodeObject, SectionKind};

use super::{Error, Target};
pub use effects::effects_json;
use region::Region;
use writer::Writer;

/// The form of a [`Listing`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// Symbols and branch labels, and each instruction's address and words in a comment.
    Annotated,
    /// Only the text of each instruction, as LLVM prints it.
    Plain,
    /// A JSON array of code objects, their functions and their instructions.
    Json,
    /// The same, with the registers, memory, counters and control flow of each instruction.
    JsonWithEffects,
}

impl Style {
    fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::JsonWithEffects)
    }
}

/// Prints machine code as text. A word that is no instruction becomes `.long`, and the listing
/// goes on after it. The functions of a code object are printed in parallel, in rayon's current pool.
#[derive(Debug, Clone)]
pub struct Listing {
    style: Style,
    lanes: Option<u32>,
    functions: Vec<String>,
    notes: Vec<BTreeMap<u64, String>>,
}

impl Listing {
    /// A listing of all the code.
    pub fn new(style: Style) -> Self {
        Self { style, lanes: None, functions: Vec::new(), notes: Vec::new() }
    }

    /// Decodes for waves of 32 or 64 lanes. By default the size comes from a kernel's descriptor or a
    /// shader's metadata, and other functions take that of the object's first kernel or shader. If there is
    /// none, the architecture's usual size is used.
    pub fn wave_size(mut self, lanes: u32) -> Self {
        self.lanes = Some(lanes);
        self
    }

    /// Lists only the function with this name. Call it several times to list several functions.
    pub fn function(mut self, name: impl Into<String>) -> Self {
        self.functions.push(name.into());
        self
    }

    /// Adds text to the comments of an annotated listing. `notes` has one map for each code object, from an
    /// address to its text.
    pub fn notes(mut self, notes: Vec<BTreeMap<u64, String>>) -> Self {
        self.notes = notes;
        self
    }

    /// Lists the code sections of code objects.
    pub fn write_objects(&self, objects: &[CodeObject], out: &mut dyn Write) -> Result<(), Error> {
        let mut listed = Vec::new();
        for object in objects {
            let target = Target::of(object.target())?;
            let mut regions = Vec::new();
            let code =
                object.sections().iter().enumerate().filter(|(_, section)| section.kind == SectionKind::Code);
            let index = region::Index::new(object);
            for (section, _) in code {
                regions.extend(index.regions(section, &target, self.lanes)?);
            }
            listed.push((target, object.version(), regions));
        }
        self.write(listed, out)
    }

    /// Lists bare machine code, from address 0.
    pub fn write_raw(&self, code: &[u8], target: &Target, out: &mut dyn Write) -> Result<(), Error> {
        let region = Region::new(".text", 0, code, target.wave_size(self.lanes)?);
        self.write(vec![(target.clone(), None, vec![region])], out)
    }

    fn write<'a>(
        &'a self,
        mut objects: Vec<(Target, Option<u8>, Vec<Region<'a>>)>,
        out: &mut dyn Write,
    ) -> Result<(), Error> {
        for ((.., regions), notes) in objects.iter_mut().zip(&self.notes) {
            regions.iter_mut().for_each(|region| region.notes = Some(notes));
        }
        let is_named = |region: &Region, name: &String| region.names.contains(&name.as_str());
        for name in &self.functions {
            if !objects.iter().flat_map(|(.., regions)| regions).any(|region| is_named(region, name)) {
                return Err(Error::NoSuchFunction(name.clone()));
            }
        }
        if !self.functions.is_empty() {
            objects.retain_mut(|(.., regions)| {
                regions.retain(|region| self.functions.iter().any(|name| is_named(region, name)));
                !regions.is_empty()
            });
        }
        let mut writer = Writer::new(self.style, out);
        for (target, version, regions) in &objects {
            writer.object(target, *version, regions)?;
        }
        Ok(writer.finish()?)
    }
}
