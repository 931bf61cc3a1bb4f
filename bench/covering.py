"""A few cases that stand for a whole Cartesian product."""

from collections.abc import Mapping, Sequence
from itertools import combinations, product

import numpy as np

Case = dict[str, str]


def covering(
    axes: Mapping[str, Sequence[str]], rng: np.random.Generator, together: Sequence[str] = ()
) -> list[Case]:
    """Each two values of different axes meet in some case, and so do all values of the axes `together`."""
    groups = [*combinations(axes, 2), *([tuple(together)] if together else [])]
    cases = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    meetings = [{tuple((axis, case[axis]) for axis in group) for group in groups} for case in cases]
    order, unmet, chosen = rng.permutation(len(cases)).tolist(), set().union(*meetings), []
    while unmet:
        best = max(order, key=lambda index: len(meetings[index] & unmet))
        unmet -= meetings[best]
        chosen.append(best)
    return [cases[index] for index in sorted(chosen)]
