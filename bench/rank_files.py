"""The files through which a suite gives ranks a sparse system, and gets their answer. It needs only NumPy."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from problems import Array


@dataclass(frozen=True)
class RankFiles:
    """The suite calls `holding`, `assign` and `result`, and the ranks call the rest."""

    folder: Path

    @classmethod
    @contextmanager
    def holding(cls, a: Any, b: Array) -> Iterator["RankFiles"]:
        with tempfile.TemporaryDirectory() as folder:
            for part, array in {"indptr": a.indptr, "indices": a.indices, "data": a.data, "b": b}.items():
                np.save(Path(folder, f"{part}.npy"), array)
            yield cls(Path(folder))

    def assign(self, **job: object) -> None:
        (self.folder / "job.json").write_text(json.dumps(job))
        np.save(self.folder / "x.npy", np.zeros(self.order()))

    def result(self) -> tuple[Any, Array]:
        """The outcome, and x."""
        return json.loads((self.folder / "outcome.json").read_text()), np.load(self.folder / "x.npy")

    def job(self) -> Any:
        return json.loads((self.folder / "job.json").read_text())

    def order(self) -> int:
        return len(self._mapped("b"))

    def rows_of(self, rank: int, ranks: int) -> slice:
        return slice(self.order() * rank // ranks, self.order() * (rank + 1) // ranks)

    def csr(self, rows: slice) -> tuple[Array, Array, Array]:
        """The offsets, columns and values."""
        offsets = np.array(self._mapped("indptr")[rows.start : rows.stop + 1])
        columns, values = (np.array(self._mapped(p)[offsets[0] : offsets[-1]]) for p in ("indices", "data"))
        return offsets - offsets[0], columns, values

    def b(self, rows: slice) -> Array:
        return np.array(self._mapped("b")[rows])

    def write_x(self, rows: slice, x: Array) -> None:
        whole = np.load(self.folder / "x.npy", mmap_mode="r+")
        whole[rows] = x
        # Otherwise the write to disk could fall in the next timed solve.
        whole.flush()

    def write_outcome(self, outcome: object) -> None:
        (self.folder / "outcome.json").write_text(json.dumps(outcome))

    def _mapped(self, part: str) -> Any:
        return np.load(self.folder / f"{part}.npy", mmap_mode="r")
