//! How SPIRV-Tools spells what the grammars name.

use isakit_grammar::spirv::{Availability, Instruction, Isa, OPCODE_PREFIX, Quantifier, Version};

use super::Prefixed;

/// The kinds that its public enum names differently.
const RENAMED_KINDS: [(&str, &str); 19] = [
    ("Dim", "Dimensionality"),
    ("FPFastMathMode", "FpFastMathMode"),
    ("FPRoundingMode", "FpRoundingMode"),
    ("IdMemorySemantics", "MemorySemanticsId"),
    ("IdRef", "Id"),
    ("IdResult", "ResultId"),
    ("IdResultType", "TypeId"),
    ("IdScope", "ScopeId"),
    ("ImageFormat", "SamplerImageFormat"),
    ("ImageOperands", "Image"),
    ("KernelEnqueueFlags", "KernelEnqFlags"),
    ("LiteralContextDependentNumber", "TypedLiteralNumber"),
    ("LiteralExtInstInteger", "ExtensionInstructionNumber"),
    ("LiteralSpecConstantOpInteger", "SpecConstantOpNumber"),
    ("MemorySemantics", "MemorySemanticsId"),
    ("PairIdRefIdRef", "Id"),
    ("PairIdRefLiteralInteger", "IdLiteralInteger"),
    ("PairLiteralIntegerIdRef", "LiteralIntegerId"),
    ("Scope", "ScopeId"),
];

/// The sets that its public enum names differently.
const RENAMED_SETS: [(&str, &str); 2] =
    [("nonsemantic_shader_debuginfo", "nonsemantic_shader_debuginfo_100"), ("opencl_std_100", "opencl_std")];

/// The kinds that had an optional variant in v2025.2, in the order in which `ggt.py` lists them.
pub const OPTIONAL_KINDS: [&str; 8] = [
    "ImageOperands",
    "AccessQualifier",
    "MemoryAccess",
    "PackedVectorFormat",
    "CooperativeMatrixOperands",
    "MatrixMultiplyAccumulateOperands",
    "RawAccessChainOperands",
    "FPEncoding",
];

/// The kinds that gained an optional variant later.
pub const LATER_OPTIONAL_KINDS: [&str; 2] = ["TensorOperands", "Capability"];

/// The extensions that it knows although no grammar names them.
pub const EXTENSIONS_WITHOUT_GRAMMAR: [&str; 5] = [
    "SPV_AMD_gpu_shader_half_float",
    "SPV_AMD_gpu_shader_int16",
    "SPV_EXT_relaxed_printf_string_address_space",
    "SPV_KHR_non_semantic_info",
    "SPV_VALIDATOR_ignore_type_decl_unique",
];

/// The extensions that are only named by grammars that the classic script did not read.
pub const CLASSIC_EXTENSIONS: [&str; 2] = ["SPV_AMD_gcn_shader", "SPV_AMD_shader_trinary_minmax"];

/// The instruction whose trailing ids SPIRV-Tools leaves out, because it takes them from the extended set.
const WITHOUT_TRAILING_IDS: &str = "OpExtInst";

fn renamed<'a>(renames: &[(&str, &'a str)], name: &'a str) -> &'a str {
    renames.iter().find(|&&(old, _)| old == name).map_or(name, |&(_, new)| new)
}

/// A member of `spv_operand_type_t`.
pub fn operand_type(kind: &str, quantifier: Quantifier) -> String {
    let prefix = match quantifier {
        Quantifier::Optional => "Optional",
        Quantifier::Repeated => "Variable",
        _ => "",
    };
    let mut name = String::from("SPV_OPERAND_TYPE_");
    let mut follows_lower_case = false;
    for c in prefix.chars().chain(renamed(&RENAMED_KINDS, kind).chars()) {
        if follows_lower_case && c.is_ascii_uppercase() {
            name.push('_');
        }
        follows_lower_case = c.is_ascii_lowercase();
        name.push(c.to_ascii_uppercase());
    }
    name
}

/// The operand types of a core instruction.
pub fn core_operand_types(core: &Isa, instruction: &Instruction) -> Vec<String> {
    let mut operands = &*instruction.detail.operands;
    if let [fixed @ .., last] = operands
        && instruction.name == WITHOUT_TRAILING_IDS
        && last.detail.quantifier == Quantifier::Repeated
    {
        operands = fixed;
    }
    Prefixed::new("", core).operand_types(operands)
}

/// A member of `spv_ext_inst_type_t`.
pub fn set_type(set: &Isa) -> String {
    format!("SPV_EXT_INST_TYPE_{}", renamed(&RENAMED_SETS, &set.name).to_ascii_uppercase())
}

/// The name of a core instruction without its `Op`.
pub fn short(name: &str) -> &str {
    name.strip_prefix(OPCODE_PREFIX).unwrap_or(name)
}

/// The first and the last version.
pub fn versions(availability: &Availability) -> String {
    let word = |version: Option<Version>| match version {
        Some(Version { major, minor }) => format!("SPV_SPIRV_VERSION_WORD({major},{minor})"),
        None => "0xffffffffu".to_owned(),
    };
    format!("{}, {}", word(availability.since.version()), word(availability.until))
}
