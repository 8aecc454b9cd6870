//! C++17 enums and tables, and plain C enums, for SPIR-V grammars.

use std::collections::HashMap;

use isakit_grammar::spirv::{
    Availability, CORE_NAME, Enumeration, Isa, Member, OPCODE_PREFIX, Operand, Quantifier,
};
use isakit_grammar::template::{Templates, c_string};
use isakit_grammar::{Error, Grammar, OutputFile, Provenance};
use serde::Serialize;

use crate::names::identifier;

/// The most name indexes on one line.
const INDEXES_A_LINE: usize = 12;

pub(crate) fn generate(grammars: &[Grammar]) -> Result<Vec<OutputFile>, Error> {
    let isas: Vec<_> = grammars.iter().filter_map(Grammar::as_spirv).collect();
    if isas.is_empty() {
        return Ok(Vec::new());
    }
    let templates = Templates::new([
        ("banner", include_str!("../templates/banner.tera")),
        ("h", include_str!("../templates/spirv/set.h.tera")),
        ("hpp", include_str!("../templates/spirv/set.hpp.tera")),
    ])?;
    let mut files = vec![
        OutputFile::new("isakit/spirv_tables.hpp", include_str!("../templates/spirv/tables.hpp")),
        OutputFile::new("isakit/spirv_operands.hpp", include_str!("../templates/spirv/operands.hpp")),
        OutputFile::new("isakit/spirv_module.hpp", include_str!("../templates/spirv/module.hpp")),
    ];
    for isa in isas {
        let header = Header::new(isa);
        for ending in ["h", "hpp"] {
            files.push(OutputFile::new(
                format!("isakit/{}.{ending}", isa.name),
                templates.render(ending, &header)?,
            ));
        }
    }
    Ok(files)
}

#[derive(Serialize)]
struct Header<'a> {
    name: &'a str,
    provenance: &'a Provenance,
    namespace: String,
    c_prefix: String,
    macro_prefix: String,
    core: Option<CoreWords>,
    enums: Vec<Enum>,
    arrays: [Array; 6],
    set: String,
}

#[derive(Serialize)]
struct CoreWords {
    magic_number: u32,
    version: u32,
}

#[derive(Serialize)]
struct Enum {
    name: String,
    is_mask: bool,
    members: Vec<Constant>,
    /// The member of the set that describes its values.
    entries: String,
}

#[derive(Serialize)]
struct Constant {
    name: String,
    value: String,
    /// Whether a C enum can hold it.
    fits_int: bool,
}

impl<'a> Header<'a> {
    fn new(isa: &'a Isa) -> Self {
        let mut arrays = Arrays::new(isa);
        let rows = isa.instructions.iter().map(|i| {
            let (detail, role) = (&i.detail, isa.role(i).map(|role| format!(", tables::Role::{role}")));
            let fields =
                arrays.entry(detail.opcode, &i.name, &i.aliases, &detail.operands, &detail.availability);
            format!("{{{fields}{}}}", role.unwrap_or_default())
        });
        let rows = rows.collect();
        let instructions = arrays.entries(rows, &isa.opcodes());
        let mut enums = vec![Enum::new(isa, &isa.opcodes(), "instructions".to_owned())];
        let mut kinds = Vec::new();
        for (index, kind) in isa.operand_kinds.iter().enumerate() {
            let (category, bases) = (kind.category(), kind.bases().unwrap_or_default());
            let enumerants = kind.enumerants().unwrap_or_default().iter();
            let rows = enumerants
                .map(|e| {
                    let (parameters, when) = (&e.detail.parameters, &e.detail.availability);
                    format!("{{{}}}", arrays.entry(e.value, &e.name, &e.aliases, parameters, when))
                })
                .collect();
            let entries = kind.enumeration().map_or_else(
                || "{}".to_owned(),
                |enumeration| {
                    enums.push(Enum::new(isa, &enumeration, format!("operand_kinds[{index}].enumerants")));
                    arrays.entries(rows, &enumeration)
                },
            );
            let parts = bases.iter().map(|base| arrays.operand(base, Quantifier::One, "")).collect();
            let parts = arrays.operands.span(parts, usize::MAX);
            kinds.push(format!(
                "{{{}, C::{category}, {}, {entries}, {parts}}}",
                c_string(&kind.name),
                arrays.names(bases)
            ));
        }
        let kinds = arrays.kinds.span(kinds, 1);
        let import = match isa.extended().and_then(|set| set.import.as_ref()) {
            Some(import) => format!("{}, {}", c_string(import.text()), import.is_prefix()),
            None => "nullptr, false".to_owned(),
        };
        let inner = if isa.core().is_some() { String::new() } else { format!("::{}", identifier(&isa.name)) };
        let Arrays { names, operands, availabilities, entries, by_name, kinds: kind_rows, .. } = arrays;
        let core = isa
            .core()
            .map(|core| format!(", kMagicNumber, kVersion, {}", c_string(&core.text.non_semantic_prefix)));
        Self {
            name: &isa.name,
            provenance: &isa.provenance,
            namespace: format!("isakit::{CORE_NAME}{inner}"),
            c_prefix: format!("isakit_{}", isa.name),
            macro_prefix: format!("ISAKIT_{}", isa.name.to_ascii_uppercase()),
            core: isa
                .core()
                .map(|core| CoreWords { magic_number: core.magic_number, version: core.version.word() }),
            enums,
            arrays: [names, operands, availabilities, entries, by_name, kind_rows],
            set: format!(
                "{{{}, {import}, {instructions}, {kinds}{}}}",
                c_string(&isa.name),
                core.unwrap_or_default()
            ),
        }
    }
}

