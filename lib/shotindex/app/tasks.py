"""What the app's jobs do: `python -m shotindex.app.tasks KIND ARGUMENTS_AS_JSON`."""

import json
import logging
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from shotindex.access import Access
from shotindex.app.jobs import STEP
from shotindex.errors import BusyError, ShotIndexError
from shotindex.index import Index
from shotindex.messages import say
from shotindex.stages.fit import fitted_recipe
from shotindex.stages.text import text_preset
from shotindex.store.lock import brief_turn

_RETRY_S = 5


def log(location: str) -> None:
    """Every writer empties the inbox first, so this one has nothing else to do."""
    access = Access(None, location)
    access.require_index()
    with suppress(BusyError), brief_turn(Path(location)), access.writing():
        pass


def upgrade(location: str) -> None:
    _step("Upgrading the index", Access(None, location).require_index)


def encode(location: str) -> None:
    def work() -> None:
        with Access(None, location).writing() as tables:
            fitted_recipe(tables, text_preset(tables)).encode()

    _step("Describing every moment", work)


def publish(location: str, concept: str, text: str | None, probability: float | None) -> None:
    index, names = Index(None, location), {concept: text} if text else None
    trained = _step("Training the detector", lambda: index.train(names=names, concepts=[concept]))
    _step("Scoring the whole archive", partial(index.detect, trained.first()["model"]))
    if probability is not None:
        _step(
            "Setting the threshold",
            lambda: index.threshold(probability=probability, concepts=[concept]),
        )


def _step(title: str, work: Callable[[], Any]) -> Any:
    say(STEP + title)
    while True:
        try:
            return work()
        except BusyError:
            say("Waiting for another command that is writing to the index.")
            time.sleep(_RETRY_S)


if __name__ == "__main__":
    os.nice(3)  # so that searches go first
    logging.getLogger().addHandler(logging.NullHandler())  # py4j logs each error that it raises
    tasks: dict[str, Any] = {each.__name__: each for each in (log, upgrade, encode, publish)}
    try:
        tasks[sys.argv[1]](**json.loads(sys.argv[2]))
    except ShotIndexError as error:
        sys.exit(str(error))
