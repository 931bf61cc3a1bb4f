//! Products through the public operator.

use super::{Coo, diffusion, scattered};
use crate::{assert_near, by_rows, on_all_types, random};
use backsolve::{Element, Error, Mat, SparseRef, Transpose};

#[test]
fn products_agree_in_every_direction_and_layout() {
    fn check<T: Element>() {
        for a in [diffusion::<T>(&[20, 15], 3.0, 1.0), scattered(1, 300, 1.0, 2)] {
            let (operator, adjoint) = (backsolve::operator(a.view()).unwrap(), a.adjoint());
            let transposed = adjoint.map(|_, _, value| value.conjugate());
            for (transpose, a) in
                [(Transpose::No, &a), (Transpose::Yes, &transposed), (Transpose::Adjoint, &adjoint)]
            {
                for cols in [0, 1, 3, 9] {
                    let (x, mut want) = (random::<T>(2, 300, cols), Mat::zeros(300, cols).unwrap());
                    (0..cols).for_each(|col| a.multiply(x.col(col), want.col_mut(col)));
                    for x in [&x, &by_rows(&x)] {
                        assert_near(&operator.multiply(transpose, x).unwrap(), |i, col| want[(i, col)], 40.0);
                    }
                }
            }
            let b = random(3, 300, 1);
            a.assert_solved(&backsolve::solve_sparse(&operator, &b).unwrap(), &b);
        }
    }
    on_all_types!(check);
}

#[test]
fn an_infinity_reaches_only_the_rows_that_use_it() {
    for a in [diffusion::<f64>(&[21, 15], 3.0, 1.0), scattered(1, 315, 1.0, 2)] {
        let operator = backsolve::operator(a.view()).unwrap();
        for place in 0..315 {
            let (mut x, mut got, mut want) = (vec![0.0; 315], vec![0.0; 315], vec![0.0; 315]);
            x[place] = f64::INFINITY;
            operator.apply(&x, &mut got).unwrap();
            a.multiply(&x, &mut want);
            assert_eq!(got, want);
        }
    }
}

#[test]
fn shapes_are_checked_and_may_be_empty() {
    let operator = backsolve::operator(Coo::<f64>::new(3, []).view()).unwrap();
    assert_eq!(operator.multiply(Transpose::No, [1.0; 3]).unwrap().as_slice(), [0.0; 3]);
    assert_eq!(
        operator.apply(&[1.0; 2], &mut [0.0; 3]),
        Err(Error::WrongLength { operand: "x", rows: 2, expected: 3 })
    );
    let flat = backsolve::operator(SparseRef::<f64>::csr((0, 4), &[0], &[0; 0], &[])).unwrap();
    assert_eq!(flat.multiply(Transpose::No, [1.0; 4]).unwrap().rows(), 0);
    assert_eq!(flat.multiply(Transpose::Yes, [0.0; 0]).unwrap().as_slice(), [0.0; 4]);
}
