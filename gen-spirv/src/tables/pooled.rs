//! The tables of `ggt.py`: rows without pointers, which index shared pools.
//!
//! A pool grows in the order of first use, so the order of the steps here decides every index.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use indexmap::IndexMap;
use isakit_grammar::spirv::{Enumerant, IdRole, Isa, Quantifier, Row};

use super::names::{self, operand_type};
use super::{BANNER, Prefixed, extensions, with_core};

/// The printing class of an instruction that has none.
const NO_CLASS: &str = "@exclude";

/// The text of `--core-tables-header-output`.
pub fn header(core: &Isa, sets: &[Prefixed<'_>]) -> String {
    let classes = core.core().into_iter().flat_map(|core| &core.classes).map(|class| constant(&class.tag));
    let extensions = extensions(&with_core(core, sets), &[]).into_iter().map(constant);
    let members = |names: Vec<String>| names.iter().map(|name| format!("  {name},\n")).collect::<String>();
    format!(
        "{BANNER}enum class PrintingClass : uint32_t {{\n{}}};\n\nenum Extension : uint32_t {{\n{}}};\n",
        members(Vec::from_iter(BTreeSet::from_iter(classes))),
        members(extensions.collect()),
    )
}

/// The text of `--core-tables-body-output`.
pub fn body(core: &Isa, sets: &[Prefixed<'_>]) -> String {
    let mut sets = sets.to_vec();
    sets.sort_by_key(|set| &set.grammar.name);
    let grammars = with_core(core, &sets);
    let mut body = Body { text: BANNER.to_owned(), ..Body::default() };
    body.extensions(&extensions(&grammars, &[]));
    body.enumerants(&grammars);
    body.instructions(core);
    body.extended_instructions(&sets);
    body.pools();
    body.text
}

fn constant(name: &str) -> String {
    format!("k{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

#[derive(Clone, Copy)]
struct Range {
    first: usize,
    count: usize,
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "IR({}, {})", self.first, self.count)
    }
}

/// Appends `more` to `rows`, and gives where they went.
fn append<T>(rows: &mut Vec<T>, more: impl IntoIterator<Item = T>) -> Range {
    let first = rows.len();
    rows.extend(more);
    Range { first, count: rows.len() - first }
}

/// A pool of lists of names.
#[derive(Clone, Copy)]
enum Pool {
    Aliases,
    Capabilities,
    Extensions,
    Operands,
}

#[derive(Default)]
struct Body {
    text: String,
    strings: IndexMap<String, Range>,
    /// By `Pool`.
    pools: [PooledNames; 4],
}

/// The names of a pool, and where each list lies in them.
type PooledNames = (Vec<String>, HashMap<Vec<String>, Range>);

impl Body {
    /// Adds a string to the pool. Its range includes the terminating zero.
    fn string(&mut self, text: &str) -> Range {
        let first = self.strings.last().map_or(0, |(_, last)| last.first + last.count);
        *self.strings.entry(text.to_owned()).or_insert(Range { first, count: text.len() + 1 })
    }

    fn list(&mut self, pool: Pool, list: &[String]) -> Range {
        list.iter().for_each(|name| _ = self.string(name));
        let (names, ranges) = &mut self.pools[pool as usize];
        *ranges.entry(list.to_vec()).or_insert_with(|| append(names, list.iter().cloned()))
    }

    /// The fields that follow the name of an instruction or an enumerant.
    fn requirements(&mut self, aliases: &[String], row: &Row) -> String {
        let aliases = self.list(Pool::Aliases, aliases);
        let capabilities = self.list(Pool::Capabilities, &row.availability.capabilities);
        let extensions = self.list(Pool::Extensions, &row.availability.extensions);
        format!("{aliases}, {capabilities}, {extensions}, {}", names::versions(&row.availability))
    }

    fn block(&mut self, open: &str, rows: impl IntoIterator<Item = String>, close: &str) {
        self.text += &format!(
            "\n{open}\n{}{close}\n",
            rows.into_iter().map(|row| format!("  {row}\n")).collect::<String>()
        );
    }

    fn array(&mut self, item_type: &str, name: &str, rows: Vec<String>) {
        self.block(&format!("static const std::array<{item_type}, {}> {name}{{{{", rows.len()), rows, "}};");
    }

    /// A function from the members of an enum to ranges.
    fn switch(
        &mut self,
        name: &str,
        (enum_type, value): (&str, &str),
        cases: &IndexMap<String, Range>,
        default: &str,
    ) {
        let cases = cases.iter().map(|(label, range)| format!("  case {label}: return {range};"));
        let open = format!("IndexRange {name}({enum_type} {value}) {{\n  switch({value}) {{");
        self.block(&open, cases, &format!("    default: break;\n  }}\n  return {default};\n}}"));
    }

    fn extensions(&mut self, extensions: &BTreeSet<&str>) {
        let cases =
            extensions.iter().map(|name| (format!("Extension::k{name}"), self.string(name))).collect();
        self.switch("ExtensionToIndexRange", ("Extension", "extension"), &cases, "{}");
        let rows = extensions
            .iter()
            .map(|name| format!("{{{}, static_cast<uint32_t>(k{name})}},", self.string(name)))
            .collect();
        self.array("NameValue", "kExtensionNames", rows);
    }

    fn enumerants(&mut self, grammars: &[Prefixed<'_>]) {
        let kinds = grammars.iter().flat_map(|grammar| grammar.enum_kinds());
        let mut kinds: Vec<_> =
            kinds.map(|(name, enumerants)| (operand_type(&name, Quantifier::One), enumerants)).collect();
        kinds.sort_by(|a, b| a.0.cmp(&b.0));
        let (mut rows, mut ranges, mut positions) = (Vec::new(), IndexMap::new(), HashMap::new());
        for (kind, enumerants) in &kinds {
            let first = rows.len();
            for enumerant in *enumerants {
                append(&mut rows, enumerant.rows().iter().map(|row| self.enumerant(kind, enumerant, row)));
                positions.insert((kind, enumerant.value), rows.len() - 1);
            }
            ranges.insert(kind.clone(), Range { first, count: rows.len() - first });
        }
        self.array("OperandDesc", "kOperandsByValue", rows);
        self.ranges_by_kind("OperandByValueRangeForKind", ranges, grammars);

        let (mut rows, mut ranges) = (Vec::new(), IndexMap::new());
        for (kind, enumerants) in &kinds {
            let names = enumerants
                .iter()
                .flat_map(|each| all_names(each.rows()).map(|name| (name, positions[&(kind, each.value)])));
            let names = self
                .name_rows(names.collect(), |index, name| format!("{} {name} in {kind}", rows.len() + index));
            ranges.insert(kind.clone(), append(&mut rows, names));
        }
        self.array("NameIndex", "kOperandNames", rows);
        self.ranges_by_kind("OperandNameRangeForKind", ranges, grammars);
    }

    fn enumerant(&mut self, kind: &str, enumerant: &Enumerant, row: &Row) -> String {
        let parameters =
            enumerant.detail.parameters.iter().map(|each| operand_type(&each.kind, each.detail.quantifier));
        let (parameters, name) =
            (self.list(Pool::Operands, &parameters.collect::<Vec<_>>()), self.string(&row.name));
        let requirements = self.requirements(&row.aliases, row);
        format!("{{{}, {parameters}, {name}/* {} */, {requirements}}}, // {kind}", enumerant.value, row.name)
    }

    /// The rows of a name index, sorted, each with the comment that `describe` gives for its position.
    fn name_rows(
        &mut self,
        mut names: Vec<(String, usize)>,
        describe: impl Fn(usize, &str) -> String,
    ) -> Vec<String> {
        names.sort();
        let row = |(index, (name, position)): (usize, &(String, usize))| {
            format!("{{{}, {position}}}, // {}", self.string(name), describe(index, name))
        };
        names.iter().enumerate().map(row).collect()
    }

    /// The optional variant of a kind has the same range as the kind. Besides the variants that SPIRV-Tools
    /// has today, a kind gets one when the core grammar makes it optional.
    fn ranges_by_kind(
        &mut self,
        function: &str,
        mut ranges: IndexMap<String, Range>,
        grammars: &[Prefixed<'_>],
    ) {
        let operands =
            grammars[0].grammar.instructions.iter().flat_map(|instruction| &instruction.detail.operands);
        let optional = operands
            .filter(|operand| operand.detail.quantifier == Quantifier::Optional)
            .map(|operand| &*operand.kind);
        let is_enum = |kind: &&str| {
            grammars[0].grammar.operand_kind(kind).is_some_and(|kind| kind.enumerants().is_some())
        };
        for kind in names::OPTIONAL_KINDS
            .into_iter()
            .chain(names::LATER_OPTIONAL_KINDS)
            .chain(optional)
            .filter(is_enum)
        {
            ranges.insert(
                operand_type(kind, Quantifier::Optional),
                ranges[&operand_type(kind, Quantifier::One)],
            );
        }
        self.switch(function, ("spv_operand_type_t", "type"), &ranges, "IR(0,0)");
    }

    fn instructions(&mut self, core: &Isa) {
        let (mut rows, mut names) = (Vec::new(), Vec::new());
        for instruction in &core.instructions {
            let [result, typed] =
                [IdRole::Result, IdRole::ResultType].map(|role| core.has_id(instruction, role));
            let class = constant(if instruction.group.is_empty() { NO_CLASS } else { &instruction.group });
            for row in instruction.rows() {
                let operands = self.list(Pool::Operands, &names::core_operand_types(core, instruction));
                let name = self.string(names::short(&row.name));
                let aliases: Vec<_> =
                    row.aliases.iter().map(|alias| names::short(alias).to_owned()).collect();
                let requirements = self.requirements(&aliases, &row);
                rows.push(format!("{{spv::Op::{}, {result}, {typed}, {operands}, {name}, {requirements}, PrintingClass::{class}}},", row.name));
            }
            names.extend(
                all_names(instruction.rows()).map(|name| (names::short(&name).to_owned(), rows.len() - 1)),
            );
        }
        self.array("InstructionDesc", "kInstructionDesc", rows);
        let rows = self.name_rows(names, |index, name| format!("{index} {name}"));
        self.array("NameIndex", "kInstructionNames", rows);
    }

    fn extended_instructions(&mut self, sets: &[Prefixed<'_>]) {
        let (mut rows, mut name_rows, mut ranges) = (Vec::new(), Vec::new(), IndexMap::new());
        for set in sets {
            let (set_name, mut names) = (&set.grammar.name, Vec::new());
            for instruction in &set.grammar.instructions {
                for row in instruction.rows() {
                    let operands =
                        self.list(Pool::Operands, &set.operand_types(&instruction.detail.operands));
                    let (name, capabilities) = (
                        self.string(&row.name),
                        self.list(Pool::Capabilities, &row.availability.capabilities),
                    );
                    names.push((row.name.clone(), rows.len()));
                    rows.push(format!(
                        "{{{}, {operands}, {name}, {capabilities}}}, // {} in {set_name}",
                        instruction.detail.opcode, row.name
                    ));
                }
            }
            let names = self.name_rows(names, |_, name| format!("{name} in {set_name}"));
            // Both tables have one row for each instruction, so they share their ranges.
            ranges.insert(names::set_type(set.grammar), append(&mut name_rows, names));
        }
        let parameter = ("spv_ext_inst_type_t", "type");
        self.array("ExtInstDesc", "kExtInstByValue", rows);
        self.switch("ExtInstByValueRangeForKind", parameter, &ranges, "IR(0,0)");
        self.array("NameIndex", "kExtInstNames", name_rows);
        self.switch("ExtInstNameRangeForKind", parameter, &ranges, "IR(0,0)");
    }

    fn pools(&mut self) {
        let strings = std::mem::take(&mut self.strings);
        self.block(
            "static const char kStrings[] =",
            strings.iter().map(|(text, range)| format!("\"{text}\\0\" // {range}")),
            ";",
        );
        let [aliases, capabilities, extensions, operands] =
            std::mem::take(&mut self.pools).map(|(names, _)| names);
        let rows =
            aliases.iter().enumerate().map(|(index, name)| format!("{}, // {index} {name}", strings[name]));
        self.block("static const IndexRange kAliasSpans[] = {", rows, "};");
        for (declaration, prefix, names) in [
            ("spv::Capability kCapabilitySpans", "spv::Capability::", capabilities),
            ("spvtools::Extension kExtensionSpans", "spvtools::Extension::k", extensions),
            ("spv_operand_type_t kOperandSpans", "", operands),
        ] {
            let rows = names.iter().enumerate().map(|(index, name)| format!("{prefix}{name}, // {index}"));
            self.block(&format!("static const {declaration}[] = {{"), rows, "};");
        }
    }
}

fn all_names(rows: Vec<Row>) -> impl Iterator<Item = String> {
    rows.into_iter().flat_map(|row| row.aliases.into_iter().chain([row.name]))
}
