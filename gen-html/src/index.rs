//! The rows of the index, with all that its search and its filters need.

use std::collections::{BTreeMap, BTreeSet};

use isakit_explore::{KindPage, Page};
use isakit_grammar::Grammar;
use isakit_grammar::amd::InstructionClass;
use serde::Serialize;
use serde_json::{Value, json};

use crate::book::{Book, Entry, Target};
use crate::kinds_path;

/// The value that an operand kind has in place of a class. `search.js` uses it too.
const KIND_CLASS: &str = "operand_kind";
/// A summary is cut after this many characters.
const LONGEST_SUMMARY: usize = 120;

/// An instruction or an operand kind.
#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    link: String,
    class: &'a str,
    summary: String,
    /// Words with spaces between them.
    aliases: String,
    suffixes: String,
    keywords: String,
    /// A letter for each target: `x` if it has this, `o` if it has it under another name, and else `-`.
    targets: String,
    /// For an AMD row, a cell for each architecture. For another, the name of its grammar.
    dots: Vec<Option<Dot<'a>>>,
    set: Option<&'a str>,
}

#[derive(Serialize)]
struct Dot<'a> {
    grammar: &'a str,
    link: String,
    /// What the architecture calls it, if that is something else.
    renamed: Option<&'a str>,
}

/// The variables of the template. `kinds` has the operand kinds of each grammar, by the grammar's name.
pub(crate) fn context(books: &[Book<'_>], kinds: &BTreeMap<&str, Vec<KindPage>>) -> Value {
    let grammars = || books.iter().flat_map(|book| book.grammars.iter().copied());
    let targets: Vec<_> = grammars().flat_map(Target::all).collect();
    let mut rows = Vec::new();
    for book in books {
        rows.extend(book.entries.iter().map(|(name, entry)| instruction_row(book, name, entry, &targets)));
    }
    let classes = classes(&rows);
    rows.extend(books.iter().flat_map(|book| kind_rows(book, kinds, &targets)));
    let source = |grammar: &Grammar| {
        let processors = Vec::from_iter(Target::all(grammar).filter_map(|target| target.processor));
        let provenance = grammar.provenance();
        json!({
            "name": grammar.name(),
            "processors": Vec::from_iter(processors.iter().map(|processor| &processor.name)),
            "is_amd": grammar.as_amd().is_some(),
            "file": provenance.source,
            "release": provenance.release,
            "notice": provenance.notice,
        })
    };
    json!({
        "rows": rows,
        "classes": classes,
        "columns": Vec::from_iter(grammars().filter(|grammar| grammar.as_amd().is_some()).map(Grammar::name)),
        "sources": Vec::from_iter(grammars().map(source)),
    })
}

/// The choices of the filter, in groups: our classes that occur, the vendors' groups, and the operand kinds.
fn classes(rows: &[Row<'_>]) -> Value {
    let mut others: BTreeSet<_> =
        rows.iter().map(|row| row.class).filter(|class| !class.is_empty()).collect();
    let own = InstructionClass::ALL.iter().map(|class| class.name()).filter(|name| others.remove(name));
    let own: Vec<_> = own.collect();
    json!([
        { "label": "AMD instructions", "names": own },
        { "label": "Other instructions", "names": others },
        { "label": "Operands", "names": [KIND_CLASS] },
    ])
}

fn words<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    let words = texts.into_iter().flat_map(|text| text.split_whitespace());
    let words = words.map(|word| word.trim_matches(['.', ',', ';', ':', '(', ')']).to_lowercase());
    Vec::from_iter(BTreeSet::from_iter(words)).join(" ")
}

/// The first sentence of `text`, on one line.
fn summary(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ").replace('`', "");
    let sentence = line.split_inclusive(". ").next().unwrap_or_default().trim_end();
    let mut summary: String = sentence.chars().take(LONGEST_SUMMARY).collect();
    summary.extend((summary.len() < sentence.len()).then_some('…'));
    summary
}

/// What a search finds a page by, besides its names.
fn keywords(page: &Page) -> impl Iterator<Item = &String> {
    let layouts = page
        .layouts
        .iter()
        .flat_map(|layout| layout.operands.iter().map(|operand| &operand.kind).chain([&layout.encoding]));
    let facts = page.facts.iter().map(|fact| &fact.text);
    [&page.group, &page.description].into_iter().chain(facts).chain(layouts)
}

fn instruction_row<'a>(
    book: &'a Book<'_>,
    name: &'a str,
    entry: &'a Entry<'_>,
    targets: &[Target<'_>],
) -> Row<'a> {
    let pages = || entry.variants.iter().map(|variant| &variant.page);
    let texts = pages().rev().flat_map(|page| {
        let assignment = page.semantics.as_ref().filter(|text| text.contains(" = ") && !text.contains('\n'));
        [Some(&page.description), page.explanation.as_ref(), assignment]
    });
    let mut classes = pages().map(|page| &page.class).chain(pages().map(|page| &page.group));
    let presence = book.presence(name);
    let letter = |target: &Target<'_>| {
        let known = presence.iter().find(|one| one.grammar == target.grammar.name()).and_then(|one| one.name);
        match known.filter(|known| book.is_on(known, target)) {
            Some(known) if known == name => 'x',
            Some(_) => 'o',
            None => '-',
        }
    };
    let dots = presence.iter().filter(|_| book.is_amd()).map(|one| {
        let (grammar, known) = (one.grammar, one.name?);
        let link = format!("{}/{known}.html#{grammar}", book.folder);
        Some(Dot { grammar, link, renamed: (known != name).then_some(known.as_str()) })
    });
    Row {
        name,
        link: format!("{}/{name}.html", book.folder),
        class: classes.find(|class| !class.is_empty()).map_or("", String::as_str),
        summary: texts.flatten().find(|text| !text.is_empty()).map(|text| summary(text)).unwrap_or_default(),
        aliases: words(pages().flat_map(|page| &page.aliases)),
        suffixes: words(pages().flat_map(|page| &page.layouts).map(|layout| &layout.suffix)),
        keywords: words(pages().flat_map(keywords)),
        targets: targets.iter().map(letter).collect(),
        dots: dots.collect(),
        set: (!book.is_amd()).then_some(book.folder),
    }
}

