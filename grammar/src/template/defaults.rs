//! Fills in the keys that canonical JSON leaves out. Its schema says which keys an object has, and their types.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::presence::marker;

pub(super) struct Defaults<'a> {
    pub schema: &'a Value,
    /// The keys whose presence the template tests. Each gets a [`marker`] where it is filled in.
    pub tested: &'a HashSet<String>,
}

/// The alternatives of a schema with `anyOf` or `oneOf`.
fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    ["anyOf", "oneOf"].into_iter().filter_map(|key| schema.get(key)?.as_array()).flatten()
}

fn has_type(schema: &Value, name: &str) -> bool {
    let types = &schema["type"];
    types == name || types.as_array().is_some_and(|types| types.iter().any(|each| each == name))
}

impl<'a> Defaults<'a> {
    fn referent(&self, schema: &Value) -> Option<&'a Value> {
        self.schema["$defs"].get(schema.get("$ref")?.as_str()?.strip_prefix("#/$defs/")?)
    }

    /// Completes `value`, which follows `schema`, and all that is in it.
    pub fn fill(&self, value: &mut Value, schema: &Value) {
        if !value.is_object() && !value.is_array() {
            return;
        }
        let chosen = alternatives(schema).find(|alternative| self.fits(value, alternative));
        for part in self.referent(schema).into_iter().chain(chosen) {
            self.fill(value, part);
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill(item, &schema["items"])),
            Value::Object(object) => {
                for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                    if !object.contains_key(key) {
                        object.insert(key.clone(), self.default_of(property));
                        object.extend(self.tested.contains(key).then(|| (marker(key), true.into())));
                    }
                    self.fill(&mut object[key], property);
                }
                if let Some(entry) = schema.get("additionalProperties").filter(|entry| entry.is_object()) {
                    object.values_mut().for_each(|value| self.fill(value, entry));
                }
            }
            _ => {}
        }
    }

    /// Whether an object or an array is of this alternative, by its type, its keys and its tag.
    fn fits(&self, value: &Value, schema: &Value) -> bool {
        let kind = if value.is_object() { "object" } else { "array" };
        let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let mut properties = schema["properties"].as_object().into_iter().flatten();
        (schema.get("type").is_none() || has_type(schema, kind))
            && required.all(|key| value.get(key).is_some())
            && properties.all(|(key, property)| property.get("const").is_none_or(|tag| *tag == value[key]))
            && self.referent(schema).is_none_or(|referent| self.fits(value, referent))
    }

    /// The stated default; or else null, the zero of the type, or the first member of an enum.
    fn default_of(&self, schema: &Value) -> Value {
        if let Some(stated) = schema.get("default").or(schema.get("const")).or(schema["enum"].get(0)) {
            return stated.clone();
        }
        if has_type(schema, "null") || alternatives(schema).any(|each| has_type(each, "null")) {
            return Value::Null;
        }
        match (self.referent(schema).or(alternatives(schema).next()), schema["type"].as_str()) {
            (Some(inner), _) => self.default_of(inner),
            (_, Some("array")) => json!([]),
            (_, Some("object")) => json!({}),
            (_, Some("string")) => json!(""),
            (_, Some("boolean")) => json!(false),
            _ => json!(0),
        }
    }
}
