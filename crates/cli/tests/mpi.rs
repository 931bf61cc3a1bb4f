//! Real jobs under Open MPI's `mpirun`.

#![cfg(all(feature = "mpi", target_os = "linux"))]

#[expect(dead_code, reason = "mpirun starts the binary here")]
mod common;
mod jobs;

use backsolve::{Mat, Random, c64};
use backsolve_io::Output;
use common::{Folder, load};
use jobs::{assert_near, assert_refused, job, market, mpirun, solved};
use serde_json::Value;
use std::fs;

#[test]
fn files_give_the_answer_of_one_process() {
    let (folder, mut random) = (Folder::new(), Random::new(1));
    let a = Mat::<f64>::from_fn(70, 70, |_, _| random.uniform()).unwrap();
    let b = Mat::<c64>::from_fn(70, 3, |_, _| random.uniform()).unwrap();
    for name in ["a.npy", "a.mtx.gz"] {
        Output::new(&folder.path(name)).unwrap().write(a.view(), false).unwrap();
    }
    Output::new(&folder.path("b.mtx")).unwrap().write(b.view(), false).unwrap();
    folder.command("solve a.npy b.mtx -o alone.npy").assert().success();
    let alone = load(&folder.path("alone.npy"));

    let report = solved(&folder, 4, "solve a.npy b.mtx -o x.npy --grid 2x2 --block 8");
    assert_eq!((&report["grid"], &report["block"], &report["n"]), (&"2x2".into(), &8.into(), &70.into()));
    assert_near(&load(&folder.path("x.npy")), |i, j| alone[(i, j)]);
    for (ranks, options) in [(4, "--grid 2x2 --block 5"), (2, "--weights 2,1 --block 4 --method qr"), (1, "")]
    {
        solved(&folder, ranks, &format!("solve a.mtx.gz -o x.npy {options}"));
        assert_near(&load(&folder.path("x.npy")), |_, _| 1.0.into());
    }
}

#[test]
fn a_rank_may_have_no_rows() {
    let folder = Folder::new();
    market(&folder, "a.mtx", "coordinate real symmetric;3 3 4;1 1 4;2 2 4;3 3 4;3 1 1");
    for options in ["", "--grid 4x1 --block 1", "--grid 2x2"] {
        let (status, out, err) = job(&folder, 4, &format!("solve a.mtx {options}"));
        assert_eq!((status, out.lines().count(), err.matches("solved").count()), (0, 5, 1), "{err}");
        fs::write(folder.path("x.mtx"), out).unwrap();
        assert_near(&load(&folder.path("x.mtx")), |_, _| 1.0.into());
    }
}

/// Ranks are still taking in messages while others of their row begin to form its communicator.
#[test]
fn the_librarys_broadcast_works_on_any_grid() {
    let folder = Folder::new();
    for words in ["lu --grid 3x2", "cholesky --grid 2x3", "qr --grid 2x3"] {
        solved(&folder, 6, &format!("bench {words} -n 500 --broadcast library"));
    }
}

#[test]
fn benchmarks_run_with_every_tactic() {
    let folder = Folder::new();
    for (words, method) in [
        ("lu --grid 2x2 --broadcast library", "lu"),
        ("cholesky --schedule rows --block 7", "cholesky"),
        ("qr --weights measured --precision full", "qr"),
        ("broadcast", "broadcast"),
    ] {
        let report = solved(&folder, 4, &format!("bench {words} -n 200"));
        assert_eq!(report["method"], method);
        assert!(["bytes_sent", "peak_bytes"].iter().all(|key| report["ranks"][1][key].as_u64() > Some(0)));
    }
}

#[test]
fn a_bad_matrix_gives_one_message() {
    let folder = Folder::new();
    for (text, status, saying) in [
        ("coordinate real general;3 3 2;1 1 3;3 3 5", 1, "singular"),
        ("coordinate real general;3 3 3;1 1 4;2 2 nan;3 3 9", 2, "a.mtx: the entry in row 2, column 2"),
        ("coordinate real symmetric;3 3 2;3 2 1;2 3 1", 2, "both stored"),
        ("array real general;90000 90000;1", 2, "ends after 1"),
        ("array real general;2 1;1;1", 2, "square"),
        ("coordinate real general;3000000 3000000 1;1 1 1", 1, "singular"),
        ("coordinate real general;99000000 99000000 1;1 1 1", 1, "singular"),
    ] {
        market(&folder, "a.mtx", text);
        assert_refused(&folder, "solve a.mtx -o x.mtx --block 1", status, saying);
    }
    assert_refused(&folder, "bench lu -n 3000000", 3, "cannot hold");
}

