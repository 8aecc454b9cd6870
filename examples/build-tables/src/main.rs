//! Disassembles a few words with tables that `build.rs` generated.

use isakit_isa::amd::{DecodeError, WaveSize};

pub mod tables {
    include!(concat!(env!("OUT_DIR"), "/amd/mod.rs"));
}

fn main() -> Result<(), DecodeError> {
    let mut code: &[u8] = &[0x01, 0x05, 0x00, 0x02, 0x00, 0x00, 0x81, 0xbf];
    while !code.is_empty() {
        let instruction = tables::cdna3::ARCHITECTURE.decode(code, WaveSize::Wave64)?;
        println!("{instruction}");
        code = &code[instruction.size()..];
    }
    Ok(())
}
