"""One connection for each mpi4py communicator, and one outcome on all its ranks."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from ._native import Cluster

T = TypeVar("T")

_KINDS = (TypeError, ValueError, OverflowError, MemoryError)


class Connection:
    """A private duplicate of a communicator, on which no message can be taken for the caller's."""

    def __init__(self, comm: Any) -> None:
        self.comm = comm.Dup()
        self.cluster = Cluster(self.comm)

    def agreed(self, work: Callable[[], T]) -> T:
        """The result of `work`, unless it raises on any rank. Then this raises on all."""
        try:
            result = work()
        except Exception as error:
            kind = next((kind for kind in _KINDS if isinstance(error, kind)), RuntimeError)
            self.comm.allgather((kind, str(error)))
            raise
        for rank, failure in enumerate(self.comm.allgather(None)):
            if failure is not None:
                raise failure[0](f"rank {rank}: {failure[1]}")
        return result


def connection(comm: Any) -> Connection:
    """That of `comm`. The first call makes it, on all ranks, and it is freed with `comm`."""
    if not hasattr(comm, "Dup"):
        raise TypeError(f"comm must be an mpi4py communicator, not {type(comm).__name__}")
    if not comm or comm.Is_inter():
        raise ValueError("comm must be an intracommunicator that this rank belongs to")
    found: Connection | None = comm.Get_attr(_key())
    if found is None:
        found = Connection(comm)
        comm.Set_attr(_key(), found)
    return found


@cache
def _key() -> int:
    from mpi4py import MPI

    def free(_comm: object, _key: int, connection: Connection) -> None:
        if not MPI.Is_finalized():
            connection.comm.Free()

    return int(MPI.Comm.Create_keyval(delete_fn=free))
