"""Threads, signals, forks and memory limits. What could crash or hang runs in a process of its own."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import backsolve
from systems import LARGE, assert_solves, general

PRELUDE = """
import os, resource, signal, sys, threading
import numpy as np, pytest, backsolve
from systems import *
"""


def output_of(script):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    result = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_a_forked_child_can_solve():
    script = """
        a, b = general(LARGE)
        x = backsolve.solve(a, b, threads=3)
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(0 if np.array_equal(backsolve.solve(a, b, threads=3), x) else 1)
        print(os.wait()[1])
    """
    assert output_of(script) == "0"


def test_a_thread_with_a_small_stack_can_solve():
    script = """
        from concurrent.futures import ThreadPoolExecutor
        threading.stack_size(256 << 10)
        with ThreadPoolExecutor(1) as thread:
            for dtype in DTYPES:
                for method in ("lu", "cholesky", "qr"):
                    a, b = definite(LARGE, dtype)
                    assert_solves(a, b, thread.submit(backsolve.solve, a, b, method=method).result())
        print("solved")
    """
    assert output_of(script) == "solved"


def test_threads_can_solve_at_once_and_share_factors():
    a, b = general(LARGE, columns=8)
    factors = backsolve.factor(a)
    with ThreadPoolExecutor(4) as pool:
        for solve in (factors.solve, lambda column: backsolve.solve(a, column)):
            for column, x in zip(b.T, pool.map(solve, b.T), strict=True):
                assert_solves(a, column, x)


SLOW_CALLS = {
    "factors": ("general(4000, np.complex128)", "method='qr', precision='full'"),
    "iteration": ("chain(100_000), random(100_000)", "method='cg', preconditioner='none'"),
}


@pytest.mark.parametrize(("system", "options"), SLOW_CALLS.values(), ids=SLOW_CALLS)
def test_ctrl_c_interrupts(system, options):
    # The sender can run only once the call has released the GIL. `extend` stores a result before Python
    # next looks for signals, so the list stays empty only if the call itself was cut short.
    script = f"""
        from functools import partial
        a, b = {system}
        slow_call = partial(backsolve.solve, {options}, threads=1)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        backsolve.solve(a[:2, :2], b[:2])
        sys.setswitchinterval(1000)
        started, results = threading.Event(), []
        threading.Thread(target=lambda: started.wait() and os.kill(os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            started.set()
            results.extend(map(slow_call, [a], [b]))
        a, b = general(LARGE)
        assert_solves(a, b, backsolve.solve(a, b))
        print(len(results))
    """
    assert output_of(script) == "0"


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS is enforced on Linux")
@pytest.mark.parametrize("spare_megabytes", [4, 16, 30])
def test_too_little_memory_is_an_error(spare_megabytes):
    script = f"""
        a, b = general(3000)
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        limits = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (in_use + ({spare_megabytes} << 20), limits[1]))
        for call in (lambda: backsolve.solve(a, b), lambda: backsolve.factor(a)):
            with pytest.raises(MemoryError, match="not enough memory"):
                call()
        resource.setrlimit(resource.RLIMIT_AS, limits)
        print(backsolve.solve(a, b, report=True)[1].status)
    """
    assert output_of(script) == "solved"
