import numpy as np
import pytest
from scipy.special import softmax


@pytest.fixture
def pool():
    """Return a maker of pools in which each model's noise is partly its own. Its size may be given model by model."""

    def make(models, rows, classes=2, noise=1.0, seed=0):
        random = np.random.default_rng(seed)
        labels = np.maximum(random.integers(-2, classes, rows), 0)
        shared = 2.5 * np.eye(classes)[labels] + random.normal(size=(rows, classes))
        own = np.reshape(noise, (-1, 1, 1)) * random.normal(size=(models, rows, classes))
        return softmax(shared + own, axis=-1), labels

    return make
