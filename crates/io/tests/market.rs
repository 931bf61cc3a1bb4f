//! Matrix Market files, sound and broken.

mod common;
mod text;

use backsolve_core::{MatRef, c64};
use backsolve_io::{Array, Output, Warning};
use common::{assert_refused, read_as, rows_of};
use text::{bomb, gzip, utf16};

fn file(kind: &str, body: &str) -> String {
    format!("%%MatrixMarket {kind}\n{body}")
}

fn read(kind: &str, body: &str) -> Array {
    read_as("a.mtx", file(kind, body)).unwrap()
}

fn real(kind: &str, body: &str) -> Vec<Vec<f64>> {
    let array = read(kind, body);
    assert_eq!(array.warnings, []);
    rows_of(array)
}

#[track_caller]
fn refused(kind: &str, body: &str, expected: &str) {
    assert_refused("a.mtx", file(kind, body), expected);
}

const ARRAY: &str = "matrix array real general";
const COORDINATE: &str = "matrix coordinate real general";
const SYMMETRIC: &str = "matrix coordinate real symmetric";
const SKEW: &str = "matrix coordinate real skew-symmetric";

#[test]
fn arrays_run_by_columns() {
    assert_eq!(real(ARRAY, "3 2\n1\n2\n3\n4\n5\n6\n"), [[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]);
    assert_eq!(real(ARRAY, "2 0\n"), [[0.0; 0]; 2]);
    assert!(real(ARRAY, "0 4000000000\n").is_empty());
}

#[test]
fn duplicates_are_summed_and_a_pattern_is_ones() {
    assert_eq!(real("matrix coordinate integer general", "1 2 3\n1 2 5\n1 1 1\n1 2 -2\n"), [[1.0, 3.0]]);
    assert_eq!(real("matrix coordinate pattern symmetric", "2 2 1\n2 1\n"), [[0.0, 1.0], [1.0, 0.0]]);
}

#[test]
fn vectors_are_one_column() {
    for (kind, body) in [("array double", "2\n0\n7\n"), ("coordinate real", "2 1\n2 7\n")] {
        let array = read(&format!("vector {kind} general"), body);
        assert!(array.is_vector);
        assert_eq!(rows_of::<f64>(array), [[0.0], [7.0]]);
    }
    assert!(!read(ARRAY, "1 1\n7\n").is_vector);
}

#[test]
fn symmetry_is_expanded_and_the_diagonal_is_not_doubled() {
    assert_eq!(real(SKEW, "2 2 1\n2 1 7\n"), [[0.0, -7.0], [7.0, 0.0]]);
    assert_eq!(real("matrix array real skew-symmetric", "2 2\n7\n"), [[0.0, -7.0], [7.0, 0.0]]);
    for off_diagonal in ["2 1 5", "1 2 5"] {
        assert_eq!(real(SYMMETRIC, &format!("2 2 2\n1 1 3\n{off_diagonal}\n")), [[3.0, 5.0], [5.0, 0.0]]);
    }
    assert_eq!(real("matrix array real symmetric", "2 2\n1\n2\n3\n"), [[1.0, 2.0], [2.0, 3.0]]);
}

#[test]
fn a_large_triangle_is_mirrored_whole() {
    let n = 37;
    let lower: String =
        (0..n).flat_map(|j| (j + 1..n).map(move |i| format!("{}\n", i * i - j * j))).collect();
    let expected: Vec<Vec<_>> = (0..n).map(|i| (0..n).map(|j| f64::from(i * i - j * j)).collect()).collect();
    assert_eq!(real("matrix array real skew-symmetric", &format!("{n} {n}\n{lower}")), expected);
}

#[test]
fn a_list_long_enough_for_two_threads_is_mirrored_whole() {
    let n = 800;
    let lower: String =
        (1..=n).flat_map(|j| (j..=n).map(move |i| format!("{i} {j} {}\n", i * i + j * j))).collect();
    let text = file("matrix coordinate real symmetric", &format!("{n} {n} {}\n{lower}", n * (n + 1) / 2));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    std::fs::write(&path, text).unwrap();
    let backsolve_io::Stored::RealSparse(a) = backsolve_io::read_stored(&path).unwrap().matrix else {
        panic!("a real list was not kept as one");
    };
    let mut entries: Vec<_> = a.entries().collect();
    entries.sort_by_key(|&(i, j, _)| (i, j));
    let expected = (1..=n).flat_map(|i| (1..=n).map(move |j| (i - 1, j - 1, (i * i + j * j) as f64)));
    assert!(entries.into_iter().eq(expected));
}

#[cfg(target_os = "linux")]
#[test]
fn an_array_can_come_through_a_pipe() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    rustix::fs::mkfifoat(rustix::fs::CWD, &path, rustix::fs::Mode::RWXU).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| std::fs::write(&path, file("matrix array real symmetric", "2 2\n1\n2\n3\n")).unwrap());
        assert_eq!(rows_of::<f64>(backsolve_io::read(&path).unwrap()), [[1.0, 2.0], [2.0, 3.0]]);
    });
}

