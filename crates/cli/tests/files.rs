//! From a user's own files to an answer that they can read.

mod common;

use common::{Folder, load};
use serde_json::{Value, json};
use std::fs;

const LABELLED: &str = "Loads\r\n;left;right\r\nfirst;4,0;1,5\r\nsecond;2,0;3,0\r\n";
const SPARSE: &str =
    "%%MatrixMarket matrix coordinate real general\n3 3 4\n1 1 0.1\n2 2 5e-324\n3 1 -7e300\n3 3 1\n";

fn with_files(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    files.iter().for_each(|(name, text)| fs::write(folder.path(name), text).unwrap());
    folder
}

/// (−1, 2.5, −1) of order `n`.
fn chain(n: usize) -> String {
    let entries: String = (2..=n).map(|i| format!("{i} {i} 2.5\n{i} {} -1\n", i - 1)).collect();
    format!("%%MatrixMarket matrix coordinate real symmetric\n{n} {n} {}\n1 1 2.5\n{entries}", 2 * n - 1)
}

#[test]
fn a_spreadsheet_is_solved_and_its_labels_are_named() {
    let folder = with_files(&[
        ("a.csv", LABELLED),
        ("b.csv", "7\n8\n"),
        ("row.csv", "7.0,8.0\n"),
        ("long.csv", "7,8,9\n"),
    ]);
    let report = folder.report("solve a.csv b.csv -o x.csv");
    assert_eq!(load(&folder.path("x.csv")).as_slice(), [1.0.into(), 2.0.into()]);
    assert!(report["notes"].to_string().contains("labels") && report["why"].is_string(), "{report}");
    folder.report("solve a.csv row.csv -o y.csv");
    assert_eq!(load(&folder.path("y.csv")).as_slice(), [1.0.into(), 2.0.into()]);
    for words in ["solve a.csv b.csv -o ./a.csv", "convert a.csv a.csv"] {
        folder.command(words).assert().code(2);
        assert_eq!(fs::read_to_string(folder.path("a.csv")).unwrap(), LABELLED);
    }
    let report = folder.report("solve a.csv long.csv");
    assert!(
        report["advice"].as_str().unwrap().contains("column") && report["notes"][0].is_string(),
        "{report}"
    );
}

#[test]
fn integers_from_pandas_are_settled_by_their_shapes_or_refused() {
    let folder = with_files(&[
        ("a.csv", "0,1\n4,1\n2,3\n"),
        ("b.csv", "0\n6\n8\n"),
        ("bare.csv", "0\n10\n"),
        ("wide.csv", "0,1,2\n4,1,1\n2,3,7\n"),
    ]);
    for (b, x) in [("b.csv", [1.0, 2.0]), ("bare.csv", [-1.0, 4.0])] {
        folder.report(&format!("solve a.csv {b} -o x.npy"));
        assert_eq!(load(&folder.path("x.npy")).as_slice(), x.map(Into::into));
    }
    for words in ["lstsq wide.csv b.csv", "convert b.csv b.npy"] {
        assert!(folder.report(words)["message"].as_str().unwrap().contains("pandas"), "{words}");
    }
}

#[test]
fn a_matrix_with_nan_is_described() {
    let sparse = "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 4\n2 1 nan\n2 2 inf\n";
    let folder = with_files(&[("a.csv", "4.0,0.0\nnan,inf\n"), ("a.mtx", sparse)]);
    for name in ["a.csv", "a.mtx"] {
        let output = |words| folder.command(&format!("info {name} {words}")).unwrap().stdout;
        let report: Value = serde_json::from_slice(&output("--json --plot p.svg")).unwrap();
        assert_eq!(report["not_finite"], json!({ "count": 2, "row": 2, "col": 1 }));
        assert!(report["nonzeros"] == 3 && report["lower_bandwidth"] == 1 && report["method"].is_null());
        assert!(String::from_utf8(output("")).unwrap().contains("row 2, column 1, and 1 more"));
    }
}

#[test]
fn a_singular_matrix_is_drawn() {
    let folder = with_files(&[("a.csv", "1.0,2.0\n2.0,4.0\n")]);
    assert_eq!(folder.report("solve a.csv --plot p.svg")["status"], "singular");
    let svg = fs::read_to_string(folder.path("p.svg")).unwrap();
    assert!(svg.contains("a.csv: singular") && svg.contains("Magnitudes"));
}

