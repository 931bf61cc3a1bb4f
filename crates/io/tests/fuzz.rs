//! Mutated NumPy files are read or refused, in little memory and with no panic.
//!
//! `FUZZ_ROUNDS` makes a longer run of the same seeded stream.

mod numpy;

use backsolve_core::Random;
use backsolve_io::{Input, Kept, Part, Stored};
use numpy::{list, npy, npz, shaped, sparse_layouts};
use std::panic::catch_unwind;
use std::path::Path;
use std::time::{Duration, Instant};

/// What means something in a header: sizes at the edges of their types, other types, and syntax.
const WORDS: &str = "0 1 2 -1 65536 2147483648 4294967295 4294967296 18446744073709551615 1e9 True False \
    <f2 >f4 <c16 |b1 <u8 |S3 <U0 |O <M8[s] |V0 ( ) () [ ] { } , : ' \" \\ 'shape':(0,) [('a','<f8',(9,9))]";

struct Mutator(Random);

impl Mutator {
    fn below(&mut self, count: usize) -> usize {
        (((self.0.uniform::<f64>() + 0.5) * count as f64) as usize).min(count - 1)
    }

    fn pick<X: Clone>(&mut self, items: &[X]) -> X {
        items[self.below(items.len())].clone()
    }

    fn mutate(&mut self, bytes: &mut Vec<u8>) {
        for _ in 0..=self.below(3) {
            let start = self.below(bytes.len() + 1);
            let span = start..bytes.len().min(start + self.pick(&[1, 1, 1, 2, 3, 4, 8]));
            let new = match self.below(6) {
                0 => Vec::new(),
                1 => bytes[span.clone()].repeat(self.pick(&[2, 20])),
                2 => span.clone().map(|_| self.below(256) as u8).collect(),
                3 => vec![self.pick(&[0, 0x7f, 0xff]); span.len()],
                _ => self.pick(&WORDS.split(' ').collect::<Vec<_>>()).into(),
            };
            bytes.splice(span, new);
        }
    }

    /// Mostly keeps the length of the header right, so that the reader gets past it.
    fn mutate_npy(&mut self, file: &mut Vec<u8>) {
        if self.below(3) == 0 {
            return self.mutate(file);
        }
        let end = 10 + usize::from(file[8]);
        let mut header = file[10..end].to_vec();
        self.mutate(&mut header);
        *file = [&file[..8], &(header.len() as u16).to_le_bytes(), &header, &file[end..]].concat();
    }
}

/// Gives whether the file was read.
fn read_every_way(path: &Path) -> bool {
    let input = Input::new(path);
    let corner = input.part(Part { rows: Kept::Run(0, 1), cols: Kept::Only(&[0]) }).read_stored();
    let (outline, whole) = (input.outline(), input.read_stored());
    for error in [corner.as_ref().err(), outline.as_ref().err(), whole.as_ref().err()].into_iter().flatten() {
        assert!(!error.is_exhaustion(), "{error}");
    }
    match whole.map(|array| array.matrix) {
        Ok(Stored::Dense(a)) => assert!(a.shape().0 * a.shape().1 < 1 << 20),
        Ok(Stored::RealSparse(a)) => assert!(a.entries().all(|(i, j, _)| i < a.shape.0 && j < a.shape.1)),
        Ok(Stored::ComplexSparse(_)) => {}
        Err(_) => return false,
    }
    true
}

fn fuzz(name: &str, mut next_file: impl FnMut(&mut Mutator) -> Vec<u8>) {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(1000, |text| text.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let (path, mut mutator) = (folder.path().join(name), Mutator(Random::new(1)));
    let (mut read, mut longest) = (0, Duration::ZERO);
    for round in 0..rounds {
        let file = next_file(&mut mutator);
        std::fs::write(&path, &file).unwrap();
        let (start, outcome) = (Instant::now(), catch_unwind(|| read_every_way(&path)));
        read += usize::from(outcome.unwrap_or_else(|_| panic!("round {round}: {}", file.escape_ascii())));
        longest = longest.max(start.elapsed());
    }
    println!("{name}: {read} of {rounds} files were read, and the slowest round took {longest:?}");
    assert!(read > 0);
}

#[test]
fn npy_files() {
    let seeds = [
        shaped("(2, 3)", &[1, 2, 3, 4, 5, 6]),
        list(&[7, 8]),
        npy(">c8", "(1, 2)", &[1; 16]),
        npy("|b1", "(2,)", &[0, 1]),
        npy("<f8", "(0, 3)", &[]),
    ];
    fuzz("a.npy", |mutator| {
        let mut file = mutator.pick(&seeds);
        mutator.mutate_npy(&mut file);
        file
    });
}

#[test]
fn npz_files() {
    let mut seeds = sparse_layouts().to_vec();
    seeds.push(vec![("A", shaped("(2, 2)", &[1, 2, 3, 4])), ("b", list(&[5, 6]))]);
    let archives: Vec<_> = seeds.iter().map(|members| npz(members)).collect();
    fuzz("a.npz", |mutator| {
        if mutator.below(2) == 0 {
            let mut file = mutator.pick(&archives);
            mutator.mutate(&mut file);
            return file;
        }
        // A member is changed before it is packed, or its checksum would end the reading.
        let mut members = mutator.pick(&seeds);
        let member = mutator.below(members.len());
        mutator.mutate_npy(&mut members[member].1);
        npz(&members)
    });
}
