"""Our compiled front ends: each is the file that a variable names, or else a fresh release build."""

import os
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@cache
def _built(variable: str, file: str, *selection: str) -> str:
    if path := os.environ.get(variable):
        return str(Path(path).resolve())
    subprocess.run(["cargo", "build", "--quiet", "--release", *selection], cwd=ROOT, check=True)
    return str(ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / file)


def c_library() -> str:
    return _built("BACKSOLVE_LAPACK", "libbacksolve_lapack.so", "-p", "backsolve-lapack")


def command_line() -> str:
    return _built("BACKSOLVE_CLI", "backsolve", "-p", "backsolve-cli", "--features", "cuda")


def rust_timer() -> str:
    return _built("BACKSOLVE_RUST", "examples/best_time", "--example", "best_time")
