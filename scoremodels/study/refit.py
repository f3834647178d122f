"""A grader from a command's settings, or from those of a finished bake-off."""

import warnings
from dataclasses import replace
from pathlib import Path

from scoremodels.data.cells import Cells
from scoremodels.data.dataset import Dataset
from scoremodels.data.load import load_cells
from scoremodels.data.reader import read_chunks
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, option
from scoremodels.fitting.lineup import Lineup
from scoremodels.fitting.plan import arranged
from scoremodels.grader.sample import Sample
from scoremodels.options import Design
from scoremodels.plugins.fingerprint import fingerprint
from scoremodels.store import record
from scoremodels.study.final import DEFAULT_RULE, default_model
from scoremodels.study.settings import Settings

_CHOICES = {"models": "model", "rules": "rule", "select": "selection"}
_KEEP_THE_DATA = {*_CHOICES, "out", "seed", "no_tune", "clamp", "impute"}
_LEAKED = (
    "This bake-off let a speaker, a copy, an id or a rating leak, which may flatter its figures. The grader "
    "is fitted as it was measured. Run the bake-off again for sound figures."
)


def settings_from(folder: Path, flags: Settings) -> tuple[Settings, str | None]:
    """A bake-off's settings, narrowed to its recommended system, or to the best that the flags allow.

    With them comes its data's digest, unless the flags change the data.
    """
    path = folder / record.FILE
    run = record.read_study(path)
    named = {part: flags.get(option)[0] for option, part in _CHOICES.items() if flags.get(option)}
    allowed = (each for each in run["ranking"] if named and named.items() <= each.items())
    best = next(allowed, run["recommended"])
    choice = Settings({option: [best[part]] for option, part in _CHOICES.items()})
    recorded = Settings.of(run["study"], path)
    if flags.get("table"):
        recorded = _suited_to(recorded, flags)
    settings = recorded.overridden_by(choice.overridden_by(flags))
    return settings, run["data_digest"] if flags.given.keys() <= _KEEP_THE_DATA else None


def choice_note(folder: Path, settings: Settings) -> str:
    """What to say if the bake-off did not measure the system that is being fitted."""
    run = record.read_study(folder / record.FILE)
    # A study file's entry is a table under its name.
    chosen = {part: next(iter(settings.get(name))) for name, part in _CHOICES.items()}
    if any(chosen.items() <= system.items() for system in run["ranking"]):
        return ""
    return f"Warning: the bake-off did not measure {chosen['model']}+{chosen['rule']}."


def _suited_to(recorded: Settings, flags: Settings) -> Settings:
    """Another table, such as one from `merge`, may lack columns that a fit can do without."""
    table = next(read_chunks(*map(flags.get, ("table", "encoding", "sheet"))))
    given = {name: value for name, value in recorded.given.items() if name not in ("encoding", "sheet")}
    for name in given.keys() & {"group", "split", "prompt", "rated_by", "length"}:
        is_needed = name == "prompt" and given.get("per_prompt")
        given[name] = given[name] if is_needed or given[name] in table else None
    lists = {"subgroups", "ignore"} if "ratings" in given else {"subgroups", "ignore", "raters"}
    for name in given.keys() & lists:
        if isinstance(given[name], tuple):
            given[name] = tuple(filter(table.selects, given[name]))
    return Settings.of(given)


def prepare(settings: Settings, digest: str | None, all_rows: bool) -> tuple[Cells, Lineup, Design]:
    """The arguments of `fit_cells`."""
    table = settings.need(
        "table", f"Name a table to fit, or a bake-off's folder with {option('from', 'DIR')}."
    )
    columns, design = settings.columns(), settings.build(Design)
    lineup = settings.lineup(default_model(columns.pairs), DEFAULT_RULE)
    remedy = f"Run the bake-off again, or name the table to fit as well as {option('from', 'DIR')}."
    if digest and not table.exists():
        raise InputError(f"The bake-off's table is no longer at {table.resolve()}. {remedy}")
    cells = load_cells(table, columns)
    if digest and digest_of(cells, design) != digest:
        # An earlier release measured the system with the leaks that are now stopped.
        cells = load_cells(table, replace(columns, stop_leaks=False))
        if digest_of(cells, design) != digest:
            raise InputError(f"{cells.first.source} has changed since the bake-off. {remedy}")
        warnings.warn(_LEAKED, stacklevel=2)
    if all_rows:
        if columns.split and (columns.pairs or columns.weights):  # those of the test rows were left out
            cells = load_cells(table, replace(columns, split=None))
        cells = replace(cells, datasets={key: _all_rows(each) for key, each in cells.datasets.items()})
        columns, design = replace(columns, split=None), replace(design, test_share=None)
    not_tested = (f"{columns.split}!={side}" for side in ("test", "testing") if columns.split)
    cells = replace(cells, chosen_by=(*columns.where, *not_tested))
    return cells, lineup, design


def digest_of(cells: Cells, design: Design) -> str:
    digests = [Sample.of(arranged(dataset, design)).digest() for dataset in cells.datasets.values()]
    return fingerprint([list(cells.datasets), digests]) if cells.is_whole_test else digests[0]


def _all_rows(dataset: Dataset) -> Dataset:
    """An inferred scale came from the training rows, and the test rows may have more levels."""
    scale = dataset.scale if dataset.scale.labels else Scale.infer([*dataset.scale.levels, *dataset.human])
    return replace(dataset, is_test=None, scale=scale)
