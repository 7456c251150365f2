"""The train stage: one task per concept, on a training set that is broadcast once."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from shotindex.arguments import check_name
from shotindex.batches import Batches
from shotindex.detectors.examples import Examples
from shotindex.detectors.preset import (
    DEFAULT_PRESET,
    NAME,
    Preset,
    built_in_presets,
    load_preset,
    without_name,
)
from shotindex.detectors.records import TrainingSet, training_rows, training_schema
from shotindex.errors import InputError, unknown
from shotindex.formats.label_rules import stacked
from shotindex.messages import counted, listed, remind, say
from shotindex.runtime.progress import showing, tracked
from shotindex.runtime.tasks import run_tasks
from shotindex.runtime.transfer import Broadcast, open_all
from shotindex.stages import names as named
from shotindex.stages import placed
from shotindex.stages.encode import Recipe
from shotindex.stages.fit import fitted_recipe
from shotindex.stages.text import text_preset
from shotindex.steps import naming, placing, training
from shotindex.store import models
from shotindex.store.identity import digest
from shotindex.store.schemas import BYTES, TABLES
from shotindex.store.tables import Tables
from shotindex.stored import pack, unpack

_EXAMPLES = pa.schema({"examples": BYTES})
_FEWEST_OTHERS, _SHARE_OF_OTHERS = 20, 0.1  # of moments
_FILES_A_CORE = 4  # of the training set, all of which each task maps
_CONCEPTS_PER_COMMIT = 12  # per core
Labels = Mapping[str, pd.DataFrame]
"""Each concept's training labels."""
Rows = Mapping[str, Mapping[str, object]]
"""For each concept, the columns of `models` that are known before it is trained."""


def choose_preset(
    tables: Tables | None, preset: str | Path | None, model: str | None, changes: Mapping[str, Any]
) -> tuple[str, Preset]:
    """The model's name and preset. A model keeps its settings unless a preset is named.

    tables: None if there is no index yet.
    """
    if preset is None and tables is not None:
        model = model or models.current_model(tables)
        if model and (settings := models.stored_preset(tables, model)):
            return model, load_preset(without_name(settings), changes)
    if preset is None:
        preset = model if model and model in built_in_presets() else DEFAULT_PRESET
    name = Path(preset).stem if model is None else model
    return check_name("model", name), load_preset(preset, changes)


def train(
    tables: Tables,
    model: str,
    preset: Preset,
    concepts: Sequence[str] | None,
    refit: bool,
    new_names: Mapping[str, str] | None = None,
) -> None:
    """Train the concepts whose labels, name or settings changed, or whose archive has grown."""
    everything = placed.placed_labels(tables)
    names = named.with_new(tables, new_names or {}, everything["concept"].unique())
    labels, held = _by_concept(everything, names, concepts), placing.held_out(everything)
    recipes = _recipes(tables, preset, labels, names, _only_tested(labels, held), refit)

    size = models.archive_size(placed.originals(tables))
    archive = digest([sorted(held), _has_other_footage(tables, everything, size.moments)])
    inputs = {
        concept: _inputs(recipe, archive, names.get(concept), labels[concept])
        for recipe, own in recipes
        for concept in own
    }
    known = tables.fetch("models", "concept", "inputs", "archive_shots", where={"model": [model]})
    unchanged = known["inputs"].eq(known["concept"].map(inputs)) & models.suit(known, size)
    current, trained = set(known["concept"][unchanged]), set[str]()
    for recipe, own in recipes:
        due = {concept: labels[concept] for concept in sorted(own - current)}
        to_read = {concept: names[concept] for concept in due if concept in names}
        scorers = naming.scorers(recipe.load(NAME), to_read) if to_read else {}
        named.store_names(tables, names)  # only now, since one that cannot be read must not stay
        columns = {"model": model, "archive_shots": size.shots}
        rows = {c: columns | {"inputs": inputs[c], "description": names.get(c)} for c in due}
        trained |= _train_due(recipe, due, scorers, held, size.moments, rows) if due else set()
    if not concepts and (kept := sorted(set(known["concept"]) - current - trained)):
        remind(
            f"For want of labels, the earlier detectors of {listed(list(map(repr, kept)))} stay. "
            "`remove --model MODEL --concept CONCEPT` drops one."
        )
    if not trained and not current:
        raise InputError("No concept has enough labels to train on. Add some with `label`.")
    models.make_current(tables, model)
    say(f"Model {model!r}: trained {counted(len(trained), 'concept')}, {len(current)} up to date.")


def _by_concept(
    labels: pd.DataFrame, names: Collection[str], concepts: Sequence[str] | None
) -> Labels:
    """For every concept that has labels or a name, or for those asked for."""
    known = sorted({*labels["concept"].unique(), *names})
    if not known:
        raise InputError("The index has no labels. Add some with `label`, or give --names.")
    if unlabelled := sorted(set(concepts or ()) - set(known)):
        raise unknown("labelled concept", unlabelled[0], known)
    teaching = placing.teaching(labels, known)
    return {concept: teaching[concept] for concept in concepts or known}


