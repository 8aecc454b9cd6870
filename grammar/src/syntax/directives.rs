//! Lowers the directives of a format, such as `oilist`, `names` and `custom`.

use super::bits::Bits;
use super::lower::{Lowered, Lowerer};
use super::parser::{Directive, What};
use super::tables::{NO_BIT, NONE, Node, Op, Operand, Test};
use super::verify::{Shape, Start};
use crate::Error;

const DIRECTIVES: [&str; 30] = [
    "peek",
    "unparsed",
    "values",
    "symbolic",
    "ignored",
    "demand",
    "given",
    "apart",
    "among",
    "wave",
    "unprinted",
    "oilist",
    "names",
    "custom",
    "ref",
    "default",
    "unused",
    "width",
    "paired",
    "reject",
    "bank",
    "shared_reads",
    "msbs",
    "scalar_read",
    "scalar_limit",
    "even_vectors",
    "mnemonic",
    "alias",
    "suffix",
    "silent_suffix",
];

/// The hooks that print one number, each with the operation and the second argument of its node.
const NUMBER_HOOKS: [(&str, Op, u32); 8] = [
    ("Hex", Op::Hex, 0),
    ("UnsignedHex", Op::Hex, 1),
    ("Signed", Op::Signed, 0),
    ("SignedHex", Op::SignedHex, 0),
    ("PlusOne", Op::PlusOne, 0),
    ("Saturated", Op::Decimal, 1),
    ("Digits", Op::Digits, 0),
    ("Branch", Op::Branch, 0),
];

/// The parser records the clauses that it has seen as the bits of one word.
const MAX_CLAUSES: usize = 32;

