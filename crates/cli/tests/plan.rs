//! What concerns clusters in every build.

#[expect(dead_code, reason = "no answer is read here")]
mod common;

use common::Folder;
use serde_json::Value;

#[test]
fn a_plan_lists_each_number_of_hosts() {
    let folder = Folder::new();
    let output = folder.command("plan cholesky -n 3500 --mbits 100 --hosts 5 --json").output().unwrap();
    let plan: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&plan["status"], &plan["precision"]), (&"solved".into(), &"f32".into()));
    assert_eq!(plan["predictions"].as_array().unwrap().len(), 5);
    assert_eq!(plan["predictions"][0]["communication_seconds"], 0.0);
    assert!((1..=5).contains(&plan["best_hosts"].as_u64().unwrap()));
    assert_eq!(folder.report("plan lu -n 10 --mbits -1")["status"], "invalid_input");
}

#[test]
fn one_process_has_the_grid_1x1() {
    let folder = Folder::new();
    assert!(folder.report("bench lu -n 9 --grid 1x1 --block 2").get("ranks").is_none());
    assert!(
        folder.report("bench lu -n 9 --grid 2x2")["message"].as_str().unwrap().contains("does not match")
    );
    assert_eq!(folder.report("bench broadcast -n 9")["ranks"][0]["bytes_sent"], 0);
}

#[test]
fn a_products_traffic_is_counted_with_no_network() {
    let folder = Folder::new();
    let output = folder.command("plan product -n 1000 --pattern stencil --ranks 2 --json").output().unwrap();
    let plan: Value = serde_json::from_slice(&output.stdout).unwrap();
    // Each half of the cube needs one face of the other.
    let faces = serde_json::json!({ "bytes": 1600, "messages": 2, "most_bytes": 800, "most_messages": 1 });
    assert_eq!((&plan["schemes"]["halo"], &plan["nonzeros"]), (&faces, &6400.into()));
    assert!(plan["schemes"].get(plan["auto"].as_str().unwrap()).is_some());
    for words in
        ["-n 9 --ranks 0", "-n 9 --ranks 65537", "-n 9 --ranks 2 --per-row 10", "-n 9000000000 --ranks 2"]
    {
        assert_eq!(folder.report(&format!("plan product {words}"))["status"], "invalid_input");
    }
}

#[test]
fn sparse_benchmarks_run_in_one_process() {
    let folder = Folder::new();
    let product = folder.report("bench product -n 500 --per-row 9 --exchange halo");
    assert_eq!((&product["verified"], &product["nonzeros"]), (&true.into(), &4500.into()));
    let diffusion = folder.report("bench diffusion -n 999 --tol 1e-8 --exchange push");
    assert_eq!((&diffusion["status"], &diffusion["n"]), (&"solved".into(), &1000.into()));
    assert!(diffusion.get("ranks").is_none());
    for words in
        ["lu -n 9 --tol 1", "diffusion -n 9 --repeats 2", "product -n 99 --pattern stencil --per-row 5"]
    {
        assert_eq!(folder.report(&format!("bench {words}"))["status"], "invalid_input");
    }
}

#[test]
fn a_batch_script_is_no_launch() {
    Folder::new()
        .command("bench lu -n 9")
        .envs([("SLURM_PROCID", "0"), ("SLURM_NTASKS", "4")])
        .assert()
        .code(0);
}

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_refuses_several_ranks() {
    for (rank, size) in [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
        ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ] {
        let run = |own, all| Folder::new().command("bench lu -n 9").envs([(rank, own), (size, all)]).assert();
        assert!(String::from_utf8_lossy(&run("0", "2").code(3).get_output().stderr).contains("no MPI"));
        run("1", "2").code(3).stdout("").stderr("");
        run("0", "1").code(0);
    }
}
