//! `targets.toml`: what AMD's XML does not say of an architecture.

use indexmap::IndexMap;
use serde::Deserialize;

use super::Processor;
use crate::{Error, Library};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Target {
    /// The `ArchitectureName`s that AMD has used for it, the present one first.
    pub titles: Vec<String>,
    pub wave_sizes: Vec<u32>,
    processors: IndexMap<String, u8>,
    #[serde(default)]
    pub features: Vec<String>,
}

impl Target {
    pub fn processors(&self) -> Vec<Processor> {
        self.processors.iter().map(|(name, &elf_mach)| Processor { name: name.clone(), elf_mach }).collect()
    }
}

/// The library's targets, by architecture.
pub(super) fn read(library: &Library) -> Result<IndexMap<String, Target>, Error> {
    library.sources("targets.toml", "")?.first().map_or_else(|| Ok(IndexMap::new()), |source| source.toml())
}

/// The architecture of a processor, which may carry features, as `gfx90a:xnack-` does.
pub(crate) fn architecture_of(library: &Library, processor: &str) -> Result<Option<String>, Error> {
    let processor = processor.split(':').next().unwrap_or_default().to_ascii_lowercase();
    let mut targets = read(library)?.into_iter();
    Ok(targets.find(|(_, target)| target.processors.contains_key(&processor)).map(|(name, _)| name))
}
