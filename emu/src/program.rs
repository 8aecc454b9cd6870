//! A kernel's code, in the forms that its launches run.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use isakit_analysis::Rules;
use isakit_emu_interpret::{Host, Image};
use isakit_emu_ir::{Code, Target};
use isakit_emu_jit::{Compiling, Snippets};
use isakit_isa::amd::{Instruction, Processor, WaveSize};

use crate::check::ArrayEnd;
use crate::error::Cause;
use crate::module::Object;
use crate::observe::Listing;

/// A code object, as waves of one size on one processor read it.
struct Text {
    object: Arc<Object>,
    processor: Processor,
    wave_size: WaveSize,
}

impl Text {
    fn bytes_at(&self, address: u64) -> Option<Vec<u8>> {
        self.object.code_at(address.wrapping_sub(self.object.base))
    }
}

impl Code for Text {
    fn decode(&self, address: u64) -> Result<Instruction, Cause> {
        let past_end = || Cause::BadAddress("the wave ran past the end of the code".to_owned());
        let bytes = self.bytes_at(address).ok_or_else(past_end)?;
        self.processor
            .decode(&bytes, self.wave_size)
            .map_err(|error| Cause::IllegalInstruction(error.to_string()))
    }
}

impl Image for Text {
    fn addresses(&self) -> Range<u64> {
        self.object.base..self.object.base + self.object.size() as u64
    }

    fn is_code(&self, address: u64) -> bool {
        self.object.code_from(address.wrapping_sub(self.object.base)).is_some()
    }
}

/// The code of one kernel. All its launches and their threads share it.
pub(crate) struct Program {
    text: Arc<Text>,
    entry: u64,
    pub target: Target,
    pub host: Host,
    /// What a launch runs if nothing observes it.
    pub plain: isakit_emu_jit::Program,
    journaled: OnceLock<isakit_emu_jit::Program>,
    compiling: Compiling,
    listing: OnceLock<Listing>,
    /// The ends of the kernel's arrays in LDS, computed when the checker first asks.
    pub array_ends: OnceLock<Vec<ArrayEnd>>,
    /// Whether the quick passes have failed to clear a launch of it on drafts. Later ones then do not copy memory in vain.
    pub needs_exact_pass: AtomicBool,
}

impl Program {
    /// `entry` is the address in the code object at which waves start.
    pub fn new(object: Arc<Object>, entry: u64, target: Target, host: Host, compiling: Compiling) -> Self {
        let entry = object.base.wrapping_add(entry);
        let text = Arc::new(Text { object, processor: target.processor, wave_size: target.wave_size });
        let plain = isakit_emu_jit::Program::new(text.clone(), entry, target.clone(), host, compiling);
        Self {
            text,
            entry,
            target,
            host,
            plain,
            journaled: OnceLock::new(),
            compiling,
            listing: OnceLock::new(),
            array_ends: OnceLock::new(),
            needs_exact_pass: AtomicBool::new(false),
        }
    }

    /// What the checker's replay runs.
    pub fn journaled(&self) -> &isakit_emu_jit::Program {
        let Self { text, entry, target, host, compiling, .. } = self;
        self.journaled.get_or_init(|| {
            isakit_emu_jit::Program::new(text.clone(), *entry, target.clone(), *host, *compiling)
                .with_journal()
        })
    }

    /// The form of the code that a launch runs under the checker, a trace or statistics.
    pub fn listing(&self) -> &Listing {
        self.listing.get_or_init(|| {
            let Self { text, entry, target, host, compiling, .. } = self;
            let rules = Rules::new(&text.object.target, Some(target.lanes() as u32)).ok();
            let snippets = Snippets::new(text.clone(), *entry, target.clone(), *host, *compiling);
            Listing::new(text.clone(), *entry, target.clone(), rules, snippets)
        })
    }

    pub fn decode(&self, address: u64) -> Result<Instruction, Cause> {
        self.text.decode(address)
    }

    pub fn disassemble(&self, address: u64) -> String {
        let word = self.text.bytes_at(address).and_then(|bytes| bytes.first_chunk().copied());
        match (self.decode(address), word) {
            (Ok(instruction), _) => instruction.to_string(),
            (Err(_), Some(word)) => format!(".long {:#010x}", u32::from_le_bytes(word)),
            (Err(_), None) => "(no code)".to_owned(),
        }
    }
}
