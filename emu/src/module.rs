//! Loaded code objects and their kernels.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use isakit_hsaco::{CodeObject, SectionKind, SymbolKind, TargetId};
use isakit_isa::amd::{self, Architecture};

use crate::lines::Lines;
use crate::memory::{self, Memory};
use crate::{Buffer, Error};

/// Scalar loads are widened past the end of a constant, which may be the last thing in an image.
const IMAGE_PADDING: u64 = 64;

/// A code object in a device's memory. Addresses are the file's own.
pub(crate) struct Object {
    /// The device that holds it.
    pub device: u64,
    /// Where address 0 is in that device.
    pub base: u64,
    pub target: TargetId,
    pub architecture: &'static Architecture,
    /// As it was loaded: a kernel cannot change its code.
    pub image: Vec<u8>,
    pub code: Vec<Range<u64>>,
    /// Sorted by address.
    functions: Vec<(u64, String)>,
    variables: Vec<(String, Range<u64>)>,
    pub lines: Lines,
}

impl Object {
    fn load(object: &CodeObject<'_>, bytes: &[u8], memory: &mut Memory, device: u64) -> Result<Self, Error> {
        let target = object.target().clone();
        let architecture = amd::architecture(&target.processor).ok_or_else(|| {
            Error::Target(format!("the code object is for {target}, which isakit does not know"))
        })?;
        let size = object.image_size();
        let base = memory::address_of(memory.allocate(size + IMAGE_PADDING, "the code object")?);
        let image = object.image(base).inspect_err(|_| memory.free(memory::slot_of(base)))?;
        memory.bytes(base, image.len() as u64).ok_or(Error::OutOfMemory(size))?.copy_from_slice(&image);
        let span = |address: u64, size: u64| address..address.saturating_add(size);
        let code = object.sections().iter().filter(|section| section.kind == SectionKind::Code);
        let symbols = |kind| {
            object.symbols().iter().filter(move |symbol| symbol.kind == kind && symbol.section.is_some())
        };
        let mut functions: Vec<_> =
            symbols(SymbolKind::Function).map(|symbol| (symbol.address, symbol.name.to_string())).collect();
        functions.sort();
        Ok(Self {
            device,
            base,
            target,
            architecture,
            image,
            code: code.map(|section| span(section.address, section.size)).collect(),
            functions,
            variables: symbols(SymbolKind::Object)
                .map(|symbol| (symbol.name.to_string(), span(symbol.address, symbol.size)))
                .collect(),
            lines: if object.is_relocatable() { Lines::default() } else { Lines::new(bytes) },
        })
    }

    /// The bytes from an address to the end of its code section.
    pub fn code_at(&self, address: u64) -> Option<&[u8]> {
        let section = self.code.iter().find(|section| section.contains(&address))?;
        self.image.get(usize::try_from(address).ok()?..usize::try_from(section.end).ok()?)
    }

    /// Such as `saxpy+0x2c`.
    pub fn function_at(&self, address: u64) -> Option<String> {
        self.code_at(address)?;
        let (start, name) =
            self.functions[..self.functions.partition_point(|(start, _)| *start <= address)].last()?;
        Some(format!("{name}+{:#x}", address - start))
    }
}

/// The kernels and the variables of one file, in one device.
#[derive(Clone)]
pub struct Module {
    objects: Vec<Arc<Object>>,
    kernels: Vec<Kernel>,
}

