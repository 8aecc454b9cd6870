//! Stage 1: the elements of a semantics file to terms, which keep AMD's own operations.

use crate::semantics::{Element, FloatFormat, Type};
use crate::source::Source;
use crate::{Error, ErrorKind, xml};

/// An `<op>`, `<id>` or `<lit>`.
#[derive(Debug, Clone)]
pub(super) struct Term {
    pub kind: Kind,
    /// The type of an `<op>`, or the value of the others.
    pub text: String,
    pub offset: usize,
    /// The type in its `<ty>`, if that is a value type. For a function, the type of its result.
    pub ty: Option<Type>,
    /// What its `<type>` says.
    pub target: Option<Type>,
    pub children: Vec<Term>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Op,
    Id,
    Literal,
}

impl Term {
    pub fn op(&self) -> Option<&str> {
        (self.kind == Kind::Op).then_some(&self.text)
    }

    pub fn id(&self) -> Option<&str> {
        (self.kind == Kind::Id).then_some(&self.text)
    }

    /// The term without any casts around it.
    pub fn bare(&self) -> &Self {
        match self.children.as_slice() {
            [inner] if self.op() == Some(".cast") => inner.bare(),
            _ => self,
        }
    }

    /// The first term in it that passes `test`.
    pub fn find(&self, test: &impl Fn(&Self) -> bool) -> Option<&Self> {
        if test(self) { Some(self) } else { self.children.iter().find_map(|child| child.find(test)) }
    }
}

/// An instruction that is more than a stub.
#[derive(Debug)]
pub(super) struct Entry {
    pub name: String,
    pub root: Term,
}

/// `small` gives the formats of 8-bit floats, which differ between architectures: `FP`, then `BF`.
pub(super) fn entries(source: Source<'_>, small: [FloatFormat; 2]) -> Result<Vec<Entry>, Error> {
    let (mut reader, mut root) = xml::Reader::new(&source)?;
    reader.fill(&mut root)?;
    reader.finish()?;
    for version in root.list("Document", "SchemaVersion") {
        if !matches!(version.text().split('.').next().map(str::parse), Some(Ok(0u32 | 1))) {
            let cause = format!("the schema version is {}, but this release reads 1.x", version.text());
            return Err(version.error(ErrorKind::Unsupported, cause));
        }
    }
    let mut entries = Vec::new();
    for instruction in root.get("ISASemanticsExtension")?.list("Instructions", "Instruction") {
        let name = instruction.get("InstructionName")?.text().to_owned();
        if let Some(semantics) = instruction.find("InstructionSemantics") {
            entries.extend(term(semantics, small)?.map(|root| Entry { name, root }));
        }
    }
    Ok(entries)
}

/// Reads an element as a term. A stub gives `None`, and an unknown element gives the term inside it.
fn term(element: &xml::Element<'_>, small: [FloatFormat; 2]) -> Result<Option<Term>, Error> {
    let inner = element.children.iter().filter(|child| !matches!(child.name, "ty" | "type"));
    let mut children =
        inner.filter_map(|child| term(child, small).transpose()).collect::<Result<Vec<_>, _>>()?;
    let required = |name| {
        let value = element.attribute(name)?.map(String::from);
        value
            .ok_or_else(|| element.error(ErrorKind::Malformed, format!("<{}> has no `{name}`", element.name)))
    };
    let (kind, text) = match element.name {
        "op" => (Kind::Op, required("type")?),
        "id" => (Kind::Id, required("val")?.replace("laneID", "laneId")),
        "lit" => (Kind::Literal, required("val")?),
        _ if children.len() <= 1 => return Ok(children.pop()),
        _ => (Kind::Op, ":seq".to_owned()),
    };
    if kind == Kind::Op && text.is_empty() {
        return Ok(None);
    }
    let annotation = |name| element.find(name).map_or(Ok(None), |holder| type_in(holder, small));
    Ok(Some(Term {
        kind,
        text,
        offset: element.offset,
        ty: annotation("ty")?,
        target: annotation("type")?,
        children,
    }))
}

/// Records and strings give `None`, and so do sizes that the tree does not have.
fn type_in(holder: &xml::Element<'_>, small: [FloatFormat; 2]) -> Result<Option<Type>, Error> {
    let Some(form) = holder.children.first() else { return Ok(None) };
    let size = form.attribute("size")?.and_then(|size| size.trim().parse().ok());
    Ok(match form.name {
        "t" => single(&form.attribute("base")?.unwrap_or_default(), size.unwrap_or(0), small),
        "arr" => type_in(form, small)?
            .and_then(|element| element.times(size.unwrap_or(Type::MAX_BITS / element.bits()))),
        "lambda" => form.find("ret").map_or(Ok(None), |result| type_in(result, small))?,
        _ => None,
    })
}

pub(super) fn single(base: &str, size: u32, small: [FloatFormat; 2]) -> Option<Type> {
    let format = match (base, size) {
        ("B" | "U" | "I", _) => return Type::integer(base == "I", size).or(Type::raw(size)),
        ("F", 16) => FloatFormat::F16,
        ("F", 32) => FloatFormat::F32,
        ("F", 64) => FloatFormat::F64,
        ("BF", 16) => FloatFormat::Bf16,
        ("FP", 8) => small[0],
        ("BF", 8) => small[1],
        ("FP", 6) => FloatFormat::E2m3,
        ("BF", 6) => FloatFormat::E3m2,
        ("FP", 4) => FloatFormat::E2m1,
        _ => return None,
    };
    Some(Type::single(Element::Float(format)))
}

/// A type as the pseudocode spells it after a dot, or in the name of a conversion: `f32`, `bf8`.
pub(super) fn spelled(name: &str, small: [FloatFormat; 2]) -> Option<Type> {
    let (base, size) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    single(&base.to_ascii_uppercase(), size.parse().ok()?, small)
}
