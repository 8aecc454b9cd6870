//! Stable sorting that is compiled once. The standard sort is compiled again for each place that calls
//! it, and this crate has about thirty.

use std::cmp::Ordering;

pub(crate) fn by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    by(items, |a, b| key(a).cmp(&key(b)));
}

pub(crate) fn by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    for (place, other) in swaps(items.len(), &|a, b| compare(&items[a], &items[b])).into_iter().enumerate() {
        items.swap(place, other);
    }
}

/// The swaps that sort the items: for each position in turn, the position to swap it with. The list is empty
/// if they are already sorted.
#[inline(never)]
fn swaps(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    if (1..count).all(|place| compare(place - 1, place).is_le()) {
        return Vec::new();
    }
    let mut sources: Vec<_> = (0..count).collect();
    sources.sort_by(|&a, &b| compare(a, b));
    for place in 0..count {
        // An earlier swap may have moved the item that belongs here.
        while sources[place] < place {
            sources[place] = sources[sources[place]];
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_standard_sort_on_every_short_list() {
        for count in 0..=6u32 {
            for keys in 0..count.pow(count) {
                let mut ours: Vec<_> =
                    (0..count).map(|place| (keys / count.pow(place) % count, place)).collect();
                let mut standard = ours.clone();
                super::by_key(&mut ours, |item| item.0);
                standard.sort_by_key(|item| item.0);
                assert_eq!(ours, standard);
            }
        }
    }
}