impl Module {
    pub(crate) fn load(
        file: &[u8],
        wanted: Option<&str>,
        memory: &mut Memory,
        device: u64,
    ) -> Result<Self, Error> {
        let is_wanted = selector(wanted)?;
        let mut present = BTreeSet::new();
        let embedded = isakit_hsaco::extract_where(file, |target| {
            present.insert(target.to_string());
            is_wanted(target) && (wanted.is_some() || present.len() == 1)
        })?;
        let chosen: BTreeSet<_> = embedded.iter().map(|embedded| embedded.target.to_string()).collect();
        let list = |targets: BTreeSet<String>| Vec::from_iter(targets).join(", ");
        match wanted {
            _ if present.is_empty() => {
                return Err(Error::Target("the file holds no AMD code object".to_owned()));
            }
            Some(wanted) if chosen.is_empty() => {
                return Err(Error::Target(format!(
                    "the file has no code for {wanted}, only for {}",
                    list(present)
                )));
            }
            None if present.len() > 1 => {
                return Err(Error::Target(format!(
                    "the file has code for several targets; choose one of {}",
                    list(present)
                )));
            }
            _ => {}
        }
        // An architecture, or a processor without its settings, may match several builds: one is enough.
        let mut module = Self { objects: Vec::new(), kernels: Vec::new() };
        for embedded in embedded.iter().filter(|other| other.target == embedded[0].target) {
            let parsed = CodeObject::parse(&embedded.bytes)?;
            let object = Arc::new(Object::load(&parsed, &embedded.bytes, memory, device)?);
            let kernel =
                |info: &isakit_hsaco::Kernel| Kernel { object: object.clone(), info: Arc::new(info.clone()) };
            module.kernels.extend(parsed.kernels().iter().map(kernel));
            module.objects.push(object);
        }
        Ok(module)
    }

    /// Every kernel, in the order of the file.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The kernel with this symbol.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        self.kernels.iter().find(|kernel| kernel.name() == name).cloned().ok_or_else(|| {
            let names = self.kernels.iter().map(Kernel::name);
            let likeness =
                |known: &&str| if known.contains(name) { 0 } else { strsim::levenshtein(known, name) };
            Error::NoSuchKernel(match names.min_by_key(likeness) {
                Some(nearest) => format!("there is no kernel `{name}`; the nearest is `{nearest}`"),
                None => format!("there is no kernel `{name}`, nor any other"),
            })
        })
    }

    /// The memory of a device variable.
    pub fn global(&self, name: &str) -> Option<Buffer> {
        self.objects.iter().find_map(|object| {
            let (_, span) = object.variables.iter().find(|(known, _)| known == name)?;
            Some(Buffer { address: object.base.checked_add(span.start)?, size: span.end - span.start })
        })
    }
}

/// Tells whether a build suits an architecture's name or a target id.
fn selector(wanted: Option<&str>) -> Result<impl Fn(&TargetId) -> bool, Error> {
    let architecture = wanted
        .and_then(|name| amd::architecture(name).filter(|known| known.name().eq_ignore_ascii_case(name)));
    let id = wanted.filter(|_| architecture.is_none()).map(str::parse::<TargetId>).transpose()?;
    Ok(move |built: &TargetId| match (architecture, &id) {
        (Some(wanted), _) => {
            amd::architecture(&built.processor).is_some_and(|built| built.name() == wanted.name())
        }
        (None, id) => id.as_ref().is_none_or(|id| id.accepts(built)),
    })
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("kernels", &self.kernels).finish_non_exhaustive()
    }
}

/// A kernel of a loaded module. Cloning it is cheap.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) object: Arc<Object>,
    pub(crate) info: Arc<isakit_hsaco::Kernel>,
}

impl Kernel {
    /// Its symbol.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// The processor that it was built for.
    pub fn target(&self) -> &TargetId {
        &self.object.target
    }

    /// Its descriptor and its metadata, which lists its arguments.
    pub fn info(&self) -> &isakit_hsaco::Kernel {
        &self.info
    }

    /// 32 or 64.
    pub fn wave_size(&self) -> u32 {
        match self.object.architecture.wave_sizes() {
            [only] => only.lanes(),
            _ if self.info.descriptor.enabled(isakit_hsaco::DescriptorField::WavefrontSize32) => 32,
            _ => 64,
        }
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({} for {})", self.name(), self.target())
    }
}
