from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from shotindex.steps.acts import as_judgments
from shotindex.steps.label_log import replay
from shotindex.store.inbox import Act, Inbox
from shotindex.store.location import Location


def act(at, start=None, end=None, present=True, author="one"):
    when = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=at)
    item = {"media": "a", "fingerprint": "f", "concept": "c", "start_s": start, "end_s": end}
    return Act(**item, present=present, author=author, judged_at=when)


@pytest.mark.parametrize("seed", range(5))
def test_gathered_entries_have_the_effect_of_an_entry_for_each_act(seed):
    rng = np.random.default_rng(seed)
    spans = [(None, None), (0, 2), (0, 4), (2, 4), (4, 6), (6, 8), (5, 7), (8, 9)]
    acts = [
        act(
            at, *spans[rng.integers(8)], rng.choice([True, False, None]), rng.choice(["one", "two"])
        )
        for at in range(14)
    ]
    apart = pd.concat([as_judgments([each], at) for at, each in enumerate(acts)], ignore_index=True)
    found, expected = (sorted(replay(rows).judged_at) for rows in (as_judgments(acts, 0), apart))
    assert found == expected


def test_each_persons_work_is_one_entry():
    acts = [act(at, at, at + 1, author=["one", "two"][at % 2]) for at in range(6)]
    assert as_judgments(acts, 7).entry.tolist() == [7, 8] * 3


def test_a_damaged_file_is_put_aside_and_stops_nothing(tmp_path, capsys):
    inbox = Inbox(Location.of(str(tmp_path)))
    inbox.put(act(0))
    (tmp_path / "inbox" / "x.json").write_text("{")
    assert inbox.read(inbox.names()) == [act(0)]
    assert (tmp_path / "inbox" / "x.json.damaged").exists()
    assert "x.json.damaged" in capsys.readouterr().err
