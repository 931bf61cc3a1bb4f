//! Harwell-Boeing and Rutherford-Boeing files, sound and broken.

mod common;

use backsolve_core::{Random, c64};
use backsolve_io::{Array, Warning};
use common::{assert_refused, read_as, rows_of};
use flate2::{Compression, write::GzEncoder};
use std::io::Write;

const SOUND: &str = "\
A title                                                                 KEY
             4             1             1             1             1
RUA                        2             2             3             0
(3I2)           (3I1)           (1P,3D8.1)          (2F4.1)
F                          1             0
 1 3 4
122
 1.0D+00-2.5D+00 3.0D 00
 7.0-8.0
";

/// A file with no right-hand sides, from its third line on.
fn file(rest: &str) -> String {
    format!("title\n3 1 1 1\n{rest}\n")
}

fn matrix(rest: &str) -> Vec<Vec<f64>> {
    rows_of(read_as("a.rb", file(rest)).unwrap())
}

fn sides_of(mut array: Array) -> Vec<Vec<f64>> {
    array.matrix = array.sides.take().unwrap();
    rows_of(array)
}

#[test]
fn the_same_system_however_it_is_saved() {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(SOUND.as_bytes()).unwrap();
    let labelled = SOUND.replace("3.0D 00\n", "3.0D 00CARD0008\n");
    for (name, contents) in [
        ("a.rua", SOUND.into()),
        ("a.RSA", SOUND.replace('\n', "\r\n").into()),
        ("a.hb", format!("\u{feff}{}", SOUND.to_lowercase().trim_end()).into()),
        ("a.rb", labelled.into()),
        ("a.rua.gz", gzip.finish().unwrap()),
    ] {
        let read = || read_as(name, &contents).unwrap();
        assert_eq!(rows_of::<f64>(read()), [[1.0, 0.0], [-2.5, 3.0]], "{name}");
        assert_eq!(sides_of(read()), [[7.0], [-8.0]]);
        assert!(read().notes.is_empty());
    }
}

#[test]
fn every_type_is_expanded() {
    let lower =
        |kind: &str, values: &str| format!("{kind} 2 2 2 0\n(3I2) (2I2) (4F4.0)\n 1 3 3\n 1 2\n{values}");
    assert_eq!(matrix(&lower("RSA", "  1.  7.")), [[1.0, 7.0], [7.0, 0.0]]);
    assert_eq!(matrix(&lower("iza", "   0   7")), [[0.0, -7.0], [7.0, 0.0]]);
    assert_eq!(matrix(&lower("PSA", "")), [[1.0, 1.0], [1.0, 0.0]]);
    assert_eq!(matrix("RRA 1 2 0 0\n(3I2) (2I2) (4F4.0)\n 1 1 1\n\n"), [[0.0, 0.0]]);
    for (kind, image) in [("CSA", c64::new(2.0, 3.0)), ("CHA", c64::new(2.0, -3.0)), ("CUA", c64::ZERO)] {
        let rows = rows_of::<c64>(read_as("a.rb", file(&lower(kind, "  1.  0.  2.  3."))).unwrap());
        assert_eq!(rows, [[c64::ONE, image], [c64::new(2.0, 3.0), c64::ZERO]]);
    }
    let both = read_as("a.rb", file("PSA 2 2 2 0\n(3I2) (2I2)\n 1 2 3\n 2 1")).unwrap();
    assert_eq!(both.warnings, [Warning::BothTriangles { row: 2, col: 1 }]);
}

#[test]
fn numbers_are_read_as_fortran_reads_them() {
    for (format, line, expected) in [
        ("(1P,2E8.1)", "    12.5 1.5E+01", [1.25, 15.0]),
        ("(-2P2F6.1)", "   1.5-2.0d0", [150.0, -2.0]),
        ("(2E8.2)", "     125  125E+1", [1.25, 12.5]),
        ("(2D8.1)", "-1.5-100.25Q+300", [-1.5e-100, 0.25e300]),
        ("(2(1X,ES7.1E2))", " 1.0E+00 2.0E-01", [1.0, 0.2]),
        ("( F3.0, G4.1 )", "+3.-.25", [3.0, -0.25]),
        ("(2E25.16)", "  1.0000000000000000E+00 -2.0000000000000000E+00", [1.0, -2.0]),
        ("(2E10.2)", "-1.00E-100-2.0E-200", [-1e-100, -2e-200]),
        ("(2E15.8)", "4 -1", [4.0, -1.0]),
        ("(2F4.1)", " 1.0 2.05", [1.0, 2.05]),
    ] {
        let rows = matrix(&format!("RUA 1 2 2 0\n(3I2) (2I2) {format}\n 1 2 3\n 1 1\n{line}"));
        assert_eq!(rows, [expected], "{format} {line}");
    }
    let implied = read_as("a.rua", SOUND.replace(" 7.0", "  70")).unwrap();
    assert!(implied.notes[0].contains("line 9"));
}

