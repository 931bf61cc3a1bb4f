"""The test that every contender's answer must pass."""

import math
import sys


def check(backward_error: float, n: int, who: str) -> None:
    """Stops the run at a wrong answer. The bound is loose, since plain LU has growth."""
    if not backward_error <= 100 * math.sqrt(n) * sys.float_info.epsilon:
        raise SystemExit(f"{who} gave a wrong answer: backward error {backward_error:.1e}")