#[test]
fn one_rank_alone_may_fail() {
    let folder = Folder::new();
    for name in ["a0.mtx", "a1.mtx"] {
        market(&folder, name, "array real general;1 1;2");
    }
    assert_refused(&folder, "solve a$R.mtx -o x.mtx", 2, "rank 2: a2.mtx");
    assert_refused(&folder, "solve a0.mtx -o missing/x.mtx", 2, "rank 0: missing/x.mtx");
    assert_refused(&folder, "solve a0.mtx $([ $R = 1 ] && echo --oops)", 2, "rank 1: unexpected argument");
    assert_refused(&folder, "solve a0.mtx $([ $R = 1 ] && echo a1.mtx)", 2, "all ranks or none");

    // Rank 1 holds nearly all of 1.1 GB, and may not have it.
    let words = "bench lu -n 12000 --weights 1,1000";
    let script = format!("R=$OMPI_COMM_WORLD_RANK; [ $R = 1 ] && ulimit -v 900000; \"$0\" {words}; echo $?");
    let output = mpirun(&folder, 2, &script).output().unwrap();
    let err = String::from_utf8_lossy(&output.stderr);
    assert_eq!((&*output.stdout, err.matches("error: rank 1:").count()), (&b"3\n3\n"[..], 1), "{err}");
}

#[test]
fn misuse_is_reported_once() {
    let folder = Folder::new();
    assert_refused(&folder, "bench lu -n 9 --grid 2x2", 2, "does not match");
    assert_refused(&folder, "bench lu -n 9 --weights 1,2", 2, "weights");
    for words in ["lstsq a.mtx", "info a.mtx", "bench cell"] {
        assert_refused(&folder, words, 2, "one process");
    }
    assert_refused(&folder, "solve", 2, "required");
    for odd in ["solve a.mtx", "bench broadcast -n 9", "bench lu", "plan lu -n 9 --mbits 1"] {
        assert_refused(
            &folder,
            &format!("$([ $R = 1 ] && echo {odd} || echo bench lu -n 9)"),
            2,
            "same command",
        );
    }
    for (words, heading) in [("--help", "Usage:"), ("plan lu -n 100 --mbits 10", "best:")] {
        let (status, out, _) = job(&folder, 2, words);
        assert_eq!((status, out.matches(heading).count()), (0, 1));
    }
    let output = mpirun(&folder, 2, "exec \"$0\" solve missing.mtx --json").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["status"], "invalid_input");
}

#[test]
fn a_killed_rank_ends_the_job_and_leaves_nothing() {
    let folder = Folder::new();
    let diagonal: String = (1..=300).map(|i| format!(";{i} {i} 3")).collect();
    market(&folder, "a.mtx", &format!("coordinate real general;300 300 300{diagonal}"));
    market(&folder, "b.mtx", "coordinate real general;300 4000 1;1 1 1");
    // The system kills rank 0 in the middle of X, at a limit of 8 MiB that leaves room for MPI's own files.
    let script = "[ $OMPI_COMM_WORLD_RANK = 0 ] && ulimit -c 0 && ulimit -f 16384; exec \"$0\" solve a.mtx b.mtx -o x.npy";
    let output = mpirun(&folder, 2, script).output().unwrap();
    assert_eq!(output.status.code(), Some(128 + 25), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);

    // Here the other ranks are left waiting for the one that is killed.
    let script =
        "[ $OMPI_COMM_WORLD_RANK = 1 ] && ulimit -t 1; exec \"$0\" bench qr -n 8000 --precision full";
    let output = mpirun(&folder, 2, script).output().unwrap();
    assert_eq!(output.status.code(), Some(128 + 9), "{}", String::from_utf8_lossy(&output.stderr));
}
