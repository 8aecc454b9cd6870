//! One spelling for each name that drifts between AMD's releases and architectures.

use crate::amd::{Access, Literal};

const ENCODINGS: [(&str, &str); 11] = [
    ("FLAT_GLBL", "GLOBAL"),
    ("FLAT_GLOBAL", "GLOBAL"),
    ("FLAT_SCRATCH", "SCRATCH"),
    ("VDS", "DS"),
    ("VDSDIR", "LDSDIR"),
    ("VEXPORT", "EXP"),
    ("VFLAT", "FLAT"),
    ("VGLOBAL", "GLOBAL"),
    ("VOPD3XY", "VOPD3"),
    ("VOPDXY", "VOPD"),
    ("VSCRATCH", "SCRATCH"),
];

const FIELDS: [(&str, &str); 11] = [
    ("ATTRCHAN", "ATTR_CHAN"),
    ("IOFFSET", "OFFSET"),
    ("LITERAL64", Literal::FIELD),
    ("OPSEL", "OP_SEL"),
    ("OPSEL_HI", "OP_SEL_HI"),
    ("OPSEL_HI_2", "OP_SEL_HI_2"),
    ("SCALE_OPSEL", "SCALE_OP_SEL"),
    ("SCALE_OPSEL_HI", "SCALE_OP_SEL_HI"),
    ("SIMM32", Literal::FIELD),
    ("SRSRC", "RSRC"),
    ("SSAMP", "SAMP"),
];

const FLAT_ENCODINGS: [&str; 3] = ["FLAT", "GLOBAL", "SCRATCH"];
const FLAT_FIELDS: [(&str, &str); 2] = [("VADDR", "ADDR"), ("VSRC", "DATA")];

/// Fields that older releases split in two: the whole, and its high part.
pub(super) const SPLIT_FIELDS: [(&str, &str); 3] =
    [("OP", "OPM"), ("OP_SEL_HI", "OP_SEL_HI_2"), ("VM", "VM_HI")];

/// The fields that hold an opcode, the first half of a dual issue before the second.
pub(super) const OPCODE_FIELDS: [&str; 3] = ["OP", "OPX", "OPY"];

const IMPLICIT_NAMES: [(&str, &str); 3] =
    [("SDST_EXEC", "exec"), ("SDST_M0", "m0"), ("SSRC_SPECIAL_SCC", "scc")];

fn renamed<'a>(table: &[(&str, &'static str)], name: &'a str) -> &'a str {
    table.iter().find(|(old, _)| *old == name).map_or(name, |(_, new)| new)
}

/// `AMD RDNA 3.5` becomes `rdna3_5`.
pub(in crate::amd) fn architecture(title: &str) -> String {
    let name = title.to_ascii_lowercase().replace('.', "_");
    name.trim_start_matches("amd").chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').collect()
}

/// AMD's name for an encoding without `ENC_`, and without the `_X` or `_Y` that CDNA 5 gives each half
/// of a dual issue.
pub(super) fn whole_encoding(name: &str) -> &str {
    let name = name.trim_start_matches("ENC_");
    name.strip_suffix("_X").or_else(|| name.strip_suffix("_Y")).unwrap_or(name)
}

pub(super) fn encoding(name: &str) -> String {
    let name = whole_encoding(name).replace("_VOP_", "_").replace("_ENC", "");
    if name.ends_with("_DPP") { name + "16" } else { renamed(&ENCODINGS, &name).to_owned() }
}

/// The name of a field of `encoding`, which has its canonical name.
pub(super) fn field<'a>(encoding: &str, name: &'a str) -> &'a str {
    renamed(&FIELDS, if FLAT_ENCODINGS.contains(&encoding) { renamed(&FLAT_FIELDS, name) } else { name })
}

pub(super) fn kind(name: &str) -> &str {
    name.trim_start_matches("OPR_")
}

pub(super) fn format(name: &str) -> &str {
    name.trim_start_matches("FMT_").trim_start_matches("NUM_")
}

/// Whether a kind stands for memory. Which instructions list one changes with every release.
pub(super) fn is_memory(kind: &str) -> bool {
    matches!(kind, "DSMEM" | "GPUMEM")
}

pub(super) fn implicit_operand(kind: &str) -> String {
    renamed(&IMPLICIT_NAMES, kind).to_ascii_lowercase()
}

/// An explicit operand's name. It describes the operand's role, and so is the same in every form of an
/// instruction.
pub(super) fn operand(field: Option<&str>, kind: &str, format: &str, access: Access) -> String {
    let name = match (field, format) {
        (_, "M64") if access.writes() => "SDST",
        (None, "M64") => "SRC2",
        (None, _) if kind == "VGPR" => "VADDR",
        (None, _) => kind,
        (Some(field), _) => field,
    };
    let is_source = name.contains("SRC") && name.ends_with(|c: char| c.is_ascii_digit());
    match name.trim_start_matches(['S', 'V']).strip_prefix("RC") {
        Some(rest) if is_source => format!("src{}", rest.trim_start_matches(['X', 'Y'])),
        _ if name.starts_with("VDST") => "vdst".to_owned(),
        _ => name.to_ascii_lowercase(),
    }
}
