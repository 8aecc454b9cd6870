//! Keeps `schema.json` true to the model. The schema is derived only in tests, because deriving it is a
//! good part of the time that this crate takes to compile.

use std::borrow::Cow;

use pretty_assertions::assert_eq;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::Grammar;
use crate::amd::{Formula, Operator};
use crate::semantics::Definition;

impl JsonSchema for Formula {
    fn schema_name() -> Cow<'static, str> {
        "Formula".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A number, the name of a field or WAVE_SIZE, or an operator and its arguments.",
            "anyOf": [
                { "type": "integer", "minimum": 0 },
                { "type": "string" },
                {
                    "type": "array",
                    "minItems": 2,
                    "prefixItems": [generator.subschema_for::<Operator>()],
                    "items": generator.subschema_for::<Self>(),
                },
            ],
        })
    }
}

impl JsonSchema for Definition {
    fn schema_name() -> Cow<'static, str> {
        "Definition".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "What an instruction does, as nested lists. docs/semantics.md describes them.",
            "type": "array",
            "minItems": 1,
            "prefixItems": [{ "enum": ["scalar", "vector", "intrinsic", "out_of_scope", "refused"] }],
        })
    }
}

#[test]
fn the_stored_schema_is_that_of_the_model() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/json/schema.json");
    let derived = format!("{:#}\n", schemars::schema_for!(Grammar).as_value());
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(path, &derived).unwrap();
    }
    let advice = "run this test with UPDATE_SCHEMA=1, and then `cargo xtask gen`";
    assert_eq!(std::fs::read_to_string(path).unwrap(), derived, "{advice}");
}
