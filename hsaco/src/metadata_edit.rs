//! Changes to a metadata note that keep the keys which this crate does not know.

use rmpv::Value;

use crate::Error;
use crate::metadata::MAX_DEPTH;

/// The lists that are concatenated when several notes are merged. A linker leaves one note for each input.
const JOINED: [&str; 2] = ["amdhsa.kernels", "amdhsa.printf"];

fn read(mut note: &[u8]) -> Result<Vec<(Value, Value)>, Error> {
    // `rmpv` counts each level of nesting as two, and a string as three.
    match rmpv::decode::read_value_with_max_depth(&mut note, 2 * MAX_DEPTH + 3) {
        Ok(Value::Map(entries)) => Ok(entries),
        Ok(_) => Err(Error::malformed("metadata", "it is no map")),
        Err(error) => Err(Error::malformed("metadata", error)),
    }
}

fn write(entries: Vec<(Value, Value)>) -> Result<Vec<u8>, Error> {
    let mut note = Vec::new();
    rmpv::encode::write_value(&mut note, &Value::Map(entries))
        .map_err(|error| Error::malformed("metadata", error))?;
    Ok(note)
}

/// Merges several notes into one.
pub(crate) fn merge(notes: &[&[u8]]) -> Result<Option<Vec<u8>>, Error> {
    let [first, _, ..] = notes else { return Ok(notes.first().map(|note| note.to_vec())) };
    let mut merged = read(first)?;
    for note in &notes[1..] {
        for (key, value) in read(note)? {
            let is_joined = key.as_str().is_some_and(|key| JOINED.contains(&key));
            match (merged.iter_mut().find(|(known, _)| *known == key), value) {
                (Some((_, Value::Array(all))), Value::Array(more)) if is_joined => all.extend(more),
                (Some(_), _) => {}
                (None, value) => merged.push((key, value)),
            }
        }
    }
    write(merged).map(Some)
}

pub(crate) fn change_numbers(note: &[u8], change: impl Fn(&str, &str, u64) -> u64) -> Result<Vec<u8>, Error> {
    let mut entries = read(note)?;
    for (key, kernels) in &mut entries {
        let (Some("amdhsa.kernels"), Value::Array(kernels)) = (key.as_str(), kernels) else { continue };
        for kernel in kernels {
            let symbol = kernel[".symbol"].as_str().unwrap_or_default().to_owned();
            let Value::Map(fields) = kernel else { continue };
            for (key, value) in fields {
                if let (Some(key), Some(number)) = (key.as_str(), value.as_u64()) {
                    *value = change(&symbol, key, number).into();
                }
            }
        }
    }
    write(entries)
}
