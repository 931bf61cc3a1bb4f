"""How a Python user reads and writes each format. As a script, it is the peer of our command line:

python formats.py solve|lstsq A B X
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

# Its modules load on first use, so the script pays only for those it needs.
import scipy


def read(path: Path) -> Any:
    match path.suffix:
        case ".npy":
            return np.load(path)
        case ".npz":
            return scipy.sparse.load_npz(path)
        case ".mat":
            return scipy.io.loadmat(path)["A"]
        case ".csv":
            return np.loadtxt(path, delimiter=",")
    return scipy.io.mmread(path)


def write(path: Path, a: Any) -> None:
    match path.suffix:
        case ".npy":
            np.save(path, a)
        case ".npz":
            scipy.sparse.save_npz(path, a, compressed=False)
        case ".mat":
            scipy.io.savemat(path, {"A": a}, do_compression=True)
        case ".csv":
            np.savetxt(path, a, fmt="%.17g", delimiter=",")
        case _:
            scipy.io.mmwrite(path, a, symmetry="general")


def main() -> None:
    a, b = (read(Path(name)) for name in sys.argv[2:4])
    if sys.argv[1] == "lstsq":
        x = np.linalg.lstsq(a, b, rcond=np.finfo(a.dtype).eps * max(a.shape))[0]
    elif isinstance(a, np.ndarray):
        x = np.linalg.solve(a, b)
    else:
        x = scipy.sparse.linalg.spsolve(a.tocsc(), b)
    write(Path(sys.argv[4]), x)


if __name__ == "__main__":
    main()
