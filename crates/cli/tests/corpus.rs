//! Application matrices from `$BACKSOLVE_CORPUS/matrices`, with residuals that the solver did not compute.

mod common;

use backsolve::{Mat, Scalar, c64};
use backsolve_io::Output;
use common::{Folder, load};
use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

const LARGEST_ORDER: usize = 7000;

/// The entries of A that are not zero.
fn nonzeros(a: &Mat<c64>) -> Vec<(usize, usize, c64)> {
    let entries =
        (0..a.cols()).flat_map(|j| a.col(j).iter().enumerate().map(move |(i, &value)| (i, j, value)));
    entries.filter(|&(.., value)| value != c64::ZERO).collect()
}

/// ‖b − Ax‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞).
fn backward_error(a: &[(usize, usize, c64)], x: &[c64], b: &[c64]) -> f64 {
    let (mut residual, mut row_norms) = (b.to_vec(), vec![c64::ZERO; b.len()]);
    for &(i, j, value) in a {
        residual[i] -= value * x[j];
        row_norms[i] += value.norm();
    }
    let norm = |vector: &[c64]| vector.iter().map(|value| value.norm()).max_by(f64::total_cmp).unwrap();
    norm(&residual) / (norm(&row_norms) * norm(x) + norm(b))
}

#[test]
fn square_matrices_are_solved_unless_singular() {
    let Some(corpus) = std::env::var_os("BACKSOLVE_CORPUS") else {
        // The test harness would swallow `eprintln!`.
        return writeln!(std::io::stderr(), "skipped: BACKSOLVE_CORPUS is not set").unwrap();
    };
    let matrices = Path::new(&corpus).join("matrices");
    let index = std::fs::read_to_string(matrices.join("index.tsv")).unwrap();
    let (heading, lines) = index.split_once('\n').unwrap();
    let rows = lines.lines().map(|line| heading.split('\t').zip(line.split('\t')).collect::<HashMap<_, _>>());
    let mut solved = 0;
    for row in rows.filter(|row| row["rows"] == row["cols"]) {
        let (name, n) = (row["file"], row["rows"].parse().unwrap());
        if n > LARGEST_ORDER {
            continue;
        }
        let folder = Folder::new();
        std::fs::copy(matrices.join(name), folder.path(name)).unwrap();
        let b = Mat::from_fn(n, 1, |i, _| (i as f64).cos()).unwrap();
        Output::new(&folder.path("b.npy")).unwrap().write(b.view(), true).unwrap();

        let report = folder.report(&format!("solve {name} b.npy -o x.npy"));
        eprintln!("{name}: {report}");
        if row["category"] == "singular" {
            assert_eq!(report["status"], "singular", "{name}");
            continue;
        }
        assert_eq!(report["status"], "solved", "{name}");
        let [a, x, b] = [name, "x.npy", "b.npy"].map(|file| load(&folder.path(file)));
        let error = backward_error(&nonzeros(&a), x.col(0), b.col(0));
        assert!(error <= (8.0 + (n as f64).sqrt()) * f64::ROUNDOFF, "{name}: backward error {error:e}");
        solved += 1;
    }
    assert!(solved > 0, "the index lists no square matrix");
}
