"""What is accepted as an array, and what comes back."""

import gc
import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import backsolve
from systems import DTYPES, assert_solves, general, unaligned


def strided(array):
    return np.repeat(np.repeat(array, 2, axis=0), 3, axis=1)[::2, ::3]


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def record_field(array):
    """For a complex dtype this is aligned, with strides that are no multiple of an entry."""
    records = np.zeros(array.shape, [("value", array.dtype), ("weight", array.real.dtype)])
    records["value"] = array
    return records["value"]


IN_PLACE = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": strided,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "read-only": read_only,
    "matrix": lambda array: array.view(np.matrix),
    "nothing masked": np.ma.array,
}
COPIED = {
    "unaligned": unaligned,
    "record field": record_field,
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "sparse": scipy.sparse.csr_array,
}
FORMS = IN_PLACE | COPIED


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n", [3, 150])
def test_every_form_of_a_system_is_solved(dtype, form, n):
    a, b = general(n, dtype, columns=2)
    for x in (backsolve.solve(FORMS[form](a), b), backsolve.solve(a, FORMS[form](b))):
        assert (type(x), x.dtype) == (np.ndarray, dtype)
        assert_solves(a, b, x)


@pytest.mark.parametrize("form", IN_PLACE)
def test_a_native_array_is_not_copied(form):
    a, b = general(300)
    view = IN_PLACE[form](a)
    tracemalloc.start()
    backsolve.solve(view, b.tolist())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < a.nbytes / 4


def test_zero_strides():
    a, b = general(40)
    for repeated in (np.broadcast_to(b[:, None], (40, 3)), np.broadcast_to(1.0, 40)):
        assert_solves(a, repeated, backsolve.solve(a, repeated))
    with pytest.raises(backsolve.SingularError):
        backsolve.solve(np.broadcast_to(b, (40, 40)), b)


@pytest.mark.parametrize("a_type", [bool, np.int8, np.uint64, *DTYPES])
@pytest.mark.parametrize("b_type", [np.int16, *DTYPES])
def test_dtypes_promote_as_in_numpy(a_type, b_type):
    a, b = np.array([[1, 1], [0, 1]], a_type), np.array([3, 1], b_type)
    np.testing.assert_array_equal(backsolve.solve(a, b), np.linalg.solve(a, b), strict=True)


def test_nested_sequences():
    np.testing.assert_array_equal(backsolve.solve([[0, 2], [4, 0]], (4, 4)), [1.0, 2.0], strict=True)


@pytest.mark.parametrize("dtype", [np.float16, np.longdouble, object, str, "timedelta64[s]"])
def test_other_dtypes_are_refused(dtype):
    with pytest.raises(TypeError, match="not supported"):
        backsolve.solve(np.eye(2, dtype=int).astype(dtype), np.ones(2))


@pytest.mark.parametrize("wrap", [lambda rows: rows, list])
def test_a_mask_is_not_dropped(wrap):
    with pytest.raises(ValueError, match="masked"):
        backsolve.solve(wrap(np.ma.masked_equal([[2.0, 9.0], [0.0, 1.0]], 9.0)), np.ones(2))


@pytest.mark.parametrize(("n", "b_shape"), [(0, (0,)), (0, (0, 0)), (0, (0, 4)), (3, (3, 0))])
def test_empty_shapes(n, b_shape):
    x = backsolve.solve(np.eye(n, dtype=np.float32), np.ones(b_shape, np.float32))
    assert (x.shape, x.dtype) == (b_shape, np.float32)


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "complaint"),
    [
        ((2, 3), (2,), "square"),
        ((2, 2), (3,), "rows"),
        ((2, 2), (1, 2), "rows"),
        ((), (1,), "a must have 2 dimensions"),
        ((1,), (1,), "a must have 2 dimensions"),
        ((2,), (2, 2, 2), "a needs 2 or more dimensions"),
        ((1, 1), (), "b must have 1 or 2 dimensions"),
        ((2, 2, 2), (), "b 1 or more"),
    ],
)
def test_bad_shapes(a_shape, b_shape, complaint):
    with pytest.raises(ValueError, match=complaint):
        backsolve.solve(np.ones(a_shape), np.ones(b_shape))


@pytest.mark.parametrize("columns", [2, 3000])
@pytest.mark.parametrize("order", ["C", "F"])
def test_the_answer_is_writable_and_outlives_later_solves(columns, order):
    a, b = general(20, columns=columns)
    b = b.copy(order)
    x = backsolve.solve(a, b)[:]
    gc.collect()
    x *= 2
    backsolve.solve(a, -b)
    assert_solves(a, 2 * b, x)
