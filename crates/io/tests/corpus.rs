//! Other projects' test files, against the sums in `$BACKSOLVE_CORPUS/formats/index.tsv`.

use backsolve_core::{Mat, c64};
use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

/// Σ aᵢⱼ, the Frobenius norm and Σ aᵢⱼ i j², each with the size of the terms that it adds up.
fn sums(a: &Mat<c64>) -> [(&'static str, c64, f64); 3] {
    let entries = || (0..a.cols()).flat_map(|j| (0..a.rows()).map(move |i| (i + 1, j + 1, a[(i, j)])));
    let weighted = || entries().map(|(i, j, value)| value * (i * j * j) as f64);
    let frobenius = entries().map(|(.., value)| value.norm_sqr()).sum::<f64>().sqrt();
    [
        ("sum", entries().map(|(.., value)| value).sum(), entries().map(|(.., value)| value.norm()).sum()),
        ("frobenius", frobenius.into(), frobenius),
        ("weighted", weighted().sum(), weighted().map(c64::norm).sum()),
    ]
}

#[test]
fn files_match_their_index() {
    let Some(corpus) = std::env::var_os("BACKSOLVE_CORPUS") else {
        // The test harness would swallow `eprintln!`.
        return writeln!(std::io::stderr(), "skipped: BACKSOLVE_CORPUS is not set").unwrap();
    };
    let folder = Path::new(&corpus).join("formats");
    let index = std::fs::read_to_string(folder.join("index.tsv")).unwrap();
    let columns = index.lines().next().unwrap().split('\t');
    let mut matched = 0;
    for line in index.lines().skip(1) {
        let row: HashMap<_, _> = columns.clone().zip(line.split('\t')).collect();
        let name = row["file"];
        let name =
            if row["variable"].is_empty() { name.to_owned() } else { format!("{name}:{}", row["variable"]) };
        let array = match backsolve_io::read(&folder.join(&name)) {
            Ok(array) => array,
            Err(error) => {
                assert_eq!(row["expect"], "either", "{error}");
                assert!(!error.to_string().contains("unknown format"), "{error}");
                println!("{error}");
                continue;
            }
        };
        let matrix = array.matrix.cast::<c64>().unwrap();
        let cols = if array.is_vector { "(1-D)".into() } else { matrix.cols().to_string() };
        assert_eq!([&matrix.rows().to_string(), &cols], [row["rows"], row["cols"]], "{name}");
        for (column, found, size) in sums(&matrix) {
            match row[column].parse::<c64>() {
                Ok(expected) if expected.is_finite() => {
                    assert!((found - expected).norm() <= 1e-13 * size, "{name}: {column} is {found}");
                }
                _ => assert!(!found.is_finite(), "{name}: {column} is {found}, not {}", row[column]),
            }
        }
        matched += 1;
    }
    assert!(matched > 0, "the index lists no file that can be read");
}
