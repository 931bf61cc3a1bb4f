//! Compiles the generic drivers here, once for each scalar type. Builds for development share them with every
//! test and front end, which would otherwise each compile them again.

use crate::cluster::{Cluster, Share};
use crate::{Element, Factorization, MatRef, Solver, Transpose, c32, c64};

fn drivers<T: Element>(
    (cluster, share): (&Cluster, &Share),
    solver: Solver<'_>,
    a: MatRef<'_, T>,
    factors: &Factorization<T>,
) {
    let stack = crate::StackRef::repeat(a, 1);
    let _ = (
        solver.solve(a, a),
        solver.factor(a),
        solver.solve_with(factors, Transpose::No, a),
        solver.inspect(a),
    );
    let sparse = crate::SparseRef::coo((0, 0), &[0; 0], &[0; 0], &[] as &[T]);
    let _ = (solver.solve_sparse(sparse, a), solver.factor_sparse(sparse), solver.lstsq_sparse(sparse, a));
    let _ = solver.operator(sparse).map(|operator| operator.multiply(Transpose::No, a));
    let _ = (solver.solve_on(cluster, share, a, a), cluster.assemble(share, a));
    let _ = (solver.solve_sparse_on(cluster, sparse, a), solver.time_products(cluster, sparse, &[], 0));
    let _ = (solver.lstsq(a, a), solver.solve_banded((0, 0), a, a), solver.solve_stack(stack, stack));
}

type Drivers<T> = fn((&Cluster, &Share), Solver<'_>, MatRef<'_, T>, &Factorization<T>);

#[used]
static INSTANCES: (Drivers<f32>, Drivers<f64>, Drivers<c32>, Drivers<c64>) =
    (drivers, drivers, drivers, drivers);
