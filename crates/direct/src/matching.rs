//! A distinct row for every column, which exists unless the pattern alone makes the columns dependent.

use crate::pattern::Lists;

const FREE: usize = usize::MAX;

/// For each list, one of its items that no other list takes. The diagonal is tried first.
///
/// This is Pothen and Fan's method: depth-first searches for augmenting paths, which share their marks within a
/// round and change direction between rounds.
pub(crate) fn distinct_items(lists: &Lists) -> Option<Vec<usize>> {
    let (mut taken, mut owner) = (vec![FREE; lists.len()], vec![FREE; lists.bound]);
    let mut waiting = Vec::new();
    for (k, list) in lists.iter().enumerate() {
        if list.binary_search(&k).is_ok() {
            (taken[k], owner[k]) = (k, k);
        } else {
            waiting.push(k);
        }
    }
    // An item never becomes free again, so each list is scanned for free items once in all.
    let mut scanned = vec![0; lists.len()];
    let mut seen_in = vec![0; lists.len()];
    let mut path = Vec::new();
    let mut round = 0usize;
    while !waiting.is_empty() {
        round += 1;
        let before = waiting.len();
        waiting.retain(|&start| {
            path.push((start, 0));
            while let Some((k, tried)) = path.last_mut() {
                let list = lists.get(*k);
                scanned[*k] += list[scanned[*k]..].iter().take_while(|&&item| owner[item] != FREE).count();
                if let Some(mut item) = list.get(scanned[*k]).copied() {
                    for (k, _) in path.drain(..).rev() {
                        owner[item] = k;
                        item = std::mem::replace(&mut taken[k], item);
                    }
                    return false;
                }
                let holder = |at: usize| owner[list[if round % 2 == 1 { at } else { list.len() - 1 - at }]];
                if let Some(at) = (*tried..list.len()).find(|&at| seen_in[holder(at)] != round) {
                    *tried = at + 1;
                    let next = holder(at);
                    seen_in[next] = round;
                    path.push((next, 0));
                } else {
                    path.pop();
                }
            }
            true
        });
        if waiting.len() == before {
            return None;
        }
    }
    Some(taken)
}
