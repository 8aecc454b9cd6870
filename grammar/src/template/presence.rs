//! Lets a template ask whether a key was stated, although every key is filled in.
//!
//! `if a.key`, `a.key is defined` and `a.key | default(..)` are rewritten to look at a marker beside the key,
//! and to treat a key with such a marker as missing. So `description | default(value="none")` does not give
//! an empty string.

use std::collections::{HashMap, HashSet};

use tera::ast::{Expr, ExprVal, FunctionCall, LogicOperator};
use tera::{Tera, Value};

const FILTER: &str = "__unless_filled";
const TEST: &str = "__stated";

/// The name of the key that says that `key` was filled in.
pub(super) fn marker(key: &str) -> String {
    format!("{key}__is_default")
}

pub(super) fn register(tera: &mut Tera) {
    tera.register_filter(FILTER, |value: &Value, arguments: &HashMap<String, Value>| {
        let is_filled = arguments.get("is_filled").is_some_and(|it| *it == true);
        Ok(arguments.get("value").filter(|_| is_filled).unwrap_or(value).clone())
    });
    tera.register_tester(TEST, |value: Option<&Value>, arguments: &[Value]| {
        Ok(value.is_some() && arguments == [false])
    });
}

fn filter<const N: usize>(name: &str, arguments: [(&str, Expr); N]) -> FunctionCall {
    FunctionCall {
        name: name.to_owned(),
        args: arguments.map(|(name, value)| (name.to_owned(), value)).into(),
    }
}

/// The filter that gives `false` for a variable that is missing.
fn or_false() -> FunctionCall {
    filter("default", [("value", Expr::new(ExprVal::Bool(false)))])
}

/// Rewrites expressions, and gathers the keys that they test.
#[derive(Debug, Default)]
pub(super) struct Presence {
    pub tested: HashSet<String>,
}

impl Presence {
    /// For a path that ends in a key, an expression that tells whether that key was filled in with a default.
    fn is_filled(&mut self, path: &str) -> Option<Expr> {
        let (object, key) = match path.strip_suffix(']') {
            Some(rest) => {
                rest.rsplit_once('[').map(|(object, key)| (object, key.strip_prefix(['"', '\'', '`'])))?
            }
            None => path.rsplit_once('.').map(|(object, key)| (object, Some(key)))?,
        };
        let key = key?.trim_end_matches(['"', '\'', '`']);
        self.tested.insert(key.to_owned());
        Some(Expr::with_filters(ExprVal::Ident(format!("{object}.{}", marker(key))), vec![or_false()]))
    }

    /// Rewrites the tests of presence in an expression. `is_condition` says that only its truth value is
    /// used.
    pub fn rewrite(&mut self, expression: &mut Expr, is_condition: bool) {
        expression.filters.iter_mut().for_each(|filter| self.rewrite_call(filter));
        let fallback = match &expression.filters[..] {
            [] if is_condition || expression.negated => Some(Expr::new(ExprVal::Bool(false))),
            [first, ..] if first.name == "default" => first.args.get("value").cloned(),
            _ => None,
        };
        match &mut expression.val {
            ExprVal::Ident(path) => {
                let Some(mut value) = fallback else { return };
                let Some(is_filled) = self.is_filled(path) else { return };
                // The arguments of a filter are evaluated even where they are not needed.
                if matches!(value.val, ExprVal::Ident(_)) && value.filters.is_empty() {
                    value.filters.push(or_false());
                }
                let after_default = expression.filters.len().min(1);
                expression
                    .filters
                    .insert(after_default, filter(FILTER, [("is_filled", is_filled), ("value", value)]));
            }
            ExprVal::Test(test) if matches!(&*test.name, "defined" | "undefined") && test.args.is_empty() => {
                let Some(is_filled) = self.is_filled(&test.ident) else { return };
                test.negated ^= test.name == "undefined";
                (test.name, test.args) = (TEST.to_owned(), vec![is_filled]);
            }
            other => self.rewrite_parts(other),
        }
    }

    pub fn rewrite_call(&mut self, call: &mut FunctionCall) {
        call.args.values_mut().for_each(|argument| self.rewrite(argument, false));
    }

    fn rewrite_parts(&mut self, value: &mut ExprVal) {
        let (parts, are_conditions): (Vec<&mut Expr>, bool) = match value {
            ExprVal::Logic(it) => (
                vec![&mut it.lhs, &mut it.rhs],
                matches!(it.operator, LogicOperator::And | LogicOperator::Or),
            ),
            ExprVal::Math(it) => (vec![&mut it.lhs, &mut it.rhs], false),
            ExprVal::In(it) => (vec![&mut it.lhs, &mut it.rhs], false),
            ExprVal::Test(it) => (it.args.iter_mut().collect(), false),
            ExprVal::MacroCall(it) => (it.args.values_mut().collect(), false),
            ExprVal::FunctionCall(it) => (it.args.values_mut().collect(), false),
            ExprVal::Array(items) => (items.iter_mut().collect(), false),
            ExprVal::StringConcat(it) => {
                return it.values.iter_mut().for_each(|part| self.rewrite_parts(part));
            }
            _ => return,
        };
        parts.into_iter().for_each(|part| self.rewrite(part, are_conditions));
    }
}
