//! What each fuzz target checks. A check panics if it finds a bug, and returns whether its input was
//! accepted.

mod command;
mod machine;
mod specs;

/// Takes any bytes.
pub type Check = fn(&[u8]) -> bool;

macro_rules! targets {
    ($($module:ident::$name:ident),* $(,)?) => {
        $(pub use $module::$name;)*
        /// Each target by its name.
        pub const TARGETS: &[(&str, Check)] = &[$((stringify!($name), $name)),*];
    };
}

targets! {
    specs::amd_xml,
    specs::khronos_json,
    specs::canonical_json,
    specs::errata,
    specs::assembly_formats,
    specs::semantics_text,
    specs::semantics_xml,
    machine::spirv_module,
    machine::spirv_text,
    machine::machine_code,
    machine::assembly,
    machine::code_object,
    machine::executor,
    command::run_arguments,
}
