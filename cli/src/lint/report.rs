//! A finding of `lint` with its places, as text, JSON and SARIF.

use std::fmt;

use isakit_analysis::lint::Finding;
use isakit_analysis::{Filter, Frame, Function, Program, SourceLine, Subject, demangle};
use isakit_hsaco::TargetId;
use serde_json::{Value, json};

use crate::sarif;

pub struct Report {
    file: String,
    target: String,
    function: Option<String>,
    is_kernel: bool,
    finding: Finding,
    consumer: Place,
    producer: Option<Place>,
}

struct Place {
    address: u64,
    /// The address with its function.
    label: String,
    function: Option<String>,
    disassembly: String,
    frames: Vec<Frame>,
}

impl Place {
    fn new(function: &Function, address: u64, frames: Vec<Frame>) -> Self {
        let placed = function.position(address).map(|position| &function.instructions()[position]);
        let disassembly = placed.map(ToString::to_string).unwrap_or_default();
        let name = function.name().map(str::to_owned);
        Self { address, label: function.place(address), function: name, disassembly, frames }
    }

    fn source(&self) -> Option<&SourceLine> {
        self.frames.first()?.source.as_ref()
    }

    fn json(&self) -> Value {
        let line = |source: Option<&SourceLine>| source.map(|it| json!({ "file": it.file, "line": it.line }));
        let frame =
            |frame: &Frame| json!({ "function": frame.function, "source": line(frame.source.as_ref()) });
        let stack = Vec::from_iter(self.frames.iter().map(frame));
        json!({ "pc": self.address, "disassembly": self.disassembly, "source": line(self.source()), "stack": stack })
    }
}

impl Report {
    /// `frames` holds the source frames of the later instruction (the consumer) and of the earlier one (the
    /// producer).
    pub fn new(
        file: &str,
        target: &TargetId,
        program: &Program,
        function: &Function,
        finding: Finding,
        frames: [Vec<Frame>; 2],
    ) -> Self {
        let [consumer, producer] = frames;
        Self {
            file: file.to_owned(),
            target: target.to_string(),
            function: function.name().map(str::to_owned),
            is_kernel: function.descriptor().is_some(),
            consumer: Place::new(function, finding.consumer, consumer),
            producer: finding.producer.map(|address| {
                Place::new(program.function_at(address).unwrap_or(function), address, producer)
            }),
            finding,
        }
    }

    fn kernel(&self) -> Option<&str> {
        self.function.as_deref().filter(|_| self.is_kernel)
    }

    pub fn passes(&self, filter: &Filter) -> bool {
        let frames = Vec::from_iter([&self.consumer].into_iter().chain(&self.producer).flat_map(|place| {
            place.frames.iter().cloned().chain([Frame { function: place.function.clone(), source: None }])
        }));
        let Finding { kind, rule, .. } = self.finding;
        filter.reports(&Subject {
            kind: kind.name(),
            rule: Some(rule),
            kernel: self.kernel(),
            frames: &frames,
        })
    }

    pub fn json(&self) -> Value {
        let Finding { kind, rule, message, fix, is_certain, .. } = &self.finding;
        let mut value = json!({
            "kind": kind.name(), "rule": rule, "message": message, "certain": is_certain, "fix": fix,
            "file": self.file, "target": self.target, "kernel": self.kernel(), "function": self.function,
        });
        if let (Value::Object(all), Value::Object(place)) = (&mut value, self.consumer.json()) {
            all.extend(place);
        }
        value["earlier"] = self.producer.as_ref().map(Place::json).into();
        value
    }

    pub fn sarif(&self) -> sarif::Entry {
        let location = |place: &Place| sarif::Location {
            file: place.source().map_or(&self.file, |source| &source.file).clone(),
            line: place.source().map(|source| source.line),
            function: place.function.as_deref().map(|name| demangle(name).into_owned()),
            address: place.address,
            message: place.disassembly.clone(),
        };
        let Finding { kind, rule, message, fix, is_certain, .. } = &self.finding;
        sarif::Entry {
            kind: kind.to_string(),
            rule: Some((*rule).to_owned()),
            message: format!("On {}, {message}. Put this before it: {}", self.target, fix.join("; ")),
            is_error: *is_certain,
            location: location(&self.consumer),
            related: self.producer.iter().map(location).collect(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Finding { kind, rule, message, fix, is_certain, .. } = &self.finding;
        let start = self.consumer.source().map_or_else(|| self.file.clone(), ToString::to_string);
        let doubt = if *is_certain { "" } else { "possible " };
        let mut lines = vec![format!("{start}: {doubt}{kind}: {message} [{rule}, {}]", self.target)];
        let line = |role: &str, place: &Place| {
            let source = place.source().map(|source| format!("  ({source})")).unwrap_or_default();
            format!("  {role} {}: {}{source}", place.label, place.disassembly)
        };
        lines.extend(self.producer.iter().map(|place| line("after", place)));
        lines.push(line("   at", &self.consumer));
        lines.push(format!("  needs {}", fix.join("; ")));
        // Names come from the input, so keep control characters away from the terminal.
        lines.iter().try_for_each(|line| writeln!(f, "{}", line.replace(char::is_control, "\u{fffd}")))
    }
}
