//! NumPy's files, from their parts.

use std::io::{Cursor, Write};
use zip::{ZipWriter, write::SimpleFileOptions};

pub fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

pub fn shaped(shape: &str, values: &[i64]) -> Vec<u8> {
    npy("<i8", shape, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
}

pub fn list(values: &[i64]) -> Vec<u8> {
    shaped(&format!("({},)", values.len()), values)
}

pub fn npz(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in members {
        zip.start_file(format!("{name}.npy"), SimpleFileOptions::default()).unwrap();
        zip.write_all(contents).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A sparse 2 × 4 matrix.
pub fn sparse_members<'a>(
    format: &str,
    data: Vec<u8>,
    lists: &[(&'a str, &[i64])],
) -> Vec<(&'a str, Vec<u8>)> {
    let mut members =
        vec![("format", npy("|S3", "()", format.as_bytes())), ("shape", list(&[2, 4])), ("data", data)];
    members.extend(lists.iter().map(|&(name, values)| (name, list(values))));
    members
}

/// One matrix in each of SciPy's layouts.
pub fn sparse_layouts() -> [Vec<(&'static str, Vec<u8>)>; 5] {
    [
        sparse_members("csr", list(&[2, 1, 3]), &[("indptr", &[0, 2, 3]), ("indices", &[3, 2, 3])]),
        sparse_members("csc", list(&[1, 2, 3]), &[("indptr", &[0, 0, 0, 1, 3]), ("indices", &[0, 0, 1])]),
        sparse_members("coo", list(&[1, 2, 1, 2]), &[("row", &[0, 0, 1, 1]), ("col", &[2, 3, 3, 3])]),
        sparse_members("bsr", shaped("(1, 2, 2)", &[1, 2, 0, 3]), &[("indptr", &[0, 1]), ("indices", &[1])]),
        sparse_members("dia", shaped("(2, 5)", &[9, 9, 1, 3, 9, 9, 9, 9, 2, 9]), &[("offsets", &[2, 3])]),
    ]
}
