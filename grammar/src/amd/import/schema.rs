//! Which elements AMD's schema has, so that any other can be reported.

use std::collections::HashSet;

use crate::xml::Element;
use crate::{Error, ErrorKind};

/// Whether an element only holds records, and is streamed rather than read whole.
pub(super) fn is_container(parent: &str, name: &str) -> bool {
    matches!(
        (parent, name),
        ("Spec", "ISA")
            | ("IsaAdditions", "InstructionAdditions")
            | ("ISA", "Encodings" | "Instructions" | "DataFormats" | "OperandTypes")
    )
}

/// The children that an element may have. `None` leaves the check to the element's reader.
fn children(parent: &str) -> Option<&'static [&'static str]> {
    Some(match parent {
        "Operand" => &["FieldName", "DataFormatName", "OperandType", "OperandSize"],
        "Operands" => &["Operand"],
        "InstructionEncoding" => &["EncodingName", "EncodingCondition", "Opcode", "Operands"],
        "InstructionEncodings" => &["InstructionEncoding"],
        "Instruction" => &[
            "InstructionFlags",
            "InstructionName",
            "AliasedInstructionNames",
            "Description",
            "InstructionEncodings",
            "FunctionalGroup",
        ],
        "InstructionFlags" => &[
            "IsBranch",
            "IsConditionalBranch",
            "IsIndirectBranch",
            "IsProgramTerminator",
            "IsImmediatelyExecuted",
        ],
        "AliasedInstructionNames" => &["InstructionName"],
        "Instructions" | "InstructionAdditions" => &["Instruction"],
        "IsaAdditions" => &["EncodingIdentifierAdditions", "InstructionAdditions"],
        "EncodingIdentifierAdditions" => return None,
        "Spec" => &["Document", "ISA"],
        "Document" => &["Copyright", "Sensitivity", "License", "ReleaseDate", "SchemaVersion"],
        "ISA" => &[
            "Architecture",
            "Encodings",
            "Instructions",
            "DataFormats",
            "OperandTypes",
            "FunctionalGroups",
            "FunctionalSubgroups",
        ],
        "Architecture" => &["ArchitectureName", "ArchitectureId"],
        "Encodings" => &["Encoding"],
        "Encoding" => &[
            "EncodingName",
            "BitCount",
            "EncodingIdentifierMask",
            "EncodingIdentifiers",
            "EncodingConditions",
            "Description",
            "MicrocodeFormat",
        ],
        "EncodingIdentifiers" => &["EncodingIdentifier", "EncodingIdentifer"],
        "EncodingConditions" => &["EncodingCondition"],
        "EncodingCondition" => &["ConditionName", "ConditionId", "CondtionExpression", "ConditionExpression"],
        "CondtionExpression" | "ConditionExpression" => return None,
        "MicrocodeFormat" | "DataAttributes" => &["BitMap"],
        "BitMap" => &["Field"],
        "Field" => &["FieldName", "Description", "BitLayout", "FieldPredefinedValues"],
        "BitLayout" => &["Range"],
        "Range" => &["BitCount", "BitOffset", "Padding"],
        "Padding" => &["BitCount", "Value"],
        "DataFormats" => &["DataFormat"],
        "DataFormat" => {
            &["DataFormatName", "Description", "DataType", "BitCount", "ComponentCount", "DataAttributes"]
        }
        "OperandTypes" => &["OperandType"],
        "OperandType" => {
            &["OperandTypeName", "Description", "Subtypes", "OperandPredefinedValues", "MicrocodeFormat"]
        }
        "Subtypes" => &["Subtype"],
        "OperandPredefinedValues" | "FieldPredefinedValues" => &["PredefinedValue"],
        "PredefinedValue" => &["Name", "Description", "Value"],
        "FunctionalGroups" => &["FunctionalGroup"],
        "FunctionalGroup" => &["Name", "Description", "Subgroup", "FunctionalSubgroups"],
        "FunctionalSubgroups" => &["Subgroup", "FunctionalSubgroup"],
        "FunctionalSubgroup" => &["Name", "Description"],
        _ => &[],
    })
}

/// Warns of each unknown element once.
#[derive(Debug, Default)]
pub(super) struct Unknown {
    seen: HashSet<String>,
    pub warnings: Vec<Error>,
}

impl Unknown {
    /// Finding a warning's line takes a pass over the file, so the number of warnings is limited.
    const MAX_WARNINGS: usize = 100;

    /// Whether `child` belongs inside `parent`.
    pub fn check(&mut self, parent: &str, child: &Element<'_>) -> bool {
        let known = children(parent).is_none_or(|names| names.contains(&child.name));
        if !known && self.warnings.len() < Self::MAX_WARNINGS {
            let cause = format!("the unknown element <{}> in <{parent}> is ignored", child.name);
            if self.seen.insert(cause.clone()) {
                self.warnings.push(child.error(ErrorKind::Unsupported, cause));
            }
        }
        known
    }

    pub fn check_tree(&mut self, element: &Element<'_>) {
        if !element.children.is_empty() && children(element.name).is_some() {
            for child in &element.children {
                if self.check(element.name, child) {
                    self.check_tree(child);
                }
            }
        }
    }
}