#[test]
fn seeded_values_read_back_bit_for_bit() {
    let mut random = Random::new(1);
    for per_line in 1..=5 {
        let values: Vec<f64> =
            (-150..150).map(|power| random.uniform::<f64>() * 100f64.powi(power)).collect();
        let lines = |fields: Vec<String>| {
            fields.chunks(per_line).map(|line| line.concat() + "\n").collect::<String>()
        };
        let rows = lines((1..=values.len()).map(|row| format!("{row:3}")).collect());
        let numbers = lines(values.iter().map(|value| format!("{value:24.16E}").replace('E', "D")).collect());
        let rest =
            format!("RRA 300 1 300\n(2I3) ({per_line}I3) (1P{per_line}D24.16)\n  1301\n{rows}{numbers}");
        assert_eq!(matrix(&rest).concat(), values);
    }
}

#[test]
fn sparse_sides_are_made_dense_if_the_file_bears_out_their_size() {
    let sparse = SOUND
        .replace("F                          1             0", "MNN 2 1")
        .replace(" 7.0-8.0", " 1 1 2\n2\n 9.0");
    assert_eq!(sides_of(read_as("a.rua", &sparse).unwrap()), [[0.0, 0.0], [0.0, 9.0]]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.rra");
    std::fs::write(&path, sparse.replace("RUA                        2", "RRA 4000000000")).unwrap();
    let vast = backsolve_io::read_stored(&path).unwrap();
    assert!(vast.sides.is_none() && vast.notes[0].contains("too large"));
}

#[test]
fn a_second_matrix_is_noted_and_a_stored_solution_is_not() {
    assert!(read_as("a.rua", SOUND.repeat(2)).unwrap().notes[0].contains("line 10"));
    assert!(read_as("a.rua", SOUND.replace("F   ", "FNX ") + " 1.0 1.0\n").unwrap().notes.is_empty());
}

#[test]
fn faults_name_their_line() {
    for (sound, broken, expected) in [
        ("RUA", "RUE", "line 3: an elemental matrix"),
        ("RUA", "QUA", "line 3: a pattern whose values are in another file"),
        ("RUA", "XYZ", "line 3: expected a type like RUA"),
        ("RUA                        2", "RUA two", "line 3: expected a type"),
        ("RUA                        2", "RSA 3", "line 3: the symmetry in the type needs a square"),
        ("RUA                        2", "RUA 5000000000", "line 3: the size 5000000000 is over"),
        ("             4  ", "rhsrd ", "line 2: a Rutherford-Boeing file of supplementary data"),
        ("A title", "%%MatrixMarket", "line 1: this is a Matrix Market file"),
        ("(3I1)", "(3A1)", "line 4: \"(3A1)\" is not a Fortran format"),
        ("(3I1)", "(9999(9999(9999I9)))", "line 4"),
        ("(3I1)", "(0I1)", "line 4"),
        ("F     ", "Z     ", "line 5: expected F or M"),
        (" 1 3 4", " 0 3 4", "line 6: the first pointer is 0"),
        (" 1 3 4", " 1 5 4", "line 6: the pointers fall from 5 to 4"),
        (" 1 3 4", " 1 3 9", "line 6: the header promises 3 entries, but the pointers span 8"),
        ("\n122", "\n120", "line 7: row index 0 is outside 1 to 2"),
        ("\n122", "\n132", "line 7: row index 3 is outside 1 to 2"),
        ("-2.5D+00", "-2,5D+00", "line 8: \"-2,5D+00\" is not a number"),
        ("-2.5D+00", "-2.5+999", "line 8: \"-2.5+999\" is too large"),
        (" 7.0-8.0\n", "", "line 8: the header promises 2 values, but the file ends after 0"),
        (" 7.0-8.0", " 7.0", "line 9: after 0 of 2 values, expected 2 more"),
    ] {
        assert_refused("a.rua", SOUND.replacen(sound, broken, 1), expected);
    }
}

#[test]
fn no_truncated_file_passes() {
    let sound = SOUND.replace("-8.0", " 8.5");
    for length in 0..sound.len() - 1 {
        assert_refused("a.rua", &sound[..length], if length == 0 { "empty" } else { "line " });
    }
}

#[test]
fn a_header_is_not_trusted() {
    let columns = file("RUA 4000000000 4000000000 9\n(1I1) (1I1) (1F3.0)\n1");
    assert_refused("a.rua", columns, "promises 4000000001 column pointers, but the file ends after 1");
    let entries = file("PRA 1 1 99999999999\n(1I12) (1I1)\n1\n100000000000\n1");
    assert_refused("a.rua", entries, "promises 99999999999 row indices, but the file ends after 1");
    assert_refused(
        "a.rua",
        SOUND.replace("F                          1", "F 4000000000"),
        "8000000000 values",
    );
}
