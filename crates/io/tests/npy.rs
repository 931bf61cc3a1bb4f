//! `.npy` files, sound and broken.

mod common;

use backsolve_core::c64;
use backsolve_io::AnyMat;
use common::{assert_refused, read_as, rows_of};

fn with_header(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    with_header(&format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n"), data)
}

#[test]
fn both_orders_and_byte_orders_are_read() {
    let values = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let c_order = npy("'<f8'", "False", "(2, 3)", &values.map(f64::to_le_bytes).concat());
    assert_eq!(rows_of::<f64>(read_as("a.npy", c_order).unwrap()), [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    let fortran = npy("'>f8'", "True", "(2, 3)", &values.map(f64::to_be_bytes).concat());
    assert_eq!(rows_of::<f64>(read_as("a.NPY", fortran).unwrap()), [[1.0, 3.0, 5.0], [2.0, 4.0, 6.0]]);
}

#[test]
fn integers_and_booleans_become_f64() {
    for size in [1, 2, 4, 8] {
        let largest = (u64::MAX >> (64 - 8 * size)) as f64;
        for (kind, expected) in [('i', -1.0), ('u', largest)] {
            let file = npy(&format!("'<{kind}{size}'"), "False", "(1,)", &vec![255; size]);
            let array = read_as("a.npy", file).unwrap();
            assert!(array.is_vector && matches!(array.matrix, AnyMat::F64(_)));
            assert_eq!(rows_of::<f64>(array), [[expected]]);
        }
    }
    let halfway = [(1 << 53) + 1, -(1 << 53) - 3].map(i64::to_le_bytes).concat();
    let rounded = read_as("a.npy", npy("'<i8'", "False", "(2,)", &halfway)).unwrap();
    assert_eq!(rows_of::<f64>(rounded), [[9007199254740992.0], [-9007199254740996.0]]);
    let booleans = read_as("a.npy", npy("'|b1'", "False", "(2,)", &[1, 0])).unwrap();
    assert_eq!(rows_of::<f64>(booleans), [[1.0], [0.0]]);
}

#[test]
fn narrow_floats_stay_single() {
    let half = read_as("a.npy", npy("'<f2'", "False", "(1,)", &[0x00, 0x3e])).unwrap();
    assert!(matches!(half.matrix, AnyMat::F32(matrix) if matrix[(0, 0)] == 1.5));
    let parts = [1.5, -2.0].map(f32::to_be_bytes).concat();
    let complex = read_as("a.npy", npy("'>c8'", "False", "(1, 1)", &parts)).unwrap();
    assert!(matches!(complex.matrix, AnyMat::C32(_)) && !complex.is_vector);
    assert_eq!(rows_of::<c64>(complex), [[c64::new(1.5, -2.0)]]);
}

#[test]
fn other_arrays_are_refused_by_name() {
    for (descr, shape, expected) in [
        ("'|O'", "(1,)", "pickled"),
        ("[('x', '<f8')]", "(1,)", "structured"),
        ("'<U2'", "(1,)", "`<U2` is not supported"),
        ("'<f16'", "(1,)", "`<f16` is not supported"),
        ("'<f8'", "(1, 1, 1)", "3-D"),
        ("'<f8'", "()", "0-D"),
    ] {
        assert_refused("a.npy", npy(descr, "False", shape, &[0; 8]), expected);
    }
}

#[test]
fn the_data_must_match_the_header() {
    for (shape, expected) in [
        ("(3,)", "promises 24 bytes of data (3 × 1), but 16 follow"),
        ("(1,)", "promises 8 bytes"),
        ("(4000000000, 4000000000)", "but 16 follow"),
        ("(0, 99999999999)", "dimension over"),
        ("(99999999999, 99999999999)", "more entries than any file"),
        ("(-1,)", "negative"),
    ] {
        assert_refused("a.npy", npy("'<f8'", "False", shape, &[0; 16]), expected);
    }
}

#[test]
fn broken_headers_are_refused_promptly() {
    assert_refused("a.npy", "", "not a .npy file");
    assert_refused("a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{'descr'", "claims 4294967295 bytes");
    assert_refused("a.npy", &npy("'<f8'", "False", "(0,)", &[])[..20], "the file ends inside it");
    assert_refused("a.npy", with_header(&"{".repeat(100), &[]), "nest too deeply");
    assert_refused("a.npy", with_header("{'descr' '<f8'}", &[]), "could not parse");
}
