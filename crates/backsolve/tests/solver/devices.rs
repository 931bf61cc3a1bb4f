//! Asking for the GPU never gives an answer from the CPU. The tests of the GPU itself are in `crates/cuda/tests`.

use crate::positive_definite;
use backsolve::cluster::{Cluster, Threads};
use backsolve::{Device, Error, Method, Solver, SparseRef, Transpose};
use std::ops::ControlFlow::Continue;

#[test]
fn calls_that_only_the_cpu_serves_are_refused() {
    let (solver, a, b) = (Solver::new().device(Device::Cuda), positive_definite::<f64>(1, 2), [1.0, 2.0]);
    let sparse = SparseRef::csr((2, 2), &[0, 1, 2], &[0, 1], &[4.0, 2.0]);
    let mut outcomes = vec![
        solver.method(Method::Ldlt).solve(&a, b).map(drop),
        solver.method(Method::BandLu).factor_sparse(sparse).map(drop),
        solver.solve_banded((0, 0), [b], b).map(drop),
        solver.solve_with(&backsolve::factor(&a).unwrap(), Transpose::No, b).map(drop),
        solver.lstsq(&a, b).map(drop),
        solver.lstsq_sparse(sparse, b).map(drop),
        solver.inspect(&a).map(drop),
        solver.inspect_sparse(sparse).map(drop),
        solver.operator(sparse).map(drop),
        solver.iteration().solve_operator(&|_, _| Continue(()), b).map(drop),
        solver.plan(100, 100.0, 2).map(drop),
    ];
    let on_ranks = Threads::run(1, |rank| {
        let cluster = Cluster::new(rank);
        [
            solver.solve_on(&cluster, &cluster.share(2).unwrap(), &a, b).map(drop),
            solver.solve_sparse_on(&cluster, sparse, b).map(drop),
            solver.time_products(&cluster, sparse, &b, 1).map(drop),
        ]
    });
    outcomes.extend(on_ranks.into_iter().flatten());
    for (index, outcome) in outcomes.into_iter().enumerate() {
        match outcome {
            Err(Error::Gpu(cause)) if cfg!(feature = "cuda") => {
                assert!(cause.contains("does not serve"), "{cause}")
            }
            other => assert_eq!(other, Err(Error::Unavailable(Device::Cuda)), "call {index}"),
        }
    }
}
