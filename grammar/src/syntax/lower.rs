//! Lowers the tree of one format to table rows, verifying it on the way.

use super::bits::{Bits, Mask};
use super::lexer::Span;
use super::operand::Context;
use super::parser::{Alternatives, Element, Variable, What};
use super::tables::{Format, NONE, Node, Op, Operand, Tables, Test};
use super::verify::{Shape, Start, check_complete};
use crate::Error;
use crate::amd::{self, Encoding, Slot};

const MAX_BITS: u32 = 192;
const LONGEST_OWN_END: usize = 3;
const UNTESTABLE: &str = "only the first 128 bits of an instruction can be tested";

/// The nodes of an element, which are a sequence, and what the verifier knows of it.
pub(super) type Lowered<'a> = (Vec<Node>, Shape<'a>);

pub(super) struct Lowerer<'t, 'a> {
    pub context: Context<'t>,
    pub tables: &'t mut Tables,
    pub format: Format,
    pub aliases: Vec<&'a str>,
    /// The defaults that `default` directives have set so far.
    pub defaults: Test,
    /// The flags that every operand starts with.
    pub operand_flags: u8,
    /// Whether both halves of a dual issue can read one register through one port.
    pub shares_reads: bool,
    pub mentioned: Mask,
}

/// Lowers one format. Returns the position of its row, and the extra names that the parser accepts for its
/// instruction.
pub(super) fn lower<'a>(
    elements: &[Element<'a>],
    whole: Span<'a>,
    context: Context<'_>,
    tables: &mut Tables,
) -> Result<(u16, Vec<&'a str>), Error> {
    let Context { encoding, form, .. } = context;
    if encoding.bits > MAX_BITS {
        return Err(whole.fault(format!("a format covers at most {MAX_BITS} bits and a literal")));
    }
    let format = Format {
        body: NONE,
        defaults: NONE,
        opcode: encoding.opcode_field(form.slot).map(Bits::of_field).unwrap_or_default().lower(tables),
        dwords: (encoding.bits / 32) as u8,
        mnemonic: NONE,
        suffix: tables.string(""),
        shows_suffix: false,
        scalar_limit: 0,
        rank: 0,
    };
    let defaults = identity(encoding).ok_or_else(|| whole.fault(UNTESTABLE))?;
    let (aliases, operand_flags, shares_reads, mentioned) = Default::default();
    let mut lowerer =
        Lowerer { context, tables, format, aliases, defaults, operand_flags, shares_reads, mentioned };
    let (nodes, shape) = lowerer.sequence(elements, whole)?;
    if let Some((_, span)) = shape.anchors {
        return Err(span.fault("an anchor needs a group around it; write `( ... )?`, or remove the `^`"));
    }
    check_complete(context, lowerer.mentioned, whole)?;
    lowerer.format.body = lowerer.join(nodes);
    let opcodes = encoding.opcode_fields.iter().filter_map(|name| encoding.field(name));
    let opcodes = opcodes.fold(Mask::default(), |all, field| all.union(Bits::of_field(field).mask()));
    let opcodes = opcodes.testable().ok_or_else(|| whole.fault(UNTESTABLE))?;
    lowerer.format.defaults = lowerer.tables.tests.add(Test(opcodes, lowerer.defaults.1));
    if form.slot == Some(Slot::Y) {
        lowerer.format.rank = u8::MAX;
    }
    Ok((lowerer.tables.formats.add(lowerer.format), lowerer.aliases))
}

/// The bits that put an instruction in `encoding`.
fn identity(encoding: &Encoding) -> Option<Test> {
    let demanded = encoding.condition.iter().filter_map(|constraint| match &constraint.test {
        amd::Test::OneOf(values) => Some((&constraint.field, values.first()?)),
        amd::Test::NoneOf(_) => None,
    });
    let mut fixed = encoding.identifier.iter().chain(demanded);
    fixed.try_fold(Test::default(), |all, (name, &value)| {
        Some(all.with(Bits::of_field(encoding.field(name)?).test(value)?))
    })
}

