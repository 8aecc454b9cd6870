//! Strings in double quotes. The AMD and SPIR-V assemblers find their ends in the same way.

/// The length of the string that starts `text`, with its quotes, if it ends.
#[inline]
pub(crate) fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    while *text.get(at)? != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}
