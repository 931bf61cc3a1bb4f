"""Files, against NumPy's and SciPy's own readers and writers."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import backsolve

READERS = {
    "mtx": scipy.io.mmread,
    "mtx.gz": scipy.io.mmread,
    "npy": np.load,
    "npz": lambda path: next(iter(dict(np.load(path)).values())),
    "csv": lambda path: np.loadtxt(path, delimiter=",", dtype=complex),
}


def awkward(dtype):
    rng = np.random.default_rng(9)
    a = rng.standard_normal((6, 4)) * 10.0 ** rng.integers(-30, 30, (6, 4))
    a[0, 0] = np.finfo(dtype).smallest_subnormal
    return (a + 1j * a[::-1] if np.dtype(dtype).kind == "c" else a).astype(dtype)


@pytest.mark.parametrize("extension", READERS)
@pytest.mark.parametrize("dtype", list("fdFD"))
def test_what_we_write_reads_back_here_and_elsewhere(tmp_path, extension, dtype):
    a, path = awkward(dtype)[::-1], tmp_path / f"a.{extension}"
    backsolve.write(path, a)
    for read in (backsolve.read, READERS[extension]):
        assert np.array_equal(read(path).astype(complex).astype(np.result_type(dtype, 1j)), a)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil"])
def test_a_sparse_matrix_stays_sparse(tmp_path, layout):
    a = scipy.sparse.random_array((30, 20), density=0.1, format=layout, rng=1)
    for name, theirs in (("a.mtx", scipy.io.mmread), ("a.npz", scipy.sparse.load_npz)):
        backsolve.write(tmp_path / name, a)
        for read in (backsolve.read, theirs):
            assert (read(tmp_path / name) != a).nnz == 0


@pytest.mark.parametrize("name", ["a.mtx", "a.npz", "a.npy", "a.csv"])
def test_repeated_entries_are_summed(tmp_path, name):
    backsolve.write(tmp_path / name, scipy.sparse.coo_array(([1.0, 2.0, 5.0], ([0, 0, 1], [1, 1, 0]))))
    assert np.array_equal(backsolve.read(tmp_path / name) @ np.eye(2), [[0, 3], [5, 0]])


def test_a_problem_of_the_collection_comes_with_its_right_hand_side(tmp_path):
    a, b = scipy.sparse.csc_array([[2.0, 0.0], [1.0, 4.0]]), np.array([[2.0], [9.0]])
    scipy.io.savemat(tmp_path / "p.mat", {"Problem": {"A": a, "b": b}, "K": np.eye(2)}, do_compression=True)
    assert np.array_equal(backsolve.solve(*backsolve.read(tmp_path / "p.mat", sides=True)), [1, 2])
    assert backsolve.read(f"{tmp_path}/p.mat:K", sides=True)[1] is None


def test_labels_are_noted(tmp_path):
    (tmp_path / "a.csv").write_text(",x,y\nfirst,1,2\nsecond,3,4\n")
    a, notes = backsolve.read(tmp_path / "a.csv", notes=True)
    assert a.tolist() == [[1, 2], [3, 4]]
    assert "labels" in " ".join(notes)


def test_failures_have_their_usual_classes(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        backsolve.read(tmp_path / "missing.mtx")
    with pytest.raises(FileNotFoundError):
        backsolve.write(tmp_path / "missing" / "a.npy", [1.0])
    (tmp_path / "a.csv").write_text("1,2\n3,4\n5\n")
    with pytest.raises(ValueError, match=r"a\.csv: line 3"):
        backsolve.read(tmp_path / "a.csv")
    with pytest.raises(ValueError, match="dimensions"):
        backsolve.write(tmp_path / "a.csv", np.ones((2, 2, 2)))
    assert (tmp_path / "a.csv").read_text() == "1,2\n3,4\n5\n"


@pytest.mark.parametrize("order", "CF")
def test_npy_keeps_the_order_of_the_memory(order, tmp_path):
    a = np.arange(24.0).reshape(4, 6, order=order)[::2, ::2]
    backsolve.write(tmp_path / "a.npy", a)
    read = np.load(tmp_path / "a.npy")
    assert np.array_equal(read, a)
    assert read.flags[f"{order}_CONTIGUOUS"]