impl<'a> Lowerer<'_, 'a> {
    pub fn sequence(&mut self, elements: &[Element<'a>], around: Span<'a>) -> Result<Lowered<'a>, Error> {
        let (mut nodes, mut shape) =
            (Vec::new(), Shape::silent(elements.first().map_or(around, |first| first.span)));
        for element in elements {
            let (more, next) = self.element(element)?;
            nodes.extend(more);
            shape = shape.then(next)?;
        }
        Ok((nodes, shape))
    }

    /// Joins a sequence of nodes into one node.
    pub fn join(&mut self, nodes: Vec<Node>) -> u16 {
        let (mut children, mut nodes) = (Vec::new(), nodes.into_iter().peekable());
        while let Some(node) = nodes.next() {
            let text = if node.0 == Op::Text { &self.tables.strings.0[usize::from(node.1)] } else { "-" };
            let fused = nodes.next_if(|next| next.0 == Op::Operand && ", ".ends_with(text));
            let node = fused.map_or(node, |operand| Node(Op::Operand, operand.1, text.len() as u32));
            children.push(self.tables.nodes.add(node));
        }
        // Many formats end alike after their operands, and so can share that part.
        let is_operand =
            |&child: &u16| self.tables.nodes.0.get_index(child.into()).is_some_and(|it| it.0 == Op::Operand);
        if let Some(last) =
            children.iter().rposition(is_operand).filter(|last| children.len() - last > LONGEST_OWN_END)
        {
            let end = self.parent(Op::Sequence, children.split_off(last + 1));
            children.push(self.tables.nodes.add(end));
        }
        if let [only] = children[..] {
            return only;
        }
        let sequence = self.parent(Op::Sequence, children);
        self.tables.nodes.add(sequence)
    }

    pub fn parent(&mut self, op: Op, children: Vec<u16>) -> Node {
        let count = children.len() as u32;
        Node(op, self.tables.children.add(children), count)
    }

    /// A sequence that prints only when one of its anchors, if it has any, is not at its default.
    pub fn guarded(&mut self, elements: &[Element<'a>], around: Span<'a>) -> Result<Lowered<'a>, Error> {
        let (mut nodes, mut shape) = self.sequence(elements, around)?;
        if let Some((mask, span)) = shape.anchors.take() {
            let test = self.defaults.under(mask.testable().ok_or_else(|| span.fault(UNTESTABLE))?);
            nodes.insert(0, Node(Op::IsNot, self.tables.tests.add(test), 0));
            shape.is_conditional = true;
        }
        Ok((nodes, shape))
    }

    fn element(&mut self, element: &Element<'a>) -> Result<Lowered<'a>, Error> {
        let span = element.span;
        match &element.what {
            What::Literal("") => Ok((Vec::new(), Shape::silent(span))),
            What::Literal(text) => {
                let node = Node(Op::Text, self.tables.string(text), 0);
                Ok((vec![node], Shape::text(span, vec![Start::Literal(text)])))
            }
            What::Number(number) => {
                Err(span.fault(format!("a number is no element; write `` `{number}` ``")))
            }
            What::Variable(variable) if self.context.is_source(variable) => {
                let (row, shape) = self.source(variable)?;
                Ok((vec![Node(Op::Operand, self.tables.operands.add(row), 0)], shape))
            }
            What::Variable(variable) => self.value(variable, Op::Decimal, 0),
            What::Test { variable, value, equal } => {
                let test = self.test(variable, *value)?;
                let node = Node(if *equal { Op::Is } else { Op::IsNot }, self.tables.tests.add(test), 0);
                Ok((vec![node], Shape { is_conditional: true, ..Shape::silent(span) }))
            }
            What::Choice(alternatives) => self.choice(alternatives, span),
            What::Optional(present, absent) => {
                let (present, absent) = (self.choice(present, span)?, self.choice(absent, span)?);
                if !present.1.is_conditional {
                    let cause = "this optional group would always print; mark a field in it with `^`, \
                                 or begin it with a test such as `$FIELD=1`";
                    return Err(span.fault(cause));
                }
                let starts = if absent.1.can_be_empty { present.1.starts.clone() } else { Vec::new() };
                let (nodes, mut shape) = self.either(vec![present, absent], span);
                shape.open_ends.extend(starts);
                Ok((nodes, shape))
            }
            What::Directive(directive) => self.directive(directive),
        }
    }

    pub fn choice(&mut self, alternatives: &Alternatives<'a>, span: Span<'a>) -> Result<Lowered<'a>, Error> {
        let lowered = alternatives.iter().map(|alternative| self.guarded(alternative, span));
        let lowered = lowered.collect::<Result<_, _>>()?;
        Ok(self.either(lowered, span))
    }

    fn either(&mut self, mut alternatives: Vec<Lowered<'a>>, span: Span<'a>) -> Lowered<'a> {
        if alternatives.len() == 1 {
            return alternatives.remove(0);
        }
        let (children, shapes): (_, Vec<_>) =
            alternatives.into_iter().map(|(nodes, shape)| (self.join(nodes), shape)).unzip();
        let shape = shapes.into_iter().reduce(Shape::or).unwrap_or(Shape::silent(span));
        (vec![self.parent(Op::Choice, children)], Shape { span, ..shape })
    }

    pub fn mention(&mut self, variable: &Variable<'a>) -> Result<Bits, Error> {
        let bits = self.context.bits(variable)?;
        self.mentioned = self.mentioned.union(bits.mask());
        Ok(bits)
    }

    /// The test that `variable` has `value`.
    pub fn test(&mut self, variable: &Variable<'a>, value: u64) -> Result<Test, Error> {
        let bits = self.mention(variable)?;
        if value >> bits.width() != 0 {
            return Err(variable.span.fault(format!("{value} does not fit in {} bits", bits.width())));
        }
        bits.test(value as u32).ok_or_else(|| variable.span.fault(UNTESTABLE))
    }

    /// A variable that is printed as a number or a name.
    pub fn value(&mut self, variable: &Variable<'a>, op: Op, second: u32) -> Result<Lowered<'a>, Error> {
        let bits = self.mention(variable)?;
        let shape = Shape {
            binds: vec![(bits.mask(), variable.name, variable.span)],
            anchors: variable.is_anchor.then_some((bits.mask(), variable.span)),
            ..Shape::text(variable.span, vec![Start::Value])
        };
        Ok((vec![Node(op, bits.lower(self.tables), second)], shape))
    }

    /// A variable that is printed as a register or a constant.
    pub fn source(&mut self, variable: &Variable<'a>) -> Result<(Operand, Shape<'a>), Error> {
        let row = self.context.lower(variable, self.operand_flags, self.tables)?;
        let mut shape = Shape::text(variable.span, vec![Start::Value]);
        shape.is_conditional = row.dwords[0] == 0;
        if variable.is_anchor && !shape.is_conditional {
            let name = variable.name;
            return Err(variable.span.fault(format!("`${name}` is never absent, so it cannot be an anchor")));
        }
        if row.bits != NONE {
            // Operands can share the bits above their register number, and in a dual issue the lowest bit
            // too. So only the other bits count as bound.
            let bits = self.mention(variable)?;
            let own =
                Mask(std::array::from_fn(|dword| bits.low_mask(8).0[dword] & !bits.low_mask(1).0[dword]));
            shape.binds.push((own, variable.name, variable.span));
        }
        Ok((row, shape))
    }
}
