use crate::factorizations::{check_factors, random_matrix, stored};
use crate::{Framed, assert_close, config, on_all, product, settings, widen};
use backsolve_core::{Layout, Mat, Random, Scalar, StackRef, c64};
use backsolve_dense::band::{BandCholesky, BandElimination, BandRef, solve_narrow};
use backsolve_dense::{Element, Engine, Findings, Ldlt, Lu, Pivoting, Profile, RowScaling};
use proptest::prelude::*;

/// Hermitian matrices whose good pivots lie near the diagonal, far from it, or in the last rows.
fn check_ldlt<T: Element>(engine: Engine<'_>, random: &mut Random, n: usize, kind: u8) {
    let h = random_matrix::<T>(random, n, n);
    let weight = |i: usize, j: usize| match kind {
        0 => 1.0,
        1 => f64::from(i.max(j) >= n / 3),
        2 => 1e-3 + f64::from(i + j + 1 == n),
        _ => 0.9f64.powi((2 * n - i - j) as i32 / 8),
    };
    let shift = |i: usize, j: usize| if kind == 2 && i + j + 1 == n { 2.0 } else { 0.0 };
    let entry = |i, j| ((h[(i, j)] + h[(j, i)].conj()) * 0.5 * weight(i, j) + shift(i, j)).cast::<T>().cast();
    let a = Mat::<c64>::from_fn(n, n, entry).unwrap();
    let mut lower = stored::<T>(a.view(), Layout::RowMajor);
    lower.view_mut().update(|i, j, entry| if j > i { T::from_f64(f64::NAN) } else { entry });
    check_factors(engine, random, a.view(), &Ldlt::new(engine, lower, false).unwrap());
}

fn check_no_pivoting<T: Element>(engine: Engine<'_>, random: &mut Random, n: usize) {
    let mut a = random_matrix::<T>(random, n, n);
    a.view_mut().update(|i, j, entry| if i == j { c64::ONE } else { entry / 128.0 });
    let lu = Lu::<T>::new(engine, stored(a.view(), Layout::RowMajor), Pivoting::None).unwrap();
    assert!(lu.pivots().iter().copied().eq(0..n));
    check_factors(engine, random, a.view(), &lu);
}

/// The diagonals of `a`, with NaN in the corners.
fn compact<T: Scalar>(a: &Mat<c64>, lower: usize, upper: usize) -> Mat<T> {
    let mut diagonals = Mat::new(lower + upper + 1, a.rows(), Layout::RowMajor).unwrap();
    let row = |d: usize, j: usize| (j + d).checked_sub(upper).filter(|&i| i < a.rows());
    diagonals.view_mut().update(|d, j, _| row(d, j).map_or(T::from_f64(f64::NAN), |i| a[(i, j)].cast()));
    diagonals
}

/// Rows are exchanged in pairs, so that LU must pivot, while the condition stays small.
fn band<T: Scalar>(random: &mut Random, n: usize, lower: usize, upper: usize) -> Mat<c64> {
    let mut a = random_matrix::<T>(random, n, n);
    let partner = |i: usize| if lower.min(upper) > 0 && i ^ 1 < n { i ^ 1 } else { i };
    let weight = 2f64.powi(-((lower + upper + 1).ilog2() as i32 / 2));
    a.view_mut().update(|i, j, entry| match j + lower >= i && i + upper >= j {
        true if j == partner(i) => c64::from(2.0),
        true => entry * weight,
        false => c64::ZERO,
    });
    a
}

fn check_band<T: Element>(engine: Engine<'_>, random: &mut Random, n: usize, (lower, upper): (usize, usize)) {
    let a = band::<T>(random, n, lower, upper);
    let diagonals = compact::<T>(&a, lower, upper);
    let view = BandRef::new(diagonals.view(), upper);
    check_factors(engine, random, a.view(), &BandElimination::lu(engine, view, None).unwrap());
    check_factors(
        engine,
        random,
        a.view().adjoint(),
        &BandElimination::qr(engine, view.adjoint(), None).unwrap(),
    );

    let entry = |i: usize, j: usize| match i.abs_diff(j) {
        0 => c64::from(4.0),
        _ => (a[(i.max(j), i.min(j))] * 0.5).cast::<T>().cast(),
    };
    let definite = Mat::from_fn(n, n, |i, j| if i >= j { entry(i, j) } else { entry(i, j).conj() }).unwrap();
    let diagonals = compact::<T>(&definite, lower, lower);
    let view = BandRef::new(diagonals.view(), lower);
    assert!(view.is_hermitian());
    check_factors(engine, random, definite.view(), &BandCholesky::new(engine, view, None).unwrap());
}

