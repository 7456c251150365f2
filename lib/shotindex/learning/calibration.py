"""From scores to probabilities that hold for the archive, whatever the mix of the labels."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from shotindex.arrays import Array, Floats
from shotindex.stored import Stored


@dataclass(frozen=True)
class Calibration(Stored):
    """The log likelihood ratio of a score is `slope * score + offset`."""

    slope: float
    offset: float
    hidden_share: float
    """The estimated share of unlabelled shots that show the concept."""

    def probability(self, scores: Floats, share: float) -> Floats:
        """For shots among which `share` show the concept."""
        prior = logit(np.clip(share, 1e-7, 1 - 1e-7))
        return expit(self.slope * scores + self.offset + prior).astype(np.float32)


def calibrate(present: Floats, absent: Floats, unlabelled: Floats) -> Calibration:
    """Fit on validation scores. `absent` or `unlabelled`, a random sample, may be empty.

    The unlabelled scores are a mixture of the other two kinds, and the curve and the mixing share
    are fitted together by empirical likelihood. With no unlabelled scores this is Platt scaling.
    Its softened targets keep the slope finite when the classes do not overlap.
    """
    scores = np.concatenate([present, absent, unlabelled]).astype(np.float64)
    centre, spread = scores.mean(), max(scores.std(), 1e-6)
    scores = (scores - centre) / spread
    n_present, n_labelled = len(present), len(present) + len(absent)
    softened = 1 - 0.5 / (n_present + 1), 0.5 / (len(scores) - n_present + 1)
    targets = np.repeat(softened, [n_present, len(absent)])

    def loss(parameters: Array) -> tuple[float, Array]:
        slope, offset, odds = parameters
        share, ratio = expit(odds), slope * scores + offset
        overall = (targets.sum() + share * len(unlabelled)) / len(scores)
        in_all, in_unlabelled = ratio + logit(overall), ratio[n_labelled:] + odds
        likelihood = (
            targets @ ratio[:n_labelled]
            + (np.logaddexp(0, in_unlabelled) - np.logaddexp(0, odds)).sum()
            - (np.logaddexp(0, in_all) + np.log1p(-overall)).sum()
            + odds - 5 * np.logaddexp(0, odds)  # as if 1 of 5 more unlabelled shots showed it
        )  # fmt: skip
        belief, hidden = expit(in_all), expit(in_unlabelled)
        by_ratio = np.concatenate([targets, hidden]) - belief
        by_overall = (overall - belief).sum() / (overall * (1 - overall))
        by_odds = (hidden - share).sum() + 1 - 5 * share
        by_odds += by_overall * share * (1 - share) * len(unlabelled) / len(scores)
        return -likelihood, -np.array([by_ratio @ scores, by_ratio.sum(), by_odds])

    bounds = [(1e-3, 100), (None, None), (-15, 15)]
    options = {"ftol": 1e-14, "gtol": 1e-7}
    slope, offset, odds = minimize(loss, [1, 0, -2], jac=True, bounds=bounds, options=options).x
    return Calibration(slope / spread, offset - slope * centre / spread, float(expit(odds)))
