//! Puts the nodes of one stage in the order in which they are computed.

use super::graph::{Graph, Kind, Word};

/// One piece of work.
#[derive(Debug, Clone)]
pub(super) enum Task {
    Compute(Word),
    /// Makes sure that a word is in memory, for a later stage.
    Keep(Word),
    /// Stores a word to the register that a `Kind::Scalar` or a `Kind::Row` reads.
    Commit(Kind, Word),
    /// Adds the lanes' truths to the ballot of this number.
    Vote(usize, Word),
    /// The stretch's store, with all that it reads.
    Store(Vec<Word>),
}

impl Task {
    pub fn inputs(&self, graph: &Graph) -> Vec<Word> {
        match *self {
            Self::Compute(word) => graph.node(word).1.to_vec(),
            Self::Keep(word) | Self::Commit(_, word) | Self::Vote(_, word) => vec![word],
            Self::Store(ref words) => words.clone(),
        }
    }
}

/// The `goals`, each after what it needs. A word is computed as late as can be, so that few are held at once.
pub(super) fn schedule(graph: &Graph, goals: Vec<Task>, is_given: impl Fn(Word) -> bool) -> Vec<Task> {
    let (mut tasks, mut is_done) = (Vec::new(), vec![false; graph.len()]);
    let mut pending = Vec::from_iter(goals.into_iter().rev());
    while let Some(task) = pending.pop() {
        let is_missing = |word: &Word| !is_done[word.index()] && !is_given(*word);
        if matches!(&task, Task::Compute(word) if !is_missing(word)) {
            continue;
        }
        if let Some(deepest) =
            task.inputs(graph).into_iter().filter(is_missing).max_by_key(|&word| graph.height(word))
        {
            pending.extend([task, Task::Compute(deepest)]);
            continue;
        }
        if let Task::Compute(word) = task {
            is_done[word.index()] = true;
        }
        tasks.push(task);
    }
    let mut last_uses = vec![0; graph.len()];
    for (position, task) in tasks.iter().enumerate() {
        task.inputs(graph).into_iter().for_each(|word| last_uses[word.index()] = position);
    }
    // A register is overwritten only after the last use of what it held.
    let mut ordered = Vec::from_iter(tasks.into_iter().enumerate().map(|(position, task)| match task {
        Task::Commit(register, _) => {
            let last_use = graph.find(register).map_or(0, |old| last_uses[old.index()]);
            (2 * position.max(last_use) + 1, task)
        }
        _ => (2 * position, task),
    }));
    ordered.sort_by_key(|&(position, _)| position);
    ordered.into_iter().map(|(_, task)| task).collect()
}