#[test]
fn a_large_matrix_is_written_in_order_by_one_thread_or_many() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    let places: Vec<u32> = (0..100_000).collect();
    let values: Vec<_> = places.iter().map(|&k| c64::new(f64::from(k) / 7.0, -0.0)).collect();
    let output = Output::new(&path).unwrap();
    output.write(MatRef::column(&values), false).unwrap();
    let mut printed = Vec::new();
    backsolve_io::write_matrix_market(&mut printed, backsolve_core::Team::ALONE, MatRef::column(&values))
        .unwrap();
    assert!(printed == std::fs::read(&path).unwrap());
    assert!(rows_of::<c64>(backsolve_io::read(&path).unwrap()).concat() == values);

    output.write_sparse((values.len(), 1), &places, &vec![0; values.len()], &values).unwrap();
    assert!(rows_of::<c64>(backsolve_io::read(&path).unwrap()).concat() == values);
}

#[test]
fn only_hermitian_files_are_conjugated() {
    for (symmetry, re, im) in
        [("symmetric", 1.0, 2.0), ("hermitian", 1.0, -2.0), ("skew-symmetric", -1.0, -2.0)]
    {
        let rows = rows_of::<c64>(read(&format!("matrix coordinate complex {symmetry}"), "2 2 1\n2 1 1 2\n"));
        assert_eq!([rows[1][0], rows[0][1]], [c64::new(1.0, 2.0), c64::new(re, im)]);
    }
}

#[test]
fn entries_that_contradict_the_symmetry_are_reported() {
    let both = read(SYMMETRIC, "3 3 4\n3 2 5\n1 2 1\n3 2 1\n2 3 5\n");
    assert_eq!(both.warnings, [Warning::BothTriangles { row: 3, col: 2 }]);
    assert_eq!(read(SYMMETRIC, "3 3 3\n2 1 5\n2 1 1\n2 3 5\n").warnings, []);

    let skew = read(SKEW, "2 2 2\n1 1 0\n2 2 4\n");
    assert_eq!(skew.warnings, [Warning::Diagonal { line: 4 }]);
    assert_eq!(rows_of::<f64>(skew)[1][1], 4.0);
    assert_eq!(
        read("matrix array complex hermitian", "1 1\n2 1\n").warnings,
        [Warning::Diagonal { line: 3 }]
    );
}

#[test]
fn numbers_are_correctly_rounded_in_any_spelling() {
    let body = "7 1\n.25\n-.5\n3.\n+1D3\n2.5d-1\n-Inf\n9007199254740993.000000000000000000000001";
    let expected = [0.25, -0.5, 3.0, 1000.0, 0.25, f64::NEG_INFINITY, 9007199254740994.0];
    assert_eq!(real(ARRAY, body).concat(), expected);
}

#[test]
fn untidy_text_gives_the_same_matrix() {
    let text = b"\xef\xbb\xbf%%matrixmarket  MATRIX\tCoordinate Real General\r\n% caf\xe9\r\n\r\n \
                 1 2 2 \r\n % note\r\n\t1\t1\t3 % first\r\n\r\n1 2 4\r\n\r\n";
    assert_eq!(rows_of::<f64>(read_as("A.MM", text).unwrap()), [[3.0, 4.0]]);
    let clean = file(ARRAY, "1 2\n\u{2212}3\n4\n");
    for saved in [clean.replace('\n', "\r").into_bytes(), utf16(&clean)] {
        assert_eq!(rows_of::<f64>(read_as("a.mtx", saved).unwrap()), [[-3.0, 4.0]]);
    }
}

#[test]
fn a_large_file_keeps_its_order_and_its_line_numbers() {
    let count = 200_000;
    for end in ["\n", "\r\n", "\r"] {
        let lines: String = (0..count).map(|k| format!("{k}{end}% note{end}")).collect();
        let with = |rows: usize, last: &str| format!("{rows} 1{end}{lines}{last}");
        assert!(real(ARRAY, &with(count, "")).concat().into_iter().eq((0..count).map(|k| k as f64)));
        refused(ARRAY, &with(count + 1, "x"), "line 400003: \"x\" is not a number");
        refused(ARRAY, &with(count - 1, "x"), "line 400001: the header promises 199999 entries, but more");
        refused(ARRAY, &with(count + 1, ""), "line 400002: the header promises 200001 entries, but the file");
    }
    let body = format!("2 2 {}\n{}2 2 1\n1 1 1\n", count + 2, "2 1 0\n".repeat(count));
    assert_eq!(read(SKEW, &body).warnings, [Warning::Diagonal { line: 200_003 }]);
}

#[test]
fn an_archive_that_unpacks_to_nothing_is_refused() {
    for start in [file(ARRAY, ""), file(ARRAY, "2 1\n1\n"), file(ARRAY, "1 1\n1\n")] {
        assert_refused("a.mtx.gz", bomb(&start, "1"), "the line does not end within 32 MiB");
        assert_refused("a.mtx.gz", bomb(&start, "% an endless comment\n\n"), "holds no numbers");
    }
    assert_refused("a.mtx.gz", bomb("", "              \n"), "holds no numbers");
}

