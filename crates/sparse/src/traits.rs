//! What a sparse matrix is like, as far as the choice of method needs to know.

use crate::Csr;
use backsolve_core::{Real, Scalar, Team};
use backsolve_iterate::Peers;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Mirror images that differ by this many units of roundoff, of their diagonal entries, differ only by rounding.
const ROUNDING: f64 = 256.0;

/// How near a matrix is to its conjugate transpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symmetry {
    /// Not near.
    None,
    /// Equal but for rounding, as assembly in another order leaves it.
    Near,
    /// Equal.
    Exact,
}

impl Symmetry {
    /// That of an entry and its conjugated mirror `image`, between diagonal entries of the sizes that `diagonals` gives.
    #[inline]
    pub fn of_pair<T: Scalar>(entry: T, image: T, diagonals: impl FnOnce() -> [T; 2]) -> Self {
        if entry == image {
            return Symmetry::Exact;
        }
        let scale: f64 = diagonals().iter().map(|diagonal| diagonal.abs1().as_f64().sqrt()).product();
        let allowed = ROUNDING * T::ROUNDOFF * scale.max(entry.abs1().as_f64());
        if (entry - image).abs1().as_f64() <= allowed { Symmetry::Near } else { Symmetry::None }
    }
}

/// Figures of the rows. A row's size is the sum of |re| + |im| over its entries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traits {
    /// How far below and above the diagonal the entries reach.
    pub bandwidths: (usize, usize),
    /// The least and the greatest size. The greatest is NaN or infinite if an entry is, or after an overflow.
    pub sizes: (f64, f64),
    /// The rows whose diagonal entry is positive, negative and zero.
    pub signs: [usize; 3],
    /// The greatest ratio of the rest of a row to its diagonal entry.
    pub coupling: f64,
    /// The rows that are like diffusion: the rest nearly cancels the diagonal entry or falls short, with the other sign.
    pub diffusive_rows: usize,
}

impl Traits {
    const NONE: Traits = Traits {
        bandwidths: (0, 0),
        sizes: (f64::INFINITY, 0.0),
        signs: [0; 3],
        coupling: 0.0,
        diffusive_rows: 0,
    };

    /// Whether nearly all of the `rows` are like diffusion, and none lacks its diagonal entry.
    pub fn is_diffusive(&self, rows: usize) -> bool {
        self.signs[2] == 0 && 10 * self.diffusive_rows >= 9 * rows
    }

    /// Those of all ranks' rows, from this one's. The bandwidths are not known.
    pub fn among(self, peers: &Peers) -> Self {
        let [least, greatest, coupling] = peers.maxima([-self.sizes.0, self.sizes.1, self.coupling]);
        let [positive, negative, zero] = self.signs;
        let [signs @ .., diffusive_rows] = peers.counts([positive, negative, zero, self.diffusive_rows]);
        Traits {
            bandwidths: (usize::MAX, usize::MAX),
            sizes: (-least, greatest),
            signs,
            coupling,
            diffusive_rows,
        }
    }

    #[inline]
    fn of_row<T: Scalar>(i: usize, columns: &[u32], values: &[T]) -> Self {
        let (mut size, mut sum, mut diagonal) = (0.0, 0.0, T::ZERO);
        for (&j, &value) in columns.iter().zip(values) {
            (size, sum) = (size + value.abs1().as_f64(), sum + value.re().as_f64());
            diagonal = if j as usize == i { value } else { diagonal };
        }
        let (own, real) = (diagonal.abs1().as_f64(), diagonal.re().as_f64());
        let reach = |j: Option<&u32>| j.map_or(i, |&j| j as usize);
        let (rest, opposed) = (size - own, (real - sum) * real.signum());
        Traits {
            bandwidths: (i.saturating_sub(reach(columns.first())), reach(columns.last()).saturating_sub(i)),
            sizes: (size, size),
            signs: [real > 0.0, real < 0.0, diagonal == T::ZERO].map(usize::from),
            coupling: rest / own,
            diffusive_rows: usize::from(opposed >= 0.5 * rest && opposed <= 1.001 * own),
        }
    }

