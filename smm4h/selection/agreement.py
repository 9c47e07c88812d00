"""How far annotators agree."""

from collections.abc import Sequence

import numpy as np

from smm4h.selection.uncertainty import DRAWS, bundles, central_95


def krippendorff_alpha(posts: Sequence[np.ndarray]) -> dict[str, float] | None:
    """Return nominal alpha with a bootstrap's 95% interval, given each post's (annotators, labels) of 0 and 1.

    Any number of people may label a post. With several labels a post, their disagreements are added up.
    """
    shared = [marks for marks in posts if len(marks) > 1]
    if len(shared) < 2:
        return None
    people, marks = np.array([len(each) for each in shared]), np.array([each.sum(0) for each in shared])
    within = (marks * (people[:, None] - marks)).sum(1) / (people - 1)
    units = bundles(np.arange(len(shared)))
    sums = np.transpose([np.bincount(units, column) for column in (people, within, *marks.T)])
    weights = np.random.default_rng(0).exponential(size=(DRAWS, len(sums)))
    weights[0] = 1
    values, observed, *totals = (weights @ sums).T
    expected = sum(total * (values - total) for total in totals) / (values - 1)
    if expected[0] < 1e-9:
        return None
    alphas = 1 - observed / expected
    low, high = central_95(alphas).tolist()
    return {"alpha": float(alphas[0]), "low": low, "high": high}
