//! What each preconditioner promises.

use crate::{Entries, assert_product, csr, random_vector};
use backsolve_core::{Buffer, Random, Scalar, Team, c64};
use backsolve_dense::Engine;
use backsolve_iterate::{Host, Operator, Space};
use backsolve_sparse::Incomplete;

fn incomplete_solve<T: backsolve_dense::Element>(
    n: usize,
    entries: &Entries<T>,
    definite: bool,
    b: &[T],
) -> Option<Buffer<T>> {
    let (a, engine) = (csr((n, n), entries), Engine::default());
    let mut x = Host::new(n, Team::ALONE, engine.isa).vector().unwrap();
    Incomplete::new(engine, &a, definite).unwrap()?.apply(&mut x, &Buffer::copy_of(b).unwrap()).unwrap();
    Some(x)
}

#[test]
fn incomplete_factors_are_complete_where_there_is_no_fill() {
    let (n, random) = (200, &mut Random::new(1));
    // A band with a full last row and column.
    let places = (0..n).flat_map(|i| (0..i).map(move |j| (i, j))).filter(|&(i, j)| i - j <= 2 || i == n - 1);
    for definite in [false, true] {
        let mut entries: Entries<c64> =
            (0..n).map(|i| (i, i, c64::from(if i == n - 1 { -90.0 } else { -4.0 }))).collect();
        for (i, j) in places.clone() {
            let value: c64 = random.uniform();
            entries
                .extend([(i, j, value), (j, i, if definite { value.conjugate() } else { random.uniform() })]);
        }
        let b = random_vector(random, n);
        assert_product(
            &b,
            &entries,
            &incomplete_solve(n, &entries, definite, &b).unwrap(),
            4.0 * f32::ROUNDOFF / f64::ROUNDOFF,
        );
    }
}

#[test]
fn incomplete_cholesky_survives_a_negative_pivot() {
    // Kershaw's matrix is positive definite, but its last incomplete pivot is −5.
    let rows = [[3.0, -2.0, 0.0, 2.0], [-2.0, 3.0, -2.0, 0.0], [0.0, -2.0, 3.0, -2.0], [2.0, 0.0, -2.0, 3.0]];
    let entries = (0..16).map(|k| (k / 4, k % 4, rows[k / 4][k % 4])).collect();
    let random = &mut Random::new(2);
    for b in (0..50).map(|_| random_vector::<f64>(random, 4)) {
        assert!(
            incomplete_solve(4, &entries, true, &b).unwrap().iter().zip(b).map(|(x, b)| x * b).sum::<f64>()
                > 0.0
        );
    }
    assert!(incomplete_solve(2, &vec![(0, 1, 1.0), (1, 0, 1.0)], true, &[1.0, 1.0]).is_none());
}

#[test]
fn incomplete_lu_stays_bounded_with_zero_pivots_and_growing_triangles() {
    let n = 300;
    let shift: Entries<f64> = (0..n).map(|i| (i, (i + 1) % n, 1.0)).collect();
    let steep = (0..n).flat_map(|i| [(i, i, 1.0), (i, (i + 1) % n, -3.0), (i, (i + 7) % n, 0.5)]).collect();
    for entries in [shift, steep] {
        let x = incomplete_solve(n, &entries, false, &random_vector(&mut Random::new(3), n)).unwrap();
        assert!(x.iter().all(|x| x.abs() < 1e6) && x.iter().any(|&x| x != 0.0));
    }
}
