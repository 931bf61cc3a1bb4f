use crate::{Framed, assert_close, config, on_all, product, settings, widen};
use backsolve_core::{Mat, Random, Real, Scalar, c64};
use backsolve_dense::{
    Diagonal, Element, Engine, Kernels, Part, solve_lower, solve_upper, subtract_product,
    subtract_product_exactly,
};
use proptest::prelude::*;

fn check_product<T: Element>(engine: Engine<'_>, random: &mut Random, [m, n, k]: [usize; 3], codes: [u8; 3]) {
    let (a, b) = (Framed::<T>::new(random, m, k, codes[0]), Framed::<T>::new(random, k, n, codes[1]));
    let mut c = Framed::<T>::new(random, m, n, codes[2] % 8);
    let mut want = product(widen(a.view()).view(), widen(b.view()).view());
    want.view_mut().update(|i, j, ab| c.view().at(i, j).cast::<c64>() - ab);
    subtract_product(engine, c.view_mut(), a.view(), b.view());
    assert_close(engine, c.view(), want.view(), 4.0 + k as f64);
    assert_eq!(
        c.storage.as_slice().iter().filter(|entry| entry.finite()).count(),
        m * n,
        "the frame was touched"
    );
}

/// Rows and columns are of very different sizes, and some are zero. No entry may suffer from another's.
fn check_paired<T: Element>(engine: Engine<'_>, random: &mut Random, [m, n, k]: [usize; 3], code: u8) {
    if !engine.kernels::<T>().has_paired() {
        return;
    }
    let k = k.min(Kernels::<T>::PAIRED_SHAPE.0);
    let size = |line: usize| if line % 11 == 3 { 0.0 } else { 7f64.powi(line as i32 % 13 - 6) };
    let (mut a, mut b) = (Framed::<T>::new(random, m, k, code & 2), Framed::<T>::new(random, k, n, code));
    a.view_mut().update(|i, _, entry| entry.times(T::Real::nearest(size(i))));
    b.view_mut().update(|_, j, entry| entry.times(T::Real::nearest(size(j))));
    let mut c = Framed::<T>::new(random, m, n, 0);
    c.view_mut().fill(T::ZERO);
    engine.kernels().subtract_paired(c.view_mut(), a.view(), b.view(), Part::Whole);
    product(widen(a.view()).view(), widen(b.view()).view()).view().for_each(|i, j, ab| {
        let error = (c.view().at(i, j).cast::<c64>() + ab).norm();
        let limit = (4 + 2 * k) as f64 * T::ROUNDOFF * size(i) * size(j);
        assert!(error <= limit, "({i}, {j}) is off by {error} in {} on {}", T::NAME, engine.isa.name());
    });
    assert_eq!(c.storage.as_slice().iter().filter(|entry| entry.finite()).count(), m * n);
}

fn check_triangle<T: Element>(
    engine: Engine<'_>,
    random: &mut Random,
    [n, cols]: [usize; 2],
    codes: [u8; 3],
) {
    let (upper, unit) = (codes[2] & 1 == 0, codes[2] & 2 == 0);
    let mut stored = Framed::<T>::new(random, n, n, codes[0]);
    let is_read = |i: usize, j: usize| if i == j { !unit } else { (i < j) == upper };
    stored.view_mut().update(|i, j, entry| match is_read(i, j) {
        true if i == j => entry + T::ONE,
        true => entry.times(T::Real::nearest(2.0 / n as f64)),
        false => T::from_f64(f64::NAN),
    });
    let mut triangle = widen(stored.view());
    triangle
        .view_mut()
        .update(|i, j, entry| if is_read(i, j) { entry } else { c64::from(f64::from(i == j)) });

    let mut x = Framed::<T>::new(random, n, cols, codes[1] % 8);
    let b = widen(x.view());
    let solve = if upper { solve_upper } else { solve_lower };
    solve(engine, stored.view(), if unit { Diagonal::Unit } else { Diagonal::Stored }, x.view_mut());
    let back = product(triangle.view(), widen(x.view()).view());
    assert_close(engine, back.view(), b.view(), 40.0 * T::ROUNDOFF / f64::ROUNDOFF);
}

