//! `isakit spirv-tables`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::ArgGroup;
use isakit_gen_spirv::tables::{Prefixed, classic, pooled};
use isakit_grammar::spirv::{CORE_NAME, Isa};
use isakit_grammar::{Grammar, Library, json};

use crate::output;

const CLASSIC: &str = "As generate_grammar_tables.py";
const POOLED: &str = "As ggt.py";

/// How the GN build system writes an empty prefix.
const NO_PREFIX: &str = "...nil...";
/// The prefix that the classic script gives to the kinds of OpenCL.DebugInfo.100.
const CL_DEBUG_PREFIX: &str = "CLDEBUG100_";

/// What the classic tables of operand kinds and extensions are made from.
const CLASSIC_INPUTS: [&str; 3] =
    ["spirv_core_grammar", "extinst_debuginfo_grammar", "extinst_cldebuginfo100_grammar"];

/// Write the C++ info tables of SPIRV-Tools, with the flags of its table scripts.
#[derive(Debug, clap::Args)]
#[command(args_override_self = true, infer_long_args = true)]
#[command(group = ArgGroup::new("output").required(true).multiple(true))]
pub struct SpirvTables {
    /// The core grammar. Any GRAMMAR is Khronos's JSON, canonical JSON or a built-in name.
    #[arg(long, value_name = "GRAMMAR")]
    spirv_core_grammar: Option<PathBuf>,

    /// The DebugInfo grammar.
    #[arg(long, value_name = "GRAMMAR", help_heading = CLASSIC)]
    extinst_debuginfo_grammar: Option<PathBuf>,
    /// The OpenCL.DebugInfo.100 grammar.
    #[arg(long, value_name = "GRAMMAR", help_heading = CLASSIC)]
    extinst_cldebuginfo100_grammar: Option<PathBuf>,
    /// The GLSL.std.450 grammar.
    #[arg(long, value_name = "GRAMMAR", help_heading = CLASSIC, requires = "glsl_insts_output")]
    extinst_glsl_grammar: Option<PathBuf>,
    /// The OpenCL.std grammar.
    #[arg(long, value_name = "GRAMMAR", help_heading = CLASSIC, requires = "opencl_insts_output")]
    extinst_opencl_grammar: Option<PathBuf>,
    /// The grammar of any other extended set.
    #[arg(long, value_name = "GRAMMAR", help_heading = CLASSIC, requires = "vendor_insts_output")]
    extinst_vendor_grammar: Option<PathBuf>,
    /// What to put before the names of that set's operand kinds; ...nil... means nothing.
    #[arg(long, value_name = "PREFIX", help_heading = CLASSIC, value_parser = prefix)]
    vendor_operand_kind_prefix: Option<String>,
    /// Where to write the core instructions.
    #[arg(long, value_name = "FILE", help_heading = CLASSIC, group = "output", requires = "operand_kinds_output")]
    core_insts_output: Option<PathBuf>,
    /// Where to write the operand kinds.
    #[arg(long, value_name = "FILE", help_heading = CLASSIC, group = "output", requires = "core_insts_output", requires_all = CLASSIC_INPUTS)]
    operand_kinds_output: Option<PathBuf>,
    /// Where to write the GLSL.std.450 instructions.
    #[arg(long, value_name = "FILE", help_heading = CLASSIC, group = "output", requires = "extinst_glsl_grammar")]
    glsl_insts_output: Option<PathBuf>,
    /// Where to write the OpenCL.std instructions.
    #[arg(long, value_name = "FILE", help_heading = CLASSIC, group = "output", requires = "extinst_opencl_grammar")]
    opencl_insts_output: Option<PathBuf>,
    /// Where to write the other set's instructions.
    #[arg(long, value_name = "FILE", help_heading = CLASSIC, group = "output", requires = "extinst_vendor_grammar")]
    vendor_insts_output: Option<PathBuf>,
    /// Where to write the members of the extension enum.
    #[arg(long, value_name = "FILE", help_heading = CLASSIC, group = "output", requires_all = CLASSIC_INPUTS)]
    extension_enum_output: Option<PathBuf>,
    /// Where to write the functions between enums and strings.
    #[arg(long, value_name = "FILE", help_heading = CLASSIC, group = "output", requires_all = CLASSIC_INPUTS)]
    enum_string_mapping_output: Option<PathBuf>,

    /// An extended set, after the prefix for its operand kinds, which can be empty. Repeat it for each set.
    #[arg(long, value_name = "PREFIX,GRAMMAR", help_heading = POOLED, value_parser = prefixed_path)]
    extinst: Vec<(String, PathBuf)>,
    /// Where to write the tables.
    #[arg(long, value_name = "FILE", help_heading = POOLED, group = "output", requires_all = ["spirv_core_grammar", "extinst"])]
    core_tables_body_output: Option<PathBuf>,
    /// Where to write the enums of printing classes and extensions.
    #[arg(long, value_name = "FILE", help_heading = POOLED, group = "output", requires_all = ["spirv_core_grammar", "extinst"])]
    core_tables_header_output: Option<PathBuf>,
}