/// The process is held while it prints X, by when it has done all that could start a thread.
#[cfg(target_os = "linux")]
#[test]
fn the_threads_that_were_asked_for_read_and_write() {
    use std::io::Read;
    use std::process::{Command, Stdio};
    let folder = with_files(&[("a.mtx", &chain(200_000))]);
    let mut child = Command::new(env!("CARGO_BIN_EXE_backsolve"))
        .args(["solve", "--threads", "1"])
        .arg(folder.path("a.mtx"))
        .env("BACKSOLVE_NUM_THREADS", "4")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut vec![0; 400_000]).unwrap();
    assert_eq!(fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().count(), 1);
    assert!(child.wait_with_output().unwrap().status.success());
}

#[test]
fn every_format_carries_every_bit() {
    let folder = with_files(&[("a.mtx", SPARSE)]);
    let names = ["a.mtx", "b.npz", "c.mtx.gz", "d.csv", "e.npy", "f.tsv", "g.npz", "h.mtx"];
    for pair in names.windows(2) {
        folder.command(&format!("convert {} {}", pair[0], pair[1])).assert().success();
        let [given, written] = [names[0], pair[1]].map(|name| load(&folder.path(name)));
        assert!((0..9).all(|k| given[(k / 3, k % 3)] == written[(k / 3, k % 3)]), "{}", pair[1]);
    }
    folder.command("convert a.mtx a.mat").assert().code(2);
}

#[test]
fn a_stored_right_hand_side_is_used_unless_one_is_given() {
    let lines = [
        format!("{:80}", "Two springs"),
        format!("{:14}{:14}{:14}{:14}{:14}", 4, 1, 1, 1, 1),
        format!("{:14}{:14}{:14}{:14}{:14}", "RUA", 2, 2, 2, 0),
        format!("{:16}{:16}{:20}{:20}", "(3I2)", "(2I2)", "(2F5.1)", "(2F5.1)"),
        format!("{:14}{:14}{:14}", "F", 1, 0),
        " 1 2 3\n 1 2\n  2.0  4.0\n  6.0  2.0\n".into(),
    ];
    let folder = with_files(&[("a.rua", &lines.join("\n")), ("b.csv", "2\n4\n")]);
    for (words, source, x) in [("", "stored in a.rua", [3.0, 0.5]), ("b.csv", "b.csv", [1.0, 1.0])] {
        assert_eq!(folder.report(&format!("solve a.rua {words} -o x.npy"))["b"], source);
        assert_eq!(load(&folder.path("x.npy")).as_slice(), x.map(Into::into));
    }
}

#[test]
fn the_digits_to_trust_are_right_and_not_far_short() {
    // Integers, so that A·1 is exact: the Hilbert matrix of order 8, times the least common multiple of 1 to 15.
    let row = |i: u32| (1..=8).map(|j| (360_360 / (i + j - 1)).to_string()).collect::<Vec<_>>().join(",");
    let folder = with_files(&[("a.csv", &(1..=8).map(row).collect::<Vec<_>>().join("\n"))]);
    let digits = folder.report("solve a.csv -o x.npy")["digits"].as_i64().unwrap() as i32;
    let error = load(&folder.path("x.npy")).as_slice().iter().map(|x| (x - 1.0).norm()).fold(0.0, f64::max);
    assert!((4..=6).contains(&digits) && error <= 10f64.powi(-digits), "{digits}, {error}");
}

#[test]
fn pictures_keep_names_as_text_and_stay_small() {
    let name = "<script>&\u{1}.mtx";
    let folder = with_files(&[
        (name, &chain(20_000)),
        ("empty.mtx", "%%MatrixMarket matrix array real general\n0 0\n"),
    ]);
    for (words, status, label) in [
        ("info", 0, "59998 non-zeros"),
        ("solve --json", 0, "backward error"),
        ("solve --json --method cg", 0, "relative residual"),
        ("solve --method cg --max-iterations 3", 1, "relative residual"),
    ] {
        folder.command(&format!("{words} {name} --plot p.svg")).assert().code(status);
        let svg = fs::read_to_string(folder.path("p.svg")).unwrap();
        assert!(
            svg.contains("&lt;script&gt;&amp;\u{FFFD}.mtx") && svg.contains(label) && svg.len() < 200_000,
            "{words}"
        );
        fs::remove_file(folder.path("p.svg")).unwrap();
    }
    ["info", "solve"].into_iter().for_each(|command| {
        drop(folder.command(&format!("{command} empty.mtx --plot p.svg")).assert().success())
    });
    folder.command("solve empty.mtx --plot p.png").assert().code(2);
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Folder::new().command(&format!("completions {shell}")).output().unwrap().stdout;
        assert!(String::from_utf8(script).unwrap().contains("allow-ill-conditioned"), "{shell}");
    }
}
