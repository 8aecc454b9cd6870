//! `.amdgpu_metadata` blocks: YAML in the source, MessagePack in the code object.

use std::collections::BTreeMap;
use std::str::Chars;

use isakit_hsaco::Metadata;
use rmp::encode::{self, ByteBuf};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::{Marker, TScalarStyle};

use super::State;
use super::text::{Fault, Lines, Outcome, fault, unknown, without_comment};

const MAX_DEPTH: usize = 16;

/// Keys whose values are text, even when they look like numbers.
const TEXT_KEYS: &[&str] = &[".name", ".type_name", ".symbol"];

/// The keys that a runtime needs in each entry of a list.
const REQUIRED_KEYS: &[(&str, &[&str])] = &[
    (
        "amdhsa.kernels",
        &[
            ".name",
            ".symbol",
            ".kernarg_segment_size",
            ".kernarg_segment_align",
            ".group_segment_fixed_size",
            ".private_segment_fixed_size",
            ".max_flat_workgroup_size",
            ".wavefront_size",
            ".sgpr_count",
            ".vgpr_count",
        ],
    ),
    (".args", &[".offset", ".size", ".value_kind"]),
    ("", &["amdhsa.version", "amdhsa.kernels"]),
];

pub(super) struct Note<'a> {
    pub message_pack: Vec<u8>,
    parsed: Metadata,
    text: &'a str,
}

struct Reader<'a, 'y> {
    /// Reads `text` without its comments.
    parser: Parser<Chars<'y>>,
    text: &'a str,
}

impl<'a> Reader<'a, '_> {
    fn fault(&self, marker: Marker, cause: impl ToString) -> Fault<'a> {
        let line =
            self.text.lines().nth(marker.line().saturating_sub(1)).unwrap_or(&self.text[self.text.len()..]);
        fault(&line[line.char_indices().nth(marker.col()).map_or(0, |(at, _)| at)..], cause)
    }

    fn next(&mut self) -> Outcome<'a, (Event, Marker)> {
        self.parser
            .next_token()
            .map_err(|error| self.fault(*error.marker(), format!("bad YAML: {}", error.info())))
    }

    /// Encodes the node that `event` begins, which is the value of `key` or an entry of that.
    fn node(&mut self, (event, marker): (Event, Marker), key: &str, depth: usize) -> Outcome<'a, Vec<u8>> {
        let mut out = ByteBuf::new();
        let mut content = Vec::new();
        match event {
            _ if depth > MAX_DEPTH => {
                return Err(self.fault(marker, format!("this nests more than {MAX_DEPTH} deep")));
            }
            Event::Scalar(text, style, _, tag) => {
                if tag.is_some_and(|tag| tag.suffix == "str") || TEXT_KEYS.contains(&key) {
                    _ = encode::write_str(&mut out, &text);
                } else if text.is_empty() && style == TScalarStyle::Plain {
                    _ = encode::write_array_len(&mut out, 0);
                } else {
                    write_scalar(&text, &mut out);
                }
            }
            Event::SequenceStart(..) => {
                while let event = self.next()?
                    && event.0 != Event::SequenceEnd
                {
                    content.push(self.node(event, key, depth + 1)?);
                }
                let _ = encode::write_array_len(&mut out, content.len() as u32);
            }
            Event::MappingStart(..) => {
                let entries = self.entries(depth)?;
                let required =
                    REQUIRED_KEYS.iter().filter(|(list, _)| *list == key).flat_map(|(_, keys)| *keys);
                if let Some(missing) = required.into_iter().find(|key| !entries.contains_key(**key)) {
                    return Err(self.fault(marker, format!("this entry needs `{missing}`")));
                }
                let _ = encode::write_map_len(&mut out, entries.len() as u32);
                for (key, value) in entries {
                    let _ = encode::write_str(&mut out, &key);
                    out.as_mut_vec().extend(value);
                }
            }
            _ => return Err(self.fault(marker, "expected a value; aliases are not supported")),
        }
        Ok([out.into_vec(), content.concat()].concat())
    }

    /// The entries of a mapping, sorted as LLVM sorts them.
    fn entries(&mut self, depth: usize) -> Outcome<'a, BTreeMap<String, Vec<u8>>> {
        let mut entries = BTreeMap::new();
        loop {
            match self.next()? {
                (Event::MappingEnd, _) => return Ok(entries),
                (Event::Scalar(key, ..), marker) => {
                    let event = self.next()?;
                    let value = self.node(event, &key, depth + 1)?;
                    if entries.insert(key, value).is_some() {
                        return Err(self.fault(marker, "this key is stated twice"));
                    }
                }
                (_, marker) => return Err(self.fault(marker, "expected a key")),
            }
        }
    }
}