fn prefix(text: &str) -> Result<String, &'static str> {
    match text {
        NO_PREFIX => Ok(String::new()),
        _ if text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => Ok(text.to_owned()),
        _ => Err("a prefix may only have letters, digits and `_`"),
    }
}

fn prefixed_path(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (start, path) =
        text.split_once(',').ok_or("expected a prefix, which can be empty, a comma and a grammar")?;
    Ok((prefix(start)?, path.into()))
}

/// Each file to write, if it was asked for, with its text.
type Outputs<'a> = Vec<(&'a Option<PathBuf>, String)>;

impl SpirvTables {
    pub fn run(self) -> anyhow::Result<()> {
        let mut library = isakit_specs::library();
        let core = self.spirv_core_grammar.as_ref().map(|path| load(&library, path, true)).transpose()?;
        let mut outputs = Vec::new();
        if let Some(core) = &core {
            // The sets may use kinds and capabilities that the built-in core does not have yet.
            let text = json::to_string(&Grammar::Spirv(Box::new(core.clone())));
            library.insert(&format!("spirv/{CORE_NAME}.json"), text.into_bytes());
            outputs.extend(self.classic_core(core, &library)?);
            outputs.extend(self.pooled(core, &library)?);
        }
        outputs.extend(self.classic_sets(&library)?);
        let outputs = outputs.iter().filter_map(|(path, text)| Some((path.as_deref()?, text.as_bytes())));
        let outputs: Vec<_> = outputs.collect();
        for folder in outputs.iter().filter_map(|(path, _)| path.parent()) {
            fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        output::distinct(self.grammars(), outputs.iter().map(|(path, _)| path))?;
        output::write_all(&outputs)
    }

    fn grammars(&self) -> impl Iterator<Item = &PathBuf> {
        let single = [
            &self.spirv_core_grammar,
            &self.extinst_debuginfo_grammar,
            &self.extinst_cldebuginfo100_grammar,
            &self.extinst_glsl_grammar,
            &self.extinst_opencl_grammar,
            &self.extinst_vendor_grammar,
        ];
        single.into_iter().flatten().chain(self.extinst.iter().map(|(_, path)| path))
    }

    fn classic_core(&self, core: &Isa, library: &Library) -> anyhow::Result<Outputs<'_>> {
        let (Some(debug), Some(cl_debug)) =
            (&self.extinst_debuginfo_grammar, &self.extinst_cldebuginfo100_grammar)
        else {
            return Ok(Vec::new());
        };
        let (debug, cl_debug) = (load(library, debug, false)?, load(library, cl_debug, false)?);
        let sets = [Prefixed::new("", &debug), Prefixed::new(CL_DEBUG_PREFIX, &cl_debug)];
        Ok(vec![
            (&self.core_insts_output, classic::core_instructions(core)),
            (&self.operand_kinds_output, classic::operand_kinds(core, &sets)),
            (&self.extension_enum_output, classic::extension_enum(core, &sets)),
            (&self.enum_string_mapping_output, classic::string_mappings(core, &sets)?),
        ])
    }

    fn classic_sets(&self, library: &Library) -> anyhow::Result<Outputs<'_>> {
        let vendor_prefix = self.vendor_operand_kind_prefix.as_deref().unwrap_or_default();
        let mut outputs = Vec::new();
        for (grammar, output, name, prefix) in [
            (&self.extinst_glsl_grammar, &self.glsl_insts_output, Some("glsl"), ""),
            (&self.extinst_opencl_grammar, &self.opencl_insts_output, Some("opencl"), ""),
            (&self.extinst_vendor_grammar, &self.vendor_insts_output, None, vendor_prefix),
        ] {
            if let Some(path) = grammar {
                let set = load(library, path, false)?;
                outputs.push((
                    output,
                    classic::extended_instructions(Prefixed::new(prefix, &set), name.unwrap_or(&set.name)),
                ));
            }
        }
        Ok(outputs)
    }

    fn pooled(&self, core: &Isa, library: &Library) -> anyhow::Result<Outputs<'_>> {
        if self.extinst.is_empty() {
            return Ok(Vec::new());
        }
        let grammars =
            self.extinst.iter().map(|(_, path)| load(library, path, false)).collect::<Result<Vec<_>, _>>()?;
        let sets: Vec<_> =
            self.extinst.iter().zip(&grammars).map(|((prefix, _), set)| Prefixed::new(prefix, set)).collect();
        Ok(vec![
            (&self.core_tables_body_output, pooled::body(core, &sets)),
            (&self.core_tables_header_output, pooled::header(core, &sets)),
        ])
    }
}

fn load(library: &Library, path: &Path, is_core: bool) -> anyhow::Result<Isa> {
    // A set can be newer than the core that it is given with, like DebugInfo with SPIR-V 1.0. Then it is
    // loaded against the built-in core.
    let loaded = library.load(path).or_else(|error| isakit_specs::library().load(path).map_err(|_| error))?;
    crate::warn(&loaded.warnings);
    match <[Grammar; 1]>::try_from(loaded.grammars) {
        Ok([Grammar::Spirv(isa)]) if isa.core().is_some() == is_core => Ok(*isa),
        _ => bail!(
            "{}: expected one {} SPIR-V grammar",
            path.display(),
            if is_core { "core" } else { "extended" }
        ),
    }
}
