"""What every interval here shares: its level, its number of draws, and the doubt about a confusion matrix."""

import numpy as np

DRAWS = 2000


def central_95(draws: np.ndarray) -> np.ndarray:
    """Return the two ends of the central 95% of `draws`, along the first axis."""
    return np.quantile(draws, (0.025, 0.975), axis=0)


def plausible_confusions(counts: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Draw confusion matrices, each up to a factor, from the Dirichlet posterior given `counts`.

    Each class has half a correct row and half a wrong one as its prior (Jeffreys's). Unlike a bootstrap, this allows
    for kinds of mistake that a small validation set happens not to show.
    """
    classes = len(counts)
    prior = np.where(np.eye(classes), 0.5, 0.5 / (classes - 1))
    return random.gamma(counts + prior, size=(DRAWS, classes, classes))
