//! Lists the kernels of a code object or HIP library: `cargo run -p isakit-hsaco --example kernels -- FILE`.

use std::error::Error;
use std::io::{self, Write};

use isakit_hsaco::CodeObject;

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::fs::read(std::env::args_os().nth(1).ok_or("usage: kernels FILE")?)?;
    let mut out = io::stdout().lock();
    for embedded in isakit_hsaco::extract(&file)? {
        let object = CodeObject::parse(&embedded.bytes)?;
        writeln!(out, "{}: {} bytes once loaded", object.target(), object.image(0)?.len())?;
        for kernel in object.kernels() {
            let registers = kernel.descriptor.vgpr_count(object.target());
            let arguments = kernel.metadata.iter().flat_map(|metadata| &metadata.args);
            let arguments = arguments.filter(|argument| !argument.is_hidden()).count();
            writeln!(out, "  {:#x} {}: {registers} VGPRs, {arguments} arguments", kernel.entry, kernel.name)?;
        }
    }
    Ok(())
}
