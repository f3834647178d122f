"""Alignments as Praat TextGrids."""

from collections.abc import Iterator

import pandas as pd

from scorefeatures.rows import OK, Tables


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
