"""The first paper's top-down attention on deep tokens: patches count by how they vote.

There is no bottom-up saliency, since tokens already tell objects from their surroundings. The model
is a ridge discriminant, so that leaving out a file is a subtraction.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field
from scipy.linalg import cho_factor, cho_solve

from shotindex.arrays import Bools, Floats, Ints, Pixels, unit_rows
from shotindex.boxes import WHOLE_FRAME, Regions
from shotindex.encoders.base import Keyframe
from shotindex.encoders.tokens import (
    Tokens,
    all_patches_of,
    coarsest,
    grid_of,
    patches_of,
    weights_of,
    with_bars,
)
from shotindex.errors import InputError
from shotindex.focuses.base import Focus
from shotindex.settings import Settings
from shotindex.vision.features.token_codes import TokenCoder
from shotindex.vision.regions.likeness import (
    LEVEL,
    excess,
    likeness,
    share_votes,
    strongest_objects,
)
from shotindex.vision.regions.shapes import bounding_box

_POSITIVES, _OUTLINED = 400, 100
_RIDGE = 2.0  # as a trace; that of the covariance is below 1
_STANDING_OUT = 6.0
_PRIOR = 50  # imagined negatives at the archive's mean token, which steady a few real ones
_UNSURE = 0.1  # patches this little below an object's level count as neither it nor background


class TokenAttentionSettings(Settings):
    encoder: str = "tokens"
    sharpness: Annotated[float, Field(gt=0, le=100)] = 35
    """A patch weighs exp(sharpness × its vote); votes lie within about ±1."""
    rounds: Annotated[int, Field(ge=0, le=10)] = 2
    """How often the keyframes are pooled by their votes and the model is fitted again."""
    outline_rounds: Annotated[int, Field(ge=0, le=10)] = 3
    """How often the model that gives boxes is widened. It has no effect on scores."""
    negatives: Annotated[int, Field(ge=10, le=10_000)] = 2000
    """The most negative keyframes that it learns from."""


@dataclass(frozen=True, eq=False)
class TokenAttention(Focus, tag="focuses.token_attention"):
    """Unit linear models over patch tokens.

    models: (n_folds + 1, n_dimensions). Each has never seen its fold; the last has seen them all.
    outline: (n_dimensions,). It tells the whole of an object from its surroundings.
    """

    options = TokenAttentionSettings
    learns = True

    encoder: str
    sharpness: float
    models: Floats
    outline: Floats

    @classmethod
    def fit(
        cls,
        positives: Sequence[Keyframe],
        negatives: Sequence[Keyframe],
        options: TokenAttentionSettings,
        rng: np.random.Generator,
    ) -> Self:
        shown = boxed_first(positives, _POSITIVES)
        models = _learn_attention([*shown, *negatives[: options.negatives]], len(shown), options)
        outline = models[-1]
        for _ in range(options.outline_rounds):
            outline = _widen_outline(shown[:_OUTLINED], options.encoder, outline)
        return cls(options.encoder, options.sharpness, models, outline)

    def model_for(self, keyframe: Keyframe) -> Floats:
        return self.models[min(keyframe.fold, len(self.models) - 1)]

    def regions(self, keyframe: Keyframe) -> Regions:
        votes = keyframe.votes(self.encoder, self.model_for(keyframe))
        weights = _weights(votes.reshape(1, -1), self.sharpness)
        return Regions(WHOLE_FRAME.boxes, weights.reshape(1, *votes.shape))

    def describe(self, keyframe: Keyframe, encoder: str) -> Floats:
        """Its own encoder's patches are pooled together, of whatever granularity they are."""
        if encoder != self.encoder:
            return super().describe(keyframe, encoder)
        tokens, code = _tokens(keyframe, encoder), keyframe.code(encoder)
        model, packed = self.model_for(keyframe)[None], all_patches_of(code)
        return tokens.in_context(_attend(tokens.coder, packed, model, self.sharpness), code)

    def locate(self, keyframe: Keyframe) -> Regions:
        mask = strongest_objects(self._heat(keyframe), 1)[0]
        return Regions(bounding_box(mask)[None], masks=mask[None].astype(np.float32))

    def instances(self, keyframe: Keyframe, most: int) -> Regions:
        """Each separate object, scored by its weight beside the heaviest."""
        heat = self._heat(keyframe)
        masks = strongest_objects(heat, most)
        weights = np.tensordot(masks, excess(heat), 2)
        boxes = np.array([bounding_box(mask) for mask in masks])
        return Regions(boxes, masks=masks.astype(np.float32), scores=weights / weights[0])

    def _heat(self, keyframe: Keyframe) -> Floats:
        heat = _heat(keyframe, self.encoder, self.outline)
        return with_bars(heat, coarsest(keyframe.code(self.encoder)), 0)


def boxed_first(positives: Sequence[Keyframe], most: int) -> list[Keyframe]:
    """The first so many, but preferring those on which the user has drawn."""
    return heapq.nsmallest(most, positives, key=lambda keyframe: not len(keyframe.drawn))


