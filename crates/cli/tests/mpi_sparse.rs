//! Sparse systems in real jobs under Open MPI's `mpirun`.

#![cfg(all(feature = "mpi", target_os = "linux"))]

mod common;
mod jobs;

use backsolve::c64;
use common::{Folder, load};
use jobs::{assert_near, assert_refused, job, market, solved};
use serde_json::Value;

const SCHEMES: [&str; 5] = ["rows", "columns", "grid", "halo", "push"];
const ORDER: usize = 200;

fn coordinates(folder: &Folder, name: &str, kind: &str, order: usize, entries: &[String]) {
    market(
        folder,
        name,
        &format!("coordinate {kind};{order} {order} {};{}", entries.len(), entries.join(";")),
    );
}

/// The lower triangle of a positive definite matrix: a chain with links to far rows.
fn chain() -> Vec<String> {
    let links =
        (2..=ORDER).flat_map(|i| [format!("{i} {} -1", i - 1), format!("{i} {} -0.5", i.div_ceil(3))]);
    (1..=ORDER).map(|i| format!("{i} {i} 5")).chain(links).collect()
}

fn each_rank(report: &Value, list: &str, key: &str) -> Vec<u64> {
    report[list].as_array().unwrap().iter().map(|rank| rank[key].as_u64().unwrap()).collect()
}

fn assert_all_ones(folder: &Folder) {
    assert_near(&load(&folder.path("x.npy")), |_, _| 1.0.into());
}

#[test]
fn nas_cg_verifies_under_every_scheme() {
    let folder = Folder::new();
    for (scheme, counts) in SCHEMES.into_iter().zip([[1, 5], [2, 7], [4, 6], [3, 8], [1, 4]]) {
        for ranks in counts {
            let report = solved(&folder, ranks, &format!("bench nas-cg --class S --exchange {scheme}"));
            assert_eq!((&report["verified"], &report["exchange"]), (&true.into(), &scheme.into()));
            assert!(!each_rank(&report, "ranks", "peak_bytes").contains(&0));
        }
    }
}

#[test]
fn a_file_gives_the_answer_of_one_process_under_every_scheme() {
    let folder = Folder::new();
    coordinates(&folder, "a.mtx", "real symmetric", ORDER, &chain());
    market(&folder, "b.mtx", &format!("coordinate complex general;{ORDER} 2 3;1 1 1 2;150 1 3 0;77 2 0 -1"));
    let whole = folder.report("solve a.mtx b.mtx -o alone.npy");
    let alone = load(&folder.path("alone.npy"));
    for (scheme, method) in SCHEMES.into_iter().zip(["cg", "minres", "gmres --restart 9", "bicgstab", "cg"]) {
        let report =
            solved(&folder, 4, &format!("solve a.mtx b.mtx -o x.npy --method {method} --exchange {scheme}"));
        assert_eq!((&report["exchange"], &report["nonzeros"]), (&scheme.into(), &whole["nonzeros"]));
        assert_eq!(each_rank(&report, "ranks", "rows").iter().sum::<u64>(), ORDER as u64);
        let even = whole["nonzeros"].as_u64().unwrap() / 4;
        assert!(each_rank(&report, "ranks", "nonzeros").iter().all(|own| own.abs_diff(even) < even / 4));
        assert_near(&load(&folder.path("x.npy")), |i, j| alone[(i, j)]);
    }
    assert_eq!(solved(&folder, 3, "solve a.mtx -o x.npy --method cholesky")["exchange"], Value::Null);
    assert_all_ones(&folder);
    let (status, out, err) = job(&folder, 2, "solve a.mtx --preconditioner ic --tol 1e-6 --exchange halo");
    assert_eq!(
        (status, out.lines().count(), err.matches("non-zeros, compute").count()),
        (0, ORDER + 2, 2),
        "{err}"
    );
}

#[test]
fn ranks_with_no_rows_and_one_full_row_work() {
    let folder = Folder::new();
    market(&folder, "tiny.mtx", "coordinate real general;2 2 3;1 1 4;2 2 4;1 2 1");
    let arrow = (1..=40).flat_map(|j| [format!("{j} {j} 50"), format!("17 {j} 1")]);
    coordinates(&folder, "arrow.mtx", "real general", 40, &arrow.collect::<Vec<_>>());
    for scheme in SCHEMES {
        for name in ["tiny", "arrow"] {
            solved(&folder, 4, &format!("solve {name}.mtx -o x.npy --method gmres --exchange {scheme}"));
            assert_all_ones(&folder);
        }
    }
}

#[test]
fn empty_rows_give_one_status() {
    let folder = Folder::new();
    market(&folder, "a.mtx", "coordinate real general;6 6 3;1 1 2;2 2 2;4 4 2");
    market(&folder, "b.mtx", "array real general;6 1;1;1;1;1;1;1");
    assert_refused(&folder, "solve a.mtx b.mtx -o x.mtx", 1, "singular");
    for scheme in SCHEMES {
        assert_refused(
            &folder,
            &format!("solve a.mtx b.mtx -o x.mtx --method gmres --exchange {scheme}"),
            1,
            "",
        );
    }
}