def _recipes(
    tables: Tables,
    preset: Preset,
    labels: Labels,
    names: Collection[str],
    barred: set[str],
    refit: bool,
) -> list[tuple[Recipe, set[str]]]:
    """That of the concepts with a name, and then that of the others, each with its concepts."""
    with_name, without = labels.keys() & names, labels.keys() - names
    if not with_name:
        _check_enough(labels, preset)
        return [(fitted_recipe(tables, preset, barred, refit), without)]
    siglip = text_preset(tables, preset.text_model).encoders["siglip"]
    recipe = fitted_recipe(tables, preset.with_name(siglip), barred, refit)
    plain = Recipe.of(tables, preset, {name: recipe.ids[name] for name in preset.encoders})
    return [(recipe, with_name), (plain, without)]


def _check_enough(labels: Labels, preset: Preset) -> None:
    most, leader = max((rows["present"].sum(), concept) for concept, rows in labels.items())
    if most < preset.min_positives:
        raise InputError(
            f"A concept needs {preset.min_positives} present labels to train on, and the most that "
            f"any has is {most}, for {leader!r}. Add some with `label`, or give --names."
        )


def _only_tested(labels: Labels, held: set[str]) -> set[str]:
    """Test media, less any that are trained on too."""
    taught = {file for rows in labels.values() for file in rows["file_id"].unique()}
    if both := taught & held:
        remind(
            f"Found both train and test labels on {counted(len(both), 'file')}, counting identical "
            "copies as one. AP on them will be higher than on new files."
        )
    return held - taught


def _has_other_footage(tables: Tables, labels: pd.DataFrame, n_moments: int) -> bool:
    """Detectors that have met only labelled files must learn anew when much else arrives."""
    unlabelled = placed.originals(tables, but=set(labels["content_id"])).count()
    return bool(unlabelled >= max(_FEWEST_OTHERS, _SHARE_OF_OTHERS * n_moments))


def _inputs(recipe: Recipe, archive: str, description: str | None, labels: pd.DataFrame) -> str:
    checksum = int(pd.util.hash_pandas_object(labels, index=False).sum())
    return digest([recipe.preset_json, recipe.ids_json, archive, description, checksum])


def _train_due(
    recipe: Recipe,
    labels: Labels,
    scorers: naming.Scorers,
    held: set[str],
    n_moments: int,
    rows: Rows,
) -> set[str]:
    """Returns the concepts that had a name or enough labels."""
    tables, preset = recipe.tables, recipe.preset
    sample = placed.draw(placed.originals(tables), training.random_moments(preset), preset.seed)
    spans = pd.concat(own[placing.SPAN] for own in labels.values())
    near = sample[:0] if len(sample) == n_moments else placed.moments_near(tables, spans)
    names = {}
    if scorers:
        recipe.encode()
        leads = named.find_leads(recipe, scorers, held, n_moments)
        names = naming.with_leads(scorers, leads)
        near = stacked(near, leads.drop(columns="concept"))
    catalogue = training.catalogue_of(sample, near, held, n_moments, preset.seed)
    examples, problems = training.choose_examples(catalogue, labels, preset, names)
    for concept, problem in problems.items():
        remind(f"Skipped {concept!r}: {problem}.")
    if examples:
        if not scorers:
            recipe.encode()
        with _pooled(recipe, training.needed_keyframes(catalogue, examples)) as training_set:
            _train_concepts(recipe, training_set, examples, rows)
    return set(examples)


@contextmanager
def _pooled(recipe: Recipe, wanted: pd.DataFrame) -> Iterator[Sequence[Broadcast]]:
    """The training set, in which executors have pooled what all concepts share."""
    tables, portable, schema = recipe.tables, recipe.portable, training_schema(recipe.preset)

    def work(batches: Batches) -> Iterator[pa.RecordBatch]:
        return (training_rows(batch, *portable.open()) for batch in batches)

    keyframes = recipe.keyframes(tables.frame(wanted), len(wanted))
    keyframes = keyframes.coalesce(_FILES_A_CORE * tables.slots)
    with ExitStack() as stack:
        with showing(tables.spark, "Pooling"):
            files = stack.enter_context(tables.scratch.making(keyframes, work, schema))
        yield files


def _train_concepts(
    recipe: Recipe,
    training_set: Sequence[Broadcast],
    examples: Mapping[str, Examples],
    rows: Rows,
) -> None:
    tables, portable, schema = recipe.tables, recipe.portable, TABLES["models"].arrow
    concepts = sorted(examples, key=lambda concept: -len(examples[concept].rows))
    packed = pa.table({"examples": [pack(examples[each]) for each in concepts]}, _EXAMPLES)
    plans = tables.scratch.send_once(object(), lambda: packed)

    def work(at: int) -> Batches:
        chosen = unpack(plans.open()["examples"][at].as_py(), Examples)
        row = training.train_concept(TrainingSet(open_all(training_set), *portable.open()), chosen)
        row |= {"concept": concepts[at], **rows[concepts[at]]}
        row |= {"preset": portable.preset, "encoders": portable.ids}
        row["version"] = models.version_of(portable.ids, row["arrays"])
        row["trained_at"] = pd.Timestamp.now("UTC")
        yield pa.RecordBatch.from_pylist([row], schema)

    n_waves = int(np.ceil(len(concepts) / (_CONCEPTS_PER_COMMIT * tables.slots)))
    waves = np.array_split(np.arange(len(concepts)), n_waves)
    for wave in tracked(tables.spark, "Training", waves):
        where = {
            "model": [str(rows[concepts[0]]["model"])],
            "concept": [concepts[at] for at in wave],
        }
        tables.replace("models", run_tasks(tables.spark, wave.tolist(), work, schema), where)
