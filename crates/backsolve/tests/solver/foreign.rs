//! Other crates' matrices as input.

use crate::assert_near;

#[test]
fn every_crates_matrices_are_read_in_place() {
    let entry = |i: usize, j: usize| [[1.0, 2.0], [3.0, 5.0]][i][j];
    let answers = [
        backsolve::solve(
            ndarray::Array2::from_shape_fn((2, 2), |(i, j)| entry(i, j)),
            ndarray::arr1(&[5.0, 13.0]),
        ),
        backsolve::solve(
            ndarray::arr2(&[[5.0, 3.0], [2.0, 1.0]]).slice(ndarray::s![..;-1, ..;-1]),
            ndarray::arr1(&[5.0, 0.0, 13.0]).slice(ndarray::s![..;2]),
        ),
        backsolve::solve(nalgebra::DMatrix::from_fn(2, 2, entry), nalgebra::Vector2::new(5.0, 13.0)),
        backsolve::solve(faer::Mat::from_fn(2, 2, entry), faer::Col::from_fn(2, |i| [5.0, 13.0][i])),
        backsolve::solve(faer::Mat::from_fn(2, 2, |i, j| entry(j, i)).transpose(), [5.0, 13.0]),
    ];
    for answer in answers {
        assert_near(&answer.unwrap().x, |i, _| [1.0, 2.0][i], 100.0);
    }
}
