//! The hint in a message about a misspelled name.

const MOST_EDITS: usize = 4;

/// The end of a message that suggests the closest of the `known` names. It is empty if none is close.
pub(crate) fn hint(name: &str, known: impl Iterator<Item = impl AsRef<str>>) -> String {
    let (wanted, most) = (name.to_ascii_lowercase(), (name.len() / 3).min(MOST_EDITS));
    let near = known.filter(|known| known.as_ref().len().abs_diff(name.len()) <= most);
    let distances = near.map(|known| {
        (strsim::osa_distance(&wanted, &known.as_ref().to_ascii_lowercase()), known.as_ref().to_owned())
    });
    let closest = distances.min().filter(|&(distance, _)| distance <= most);
    closest.map(|(_, known)| format!("; did you mean `{known}`?")).unwrap_or_default()
}
