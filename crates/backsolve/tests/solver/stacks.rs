//! Stacks of systems.

use crate::properties::config;
use crate::*;
use backsolve::{Error, StackError, StackRef, Status};
use proptest::prelude::*;

fn stack_of<T: Scalar>(entries: &Mat<T>, len: usize, rows: usize, cols: usize) -> StackRef<'_, T> {
    StackRef::row_major(entries.as_slice(), len, rows, cols).unwrap()
}

fn assert_member_solved<T: Element>(a: StackRef<'_, T>, x: &Mat<T>, b: StackRef<'_, T>, member: usize) {
    let n = a.shape().0;
    for scale_rows in [false, true] {
        let error = backward_error(
            a.member(member),
            x.view().block(member * n..(member + 1) * n, ..),
            b.member(member),
            scale_rows,
        );
        assert!(error <= 8.0 + (n as f64).sqrt(), "member {member}: {error} u in {}", T::NAME);
    }
}

fn check_random<T: Element>(seed: u64, [len, n, cols]: [usize; 3], layout: u8) {
    let row_sizes = random::<f64>(seed, n, len);
    let scaled = |entries: Mat<T>, width: usize| {
        mapped(&entries, |at, member, entry| {
            entry.times_power_of_two((row_sizes[(at / width, member)] * 20.0) as i32)
        })
    };
    let (a, b) = (scaled(random(seed + 1, n * n, len), n), scaled(random(seed + 2, n * cols, len), cols));
    let (mut a, b) = (stack_of(&a, len, n, n), stack_of(&b, len, n, cols));
    match layout {
        1 => a = a.t(),
        2 if len > 0 => a = StackRef::repeat(a.member(0).reverse_cols().conjugate(), len),
        _ => {}
    }
    let solution = backsolve::solve_stack(a, b).unwrap();
    assert_eq!(solution.x.view().shape(), (len * n, cols));
    (0..len).for_each(|member| assert_member_solved(a, &solution.x, b, member));
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn every_member_is_solved(seed in 0..1u64 << 40, len in 0..40usize, n in prop_oneof![3 => 0..9usize, 1 => 9..70usize],
                              cols in 0..4usize, layout in 0..3u8) {
        on_all_types!(check_random, seed, [len, n, cols], layout);
    }
}

#[test]
fn failed_members_are_named_and_the_others_kept() {
    fn check<T: Element>() {
        let (len, tiny) = (3000, if T::ROUNDOFF > 1e-10 { 1e-42 } else { 1e-310 });
        let rounded = [0.3, 0.7, 1.1, 0.2, 0.9, 0.4, 0.5, 1.6, 1.5];
        let a = matrix::<T>(9, len, |at, member| {
            let diagonal = [2.0, 0.0, 0.0, 0.0, 3.0, 0.0, 0.0, 0.0, 4.0][at];
            match member {
                2 => diagonal * f64::from(at < 6),
                77 => rounded[at],
                500 => diagonal * tiny,
                2999 if at == 5 => f64::NAN,
                _ => diagonal,
            }
        });
        let b =
            matrix::<T>(3, len, |i, member| if member == 9 { 0.0 } else { a[(4 * i, member)].cast::<f64>() });
        let (a, b) = (stack_of(&a, len, 3, 3), stack_of(&b, len, 3, 1));
        let error = backsolve::solve_stack(a, b).unwrap_err();
        assert!(
            error.status() == Status::InvalidInput && error.to_string().contains("2, 77, 2999"),
            "{error}"
        );
        let StackError::Members { failures, partial } = error else { panic!("{error}") };
        assert!(matches!(
            failures[..],
            [
                (2, Error::Singular { .. }),
                (77, Error::Singular { .. }),
                (2999, Error::NotFinite { row: 1, col: 2, .. })
            ]
        ));
        partial.x.view().for_each(|i, _, entry| match i / 3 {
            2 | 77 | 2999 => assert!(!entry.finite()),
            member => assert!((entry.cast::<c64>() - f64::from(member != 9)).norm() <= 4.0 * T::ROUNDOFF),
        });

        let error = backsolve::solve_stack(a.members(0..3), b.members(0..3)).unwrap_err();
        assert!(error.status() == Status::Singular && error.to_string().starts_with("member 2 "), "{error}");
        assert_eq!(backsolve::solve_stack(a, b.members(0..3)).unwrap_err().status(), Status::InvalidInput);
    }
    on_all_types!(check);
}

#[test]
fn no_singular_member_slips_through() {
    fn check<T: Element>() {
        for (n, len) in [(2, 2000), (3, 4000), (5, 2000), (12, 500), (32, 100)] {
            let small =
                mapped(&random::<f64>(n as u64, 2 * n * n, len), |_, _, entry| (entry * 12.0).round());
            let entry = |at: usize, member| {
                (0..n - 1)
                    .map(|k| small[(at / n * n + k, member)] * small[((n + at % n) * n + k, member)])
                    .sum()
            };
            let a = matrix::<T>(n * n, len, entry);
            let b = Mat::from_fn(n, len, |i, member| a[(i * n, member)]).unwrap();
            match backsolve::solve_stack(stack_of(&a, len, n, n), stack_of(&b, len, n, 1)) {
                Err(StackError::Members { failures, .. }) => {
                    assert_eq!(failures.len(), len, "order {n} in {}", T::NAME)
                }
                other => panic!("{:?}", other.map(|solution| solution.report)),
            }
        }
    }
    on_all_types!(check);
}

#[test]
fn growth_in_a_member_is_survived() {
    let (n, len) = (60, 9);
    let a = matrix::<f64>(n * n, len, |at, _| {
        if at / n == at % n || at % n == n - 1 { 1.0 } else { -f64::from(at / n > at % n) }
    });
    let b = random::<f64>(1, n, len);
    let (a, b) = (stack_of(&a, len, n, n), stack_of(&b, len, n, 1));
    let x = backsolve::solve_stack(a, b).unwrap().x;
    (0..len).for_each(|member| assert_member_solved(a, &x, b, member));
}
