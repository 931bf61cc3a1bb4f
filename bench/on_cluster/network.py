"""Where ranks run: in shared memory, or one to a host on `bench/ethernet`."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
CORES = sorted(os.sched_getaffinity(0))

Command = Sequence[object]


def output_of(command: Command) -> str:
    """Standard output. A failure ends the benchmark with the command's own messages."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except OSError as error:
        raise SystemExit(f"cannot run {words[0]}: {error.strerror}") from None
    if done.returncode != 0:
        raise SystemExit(f"{shlex.join(words)}\nended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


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

    def run(self, command: Command, mpirun_options: Command = ()) -> str:
        if self.mbits is None:
            launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", self.hosts]
        else:
            launcher = [BENCH / "ethernet", self.hosts, self.mbits]
        return output_of([*launcher, *mpirun_options, *command])
