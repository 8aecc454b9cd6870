//! Streams an XML document, and builds a small tree for one element at a time.

use std::borrow::Cow;
use std::fmt::Display;

use quick_xml::events::attributes::Attributes;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{XmlVersion, escape};

use crate::error::with_causes;
use crate::source::Source;
use crate::{Error, ErrorKind};

/// How deeply elements may nest.
const MAX_DEPTH: usize = 200;

/// An element. [`Reader::child`] gives its tag only; [`Reader::fill`] adds its text and children.
#[derive(Debug, Clone)]
pub(crate) struct Element<'a> {
    source: &'a Source<'a>,
    pub name: &'a str,
    /// Where its `<` is.
    pub offset: usize,
    attributes: &'a str,
    /// Whether its end tag is still to be read.
    open: bool,
    text: Cow<'a, str>,
    pub children: Vec<Element<'a>>,
}

pub(crate) struct Reader<'a> {
    source: &'a Source<'a>,
    events: quick_xml::Reader<&'a [u8]>,
}

impl<'a> Reader<'a> {
    /// A reader, and the tag of the root element.
    pub fn new(source: &'a Source<'a>) -> Result<(Self, Element<'a>), Error> {
        let mut reader = Self { source, events: quick_xml::Reader::from_str(source.text) };
        loop {
            match reader.event()? {
                (offset, Event::Start(tag)) => return Ok((reader, Element::new(source, offset, &tag, true))),
                (offset, Event::Empty(tag)) => {
                    return Ok((reader, Element::new(source, offset, &tag, false)));
                }
                (offset, Event::Eof) => return Err(reader.malformed(offset, "the document has no element")),
                _ => {}
            }
        }
    }

    /// The tag of the next child of `parent`. The child before it must have been read to its end.
    pub fn child(&mut self, parent: &mut Element<'a>) -> Result<Option<Element<'a>>, Error> {
        while parent.open {
            match self.event()? {
                (offset, Event::Start(tag)) => {
                    return Ok(Some(Element::new(self.source, offset, &tag, true)));
                }
                (offset, Event::Empty(tag)) => {
                    return Ok(Some(Element::new(self.source, offset, &tag, false)));
                }
                (_, Event::End(_)) => parent.open = false,
                (_, Event::Text(text)) if parent.text.is_empty() && text.trim_ascii().is_empty() => {}
                (_, Event::Text(text)) => parent.push_text(text.into_inner()),
                (_, Event::CData(text)) => parent.push_text(text.into_inner()),
                (offset, Event::GeneralRef(name)) => {
                    let reference = format!("&{};", &*name);
                    let text = escape::unescape(&reference)
                        .map_err(|error| self.malformed(offset, with_causes(&error)))?;
                    parent.push_text(text.into_owned().into());
                }
                (offset, Event::Eof) => {
                    return Err(self.malformed(offset, format!("the file ends inside <{}>", parent.name)));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// Reads the rest of `element`, with all that is inside it.
    pub fn fill(&mut self, element: &mut Element<'a>) -> Result<(), Error> {
        self.fill_within(element, MAX_DEPTH)
    }

    /// Checks that only comments and white space follow the root element.
    pub fn finish(mut self) -> Result<(), Error> {
        loop {
            match self.event()? {
                (_, Event::Eof) => return Ok(()),
                (_, Event::Comment(_) | Event::PI(_)) => {}
                (_, Event::Text(text)) if text.trim().is_empty() => {}
                (offset, _) => return Err(self.malformed(offset, "there is more after the root element")),
            }
        }
    }

    fn fill_within(&mut self, element: &mut Element<'a>, depth: usize) -> Result<(), Error> {
        while let Some(mut child) = self.child(element)? {
            if depth == 0 {
                return Err(
                    child.error(ErrorKind::Limit, format!("elements nest more than {MAX_DEPTH} deep"))
                );
            }
            self.fill_within(&mut child, depth - 1)?;
            element.children.push(child);
        }
        Ok(())
    }

    fn event(&mut self) -> Result<(usize, Event<'a>), Error> {
        let offset = self.events.buffer_position() as usize;
        match self.events.read_event() {
            Ok(event) => Ok((offset, event)),
            Err(error) => Err(self.malformed(self.events.error_position() as usize, with_causes(&error))),
        }
    }

    fn malformed(&self, offset: usize, cause: impl Display) -> Error {
        self.source.error_at(ErrorKind::Malformed, offset, cause)
    }
}

impl<'a> Element<'a> {
    fn new(source: &'a Source<'a>, offset: usize, tag: &BytesStart<'_>, open: bool) -> Self {
        // The same text as the event's, but borrowed from the source, which lives longer.
        let content = source.text.get(offset + 1..offset + 1 + tag.len()).unwrap_or_default();
        let (name, attributes) = content.split_at_checked(tag.name().0.len()).unwrap_or_default();
        Self { source, name, offset, attributes, open, text: Cow::Borrowed(""), children: Vec::new() }
    }

    fn push_text(&mut self, text: Cow<'a, str>) {
        if self.text.is_empty() { self.text = text } else { self.text.to_mut().push_str(&text) }
    }

    /// An error at this element.
    pub fn error(&self, kind: ErrorKind, cause: impl Display) -> Error {
        self.source.error_at(kind, self.offset, cause)
    }

    /// Its text, without white space at either end.
    pub fn text(&self) -> &str {
        self.text.trim()
    }

    /// Its children called `name`.
    pub fn all<'e>(&'e self, name: &'e str) -> impl Iterator<Item = &'e Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The children called `name` of its children called `list`.
    pub fn list<'e>(&'e self, list: &'e str, name: &'e str) -> impl Iterator<Item = &'e Self> {
        self.all(list).flat_map(move |list| list.all(name))
    }

    /// Its first child called `name`.
    pub fn find(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    /// Its first child called `name`, which must exist.
    pub fn get(&self, name: &str) -> Result<&Self, Error> {
        self.find(name)
            .ok_or_else(|| self.error(ErrorKind::Malformed, format!("<{}> has no <{name}>", self.name)))
    }

    /// Its attributes, as names with unescaped values.
    pub fn attributes(&self) -> impl Iterator<Item = Result<(&'a str, Cow<'a, str>), Error>> {
        let mut attributes = Attributes::new(self.attributes, 0);
        attributes.with_checks(false);
        attributes.map(|attribute| {
            let attribute =
                attribute.map_err(|error| self.error(ErrorKind::Malformed, with_causes(&error)))?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            Ok((
                attribute.key.0,
                value.map_err(|error| self.error(ErrorKind::Malformed, with_causes(&error)))?,
            ))
        })
    }

    /// The value of the attribute `name`.
    pub fn attribute(&self, name: &str) -> Result<Option<Cow<'a, str>>, Error> {
        let mut attributes = self.attributes();
        let found = attributes.find(|attribute| !matches!(attribute, Ok((key, _)) if *key != name));
        Ok(found.transpose()?.map(|(_, value)| value))
    }
}
