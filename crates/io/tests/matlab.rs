//! MAT-files, sound and broken.

mod common;

use backsolve_core::c64;
use backsolve_io::{AnyMat, Array, Error};
use common::{assert_refused, read_as, rows_of};
use flate2::{Compression, write::ZlibEncoder};
use std::io::Write;

const STRUCT: u32 = 2;
const SPARSE: u32 = 5;
const DOUBLE: u32 = 6;
const COMPLEX: u32 = 0x800;
const LOGICAL: u32 = 0x200;

/// Builds the parts of a file in one byte order.
#[derive(Clone, Copy)]
struct Order {
    is_big: bool,
}

const LITTLE: Order = Order { is_big: false };

impl Order {
    fn words(self, words: &[u32]) -> Vec<u8> {
        words
            .iter()
            .flat_map(|word| if self.is_big { word.to_be_bytes() } else { word.to_le_bytes() })
            .collect()
    }

    fn element(self, kind: u32, data: &[u8]) -> Vec<u8> {
        let length = data.len() as u32;
        let tag = if (1..=4).contains(&length) {
            self.words(&[length << 16 | kind])
        } else {
            self.words(&[kind, length])
        };
        let mut element = [&tag, data].concat();
        element.resize(element.len().next_multiple_of(8), 0);
        element
    }

    fn integers(self, values: &[u32]) -> Vec<u8> {
        self.element(5, &self.words(values))
    }

    fn doubles(self, values: &[f64]) -> Vec<u8> {
        let bytes = values
            .iter()
            .flat_map(|value| if self.is_big { value.to_be_bytes() } else { value.to_le_bytes() });
        self.element(9, &bytes.collect::<Vec<_>>())
    }

    fn array(self, name: &str, flags: u32, shape: &[u32], contents: &[Vec<u8>]) -> Vec<u8> {
        let head = [
            self.element(6, &self.words(&[flags, 0])),
            self.integers(shape),
            self.element(1, name.as_bytes()),
        ];
        self.element(14, &[head.concat(), contents.concat()].concat())
    }

    fn column(self, name: &str, values: &[f64]) -> Vec<u8> {
        self.array(name, DOUBLE, &[values.len() as u32, 1], &[self.doubles(values)])
    }

    fn structure(self, name: &str, fields: &[(&str, Vec<u8>)]) -> Vec<u8> {
        let names: String = fields.iter().map(|(name, _)| format!("{name:\0<8}")).collect();
        let values = fields.iter().flat_map(|(_, value)| value.clone()).collect();
        self.array(name, STRUCT, &[1, 1], &[self.integers(&[8]), self.element(1, names.as_bytes()), values])
    }

    fn compressed(self, element: &[u8]) -> Vec<u8> {
        let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
        zlib.write_all(element).unwrap();
        let packed = zlib.finish().unwrap();
        [self.words(&[15, packed.len() as u32]), packed].concat()
    }

    fn file(self, variables: &[Vec<u8>]) -> Vec<u8> {
        let version = if self.is_big { "\x01\x00MI" } else { "\x00\x01IM" };
        [format!("{:124}{version}", "MATLAB 5.0 MAT-file").into(), variables.concat()].concat()
    }

    /// As the SuiteSparse collection has it, with room for one more entry than is used.
    fn problem(self) -> Vec<u8> {
        let parts = [[1, 0, 77], [0, 1, 2]].map(|list| self.integers(&list)).concat();
        let values = [[3.0, 4.0, 9.0], [0.5, 0.0, 9.0]].map(|list| self.doubles(&list)).concat();
        let title = self.array("", 4, &[1, 2], &[self.element(16, b"hi")]);
        let a = self.array("", SPARSE | COMPLEX, &[2, 2], &[parts, values]);
        let fields = [
            ("title", title),
            ("unset", self.element(14, &[])),
            ("A", a),
            ("b", self.column("", &[5.0, 6.0])),
        ];
        self.structure("Problem", &fields)
    }
}