fn check_narrow<T: Element>(engine: Engine<'_>, random: &mut Random, [n, lower, upper, cols]: [usize; 4]) {
    let a = band::<T>(random, n, lower, upper);
    let diagonals = compact::<T>(&a, lower, upper);
    let (b, mut x) = (Framed::<T>::new(random, n, cols, 0), Framed::<T>::new(random, n, cols, 1));
    let findings = solve_narrow(
        engine,
        (BandRef::new(diagonals.view(), upper), [RowScaling::None, RowScaling::Even][n % 2]),
        b.view(),
        x.view_mut(),
    )
    .unwrap();
    let back = product(a.view(), widen(x.view()).view());
    assert_close(engine, back.view(), widen(b.view()).view(), 16.0 * T::ROUNDOFF / f64::ROUNDOFF);
    assert!(
        findings.backward_error <= 8.0 * T::ROUNDOFF && (0.5..200.0).contains(&findings.condition),
        "{findings:?}"
    );
}

fn check_stack<T: Element>(
    engine: Engine<'_>,
    random: &mut Random,
    [len, n, cols]: [usize; 3],
    scaling: RowScaling,
) {
    let members: Vec<_> = (0..len).map(|_| band::<T>(random, n, n, n)).collect();
    let a: Vec<T> = members.iter().flat_map(|a| a.as_slice()).map(|entry| entry.cast()).collect();
    let b: Vec<T> = (0..len * n * cols).map(|_| random.uniform()).collect();
    let (a, b) =
        (StackRef::row_major(&a, len, n, n).unwrap().t(), StackRef::row_major(&b, len, n, cols).unwrap());
    let (mut x, mut findings) = (vec![T::ZERO; len * n * cols], vec![Findings::default(); len]);
    engine.kernels().solve_stack(a, b, scaling, &mut x, &mut findings);
    let x = StackRef::row_major(&x, len, n, cols).unwrap();
    for (member, found) in findings.iter().enumerate() {
        let back = product(members[member].view(), widen(x.member(member)).view());
        assert_close(engine, back.view(), widen(b.member(member)).view(), 16.0 * T::ROUNDOFF / f64::ROUNDOFF);
        assert!(
            found.backward_error <= 8.0 * T::ROUNDOFF && (0.5..100.0).contains(&found.condition),
            "{found:?}"
        );
    }
}

fn check_profile<T: Element>(
    engine: Engine<'_>,
    _: &mut Random,
    n: usize,
    entries: &[(usize, usize)],
    code: u8,
) {
    let mut a = Framed::<T>::new(&mut Random::new(0), n, n, code);
    a.view_mut().fill(-T::ZERO);
    let places: Vec<_> =
        entries.iter().map(|&(i, step)| (i % n, (i + step * step * step / 4000 + n - 2) % n)).collect();
    places.iter().for_each(|&(i, j)| a.view_mut()[(i, j)] = T::from_f64([1e-30, f64::NAN][i % 2]));
    let reach = |distance: fn(&(usize, usize)) -> usize| places.iter().map(distance).max().unwrap_or(0);
    let cuts: Vec<_> = (0..=n).filter(|&cut| places.iter().all(|&(i, j)| (i < cut) == (j < cut))).collect();
    let want = Profile {
        lower: reach(|&(i, j)| i.saturating_sub(j)),
        upper: reach(|&(i, j)| j.saturating_sub(i)),
        blocks: cuts.windows(2).map(|pair| pair[0]..pair[1]).collect(),
    };
    assert_eq!(Profile::of(engine, a.view()), want);
}

proptest! {
    #![proptest_config(config(32))]

    #[test]
    fn ldlt(setting in settings(), n in 0..110usize, kind in 0..4u8) {
        on_all!(setting, check_ldlt, n, kind);
    }

    #[test]
    fn lu_without_pivoting(setting in settings(), n in 0..100usize) {
        on_all!(setting, check_no_pivoting, n);
    }

    #[test]
    fn bands(setting in settings(), n in 1..90usize, widths in (0..30usize, 0..30usize)) {
        on_all!(setting, check_band, n, widths);
    }

    #[test]
    fn narrow_bands(setting in settings(), n in prop_oneof![1..12usize, 245..265usize, 500..530usize],
                    lower in 0..32usize, upper in 8..32usize, shrink in 0..4u32, cols in prop_oneof![1..7usize, 15..21usize]) {
        on_all!(setting, check_narrow, [n, lower >> shrink, upper >> shrink, cols]);
    }

    #[test]
    fn stacks(setting in settings(), shape in [0..40usize, 1..20usize, 1..4usize], even: bool) {
        on_all!(setting, check_stack, shape, if even { RowScaling::Even } else { RowScaling::None });
    }

    #[test]
    fn profiles(setting in settings(), n in 2..200usize, code in 0..2u8,
                entries in prop::collection::vec((0..999usize, 0..80usize), 0..12)) {
        on_all!(setting, check_profile, n, &entries, code);
    }
}
