//! Device code: the fat binaries that a program registers as it starts, and the modules that it loads.
//!
//! Registering only notes pointers. A binary is first read when a device needs one of its kernels.

use std::collections::{BTreeMap, HashMap};
use std::ffi::CString;
use std::sync::{Arc, LazyLock, Mutex};

use isakit_emu::{Buffer, Error, Kernel, MemoryKind, Module};
use isakit_hsaco::TargetId;

use crate::ffi::{Address, In, Text};
use crate::gpu::{Gpu, HOST};
use crate::handles::{Handle, Handles, lock};
use crate::report;
use crate::status::{Code, Status, ensure};
use crate::transfer::{ANY_DIRECTION, Transfer};

pub static BINARIES: Handles<Binary> = Handles::new();
pub static MODULES: Handles<Loaded> = Handles::new();
pub static FUNCTIONS: Handles<Function> = Handles::new();

/// The binary and the name of each kernel and variable, by the address of its *stand-in*: the stub function
/// or shadow variable that the compiler emits on the host.
static SYMBOLS: LazyLock<Mutex<HashMap<Address, (Handle, Text)>>> = LazyLock::new(Mutex::default);

/// The fat binary that was compiled from one source file.
pub struct Binary {
    image: In<u8>,
    symbols: Mutex<Vec<Address>>,
    /// The host's pointer to each managed variable, the variable's name, and its memory.
    managed: Mutex<Vec<(Address, Text, Buffer)>>,
    /// Its module on each device that has used it.
    modules: Mutex<BTreeMap<usize, Status<Arc<Loaded>>>>,
}

/// A module on a device.
pub struct Loaded {
    pub gpu: &'static Gpu,
    pub module: Module,
    functions: Mutex<HashMap<String, Handle>>,
}

/// A kernel on a device.
pub struct Function {
    pub gpu: &'static Gpu,
    pub kernel: Kernel,
    pub name: CString,
}

/// The binaries, in the order in which they were registered.
pub fn registered() -> Vec<Arc<Binary>> {
    BINARIES.all()
}

impl Binary {
    pub fn register(image: In<u8>) -> Handle {
        let (symbols, managed, modules) = Default::default();
        BINARIES.add(Self { image, symbols, managed, modules })
    }

    pub fn register_symbol(binary: Handle, host: Address, name: Text) -> Status {
        lock(&BINARIES.get(binary)?.symbols).push(host);
        // Every source file that instantiates a template registers it, all with the same address.
        lock(&SYMBOLS).entry(host).or_insert((binary, name));
        Ok(())
    }

    /// Allocates a managed variable, which the host and every device reach through a pointer.
    pub fn register_managed(binary: Handle, host: Address, name: Text, value: &[u8]) -> Status<Address> {
        let buffer = HOST.allocate_as(MemoryKind::Managed, value.len() as u64)?;
        HOST.write(buffer, value)?;
        lock(&BINARIES.get(binary)?.managed).push((host, name, buffer));
        Self::register_symbol(binary, host, name).map(|()| buffer.address())
    }

    pub fn unregister(handle: Handle) -> Status {
        let binary = BINARIES.remove(handle)?;
        let mut symbols = lock(&SYMBOLS);
        for host in lock(&binary.symbols).iter() {
            if symbols.get(host).is_some_and(|(owner, _)| *owner == handle) {
                symbols.remove(host);
            }
        }
        drop(symbols);
        let modules = std::mem::take(&mut *lock(&binary.modules));
        modules.values().flatten().for_each(|loaded| loaded.unload());
        Ok(())
    }

    /// Forgets its module on a device, so that the next use starts with fresh variables.
    pub fn reset(&self, gpu: &Gpu) {
        let loaded = lock(&self.modules).remove(&gpu.ordinal);
        loaded.iter().flatten().for_each(|loaded| loaded.unload());
    }

    /// What it has code for.
    pub fn targets(&self) -> Vec<TargetId> {
        let mut targets = Vec::new();
        // A damaged binary is reported when it is used.
        _ = self.image.image().and_then(|image| {
            isakit_hsaco::extract_where(image, |target| {
                targets.push(target.clone());
                false
            })
        });
        targets
    }