/// Entries are integers of two thirds of the significand, so `i128` gives the exact residual.
fn check_exact<T: Element>(engine: Engine<'_>, random: &mut Random, [m, n, k]: [usize; 3], code: u8) {
    let size = T::ROUNDOFF.powf(-0.66);
    let mut integer = || {
        let [re, im] = [(); 2].map(|()| T::Real::nearest((random.uniform::<f64>() * size).round()));
        T::from_parts(re, im)
    };
    let mut a = Framed::<T>::new(&mut Random::new(0), m, k, code & 9);
    a.view_mut().update(|_, _, _| integer());
    let x = Mat::from_fn(k, n, |_, _| integer()).unwrap();
    let parts = |value: T| [value.re(), value.im()].map(|part| part.as_f64() as i128);
    let exact = |i, j| {
        (0..k).fold([0, 0], |[re, im], p| {
            let ([a, b], [c, d]) = (parts(a.view().at(i, p)), parts(x[(p, j)]));
            [re + a * c - b * d, im + a * d + b * c]
        })
    };
    let rounded = |[re, im]: [i128; 2]| c64::new(re as f64, im as f64).cast::<T>();
    let mut r = Mat::from_fn(m, n, |i, j| rounded(exact(i, j))).unwrap();
    let want = Mat::from_fn(m, n, |i, j| {
        let ([re, im], [exact_re, exact_im]) = (parts(r[(i, j)]), exact(i, j));
        c64::new((re - exact_re) as f64, (im - exact_im) as f64)
    });
    let (row_bounds, col_bounds) =
        (vec![T::Real::nearest(size * k as f64); m], vec![T::Real::nearest(size); n]);
    subtract_product_exactly(engine, r.view_mut(), (a.view(), &row_bounds), (x.view(), &col_bounds));
    assert_close(engine, r.view(), want.unwrap().view(), 1e-3 * size * size);
}

proptest! {
    #![proptest_config(config(96))]

    #[test]
    fn products(setting in settings(), m in 0..70usize, n in prop_oneof![0..10usize, 0..150usize], k in 0..70usize,
                codes in [0..16u8, 0..16u8, 0..16u8]) {
        on_all!(setting, check_product, [m, n, k], codes);
    }

    #[test]
    fn paired_products(setting in settings(), shape in [1..30usize, 1..150usize, 1..270usize], code in 0..16u8) {
        on_all!(setting, check_paired, shape, code);
    }

    #[test]
    fn triangular_solves(setting in settings(), n in 0..80usize, cols in prop_oneof![0..10usize, 0..140usize],
                         codes in [0..16u8, 0..16u8, 0..16u8]) {
        on_all!(setting, check_triangle, [n, cols], codes);
    }

    #[test]
    fn exact_residuals(setting in settings(), shape in [1..50usize, 1..6usize, 1..50usize], code in 0..16u8) {
        on_all!(setting, check_exact, shape, code);
    }
}

/// With `step` one the paired product runs. Otherwise A's large entries meet B's small rows, and it must not.
fn check_rough<T: Element>(engine: Engine<'_>, random: &mut Random, step: f64) {
    let (mut a, mut b) = (Framed::<T>::new(random, 121, 300, 0), Framed::<T>::new(random, 300, 125, 1));
    let size = |is_small: bool| T::Real::nearest(if is_small { step } else { 1.0 });
    a.view_mut().update(|_, k, entry| entry.times(size(k % 2 == 0)));
    b.view_mut().update(|k, _, entry| entry.times(size(k % 2 == 1)));
    let mut c = Mat::<T>::zeros(125, 121).unwrap();
    subtract_product(Engine { is_rough: true, ..engine }, c.view_mut().t(), a.view(), b.view());
    c.view_mut().update(|_, _, entry| -entry);
    assert_close(
        engine,
        c.view().t(),
        product(widen(a.view()).view(), widen(b.view()).view()).view(),
        300.0 * step,
    );
}

#[test]
fn rough_products_keep_small_terms() {
    for step in [1.0, 1e-4] {
        on_all!(crate::Setting { threads: 1, tiny_blocks: None, seed: 0 }, check_rough, step);
    }
}
