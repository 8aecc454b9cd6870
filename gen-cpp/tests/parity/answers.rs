//! What the drivers are asked, and Rust's answers. An answer is one line, with tabs between its parts.

use std::fmt::Write;

use isakit_isa::amd::text::{self, FixupKind, Line, Msbs, ParseError};
use isakit_isa::amd::{
    self, Architecture, DecodeError, EncodeError, Half, Instruction, Processor, Property, Value, WaveSize,
};

/// The offsets, in bytes, that each branch is set to. Only some are in range.
const BRANCH_OFFSETS: [i64; 6] = [-8, 2, 131_072, 131_076, -131_068, i64::MIN];

#[derive(Debug)]
pub enum Request {
    /// Decode the bytes, print and describe the instruction, build it again and change it.
    Decode(WaveSize, Vec<u8>),
    /// Parse the text, and evaluate what follows its last blank. The symbol `size` is 16.
    Parse(WaveSize, String),
    /// Look the name up as an instruction, a register and a feature.
    Find(String),
    /// List the tables.
    List,
}

impl Request {
    /// A letter, a number of lanes, and bytes in hexadecimal after an `x`.
    pub fn line(&self) -> String {
        let (letter, lanes, bytes) = match self {
            Self::Decode(wave_size, bytes) => ('d', wave_size.lanes(), &bytes[..]),
            Self::Parse(wave_size, text) => ('p', wave_size.lanes(), text.as_bytes()),
            Self::Find(name) => ('f', 64, name.as_bytes()),
            Self::List => ('l', 64, &[][..]),
        };
        format!("{letter} {lanes} x{}\n", hex::encode(bytes))
    }
}

macro_rules! say {
    ($line:expr, $($format:tt)*) => { _ = write!($line, $($format)*) };
}

/// A value as the kind, number, count, half and name that C has.
fn value(value: Value) -> String {
    let (kind, number) = match value {
        Value::Register(it) => {
            let half = it.half.map_or(0, |half| if half == Half::Low { 1 } else { 2 });
            return format!(" {},{},{},{half},", it.file as u8, it.index, it.count);
        }
        Value::Special(special) => return format!(" 3,0,0,0,{}", special.name()),
        Value::Integer(number) => (4, number.cast_unsigned().into()),
        Value::Float(float) => (5, float.to_f64().to_bits()),
        Value::Literal(bits) => (6, bits),
        Value::Immediate(bits) => (7, bits.into()),
        Value::Absent => (8, 0),
        Value::Reserved(code) => (9, code.into()),
        other => panic!("C has no {other:?}"),
    };
    format!(" {kind},{number},0,0,")
}

/// The number of the `isakit_status`.
fn status(outcome: Result<(), EncodeError>) -> u8 {
    match outcome {
        Ok(()) => 0,
        Err(EncodeError::UnknownName(_)) => 3,
        Err(EncodeError::Unencodable(_)) => 4,
        Err(EncodeError::OtherForm(_)) => 5,
        Err(EncodeError::NoLiteral(_)) => 6,
        Err(EncodeError::SecondLiteral(_)) => 7,
        Err(other) => panic!("C has no {other:?}"),
    }
}

fn bytes(instruction: &Instruction) -> String {
    format!(" {}", hex::encode(&*instruction.encode()))
}

fn fault(error: &ParseError) -> String {
    format!(
        "{} {} {error} [{}]",
        error.span().start,
        error.span().end,
        error.suggestion().unwrap_or_default()
    )
}

pub struct Answerer {
    architecture: &'static Architecture,
    processor: Option<Processor>,
    msbs: Msbs,
    /// The previous instruction, whose operand values are tried in the next one.
    last: Option<Instruction>,
}

impl Answerer {
    pub fn new(target: &str) -> Option<Self> {
        let (architecture, processor) = (amd::architecture(target)?, amd::processor(target));
        Some(Self { architecture, processor, msbs: Msbs::default(), last: None })
    }

