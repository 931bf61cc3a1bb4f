use crate::{Framed, assert_close, config, on_all, settings};
use backsolve_core::{Mat, MatRef, Random, Real, Scalar, c64};
use backsolve_dense::{Element, Engine, LineSizes, Scales, survey, survey_hermitian};
use proptest::prelude::*;

fn powers<R: Real>(random: &mut Random, len: usize) -> Vec<R> {
    (0..len).map(|_| R::power_of_two((4.0 * random.uniform::<f64>()) as i32)).collect()
}

fn scaled<T: Scalar>(a: MatRef<'_, T>, rows: &[T::Real], cols: &[T::Real]) -> Mat<c64> {
    Mat::from_fn(a.rows(), a.cols(), |i, j| a.at(i, j).times(rows[i] * cols[j]).cast()).unwrap()
}

fn assert_rows_measured<R: Real>(got: &LineSizes<R>, a: MatRef<'_, c64>) {
    for i in 0..a.rows() {
        let sizes = (0..a.cols()).map(|j| a.at(i, j).norm());
        for (got, want) in [(got.max[i], sizes.clone().fold(0.0, f64::max)), (got.sum[i], sizes.sum())] {
            assert!((got.as_f64() - want).abs() <= 30.0 * R::ROUNDOFF * want, "line {i}: {got} for {want}");
        }
    }
}

fn check_survey<T: Element>(engine: Engine<'_>, random: &mut Random, [m, n]: [usize; 2], codes: [u8; 2]) {
    let (a, mut copy) =
        (Framed::<T>::new(random, m, n, codes[0]), Framed::<T::Other>::new(random, m, n, codes[1]));
    let (rows, cols) = (powers(random, m), powers(random, n));
    let sizes = survey(engine, a.view(), Scales { rows: &rows, cols: &cols }, Some(copy.view_mut()));
    let want = scaled(a.view(), &rows, &cols);
    assert_rows_measured(&sizes.rows, want.view());
    assert_rows_measured(&sizes.cols, want.view().t());
    assert_close(engine, copy.view(), want.view(), 4.0);
}

fn check_hermitian<T: Element>(
    engine: Engine<'_>,
    random: &mut Random,
    n: usize,
    code: u8,
    (i, j): (usize, usize),
) {
    let (h, d) = (Framed::<T>::new(random, n, n, 0), powers(random, n));
    let (mut a, mut copy) = (Framed::<T>::new(random, n, n, code), Framed::<T::Other>::new(random, n, n, 0));
    a.view_mut().update(|i, j, _| h.view().at(i, j) + h.view().at(j, i).conjugate());
    let sizes = survey_hermitian(engine, a.view(), &d, Some(copy.view_mut())).unwrap();
    let want = scaled(a.view(), &d, &d);
    assert_rows_measured(&sizes, want.view());
    copy.view_mut().update(|i, j, entry| if j > i { want[(i, j)].cast() } else { entry });
    assert_close(engine, copy.view(), want.view(), 8.0);

    a.view_mut()[(i % n, j % n)] += T::from_parts(T::Real::nearest(1e-6), T::Real::nearest(1e-6));
    let still_symmetric = !T::COMPLEX && i % n == j % n;
    assert_eq!(survey_hermitian::<T, T>(engine, a.view(), &d, None).is_some(), still_symmetric);
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn surveys(setting in settings(), shape in [0..70usize, 0..70usize], codes in [0..2u8, 0..2u8]) {
        on_all!(setting, check_survey, shape, codes);
    }

    #[test]
    fn hermitian_surveys(setting in settings(), n in 1..70usize, code in 0..2u8, stray in (0..999usize, 0..999usize)) {
        on_all!(setting, check_hermitian, n, code, stray);
    }
}
