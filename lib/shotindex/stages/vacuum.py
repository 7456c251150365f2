"""Giving back the space of what nothing needs."""

from shotindex.messages import say
from shotindex.stages.enlarge import drop_unwanted
from shotindex.stages.fit import latest_encoders
from shotindex.store.compaction import reclaim
from shotindex.store.models import encoder_ids
from shotindex.store.tables import Tables


def vacuum(tables: Tables, keep_hours: float) -> None:
    """Drop replaced encoders and their codes, then delete files that only old versions need."""
    in_models = encoder_ids(tables.fetch("models", "encoders"))
    wanted = in_models | set(latest_encoders(tables)["encoder"])
    replaced = set(tables.fetch("encoders", "encoder")["encoder"]) - wanted
    for table in ("features", "encoders"):
        tables.delete(table, {"encoder": replaced})
    drop_unwanted(tables)
    reclaim(tables, keep_hours)
    say(f"Reclaimed the space of everything replaced more than {keep_hours:g} hours ago.")
