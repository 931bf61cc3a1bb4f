//! Raw arrays, as callers really have them.

use crate::{Entries, below, config, csr};
use backsolve_core::{Random, Team, c64};
use backsolve_sparse::{Csr, SparseRef, Symmetry};
use proptest::prelude::*;
use std::collections::BTreeMap;

fn listed(a: &Csr<'_, f64>) -> Entries<f64> {
    let mut entries = Vec::new();
    a.for_each(|i, j, value| entries.push((i, j, value)));
    entries
}

/// Offsets, indices and values, with each line's entries in the order in which they came.
fn compress(lines: usize, mut entries: Entries<f64>) -> (Vec<i64>, Vec<i32>, Vec<f64>) {
    entries.sort_by_key(|entry| entry.0);
    let offsets = (0..=lines).map(|line| entries.partition_point(|entry| entry.0 < line) as i64).collect();
    (
        offsets,
        entries.iter().map(|entry| entry.1 as i32).collect(),
        entries.iter().map(|entry| entry.2).collect(),
    )
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn every_format_gives_the_same_sorted_sums(rows in 1..400usize, cols in 1..400usize, len in prop_oneof![0..30usize, 0..70_000usize], seed: u64) {
        let (random, team) = (&mut Random::new(seed), Team::new(4));
        let entries: Entries<f64> = (0..len).map(|_| (below(random, rows), below(random, cols), below(random, 5) as f64 - 2.0)).collect();
        let mut sums = BTreeMap::new();
        entries.iter().for_each(|&(i, j, value)| *sums.entry((i, j)).or_insert(0.0) += value);
        let want: Entries<f64> = sums.into_iter().filter(|sum| sum.1 != 0.0).map(|((i, j), value)| (i, j, value)).collect();

        for entries in [&entries, &want] {
            let (i, j): (Vec<usize>, Vec<u32>) = entries.iter().map(|entry| (entry.0, entry.1 as u32)).unzip();
            let values: Vec<_> = entries.iter().map(|entry| entry.2).collect();
            let by_rows = compress(rows, entries.clone());
            let by_cols = compress(cols, entries.iter().map(|&(i, j, value)| (j, i, value)).collect());
            for a in [
                SparseRef::coo((rows, cols), &i, &j, &values),
                SparseRef::csr((rows, cols), &by_rows.0, &by_rows.1, &by_rows.2),
                SparseRef::csc((rows, cols), &by_cols.0, &by_cols.1, &by_cols.2),
            ] {
                prop_assert_eq!(&listed(&a.to_csr(team).unwrap()), &want);
            }
        }
    }
}

#[test]
fn tidy_rows_are_not_copied() {
    let (columns, values) = ([0, 2, 1], [1.0, 2.0, 3.0]);
    let a = SparseRef::csr((3, 3), &[0, 2, 2, 3], &columns, &values).to_csr(Team::ALONE).unwrap();
    assert!(std::ptr::eq(a.values(), &values) && std::ptr::addr_eq(a.columns(), &columns));
}

#[test]
fn broken_arrays_are_refused_by_position() {
    let ones = &[1.0; 3];
    for (a, message) in [
        (SparseRef::csr((2, 2), &[0, 3], &[0, 1, 0], ones), "needs 3 offsets, but has 2"),
        (SparseRef::csr((2, 2), &[0, 2, 3], &[0, 1], ones), "needs 3 indices, but has 2"),
        (
            SparseRef::csr((2, 2), &[1, 2, 3], &[0, 1, 0], ones),
            "offset 0 (counting from 0) of the sparse matrix is 1",
        ),
        (
            SparseRef::csr((2, 2), &[0, 3, 2], &[0, 1, 0], ones),
            "offset 2 (counting from 0) of the sparse matrix is 2",
        ),
        (
            SparseRef::csc((2, 2), &[0, -1, 3], &[0, 1, 0], ones),
            "offset 1 (counting from 0) of the sparse matrix is -1",
        ),
        (SparseRef::csr((2, 2), &[0, 2, 4], &[0, 1, 0], ones), "is 4, but must be from 2 to 3"),
        (
            SparseRef::csr((2, 2), &[0, 2, 3], &[0, 2, 0], ones),
            "entry 1 (counting from 0) of the sparse matrix has the column index 2",
        ),
        (
            SparseRef::csc((2, 2), &[0, 2, 3], &[0, 1, -1], ones),
            "entry 2 (counting from 0) of the sparse matrix has the row index -1",
        ),
        (SparseRef::coo((2, 2), &[0, 1i64 << 32, 0], &[0, 1, 0], ones), "the row index 4294967296"),
        (SparseRef::coo((0, 2), &[0, 0, 0], &[0, 1, 0], ones), "there are 0 rows"),
        (SparseRef::coo((2, 2), &[0, 1, 0], &[0, 1], ones), "needs 3 column indices"),
        (SparseRef::coo((1 << 31, 2), &[0, 1, 0], &[0, 1, 0], ones), "at most 2147483647"),
    ] {
        let error = a.to_csr(Team::ALONE).err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn symmetry_tells_rounding_from_a_real_difference() {
    let with = |more: &[(usize, usize, c64)]| {
        let mut entries: Entries<c64> = (0..3).map(|i| (i, i, c64::from(2.0))).collect();
        entries.extend([(0, 1, c64::i()), (1, 0, -c64::i())].iter().chain(more));
        csr((3, 3), &entries).symmetry(Team::ALONE)
    };
    assert_eq!(with(&[]), Symmetry::Exact);
    for (i, j) in [(0, 1), (1, 0), (0, 2), (2, 0), (1, 1)] {
        assert_eq!(with(&[(i, j, c64::new(0.0, 1e-15))]), Symmetry::Near, "({i}, {j})");
        assert_eq!(with(&[(i, j, c64::new(0.0, 1e-9))]), Symmetry::None, "({i}, {j})");
    }
}