impl Enum {
    fn new(isa: &Isa, enumeration: &Enumeration<'_>, entries: String) -> Self {
        let prefix =
            if enumeration.name == OPCODE_PREFIX && isa.core().is_some() { OPCODE_PREFIX } else { "" };
        let constant = |&Member { name, value, .. }: &Member<'_>| Constant {
            name: identifier(&enumeration.identifier(name.strip_prefix(prefix).unwrap_or(name))),
            value: if enumeration.is_mask { format!("{value:#x}") } else { value.to_string() },
            fits_int: i32::try_from(value).is_ok(),
        };
        let members = enumeration.members.iter().map(constant).collect();
        Self { name: identifier(enumeration.name), is_mask: enumeration.is_mask, members, entries }
    }
}

/// A C++ array in which equal runs of items are stored once.
#[derive(Serialize)]
struct Array {
    declaration: String,
    rows: Vec<String>,
    #[serde(skip)]
    name: &'static str,
    #[serde(skip)]
    length: usize,
    #[serde(skip)]
    starts: HashMap<Vec<String>, usize>,
}

impl Array {
    fn new(item: &str, name: &'static str) -> Self {
        Self {
            declaration: format!("{item} {name}"),
            rows: Vec::new(),
            name,
            length: 0,
            starts: HashMap::new(),
        }
    }

    /// A pointer to `items` in the array.
    fn pointer(&mut self, items: Vec<String>, items_a_line: usize) -> String {
        let start = self.starts.entry(items).or_insert_with_key(|items| {
            self.rows.extend(items.chunks(items_a_line).map(|line| line.join(", ")));
            self.length += items.len();
            self.length - items.len()
        });
        format!("{} + {start}", self.name)
    }

    fn span(&mut self, items: Vec<String>, items_a_line: usize) -> String {
        match items.len() {
            0 => "{}".to_owned(),
            count => format!("{{{}, {count}}}", self.pointer(items, items_a_line)),
        }
    }
}

struct Arrays<'a> {
    isa: &'a Isa,
    names: Array,
    operands: Array,
    availabilities: Array,
    entries: Array,
    by_name: Array,
    kinds: Array,
}

impl<'a> Arrays<'a> {
    fn new(isa: &'a Isa) -> Self {
        Self {
            isa,
            names: Array::new("const char*", "kNames"),
            operands: Array::new("tables::Operand", "kOperands"),
            availabilities: Array::new("tables::Availability", "kWhen"),
            entries: Array::new("tables::Entry", "kEntries"),
            by_name: Array::new("tables::NameIndex", "kByName"),
            kinds: Array::new("tables::OperandKind", "kKinds"),
        }
    }

    fn names(&mut self, names: &[String]) -> String {
        self.names.span(names.iter().map(|name| c_string(name)).collect(), usize::MAX)
    }

    fn operand(&self, kind: &str, quantifier: Quantifier, name: &str) -> String {
        let index = self.isa.operand_kinds.iter().position(|known| known.name == kind);
        let index = index.map(|index| format!(", {index}")).unwrap_or_default();
        format!("{{{}, Q::{quantifier:?}, {}{index}}}", c_string(kind), c_string(name))
    }

    /// The fields that instructions and enumerants share.
    fn entry(
        &mut self,
        value: u32,
        name: &str,
        aliases: &[String],
        operands: &[Operand],
        when: &Availability,
    ) -> String {
        let operands = operands.iter().map(|o| self.operand(&o.kind, o.detail.quantifier, &o.name)).collect();
        let operands = self.operands.span(operands, usize::MAX);
        let [since, until] = [when.since.version(), when.until]
            .map(|version| version.map_or_else(|| "kNever".to_owned(), |v| format!("{:#x}", v.word())));
        let (capabilities, extensions) = (self.names(&when.capabilities), self.names(&when.extensions));
        let when = format!("{{{since}, {until}, {capabilities}, {extensions}, {}}}", when.provisional);
        let (aliases, when) = (self.names(aliases), self.availabilities.pointer(vec![when], 1));
        format!("{value}, {}, {aliases}, {operands}, {when}", c_string(name))
    }

    fn entries(&mut self, rows: Vec<String>, enumeration: &Enumeration<'_>) -> String {
        let by_name = enumeration
            .by_name()
            .iter()
            .map(|member| format!("{{{}, {}}}", member.row, member.alias))
            .collect();
        format!("{{{}, {}}}", self.entries.span(rows, 1), self.by_name.span(by_name, INDEXES_A_LINE))
    }
}
