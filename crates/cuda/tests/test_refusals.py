"""A GPU that is missing, full or failing. These need the stand-in, which scripts/test-cuda builds."""

import ctypes
import ctypes.util
import gc
import json
import os
import subprocess
import sys
from functools import partial
from itertools import count
from pathlib import Path

import pytest

import backsolve
from systems import assert_solves, definite, general, grid

BUILT = Path(os.environ["STAND_IN"])
LIBRARIES = ["cuda", "cublas", "cusparse", "cusolver"]
stand_in = ctypes.CDLL("libcuda.so")
capacity, used = (ctypes.c_size_t.in_dll(stand_in, f"stand_in_{name}") for name in ("capacity", "used"))
countdown, factorizations, products = (
    ctypes.c_long.in_dll(stand_in, f"stand_in_{name}") for name in ("countdown", "factorizations", "products")
)
spoil = ctypes.c_int.in_dll(stand_in, "stand_in_spoil")
solve = partial(backsolve.solve, device="cuda")


@pytest.fixture(autouse=True)
def _leaves_no_trace():
    solve([[1.0]], [1.0])
    room = capacity.value
    yield
    capacity.value, countdown.value, spoil.value = room, 0, 0
    gc.collect()
    assert (used.value, stand_in.stand_in_contexts_pushed()) == (0, 0)


def refusal(arguments="bench lu -n 5", **environment):
    command = [os.environ["BACKSOLVE_CLI"], *arguments.split(), "--device", "cuda", "--json"]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)["status"]) == (3, "unavailable")
    return done.stdout


@pytest.mark.parametrize("missing", LIBRARIES)
def test_a_missing_library_is_named(missing, tmp_path, monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH")
    if ctypes.util.find_library(missing):
        pytest.skip("this machine has the real one")
    for name in set(LIBRARIES) - {missing}:
        (tmp_path / f"lib{name}.so").symlink_to(BUILT / "libcuda.so")
    assert f"lib{missing}" in refusal(LD_LIBRARY_PATH=str(tmp_path))


def test_an_old_library_is_named():
    assert "no cusolverDnCreateParams; version 12" in refusal(LD_LIBRARY_PATH=str(BUILT / "old"))


@pytest.mark.parametrize("arguments", ["bench lu -n 5", "bench nas-cg --class S"])
def test_no_gpu(arguments):
    assert "no GPU is visible" in refusal(arguments, CUDA_VISIBLE_DEVICES="")


def test_the_work_is_done_there():
    before = factorizations.value, products.value
    solve(*general(3))
    _, report = solve(*grid(12), method="cg", preconditioner="none", report=True)
    assert factorizations.value == before[0] + 1
    assert products.value == before[1] + report.iterations


def test_single_precision_is_for_gpus_with_slow_doubles():
    command = [os.environ["BACKSOLVE_CLI"], "bench", "lu", "-n", "400", "--device", "cuda", "--json"]
    report = json.loads(subprocess.check_output(command))
    assert report["precision"] == ("f32" if "STAND_IN_SLOW_DOUBLES" in os.environ else "f64")


def test_memory_is_little_more_than_the_factors():
    a, b = general(300)
    capacity.value = a.nbytes - 1
    with pytest.raises(RuntimeError, match=r"not enough memory on the GPU: an array needs 0.72 MB"):
        solve(a, b, precision="full")
    capacity.value = int(1.02 * a.nbytes)
    assert_solves(a, b, solve(a, b, precision="full"))


def test_an_iteration_without_room_for_its_vectors():
    a, b = grid(100)
    capacity.value = 12 * a.nnz + 6 * b.nbytes
    with pytest.raises(RuntimeError, match="not enough memory on the GPU"):
        solve(a, b, method="gmres", preconditioner="none")


@pytest.mark.parametrize(
    ("system", "options"),
    [
        (general(6), {}),
        (general(6, columns=40), {"method": "qr"}),
        (definite(6), {}),
        (grid(2), {"method": "cg"}),
        (grid(2), {"method": "gmres", "preconditioner": "ilu"}),
    ],
)
def test_a_failure_of_any_one_call_is_an_error(system, options):
    expected = solve(*system, **options)
    for call in count(1):
        countdown.value = call
        try:
            x = solve(*system, **options)
        except RuntimeError as error:
            message = str(error)
        else:
            break
        assert "(from cu" in message
    assert call > 20
    assert countdown.value == 1, "a failure went unnoticed"
    assert x.tobytes() == expected.tobytes()


@pytest.mark.parametrize("columns", [1, 40])
def test_kept_factors_report_a_failure_and_outlive_it(columns):
    a, b = general(6, columns=columns)
    factors = backsolve.factor(a, device="cuda")
    countdown.value = 3
    with pytest.raises(RuntimeError, match="a planted failure"):
        factors.solve(b)
    assert_solves(a, b, factors.solve(b))
    assert factors.solve(b, report=True)[1].abandoned == ()


@pytest.mark.parametrize(
    ("system", "method"), [(general(50), "auto"), (definite(50), "auto"), (grid(9), "cg")]
)
def test_wrong_numbers_from_the_gpu_are_never_an_answer(system, method):
    spoil.value = 1
    with pytest.raises((backsolve.SingularError, backsolve.ConvergenceError)):
        solve(*system, method=method)


def test_a_forked_child_is_refused_and_still_has_the_cpu():
    script = """
import os, backsolve
factors = backsolve.factor([[2.0]], device="cuda")
if os.fork() == 0:
    try:
        factors.solve([1.0])
    except RuntimeError as error:
        del factors
        print(error, backsolve.solve([[2.0]], [1.0]))
else:
    os.wait()
"""
    printed = subprocess.check_output([sys.executable, "-W", "ignore", "-c", script], text=True, timeout=60)
    assert printed.endswith("forked after CUDA had started; spawn it instead [0.5]\n")
