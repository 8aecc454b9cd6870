//! The code that compilers register, the modules that programs load, and what is known of a kernel.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use crate::binary::{self, Binary, FUNCTIONS, Function, Loaded, MODULES};
use crate::ffi::{self, Address, In, Out, Text};
use crate::handles::Handle;
use crate::status::{Code, Status, valid};
use crate::{gpu, report};

/// What a compiler wraps a fat binary in.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Wrapper {
    magic: u32,
    version: u32,
    image: In<u8>,
}

const WRAPPER_MAGIC: u32 = u32::from_be_bytes(*b"HIPF");

/// `hipFuncAttributes`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Attributes {
    version: u32,
    cache_mode: u32,
    constant_bytes: u64,
    scratch_bytes: u64,
    max_dynamic_lds: u32,
    max_block: u32,
    registers: u32,
    carveout: u32,
    source_version: u32,
    static_lds: u64,
}

impl Attributes {
    fn of(function: &Function) -> Self {
        let [major, minor, _] = function.gpu.target.version();
        Self {
            version: major * 10 + minor,
            cache_mode: 0,
            constant_bytes: 0,
            scratch_bytes: function.scratch_bytes().into(),
            max_dynamic_lds: function.max_dynamic_lds(),
            max_block: function.max_block(),
            registers: function.registers(),
            carveout: 0,
            source_version: major * 10 + minor,
            static_lds: function.static_lds().into(),
        }
    }
}

fn load(module: Out<Handle>, image: Vec<u8>) -> Status {
    let loaded =
        Loaded::new(gpu::current()?, image).map_err(|error| report::explain("load a module", &error))?;
    module.require()?.set(MODULES.add(loaded))
}

export!("__hipRegisterFatBinary", (wrapper: In<Wrapper>) -> Handle {
    match wrapper.get() {
        Ok(Wrapper { magic: WRAPPER_MAGIC, version: 1, image }) => Binary::register(image),
        _ => {
            report::unsupported("this kind of fat binary");
            0
        }
    }
});

// These return nothing, and leave the last error alone. The first also serves `__hipRegisterVar`.
export!("__hipRegisterFunction", (binary: Handle, host: Address, _symbol: Text, name: Text) -> () {
    _ = ffi::guard(|| Binary::register_symbol(binary, host, name));
});

export!("__hipRegisterManagedVar", (binary: Handle, host: Out<Address>, value: In<u8>, name: Text, size: usize) -> () {
    _ = ffi::guard(|| host.set(Binary::register_managed(binary, host.address(), name, &value.list(size)?)?));
});

export!("__hipUnregisterFatBinary", (binary: Handle) -> () {
    if gpu::finish() {
        _ = ffi::guard(|| Binary::unregister(binary));
    }
});

export!("hipKernelNameRef", (function: Handle) -> Text {
    FUNCTIONS.get(function).map_or(Text::NULL, |function| Text::lend(&function.name))
});

export!("hipKernelNameRefByPtr", (host: Address) -> Text { binary::symbol_name(host).unwrap_or(Text::NULL) });

entries!(
    fn hipModuleLoad(module: Out<Handle>, path: Text) -> Status {
        let mut image = Vec::new();
        let file = std::fs::File::open(OsStr::from_bytes(path.bytes()?));
        file.and_then(|file| file.take(isakit_hsaco::MAX_SIZE).read_to_end(&mut image))
            .or(Err(Code::FileNotFound))?;
        load(module, image)
    }

    /// It also serves `hipModuleLoadDataEx`, whose options are for a JIT compiler, which AMD's runtime lacks
    /// too.
    fn hipModuleLoadData(module: Out<Handle>, image: In<u8>) -> Status {
        let image = match image.cast::<u32>().get()? {
            WRAPPER_MAGIC => image.cast::<Wrapper>().get()?.image,
            _ => image,
        };
        load(module, image.image().map_err(|error| report::explain("load a module", &error.into()))?.to_vec())
    }

    fn hipModuleUnload(module: Handle) -> Status {
        let loaded = MODULES.remove(module)?;
        // The module's destructors must run after its kernels have finished.
        loaded.gpu.wait();
        loaded.unload();
        Ok(())
    }

    fn hipModuleGetFunction(function: Out<Handle>, module: Handle, name: Text) -> Status {
        function.set(MODULES.get(module)?.function(name.get()?)?)
    }

    fn hipModuleGetFunctionCount(count: Out<u32>, module: Handle) -> Status {
        count.set(MODULES.get(module)?.module.kernels().len() as u32)
    }

    fn hipModuleGetGlobal(address: Out<Address>, size: Out<u64>, module: Handle, name: Text) -> Status {
        let variable = MODULES.get(module)?.module.variable(name.get()?)?;
        address.offer(variable.address());
        size.offer(variable.len());
        Ok(())
    }

    fn hipGetFuncBySymbol(function: Out<Handle>, host: Address) -> Status {
        function.set(binary::function_handle(gpu::current()?, host)?)
    }

    fn hipFuncGetAttributes(attributes: Out<Attributes>, function: Address) -> Status {
        attributes.set(Attributes::of(&*binary::function(gpu::current()?, function)?))
    }

    fn hipFuncGetAttribute(value: Out<u32>, attribute: u32, function: Handle) -> Status {
        let all = Attributes::of(&*FUNCTIONS.get(function)?);
        let in_order = [
            all.max_block,
            all.static_lds as u32,
            all.constant_bytes as u32,
            all.scratch_bytes as u32,
            all.registers,
            all.source_version,
            all.version,
            all.cache_mode,
            all.max_dynamic_lds,
            all.carveout,
        ];
        value.set(*in_order.get(attribute as usize).ok_or(Code::InvalidValue)?)
    }

    /// This only checks the value. A kernel can use all of LDS without asking, and LDS shares no space with a
    /// cache.
    fn hipFuncSetAttribute(function: Address, attribute: u32, value: i32) -> Status {
        let function = binary::function(gpu::current()?, function)?;
        valid(match attribute {
            8 => value as u32 <= function.max_dynamic_lds(),
            9 => (-1..=100).contains(&value),
            _ => false,
        })
    }

    fn hipFuncSetCacheConfig(function: Address, preference: u32) -> Status {
        binary::function(gpu::current()?, function)?;
        super::devices::hipDeviceSetCacheConfig(preference)
    }

    fn hipFuncSetSharedMemConfig(function: Address, bank_size: u32) -> Status {
        binary::function(gpu::current()?, function)?;
        super::devices::hipDeviceSetSharedMemConfig(bank_size)
    }
);
