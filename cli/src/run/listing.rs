//! Lists a module's kernels and their arguments.

use std::io::{self, BufWriter, Write};

use isakit_emu::{Kernel, Module};
use isakit_hsaco::{Argument, DescriptorField};
use serde_json::json;

pub fn explicit_arguments(kernel: &Kernel) -> impl Iterator<Item = &Argument> {
    kernel.info().metadata.iter().flat_map(|metadata| &metadata.args).filter(|argument| !argument.is_hidden())
}

/// The bytes of LDS and of scratch that a kernel asks for itself.
fn memory(kernel: &Kernel) -> [u32; 2] {
    [DescriptorField::GroupSegmentFixedSize, DescriptorField::PrivateSegmentFixedSize]
        .map(|field| kernel.info().descriptor.get(field))
}

pub fn print(module: &Module, as_json: bool) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    if as_json {
        writeln!(
            out,
            "{:#}",
            json!({ "kernels": module.kernels().iter().map(to_json).collect::<Vec<_>>() })
        )?;
    } else if module.kernels().is_empty() {
        writeln!(out, "no kernels")?;
    } else {
        module.kernels().iter().try_for_each(|kernel| describe(kernel, &mut out))?;
    }
    out.flush()
}

fn describe(kernel: &Kernel, out: &mut impl Write) -> io::Result<()> {
    let ([lds, scratch], lanes) = (memory(kernel), kernel.wave_size());
    writeln!(
        out,
        "{} ({}, wave{lanes}, {lds} bytes of LDS, {scratch} of scratch)",
        kernel.name(),
        kernel.target()
    )?;
    if kernel.info().metadata.is_none() {
        writeln!(out, "  no metadata describes its arguments")?;
    }
    for (position, argument) in explicit_arguments(kernel).enumerate() {
        let kind = match argument.value_kind.as_str() {
            "global_buffer" => "buffer".to_owned(),
            "dynamic_shared_pointer" => "lds".to_owned(),
            "by_value" => format!("{}-byte value", argument.size),
            other => other.to_owned(),
        };
        let declaration = [&argument.type_name, &argument.name]
            .into_iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
            .join(" ");
        writeln!(out, "{}", format!("  {position}: {kind:<14} {declaration}").trim_end())?;
    }
    Ok(())
}

fn to_json(kernel: &Kernel) -> serde_json::Value {
    let arguments = explicit_arguments(kernel).map(|argument| {
        json!({ "name": argument.name, "type": argument.type_name, "kind": argument.value_kind, "size": argument.size })
    });
    let [lds, scratch] = memory(kernel);
    json!({
        "name": kernel.name(),
        "target": kernel.target().to_string(),
        "wave_size": kernel.wave_size(),
        "lds": lds,
        "scratch": scratch,
        "arguments": arguments.collect::<Vec<_>>(),
    })
}