/// Writes a number or a flag if the text reads as one. As in LLVM, quotes make no difference.
fn write_scalar(text: &str, out: &mut ByteBuf) {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', b'o', ..] => (&digits[2..], 8),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let integer = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    let integer = integer.map(|magnitude| sign * i128::from(magnitude));
    if let Some(Ok(number)) = integer.map(u64::try_from) {
        _ = encode::write_uint(out, number);
    } else if let Some(Ok(number)) = integer.map(i64::try_from) {
        _ = encode::write_sint(out, number);
    } else if let Ok(flag) = text.parse() {
        _ = encode::write_bool(out, flag);
    } else {
        match text.parse::<f64>() {
            Ok(number) if (number as f32).is_normal() => _ = encode::write_f32(out, number as f32),
            Ok(number) => _ = encode::write_f64(out, number),
            Err(_) => _ = encode::write_str(out, text),
        }
    }
}

/// The YAML of a block with the assembler's comments removed, since YAML would not recognize them. Line
/// numbers stay the same.
fn without_comments(text: &str) -> String {
    let mut yaml = String::with_capacity(text.len());
    for line in text.lines().flat_map(|line| line.split('\r')) {
        let code = without_comment(line);
        let is_in_quotes = code.matches('\'').count() % 2 == 1;
        yaml += if is_in_quotes { line } else { code };
        yaml.push('\n');
    }
    yaml
}

impl<'a> State<'a> {
    pub(super) fn read_metadata(&mut self, at: &'a str, lines: &mut Lines<'a>) -> Outcome<'a> {
        let text = lines.block(at, &[], &[".end_amdgpu_metadata"])?;
        if self.metadata.is_some() {
            return Err(fault(at, "a program has only one block of metadata"));
        }
        let yaml = without_comments(text);
        let mut reader = Reader { parser: Parser::new_from_str(&yaml), text };
        let mut event = reader.next()?;
        while matches!(event.0, Event::StreamStart | Event::DocumentStart) {
            event = reader.next()?;
        }
        let message_pack = reader.node(event, "", 0)?;
        let parsed = Metadata::from_message_pack(&message_pack).map_err(|error| fault(at, error))?;
        self.metadata = Some(Note { message_pack, parsed, text });
        Ok(())
    }

    /// Checks that the metadata describes kernels that exist, with arguments that fit.
    pub(super) fn check_metadata(&self) -> Outcome<'a> {
        let Some(Note { parsed, text, .. }) = &self.metadata else { return Ok(()) };
        for kernel in &parsed.kernels {
            let symbol = &*kernel.symbol;
            let at = || text.find(symbol).map_or(&text[..0], |start| &text[start..][..symbol.len()]);
            if !matches!(self.symbols.definition(symbol), super::symbols::Definition::Label(_)) {
                let descriptors = self.kernels.iter().map(|kernel| format!("{}.kd", kernel.name));
                return Err(fault(at(), unknown(symbol, "a kernel's descriptor", descriptors).cause));
            }
            let size = kernel.kernarg_segment_size;
            if let Some(argument) = kernel.args.iter().find(|a| a.offset.saturating_add(a.size) > size) {
                let cause =
                    format!("the argument at offset {} ends past the kernel's {size} bytes", argument.offset);
                return Err(fault(at(), cause));
            }
        }
        Ok(())
    }
}
