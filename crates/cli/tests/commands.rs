//! The commands, as a user runs them.

mod common;

use backsolve::{Mat, Method, Scalar, c32, c64};
use backsolve_io::Output;
use common::{Folder, load};
use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

impl Folder {
    /// A folder in which a.mtx holds the matrix with these rows.
    fn with_a<const N: usize>(rows: &[[f64; N]]) -> Self {
        let folder = Folder::new();
        folder.save("a.mtx", rows);
        folder
    }

    /// Saves a matrix; a single column goes into `.npy` as a vector.
    fn save<T: Scalar, const N: usize>(&self, name: &str, rows: &[[T; N]]) {
        let matrix = Mat::from_fn(rows.len(), N, |i, j| rows[i][j]).unwrap();
        Output::new(&self.path(name)).unwrap().write(matrix.view(), true).unwrap();
    }

    fn save_coordinates(&self, name: &str, symmetry: &str, body: &str) {
        fs::write(self.path(name), format!("%%MatrixMarket matrix coordinate real {symmetry}\n{body}"))
            .unwrap();
    }

    #[track_caller]
    fn assert_holds(&self, name: &str, by_columns: &[f64], tolerance: f64) {
        let x = load(&self.path(name));
        assert_eq!(x.as_slice().len(), by_columns.len());
        assert!(x.as_slice().iter().zip(by_columns).all(|(x, y)| (x - y).norm() <= tolerance), "{x:?}");
    }

    /// Also checks that an existing output file is left as it was.
    #[track_caller]
    fn assert_fails(&self, words: &str, status: &str, expected: &str) -> Value {
        fs::write(self.path("old.mtx"), "old").unwrap();
        let report = self.report(&format!("solve {words} -o old.mtx"));
        assert_eq!(report["status"], status, "{report}");
        assert!(report["message"].as_str().unwrap().contains(expected), "{report}");
        assert_eq!(fs::read(self.path("old.mtx")).unwrap(), b"old");
        report
    }
}

const GOOD: [[f64; 2]; 2] = [[2.0, 1.0], [1.0, 3.0]];

#[test]
fn the_example_prints_x_and_reports_on_standard_error() {
    let folder = Folder::new();
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let run = folder.command("solve heat.mtx heat_b.mtx").current_dir(examples).assert().success();
    fs::write(folder.path("x.mtx"), &run.get_output().stdout).unwrap();
    folder.assert_holds("x.mtx", &[80.0, 60.0, 40.0].repeat(3), 1e-12);
    let report = String::from_utf8_lossy(&run.get_output().stderr);
    for expected in ["9 × 9, heat.mtx", "cholesky", "backward error", "rcond", "time"] {
        assert!(report.contains(expected), "{report}");
    }
}

#[test]
fn every_method_solves_for_ones_when_there_is_no_b() {
    let folder = Folder::with_a(&[[4.0, 0.0], [0.0, 3.0]]);
    for &method in Method::ALL.iter().filter(|method| !matches!(method, Method::Svd | Method::Lsmr)) {
        let report = folder.report(&format!("solve a.mtx -o x.mtx.gz --method {method} --threads 1"));
        assert_eq!(report["b"], "A*(1,...,1)");
        assert!(method == Method::Auto || report["method"] == method.name(), "{report}");
        folder.assert_holds("x.mtx.gz", &[1.0, 1.0], 1e-15);
    }
}

#[test]
fn lstsq_gives_the_answer_of_least_norm_and_the_rank() {
    let folder = Folder::with_a(&[[1.0, 1.0], [2.0, 2.0], [3.0, 3.0], [4.0, 4.0]]);
    folder.save("b.npy", &[[2.0], [4.0], [6.0], [8.0]]);
    let report = folder.report("lstsq a.mtx b.npy -o x.npy");
    assert_eq!(["rank", "m", "n"].map(|key| report[key].as_u64()), [1, 4, 2].map(Some));
    assert_eq!(report["method"], "svd");
    folder.assert_holds("x.npy", &[1.0, 1.0], 1e-14);

    let for_people = folder.command("lstsq a.mtx b.npy").output().unwrap();
    assert!(String::from_utf8_lossy(&for_people.stderr).contains("1 of 2"));
    assert!(String::from_utf8_lossy(&for_people.stdout).contains("\n2 1\n"));
}

