//! Whether a spread matrix is Hermitian.

use super::aborted;
use super::halo::Halo;
use backsolve_core::{Real, Scalar, Team};
use backsolve_iterate::Abort;
use backsolve_sparse::{Csr, Symmetry};

const LEVELS: [Symmetry; 3] = [Symmetry::None, Symmetry::Near, Symmetry::Exact];

/// That of the whole matrix, on every rank.
pub(super) fn of<T: Scalar>(halo: &Halo, team: Team, a: &Csr<'_, T>) -> Result<Symmetry, Abort> {
    let (first, mut balance, mut foreign) = (halo.own_rows().start, [0u64], 0);
    for_each_foreign(a, |i, place, entry| {
        balance[0] = balance[0].wrapping_add(mark(first + i, halo.ghosts.columns[place] as usize, entry));
        foreign += 1;
    });
    let own = least(halo, a.leading_symmetry(team, a.nonzeros() - foreign))?;
    halo.network.reduce_all(&mut balance, u64::wrapping_add).map_err(aborted)?;
    // Marks that cancel by chance would cost only time: no answer is trusted for the method that found it.
    if own == Symmetry::None || balance == [0] {
        return Ok(own);
    }
    least(halo, compare_with_mirrors(halo, a)?.min(own))
}

fn least(halo: &Halo, own: Symmetry) -> Result<Symmetry, Abort> {
    let mut level = [own as u8];
    halo.network.reduce_all(&mut level, u8::min).map_err(aborted)?;
    Ok(LEVELS[level[0] as usize])
}

/// Calls `f(row, place among the ghosts, entry)`.
fn for_each_foreign<T: Scalar>(a: &Csr<'_, T>, mut f: impl FnMut(usize, usize, T)) {
    for (i, columns, values) in a.rows_in(0..a.rows()) {
        let entries = columns.iter().zip(values).rev();
        entries
            .map_while(|(&j, &value)| Some(((j as usize).checked_sub(a.rows())?, value)))
            .for_each(|(place, value)| f(i, place, value));
    }
}

/// A hash of an entry, which that of an equal mirror image cancels.
#[inline]
fn mark<T: Scalar>(i: usize, j: usize, entry: T) -> u64 {
    let upper = if i < j { entry } else { entry.conjugate() };
    // Adding zero clears the sign of a zero.
    let [re, im] = [upper.re(), upper.im()].map(|part| (part.as_f64() + 0.0).to_bits());
    let mix = |hash: u64, word: u64| {
        let product = u128::from(hash ^ word) * 0x9E37_79B9_7F4A_7C15;
        product as u64 ^ (product >> 64) as u64
    };
    let hash = [(i.min(j) as u64) << 32 | i.max(j) as u64, re, im].into_iter().fold(1, mix);
    if i < j { hash } else { hash.wrapping_neg() }
}

/// Sends each foreign entry, with its row's diagonal one, to the rank that has its mirror image.
fn compare_with_mirrors<T: Scalar>(halo: &Halo, a: &Csr<'_, T>) -> Result<Symmetry, Abort> {
    let (ghosts, first, source_of) = (&halo.ghosts, halo.own_rows().start, halo.ghosts.sources());
    let mut places: Vec<_> = ghosts.owners.iter().map(|owner| (owner.0, Vec::new())).collect();
    let mut values: Vec<_> = ghosts.owners.iter().map(|owner| (owner.0, Vec::new())).collect();
    for_each_foreign(a, |i, place, entry| {
        places[source_of[place] as usize].1.push([ghosts.columns[place], (first + i) as u32]);
        values[source_of[place] as usize].1.push([entry.conjugate(), a.at(i, i)]);
    });
    let (places, values) =
        (halo.network.deliver(places).map_err(aborted)?, halo.network.deliver(values).map_err(aborted)?);
    let images = places.iter().flat_map(|from| &from.1).zip(values.iter().flat_map(|from| &from.1));
    let compare = |(&[i, j], &[image, diagonal]): (&[u32; 2], &[T; 2])| {
        let i = i as usize - first;
        let entry = ghosts.place(j).map_or(T::ZERO, |place| a.at(i, a.rows() + place));
        Symmetry::of_pair(entry, image, || [a.at(i, i), diagonal])
    };
    Ok(images.map(compare).min().unwrap_or(Symmetry::Exact))
}
