//! Encoding conditions. Both of AMD's expression forms become one tree, and the tree is evaluated to
//! find which values of which fields it accepts: its name and its shape do not matter.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::spelling;
use crate::amd::{Constraint, Field, Test};
use crate::xml::Element;
use crate::{Error, ErrorKind};

/// The widest field whose values are all tried.
const MAX_FIELD_BITS: u32 = 10;
/// The most combinations of values that are tried.
const MAX_COMBINATIONS: usize = 1 << 14;

#[derive(Debug, Clone)]
pub(super) enum Condition {
    Always(bool),
    /// A field's value is among these, or within these inclusive ranges.
    Within(String, Vec<(u32, u32)>),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

/// A node of either expression form.
enum Node<'e, 'a> {
    Operator(String, Vec<&'e Element<'a>>),
    Name(String),
    Number(u32),
}

fn unsupported(element: &Element<'_>, what: &str) -> Error {
    element.error(ErrorKind::Unsupported, format!("an encoding condition cannot use {what}"))
}

/// The children of `parent` that are expressions, and not types.
fn operands<'e, 'a>(parent: &'e Element<'a>) -> Result<Vec<&'e Element<'a>>, Error> {
    let mut operands = Vec::new();
    for child in parent.children.iter().filter(|child| !matches!(child.name, "ty" | "type")) {
        if child.attribute("Type")?.as_deref() != Some("ReturnType") {
            operands.push(child);
        }
    }
    Ok(operands)
}

fn node<'e, 'a>(element: &'e Element<'a>) -> Result<Node<'e, 'a>, Error> {
    let attribute = |name| element.attribute(name).map(|value| value.unwrap_or_default().trim().to_owned());
    let number = |text: &str| {
        let hexadecimal = text.strip_prefix("0x").map(|digits| u32::from_str_radix(digits, 16));
        // An empty value means true.
        let number = if text.is_empty() { Ok(1) } else { hexadecimal.unwrap_or_else(|| text.parse()) };
        number.map(Node::Number).map_err(|_| unsupported(element, &format!("the value `{text}`")))
    };
    match (element.name, attribute("Type")?.as_str()) {
        ("op", _) => Ok(Node::Operator(attribute("type")?, operands(element)?)),
        ("id", _) => Ok(Node::Name(attribute("val")?)),
        ("lit", _) => number(&attribute("val")?),
        ("Expression", "Operator") => Ok(Node::Operator(
            element.get("Operator")?.text().to_owned(),
            operands(element.get("Subexpressions")?)?,
        )),
        ("Expression", "Id") => Ok(Node::Name(element.get("Label")?.text().to_owned())),
        ("Expression", "Literal") => number(element.get("Value")?.text()),
        (name, _) => Err(unsupported(element, &format!("this <{name}>"))),
    }
}

/// The field that `INST.anything.FIELD` names.
fn field(element: &Element<'_>, encoding: &str) -> Result<String, Error> {
    match node(element)? {
        Node::Name(name) => Ok(spelling::field(encoding, &name).to_owned()),
        Node::Operator(operator, operands) => match (operator.as_str(), operands.as_slice()) {
            (".fieldderef", [_, last]) | (".cast", [last]) => field(last, encoding),
            _ => Err(unsupported(element, &format!("`{operator}` in place of a field"))),
        },
        Node::Number(_) => Err(unsupported(element, "a number in place of a field")),
    }
}

fn numbers(element: &Element<'_>) -> Result<Vec<u32>, Error> {
    match node(element)? {
        Node::Number(number) => Ok(vec![number]),
        Node::Operator(operator, items) if matches!(operator.as_str(), ".cons_array" | ".cast") => {
            Ok(items.into_iter().map(numbers).collect::<Result<Vec<_>, _>>()?.concat())
        }
        _ => Err(unsupported(element, "anything but numbers to compare a field with")),
    }
}

impl Condition {
    /// Reads the expression inside a `CondtionExpression` element.
    pub fn read(holder: &Element<'_>, encoding: &str) -> Result<Self, Error> {
        let parts = operands(holder)?.into_iter().map(|part| Self::read_node(part, encoding));
        Ok(Self::All(parts.collect::<Result<_, _>>()?))
    }

