//! The ways in which x and y can travel, what each sends, and the choice among them.

use super::ghosts::Ghosts;
use super::push::COUNTER;
use super::split::{Split, row_lengths};
use crate::route::Group;
use crate::{Grid, Traffic};
use backsolve_core::Scalar;
use backsolve_sparse::Csr;

/// The nanoseconds of a message and of a byte, through memory and through a network.
const LINKS: [[f64; 2]; 2] = [[1500.0, 0.15], [25_000.0, 8.0]];
/// The nanoseconds to pick an entry of x, or to add to one of y, by its index; and to copy or add one in a run.
const PICK: f64 = 1.0;
const COPY: f64 = 0.3;

/// How a product moves its vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// Whole pieces of x along the columns of a grid, and of y along its rows.
    Blocks(Grid),
    /// Each entry of x that is needed, once.
    Halo,
    /// Each entry of x that is needed, once for each use, into a window.
    Push,
}

impl Scheme {
    /// Blocks on the grid that is nearest to a square. It is tall, since sums cost more than copies.
    pub fn squarest(ranks: usize) -> Self {
        let cols = (1..=ranks.isqrt()).rfind(|&cols| ranks.is_multiple_of(cols)).unwrap_or(1);
        Scheme::Blocks(Grid { rows: ranks / cols, cols })
    }

    /// The fastest by a fixed model, given the most `ghosts` and `owners` that any rank has. Push never is: it sends
    /// at least the bytes of a halo, in three times as many messages.
    pub(super) fn fastest(
        split: &Split,
        [ghosts, owners]: [usize; 2],
        entry_bytes: usize,
        is_remote: bool,
    ) -> Self {
        let [message, byte] = LINKS[usize::from(is_remote)];
        let time = |messages: usize, entries: usize, handling: f64| {
            messages as f64 * message + entries as f64 * (entry_bytes as f64 * byte + handling)
        };
        let blocks = Self::squarest(split.ranks());
        let Scheme::Blocks(Grid { rows, cols }) = blocks else { unreachable!("it is a grid") };
        let others = rows + cols - 2;
        let is_better =
            cols > 1 && time(others, others * split.most_rows(), COPY) < time(owners, ghosts, PICK);
        if is_better { blocks } else { Scheme::Halo }
    }
}

/// What each of so many `ranks` sends in one product with the whole matrix `a`, whose rows are dealt evenly. With no
/// scheme, that of the fastest on a network.
pub fn count_traffic<T: Scalar>(
    a: &Csr<'_, T>,
    ranks: usize,
    scheme: Option<Scheme>,
) -> (Scheme, Vec<Traffic>) {
    let split = Split::balanced(row_lengths(a), ranks);
    let columns =
        |rank: usize| &a.columns()[a.offsets()[split.rows(rank).start]..a.offsets()[split.rows(rank).end]];
    let ghosts = |rank: usize| Ghosts::among(&split, rank, columns(rank));
    let scheme = scheme.unwrap_or_else(|| {
        let most = (0..ranks)
            .map(ghosts)
            .fold([0; 2], |most, one| [most[0].max(one.columns.len()), most[1].max(one.owners.len())]);
        Scheme::fastest(&split, most, size_of::<T>(), true)
    });
    let mut sent = vec![Traffic::default(); ranks];
    for rank in 0..ranks {
        match scheme {
            Scheme::Blocks(grid) => {
                let ([row, column], bytes) =
                    (Group::lines_of(grid, rank), |rank| split.rows(rank).len() * size_of::<T>());
                sent[rank].add(column.len - 1, bytes(rank));
                row.ranks().filter(|&other| other != rank).for_each(|other| sent[rank].add(1, bytes(other)));
            }
            Scheme::Halo => {
                ghosts(rank)
                    .owners
                    .into_iter()
                    .for_each(|(owner, places)| sent[owner].add(1, places.len() * size_of::<T>()));
            }
            Scheme::Push => {
                let ghosts = ghosts(rank);
                let (source_of, mut uses) = (ghosts.sources(), vec![0; ghosts.owners.len()]);
                columns(rank)
                    .iter()
                    .filter_map(|&j| ghosts.place(j))
                    .for_each(|place| uses[source_of[place] as usize] += 1);
                for ((owner, _), uses) in ghosts.owners.into_iter().zip(uses) {
                    sent[owner].add(1, uses * size_of::<T>());
                    [owner, rank].into_iter().for_each(|sender| sent[sender].add(1, COUNTER));
                }
            }
        }
    }
    (scheme, sent)
}