#[test]
fn bad_input_on_one_rank_gives_one_message() {
    let folder = Folder::new();
    let with = |last: &str| [chain(), vec![last.into()]].concat();
    for (name, last) in [("a0", "9 9 1"), ("a1", "9 9 1"), ("a2", "9 9 one"), ("nan", "190 190 nan")] {
        coordinates(&folder, &format!("{name}.mtx"), "real symmetric", ORDER, &with(last));
    }
    market(&folder, "other.mtx", &format!("coordinate real general;{ORDER} {ORDER} 1;1 1 1"));
    market(&folder, "inf.mtx", &format!("coordinate real general;{ORDER} 1 1;180 1 inf"));
    market(&folder, "short.mtx", "array real general;1 1;1");
    for (words, saying) in [
        ("a$R.mtx", "rank 2: a2.mtx: line"),
        ("nan.mtx", "nan.mtx: the entry in row 190, column 190"),
        ("a0.mtx inf.mtx", "inf.mtx: the entry in row 180, column 1"),
        ("a0.mtx --guess inf.mtx", "inf.mtx: the entry in row 180, column 1"),
        ("a0.mtx --guess short.mtx", "first guess"),
        ("$([ $R = 1 ] && echo other.mtx || echo a0.mtx)", "same A"),
        ("$([ $R = 1 ] && echo short.mtx || echo a0.mtx)", "same A"),
        ("a0.mtx $([ $R = 1 ] && echo --exchange rows)", "same on all ranks"),
    ] {
        assert_refused(&folder, &format!("solve {words} -o x.mtx --method cg"), 2, saying);
    }
}

#[test]
fn a_failed_iteration_leaves_an_iterate_to_go_on_from() {
    let folder = Folder::new();
    coordinates(&folder, "a.mtx", "real symmetric", ORDER, &chain());
    let words = "solve a.mtx --method cg --preconditioner none";
    let short = format!("{words} -o x.mtx --max-iterations 12 --best-iterate best.npy --exchange push");
    assert_refused(&folder, &short, 1, "did not converge in 12 iterations");
    let best = load(&folder.path("best.npy"));
    assert!(best.rows() == ORDER && best.col(0).iter().all(|x| (x - c64::from(1.0)).norm_sqr() < 1e-3));
    let iterations = |more| solved(&folder, 2, &format!("{words} -o x.npy {more}"))["iterations"].as_u64();
    assert!(iterations("") > iterations("--guess best.npy"));
    assert_all_ones(&folder);
}

#[test]
fn only_push_needs_windows() {
    let folder = Folder::new();
    coordinates(&folder, "a.mtx", "real symmetric", ORDER, &chain());
    let words = "OMPI_MCA_osc=^sm,rdma,pt2pt,ucx solve a.mtx --method cg";
    assert_refused(&folder, &format!("{words} -o x.mtx --exchange push"), 3, "--mca osc pt2pt");
    assert_ne!(solved(&folder, 3, words)["exchange"], "push");
    solved(&folder, 3, "OMPI_MCA_osc=pt2pt solve a.mtx -o x.npy --method cg --exchange push");
    assert_all_ones(&folder);
}

#[test]
fn a_product_sends_what_was_planned() {
    let folder = Folder::new();
    for (matrix, ranks) in [("-n 3001 --per-row 5", 6), ("-n 1000 --pattern stencil", 4)] {
        let plan = folder.command(&format!("plan product {matrix} --ranks {ranks} --json")).output().unwrap();
        let plan: Value = serde_json::from_slice(&plan.stdout).unwrap();
        for scheme in SCHEMES.into_iter().chain(["auto"]) {
            let report =
                solved(&folder, ranks, &format!("bench product {matrix} --repeats 3 --exchange {scheme}"));
            let used = if scheme == "auto" { plan["auto"].as_str().unwrap() } else { scheme };
            assert_eq!((&report["verified"], &report["exchange"]), (&true.into(), &used.into()));
            assert_eq!(report["nonzeros"], plan["nonzeros"]);
            for key in ["bytes", "messages"] {
                let (sent, planned) = (each_rank(&report, "traffic", key), &plan["schemes"][used]);
                assert_eq!(planned[key], sent.iter().sum::<u64>(), "{key} of {scheme}");
                assert_eq!(planned[format!("most_{key}")].as_u64(), sent.into_iter().max());
            }
        }
    }
}

#[test]
fn diffusion_is_solved_to_its_tolerance() {
    let report = solved(&Folder::new(), 3, "bench diffusion -n 27000 --tol 1e-8 --exchange halo");
    assert_eq!((&report["n"], &report["exchange"]), (&27000.into(), &"halo".into()));
    assert!(report["residual"].as_f64().unwrap() <= 1e-8);
}
