//! Each storage, on every scalar type and instruction set.

use crate::{Entries, assert_product, below, config, csr, random_vector};
use backsolve_core::{MatMut, MatRef, Random, Scalar, Team, c32, c64};
use backsolve_dense::{Element, Engine, Isa};
use backsolve_sparse::{Multiply, Product};
use proptest::prelude::*;

#[derive(Clone, Copy, Debug)]
struct Recipe {
    shape: (usize, usize),
    diagonals: usize,
    is_constant: bool,
    scattered_per_row: usize,
    has_full_row: bool,
    is_hermitian: bool,
}

impl Recipe {
    fn entries<T: Scalar>(self, random: &mut Random) -> Entries<T> {
        let ((rows, cols), mut entries) = (self.shape, Vec::new());
        for _ in 0..self.diagonals {
            let (offset, constant) = (below(random, 90) as isize - 45, random.uniform());
            for i in (0..rows).filter(|i| i % 23 != 5) {
                let value = if self.is_constant { constant } else { random.uniform() };
                entries.extend(i.checked_add_signed(offset).filter(|&j| j < cols).map(|j| (i, j, value)));
            }
        }
        entries.extend(
            (0..rows * self.scattered_per_row)
                .map(|_| (below(random, rows), below(random, cols), random.uniform())),
        );
        entries.extend((0..cols).filter(|_| self.has_full_row).map(|j| (rows / 2, j, random.uniform())));
        if !self.is_hermitian {
            return entries;
        }
        entries
            .into_iter()
            .filter(|&(i, j, _)| i != j)
            .flat_map(|(i, j, value)| [(i, j, value), (j, i, value.conjugate())])
            .chain((0..rows).step_by(2).map(|i| (i, i, T::ONE)))
            .collect()
    }
}

/// Returns the storage.
fn check<T: Element>(
    recipe: Recipe,
    (threads, tiny_blocks, seed): (usize, Option<usize>, u64),
) -> &'static str {
    let random = &mut Random::new(seed);
    let (a, x) = (csr(recipe.shape, &recipe.entries::<T>(random)), random_vector(random, recipe.shape.1));
    let (mut entries, mut storage) = (Vec::new(), "");
    a.for_each(|i, j, value| entries.push((i, j, value)));
    for isa in Isa::available() {
        let engine = Engine { isa, tiny_blocks, ..Engine::new(Team::new(threads)) };
        let (product, mut y) = (Product::new(engine, &a).unwrap(), vec![T::from_f64(f64::NAN); a.rows()]);
        let visited =
            product.multiply_then(&mut y, &x, |rows, y| c64::new(rows.sum::<usize>() as f64, y.len() as f64));
        assert_eq!(visited, Ok(c64::new((0..a.rows()).sum::<usize>() as f64, a.rows() as f64)));
        assert_product(&y, &entries, &x, 40.0);
        storage = product.storage();

        // Whatever is left after subtracting the product is that product's own rounding.
        let mut r = y.clone();
        assert!(a.subtract_exactly(engine, &mut r, &x, 1.0) <= 40.0 * T::ROUNDOFF);
        let (mut minus, adjoint) =
            (vec![T::ZERO; a.cols()], entries.iter().map(|&(i, j, value)| (j, i, -value.conjugate())));
        a.subtract_adjoint_exactly(engine, &mut minus, &y);
        assert_product(&minus, &adjoint.collect(), &y, 40.0);
    }

    let width = 1 + below(random, 48);
    let (block, mut image) = (random_vector::<T>(random, a.cols() * width), vec![T::ZERO; a.rows() * width]);
    let (y, x) = (
        MatMut::from_rows(&mut image, a.rows(), width, width),
        MatRef::row_major(&block, a.cols(), width).unwrap(),
    );
    a.multiply_rows(Engine::default(), y, x);
    let column = |all: &[T], col| all.iter().copied().skip(col).step_by(width).collect::<Vec<_>>();
    [0, width / 2, width - 1]
        .into_iter()
        .for_each(|col| assert_product(&column(&image, col), &entries, &column(&block, col), 40.0));
    storage
}

fn check_all_types(recipe: Recipe, setting: (usize, Option<usize>, u64)) -> [&'static str; 4] {
    [check::<f32>, check::<f64>, check::<c32>, check::<c64>].map(|check| check(recipe, setting))
}

proptest! {
    #![proptest_config(config(120))]

    #[test]
    fn products_agree_with_plain_loops(
        (rows, cols) in (1..300usize, 1..300usize),
        (diagonals, scattered_per_row) in (prop_oneof![Just(0), 0..9usize], prop_oneof![0..3usize, 0..30usize]),
        [is_constant, has_full_row, is_hermitian]: [bool; 3],
        setting in (1..5usize, prop::option::weighted(0.7, 1..70usize), any::<u64>()),
    ) {
        let shape = (rows, if is_hermitian { rows } else { cols });
        check_all_types(Recipe { shape, diagonals, is_constant, scattered_per_row, has_full_row, is_hermitian }, setting);
    }
}

#[test]
fn each_pattern_gets_its_storage() {
    let plain = Recipe {
        shape: (1500, 1500),
        diagonals: 0,
        is_constant: false,
        scattered_per_row: 12,
        has_full_row: false,
        is_hermitian: true,
    };
    assert_eq!(check_all_types(plain, (2, Some(500), 1)), ["triangle"; 4]);
    assert_eq!(check_all_types(Recipe { is_hermitian: false, ..plain }, (2, Some(500), 1)), ["tiles"; 4]);
    assert_eq!(
        check_all_types(Recipe { diagonals: 4, scattered_per_row: 0, ..plain }, (2, None, 1)),
        ["diagonals"; 4]
    );
}

#[test]
fn columns_past_sixteen_bits_are_reached() {
    let wide = Recipe {
        shape: (70_000, 200_000),
        diagonals: 0,
        is_constant: false,
        scattered_per_row: 2,
        has_full_row: false,
        is_hermitian: false,
    };
    assert_eq!(check::<f64>(wide, (1, None, 2)), "tiles");
    assert_eq!(
        check::<f64>(Recipe { diagonals: 5, scattered_per_row: 1, ..wide }, (2, None, 2)),
        "diagonals"
    );
}

#[test]
fn a_residual_survives_cancellation() {
    let (big, engine) = (2f64.powi(30) + 1.0, Engine::default());
    let (a, mut r) = (csr((1, 2), &vec![(0, 0, big), (0, 1, -1.0)]), [0.0]);
    a.subtract_exactly(engine, &mut r, &[big, 2f64.powi(60) + 2f64.powi(31)], 1.0);
    assert_eq!(r, [-1.0]);
    assert!(a.subtract_exactly(engine, &mut r, &[f64::NAN, 1.0], 1.0).is_nan());
}