#[test]
fn lstsq_explains_bad_input() {
    let folder = Folder::with_a(&[[1.0, 2.0, 3.0], [2.0, 4.0, 6.0]]);
    folder.save("nan.npy", &[[1.0], [f64::NAN]]);
    folder.save("long.npy", &[[1.0], [2.0], [3.0]]);
    for (words, message) in [
        ("nan.npy", "nan.npy: the entry in row 2, column 1"),
        ("long.npy", "A has 2 rows, but B has 3"),
        ("--method qr", "the rank is 1"),
        ("--method lu", "qr or svd"),
    ] {
        let report = folder.report(&format!("lstsq a.mtx {words}"));
        assert_eq!(report["status"], "invalid_input");
        assert!(report["message"].as_str().unwrap().contains(message), "{report}");
    }
}

#[test]
fn x_has_the_shape_of_b() {
    let folder = Folder::with_a(&[[2.0, 1.0], [0.0, 4.0]]);
    folder.save("two.npy", &[[3.0, 4.0], [4.0, 8.0]]);
    folder.command("solve a.mtx two.npy -o x.npy").assert().success().stdout("");
    folder.assert_holds("x.npy", &[1.0, 1.0, 1.0, 2.0], 0.0);
    for (b, is_vector) in [("b.npy", true), ("b.mtx", false)] {
        folder.save(b, &[[3.0], [4.0]]);
        folder.report(&format!("solve a.mtx {b} -o x.npy"));
        assert_eq!(backsolve_io::read(&folder.path("x.npy")).unwrap().is_vector, is_vector);
    }
    folder.save::<f64, 0>("empty.mtx", &[]);
    assert_eq!(folder.report("solve empty.mtx")["n"], 0);
}

#[test]
fn types_promote_as_in_numpy() {
    let folder = Folder::new();
    folder.save("f32.npy", &[[2f32]]);
    folder.save("f64.npy", &[[2f64]]);
    folder.save("c32.npy", &[[c32::new(2.0, 0.0)]]);
    folder.save("c64.npy", &[[c64::new(2.0, 0.0)]]);
    for [a, b, x] in
        [["f32"; 3], ["f32", "f64", "f64"], ["f32", "c32", "c32"], ["c32", "f64", "c64"], ["c64"; 3]]
    {
        assert_eq!(folder.report(&format!("solve {a}.npy {b}.npy -o x.npy"))["scalar"], x);
        folder.assert_holds("x.npy", &[1.0], 1e-6);
    }
}

#[test]
fn the_report_says_what_was_abandoned() {
    let report = Folder::with_a(&[[1.0, 3.0], [3.0, 2.0]]).report("solve a.mtx");
    assert_eq!([&report["status"], &report["abandoned"][0]["method"]], ["solved", "cholesky"]);
}

#[test]
fn singular_and_ill_conditioned_matrices_are_refused() {
    let report = Folder::with_a(&[[2.0, 4.0], [1.0, 2.0]]).assert_fails("a.mtx", "singular", "singular");
    assert_eq!(report["rcond"], 0.0);
    let folder = Folder::with_a(&[[1.0, 1.0], [1.0, 1.0 + f64::EPSILON]]);
    folder.assert_fails("a.mtx", "singular", "--allow-ill-conditioned");
    assert_eq!(folder.report("solve a.mtx --allow-ill-conditioned")["status"], "solved");
}

#[test]
fn an_entry_that_is_not_finite_is_named_as_in_its_file() {
    let folder = Folder::with_a(&GOOD);
    folder.save("nan.mtx", &[[1.0, f64::NAN], [0.0, 1.0]]);
    folder.save("huge.mtx", &[[1.0, 0.0], [f64::MAX, f64::MAX]]);
    for words in ["nan.mtx", "nan.mtx a.mtx", "a.mtx nan.mtx"] {
        folder.assert_fails(words, "invalid_input", "nan.mtx: the entry in row 1, column 2");
    }
    folder.assert_fails("huge.mtx", "invalid_input", "A*(1,...,1): the entry in row 2");
}

#[test]
fn bad_files_and_shapes_are_invalid_input() {
    let folder = Folder::with_a(&GOOD);
    folder.save("tall.mtx", &[[1.0], [2.0], [3.0]]);
    folder.save_coordinates("short.mtx", "general", "2 2 5\n1 1 1\n");
    folder.assert_fails("missing.mtx", "invalid_input", "missing.mtx");
    folder.assert_fails("a.mtx short.mtx", "invalid_input", "short.mtx: line 3");
    folder.assert_fails("tall.mtx", "invalid_input", "square");
    folder.assert_fails("a.mtx tall.mtx", "invalid_input", "rows");
}

#[test]
fn a_file_that_contradicts_its_symmetry_is_never_solved_silently() {
    let folder = Folder::new();
    folder.save_coordinates("both.mtx", "symmetric", "2 2 2\n2 1 5\n1 2 5\n");
    folder.assert_fails("both.mtx", "invalid_input", "(2, 1) and (1, 2) are both stored");
    folder.save_coordinates("skew.mtx", "skew-symmetric", "2 2 2\n2 1 5\n1 1 5\n");
    assert!(folder.report("solve skew.mtx")["warnings"][0].as_str().unwrap().starts_with("skew.mtx: line 4"));
}

