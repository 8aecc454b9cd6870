//! Whole programs as text: listings of AMD GPU code objects, and assembly with labels and directives.

pub mod spirv;
