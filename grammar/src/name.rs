//! Checks on the names that specifications and our data files hold.

/// Whether `name` is a letter followed by letters, digits and `_`, and so can be neither code nor a path.
pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether `name` matches a glob, in which `*` stands for any text and `?` for one character.
pub(crate) fn matches(glob: &str, name: &str) -> bool {
    let (glob, name) = (glob.as_bytes(), name.as_bytes());
    let (mut g, mut n, mut retry) = (0, 0, None);
    while n < name.len() {
        match (glob.get(g), retry) {
            (Some(b'*'), _) => (g, retry) = (g + 1, Some((g + 1, n + 1))),
            (Some(&c), _) if c == b'?' || c == name[n] => (g, n) = (g + 1, n + 1),
            (_, Some((after_star, next))) => (g, n, retry) = (after_star, next, Some((after_star, next + 1))),
            (_, None) => return false,
        }
    }
    glob[g..].iter().all(|&c| c == b'*')
}

/// Says that `name` is no known `what`, and suggests the nearest of the `known` names.
pub(crate) fn unknown<'k>(what: &str, name: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    let wanted = name.to_lowercase();
    let distances =
        known.into_iter().map(|known| (strsim::osa_distance(&wanted, &known.to_lowercase()), known));
    match distances.min().filter(|&(distance, _)| distance <= 1 + name.len() / 4) {
        Some((_, nearest)) => format!("unknown {what} `{name}`; did you mean `{nearest}`?"),
        None => format!("unknown {what} `{name}`"),
    }
}
