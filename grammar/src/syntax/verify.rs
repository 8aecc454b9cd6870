//! What is known of a lowered element, and the checks on how elements combine.

use super::bits::{Bits, Mask};
use super::lexer::Span;
use super::operand::Context;
use crate::Error;
use crate::amd::Literal;

/// What the text of an element can begin with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Start<'a> {
    Literal(&'a str),
    /// A number or an operand, whose end only a literal can mark.
    Value,
}

#[derive(Debug, Clone)]
pub(super) struct Shape<'a> {
    pub span: Span<'a>,
    /// Whether it can have no text.
    pub can_be_empty: bool,
    pub starts: Vec<Start<'a>>,
    /// How an optional part at its end can begin. What follows it must begin differently.
    pub open_ends: Vec<Start<'a>>,
    pub ends_in_value: bool,
    /// The bits that its text sets, with the variables that set them.
    pub binds: Vec<(Mask, &'a str, Span<'a>)>,
    /// The bits of its anchors, until an enclosing group uses them.
    pub anchors: Option<(Mask, Span<'a>)>,
    /// Whether there are instructions for which it does not print.
    pub is_conditional: bool,
}

impl<'a> Shape<'a> {
    pub fn silent(span: Span<'a>) -> Self {
        Self {
            span,
            can_be_empty: true,
            starts: Vec::new(),
            open_ends: Vec::new(),
            ends_in_value: false,
            binds: Vec::new(),
            anchors: None,
            is_conditional: false,
        }
    }

    pub fn text(span: Span<'a>, starts: Vec<Start<'a>>) -> Self {
        Self { can_be_empty: false, ends_in_value: starts == [Start::Value], starts, ..Self::silent(span) }
    }

    /// Fails if `next` binds what this already does, and otherwise takes its bindings.
    pub fn bind_after(&mut self, next: &Self) -> Result<(), Error> {
        for (mask, name, span) in &next.binds {
            if let Some((_, earlier, _)) = self.binds.iter().find(|(bound, ..)| bound.meets(*mask)) {
                return Err(span.fault(if earlier == name {
                    format!("`${name}` is bound twice; write `ref(${name})` to repeat it")
                } else {
                    format!("`${name}` has bits that `${earlier}` already binds; remove one of them")
                }));
            }
        }
        self.binds.extend(next.binds.iter().cloned());
        Ok(())
    }

    /// The shape of this element followed by `next`.
    pub fn then(mut self, next: Self) -> Result<Self, Error> {
        self.bind_after(&next)?;
        if self.ends_in_value && next.starts.contains(&Start::Value) {
            return Err(next
                .span
                .fault("this would run into the value before it; put a literal between them"));
        }
        if let Some(start) = next.starts.iter().find(|start| self.open_ends.contains(start)) {
            let start =
                if let Start::Literal(text) = start { format!("`{text}`") } else { "a value".to_owned() };
            return Err(next.span.fault(format!(
                "this begins with {start}, as the optional part before it does; begin one of them otherwise"
            )));
        }
        if self.can_be_empty {
            self.starts.extend(next.starts);
        }
        if !next.can_be_empty {
            (self.open_ends, self.ends_in_value) = (Vec::new(), false);
        }
        self.open_ends.extend(next.open_ends);
        self.ends_in_value |= next.ends_in_value;
        self.can_be_empty &= next.can_be_empty;
        self.is_conditional |= next.is_conditional;
        self.anchors = match (self.anchors, next.anchors) {
            (Some((ours, span)), Some((theirs, _))) => Some((ours.union(theirs), span)),
            (ours, theirs) => ours.or(theirs),
        };
        Ok(self)
    }

    /// The shape of a choice between this element and `other`.
    pub fn or(mut self, other: Self) -> Self {
        self.can_be_empty |= other.can_be_empty;
        self.ends_in_value |= other.ends_in_value;
        self.is_conditional &= other.is_conditional;
        self.starts.extend(other.starts);
        self.open_ends.extend(other.open_ends);
        self.binds.extend(other.binds);
        self
    }
}

/// Fails if an operand, or a field that holds no operand, is not among the `mentioned` bits.
pub(super) fn check_complete(context: Context<'_>, mentioned: Mask, whole: Span<'_>) -> Result<(), Error> {
    let Context { isa, encoding, form } = context;
    let mask =
        |name: &str| encoding.field(name).map_or(Mask::default(), |field| Bits::of_field(field).low_mask(8));
    for operand in &form.operands {
        let field = operand.detail.field.as_deref().filter(|&field| field != Literal::FIELD);
        if field.is_some_and(|field| !mask(field).meets(mentioned)) {
            let name = &operand.name;
            return Err(whole.fault(format!("the operand `${name}` is never bound; add it to the format")));
        }
    }
    let conditions = encoding.condition.iter().map(|constraint| &constraint.field);
    let fixed: Vec<_> = encoding.identifier.keys().chain(&encoding.opcode_fields).chain(conditions).collect();
    let is_unbound = |field: &&crate::amd::Field| {
        !fixed.contains(&&field.name) && !Bits::of_field(field).mask().meets(mentioned)
    };
    for field in encoding.fields.iter().filter(is_unbound) {
        let forms = isa.instructions.iter().flat_map(|instruction| &instruction.detail.forms);
        let mut operands =
            forms.filter(|other| other.encoding == form.encoding).flat_map(|other| &other.operands);
        let bits = mask(&field.name);
        if !operands.any(|operand| operand.detail.field.as_deref().is_some_and(|name| mask(name).meets(bits)))
        {
            let name = &field.name;
            return Err(
                whole.fault(format!("the modifier `${name}` is never bound; add it, or `unused(${name})`"))
            );
        }
    }
    Ok(())
}
