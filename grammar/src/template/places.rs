//! Tells which tag of a template failed. Tera's syntax tree has no positions, so each tag is found in the text, and
//! gets a call before it that records its number.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use tera::ast::{Expr, ExprVal, FunctionCall, LogicExpr, LogicOperator, Node, WS};
use tera::{Template, Tera, Value};

use super::presence::Presence;

/// How deep macros and included files can nest. Past it, they probably never end.
const MAX_DEPTH: usize = 1000;
const AT: &str = "__at";
const ENTER: &str = "__enter";
const LEAVE: &str = "__leave";

thread_local! {
    /// The numbers of the tags that called or included the current one, and last that of the current tag.
    static TRAIL: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// The tags at which the last rendering on this thread stopped, the outermost first.
pub(super) fn take_trail() -> Vec<usize> {
    TRAIL.take()
}

/// Registers the functions that track tags. `__at` returns `false`, so that it can be put before `or` in a
/// condition. The filter of the same name discards its input.
pub(super) fn register(tera: &mut Tera) {
    tera.register_function(AT, |arguments: &HashMap<String, Value>| {
        let tag = arguments.get("tag").and_then(Value::as_u64).unwrap_or(0) as usize;
        TRAIL.with_borrow_mut(|trail| {
            trail.pop();
            trail.push(tag);
        });
        Ok(false.into())
    });
    tera.register_function(ENTER, |_: &HashMap<String, Value>| {
        TRAIL.with_borrow_mut(|trail| {
            if trail.len() > MAX_DEPTH {
                return Err(format!("macros and included files nest more than {MAX_DEPTH} deep").into());
            }
            trail.extend(trail.last().copied());
            Ok(Value::Null)
        })
    });
    tera.register_function(LEAVE, |_: &HashMap<String, Value>| {
        TRAIL.with_borrow_mut(Vec::pop);
        Ok(Value::Null)
    });
    tera.register_filter(AT, |_: &Value, _: &HashMap<String, Value>| Ok(Value::Null));
}

fn call(name: &str) -> FunctionCall {
    FunctionCall { name: name.to_owned(), args: HashMap::new() }
}

/// A node that makes a call and prints nothing.
fn statement(function: FunctionCall) -> Node {
    Node::VariableBlock(WS::default(), Expr::with_filters(ExprVal::FunctionCall(function), vec![call(AT)]))
}

fn at(tag: usize) -> FunctionCall {
    FunctionCall { args: [("tag".to_owned(), Expr::new(ExprVal::Int(tag as i64)))].into(), ..call(AT) }
}

/// The tags of a valid template that can fail, in order.
fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        let inside = r#"(?: "[^"]*" | '[^']*' | `[^`]*` | [^"'`] )*?"#;
        let skipped = r"\{\#.*?\#\} | \{%-?\s*raw\s*-?%\} .*? \{%-?\s*endraw\s*-?%\}";
        let tags = format!(r"\{{\{{ {inside} \}}\}} | \{{%-?\s*(\w+) {inside} %\}}");
        Regex::new(&format!("(?xs-u) {skipped} | ({tags})")).expect("the pattern is valid")
    });
    let can_fail = ["if", "elif", "for", "set", "set_global", "filter", "include", "import", "extends"];
    TAG.captures_iter(text.as_bytes()).filter_map(move |found| {
        let is_listed = |word: regex::bytes::Match<'_>| can_fail.contains(&&text[word.range()]);
        Some(found.get(1).filter(|_| found.get(2).is_none_or(is_listed))?.range())
    })
}

/// A file that a tag names.
pub(super) struct Reference {
    pub name: String,
    pub tag: usize,
    /// An included file is only needed if the tag is reached. An imported or extended one always is.
    pub is_included: bool,
}

/// Prepares the syntax tree of one file.
pub(super) struct Marker<'a> {
    presence: &'a mut Presence,
    next_tag: usize,
    references: Vec<Reference>,
    template: &'a mut Template,
}

impl<'a> Marker<'a> {
    /// Numbers the tags of `template` from `first_tag`. Gives their spans in `text`, and the files that they name.
    pub fn mark(
        template: &'a mut Template,
        text: &str,
        first_tag: usize,
        presence: &'a mut Presence,
    ) -> (Vec<Range<usize>>, Vec<Reference>) {
        let mut nodes = std::mem::take(&mut template.ast);
        let mut marker = Self { presence, next_tag: first_tag, references: Vec::new(), template };
        marker.body(&mut nodes);
        marker.template.ast = nodes;
        let spans = spans(text).chain(std::iter::repeat(0..0));
        (spans.take(marker.next_tag - first_tag).collect(), marker.references)
    }

    fn tag(&mut self) -> usize {
        self.next_tag += 1;
        self.next_tag - 1
    }

    fn body(&mut self, nodes: &mut Vec<Node>) {
        for mut node in std::mem::take(nodes) {
            let tag = self.node(&mut node);
            nodes.extend(tag.map(at).map(statement));
            match node {
                Node::Include(..) => nodes.extend([statement(call(ENTER)), node, statement(call(LEAVE))]),
                _ => nodes.push(node),
            }
        }
    }

    fn refer(&mut self, names: &[String], is_included: bool) -> usize {
        let tag = self.tag();
        self.references.extend(names.iter().map(|name| Reference { name: name.clone(), tag, is_included }));
        tag
    }

    /// Marks what is inside a node. Gives the number of its own tag, if that must be recorded before it.
    fn node(&mut self, node: &mut Node) -> Option<usize> {
        match node {
            Node::Super => Some(self.tag()),
            Node::VariableBlock(_, value) | Node::Set(_, tera::ast::Set { value, .. }) => {
                self.presence.rewrite(value, false);
                Some(self.tag())
            }
            Node::Include(_, names, _) => Some(self.refer(names, true)),
            Node::Extends(_, name) | Node::ImportMacro(_, name, _) => {
                Some(self.refer(std::slice::from_ref(name), false))
            }
            Node::Forloop(_, it, _) => {
                let tag = self.tag();
                self.presence.rewrite(&mut it.container, false);
                [&mut it.body].into_iter().chain(&mut it.empty_body).for_each(|body| self.body(body));
                Some(tag)
            }
            Node::If(it, _) => {
                for (_, condition, body) in &mut it.conditions {
                    self.presence.rewrite(condition, true);
                    let (lhs, rhs) = (Expr::new(ExprVal::FunctionCall(at(self.tag()))), condition.clone());
                    let either = LogicExpr { lhs: lhs.into(), rhs: rhs.into(), operator: LogicOperator::Or };
                    *condition = Expr::new(ExprVal::Logic(either));
                    self.body(body);
                }
                it.otherwise.iter_mut().for_each(|(_, body)| self.body(body));
                None
            }
            Node::FilterSection(_, it, _) => {
                // The filter runs after its body.
                let tag = self.tag();
                self.presence.rewrite_call(&mut it.filter);
                self.body(&mut it.body);
                it.body.push(statement(at(tag)));
                None
            }
            Node::Block(_, it, _) => {
                self.body(&mut it.body);
                self.template.blocks.insert(it.name.clone(), it.clone());
                None
            }
            Node::MacroDefinition(_, it, _) => {
                self.body(&mut it.body);
                it.body.insert(0, statement(call(ENTER)));
                it.body.push(statement(call(LEAVE)));
                self.template.macros.insert(it.name.clone(), it.clone());
                None
            }
            Node::Text(_) | Node::Raw(..) | Node::Comment(..) | Node::Break(_) | Node::Continue(_) => None,
        }
    }
}
