//! Coordinate files, iterations and NAS CG, as a user runs them.

mod common;

use common::{Folder, load};
use std::fs;

impl Folder {
    /// A folder in which a.mtx holds one triangle of diffusion on a square.
    fn with_grid(side: usize) -> Self {
        let mut lines = Vec::new();
        for i in 1..=side * side {
            lines.push(format!("{i} {i} 4"));
            lines.extend((i % side != 0).then(|| format!("{} {i} -1", i + 1)));
            lines.extend((i > side).then(|| format!("{i} {} -1", i - side)));
        }
        let folder = Folder::new();
        let body = format!("{0} {0} {1}\n{2}", side * side, lines.len(), lines.join("\n"));
        folder.write("a.mtx", "coordinate real symmetric", &body);
        folder
    }

    fn write(&self, name: &str, kind: &str, body: &str) {
        fs::write(self.path(name), format!("%%MatrixMarket matrix {kind}\n{body}")).unwrap();
    }

    #[track_caller]
    fn assert_ones(&self, name: &str) {
        assert!(load(&self.path(name)).as_slice().iter().all(|x| (x - 1.0).norm() < 1e-7));
    }

    #[track_caller]
    fn assert_refuses(&self, words: &str, status: &str, expected: &str) {
        let report = self.report(words);
        assert_eq!(report["status"], status, "{report}");
        assert!(report["message"].as_str().unwrap().contains(expected), "{report}");
    }
}

#[test]
fn a_matrix_too_large_to_be_dense_is_solved_and_described() {
    let (folder, nonzeros) = (Folder::with_grid(400), 5 * 400 * 400 - 4 * 400);
    let report = folder.report("solve a.mtx -o x.npy");
    let info = folder.command("info a.mtx --json").output().unwrap().stdout;
    let info: serde_json::Value = serde_json::from_slice(&info).unwrap();
    for key in ["nonzeros", "structure", "method"] {
        assert_eq!(report[key], info[key]);
    }
    assert_eq!((&report["nonzeros"], &report["structure"]), (&nonzeros.into(), &"sparse".into()));
    folder.assert_ones("x.npy");
}

#[test]
fn duplicates_are_summed_and_zeros_are_not_counted() {
    let folder = Folder::new();
    folder.write("a.mtx", "coordinate real general", "2 2 5\n2 2 1\n1 1 1\n1 2 0\n1 1 2\n2 1 1");
    folder.write("b.mtx", "array complex general", "2 1\n3 0\n2 0");
    for command in ["solve", "lstsq"] {
        let report = folder.report(&format!("{command} a.mtx b.mtx -o x.npy"));
        assert_eq!((&report["nonzeros"], &report["scalar"]), (&3.into(), &"c64".into()));
        folder.assert_ones("x.npy");
    }
}

#[test]
fn an_iteration_reports_its_preconditioner_and_residual() {
    let (folder, words) = (Folder::with_grid(20), "solve a.mtx --method cg --preconditioner ic --tol 1e-6");
    let report = folder.report(words);
    assert_eq!([&report["method"], &report["preconditioner"]], ["cg", "ic"]);
    assert!(report["residual"].as_f64().unwrap() <= 1e-6);
    let for_people = String::from_utf8(folder.command(words).output().unwrap().stderr).unwrap();
    assert!(["non-zeros", "preconditioner", "residual"].iter().all(|label| for_people.contains(label)));
    let direct = folder.report("solve a.mtx --method lu");
    assert!(direct["preconditioner"].is_null() && direct["residual"].is_null());
}