#[test]
fn bad_usage_is_reported_as_json_too() {
    let folder = Folder::with_a(&GOOD);
    folder.assert_fails("a.mtx --method guess", "invalid_input", "cholesky");
    folder.assert_fails("a.mtx --threads 0", "invalid_input", "--threads");
    folder.assert_fails("a.mtx --tol -1", "invalid_input", "tol");
    assert_eq!(folder.report("bench lu")["status"], "invalid_input");
    folder.command("solve").assert().code(2).stdout("");
    folder.command("solve --help --json").assert().success();
}

#[test]
fn a_bad_output_is_found_before_the_input_is_read() {
    for output in ["x.xlsx", "nowhere/x.mtx"] {
        let report = Folder::new().report(&format!("solve missing.mtx -o {output}"));
        assert!(report["message"].as_str().unwrap().starts_with(output), "{report}");
    }
}

#[test]
fn what_the_machine_cannot_do_is_unavailable() {
    let folder = Folder::with_a(&GOOD);
    folder.save_coordinates("vast.mtx", "general", "9000000 9000000 1\n1 1 1\n");
    folder.assert_fails("a.mtx vast.mtx", "unavailable", "dense 9000000 × 9000000");
    folder.assert_fails("a.mtx --device cuda", "unavailable", "");
    assert_eq!(folder.report("bench lu -n 9000000000")["status"], "unavailable");
}

#[test]
fn closed_pipes_are_no_failure() {
    let folder = Folder::with_a(&GOOD);
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let mut command = Command::new(env!("CARGO_BIN_EXE_backsolve"));
    command.arg("solve").arg(folder.path("a.mtx")).stdout(closed()).stderr(closed());
    assert!(command.status().unwrap().success());
    assert!(command.arg("--json").status().unwrap().success());
}

#[test]
fn benchmarks_run_their_method_and_credit_its_operations() {
    for (name, thirds) in [("lu", 2.0), ("cholesky", 1.0), ("qr", 4.0)] {
        let report = Folder::new().report(&format!("bench {name} -n 100 --precision full"));
        assert_eq!([&report["method"], &report["precision"]], [name, "f64"]);
        let operations = report["gflops"].as_f64().unwrap() * report["seconds"].as_f64().unwrap() * 1e9;
        assert!((operations - (thirds / 3.0 * 1e6 + 1.5e4)).abs() < 1e-3, "{report}");
    }
}

#[test]
fn info_foretells_the_method() {
    let folder = Folder::new();
    let banner = "%%MatrixMarket matrix coordinate real";
    let cases = [
        ("symmetric\n3 3 5\n1 1 2\n2 2 2\n3 3 2\n2 1 -1\n3 2 -1", "tridiagonal", "tridiagonal"),
        ("general\n2 2 3\n1 1 2\n2 2 2\n1 2 5", "upper triangular", "triangular"),
        ("symmetric\n2 2 2\n2 1 3\n2 2 1", "symmetric", "ldlt"),
        ("general\n2 2 4\n1 1 3\n2 2 3\n1 2 1\n2 1 2", "diagonally dominant", "lu"),
    ];
    for (text, structure, method) in cases {
        std::fs::write(folder.path("a.mtx"), format!("{banner} {text}\n")).unwrap();
        let output = folder.command("info a.mtx --json").output().unwrap();
        let info: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        for report in [info, folder.report("solve a.mtx")] {
            assert_eq!((&report["structure"], &report["method"]), (&structure.into(), &method.into()));
        }
        let words = folder.command("info a.mtx").output().unwrap().stdout;
        assert!(String::from_utf8(words).unwrap().contains(structure));
    }
    assert_eq!(folder.report("solve a.mtx --method diagonal")["status"], "invalid_input");
    assert_eq!(folder.report("info missing.mtx")["status"], "invalid_input");
}

#[test]
fn the_cell_problems_are_solved_by_their_structure() {
    let report = Folder::new().report("bench cell");
    let methods: Vec<_> =
        report["problems"].as_array().unwrap().iter().map(|it| it["method"].as_str().unwrap()).collect();
    assert_eq!(
        methods,
        ["lu", "lu", "lu", "lu", "ldlt", "ldlt", "tridiagonal", "band_lu", "lu", "block_diagonal"]
    );
    assert_eq!(Folder::new().report("bench lu")["status"], "invalid_input");
}
