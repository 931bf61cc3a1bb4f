//! Work that threads fetch and deliver in turn, and do side by side.

use backsolve_core::Team;
use std::sync::{Mutex, mpsc};

/// This many items are done before any other thread is woken.
const ITEMS_ALONE: usize = 4;

/// Calls `fetch`, `work` and `deliver` on one item after another, until `fetch` says that there are no more.
/// Each thread reuses one item. Items are delivered in order, and the first error in that order is returned.
pub fn relay<I: Default, E: Send>(
    team: Team,
    fetch: impl FnMut(&mut I) -> Result<bool, E> + Send,
    work: impl Fn(&mut I) + Sync,
    deliver: impl FnMut(&mut I) -> Result<(), E> + Send,
) -> Result<(), E> {
    // `deliver` is the baton. A thread that fails or panics drops it, and so stops all those behind it.
    let (start, first_turn) = mpsc::channel();
    start.send(deliver).expect("the receiver is alive");
    let source = Mutex::new(Some((fetch, first_turn)));
    let failure = Mutex::new(None);

    let step = |item: &mut I| -> Option<()> {
        let mut source = source.lock().ok()?;
        let (mut fetch, turn) = source.take()?;
        let (pass_on, next_turn) = mpsc::channel();
        let fetched = fetch(item);
        let has_item = matches!(fetched, Ok(true));
        *source = has_item.then_some((fetch, next_turn));
        drop(source);

        if has_item {
            work(item);
        }
        let mut deliver = turn.recv().ok()?;
        match fetched.and_then(|_| if has_item { deliver(item) } else { Ok(()) }) {
            Ok(()) => pass_on.send(deliver).ok(),
            Err(error) => {
                *failure.lock().ok()? = Some(error);
                None
            }
        }
    };
    let run = |most_items: usize| {
        let mut item = I::default();
        (0..most_items).try_for_each(|_| step(&mut item))
    };
    if run(ITEMS_ALONE).is_some() {
        team.run(&|_| _ = run(usize::MAX));
    }
    failure.into_inner().expect("nothing panics under this lock").map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_arrive_in_order_and_the_earliest_error_wins() {
        for threads in [1, 2, 7] {
            for (unfetchable, undeliverable, expected) in
                [(99, 99, 50), (21, 20, 20), (20, 21, 20), (1, 9, 1)]
            {
                let (mut fetched, mut delivered) = (0, Vec::new());
                let outcome = relay(
                    Team::new(threads),
                    |item: &mut usize| {
                        (*item, fetched) = (fetched, fetched + 1);
                        if *item == unfetchable { Err(*item) } else { Ok(*item < 50) }
                    },
                    |_| std::thread::yield_now(),
                    |&mut item| (item != undeliverable).then(|| delivered.push(item)).ok_or(item),
                );
                assert_eq!(outcome.err().unwrap_or(50), expected);
                assert_eq!(delivered, (0..expected).collect::<Vec<_>>());
            }
        }
    }
}