#[test]
fn a_failed_iteration_writes_no_x_but_leaves_an_iterate_to_go_on_from() {
    let folder = Folder::with_grid(20);
    let report = folder
        .report("solve a.mtx -o x.npy --method gmres --restart 4 --max-iterations 6 --best-iterate best.npy");
    assert_eq!([&report["status"], &report["method"]], ["not_converged", "gmres"]);
    assert_eq!((&report["iterations"], &report["reason"]), (&6.into(), &"iteration_cap".into()));
    assert!(
        report["residual"].is_f64() && report["backward_error"].is_f64() && report["abandoned"].is_array()
    );
    assert!(!folder.path("x.npy").exists());

    folder.report("solve a.mtx -o x.npy --method cg --guess best.npy --best-iterate unused.npy");
    folder.assert_ones("x.npy");
    assert!(!folder.path("unused.npy").exists());
    assert_eq!(folder.report("solve a.mtx --method cg --guess x.npy")["iterations"], 0);
}

#[test]
fn factors_over_the_memory_limit_are_refused() {
    let folder = Folder::with_grid(50);
    folder.assert_refuses("solve a.mtx --method lu --memory-limit 10kB", "unavailable", "memory limit");
    assert_eq!(folder.report("solve a.mtx --memory-limit 10kB")["method"], "cg");
    assert_eq!(folder.report("solve a.mtx --method lu --memory-limit 1.5GiB")["status"], "solved");
}

#[test]
fn bad_input_is_named_as_in_its_file() {
    let folder = Folder::with_grid(2);
    folder.write("nan.mtx", "coordinate real general", "4 4 2\n1 1 1\n3 2 nan");
    folder.write("x.mtx", "array real general", "4 1\n1\ninf\n1\n1");
    folder.write("complex.mtx", "coordinate complex general", "4 1 0");
    for (words, expected) in [
        ("solve nan.mtx", "nan.mtx: the entry in row 3, column 2"),
        ("lstsq nan.mtx", "nan.mtx: the entry in row 3, column 2"),
        ("solve a.mtx --guess x.mtx", "x.mtx: the entry in row 2, column 1"),
        ("solve a.mtx --guess a.mtx", "the first guess is 4×4"),
        ("solve a.mtx --guess complex.mtx", "the first guess is complex"),
        ("solve missing.mtx --best-iterate x.xlsx", "x.xlsx"),
        ("solve a.mtx --memory-limit lots", "--memory-limit"),
        ("solve a.mtx --restart 0", "--restart"),
        ("solve a.mtx --preconditioner magic", "jacobi"),
        ("solve a.mtx --preconditioner ilu --method lu", "takes no preconditioner"),
    ] {
        folder.assert_refuses(words, "invalid_input", expected);
    }
}

#[test]
fn a_vast_size_with_few_entries_is_refused() {
    let folder = Folder::new();
    for (name, body) in [
        ("square.mtx", "2000000000 2000000000 1\n1 1 1"),
        ("tall.mtx", "4000000000 1 1\n1 1 1"),
        ("wide.mtx", "1 2000000000 1\n1 1 1"),
    ] {
        folder.write(name, "coordinate real general", body);
        folder.assert_refuses(&format!("lstsq {name}"), "unavailable", "are empty");
        folder.assert_refuses(&format!("info {name}"), "unavailable", "are empty");
    }
    folder.assert_refuses("solve square.mtx", "singular", "are empty");
    folder.assert_refuses("solve tall.mtx", "invalid_input", "square");
}

#[test]
fn nas_cg_verifies() {
    let folder = Folder::new();
    let report = folder.report("bench nas-cg --class s --threads 2");
    assert_eq!((&report["verified"], &report["class"]), (&true.into(), &"S".into()));
    let [zeta, mops, seconds] = ["zeta", "mops", "seconds"].map(|key| report[key].as_f64().unwrap());
    assert!((zeta - 8.5971775078648).abs() < 1e-9 && (mops * seconds - 66.654).abs() < 1e-6, "{report}");
    folder.command("bench nas-cg --class S").assert().success().stdout("");

    folder.assert_refuses("bench nas-cg --class S --device cuda", "unavailable", "cuda");
    for words in ["nas-cg", "nas-cg --class Z", "nas-cg --class S -n 9", "cell --class S"] {
        folder.assert_refuses(&format!("bench {words}"), "invalid_input", "--class");
    }
}
