//! What the waves of a workgroup share.

pub(crate) struct Group<'a>(pub &'a ());

#[cfg(test)]
impl Group<'_> {
    /// Lends a group without memory.
    pub fn with_empty<T>(user: impl FnOnce(&mut Group<'_>) -> T) -> T {
        user(&mut Group(&()))
    }
}
