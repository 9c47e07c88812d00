"""When a search gives up on a trial: at each rung, only the most promising go on."""

from collections.abc import Sequence

import numpy as np

# As fractions of a trial's steps.
RUNGS = (0.25, 0.5)
KEPT_SHARE = 1 / 3
FEWEST_RIVALS = 2

Bars = Sequence[float | None]


def bars_from(curves: Sequence[Sequence[float]]) -> list[float | None]:
    """Return the loss to beat at each rung, from the earlier trials that reached it."""
    rivals = [[curve[rung] for curve in curves if len(curve) > rung] for rung in range(len(RUNGS))]
    return [float(np.quantile(losses, KEPT_SHARE)) if len(losses) >= FEWEST_RIVALS else None for losses in rivals]


def falls_short(curve: Sequence[float], bars: Bars) -> bool:
    """Whether a trial's loss was above a bar."""
    return any(bar is not None and loss > bar for loss, bar in zip(curve, bars, strict=False))
