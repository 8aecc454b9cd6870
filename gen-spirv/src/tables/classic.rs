//! The tables of `generate_grammar_tables.py`: rows that point to small named arrays.

use std::collections::BTreeSet;

use isakit_grammar::Error;
use isakit_grammar::spirv::{CAPABILITY_KIND, Enumerant, IdRole, Isa, OperandKind, Quantifier};
use isakit_grammar::template::Templates;
use serde::Serialize;

use super::names::{self, operand_type};
use super::{BANNER, Prefixed, extensions, with_core};

const VARIABLE: &str = "pygen_variable";

/// The row of a kind without enumerants, as C++ has no empty arrays.
const PLACEHOLDER: &str =
    r#"{"place holder", 0, 0, nullptr, 0, nullptr, 0, nullptr, {}, SPV_SPIRV_VERSION_WORD(999,0), 0}"#;

/// The distinct lists of one sort of name. Each becomes an array that is named after its content.
struct Lists {
    tag: &'static str,
    item_type: &'static str,
    item: fn(&String) -> String,
    lists: BTreeSet<Vec<String>>,
}

impl Lists {
    /// For aliases, capabilities and extensions.
    fn all() -> [Self; 3] {
        let new = |tag, item_type, item| Self { tag, item_type, item, lists: BTreeSet::new() };
        [
            new("aliases", "char*", |name| format!("\"{name}\"")),
            new("caps", "spv::Capability", |name| format!("spv::Capability::{name}")),
            new("exts", "spvtools::Extension", |name| format!("spvtools::Extension::k{name}")),
        ]
    }

    fn array_name(&self, list: &[String]) -> String {
        format!("{VARIABLE}_{}_{}", self.tag, list.concat())
    }

    /// The two fields of a row: the length of `list`, and its array.
    fn fields(&mut self, list: &[String]) -> String {
        if list.is_empty() {
            return "0, nullptr".to_owned();
        }
        self.lists.insert(list.to_vec());
        format!("{}, {}", list.len(), self.array_name(list))
    }

    fn definitions(&self) -> String {
        let definition = |list: &Vec<String>| {
            let items: Vec<_> = list.iter().map(self.item).collect();
            format!(
                "static const {} {}[] = {{{}}};\n",
                self.item_type,
                self.array_name(list),
                items.join(", ")
            )
        };
        self.lists.iter().map(definition).collect()
    }
}

fn array(item_type: &str, name: &str, rows: &[String]) -> String {
    format!("\nstatic const {item_type} {name}[] = {{\n  {}\n}};\n", rows.join(",\n  "))
}

fn file(lists: &[Lists], arrays: &str) -> String {
    format!("{BANNER}{}{arrays}", lists.iter().map(Lists::definitions).collect::<String>())
}

/// The text of `--core-insts-output`.
pub fn core_instructions(core: &Isa) -> String {
    let [mut aliases, mut capabilities, mut extensions] = Lists::all();
    let mut rows = Vec::new();
    for instruction in &core.instructions {
        let operands = names::core_operand_types(core, instruction);
        let [result, typed] =
            [IdRole::Result, IdRole::ResultType].map(|role| u8::from(core.has_id(instruction, role)));
        let mut spellings = instruction.rows();
        spellings.sort_by(|a, b| a.name.cmp(&b.name));
        rows.extend(spellings.iter().map(|row| {
            format!(
                "{{\"{}\", spv::Op::{}, {}, {}, {}, {{{}}}, {result}, {typed}, {}, {}}}",
                names::short(&row.name),
                row.name,
                aliases.fields(&row.aliases),
                capabilities.fields(&row.availability.capabilities),
                operands.len(),
                operands.join(", "),
                extensions.fields(&row.availability.extensions),
                names::versions(&row.availability),
            )
        }));
    }
    file(&[aliases, capabilities, extensions], &array("spv_opcode_desc_t", "kOpcodeTableEntries", &rows))
}

