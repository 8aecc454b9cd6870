//! `isakit._native`: what the Python package needs of the Rust crates.
//!
//! It is private to the package, which converts arguments and results. `_native.pyi` gives its types.

mod assembly;
mod check;
mod dlpack;
mod instruction;
mod kernel;
mod memory;
mod processor;
mod sarif;

use pyo3::prelude::*;

/// The exceptions, which are defined in Python.
mod errors {
    pyo3::import_exception!(isakit._errors, AssemblyError);
    pyo3::import_exception!(isakit._errors, CodeError);
    pyo3::import_exception!(isakit._errors, LaunchError);
    pyo3::import_exception!(isakit._errors, NotFoundError);
    pyo3::import_exception!(isakit._errors, TargetError);
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("UNWRITTEN", check::UNWRITTEN)?;
    module.add_class::<instruction::Instruction>()?;
    module.add_class::<instruction::Operand>()?;
    module.add_class::<instruction::Register>()?;
    module.add_class::<kernel::Kernel>()?;
    module.add_class::<kernel::Module>()?;
    module.add_function(wrap_pyfunction!(assembly::assemble, module)?)?;
    module.add_function(wrap_pyfunction!(assembly::assemble_spirv, module)?)?;
    module.add_function(wrap_pyfunction!(assembly::disassemble, module)?)?;
    module.add_function(wrap_pyfunction!(dlpack::describe_tensor, module)?)?;
    module.add_function(wrap_pyfunction!(instruction::decode, module)?)?;
    module.add_function(wrap_pyfunction!(sarif::sarif, module)?)?;
    module.add_function(wrap_pyfunction!(processor::processor, module)?)
}
