"""From scores to probabilities that hold for the archive, whatever the mix of the labels.

Scores come from two sources, whose log likelihood ratio is linear in the score. Shots that show
the concept are all of the first. Other shots are of the second, apart from a few look-alikes,
which the detector cannot tell from the real thing. An unlabelled shot is of either kind. The line
and both shares are fitted together by empirical likelihood; with no look-alikes and no unlabelled
shots, that is Platt scaling.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from shotindex.arrays import Array, Floats
from shotindex.stored import Stored

# A few absent labels cannot say how many high scores are look-alikes, and then two beliefs decide.
# Each is normal in log odds: most concepts are rare, and a weak detector has more look-alikes.
_USUAL_SHARE, _SHARE_SPREAD = 0.01, 0.9
_LOOK_ALIKES, _LOOK_ALIKE_SPREAD = 0.35, 1.0  # times the share of misordered pairs, to the 1.5


@dataclass(frozen=True)
class Calibration(Stored):
    slope: float
    offset: float
    look_alikes: float
    """Their share of the shots that do not show the concept."""
    hidden_share: float
    """The estimated share of unlabelled shots that show the concept."""

    def probability(self, scores: Floats, share: float) -> Floats:
        """For shots among which `share` show the concept. It never falls as the score rises."""
        ratio = self.slope * scores.astype(np.float64) + self.offset
        prior = logit(np.clip(share, 1e-7, 1 - 1e-7))
        return expit(prior - _mixed(-ratio, 1 - self.look_alikes)).astype(np.float32)


def calibrate(present: Floats, absent: Floats, unlabelled: Floats) -> Calibration:
    """Fit on validation scores. `absent` or `unlabelled`, a random sample, may be empty."""
    others = np.sort(np.concatenate([absent, unlabelled]))
    misordered = 1 - np.searchsorted(others, present).mean() / len(others)
    first = _fit(present, absent, unlabelled, misordered)
    # Hidden positives outrank half of the labelled ones, which is no fault of the detector.
    misordered -= first.hidden_share / 2 * len(unlabelled) / len(others)
    return _fit(present, absent, unlabelled, misordered)


def _fit(present: Floats, absent: Floats, unlabelled: Floats, misordered: float) -> Calibration:
    everything = np.concatenate([present, absent, unlabelled]).astype(np.float64)
    centre, spread = everything.mean(), max(everything.std(), 1e-6)
    levels, level = np.unique(((everything - centre) / spread).round(2), return_inverse=True)
    groups = np.split(level, np.cumsum([len(present), len(absent)]))
    n_present, n_absent, n_unlabelled = (np.bincount(g, minlength=len(levels)) for g in groups)
    # Softened labels keep the slope finite when the classes do not overlap.
    targets = n_present * (1 - 0.5 / (len(present) + 1))
    targets += n_absent * 0.5 / (len(absent) + len(unlabelled) + 1)
    usual_look_alikes = logit(_LOOK_ALIKES * max(misordered, 0.1 / len(present)) ** 1.5)

    def loss(parameters: Array) -> float:
        ratio = parameters[0] * levels + parameters[1]
        hidden, alike = expit(parameters[2:])
        high = hidden + (1 - hidden) * alike
        overall = targets.sum() + alike * len(absent) + high * len(unlabelled)
        likelihood = (
            targets @ ratio
            + n_absent @ _mixed(ratio, alike)
            + n_unlabelled @ _mixed(ratio, high)
            - (n_present + n_absent + n_unlabelled)
            @ _mixed(ratio, min(overall / len(everything), 1 - 1e-9))
        )
        surprise = ((parameters[2] - logit(_USUAL_SHARE)) / _SHARE_SPREAD) ** 2
        surprise += ((parameters[3] - usual_look_alikes) / _LOOK_ALIKE_SPREAD) ** 2
        return float(surprise / 2 - likelihood)

    bounds = [(1e-3, 100), (-200, 200), (-12, 12), (-18, 2)]
    start = [1, 0, logit(_USUAL_SHARE), usual_look_alikes]
    slope, offset, hidden, alike = minimize(loss, start, bounds=bounds, tol=1e-12).x
    return Calibration(
        slope / spread, offset - slope * centre / spread, expit(alike), expit(hidden)
    )


def _mixed(ratio: Array, share: float) -> Array:
    """The log likelihood ratio of a mixture that has `share` of the first source."""
    return np.logaddexp(np.log1p(-share), np.log(share) + ratio)