fn kind_rows<'a>(
    book: &'a Book<'_>,
    kinds: &'a BTreeMap<&str, Vec<KindPage>>,
    targets: &[Target<'_>],
) -> Vec<Row<'a>> {
    let mut by_name = BTreeMap::<&str, Vec<(&Grammar, &KindPage)>>::new();
    for &grammar in &book.grammars {
        for kind in kinds.get(grammar.name()).into_iter().flatten() {
            by_name.entry(&kind.name).or_default().push((grammar, kind));
        }
    }
    let row = |(name, having): (&'a str, Vec<(&Grammar, &KindPage)>)| {
        let has = |grammar: &Grammar| having.iter().any(|(known, _)| known.name() == grammar.name());
        let link = |grammar: &Grammar| format!("{}#kind-{name}", kinds_path(grammar.name()));
        let dots = book.grammars.iter().filter(|_| book.is_amd()).map(|&grammar| {
            has(grammar).then(|| Dot { grammar: grammar.name(), link: link(grammar), renamed: None })
        });
        let (grammar, kind) = having.last()?;
        Some(Row {
            name,
            link: link(grammar),
            class: KIND_CLASS,
            summary: summary(if kind.description.is_empty() { &kind.summary } else { &kind.description }),
            aliases: String::new(),
            suffixes: String::new(),
            keywords: words(having.iter().flat_map(|(_, kind)| &kind.values).map(|value| &value.name)),
            targets: targets.iter().map(|target| if has(target.grammar) { 'x' } else { '-' }).collect(),
            dots: dots.collect(),
            set: (!book.is_amd()).then_some(book.folder),
        })
    };
    by_name.into_iter().filter_map(row).collect()
}