#[test]
fn the_number_of_entries_must_match() {
    let three = "1 1 1\n2 2 1\n3 3 1\n";
    refused(COORDINATE, &format!("3 3 5\n{three}"), "promises 5 entries, but the file ends after 3");
    refused(COORDINATE, &format!("3 3 2\n{three}"), "line 5: the header promises 2 entries, but more");
    refused("matrix array real symmetric", "2 2\n1\n2\n2\n3\n", "line 6: the header promises 3");
}

#[test]
fn an_array_typed_row_by_row_is_refused() {
    refused(ARRAY, "3 2\n1 2\n3 4\n5 6\n", "line 3: expected one value a line, by columns");
}

#[test]
fn bad_sizes_and_indices_name_their_line() {
    refused(COORDINATE, "% note\n2 two 1\n1 1 1\n", "line 3: expected the size line `rows columns entries`");
    refused(ARRAY, "-2 2\n", "line 2: expected the size line");
    refused(ARRAY, "2 2 4\n", "line 2: expected the size line `rows columns`");
    refused(ARRAY, "% note\n", "line 2: the file ends before the size line");
    refused(SYMMETRIC, "2 3 1\n1 1 1\n", "line 2: the symmetry in the banner needs a square matrix");
    refused(COORDINATE, "2 2 1\n0 1 1\n", "line 3: row index 0 is outside 1 to 2");
    refused(COORDINATE, "2 2 1\n1 3 1\n", "line 3: column index 3 is outside 1 to 2");
    refused(COORDINATE, "2 2 1\n1.5 1 1\n", "line 3: row index \"1.5\" is not a whole number");
}

#[test]
fn bad_values_name_their_line() {
    refused(ARRAY, "1 1\n1,5\n", "line 3: \"1,5\" is not a number: write a decimal point");
    refused(ARRAY, "1 1\n1.0-100\n", "write an E before the sign of its exponent");
    refused(ARRAY, "1 1\n1e999\n", "line 3: \"1e999\" is too large");
    refused(ARRAY, "1 1\n1.5x\n", "line 3: \"1.5x\" is not a number");
    refused(COORDINATE, "1 1 1\n1 1\n", "line 3: expected `row column value`");
    refused(COORDINATE, "1 1 1\n1 1 2 3\n", "line 3: expected `row column value`");
    refused("matrix coordinate pattern general", "1 1 1\n1 1 2\n", "line 3: expected `row column`");
}

#[test]
fn other_files_are_refused() {
    assert_refused("a.mtx", "", "empty");
    assert_refused("a.mtx", "1 1\n3\n", "line 1: expected a banner");
    assert_refused("a.matrix", file(ARRAY, "1 1\n3\n"), "unknown format");
    refused("matrix array real triangular", "", "\"triangular\" in the banner is not one of");
    refused("matrix array pattern general", "", "must be `coordinate`");
}

#[test]
fn headers_are_not_trusted_with_memory() {
    refused(ARRAY, "4000000000 4000000000\n1\n", "ends after 1");
    refused(COORDINATE, "9000000 9000000 99999999999999\n1 1 1\n", "ends after 1");
    refused(ARRAY, "99999999999999 99999999999999\n", "line 2: the size");
    let sound = read_as("a.mtx", file(COORDINATE, "9000000 9000000 1\n1 1 1\n"));
    assert!(sound.unwrap_err().is_exhaustion());
}

#[test]
fn a_coordinate_file_can_stay_sparse() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    let body = "4000000000 4000000000 2\n4000000000 1 2 3\n2 2 5 0\n";
    std::fs::write(&path, file("matrix coordinate complex hermitian", body)).unwrap();
    let backsolve_io::Stored::ComplexSparse(a) = backsolve_io::read_stored(&path).unwrap().matrix else {
        panic!("it is not sparse and complex")
    };
    let entries: Vec<_> = a.entries().map(|(i, j, value)| (i, j, value.re, value.im)).collect();
    assert_eq!(entries, [(3_999_999_999, 0, 2.0, 3.0), (1, 1, 5.0, 0.0), (0, 3_999_999_999, 2.0, -3.0)]);
}

#[test]
fn gzip_is_read_to_its_end_and_checked() {
    let mut members = [gzip(&file(ARRAY, "2 1\n3\n")), gzip("4\n")].concat();
    assert_eq!(rows_of::<f64>(read_as("a.mtx.GZ", &members).unwrap()), [[3.0], [4.0]]);
    assert_refused("a.mtx.gz", &members[..members.len() - 4], "end of file");
    let checksum = members.len() - 8;
    members[checksum] ^= 1;
    assert_refused("a.mtx.gz", members, "checksum");
    assert_refused("a.mtx.gz", file(ARRAY, "1 1\n3\n"), "gzip");
}
