"""The final fit: one model and one rule, on all the training rows."""

import warnings
from typing import Any

import numpy as np

from scoremodels.data.arrays import cells_from_arrays
from scoremodels.data.cells import Cells
from scoremodels.data.dataset import Dataset
from scoremodels.errors import InputError, TooFewRows, cause_of
from scoremodels.fitted import levels_by
from scoremodels.fitting.lineup import Lineup
from scoremodels.fitting.plan import FEWEST_TRAINING_ROWS, arranged, training_rows
from scoremodels.fitting.quiet import quiet_single_thread
from scoremodels.grader import Grader, WholeTestGrader
from scoremodels.grader.pairs import RANKERS, doubt_of_anchors
from scoremodels.grader.sample import Sample
from scoremodels.grader.texts import learn_text_model
from scoremodels.options import FIT, Design
from scoremodels.plugins.fixed import remembering
from scoremodels.study.cells import over_cells
from scoremodels.study.keywords import takes_options
from scoremodels.study.settings import Settings

DEFAULT_MODEL, DEFAULT_RULE = "logit", "rescale"  # see docs/choosing.md


def default_model(pairs: Any) -> str:
    return DEFAULT_MODEL if pairs is None else RANKERS[0]


@takes_options(FIT)
def fit(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    model: Any = None,
    rule: Any = DEFAULT_RULE,
    **options: Any,
) -> Grader | WholeTestGrader:
    """Fit one model and rule, exactly as `bakeoff` does to a training sample.

    Parameters
    ----------
    X, y, groups
        As for `bakeoff`.
    model : str, estimator or Model
        Any that a bake-off takes. By default `logit`, or `ranksvm` with `pairs`.
    rule : str or rule
        Any that a bake-off takes.

    Examples
    --------
    >>> table = scoremodels.simulate(300, 4)
    >>> grader = scoremodels.fit(table.filter(like="f_"), table["score"], table["speaker"], model="ridge")
    >>> levels = grader.predict(table)
    """
    if model is None:
        model = default_model(options.get("pairs"))
    models, rules = (given if isinstance(given, dict) else [given] for given in (model, rule))
    settings, of_table = Settings.from_keywords(
        {"groups": groups, "models": models, "rules": rules, **options}
    )
    cells = cells_from_arrays(X, y, **of_table)
    grader, notes = fit_cells(cells, settings.lineup(), settings.build(Design))
    of_data = dict.fromkeys(warning for dataset in cells.datasets.values() for warning in dataset.warnings)
    for note in [*of_data, *notes]:
        warnings.warn(note, stacklevel=3)
    return grader


def fit_cells(cells: Cells, lineup: Lineup, design: Design) -> tuple[Grader | WholeTestGrader, list[str]]:
    """The grader of a single study or of a whole test, and the warnings that fitting it gave."""
    with remembering():  # the traits share what a plug-in computes from each response
        graders, notes = over_cells(cells, lambda key, dataset: fit_dataset(dataset, lineup, design))
    for key, grader in graders.items():
        grader.named(provenance=grader.provenance | {"chosen_by": list(cells.chosen_by)})
        notes += [
            f"For {key}: {note}" if cells.is_whole_test else note for note in grader.provenance["warnings"]
        ]
    if not cells.is_whole_test:
        (only,) = graders.values()
        return only, notes
    by_cell = {(key.trait, key.prompt): each for key, each in graders.items()}
    return WholeTestGrader(by_cell, cells.prompt_name), notes


def fit_dataset(dataset: Dataset, lineup: Lineup, design: Design) -> Grader:
    if (len(lineup.models), len(lineup.rules), len(lineup.selections)) != (1, 1, 1):
        raise InputError("A grader has one model, one rule and at most one selection. Name one of each.")
    (model,), (rule,), (selection,) = lineup.models, lineup.rules, lineup.selections
    dataset = arranged(dataset, design)
    rows = training_rows(dataset, design)
    if len(rows) < FEWEST_TRAINING_ROWS:
        raise TooFewRows(
            f"Only {len(rows)} rated rows are there to train on. At least {FEWEST_TRAINING_ROWS} are needed."
        )
    sample = Sample.of(dataset).for_training(rows, np.setdiff1d(np.arange(len(dataset)), rows))
    digest = sample.digest()
    text_model = None
    if sample.texts:
        text_model, sample = learn_text_model(sample, design.seed, dataset.prompt_name)
    grader = lineup.grader(model, lineup.rules[rule], selection, design.seed).set_params(scale=dataset.scale)
    with quiet_single_thread() as messages:
        try:
            grader.fit_sample(sample)
            levels = levels_by(grader.rule_, grader.training_scores_, dataset.scale)  # as a bake-off checks
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{model}+{rule} failed ({cause_of(error)}). Check its parameters.") from error
    grader.text_model = text_model
    if sample.judgements:
        messages += doubt_of_anchors(sample, levels)
    provenance = grader.provenance | {
        "rule": rule,
        "selection": selection,
        "table": dataset.source,
        "group": dataset.group_name,
        "simulated": dataset.simulated,
        "pairs": len(sample.judgements.pairs) if sample.judgements else 0,
        "planned": sample.is_planned,
        "data_digest": digest,
        "warnings": [*lineup.passed_over(dataset), *messages],
    }
    return grader.named(
        id_name=dataset.id_name, score_name=dataset.score_name, backend=dataset.backend, provenance=provenance
    )
