"""Alignments as Praat TextGrids."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import quote

import pandas as pd

from scorefeatures.rows import OK, Tables

_LONGEST_STEM = 200  # bytes
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")


class FileNames:
    """A file name for each id, which stays apart from the others where a disk ignores case."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, name: str) -> str:
        # An id may hold a slash, or anything else that a file name cannot.
        stem = "".join(c if c.isalnum() else quote(c, safe=" ") for c in name)
        folded = unicodedata.normalize("NFD", stem.upper().casefold())
        if folded in self._taken or len(stem.encode()) > _LONGEST_STEM or _WINDOWS_DEVICE.match(folded):
            stem = f"{stem[:40].replace('.', '_')}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"
        self._taken.add(folded)
        return f"{stem}.TextGrid"


def textgrids(tables: Tables) -> Iterator[tuple[str, str]]:
    """The id and the TextGrid of each measured recording, with a tier of words and a tier of phones."""
    words, phones = (
        table[["utterance", "start", "end", label]].dropna().groupby("utterance")
        for table, label in ((tables.words, "word"), (tables.phones, "phone"))
    )
    measured = tables.utterances[tables.utterances["status"] == OK]
    for name, seconds in zip(measured["id"], measured["audio_seconds"], strict=True):
        end = max(round(seconds, 4), words.get_group(name)["end"].max())
        lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {end}"]
        lines += ["tiers? <exists>", "size = 2", "item []:"]
        for number, (tier, groups) in enumerate((("words", words), ("phones", phones)), 1):
            intervals = _intervals(groups.get_group(name), end)
            lines += [f"    item [{number}]:", '        class = "IntervalTier"', f'        name = "{tier}"']
            lines += [
                "        xmin = 0",
                f"        xmax = {end}",
                f"        intervals: size = {len(intervals)}",
            ]
            for i, (start, stop, label) in enumerate(intervals, 1):
                lines += [
                    f"        intervals [{i}]:",
                    f"            xmin = {start}",
                    f"            xmax = {stop}",
                ]
                lines += ['            text = "{}"'.format(label.replace('"', '""'))]
        yield name, "\n".join(lines) + "\n"


def _intervals(rows: pd.DataFrame, end: float) -> list[tuple[float, float, str]]:
    """Praat wants a tier without gaps."""
    intervals, reached = [], 0.0
    for _, start, stop, label in rows.itertuples(index=False):
        intervals += [(reached, start, ""), (start, stop, label)]
        reached = stop
    return [interval for interval in [*intervals, (reached, end, "")] if interval[1] > interval[0]]
