"""Where ranks run: in shared memory, or one to a host on `bench/ethernet`."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
CORES = sorted(os.sched_getaffinity(0))
# Starts a rank. The two that are unset would hold OpenBLAS to slower kernels.
ONE_BLAS_THREAD = (
    *("env", "-u", "OPENBLAS_CORETYPE", "-u", "OPENBLAS_L2_SIZE"),
    *("OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1"),
)

Command = Sequence[object]


def output_of(command: Command) -> str:
    """Standard output. A failure ends the benchmark with the command's own messages."""
    return _finish(command).stdout


def _finish(command: Command) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except OSError as error:
        raise SystemExit(f"cannot run {words[0]}: {error.strerror}") from None
    if done.returncode != 0:
        raise SystemExit(f"{shlex.join(words)}\nended with status {done.returncode}:\n{done.stderr}")
    return done


@dataclass(frozen=True)
class Network:
    """Without `mbits`, the ranks share memory."""

    hosts: int
    mbits: int | None = None

    def __str__(self) -> str:
        if self.mbits is None:
            return f"{self.hosts} ranks in shared memory"
        speed = f"{self.mbits / 1000:g} Gb/s" if self.mbits >= 1000 else f"{self.mbits} Mb/s"
        return f"{self.hosts} host{'s' * (self.hosts > 1)} at {speed}"

    def run(self, command: Command, mpirun_options: Command = (), prefix: Path | None = None) -> str:
        """`prefix` is the installation of Open MPI, if not the system's."""
        search = ["env", f"PATH={prefix / 'bin'}:{os.environ['PATH']}"] if prefix else []
        return output_of([*search, *self._launcher(), *mpirun_options, *command])

    def run_metered(self, command: Command) -> tuple[str, int]:
        """Standard output, and the bytes that all hosts put on the Ethernet."""
        done = _finish([*self._launcher(), *command])
        counts = done.stderr.rpartition("bytes sent per host:")[2].splitlines()[0]
        return done.stdout, sum(map(int, counts.split()))

    def _launcher(self) -> Command:
        if self.mbits is None:
            return ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", self.hosts]
        return [BENCH / "ethernet", self.hosts, self.mbits]