impl<'a> Lowerer<'_, 'a> {
    pub fn directive(&mut self, it: &Directive<'a>) -> Result<Lowered<'a>, Error> {
        let silent = |node: Node| Ok((vec![node], Shape::silent(it.span)));
        let test = |node: Node| Ok((vec![node], Shape { is_conditional: true, ..Shape::silent(it.span) }));
        match it.name {
            "oilist" => self.list(it),
            "names" => self.names(it, Op::Names),
            "values" => {
                let (nodes, shape) = self.names(it, Op::Values)?;
                Ok((nodes, Shape { starts: vec![Start::Value], ends_in_value: true, ..shape }))
            }
            "symbolic" => {
                let (nodes, shape) = self.names(it, Op::Symbolic)?;
                Ok(self.unprinted_value(nodes, shape))
            }
            "ignored" => {
                it.takes(1, 1, "(largest value)")?;
                let node = Node(Op::Ignored, 0, it.number(0)?);
                Ok(self.unprinted_value(vec![node], Shape::text(it.span, Vec::new())))
            }
            "demand" => {
                it.takes(2, 2, "(tests, `why`)")?;
                let (nodes, shape) = self.choice(&it.arguments[0], it.span)?;
                if !shape.starts.is_empty() {
                    return Err(it.span.fault("a demand has no text; use tests such as `among(...)`"));
                }
                silent(Node(Op::Demand, self.join(nodes), self.tables.string(it.literal(1)?).into()))
            }
            "peek" => {
                it.takes(1, 1, "(elements)")?;
                let nodes = self.choice(&it.arguments[0], it.span)?.0;
                test(Node(Op::Peek, self.join(nodes), 0))
            }
            "given" => {
                it.takes(1, 1, "($FIELD)")?;
                test(Node(Op::Given, self.context.bits(it.variable(0)?)?.lower(self.tables), 0))
            }
            "apart" => {
                it.takes(2, 2, "($operand, $operand)")?;
                let (first, second) = (self.source(it.variable(0)?)?.0, self.source(it.variable(1)?)?.0);
                if [first, second].iter().any(|row| row.bits == NONE || row.dwords[0] == 0) {
                    return Err(it.span.fault("expected two operands with a field and a fixed width"));
                }
                let [first, second] = [first, second].map(|row| self.tables.operands.add(row));
                test(Node(Op::Apart, first, second.into()))
            }
            "custom" => self.hook(it),
            "ref" => {
                it.takes(1, 1, "(elements)")?;
                let [elements] = &it.arguments[0][..] else {
                    return Err(it.span.fault("put `( )` around a choice"));
                };
                let (nodes, shape) = self.sequence(elements, it.span)?;
                Ok((nodes, Shape { binds: Vec::new(), ..shape }))
            }
            "width" => {
                it.takes(2, 3, "($operand, dwords)")?;
                let variable = it.variable(0)?;
                let operand = self.context.operand(variable.name);
                let (position, _) = operand.ok_or_else(|| variable.span.fault("expected an operand"))?;
                let least = it.number::<u8>(1)?;
                let most: u8 = if it.arguments.len() == 3 { it.number(2)? } else { least };
                test(Node(
                    Op::Width,
                    position.into(),
                    u32::from_le_bytes([least, most.saturating_sub(least), 0, 0]),
                ))
            }
            "among" => {
                it.takes(2, 2, "($FIELD, values)")?;
                let mut taken = 0;
                for element in it.arguments[1].iter().flatten() {
                    let What::Number(value @ ..32) = element.what else {
                        return Err(element.span.fault("expected a number below 32"));
                    };
                    taken |= 1 << value;
                }
                test(Node(Op::Among, self.context.bits(it.variable(0)?)?.lower(self.tables), taken))
            }
            "wave" => test(Node(Op::Wave, it.number(0)?, 0)),
            "unparsed" => test(Node(Op::Among, Bits::default().lower(self.tables), 0)),
            "unprinted" => test(Node(Op::IsNot, self.tables.tests.add(Test::default()), 0)),
            "paired" if self.context.form.slot == Some(crate::amd::Slot::X) => {
                Ok((vec![Node(Op::Paired, 0, 0)], Shape::text(it.span, vec![Start::Value])))
            }
            "paired" => Err(it.span.fault("only the first half of a dual issue has a `paired()`")),
            "reject" => silent(Node(Op::Reject, self.tables.string(it.literal(0)?), 0)),
            "bank" => {
                it.takes(3, 3, "($operand, port, banks)")?;
                let row = self.source(it.variable(0)?)?.0;
                let (port, banks) = (it.number(1)?, it.number(2)?);
                let port = u32::from_le_bytes([port, banks, (self.shares_reads && banks != 0).into(), 0]);
                silent(Node(Op::Bank, self.tables.operands.add(row), port))
            }
            "msbs" if it.arguments.is_empty() => silent(Node(Op::Msbs, NONE, 0)),
            "msbs" => {
                it.takes(1, 1, "($FIELD)")?;
                silent(Node(Op::Msbs, self.context.bits(it.variable(0)?)?.lower(self.tables), 0))
            }
            "scalar_read" => {
                let name = it.literal(0)?;
                let source = self.tables.source_named(name);
                let source =
                    source.ok_or_else(|| it.span.fault(format!("`sources` does not spell {name}")))?;
                silent(Node(Op::ScalarRead, source.code, source.number.into()))
            }
            _ => self.setting(it).map(|()| (Vec::new(), Shape::silent(it.span))),
        }
    }

    /// A value that is parsed but never printed. A test that always fails comes before it, to stop the
    /// printer.
    fn unprinted_value(&mut self, mut nodes: Vec<Node>, shape: Shape<'a>) -> Lowered<'a> {
        nodes.insert(0, Node(Op::IsNot, self.tables.tests.add(Test::default()), 0));
        (nodes, Shape { starts: vec![Start::Value], ends_in_value: true, is_conditional: true, ..shape })
    }

    /// Lowers the directives that apply to the whole format, wherever in it they are written.
    fn setting(&mut self, it: &Directive<'a>) -> Result<(), Error> {
        match it.name {
            "default" => {
                it.takes(2, 2, "($FIELD, value)")?;
                let test = self.test(it.variable(0)?, it.number(1)?)?;
                self.defaults = self.defaults.with(test);
            }
            "unused" => {
                for position in 0..it.arguments.len() {
                    // One list serves every generation, so a field that this one lacks is not an error.
                    let variable = it.variable(position)?;
                    if self.context.encoding.field(variable.name).is_some() {
                        self.mention(variable)?;
                    }
                }
            }
            "scalar_limit" => self.format.scalar_limit = it.number(0)?,
            "shared_reads" => self.shares_reads = true,
            "even_vectors" => self.operand_flags |= Operand::EVEN,
            "mnemonic" => {
                self.format.mnemonic = self.tables.string(it.literal(0)?);
                self.aliases.push(it.literal(0)?);
            }
            "alias" => self.aliases.push(it.literal(0)?),
            "suffix" | "silent_suffix" => {
                it.takes(2, 2, "(text, rank)")?;
                self.format.suffix = self.tables.string(it.literal(0)?);
                self.format.rank = it.number::<u8>(1)?.min(u8::MAX - 1);
                self.format.shows_suffix = it.name == "suffix";
            }
            name => return Err(it.span.unknown("directive", name, DIRECTIVES)),
        }
        Ok(())
    }

    fn list(&mut self, it: &Directive<'a>) -> Result<Lowered<'a>, Error> {
        it.takes(0, 1, "(clause | clause)")?;
        let (mut children, mut all) = (Vec::new(), Shape::silent(it.span));
        for elements in it.arguments.iter().flatten() {
            let (nodes, clause) = self.guarded(elements, it.span)?;
            if nodes.is_empty() {
                continue;
            }
            if clause.can_be_empty || clause.starts.contains(&Start::Value) {
                return Err(clause
                    .span
                    .fault("a clause must begin with a literal or a name; put one before this"));
            }
            if let Some(Start::Literal(text)) =
                clause.starts.iter().find(|start| all.open_ends.contains(start))
            {
                return Err(clause
                    .span
                    .fault(format!("two clauses begin with `{text}`; merge them into a choice")));
            }
            all.bind_after(&clause)?;
            all.open_ends.extend(clause.starts);
            children.push(self.join(nodes));
        }
        if children.len() > MAX_CLAUSES {
            return Err(it.span.fault(format!("a list has at most {MAX_CLAUSES} clauses")));
        }
        if children.is_empty() {
            return Ok((Vec::new(), all));
        }
        let separator = self.tables.string(it.parameter.map_or(" ", |separator| separator.text));
        let quiet = self.quiet_all(&children).map_or(NONE, |test| self.tables.tests.add(test));
        let op = if it.has_plus { Op::NonEmptyList } else { Op::List };
        let node = self.parent(op, [&[quiet, separator], &children[..]].concat());
        let shape = Shape {
            can_be_empty: !it.has_plus,
            is_conditional: it.has_plus,
            starts: all.open_ends.clone(),
            ..all
        };
        Ok((vec![node], shape))
    }

    /// A test that some bits have their default values, such that none of `nodes` prints when it holds.
    fn quiet_all(&self, nodes: &[u16]) -> Option<Test> {
        nodes.iter().try_fold(Test::default(), |all, &node| Some(all.with(self.quiet(node)?)))
    }

    fn quiet(&self, node: u16) -> Option<Test> {
        let &Node(op, first, count) = self.tables.nodes.0.get_index(node.into())?;
        let children = || self.tables.children.rows.get(first.into()..)?.get(..count as usize);
        match op {
            Op::Sequence => self.quiet(*children()?.first()?),
            Op::Choice => self.quiet_all(children()?),
            Op::Is | Op::IsNot => {
                let &test = self.tables.tests.0.get_index(first.into())?;
                Some(self.defaults.under(test.0)).filter(|&defaults| (defaults == test) == (op == Op::IsNot))
            }
            _ => None,
        }
    }

    /// `names($X, `a` `b` 5 `c`)`: a name has the number before it, or one more than the name before it.
    fn names(&mut self, it: &Directive<'a>, op: Op) -> Result<Lowered<'a>, Error> {
        it.takes(2, 2, "($FIELD, names)")?;
        let (variable, mut value) = (it.variable(0)?, 0);
        let (mut names, mut starts, mut has_gaps) = (Vec::new(), Vec::new(), false);
        let width = self.context.bits(variable)?.width();
        for element in it.arguments[1].iter().flatten() {
            match element.what {
                What::Number(number) => (value, has_gaps) = (number, true),
                What::Literal(name) if value >> width == 0 && !name.is_empty() => {
                    names.push((value as u32, self.tables.string(name)));
                    starts.push(Start::Literal(name));
                    value += 1;
                }
                _ => {
                    return Err(element
                        .span
                        .fault(format!("expected a name whose value fits in {width} bits")));
                }
            }
        }
        let count = u16::try_from(names.len()).map_err(|_| it.span.fault("too many names"))?;
        let list = u32::from(self.tables.names.add(names)) | u32::from(count) << 16;
        let (nodes, shape) = self.value(variable, op, list)?;
        let is_conditional = has_gaps || value >> width == 0;
        Ok((nodes, Shape { starts, ends_in_value: false, is_conditional, ..shape }))
    }

    fn hook(&mut self, it: &Directive<'a>) -> Result<Lowered<'a>, Error> {
        let name = it.parameter.map_or("", |parameter| parameter.text);
        if let Some(&(_, op, second)) = NUMBER_HOOKS.iter().find(|(known, ..)| *known == name) {
            it.takes(1, 1, &format!("<{name}>($FIELD)"))?;
            return self.value(it.variable(0)?, op, second);
        }
        match name {
            "Small" => {
                it.takes(2, 2, "<Small>($FIELD, largest decimal)")?;
                self.value(it.variable(0)?, Op::Small, it.number(1)?)
            }
            "Source" => {
                it.takes(2, 3, "<Source>($operand, $NEGATE, $ABSOLUTE)")?;
                let (mut row, mut shape) = self.source(it.variable(0)?)?;
                for (position, bit) in (1..it.arguments.len()).zip([&mut row.negate, &mut row.absolute]) {
                    let variable = it.variable(position)?;
                    let bits = self.mention(variable)?;
                    *bit = bits.offset(0).filter(|_| bits.width() == 1).unwrap_or(NO_BIT);
                    if *bit == NO_BIT {
                        return Err(variable
                            .span
                            .fault(format!("expected one bit, such as `${}[0]`", variable.name)));
                    }
                    shape.bind_after(&self.value(variable, Op::Decimal, 0)?.1)?;
                }
                Ok((vec![Node(Op::Operand, self.tables.operands.add(row), 0)], shape))
            }
            _ => {
                let known = NUMBER_HOOKS.iter().map(|(name, ..)| *name).chain(["Small", "Source"]);
                Err(it.parameter.map_or(it.span, |parameter| parameter.span).unknown("hook", name, known))
            }
        }
    }
}