    #[inline]
    fn and(self, other: Self) -> Self {
        let greatest = if other.sizes.1.is_nan() { f64::NAN } else { self.sizes.1.larger(other.sizes.1) };
        Traits {
            bandwidths: (
                self.bandwidths.0.max(other.bandwidths.0),
                self.bandwidths.1.max(other.bandwidths.1),
            ),
            sizes: (if other.sizes.0 < self.sizes.0 { other.sizes.0 } else { self.sizes.0 }, greatest),
            signs: std::array::from_fn(|sign| self.signs[sign] + other.signs[sign]),
            coupling: self.coupling.larger(other.coupling),
            diffusive_rows: self.diffusive_rows + other.diffusive_rows,
        }
    }
}

impl<T: Scalar> Csr<'_, T> {
    /// One pass over the rows.
    pub fn traits(&self, team: Team) -> Traits {
        let (team, shares) = self.shares(team);
        let of_rows = |rows| {
            self.rows_in(rows)
                .map(|(i, columns, values)| Traits::of_row(i, columns, values))
                .fold(Traits::NONE, Traits::and)
        };
        team.map(shares, of_rows).into_iter().fold(Traits::NONE, Traits::and)
    }

    /// How near this is to Hermitian. It is found out once.
    pub fn symmetry(&self, team: Team) -> Symmetry {
        let is_square = self.rows() == self.cols();
        *self.symmetry.get_or_init(|| {
            if is_square { self.leading_symmetry(team, self.nonzeros()) } else { Symmetry::None }
        })
    }

    /// The same for the square block on the left of a wide matrix, which has so many `entries`.
    pub fn leading_symmetry(&self, team: Team, entries: usize) -> Symmetry {
        match self.compare_with_mirror(team, true) {
            (symmetry, mirrored) if symmetry == Symmetry::None || mirrored == entries => symmetry,
            _ => self.compare_with_mirror(team, false).0.min(Symmetry::Near),
        }
    }

    /// Looks up the mirror images of one triangle. Also returns how many entries in all have one.
    fn compare_with_mirror(&self, team: Team, upper: bool) -> (Symmetry, usize) {
        let ((team, shares), differs) = (self.shares(team), AtomicBool::new(false));
        let (order, offsets, all_columns, all_values) =
            (self.rows(), self.offsets(), self.columns(), self.values());
        let compare = |rows: Range<usize>| {
            let (mut symmetry, mut mirrored) = (Symmetry::Exact, 0);
            for (i, columns, values) in self.rows_in(rows).take_while(|_| !differs.load(Relaxed)) {
                for (&j, &value) in columns
                    .iter()
                    .zip(values)
                    .filter(|&(&j, _)| (j as usize >= i) == upper && (j as usize) < order)
                {
                    let (j, start) = (j as usize, offsets[j as usize]);
                    let place = position(&all_columns[start..offsets[j + 1]], i as u32);
                    mirrored += place.map_or(0, |_| 1 + usize::from(i != j));
                    let image = place.map_or(T::ZERO, |place| all_values[start + place].conjugate());
                    symmetry =
                        symmetry.min(Symmetry::of_pair(value, image, || [self.at(i, i), self.at(j, j)]));
                }
                if symmetry == Symmetry::None {
                    differs.store(true, Relaxed);
                }
            }
            (symmetry, mirrored)
        };
        team.map(shares, compare)
            .into_iter()
            .fold((Symmetry::Exact, 0), |all, one| (all.0.min(one.0), all.1 + one.1))
    }
}

#[inline]
fn position(columns: &[u32], wanted: u32) -> Option<usize> {
    if columns.len() <= 16 {
        columns.iter().position(|&j| j == wanted)
    } else {
        columns.binary_search(&wanted).ok()
    }
}
