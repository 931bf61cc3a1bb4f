//! A part of a file has the entries, the errors and the warnings of the whole.

use backsolve_core::{Mat, c64};
use backsolve_io::{Input, Kept, Output, Part, Stored, Warning, read};
use std::fs;
use std::path::Path;

fn assert_parts_match(path: &Path) {
    let whole: Mat<c64> = read(path).unwrap().matrix.cast().unwrap();
    assert_eq!(Input::new(path).outline().unwrap().shape, (whole.rows(), whole.cols()));
    for (first, step) in [(0, 1), (1, 2), (0, 3), (2, 1500), (9999, 1)] {
        let rows: Vec<_> = (first..whole.rows()).step_by(step).collect();
        let cols: Vec<_> = (0..whole.cols()).step_by(step).collect();
        let part =
            Input::new(path).part(Part { rows: Kept::Only(&rows), cols: Kept::Only(&cols) }).read().unwrap();
        let expected = Mat::from_fn(rows.len(), cols.len(), |i, j| whole[(rows[i], cols[j])]).unwrap();
        let part: Mat<c64> = part.matrix.cast().unwrap();
        let found = Mat::from_fn(part.rows(), part.cols(), |i, j| part[(i, j)]).unwrap();
        assert_eq!(found.as_slice(), expected.as_slice(), "{path:?}");
    }
}

#[test]
fn every_storage_and_symmetry() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    for text in [
        "array real symmetric\n3 3\n1\n2\n3\n4\n5\n6",
        "array real skew-symmetric\n3 3\n1\n2\n3",
        "array complex hermitian\n2 2\n1 0\n2 3\n4 0",
        "coordinate real general\n3 4 3\n1 1 1\n3 4 2\n1 1 5",
        "coordinate pattern general\n30 30 2\n2 1\n4 4",
        "coordinate complex hermitian\n4 4 3\n2 1 1 2\n1 4 3 4\n3 3 5 0",
    ] {
        fs::write(&path, format!("%%MatrixMarket matrix {text}")).unwrap();
        assert_parts_match(&path);
    }
}

#[test]
fn every_format() {
    let folder = tempfile::tempdir().unwrap();
    let matrix = Mat::from_fn(3100, 4, |i, j| (4 * i + j) as f64).unwrap();
    for path in ["a.mtx", "a.mtx.gz", "a.npy", "a.npz"].map(|name| folder.path().join(name)) {
        Output::new(&path).unwrap().write(matrix.view(), false).unwrap();
        assert_parts_match(&path);
    }
    let path = folder.path().join("a.npy");
    let mut bytes = fs::read(&path).unwrap();
    let order = bytes.windows(5).position(|word| word == b"True,").unwrap();
    bytes[order - 1..order + 4].copy_from_slice(b"False");
    fs::write(&path, bytes).unwrap();
    assert_parts_match(&path);
}

#[test]
fn a_run_of_sparse_rows_has_the_entries_that_were_counted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    let text = "coordinate real skew-symmetric\n5 5 4\n2 1 1\n4 2 2\n1 4 3\n5 4 4";
    fs::write(&path, format!("%%MatrixMarket matrix {text}")).unwrap();
    assert_eq!(*Input::new(&path).entries_per_row().unwrap(), [2, 2, 0, 3, 1]);
    let run = |start, end| {
        Input::new(&path).part(Part { rows: Kept::Run(start, end), cols: Kept::All }).read_stored()
    };
    let Stored::RealSparse(rows) = run(1, 4).unwrap().matrix else { panic!("it is real and sparse") };
    assert_eq!(rows.shape, (3, 5));
    let expected = [(0, 0, 1.0), (2, 1, 2.0), (0, 3, -2.0), (2, 0, -3.0), (2, 4, -4.0)];
    assert_eq!(rows.entries().collect::<Vec<_>>(), expected);
    assert!(matches!(run(5, 5).unwrap().matrix, Stored::RealSparse(none) if none.shape == (0, 5)));
    assert!(run(4, 6).unwrap_err().to_string().contains("outside"));
}

#[test]
fn guards_hold() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    let part = |rows| Input::new(&path).part(Part { rows: Kept::Only(rows), cols: Kept::All }).read();
    fs::write(&path, "%%MatrixMarket matrix array real general\n900000 900000\n1\n").unwrap();
    assert!(Input::new(&path).outline().unwrap_err().to_string().contains("ends after 1"));
    assert!(part(&[0]).unwrap_err().to_string().contains("ends after 1"));
    fs::write(&path, "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n").unwrap();
    assert_eq!(part(&[0]).unwrap().warnings, [Warning::BothTriangles { row: 2, col: 1 }]);
    assert!(part(&[2]).unwrap_err().to_string().contains("outside"));
}