    fn read_node(element: &Element<'_>, encoding: &str) -> Result<Self, Error> {
        let not = |condition| Self::Not(Box::new(condition));
        let is_set = || Ok(not(Self::Within(field(element, encoding)?, vec![(0, 0)])));
        let (operator, operands) = match node(element)? {
            Node::Number(number) => return Ok(Self::Always(number != 0)),
            Node::Name(_) => return is_set(),
            Node::Operator(operator, operands) => (operator, operands),
        };
        let parts =
            || operands.iter().map(|part| Self::read_node(part, encoding)).collect::<Result<Vec<_>, _>>();
        let within = |left, right, range: fn(u32) -> (u32, u32)| {
            Ok::<_, Error>(Self::Within(
                field(left, encoding)?,
                numbers(right)?.into_iter().map(range).collect(),
            ))
        };
        match (operator.as_str(), operands.as_slice()) {
            ("&&", _) | (".cast", [_]) => Ok(Self::All(parts()?)),
            ("||", _) => Ok(Self::Any(parts()?)),
            ("!" | ".boolneg", [_]) => Ok(not(Self::All(parts()?))),
            (".fieldderef", _) => is_set(),
            ("==" | ".within", [left, right]) => within(left, right, |n| (n, n)),
            ("!=" | "<>" | ".notwithin", [left, right]) => within(left, right, |n| (n, n)).map(not),
            ("<=", [left, right]) => within(left, right, |n| (0, n)),
            (">", [left, right]) => within(left, right, |n| (0, n)).map(not),
            (">=", [left, right]) => within(left, right, |n| (n, u32::MAX)),
            ("<", [left, right]) => within(left, right, |n| (n, u32::MAX)).map(not),
            _ => Err(unsupported(element, &format!("`{operator}` with {} operands", operands.len()))),
        }
    }

    /// Conditions of which at least one holds exactly when this one does.
    pub fn alternatives(&self) -> Vec<&Self> {
        match self {
            Self::Any(parts) => parts.iter().flat_map(Self::alternatives).collect(),
            Self::All(parts) if parts.len() == 1 => parts[0].alternatives(),
            _ => vec![self],
        }
    }

    fn holds(&self, values: &BTreeMap<&str, u32>) -> bool {
        match self {
            Self::Always(truth) => *truth,
            Self::Within(field, ranges) => {
                let value = values.get(field.as_str()).copied().unwrap_or(0);
                ranges.iter().any(|&(low, high)| (low..=high).contains(&value))
            }
            Self::Not(inner) => !inner.holds(values),
            Self::All(parts) => parts.iter().all(|part| part.holds(values)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(values)),
        }
    }

    /// For each tested field, collects the values at which the result of some test can change. The values
    /// between two such cuts all behave alike.
    fn cuts<'s>(&'s self, cuts: &mut BTreeMap<&'s str, BTreeSet<u32>>) {
        match self {
            Self::Always(_) => {}
            Self::Within(field, ranges) => {
                let bounds = ranges.iter().flat_map(|&(low, high)| [low, high.saturating_add(1)]);
                cuts.entry(field).or_default().extend(bounds.chain([0]));
            }
            Self::Not(inner) => inner.cuts(cuts),
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.cuts(cuts)),
        }
    }

    /// Rewrites the condition as independent constraints on single fields, sorted by field.
    pub fn constraints(&self, fields: &[Field]) -> Result<Vec<Constraint>, String> {
        let mut cuts = BTreeMap::new();
        self.cuts(&mut cuts);
        let mut combinations = vec![BTreeMap::new()];
        let mut limits = BTreeMap::new();
        for (&name, values) in &mut cuts {
            let field = fields.iter().find(|field| field.name == name);
            let width =
                field.ok_or(format!("a condition tests {name}, which is not one of its fields"))?.width();
            if width > MAX_FIELD_BITS || combinations.len() * values.len() > MAX_COMBINATIONS {
                return Err(format!("a condition on {name} has too many cases"));
            }
            values.retain(|&value| value < 1 << width);
            limits.insert(name, 1u32 << width);
            let with = |known: &BTreeMap<_, _>, value| {
                let mut values = known.clone();
                values.insert(name, value);
                values
            };
            combinations = combinations
                .iter()
                .flat_map(|known| values.iter().map(move |&value| with(known, value)))
                .collect();
        }
        combinations.retain(|values| self.holds(values));
        let accepted = |name: &str| combinations.iter().map(|values| values[name]).collect::<HashSet<_>>();
        if combinations.len() != cuts.keys().map(|name| accepted(name).len()).product::<usize>() {
            return Err("its conditions tie the values of several fields together".to_owned());
        }
        if combinations.is_empty() {
            return Err("its conditions never hold".to_owned());
        }
        let constraints = cuts.iter().filter_map(|(&name, cuts)| {
            let accepted = accepted(name);
            let passes =
                |value: &u32| cuts.range(..=*value).next_back().is_some_and(|cut| accepted.contains(cut));
            let (yes, no): (Vec<_>, Vec<_>) = (0..limits[name]).partition(passes);
            let test = if yes.len() <= no.len() && yes != [0] { Test::OneOf(yes) } else { Test::NoneOf(no) };
            (test != Test::NoneOf(Vec::new())).then(|| Constraint { field: name.to_owned(), test })
        });
        Ok(constraints.collect())
    }
}
