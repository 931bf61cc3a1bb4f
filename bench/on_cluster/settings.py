"""What the command line tells the suites."""

from dataclasses import dataclass
from pathlib import Path

from on_cluster.ours import Ours


@dataclass(frozen=True)
class Settings:
    ours: Ours
    run_peers: bool
    wide_search: bool
    figures: Path
    side: int