    pub fn answer(&mut self, request: &Request) -> String {
        match request {
            Request::Decode(wave_size, bytes) => self.decode(*wave_size, bytes),
            Request::Parse(wave_size, text) => self.parse(*wave_size, text),
            Request::Find(name) => self.find(name),
            Request::List => self.list(),
        }
    }

    fn decode(&mut self, wave_size: WaveSize, code: &[u8]) -> String {
        let decoded = match self.processor {
            Some(processor) => processor.decode(code, wave_size),
            None => self.architecture.decode(code, wave_size),
        };
        let it = match decoded {
            Ok(instruction) => instruction,
            Err(DecodeError::Truncated { .. }) => return "1".to_owned(),
            Err(_) => return "2".to_owned(),
        };
        let (mut out, mut line) =
            (format!("{} {}{}", it.mnemonic(), it.form().index(), bytes(&it)), Line::new());
        for (one, added) in self.msbs.uses(&it) {
            let index = if let Value::Register(register) = one.value { register.index.into() } else { 0 };
            say!(out, " {}", index + added);
        }
        let is_faithful = line.print_next(&it, &mut self.msbs);
        let text = if line.as_str().is_empty() { it.to_string() } else { line.as_str().to_owned() };
        say!(out, "\t{text} {} {}", u8::from(is_faithful), line.before_target().map_or(0, str::len));
        for half in [Some(it), it.paired()].into_iter().flatten() {
            for operand in half.operands() {
                let [read, written, implicit] =
                    [operand.is_read(), operand.is_written(), operand.is_implicit()].map(u8::from);
                let (name, kind, format) = (operand.name(), operand.kind().index(), operand.format());
                say!(
                    out,
                    "\t{name} {kind} {format} {} {read}{written}{implicit}{}",
                    operand.bits(),
                    value(operand.value())
                );
            }
        }
        out + &effects(&it) + &changes(&it, &self.last.replace(it).unwrap_or(it))
    }

    fn parse(&self, wave_size: WaveSize, text: &str) -> String {
        let symbols = |name: &str| (name == "size").then_some(16);
        let parsed = match self.processor {
            Some(processor) => text::parse_for(processor, wave_size, text, &symbols),
            None => text::parse(self.architecture, wave_size, text, &symbols),
        };
        let mut out = parsed
            .as_ref()
            .map_or_else(fault, |it| format!("{}{}", it.instruction.form().index(), bytes(&it.instruction)));
        if let Some(fixup) = parsed.ok().and_then(|it| it.fixup) {
            let kinds = [FixupKind::Literal, FixupKind::Literal64, FixupKind::Branch];
            let kind = kinds.iter().position(|&kind| kind == fixup.kind).map_or(0, |position| position + 1);
            say!(out, " {kind} {} {}", fixup.span.start, fixup.span.end);
        }
        match text::evaluate(text.rsplit(' ').next().unwrap_or_default(), &symbols) {
            Ok((value, length)) => {
                format!("{out}\t{} {} {length}", u8::from(value.is_some()), value.unwrap_or(0))
            }
            Err(error) => format!("{out}\t{}", fault(&error)),
        }
    }

    fn find(&self, name: &str) -> String {
        let has = self.processor.map_or(self.architecture.has_feature(name), |it| it.has_feature(name));
        let opcode =
            self.architecture.opcode(name).map_or(String::new(), |opcode| format!(" {}", opcode.index()));
        let register =
            self.architecture.register(name).map_or(String::new(), |it| value(Value::Register(it)));
        format!("{}{opcode}{register}", u8::from(has))
    }

