//! Whole solves at an order where many threads share each task of the factorization.

use crate::{backward_error, mapped, positive_definite, random};
use backsolve::Solver;

#[test]
fn many_threads_give_a_right_answer_with_the_same_bits_each_time() {
    let n = 1303;
    let (general, b) = (random::<f64>(1, n, n), random::<f64>(2, n, 1));
    let indefinite = mapped(&general, |i, j, entry| entry + general[(j, i)]);
    for a in [general, positive_definite(1, n), indefinite] {
        for threads in [3, 7, 64] {
            let solve = || Solver::new().threads(threads).solve(&a, &b).unwrap().x;
            let x = solve();
            let error = backward_error(a.view(), x.view(), b.view(), false);
            assert!(error <= 8.0 + (n as f64).sqrt(), "{error} u on {threads} threads");
            assert!(x.as_slice() == solve().as_slice(), "the bits changed on {threads} threads");
        }
    }
}
