"""The machine that a benchmark runs on."""

import os
import platform
import re
from pathlib import Path


def describe_cpu() -> str:
    fields = dict(
        re.findall(r"^(model name|cpu family|model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    )
    name = fields.pop("model name", platform.machine())
    return ", ".join([name, *map(" ".join, fields.items()), f"{len(os.sched_getaffinity(0))} cores"])
