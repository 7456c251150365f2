"""Moving the judgments that the app has taken into the log. Every writer does this first."""

import pandas as pd

from shotindex.messages import counted, say
from shotindex.stages import ledger
from shotindex.stages.publish import publish_scores
from shotindex.steps.acts import as_judgments
from shotindex.store.inbox import INBOX, SOURCE, Inbox
from shotindex.store.location import files_at
from shotindex.store.tables import Tables


def log_inbox(tables: Tables) -> None:
    """The files go last. So what a kill interrupts is done again, and no act is logged twice."""
    if not _may_have_acts(tables):
        return
    inbox = Inbox(tables.location)
    if not (acts := inbox.read(names := inbox.names())):
        return
    log = ledger.read_log(tables)
    logged = set(log.judgments["judged_at"][log.judgments["source"] == SOURCE])
    if new := [act for act in acts if pd.Timestamp(act.judged_at) not in logged]:
        tables.append("judgments", as_judgments(new, log.next_entry))
    ledger.publish_labels(tables)
    publish_scores(tables)
    inbox.discard(names)
    say(f"Logged {counted(len(acts), 'judgment')} from the app.")


def _may_have_acts(tables: Tables) -> bool:
    """Spark is asked about other places, since it may be alone in having the keys to them."""
    location = tables.location
    if location.in_catalog:
        return False
    return bool(location.folder or files_at(tables.spark, location.path(INBOX)))