def _learn_attention(
    keyframes: Sequence[Keyframe], n_positives: int, options: TokenAttentionSettings
) -> Floats:
    """Alternate between fitting a discriminant and pooling by it, for all folds at once.

    Drawn boxes, if any, give the first model. Each later one is averaged with the last: fitted only
    against the look-alikes that it finds in the negatives, it would forget what they all share.
    """
    coder = _tokens(keyframes[0], options.encoder).coder
    patches = [all_patches_of(each.code(options.encoder)) for each in keyframes]
    files, folds = np.array([(each.file, each.fold) for each in keyframes]).T
    present = np.arange(len(keyframes)) < n_positives
    drawn = present & np.array([len(each.drawn) > 0 for each in keyframes])
    seen = folds != np.arange(folds.max() + 2)[:, None]  # (n_models, n)
    guided = (seen & drawn).any(axis=1)

    first = [
        coder.pool(packed, _drawn_weights(keyframe, options.encoder))[0]
        if boxed
        else _what_stands_out(coder, packed)
        for keyframe, packed, boxed in zip(keyframes, patches, drawn, strict=True)
    ]
    pooled = np.tile(first, (len(seen), 1, 1))  # (n_models, n, n_dimensions)

    def fit(taught: Bools) -> list[Floats]:
        each_model = zip(pooled, seen & taught, seen & ~present, strict=True)
        fitted = [_discriminants(*each, files) for each in each_model]
        return [np.array(part) for part in zip(*fitted, strict=True)]

    models, poolers = fit(np.where(guided[:, None], drawn, present))
    for _ in range(options.rounds):
        for at in np.flatnonzero(~drawn):
            pooled[:, at] = _attend(coder, patches[at], poolers[:, at], options.sharpness)
        new_models, new_poolers = fit(present)
        models, poolers = unit_rows(models + new_models), unit_rows(poolers + new_poolers)
    return models


def _what_stands_out(coder: TokenCoder, packed: Pixels) -> Floats:
    """Patches pooled by how unlike their mean they are, or small things would count for nothing."""
    mean = coder.pool(packed, np.ones((1, len(packed)), np.float32))
    return _attend(coder, packed, -mean, _STANDING_OUT)[0]


def _drawn_weights(keyframe: Keyframe, encoder: str) -> Floats:
    """(1, n) for `all_patches_of`. A patch that a box only grazes counts for little."""
    code, boxes = keyframe.code(encoder), Regions(keyframe.drawn)
    grids = [code, coarsest(code)] if "coarse" in code else [code]
    return np.concatenate([weights_of(boxes, each).max(axis=0) ** 2 for each in grids])[None]


def _attend(coder: TokenCoder, packed: Pixels, models: Floats, sharpness: float) -> Floats:
    """(m, n_dimensions): the patches, pooled by each of m models' votes."""
    return coder.pool(packed, _weights(coder.votes(packed, models), sharpness))


def _discriminants(
    rows: Floats, present: Bools, absent: Bools, files: Ints
) -> tuple[Floats, Floats]:
    """The unit model for (n, n_dimensions) rows, and the (n, n_dimensions) one to pool each by.

    A positive is pooled by a model without its own file. Otherwise it would keep finding whatever
    it gave the model, such as its background, and not what it shares with the others.
    """
    count = int(absent.sum()) + _PRIOR
    centre = rows[absent].sum(axis=0) / count
    deviations = rows[absent] - centre
    covariance = deviations.T @ deviations / count
    covariance[np.diag_indices_from(covariance)] += _RIDGE / len(covariance)
    pulls = cho_solve(cho_factor(covariance), (rows[present] - centre).T).T
    model = unit_rows(pulls.sum(axis=0))
    poolers = np.tile(model, (len(rows), 1))
    others = files[present, None] != files[present]
    if others.any():
        poolers[present] = unit_rows(others @ pulls)
    return model, poolers


def _widen_outline(positives: Sequence[Keyframe], encoder: str, model: Floats) -> Floats:
    """From a model that may know only a telling part, to one that knows the whole object.

    It contrasts objects with the rest of their own frames, which cancels rails, water and sky.
    """
    contrast = np.zeros_like(model)
    for keyframe in positives:
        heat = _heat(keyframe, encoder, model).ravel()
        sides = np.array([heat > LEVEL, heat < LEVEL - _UNSURE], np.float32)
        if sides[1].any():
            packed = patches_of(coarsest(keyframe.code(encoder)))
            tokens = _tokens(keyframe, encoder).coder.unpack(packed)
            inside, outside = sides @ tokens / sides.sum(axis=1, keepdims=True)
            contrast += inside - outside
    return unit_rows(contrast)


def _heat(keyframe: Keyframe, encoder: str, model: Floats) -> Floats:
    """(rows, columns), from 0 to 1: the model's votes, shared among like patches."""
    coder, code = _tokens(keyframe, encoder).coder, coarsest(keyframe.code(encoder))
    alike = keyframe.once((likeness, encoder), lambda: likeness(coder.unpack(patches_of(code))))
    votes = coder.votes(patches_of(code), model[None])[0]
    return share_votes(votes, alike).reshape(grid_of(code))


def _weights(votes: Floats, sharpness: float) -> Floats:
    return np.exp(np.float32(sharpness) * (votes - votes.max(axis=1, keepdims=True)))


def _tokens(keyframe: Keyframe, name: str) -> Tokens:
    encoder = keyframe.encoders[name]
    if not isinstance(encoder, Tokens):
        raise InputError(f"token_attention needs an encoder of kind tokens, and {name} is not one.")
    return encoder
