"""Which file each row of the catalogue is about, once files have moved, changed or gone."""

import pandas as pd


def homes(rows: pd.DataFrame, prints: pd.Series) -> pd.Series:
    """Each row's file today, or None. No file gets two rows.

    rows: `media` and `fingerprint`, as they were. prints: today's fingerprints by path.
    A row goes with its content, and failing that stays with whatever is at its path.
    """
    found = rows["media"].where(rows["media"].map(prints).eq(rows["fingerprint"]), None)
    free: dict[str, list[str]] = {}
    for media, fingerprint in prints.drop(found.dropna()).dropna().sort_index().items():
        free.setdefault(fingerprint, []).append(media)
    for at, fingerprint in rows[found.isna()].sort_values("media")["fingerprint"].items():
        if free.get(fingerprint):
            found[at] = free[fingerprint].pop(0)
    stays = found.isna() & rows["media"].isin(prints.index) & ~rows["media"].isin(found)
    return found.mask(stays, rows["media"])