    fn on(&self, gpu: &'static Gpu) -> Status<Arc<Loaded>> {
        lock(&self.modules).entry(gpu.ordinal).or_insert_with(|| self.load(gpu).map(Arc::new)).clone()
    }

    fn load(&self, gpu: &'static Gpu) -> Status<Loaded> {
        // If this fails, the kernels will not run. That is reported as a failure, even if the program ignores
        // the error code.
        let loaded = self.image.image().map_err(Error::from).and_then(|image| Loaded::new(gpu, image));
        let loaded = loaded.inspect_err(|error| {
            report::fail(format_args!("error: cannot load the program's code: {error}"))
        })?;
        for (_, name, buffer) in lock(&self.managed).iter() {
            let (pointer, address) = (loaded.module.variable(name.get()?)?, [buffer.address()]);
            Transfer::linear(pointer.address(), In::lend(&address).address(), 8, ANY_DIRECTION)
                .check()?
                .run(None);
        }
        Ok(loaded)
    }
}

impl Loaded {
    pub fn new(gpu: &'static Gpu, image: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, Error> {
        let module = gpu.device.load_lazily(image, Some(&gpu.target.to_string()));
        module.ready()?;
        Ok(Self { gpu, module, functions: Mutex::default() })
    }

    /// The handle of a kernel, which is the same each time.
    pub fn function(&self, name: &str) -> Status<Handle> {
        let mut functions = lock(&self.functions);
        if let Some(&handle) = functions.get(name) {
            return Ok(handle);
        }
        // The emulator also finds a kernel by its name in the source, which a GPU would not.
        let kernel = self.module.kernel(name)?;
        ensure(kernel.name() == name, Code::NotFound)?;
        let handle =
            FUNCTIONS.add(Function { gpu: self.gpu, kernel, name: CString::new(name).unwrap_or_default() });
        functions.insert(name.to_owned(), handle);
        Ok(handle)
    }

    /// Runs the destructors of its variables, and makes the handles of its kernels stale.
    pub fn unload(&self) {
        lock(&self.functions).drain().for_each(|(_, handle)| drop(FUNCTIONS.remove(handle)));
        if self.gpu.healthy().is_ok() {
            self.gpu.conclude(self.module.run_destructors().map(|()| Default::default()));
        }
    }
}

fn symbol(host: Address) -> Option<(Arc<Binary>, Text)> {
    let (binary, name) = *lock(&SYMBOLS).get(&host)?;
    Some((BINARIES.get(binary).ok()?, name))
}

/// The name of the kernel or the variable that has a stand-in at this address.
pub fn symbol_name(host: Address) -> Option<Text> {
    symbol(host).map(|(_, name)| name)
}

/// The handle of the kernel that has a stand-in at this address.
pub fn function_handle(gpu: &'static Gpu, host: Address) -> Status<Handle> {
    let (binary, name) = symbol(host).ok_or(Code::InvalidDeviceFunction)?;
    let found = binary.on(gpu)?.function(name.get()?);
    found.map_err(|code| if code == Code::NotFound { Code::InvalidDeviceFunction } else { code })
}

/// The kernel that a handle, or the address of a stand-in, names.
pub fn function(gpu: &'static Gpu, named: Address) -> Status<Arc<Function>> {
    // A cached handle goes stale when its module is unloaded.
    let noted = lock(&gpu.stand_ins).get(&named).copied();
    FUNCTIONS.get(noted.unwrap_or(named)).or_else(|_| {
        let handle = function_handle(gpu, named)?;
        lock(&gpu.stand_ins).insert(named, handle);
        FUNCTIONS.get(handle)
    })
}

/// The memory of the variable that has a stand-in at this address.
pub fn variable(gpu: &'static Gpu, host: Address) -> Status<Buffer> {
    // The host's code names a managed variable by the address of its memory, or by that of its pointer to
    // that memory.
    let managed = |binary: &Binary| {
        let variables = lock(&binary.managed);
        variables.iter().find(|one| one.0 == host || one.2.address() == host).map(|one| one.2)
    };
    let Some((binary, name)) = symbol(host) else {
        return registered().iter().find_map(|binary| managed(binary)).ok_or(Code::InvalidSymbol);
    };
    managed(&binary)
        .map_or_else(|| binary.on(gpu)?.module.variable(name.get()?).map_err(|_| Code::InvalidSymbol), Ok)
}
