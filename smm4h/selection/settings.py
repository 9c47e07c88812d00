"""How a run ranks its candidates and combines them."""

from typing import Literal

from smm4h.base.settings import Section, setting

LARGEST_POOL = 60
Judge = Literal["brier", "f1"]
Method = Literal["best", "all", "top-5", "power-set", "bagged-power-set", "greedy", "bagged-greedy"]


class Ensemble(Section):
    """Stage 5: choosing the members, the calibration and the thresholds."""

    enabled: bool = setting(True, "Turned off, the best single model ships")
    method: Method = setting("greedy", "[How members are chosen](selection.md#methods)")
    pool: Literal["all", "search"] = setting("all", "Whether members come from all candidates or from the search's")
    pool_size: int = setting(10, "How many of the best keep their weights", ge=1, le=LARGEST_POOL)
    calibrate: bool | None = setting(None, "Calibrate, a single model too. Unset: on, except for `power-set`")
    threshold: bool = setting(True, "With calibration, move the thresholds to where F1 is best")
    ask_all: bool = setting(False, "Ask every member about every post, and not [in turn](selection.md#asking-in-turn)")
