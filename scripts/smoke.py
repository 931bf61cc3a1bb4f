"""Solves with an installed backsolve, on any platform: with the command given, else with the Python package.

The dense system is large enough for the SIMD kernels, the threads and single-precision factors.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def try_command(command: str) -> None:
    def status_of(*words: str | Path) -> str:
        printed = subprocess.run([command, *words, "--json"], stdout=subprocess.PIPE, check=True).stdout
        return str(json.loads(printed)["status"])

    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "x.mtx")
        assert status_of("solve", EXAMPLES / "heat.mtx", EXAMPLES / "heat_b.mtx", "-o", answer) == "solved"
        _size, *values = (line for line in answer.read_text().splitlines() if not line.startswith("%"))
    assert [round(float(value), 9) for value in values] == [80, 60, 40] * 3
    assert status_of("bench", "lu", "-n", "400") == "solved"


def try_package() -> None:
    import numpy as np

    import backsolve

    a = np.random.default_rng(0).random((400, 400))
    assert np.allclose(backsolve.solve(a, a.sum(axis=1)), 1)
    assert Path(backsolve.__file__).with_name("py.typed").exists()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        try_command(sys.argv[1])
    else:
        try_package()
