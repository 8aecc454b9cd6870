//! The `specs/` folder of isakit, built into a program.
//!
//! ```no_run
//! let loaded = isakit_specs::library().load("gfx942")?;
//! assert_eq!(loaded.grammars[0].name(), "cdna3");
//! # Ok::<(), isakit_grammar::Error>(())
//! ```

use isakit_grammar::Library;

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The built-in specifications, with their targets, errata, assembly formats and semantics.
pub fn library() -> Library {
    Library::from_files(FILES.iter().copied())
}