fn read_variable(variables: &[Vec<u8>], name: &str) -> Result<Array, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.mat"), LITTLE.file(variables)).unwrap();
    backsolve_io::read(&folder.path().join(format!("a.mat{name}")))
}

#[test]
fn a_problem_is_read_in_both_byte_orders_packed_or_not() {
    for order in [LITTLE, Order { is_big: true }] {
        for problem in [order.problem(), order.compressed(&order.problem())] {
            let file = order.file(&[order.compressed(&order.column("A", &[1.0])), problem]);
            let mut array = read_as("a.mat", file).unwrap();
            assert_eq!(array.variable.as_deref(), Some("Problem.A"));
            assert_eq!(array.sides.take().unwrap().cast::<f64>().unwrap().as_slice(), [5.0, 6.0]);
            assert_eq!(rows_of::<c64>(array), [[c64::ZERO, 4.0.into()], [c64::new(3.0, 0.5), c64::ZERO]]);
        }
    }
}

#[test]
fn every_class_takes_every_storage() {
    let storages = [(1, 1, -1.0), (2, 1, 255.0), (3, 2, -1.0), (4, 2, 65535.0), (5, 4, -1.0), (12, 8, -1.0)];
    for (kind, size, expected) in storages.into_iter().chain([(6, 4, 4294967295.0), (13, 8, u64::MAX as f64)])
    {
        for class in DOUBLE..=15 {
            let variable = LITTLE.array("x", class, &[1, 1, 1], &[LITTLE.element(kind, &vec![255; size])]);
            match read_variable(&[variable], "").unwrap().matrix {
                AnyMat::F32(matrix) => assert_eq!((class, matrix[(0, 0)]), (7, expected as f32)),
                other => assert_eq!(other.cast::<f64>().unwrap()[(0, 0)], expected),
            }
        }
    }
    let logical = [LITTLE.integers(&[0, 1]), LITTLE.integers(&[0, 2]), LITTLE.element(9, &[1, 1])];
    let array = read_variable(&[LITTLE.array("x", SPARSE | LOGICAL, &[2, 1], &logical)], "").unwrap();
    assert_eq!(rows_of::<f64>(array), [[1.0], [1.0]]);
}

