//! What differs between two specifications.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display, Formatter};
use std::hash::Hash;
use std::iter::once;

use isakit_grammar::Grammar;
use serde::Serialize;

use crate::notation::spelling;
use crate::outline::{self, Node, Nodes};
use crate::text::printable;

/// The changes from one grammar to another. It displays as `isakit diff` prints it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The name of the old grammar, or `None` if the grammar was added.
    pub old: Option<String>,
    /// The name of the new grammar, or `None` if the grammar was removed.
    pub new: Option<String>,
    /// Sorted by item, edit and name. Empty where a whole grammar was added or removed.
    pub changes: Vec<Change>,
}

/// What happened to one item.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What sort of item it is.
    pub item: Item,
    /// Its name, the new one if it was renamed.
    pub name: String,
    /// What happened to it.
    pub edit: Edit,
    /// How it changed. A renamed item has a detail for the property `name`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<Detail>,
}

/// One difference inside an item.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Detail {
    /// The parts that lead to it, such as `form VOP3` and `operand src0`.
    pub path: Vec<String>,
    /// Whether the last part was added or removed, or one of its properties changed.
    pub edit: Edit,
    /// The property that changed, by its key in the canonical JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
    /// What that property was, if it was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// What that property is, if it is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
}

/// The sorts of item in a grammar.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Item {
    /// The instruction set as a whole.
    Set,
    /// An instruction, with its forms and operands.
    Instruction,
    /// An encoding, with its fields.
    Encoding,
    /// An operand kind, with its values.
    OperandKind,
    /// A data format.
    DataFormat,
}

/// What happened to an item or a part.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Edit {
    /// Only the new grammar has it.
    Added,
    /// Only the old grammar has it.
    Removed,
    /// Both have it, and it differs.
    Changed,
}

/// Compares two specifications. If each has one grammar, those two are compared. Otherwise grammars are
/// paired by name. Descriptions and provenance are ignored.
pub fn compare(old: &[Grammar], new: &[Grammar]) -> Vec<Comparison> {
    let name = |grammar: &Grammar| grammar.name().to_owned();
    let comparison = |old: Option<&Grammar>, new: Option<&Grammar>| Comparison {
        old: old.map(name),
        new: new.map(name),
        changes: old.zip(new).map(|(old, new)| changes(old, new)).unwrap_or_default(),
    };
    if let ([old], [new]) = (old, new) {
        return vec![comparison(Some(old), Some(new))];
    }
    let kept = old.iter().map(|old| comparison(Some(old), new.iter().find(|new| new.name() == old.name())));
    let added = new.iter().filter(|new| old.iter().all(|old| old.name() != new.name()));
    kept.chain(added.map(|new| comparison(None, Some(new)))).collect()
}

fn changes(old: &Grammar, new: &Grammar) -> Vec<Change> {
    let (before, after) = (outline::items(old), outline::items(new));
    let change = |Pair { sort, name, edit, details }| {
        let name = if sort == Item::Set { new.name() } else { name };
        Change { item: sort, name: name.to_owned(), edit, details }
    };
    let mut changes: Vec<_> = differing(&before, &after).into_iter().map(change).collect();
    changes.sort_by(|a, b| (a.item, a.edit, &a.name).cmp(&(b.item, b.edit, &b.name)));
    changes
}

/// An item or a part that differs.
struct Pair<'a, Sort> {
    sort: Sort,
    name: &'a str,
    edit: Edit,
    details: Vec<Detail>,
}

/// Pairs nodes by name, and then the remaining ones by alias. Returns the pairs that differ.
fn differing<'a, Sort: Copy + Eq + Hash>(old: &'a Nodes<Sort>, new: &'a Nodes<Sort>) -> Vec<Pair<'a, Sort>> {
    let mut gone = HashMap::new();
    for (key, node) in old.iter().filter(|(key, _)| !new.contains_key(*key)) {
        gone.insert((key.0, &key.1), key);
        node.aliases.iter().for_each(|alias| _ = gone.entry((key.0, alias)).or_insert(key));
    }
    let (mut pairs, mut paired) = (Vec::new(), HashSet::new());
    for (key @ &(sort, ref name), node) in new {
        let mut earlier = once(name).chain(&node.aliases).filter_map(|name| gone.get(&(sort, name)).copied());
        let renamed = earlier.find(|key| !paired.contains(key));
        let Some((old_key, old_node)) = old.get_key_value(key).or_else(|| old.get_key_value(renamed?)) else {
            pairs.push(Pair { sort, name, edit: Edit::Added, details: Vec::new() });
            continue;
        };
        paired.insert(old_key);
        let mut details = Vec::from_iter(property("name", Some(&old_key.1), Some(name)));
        if old_node != node {
            details.extend(inside(old_node, node));
        }
        if !details.is_empty() {
            pairs.push(Pair { sort, name, edit: Edit::Changed, details });
        }
    }
    let removed = old.keys().filter(|key| !paired.contains(key));
    pairs.extend(removed.map(|&(sort, ref name)| Pair {
        sort,
        name,
        edit: Edit::Removed,
        details: Vec::new(),
    }));
    pairs
}

