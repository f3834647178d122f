"""A grader from a command's settings, or from those of a finished bake-off."""

from pathlib import Path

from scoremodels.data.dataset import Dataset
from scoremodels.data.load import load_dataset
from scoremodels.data.pairs import Judgements, load_judgements
from scoremodels.errors import InputError
from scoremodels.study import record
from scoremodels.study.final import DEFAULT_MODEL, DEFAULT_RULE
from scoremodels.study.lineup import Lineup
from scoremodels.study.rows import Rows
from scoremodels.study.settings import Settings

_CHOICES = {"models": "model", "rules": "rule", "select": "selection"}
_KEEP_THE_DATA = {*_CHOICES, "out", "seed", "no_tune", "pairs"}


def settings_from(folder: Path, flags: Settings) -> tuple[Settings, str | None]:
    """A bake-off's settings, narrowed to its best system among those that the flags allow.

    With them comes its data's digest, unless the flags change the data.
    """
    path = folder / record.FILE
    run = record.read_record(path)
    named = {part: flags.get(option)[0] for option, part in _CHOICES.items() if flags.get(option)}
    allowed = (system for system in (run["leader"], *run["ranking"]) if named.items() <= system.items())
    best = next(allowed, run["leader"])
    choice = Settings({option: [best[part]] for option, part in _CHOICES.items()})
    settings = Settings.of(run["study"], path).overridden_by(choice.overridden_by(flags))
    return settings, run["data_digest"] if flags.given.keys() <= _KEEP_THE_DATA else None


def prepare(settings: Settings, digest: str | None = None) -> tuple[Dataset, Lineup, Judgements | None]:
    table = settings.need("table", "Name a table to fit, or a bake-off's folder with --from DIR.")
    pairs = settings.get("pairs")
    lineup = settings.lineup("ranksvm" if pairs else DEFAULT_MODEL, DEFAULT_RULE)
    remedy = "Run the bake-off again, or name the table to fit: scoremodels fit TABLE --from DIR."
    if digest and not table.exists():
        raise InputError(f"The bake-off's table is no longer at {table.resolve()}. {remedy}")
    dataset = load_dataset(table, settings.columns())
    if digest and Rows.of(dataset).digest() != digest:
        raise InputError(f"{dataset.source} has changed since the bake-off. {remedy}")
    return dataset, lineup, pairs and load_judgements(pairs, table, settings.columns(), dataset)
