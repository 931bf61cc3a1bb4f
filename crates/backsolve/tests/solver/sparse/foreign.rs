//! Other crates' sparse matrices as input.

use crate::assert_near;
use faer::sparse::{SparseColMat, SparseRowMat, Triplet};

#[test]
fn every_crates_matrices_are_read() {
    let tall = sprs::CsMat::new((3, 2), vec![0, 1, 3, 4], vec![0, 0, 1, 1], vec![9.0, 1.0, 2.0, 5.0]);
    let (sliced, b) = (tall.slice_outer(1..), [5.0, 10.0]);
    let triplets = [Triplet::new(0u32, 0, 1.0), Triplet::new(0, 1, 2.0), Triplet::new(1, 1, 5.0)];
    let by_columns = SparseColMat::try_new_from_triplets(2, 2, &triplets).unwrap();
    for answer in [
        backsolve::solve_sparse(sliced, b),
        backsolve::solve_sparse(sliced.to_owned(), b),
        backsolve::solve_sparse(sliced.to_other_storage(), b),
        backsolve::solve_sparse(by_columns.as_ref(), b),
        backsolve::solve_sparse(&by_columns, b),
        backsolve::solve_sparse(SparseRowMat::try_new_from_triplets(2, 2, &triplets).unwrap(), b),
    ] {
        assert_near(&answer.unwrap().x, |i, _| [1.0, 2.0][i], 100.0);
    }
}