#[test]
fn the_variable_is_chosen_by_name_or_by_rule() {
    let [a, b, k] = ["A", "B", "K"].map(|name| LITTLE.column(name, &[1.0, 2.0]));
    let text = LITTLE.array("note", 4, &[0, 0], &[]);
    let chosen = |variables: &[&Vec<u8>], name| {
        let variables: Vec<_> = variables.iter().copied().cloned().collect();
        match read_variable(&variables, name) {
            Ok(array) => format!("{} {}", array.variable.unwrap(), array.sides.is_some()),
            Err(error) => error.cause.to_string(),
        }
    };
    assert_eq!(chosen(&[&text, &k], ""), "K false");
    assert_eq!(chosen(&[&k, &b, &a], ""), "A true");
    assert_eq!(chosen(&[&k, &b, &a], ":A"), "A true");
    assert_eq!(chosen(&[&k, &b, &a], ":K"), "K false");
    assert_eq!(chosen(&[&LITTLE.problem()], ":Problem.b"), "Problem.b false");
    assert_eq!(chosen(&[&a, &LITTLE.column("b", &[1.0; 3])], ""), "A false");
    assert_eq!(chosen(&[&k, &b], ""), r#"pick a variable with FILE:NAME; its matrices are "K", "B""#);
    assert_eq!(chosen(&[&k], ":k"), r#"no matrix is named "k"; its matrices are "K""#);
    assert_eq!(chosen(&[&text, &k], ":note"), r#"variable "note": text, not numbers"#);
    assert!(chosen(&[&LITTLE.array("A", 1, &[1, 1], &[]), &b], "").contains("a cell array"));
    assert_eq!(chosen(&[], ""), "it holds no variables");

    let row = LITTLE.array("b", DOUBLE, &[1, 2], &[LITTLE.doubles(&[3.0, 4.0])]);
    let array = read_variable(&[a, row], "").unwrap();
    assert_eq!((array.sides.unwrap().shape(), array.notes.len()), ((2, 1), 1));
}

#[test]
fn other_kinds_are_refused_by_name() {
    for (contents, expected) in [
        (format!("{:124}\x00\x02IM", "MATLAB 7.3").as_bytes(), "a MATLAB 7.3 file"),
        (b"\0\0\0\0\x01\0\0\0\x01\0\0\0", "a MATLAB 4 file"),
        (b"\0\0\x03\xe8\0\0\0\x01", "a MATLAB 4 file"),
        (b"# Created by Octave 9.2.0\n# name: A\n", "Octave's text format"),
        (b"Octave-1-L\0", "Octave's own binary format"),
    ] {
        assert_refused("a.mat", contents, expected);
        assert_refused("a.mat", contents, "'-v7'");
    }
    assert_refused("a.mat", "   1.0000000e+00\n", "rename it to end in .txt");
}

#[test]
fn no_claim_is_trusted() {
    let sparse = |shape: &[u32], rows: &[u32], starts: &[u32]| {
        LITTLE.array(
            "A",
            SPARSE,
            shape,
            &[LITTLE.integers(rows), LITTLE.integers(starts), LITTLE.doubles(&[1.0])],
        )
    };
    let mut vast = LITTLE.column("A", &[1.0]);
    vast[4..8].copy_from_slice(&LITTLE.words(&[4_000_000_000]));
    let nested = (0..1000).fold(LITTLE.column("", &[1.0]), |inner, _| LITTLE.structure("s", &[("s", inner)]));
    let unset = vec![("f", LITTLE.element(14, &[])); 100_000];
    for (variable, expected) in [
        (LITTLE.array("A", DOUBLE, &[1 << 30, 1 << 30], &[LITTLE.doubles(&[1.0])]), "but has 1 values"),
        (LITTLE.array("A", DOUBLE, &[1, u32::MAX], &[]), "-1.0 is not a size"),
        (LITTLE.array("A", DOUBLE, &[1, 1, 2], &[]), "a 3-D array"),
        (LITTLE.compressed(&vast), "promises 4000000000 bytes"),
        (vast, "promises 4000000000 bytes"),
        (sparse(&[2, 1 << 30], &[0], &[0, 1]), "needs 1073741824 + 1 pointers"),
        (sparse(&[2, 1], &[0], &[0, 1 << 30]), "promise 1073741824 entries, but there are 1"),
        (sparse(&[2, 1], &[2], &[0, 1]), "variable \"A\": row index 2"),
        (sparse(&[2, 1], &[0, 1], &[0, 2]), "promises 2 values, but has 1"),
        (nested, "struct"),
        (LITTLE.compressed(&LITTLE.structure(&"s".repeat(1000), &unset)), "too many variables"),
    ] {
        assert_refused("a.mat", LITTLE.file(&[variable]), expected);
    }
}

#[test]
fn no_truncated_or_damaged_file_passes() {
    for problem in [LITTLE.problem(), LITTLE.compressed(&LITTLE.problem())] {
        let file = LITTLE.file(&[problem, LITTLE.column("x", &[1.0])]);
        let between_variables = file.len() - LITTLE.column("x", &[1.0]).len();
        for length in (0..file.len()).filter(|&length| length != between_variables) {
            assert_refused("a.mat", &file[..length], "");
        }
    }
    let mut file = LITTLE.file(&[LITTLE.compressed(&LITTLE.problem())]);
    *file.last_mut().unwrap() ^= 1;
    assert_refused("a.mat", file, "damaged");
}
