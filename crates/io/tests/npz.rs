//! `.npz` files, sound and broken.

mod common;
mod numpy;

use backsolve_core::{MatRef, c64};
use backsolve_io::{Input, Kept, Output, Part, Stored, read, read_stored};
use common::{assert_refused, read_as, rows_of};
use numpy::{list, npy, npz, shaped, sparse_layouts, sparse_members};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn sparse(format: &str, data: Vec<u8>, lists: &[(&str, &[i64])]) -> Vec<u8> {
    npz(&sparse_members(format, data, lists))
}

#[test]
fn every_sparse_layout_gives_the_same_matrix() {
    for file in sparse_layouts().map(|members| npz(&members)) {
        assert_eq!(
            rows_of::<f64>(read_as("a.npz", file).unwrap()),
            [[0.0, 0.0, 1.0, 2.0], [0.0, 0.0, 0.0, 3.0]]
        );
    }
}

#[test]
fn broken_sparse_files_are_refused() {
    let csr = |indptr, indices| sparse("csr", list(&[1]), &[("indptr", indptr), ("indices", indices)]);
    for (file, expected) in [
        (csr(&[0, 1], &[0]), "needs 2 + 1 pointers, but there are 2"),
        (csr(&[0, 1, 0], &[0]), "the pointers fall"),
        (csr(&[0, 1, 1 << 40], &[0]), "entries, but there are 1"),
        (csr(&[0, 1, 1], &[4]), "column index 4"),
        (csr(&[0, 1, 1], &[-1]), "-1.0 is not a size or an index"),
        (csr(&[0, 1, 1], &[0, 0]), "`data` has 1 entries, but `indices` has 2"),
        (sparse("coo", list(&[1]), &[("row", &[0])]), "\"col\": it is missing"),
        (sparse("lil", list(&[1]), &[]), "tocsr"),
        (sparse("bsr", shaped("(1, 0, 0)", &[]), &[]), "tocsr"),
    ] {
        assert_refused("a.npz", file, expected);
    }
}

#[test]
fn broken_and_foreign_members_are_refused() {
    assert_refused("a.npz", npz(&[("x", npy("|O", "()", b"\x80\x04"))]), "pickled");
    assert_refused("a.npz", npz(&[("x", shaped("(900000, 900000)", &[1]))]), "but 8 follow");
    assert_refused("a.npz", npz(&[("x", list(&[1])), ("y", list(&[2]))]), r#"its matrices are "x", "y""#);
    let file = npz(&[("x", list(&[1, 2]))]);
    (0..file.len()).for_each(|length| assert_refused("a.npz", &file[..length], "cut short"));

    let directory = file.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    for (offset, expected) in [(16, "damaged"), (27, "cannot unpack to")] {
        let mut file = file.clone();
        file[directory + offset] ^= 0x7f;
        assert_refused("a.npz", file, expected);
    }
}

#[test]
fn a_system_is_cut_into_parts_with_its_sides() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npz");
    let members = [("A", shaped("(2, 2)", &[1, 2, 3, 4])), ("b", list(&[5, 6])), ("tol", shaped("()", &[1]))];
    std::fs::write(&path, npz(&members)).unwrap();
    let part =
        Input::new(&path).part(Part { rows: Kept::Run(1, 2), cols: Kept::Only(&[0]) }).read_stored().unwrap();
    assert!(matches!(part.matrix, Stored::Dense(matrix) if matrix.shape() == (1, 1)));
    assert_eq!(part.sides.unwrap().cast::<f64>().unwrap().as_slice(), [6.0]);
    let b = folder.path().join("a.npz:b");
    assert!(read(&b).is_ok_and(|b| b.is_vector && b.sides.is_none()));
    assert_eq!(Input::new(&b).outline().unwrap().shape, (2, 1));
}

#[cfg(unix)]
#[test]
fn a_colon_may_be_part_of_a_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.npz:12:30.npz");
    Output::new(&path).unwrap().write(MatRef::column(&[7.0]), false).unwrap();
    read(&path).unwrap();
    read(&folder.path().join("run.npz:12:30.npz:arr_0")).unwrap();
}

#[test]
fn a_vast_sparse_matrix_is_written_only_as_sparse() {
    let folder = tempfile::tempdir().unwrap();
    let (shape, last) = ((u32::MAX as usize, 2), u32::MAX - 1);
    let write = |name, col| {
        Output::new(&folder.path().join(name)).unwrap().write_sparse(shape, &[last], &[col], &[1.0])
    };
    assert!(write("a.npy", 1).unwrap_err().to_string().contains("write .mtx or .npz"));
    assert!(write("a.npz", 2).unwrap_err().to_string().contains("within"));
    write("a.npz", 1).unwrap();
    let back = read_stored(&folder.path().join("a.npz")).unwrap().matrix;
    assert!(matches!(back, Stored::RealSparse(back) if back.shape == shape && back.rows == [last]));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn sparse_entries_read_back_bit_for_bit(entries in prop::collection::btree_map((0..5u32, 0..3u32), any::<(f64, f64)>(), 0..9)) {
        let folder = tempfile::tempdir().unwrap();
        let (rows, cols): (Vec<_>, Vec<_>) = entries.keys().copied().unzip();
        let values: Vec<_> = entries.values().map(|&(re, im)| c64::new(re, im)).collect();
        for path in ["a.npz", "a.npy"].map(|name| folder.path().join(name)) {
            Output::new(&path).unwrap().write_sparse((5, 3), &rows, &cols, &values).unwrap();
            let back = read(&path).unwrap().matrix.cast::<c64>().unwrap();
            for (i, j) in (0..15).map(|k| (k % 5, k / 5)) {
                let (re, im) = entries.get(&(i, j)).copied().unwrap_or_default();
                let found = back[(i as usize, j as usize)];
                prop_assert_eq!([found.re, found.im].map(f64::to_bits), [re, im].map(f64::to_bits));
            }
        }
        let counts = Input::new(&folder.path().join("a.npz")).entries_per_row().unwrap();
        prop_assert_eq!(counts[0] as usize, rows.iter().filter(|&&row| row == 0).count());
    }
}
