"""A grader from a command's settings, or from those of a finished bake-off."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from scoremodels.data.dataset import Dataset
from scoremodels.data.load import load_dataset
from scoremodels.data.pairs import Judgements, load_judgements
from scoremodels.data.reader import read_chunks
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, option
from scoremodels.fitting.lineup import Lineup
from scoremodels.fitting.plan import arranged
from scoremodels.grader.sample import Sample
from scoremodels.options import Design
from scoremodels.store import record
from scoremodels.study.final import DEFAULT_MODEL, DEFAULT_RULE
from scoremodels.study.settings import Settings

_CHOICES = {"models": "model", "rules": "rule", "select": "selection"}
_KEEP_THE_DATA = {*_CHOICES, "out", "seed", "no_tune", "pairs", "clamp", "impute"}


def settings_from(folder: Path, flags: Settings) -> tuple[Settings, str | None]:
    """A bake-off's settings, narrowed to its best system among those that the flags allow.

    With them comes its data's digest, unless the flags change the data.
    """
    path = folder / record.FILE
    run = record.read_study(path)
    named = {part: flags.get(option)[0] for option, part in _CHOICES.items() if flags.get(option)}
    best = best_system(run, named)
    choice = Settings({option: [best[part]] for option, part in _CHOICES.items()})
    recorded = Settings.of(run["study"], path)
    if flags.get("table"):
        recorded = _suited_to(recorded, flags)
    settings = recorded.overridden_by(choice.overridden_by(flags))
    return settings, run["data_digest"] if flags.given.keys() <= _KEEP_THE_DATA else None


def best_system(run: Mapping[str, Any], named: Mapping[str, str]) -> Mapping[str, Any]:
    """The first in a record's ranking that has the named parts, or else the leader."""
    allowed = (system for system in (run["leader"], *run["ranking"]) if named.items() <= system.items())
    return next(allowed, run["leader"])


def _suited_to(recorded: Settings, flags: Settings) -> Settings:
    """Another table, such as one from `merge`, may lack columns that a fit can do without."""
    table = next(read_chunks(*map(flags.get, ("table", "encoding", "sheet"))))
    given = {name: value for name, value in recorded.given.items() if name not in ("encoding", "sheet")}
    for name in given.keys() & {"group", "split", "prompt", "rated_by", "length"}:
        given[name] = given[name] if given[name] in table else None
    lists = {"subgroups", "ignore"} if "ratings" in given else {"subgroups", "ignore", "raters"}
    for name in given.keys() & lists:
        given[name] = tuple(filter(table.selects, given[name]))
    return Settings.of(given)


def prepare(
    settings: Settings, digest: str | None, all_rows: bool
) -> tuple[Dataset, Lineup, Design, Judgements | None]:
    """The arguments of `fit_dataset`."""
    table = settings.need(
        "table", f"Name a table to fit, or a bake-off's folder with {option('from', 'DIR')}."
    )
    pairs, columns, design = settings.get("pairs"), settings.columns(), settings.build(Design)
    lineup = settings.lineup("ranksvm" if pairs else DEFAULT_MODEL, DEFAULT_RULE)
    remedy = f"Run the bake-off again, or name the table to fit as well as {option('from', 'DIR')}."
    if digest and not table.exists():
        raise InputError(f"The bake-off's table is no longer at {table.resolve()}. {remedy}")
    dataset = load_dataset(table, columns)
    if digest and Sample.of(arranged(dataset, design)).digest() != digest:
        raise InputError(f"{dataset.source} has changed since the bake-off. {remedy}")
    if all_rows:
        # An inferred scale came from the training rows, and the test rows may have more levels.
        scale = (
            dataset.scale if dataset.scale.labels else Scale.infer([*dataset.scale.levels, *dataset.human])
        )
        dataset = replace(dataset, is_test=None, scale=scale)
        columns, design = replace(columns, split=None), replace(design, test_share=None)
    if not pairs:
        return dataset, lineup, design, None
    judgements = load_judgements(pairs, table, columns, dataset)
    notes = [f"The pairs bring in {len(judgements.features):,} responses, with a score or without."]
    if judgements.left_out:
        notes.append(f"Left out: {judgements.left_out:,} pairs that name a test row or a filtered one.")
    return replace(dataset, notes=(*dataset.notes, *notes)), lineup, design, judgements
