"""From a keyframe to the feature rows that a view classifies."""

from collections.abc import Mapping, Sequence

import numpy as np

from shotindex.arrays import Array
from shotindex.detectors.preset import Preset, split
from shotindex.encoders.base import Keyframe
from shotindex.errors import InputError
from shotindex.focuses.base import Focus

Focuses = Mapping[str, Focus]


def shared_focuses(preset: Preset) -> dict[str, Focus]:
    """The focuses that learn nothing, and so serve every concept."""
    kinds = {name: preset.focus(name) for name in preset.focuses}
    return {
        name: kind.fit([], [], options, np.random.default_rng(preset.seed))
        for name, (kind, options) in kinds.items()
        if not kind.learns
    }


def pool(keyframe: Keyframe, feature: str, focuses: Focuses) -> Array:
    """(n_regions, n_dimensions) for one ENCODER@FOCUS, computed once a keyframe."""
    encoder, name = split(feature)
    focus = focuses[name]
    key = (encoder, focus) if focus.learns else feature
    return keyframe.once(key, lambda: focus.describe(keyframe, encoder))


def side_by_side(parts: Sequence[Array]) -> Array:
    """Concatenate features. One of a single region is repeated beside one of several, or none."""
    if len(parts) == 1:
        return parts[0]
    if len(counts := {len(part) for part in parts}) > 1:
        if len(counts - {1}) > 1:
            raise InputError(
                "A view can hold only one focus of several regions. Make it two views."
            )
        (count,) = counts - {1}
        parts = [np.broadcast_to(part, (count, part.shape[1])) for part in parts]
    # A training set's rows are float16, and NumPy is slow to widen them.
    return np.concatenate(parts, axis=1, dtype=min(part.dtype for part in parts))
