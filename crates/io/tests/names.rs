//! Files that are known by their names, and not read.

use std::path::Path;

#[test]
fn each_is_refused_with_the_way_to_convert_it() {
    for (name, expected) in [
        ("west0479.tar.gz", "tar xf"),
        ("west0479.TGZ", "tar xf"),
        ("a.mtx.bz2", "bunzip2"),
        ("a.rua.Z", "uncompress"),
        ("a.mat.gz", "gunzip"),
        ("a.xlsx", "as CSV"),
        ("a.pkl", "numpy.save"),
        ("a.h5", "h5py"),
        ("a.mtx:A", "unknown format"),
        ("matrix", "unknown format"),
    ] {
        let message = backsolve_io::read(Path::new(name)).unwrap_err().to_string();
        assert!(message.starts_with(name) && message.contains(expected), "{message}");
    }
}
