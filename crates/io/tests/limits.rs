//! Reading and writing on a machine that runs out of memory, disk or time.

#![cfg(target_os = "linux")]

use backsolve_core::Mat;
use backsolve_io::{Output, read_stored};
use flate2::{Compression, write::GzEncoder, write::ZlibEncoder};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{self, Command};
use std::{env, fs};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

/// What [`limited`] runs in a process of its own.
#[test]
fn child() {
    let failure = if let Some(path) = env::var_os("READ") {
        read_stored(path.as_ref()).unwrap_err()
    } else if let Some(path) = env::var_os("WRITE") {
        let matrix = Mat::from_fn(300, 300, |i, j| ((i * 300 + j) as f64).sqrt()).unwrap();
        Output::new(path.as_ref()).unwrap().write(matrix.view(), false).unwrap_err()
    } else {
        return;
    };
    println!("{failure} (exhaustion: {})", failure.is_exhaustion());
}

fn limited(limits: &str, action: &str, path: &Path) -> process::Output {
    let script = format!("ulimit -c 0; ulimit -t 20; {limits}; exec \"$0\" --exact child --nocapture");
    Command::new("sh")
        .args(["-c", &script])
        .arg(env::current_exe().unwrap())
        .env(action, path)
        .output()
        .unwrap()
}

#[track_caller]
fn assert_fails_cleanly(run: &process::Output, expected: &str) {
    let said = String::from_utf8_lossy(&run.stdout);
    assert!(run.status.success() && run.stderr.is_empty() && said.contains(expected), "{run:?}");
}

#[test]
fn a_full_disk_or_a_fatal_signal_leaves_the_old_file_and_nothing_else() {
    for name in ["x.mtx", "x.mtx.gz", "x.csv", "x.npy", "x.npz"] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        fs::write(&path, "old").unwrap();
        for blocks in [0, 100] {
            let run = limited(&format!("trap '' XFSZ; ulimit -f {blocks}"), "WRITE", &path);
            assert_fails_cleanly(&run, "exhaustion: true");
        }
        // Unless it is ignored, the limit kills the writer halfway, as Ctrl-C would.
        assert!(limited("ulimit -f 100", "WRITE", &path).status.signal().is_some());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

fn assert_refused_in_half_a_gigabyte(name: &str, contents: &[u8], expected: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, contents).unwrap();
    assert_fails_cleanly(&limited("ulimit -v 500000", "READ", &path), expected);
}

fn gzip(text: &str) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    gzip.write_all(text.as_bytes()).unwrap();
    gzip.finish().unwrap()
}

/// A Matrix Market array of this `size`, with so many `millions` of one `line`.
fn gzipped_array(size: &str, line: &str, millions: usize) -> Vec<u8> {
    let head = gzip(&format!("%%MatrixMarket matrix array real general\n{size}\n"));
    [head, gzip(&line.repeat(1_000_000)).repeat(millions)].concat()
}

#[test]
fn gzip_is_held_to_its_header_and_to_the_memory() {
    let refused = |file: Vec<u8>, expected| assert_refused_in_half_a_gigabyte("a.mtx.gz", &file, expected);
    refused(gzipped_array("100000 100000", "0\n", 100), "cannot unpack to");
    refused(gzipped_array("10000 10000", "0\n", 100), "exhaustion: true");
}

#[test]
fn numbers_may_unpack_to_any_multiple_of_their_size() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mtx.gz");
    let file = gzipped_array("4000 5000", "1.0000000000000000000000000000\n", 20);
    assert!(20_000_000 * 31 > (256 << 20) + 200 * file.len());
    fs::write(&path, file).unwrap();
    let a = backsolve_io::read(&path).unwrap().matrix.cast::<f64>().unwrap();
    assert!(a.rows() == 4000 && a.as_slice().iter().all(|&entry| entry == 1.0));
}

/// The data is never looked at, so only its packed size need be real.
#[test]
fn a_variable_larger_than_memory_is_not_unpacked() {
    let (packed, unpacked) = (vec![0; 4 << 20], 3_200_000_000u32);
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::none());
    zlib.write_all(&words(&[14, unpacked, 6, 8, 6, 0, 5, 8, 20000, 20000, 0x10001, 'A'.into()])).unwrap();
    zlib.write_all(&packed).unwrap();
    let zlib = zlib.finish().unwrap();
    let mat = [format!("{:124}\x00\x01IM", "MATLAB").into(), words(&[15, zlib.len() as u32]), zlib].concat();
    assert_refused_in_half_a_gigabyte("a.mat", &mat, "unpacks to 3200000000 bytes, past the limit");

    let mut zip = ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("A.npy", SimpleFileOptions::default().compression_method(CompressionMethod::Stored))
        .unwrap();
    let header = b"{'descr': '<f8', 'fortran_order': False, 'shape': (20000, 20000)}";
    zip.write_all(&[b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header, &packed].concat()).unwrap();
    let mut npz = zip.finish().unwrap().into_inner();
    let size = npz.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
    npz[size..size + 4].copy_from_slice(&unpacked.to_le_bytes());
    assert_refused_in_half_a_gigabyte("a.npz", &npz, "unpacks to 3200000000 bytes, past the limit");
}