fn property(key: &str, old: Option<&String>, new: Option<&String>) -> Option<Detail> {
    (old != new).then(|| Detail {
        path: Vec::new(),
        edit: Edit::Changed,
        property: Some(key.to_owned()),
        old: old.cloned(),
        new: new.cloned(),
    })
}

fn inside(old: &Node, new: &Node) -> Vec<Detail> {
    let dropped = old.properties.keys().filter(|key| !new.properties.contains_key(*key));
    let keys = new.properties.keys().chain(dropped);
    let mut details: Vec<_> =
        keys.filter_map(|key| property(key, old.properties.get(key), new.properties.get(key))).collect();
    let shared = |own: &Node, other: &Node| {
        let others: HashSet<_> = other.order.iter().collect();
        own.order.iter().filter(|name| others.contains(name)).cloned().collect::<Vec<_>>().join(", ")
    };
    details.extend(property("order", Some(&shared(old, new)), Some(&shared(new, old))));
    for Pair { sort, name, edit, details: mut inner } in differing(&old.parts, &new.parts) {
        if inner.is_empty() {
            inner.push(Detail { path: Vec::new(), edit, property: None, old: None, new: None });
        }
        inner.iter_mut().for_each(|detail| detail.path.insert(0, format!("{sort} {name}")));
        details.extend(inner);
    }
    details
}

impl Edit {
    fn mark(self) -> char {
        match self {
            Self::Added => '+',
            Self::Removed => '-',
            Self::Changed => '~',
        }
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&spelling(self).replace('_', " "))
    }
}

/// Shortens two texts by replacing a long common start or end with `...`.
fn abridged(old: &str, new: &str) -> [String; 2] {
    const CONTEXT_WORDS: usize = 4;
    let [old, new] = [old, new].map(|text| text.split(' ').collect::<Vec<_>>());
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let [head, tail] =
        [head, tail].map(|shared| if shared > 2 * CONTEXT_WORDS { shared - CONTEXT_WORDS } else { 0 });
    let gap = |words: usize| if words > 0 { &["..."][..] } else { &[] };
    [old, new].map(|words| [gap(head), &words[head..words.len() - tail], gap(tail)].concat().join(" "))
}

impl Display for Detail {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [old, new] =
            [&self.old, &self.new].map(|text| text.as_deref().unwrap_or("none").replace('\n', "; "));
        let [old, new] = abridged(&old, &new);
        let change = self.property.iter().map(|key| format!("{key}: {old} -> {new}"));
        let words: Vec<_> = self.path.iter().cloned().chain(change).collect();
        write!(f, "{} {}", self.edit.mark(), printable(&words.join(", ")))
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (old, new) = match (&self.old, &self.new) {
            (Some(old), Some(new)) => (old, new),
            (Some(old), None) => return writeln!(f, "- grammar {old}"),
            (None, new) => return writeln!(f, "+ grammar {}", new.as_deref().unwrap_or_default()),
        };
        writeln!(f, "{old} -> {new}{}", if self.changes.is_empty() { ": no changes" } else { "" })?;
        for same in self.changes.chunk_by(|a, b| a.item == b.item).filter(|same| same[0].item != Item::Set) {
            let count = |edit| same.iter().filter(|change| change.edit == edit).count();
            let [added, removed, changed] = [Edit::Added, Edit::Removed, Edit::Changed].map(count);
            writeln!(f, "  {}s: {added} added, {removed} removed, {changed} changed", same[0].item)?;
        }
        for Change { item, name, edit, details } in &self.changes {
            writeln!(f, "{} {item} {name}", edit.mark())?;
            details.iter().try_for_each(|detail| writeln!(f, "    {detail}"))?;
        }
        Ok(())
    }
}
