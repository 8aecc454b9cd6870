//! Loaded code objects, their kernels and their variables.

mod contents;
mod kernel;
mod lifetime;
mod names;
mod object;

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use contents::Contents;
pub(crate) use isakit_analysis::{Unplaced, demangle};
pub use kernel::Kernel;
pub(crate) use object::Object;
use object::SharedBytes;

use crate::device::DeviceState;
use crate::{Buffer, Error, unpoisoned};

/// How many kernels of one name an error lists.
const MAX_LISTED: usize = 10;

/// The kernels and the variables of one file, in one device. Cloning it is cheap.
///
/// Its constructors run before its first launch, or when a variable is first asked for. Once it and its
/// kernels are dropped, its destructors run and its memory is freed.
#[derive(Clone)]
pub struct Module(Arc<State>);

struct State {
    /// What it has yet to be loaded from.
    source: Mutex<Option<Source>>,
    contents: OnceLock<Contents>,
}

struct Source {
    device: Arc<DeviceState>,
    file: SharedBytes,
    target: Option<String>,
}

impl Module {
    pub(crate) fn load(device: &Arc<DeviceState>, file: &[u8], target: Option<&str>) -> Result<Self, Error> {
        let contents = Contents::load(device, file, None, target)?;
        contents.kernels()?;
        Ok(Self(Arc::new(State { source: Mutex::default(), contents: contents.into() })))
    }

    pub(crate) fn lazy(device: &Arc<DeviceState>, file: SharedBytes, target: Option<&str>) -> Self {
        let source = Source { device: device.clone(), file, target: target.map(str::to_owned) };
        Self(Arc::new(State { source: Some(source).into(), contents: OnceLock::new() }))
    }

    fn contents(&self) -> Result<&Contents, Error> {
        if let Some(contents) = self.0.contents.get() {
            return Ok(contents);
        }
        let mut source = unpoisoned(self.0.source.lock());
        let load = |from: &Source| {
            Contents::load(&from.device, (*from.file).as_ref(), Some(&from.file), from.target.as_deref())
        };
        // The source is gone only if another thread has just loaded it.
        let loaded = source.as_ref().map(load).transpose()?;
        *source = None;
        Ok(self.0.contents.get_or_init(|| loaded.unwrap_or_default()))
    }

    /// Loads it, if that was [put off](crate::Device::load_lazily) and has not been done.
    pub fn ready(&self) -> Result<(), Error> {
        self.contents().map(drop)
    }

    /// Every kernel, in the order of the file. A module that cannot be loaded has none.
    pub fn kernels(&self) -> &[Kernel] {
        self.contents().and_then(Contents::kernels).unwrap_or_default()
    }

    /// The kernels with this symbol, or else with this name in C++: `scale`, `scale<float>` or
    /// `scale<float>(float*, int)`.
    pub fn kernels_named(&self, name: &str) -> Result<Vec<Kernel>, Error> {
        self.contents()?.kernels_named(name)
    }

    /// The one kernel that has [this name](Self::kernels_named). Of several, `NAME#2` is the second.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let mut found = self.kernels_named(name)?;
        if let (true, Some((stem, number))) = (found.is_empty(), name.rsplit_once('#')) {
            let index = number.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            found = self.kernels_named(stem)?;
            if let Some(kernel) = index.and_then(|index| found.get(index)) {
                return Ok(kernel.clone());
            } else if let count @ 1.. = found.len() {
                return Err(Error::NoSuchKernel(format!(
                    "there is no kernel `{name}`; the last is `{stem}#{count}`"
                )));
            }
        }
        match &found[..] {
            [] => Err(self.no_such_kernel(name)),
            [only] => Ok(only.clone()),
            several => Err(self.ambiguous_kernel(name, several)),
        }
    }

    fn no_such_kernel(&self, name: &str) -> Error {
        let names = self.kernels().iter().map(|kernel| match name.starts_with("_Z") {
            true => kernel.name().into(),
            false => names::short_name(kernel.name()),
        });
        let likeness = |known: &str| if known.contains(name) { 0 } else { strsim::levenshtein(known, name) };
        Error::NoSuchKernel(match names.min_by_key(|known| likeness(known)) {
            Some(nearest) => format!("there is no kernel `{name}`; the nearest is `{nearest}`"),
            None => format!("there is no kernel `{name}`, nor any other"),
        })
    }

    fn ambiguous_kernel(&self, name: &str, several: &[Kernel]) -> Error {
        let objects = self.contents().map_or(&[][..], |contents| &contents.objects);
        let mut text = format!("there are {} kernels `{name}`; choose one by its number:", several.len());
        for (number, kernel) in (1..=MAX_LISTED).zip(several) {
            let object = objects.iter().take_while(|object| !Arc::ptr_eq(object, &kernel.object)).count() + 1;
            text += &format!("\n  {name}#{number}: {}, in code object {object}", kernel.demangled_name());
            if let Some(source) = kernel.object.details().lines.at(kernel.info.entry) {
                text += &format!(", at {source}");
            }
        }
        Error::AmbiguousKernel(if several.len() > MAX_LISTED { text + "\n  ..." } else { text })
    }

    /// The memory of a device variable, by its symbol or its name in C++.
    pub fn variable(&self, name: &str) -> Result<Buffer, Error> {
        let contents = self.contents()?;
        match contents.variables_named(name)[..] {
            [only] => {
                contents.lifetime.iter().try_for_each(|lifetime| lifetime.construct(None))?;
                Ok(only)
            }
            [] => Err(Error::NoSuchVariable(format!("the code object has no variable `{name}`"))),
            ref several => Err(Error::NoSuchVariable(format!(
                "the code object has {} variables `{name}`",
                several.len()
            ))),
        }
    }

    /// As [`variable`](Self::variable), without the reason for a failure.
    pub fn global(&self, name: &str) -> Option<Buffer> {
        self.variable(name).ok()
    }

    /// Runs its destructors now, if its constructors have run, and not when it is dropped.
    pub fn run_destructors(&self) -> Result<(), Error> {
        let lifetime = self.0.contents.get().and_then(|contents| contents.lifetime.as_ref());
        lifetime.map_or(Ok(()), |lifetime| lifetime.destroy())
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels = self.0.contents.get().map(|_| self.kernels());
        f.debug_struct("Module").field("kernels", &kernels).finish_non_exhaustive()
    }
}
