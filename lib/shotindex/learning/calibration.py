"""From scores to probabilities that hold for the archive, whatever the mix of the labels.

Present labels are a sample of the moments that show the concept. So, score by score, they outnumber
a sample of unlabelled moments in proportion to the probability that is sought. Unfamiliar footage
that scores below every present label is thereby no hidden positive, wherever absent labels lie.

Every logistic curve on a grid is weighed by how well it explains that, and by a prior. Few labels
leave many curves standing, and their average is as unsure as it should be.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, softmax

from shotindex.arrays import Array, Floats
from shotindex.stored import Stored

_BINS = 8  # to a unit of standard score
_CEILINGS = (1.0, 0.75, 0.4)  # a weak detector cannot tell look-alikes from the real thing
_KEPT_CURVES = 64
_LEAST_SLOPE = 0.05
_WIDEST_GAP = 5
_SAY_OF_ABSENT = 8  # in log likelihood
_DOUBT = 0.5  # imagined wrong answers of each kind, so that a few right ones prove little
_TINY = 1e-300


@dataclass(frozen=True)
class Calibration(Stored, tag="calibration"):
    """A weighted sum of rising logistic curves."""

    slopes: tuple[float, ...]
    offsets: tuple[float, ...]
    weights: tuple[float, ...]

    def probability(self, scores: Array) -> Floats:
        """It never falls as the score rises."""
        curves = expit(scores.astype(np.float64)[:, None] * self.slopes + self.offsets)
        return (curves * self.weights).sum(axis=1).astype(np.float32)


def calibrate(present: Array, absent: Array, unlabelled: Array, found: float) -> Calibration:
    """Fit on validation scores. Either `absent` or `unlabelled`, a random sample, may be empty.

    With no unlabelled scores, the labels are taken for a fair sample of the archive.
    found: the share of the whole archive that is labelled present.
    """
    counts = _Counts.of(present, absent, unlabelled)
    if counts.gap <= 0:  # no better than chance
        share = found if len(unlabelled) else len(present) / (len(present) + len(absent))
        return Calibration((0.0,), (logit(np.clip(share, 1e-4, 0.8)),), (1.0,))
    coarse = _Curves.on_grid((np.log(_LEAST_SLOPE), np.log(16)), (-8, 14))
    curves = coarse.around(_posterior(coarse, counts, found))
    return _average(curves, _posterior(curves, counts, found), counts)


def correct_log_odds(present: Array, absent: Array, unlabelled: Array, shift: float) -> Calibration:
    """For scores that, with `shift` added, are believed to be log odds. Any may be empty.

    The more labels there are, the further they can move the curve.
    """
    if not len(present) and not len(absent):
        return Calibration((1.0,), (shift,), (1.0,))
    counts = _Counts.around(-shift, 1, 0, present, absent, unlabelled)
    curves = _Curves.on_grid((np.log(0.2), np.log(4)), (-8, 8), ceilings=(1.0,))

    def posterior(curves: _Curves) -> Array:
        prior = _log_bell(curves.log_slopes, 0, 0.25) + _log_bell(curves.offsets, 0, 1)
        chances = curves.at(counts.levels)
        if not len(unlabelled):
            return softmax(prior + _answers_likelihood(chances, counts))
        return softmax(prior + _likelihood(chances, _shares(chances, counts)[:, None], counts))

    curves = curves.around(posterior(curves))
    return _average(curves, posterior(curves), counts)


def systematic_sample(weights: Array, count: int) -> Array:
    """`count` places, each as often as its share of the weights asks for, with no randomness."""
    return np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count * weights.sum())


@dataclass(frozen=True, eq=False)
class _Counts:
    """Histograms of standard scores, on which the present labels have a mean of 0."""

    centre: float
    spread: float
    gap: float  # from the usual other moment up to 0: about 1 if the detector is weak, 3 if good
    levels: Array  # (n_bins,), rising, and so are the three counts
    present: Array
    absent: Array
    unlabelled: Array

    @classmethod
    def of(cls, present: Array, absent: Array, unlabelled: Array) -> Self:
        scores = np.concatenate([present, absent, unlabelled]).astype(np.float64)
        shown, others = scores[: len(present)], scores[len(present) :]
        centre, lead = shown.mean(), shown.mean() - np.median(others)
        spread = max(np.sqrt((shown.var() + others.var()) / 2), abs(lead) / _WIDEST_GAP, 1e-6)
        return cls.around(centre, spread, lead / spread, present, absent, unlabelled)

    @classmethod
    def around(cls, centre: float, spread: float, gap: float, *samples: Array) -> Self:
        scores = np.concatenate(samples).astype(np.float64)
        bins, at = np.unique(((scores - centre) / spread * _BINS).round(), return_inverse=True)
        parts = np.split(at, np.cumsum([len(each) for each in samples[:-1]]))
        counts = [np.bincount(part, minlength=len(bins)) for part in parts]
        return cls(centre, spread, gap, bins / _BINS, *counts)

    @property
    def picked_by_score(self) -> bool:
        """Whether absent labels clearly outscore unlabelled moments, as those from `suggest` do."""
        below = (self.unlabelled.cumsum() - self.unlabelled / 2) / self.unlabelled.sum()
        variance = self.absent.sum() * (1 + self.absent.sum() / self.unlabelled.sum()) / 12
        return bool(self.absent @ (below - 0.5) > 2.5 * np.sqrt(variance))


@dataclass(frozen=True, eq=False)
class _Curves:
    """ceiling × logistic(slope × standard score + offset). Each field is (n_curves,)."""

    log_slopes: Array
    offsets: Array
    ceilings: Array

    @classmethod
    def on_grid(
        cls,
        log_slopes: tuple[float, float],
        offsets: tuple[float, float],
        ceilings: Sequence[float] = _CEILINGS,
    ) -> Self:
        axes = np.linspace(*log_slopes, 16), np.linspace(*offsets, 36), ceilings
        return cls(*(axis.ravel() for axis in np.meshgrid(*axes)))

    def around(self, posterior: Array) -> Self:
        """A finer grid over the curves that matter. Many labels leave very few."""
        matter = posterior > posterior.max() / 1000

        def span(values: Array) -> tuple[float, float]:
            step = np.diff(np.unique(values))[0]
            low, high = values[matter].min() - step, values[matter].max() + step
            return max(low, values.min()), min(high, values.max())

        return self.on_grid(
            span(self.log_slopes), span(self.offsets), list(dict.fromkeys(self.ceilings))
        )

    def at(self, levels: Array) -> Array:
        """(n_curves, n_levels) probabilities."""
        lines = np.exp(self.log_slopes)[:, None] * levels + self.offsets[:, None]
        return self.ceilings[:, None] * expit(lines)


def _average(curves: _Curves, posterior: Array, counts: _Counts) -> Calibration:
    kept = systematic_sample(posterior, _KEPT_CURVES)
    slopes = np.exp(curves.log_slopes[kept]) / counts.spread
    offsets = curves.offsets[kept] - slopes * counts.centre
    return Calibration(tuple(slopes), tuple(offsets), tuple(curves.ceilings[kept] / _KEPT_CURVES))


def _shares(chances: Array, counts: _Counts) -> Array:
    """By each curve, the share of the unlabelled moments that show the concept."""
    return (chances @ counts.unlabelled + 0.5) / (counts.unlabelled.sum() + 1)


def _posterior(curves: _Curves, counts: _Counts, found: float) -> Array:
    chances = curves.at(counts.levels)
    prior = _shape_prior(curves, counts.gap)
    if not counts.unlabelled.any():
        return softmax(prior + _answers_likelihood(chances, counts))
    shares = _shares(chances, counts)
    prior += _share_prior(shares, counts.gap, found)
    return softmax(prior + _likelihood(chances, shares[:, None], counts))


def _likelihood(chances: Array, shares: Array, counts: _Counts) -> Array:
    """For each curve, the log likelihood of which moments are labelled how, given their scores."""
    present = counts.present, chances / shares
    absent = counts.absent, (1 - chances) / (1 - shares)
    unlabelled = counts.unlabelled, np.ones_like(chances)
    without_absent = _samples_likelihood(present, unlabelled)
    if counts.picked_by_score:
        return without_absent + _answers_likelihood(chances, counts)
    # Absent labels may be a fair sample too. But they cannot overrule the present ones by much.
    with_absent = _samples_likelihood(present, absent, unlabelled)
    fallback = without_absent - without_absent.max() - _SAY_OF_ABSENT
    return np.logaddexp(with_absent - with_absent.max(), fallback)


def _samples_likelihood(*samples: tuple[Array, Array]) -> Array:
    """Of the sample that each score came from. Each is a histogram and its (n_curves, n_bins)
    density relative to the archive's. This assumes no shape for the scores.
    """
    rates = [counts.sum() * density + _TINY for counts, density in samples]
    total = np.sum(rates, axis=0)
    each = [np.log(rate / total) @ counts for (counts, _), rate in zip(samples, rates, strict=True)]
    return np.sum(each, axis=0)


def _answers_likelihood(chances: Array, counts: _Counts) -> Array:
    """Platt's. It holds where moments were picked for judging before anyone knew the answers."""
    yes = counts.present + _DOUBT * counts.absent / max(counts.absent.sum(), 1)
    no = counts.absent + _DOUBT * counts.present / max(counts.present.sum(), 1)
    return np.log(chances + _TINY) @ yes + np.log(1 - chances + _TINY) @ no


def _shape_prior(curves: _Curves, gap: float) -> Array:
    """A log density. The wider the gap, the steeper the curve, and the less likely a ceiling."""
    slope = _log_bell(curves.log_slopes, np.log(1.7 * gap**0.6), 0.45)
    ceiling = np.where(curves.ceilings < 1, 5 - 4 * gap, 0)
    return slope + _log_bell(curves.offsets, 3, 5) + ceiling


def _share_prior(shares: Array, gap: float, found: float) -> Array:
    """A log density for the concept's share of the unlabelled moments.

    A good detector's scores show the share, and then any will do. A weak one's do not, and then the
    concept is taken to be rare, unless much of the archive is already labelled present.
    """
    rare = np.exp(_log_bell(logit(shares), logit(0.0075), 0.5))
    more_than_found = np.exp(_log_bell(logit(shares), logit(np.clip(found, 1e-9, 0.5)) + 1.5, 0.9))
    any_share = shares * (1 - shares)
    return np.log(rare + 10 * found**2 * more_than_found + np.exp(2 * gap - 8.3) * any_share)


def _log_bell(values: Array, centre: float, spread: float) -> Array:
    return -(((values - centre) / spread) ** 2) / 2
