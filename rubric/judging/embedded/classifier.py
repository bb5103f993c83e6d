"""A linear classifier on the model's features: ridge regression on labels of +1 and -1."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Agreement is flat from 0.1 to 0.5, so it is not tuned for each criterion.
_PENALTY_PER_FEATURE = 0.3
# With all of the labels' mean as its intercept, the classifier seldom gives the rarer label. With none, it
# gives that label too often.
_SHARE_OF_MEAN = 0.5
_MIN_SPREAD = 0.001
_DIGITS = 5


class Classifier(NamedTuple):
    weights: Array
    bias: float

    def score(self, vector: Array) -> float:
        """Above 0 for `pass`. It is rounded, as the model's scores are, so that votes repeat."""
        return round(float(self.weights @ vector) + self.bias, 2) + 0.0


def train_classifier(vectors: Array, labels: NDArray[np.bool_], importance: Array) -> Classifier:
    """Fit on standardised features. The scaling is folded into the weights, which are rounded for storing."""
    mean, spread = vectors.mean(axis=0), vectors.std(axis=0)
    spread += _MIN_SPREAD * spread.mean() or 1.0
    targets = np.where(labels, 1.0, -1.0)
    root = np.sqrt(importance)
    rows, wanted = (vectors - mean) / spread * root[:, None], (targets - targets.mean()) * root
    count, size = rows.shape
    penalty = _PENALTY_PER_FEATURE * size
    if count <= size:
        solved = rows.T @ np.linalg.solve(rows @ rows.T + penalty * np.eye(count), wanted)
    else:
        solved = np.linalg.solve(rows.T @ rows + penalty * np.eye(size), rows.T @ wanted)
    weights = np.array([float(f"{weight:.{_DIGITS}g}") for weight in solved / spread])
    return Classifier(weights, round(float(_SHARE_OF_MEAN * targets.mean() - weights @ mean), _DIGITS))
