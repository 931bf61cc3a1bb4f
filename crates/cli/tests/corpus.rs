//! Application matrices from `$BACKSOLVE_CORPUS/matrices`, with residuals that the solver did not compute.

mod common;

use backsolve::{Mat, Scalar, c64};
use backsolve_io::{Output, Stored};
use common::{Folder, load};
use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

fn entries(path: &Path) -> Vec<(usize, usize, c64)> {
    match backsolve_io::read_stored(path).unwrap().matrix {
        Stored::RealSparse(a) => a.entries().map(|(i, j, value)| (i, j, value.into())).collect(),
        Stored::ComplexSparse(a) => a.entries().collect(),
        Stored::Dense(_) => panic!("{} is not a coordinate file", path.display()),
    }
}

fn residual(a: &[(usize, usize, c64)], x: &[c64], b: &[c64]) -> Vec<c64> {
    let mut residual = b.to_vec();
    a.iter().for_each(|&(i, j, value)| residual[i] -= value * x[j]);
    residual
}

/// ‖b − Ax‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞).
fn backward_error(a: &[(usize, usize, c64)], x: &[c64], b: &[c64]) -> f64 {
    let mut row_norms = vec![c64::ZERO; b.len()];
    for &(i, _, value) in a {
        row_norms[i] += value.norm();
    }
    let norm = |vector: &[c64]| vector.iter().map(|value| value.norm()).max_by(f64::total_cmp).unwrap();
    norm(&residual(a, x, b)) / (norm(&row_norms) * norm(x) + norm(b))
}

/// The folder of matrices, and the rows of its index.
#[expect(clippy::explicit_write, reason = "the test harness would swallow `eprintln!`")]
fn corpus() -> Option<(PathBuf, Vec<HashMap<String, String>>)> {
    let Some(corpus) = std::env::var_os("BACKSOLVE_CORPUS") else {
        writeln!(std::io::stderr(), "skipped: BACKSOLVE_CORPUS is not set").unwrap();
        return None;
    };
    let matrices = Path::new(&corpus).join("matrices");
    let index = std::fs::read_to_string(matrices.join("index.tsv")).unwrap();
    let (heading, lines) = index.split_once('\n').unwrap();
    let cells = |line: &str| line.split('\t').map(String::from).collect::<Vec<_>>().into_iter();
    Some((matrices, lines.lines().map(|line| cells(heading).zip(cells(line)).collect()).collect()))
}

/// A folder with a copy of the named matrix, and a right-hand side in b.npy.
fn folder_with(matrices: &Path, name: &str, rows: usize) -> Folder {
    let folder = Folder::new();
    std::fs::copy(matrices.join(name), folder.path(name)).unwrap();
    let b = Mat::from_fn(rows, 1, |i, _| (i as f64).cos()).unwrap();
    Output::new(&folder.path("b.npy")).unwrap().write(b.view(), true).unwrap();
    folder
}

#[test]
fn rectangular_matrices_have_their_listed_ranks() {
    let Some((matrices, rows)) = corpus() else { return };
    let rectangular: Vec<_> = rows.iter().filter(|row| row["rows"] != row["cols"]).collect();
    assert!(!rectangular.is_empty(), "the index lists no rectangular matrix");
    for row in rectangular {
        let name = row["file"].as_str();
        let folder = folder_with(&matrices, name, row["rows"].parse().unwrap());
        let report = folder.report(&format!("lstsq {name} b.npy -o x.npy"));
        assert_eq!(report["rank"].to_string(), row["numerical_rank"], "{name}: {report}");

        let [x, b] = ["x.npy", "b.npy"].map(|file| load(&folder.path(file)));
        let (a, x, b) = (entries(&folder.path(name)), x.col(0), b.col(0));
        let mut gradient = vec![c64::ZERO; x.len()];
        let residual = residual(&a, x, b);
        a.iter().for_each(|&(i, j, value)| gradient[j] += value.conj() * residual[i]);
        let norm = |vector: &[c64]| vector.iter().map(c64::norm_sqr).sum::<f64>().sqrt();
        let a_norm = norm(&a.iter().map(|&(.., value)| value).collect::<Vec<_>>());
        let error = norm(&gradient) / (a_norm * (a_norm * norm(x) + norm(b)));
        assert!(error <= 8.0 * f64::ROUNDOFF, "{name}: ‖Aᴴr‖ is {error:e} of its scale");
    }
}

#[test]
fn square_matrices_are_solved_unless_singular() {
    let Some((matrices, rows)) = corpus() else { return };
    let mut solved = 0;
    for row in rows.iter().filter(|row| row["rows"] == row["cols"]) {
        let (name, n) = (row["file"].as_str(), row["rows"].parse().unwrap());
        let folder = folder_with(&matrices, name, n);
        let report = folder.report(&format!("solve {name} b.npy -o x.npy"));
        eprintln!("{name}: {report}");
        let is_hopeless = |condition: f64| condition * f64::ROUNDOFF > 1.0;
        if row["category"] == "singular" || row["cond1_equilibrated"].parse().is_ok_and(is_hopeless) {
            assert_eq!(report["status"], "singular", "{name}");
            continue;
        }
        assert_eq!(report["status"], "solved", "{name}");
        let [x, b] = ["x.npy", "b.npy"].map(|file| load(&folder.path(file)));
        let error = backward_error(&entries(&folder.path(name)), x.col(0), b.col(0));
        assert!(error <= (8.0 + (n as f64).sqrt()) * f64::ROUNDOFF, "{name}: backward error {error:e}");
        solved += 1;
    }
    assert!(solved > 0, "the index lists no square matrix");
}
