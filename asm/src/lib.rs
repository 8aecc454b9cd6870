//! Whole programs as text: listings of AMD GPU code objects, and assembly with labels and directives.
//!
//! [`amd`] and [`spirv`] each start with an example.

pub mod amd;
mod quotes;
pub mod spirv;