/// The text of `--glsl-insts-output`, `--opencl-insts-output` or `--vendor-insts-output`. The table
/// is called `{name}_entries`.
pub fn extended_instructions(set: Prefixed<'_>, name: &str) -> String {
    let [_, mut capabilities, _] = Lists::all();
    let mut rows = Vec::new();
    for instruction in &set.grammar.instructions {
        let mut operands = set.operand_types(&instruction.detail.operands);
        operands.push(operand_type("None", Quantifier::One));
        rows.extend(instruction.rows().iter().map(|row| {
            let capabilities = capabilities.fields(&row.availability.capabilities);
            format!(
                "{{\"{}\", {}, {capabilities}, {{{}}}}}",
                row.name,
                instruction.detail.opcode,
                operands.join(", ")
            )
        }));
    }
    file(&[capabilities], &array("spv_ext_inst_desc_t", &format!("{name}_entries"), &rows))
}

/// The text of `--operand-kinds-output`, for the kinds of the core and of `sets`.
pub fn operand_kinds(core: &Isa, sets: &[Prefixed<'_>]) -> String {
    let mut lists = Lists::all();
    let (mut arrays, mut groups, mut optional_groups) = (String::new(), Vec::new(), Vec::new());
    for (kind, enumerants) in with_core(core, sets).into_iter().flat_map(Prefixed::enum_kinds) {
        let mut rows: Vec<_> =
            enumerants.iter().flat_map(|enumerant| enumerant_rows(enumerant, &mut lists)).collect();
        if rows.is_empty() {
            rows.push(PLACEHOLDER.to_owned());
        }
        let name = format!("{VARIABLE}_{kind}Entries");
        arrays += &array("spv_operand_desc_t", &name, &rows);
        let group =
            |quantifier| format!("{{{}, ARRAY_SIZE({name}), {name}}}", operand_type(&kind, quantifier));
        groups.push(group(Quantifier::One));
        optional_groups.extend(names::OPTIONAL_KINDS.contains(&&*kind).then(|| group(Quantifier::Optional)));
    }
    groups.extend(optional_groups);
    arrays += &array("spv_operand_desc_group_t", &format!("{VARIABLE}_OperandInfoTable"), &groups);
    file(&lists, &arrays)
}

fn enumerant_rows(
    enumerant: &Enumerant,
    [aliases, capabilities, extensions]: &mut [Lists; 3],
) -> Vec<String> {
    let detail = &enumerant.detail;
    let value = match usize::from(detail.hex_digits) {
        0 => enumerant.value.to_string(),
        digits => format!("0x{:0digits$x}", enumerant.value),
    };
    // The script drops the quantifiers of parameters, and gives each row of an enumerant the extensions of
    // all its rows.
    let parameters: Vec<_> =
        detail.parameters.iter().map(|each| operand_type(&each.kind, Quantifier::One)).collect();
    let all_extensions = Vec::from_iter(BTreeSet::from_iter(detail.availability.extensions.iter().cloned()));
    let rows = enumerant.rows().into_iter().map(|row| {
        format!(
            "{{\"{}\", {value}, {}, {}, {}, {{{}}}, {}}}",
            row.name,
            aliases.fields(&row.aliases),
            capabilities.fields(&row.availability.capabilities),
            extensions.fields(&all_extensions),
            parameters.join(", "),
            names::versions(&row.availability),
        )
    });
    rows.collect()
}

/// The text of `--extension-enum-output`.
pub fn extension_enum(core: &Isa, sets: &[Prefixed<'_>]) -> String {
    let extensions = extensions(&with_core(core, sets), &names::CLASSIC_EXTENSIONS);
    format!("{BANNER}k{}\n", Vec::from_iter(extensions).join(",\nk"))
}

/// The text of `--enum-string-mapping-output`.
pub fn string_mappings(core: &Isa, sets: &[Prefixed<'_>]) -> Result<String, Error> {
    #[derive(Serialize)]
    struct Context<'a> {
        extensions: BTreeSet<&'a str>,
        capabilities: Vec<&'a str>,
    }
    let capabilities =
        core.operand_kind(CAPABILITY_KIND).and_then(OperandKind::enumerants).unwrap_or_default();
    let context = Context {
        extensions: extensions(&with_core(core, sets), &names::CLASSIC_EXTENSIONS),
        capabilities: capabilities.iter().map(|capability| capability.name.as_str()).collect(),
    };
    let templates =
        Templates::new([("mappings", include_str!("../../templates/tables/string_mappings.inc.tera"))])?;
    Ok(format!("{BANNER}{}", templates.render("mappings", &context)?))
}