    fn list(&self) -> String {
        let tables = self.architecture;
        let mut out = format!("{} {} {}", tables.name(), tables.title(), tables.wave_sizes()[0].lanes());
        say!(out, " {}", u8::from(tables.has_effects()));
        tables.processors().for_each(|it| say!(out, "\t{} {}", it.name(), it.elf_mach()));
        for it in tables.opcodes() {
            say!(out, "\t{} {} ", it.mnemonic(), it.group());
            let jumps = [it.is_branch(), it.is_conditional_branch(), it.is_indirect_branch()];
            let flags = jumps.into_iter().chain([it.is_program_terminator(), it.is_immediately_executed()]);
            flags.for_each(|flag| say!(out, "{}", u8::from(flag)));
            for form in it.forms() {
                let has = self.processor.is_none_or(|processor| processor.has(form));
                say!(out, " {},{},{}", form.encoding().index(), form.number(), u8::from(has));
            }
        }
        for it in tables.encodings() {
            say!(out, "\t{} {}", it.name(), it.bits());
            it.fields().for_each(|field| say!(out, " {}:{}", field.name(), field.bits()));
        }
        for it in tables.operand_kinds() {
            say!(out, "\t{}", it.name());
            it.enumerants().for_each(|(name, value)| say!(out, " {name}={value}"));
            for field in it.fields() {
                say!(out, " {}:{}:{}", field.name(), field.bits(), field.get(0x9e37_79b1));
                field.enumerants().for_each(|(name, value)| say!(out, " {name}={value}"));
            }
        }
        out
    }
}

fn effects(it: &Instruction) -> String {
    let mut out = format!("\t{} {}", it.class().name(), it.flow().name());
    for one in it.uses() {
        let name = match one.value {
            Value::Register(register) => it.architecture().register_name(register).to_string(),
            Value::Special(special) => special.name().to_owned(),
            other => panic!("{other:?} is used"),
        };
        say!(out, "\t{} {name} {} {}{} ", one.operand, one.role.name(), one.bytes, value(one.value));
        let flags = [one.is_write, one.is_conditional, one.crosses_lanes, one.is_indexed, one.kills()];
        flags.into_iter().for_each(|flag| say!(out, "{}", u8::from(flag)));
    }
    let (reads, writes): (String, String) =
        (it.reads().map(value).collect(), it.writes().map(value).collect());
    say!(out, "\treads{reads}\twrites{writes}");
    it.memory().for_each(|one| {
        say!(out, "\t{} {} {} {}", one.space.name(), one.access.name(), one.bytes, one.offset)
    });
    for one in it.raises() {
        say!(out, "\t{} {}{}", one.counter.name(), u8::from(one.in_order), u8::from(one.guards_sources));
    }
    it.waits().for_each(|one| say!(out, "\t{}({})", one.counter.name(), one.count));
    it.properties().for_each(|one| say!(out, "\t{}", one.name()));
    format!("{out}\t{}", u8::from(it.has(Property::CrossesLanes)))
}

/// Builds `it` from its fields and from its operands, gives it the values of `other`, and moves its target.
fn changes(it: &Instruction, other: &Instruction) -> String {
    let (mut out, blank) = ("\tfields".to_owned(), it.form().instruction(it.wave_size()));
    let mut built = blank;
    it.fields()
        .for_each(|(field, value)| say!(out, " {value}:{}", status(built.set_field(field.name(), value))));
    say!(out, " {}{}\toperands ", status(built.set_literal(it.literal().unwrap_or(0))), bytes(&built));
    built = blank;
    it.operands().for_each(|each| say!(out, "{}", status(built.set_operand(each.name(), each.value()))));
    say!(out, "{}\tothers ", bytes(&built));
    built = *it;
    for (ours, theirs) in it.operands().zip(other.operands()) {
        say!(out, "{}", status(built.set_operand(ours.name(), theirs.value())));
    }
    say!(out, "{} ", bytes(&built));
    other.fields().for_each(|(field, value)| say!(out, "{}", status(built.set_field(field.name(), value))));
    say!(out, "{}\tbranch", bytes(&built));
    it.branch_offset().into_iter().for_each(|offset| say!(out, " {offset}"));
    built = *it;
    for offset in BRANCH_OFFSETS {
        if built.set_branch_offset(offset).is_ok() {
            out += &bytes(&built);
        }
    }
    out
}
