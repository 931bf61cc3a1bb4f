//! Written files read back exactly, and replace old ones safely.

use backsolve_core::{Mat, MatRef, Real, Scalar, c32, c64};
use backsolve_io::{Output, read};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::fs;
use std::path::Path;

fn assert_round_trip<T: Scalar>(rows: usize, cols: usize, value: impl Fn(usize) -> T) {
    let folder = tempfile::tempdir().unwrap();
    let transposed = Mat::from_fn(cols, rows, |i, j| value(i + j * cols)).unwrap();
    let matrix = transposed.view().t();
    let bits = |view: MatRef<'_, T>| -> Vec<_> {
        let entries = (0..rows * cols).map(|k| view.at(k % rows, k / rows));
        entries.map(|entry| [entry.re(), entry.im()].map(|part| part.as_f64().to_bits())).collect()
    };
    let tables: &[_] = if rows * cols == 0 { &[] } else { &["x.csv", "x.tsv", "x.txt"] };
    for name in ["x.mtx", "x.mtx.gz", "x.npy", "x.npz"].iter().chain(tables) {
        let path = folder.path().join(name);
        Output::new(&path).unwrap().write(matrix, true).unwrap();
        let array = read(&path).unwrap();
        assert_eq!(array.is_vector, !name.starts_with("x.mtx") && cols == 1);
        assert!(array.notes.is_empty(), "{:?}", array.notes);
        assert_eq!(array.matrix.is_complex(), T::COMPLEX);
        assert_eq!(array.matrix.is_double(), !name.starts_with("x.np") || size_of::<T::Real>() == 8);
        let back = array.matrix.cast::<T>().unwrap();
        assert_eq!(back.view().shape(), (rows, cols));
        assert_eq!(bits(back.view()), bits(matrix), "{name}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_value_reads_back_bit_for_bit(
        rows in 0..5usize,
        cols in 0..4usize,
        singles in prop::collection::vec(any::<f32>(), 24),
        doubles in prop::collection::vec(any::<f64>(), 24),
    ) {
        assert_round_trip(rows, cols, |k| singles[k]);
        assert_round_trip(rows, cols, |k| doubles[k]);
        assert_round_trip(rows, cols, |k| c32::new(singles[k], singles[12 + k]));
        assert_round_trip(rows, cols, |k| c64::new(doubles[k], doubles[12 + k]));
    }
}

#[test]
fn extreme_values_read_back() {
    let values = [-0.0, 5e-324, f64::MAX, f64::MIN_POSITIVE, f64::NEG_INFINITY, 0.1 + 0.2];
    assert_round_trip(values.len(), 1, |k| values[k]);
}

#[test]
fn what_looks_like_labels_or_is_extreme_reads_back() {
    for (rows, cols) in [(4, 3), (3, 2), (3, 1), (400, 300)] {
        assert_round_trip(rows, cols, |k| k as f64);
    }
    let values = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 5e-324, f64::MAX, 1e16, 1.234];
    assert_round_trip(values.len(), 1, |k| values[k]);
    assert_round_trip(values.len(), values.len(), |k| c64::new(values[k / 9], values[k % 9]));
}

#[test]
fn an_empty_table_is_not_written() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = Output::new(&folder.path().join("x.csv")).unwrap().write(MatRef::<f64>::column(&[]), true);
    assert!(refusal.unwrap_err().to_string().contains("cannot keep the shape of a 0 × 1 matrix"));
}

fn write_seven(path: &Path) {
    Output::new(path).unwrap().write(MatRef::column(&[7.0]), false).unwrap();
}

#[test]
fn a_bad_place_is_found_before_writing_and_a_check_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |name: &str| Output::new(&folder.path().join(name)).unwrap_err().to_string();
    assert!(refusal("x.xlsx").contains("unknown format"));
    assert!(refusal("missing/x.mtx").contains("cannot write in"));
    Output::new(&folder.path().join("x.mtx")).unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    fs::create_dir(folder.path().join("folder.mtx")).unwrap();
    assert!(refusal("folder.mtx").contains("not a regular file"));
}

#[cfg(unix)]
#[test]
fn permissions_and_links_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [plain, new, link] = ["plain.mtx", "new.mtx", "link.mtx"].map(|name| folder.path().join(name));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "old").unwrap();
    write_seven(&new);
    assert_eq!(mode(&new), mode(&plain));

    fs::set_permissions(&plain, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&plain, &link).unwrap();
    write_seven(&link);
    assert!(link.is_symlink());
    assert_eq!((mode(&plain), fs::read(&plain).unwrap()), (0o640, fs::read(&new).unwrap()));

    fs::set_permissions(&plain, fs::Permissions::from_mode(0o440)).unwrap();
    assert!(Output::new(&plain).unwrap_err().to_string().contains("read-only"));
}
