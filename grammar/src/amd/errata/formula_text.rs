//! Formulas as rules write them: `SADDR == 124 ? 64 : bits`.

use serde::Deserialize;

use crate::amd::formula::WAVE_SIZE;
use crate::amd::{Formula, Operator};

/// The name by which a formula refers to the nominal width of its operand.
const NOMINAL_BITS: &str = "bits";
/// Bounds the parser's recursion.
const MAX_TOKENS: usize = 500;

/// The binary operators, from the lowest precedence to the highest.
const BINARY: [&[(&str, Operator)]; 5] = [
    &[("|", Operator::Or)],
    &[("&", Operator::And)],
    &[("==", Operator::Equal), ("!=", Operator::NotEqual), ("<", Operator::Less)],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("/", Operator::Divide)],
];
const FUNCTIONS: [(&str, Operator); 2] = [("popcount", Operator::Popcount), ("pick", Operator::Pick)];

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(in crate::amd) struct FormulaText(pub Formula);

impl FormulaText {
    /// The formula for an operand of `bits` bits, with its constant parts worked out.
    pub fn for_width(&self, bits: u32) -> Formula {
        simplify(&self.0, bits)
    }
}

fn simplify(formula: &Formula, bits: u32) -> Formula {
    match formula {
        Formula::Field(name) if name == NOMINAL_BITS => Formula::Number(bits),
        Formula::Apply(operator, arguments) => {
            Formula::folded(*operator, arguments.iter().map(|argument| simplify(argument, bits)).collect())
        }
        other => other.clone(),
    }
}

impl TryFrom<String> for FormulaText {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut parser = Parser { rest: &text, tokens: 0 };
        let formula = parser.conditional()?;
        if parser.rest.trim().is_empty() { Ok(Self(formula)) } else { Err(parser.expected("an operator")) }
    }
}

struct Parser<'a> {
    rest: &'a str,
    tokens: usize,
}

impl Parser<'_> {
    fn expected(&self, what: &str) -> String {
        format!("expected {what} before `{}`", self.rest.trim())
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, token: &str) -> Result<(), String> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn conditional(&mut self) -> Result<Formula, String> {
        let test = self.binary(0)?;
        if !self.take("?") {
            return Ok(test);
        }
        let yes = self.conditional()?;
        self.require(":")?;
        Ok(Formula::Apply(Operator::If, vec![test, yes, self.conditional()?]))
    }

    fn binary(&mut self, level: usize) -> Result<Formula, String> {
        let Some(operators) = BINARY.get(level) else { return self.atom() };
        let mut left = self.binary(level + 1)?;
        while let Some((_, operator)) = operators.iter().find(|(token, _)| self.take(token)) {
            left = Formula::Apply(*operator, vec![left, self.binary(level + 1)?]);
        }
        Ok(left)
    }

    fn atom(&mut self) -> Result<Formula, String> {
        self.tokens += 1;
        if self.tokens > MAX_TOKENS {
            return Err(format!("the formula has more than {MAX_TOKENS} terms"));
        }
        if self.take("(") {
            let inner = self.conditional()?;
            return self.require(")").map(|()| inner);
        }
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(
            text.find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '.')).unwrap_or(text.len()),
        );
        if word.is_empty() {
            return Err(self.expected("a number or a name"));
        }
        self.rest = rest;
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            let number = word
                .strip_prefix("0x")
                .map_or_else(|| word.parse(), |digits| u32::from_str_radix(digits, 16));
            return number.map(Formula::Number).map_err(|_| format!("`{word}` is not a number"));
        }
        match FUNCTIONS.iter().find(|(name, _)| *name == word) {
            Some(&(_, operator)) => self.call(word, operator),
            None if word == WAVE_SIZE => Ok(Formula::WaveSize),
            None => Ok(Formula::Field(word.to_owned())),
        }
    }

    fn call(&mut self, name: &str, operator: Operator) -> Result<Formula, String> {
        self.require("(")?;
        let mut arguments = vec![self.conditional()?];
        while self.take(",") {
            arguments.push(self.conditional()?);
        }
        self.require(")")?;
        if !operator.takes(arguments.len()) {
            return Err(format!("{name} cannot take {} arguments", arguments.len()));
        }
        Ok(Formula::Apply(operator, arguments))
    }
}
