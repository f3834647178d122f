"""From tables to a checked `Dataset`. Files and arrays both come through here."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scoremodels.data.checks import check_features
from scoremodels.data.dataset import Dataset
from scoremodels.data.leaks import with_people_grouped, without_leaks
from scoremodels.data.limits import ENORMOUS, enormous_cell
from scoremodels.data.numerals import as_typed
from scoremodels.data.planned import planning_columns
from scoremodels.data.prompts import scale_warning, unnamed_prompt_warnings
from scoremodels.data.reference import check_declared_scale, with_reference
from scoremodels.data.resolve import resolve
from scoremodels.data.responses import Responses, read_responses
from scoremodels.data.roles import BACKEND, choose_features, is_simulated, text_features
from scoremodels.data.rows import Log, categories
from scoremodels.data.scale import Scale
from scoremodels.data.scores import (
    ALL_CEFR,
    ScoreReader,
    infer_scale,
    is_continuous,
    relabel,
    spanning_scale,
    warn_of_gaps,
)
from scoremodels.data.table import Table
from scoremodels.data.texts import with_texts
from scoremodels.errors import InputError, TooFewRows, counted, is_option, listing, option
from scoremodels.options import Columns


def for_fitting(tables: Sequence[Table], columns: Columns, ratings: Table | None = None) -> Dataset:
    """Features and scores from a table and perhaps a test table."""
    log = Log()
    responses = read_responses(tables, columns, ratings, log, evaluating=False)
    if (is_test := responses.is_test) is not None and (is_test.all() or not is_test.any()):
        raise TooFewRows(
            f"{tables[0].source} has no scored {'training' if is_test.all() else 'test'} rows. "
            "Check the split, or leave it out to use folds."
        )
    names = choose_features(responses.tables[0], columns, list(responses.raters), log)
    worded = text_features(responses.tables[0], names, columns)
    numeric = [name for name in names if name not in worded]
    features = pd.concat([_features(table, numeric) for table in responses.tables], ignore_index=True)
    dataset = _dataset(responses, features, columns, _scale_for_fitting(responses, columns, log), log)
    if worded:
        text = {name: responses.text(name).to_numpy(object) for name in worded}
        dataset = replace(dataset, text=pd.DataFrame(text), feature_order=tuple(names))
    if columns.weights:
        dataset = replace(dataset, weights=_weights(responses, columns.weights))
    if columns.stop_leaks:
        dataset = without_leaks(dataset, responses.tables, columns, log)
    if dataset.features.shape[1]:
        check_features(dataset, log)
    if columns.text:
        prompt_name = responses.tables[0].find(columns.prompt) if columns.prompt else None
        dataset = with_texts(replace(dataset, prompt_name=prompt_name), responses.text(columns.text), log)
    return _with_log(dataset, log)


def for_evaluation(
    table: Table, columns: Columns, systems: Sequence[str], ratings: Table | None = None
) -> Dataset:
    """Systems' scores, in place of features, beside the human ones."""
    log = Log()
    responses = read_responses([table], columns, ratings, log, evaluating=True)
    (table,) = responses.tables
    named = {table.find(name) for name in systems if name in table}
    human = {responses.score_name, *responses.raters}
    given = [name for name in table.match(systems) if name not in planning_columns(table)]
    if not (names := [name for name in given if name in named or name not in human]):
        raise InputError(
            f"Name the columns of {table.source} that hold the systems' scores in {option('systems')}."
        )
    machine = pd.DataFrame(
        {name: _system_scores(table, name, responses.labels, columns.exclude, log) for name in names}
    )
    scale = _scale_for_evaluation(responses, machine, columns, log)
    if responses.labels is ALL_CEFR:
        machine = machine.apply(lambda scores: relabel(scores.to_numpy(), scale))
    dataset = _dataset(replace(responses, is_test=None), machine, columns, scale, log)
    return _with_log(with_people_grouped(dataset, [table], replace(columns, features=tuple(names)), log), log)


def _features(table: Table, names: list[str]) -> pd.DataFrame:
    features = table.matrix(names)
    if (cell := enormous_cell(features.to_numpy())) is not None:
        raise InputError(f"{table.quote(cell[0], names[cell[1]])} {ENORMOUS}")
    return features


def _weights(responses: Responses, name: str) -> NDArray[np.float64]:
    """Only training rows need one, so a test table may lack the column."""
    table = responses.tables[0]
    weights = np.r_[
        table.numbers(name, "Name a column of numbers, 0 or more."), np.ones(len(responses.ids) - len(table))
    ]
    if responses.is_test is not None:
        weights[responses.is_test] = 1
    if (wrong := ~(weights >= 0)).any():
        raise InputError(f"{table.quote(int(wrong.argmax()), name)} is no weight. Give a number, 0 or more.")
    return weights


def _system_scores(
    table: Table, name: str, labels: Scale | None, codes: Sequence[str], log: Log
) -> NDArray[np.float64]:
    """NaN where a cell is empty, or holds one of the `codes` by which a system declines to score."""
    declined = ScoreReader(None, codes, log).coded(table, name)
    values = np.full(len(table), np.nan)
    if not declined.all():
        values[~declined] = _given_scores(table.keep(~declined), name, labels)
    if np.isnan(values).all():
        raise InputError(f"{table.source}, column '{name}' has no scores. Take it out of the systems.")
    if missing := int(np.isnan(values).sum()):
        log.warnings.append(f"'{name}' has no score for {counted(missing, 'response')}.")
    return values


def _given_scores(table: Table, name: str, labels: Scale | None) -> NDArray[np.float64]:
    parsed = table.parse(name)
    if labels and (parsed.words.any() or labels is ALL_CEFR):
        values = labels.lookup(table.text(name))
        if (wrong := np.isnan(values) & (parsed.words | np.isfinite(parsed.values))).any():
            raise InputError(
                f"{table.quote(int(wrong.argmax()), name)} is not on the scale {labels}. Correct it, or, if "
                f"the system gives numbers, declare {option('scale')}: "
                "its labels then count 1, 2, 3 and so on."
            )
        return values
    remedy = "Correct the cell, or empty it"
    if is_option("exclude"):
        remedy += f"; if it is a refusal to score, name it in {option('exclude')}"
    return as_typed(table.numbers(name, f"{remedy}."))


def _scale_for_fitting(responses: Responses, columns: Columns, log: Log) -> Scale:
    if columns.scale:
        return Scale.parse(columns.scale)
    training = np.ones(len(responses.ids), dtype=bool) if responses.is_test is None else ~responses.is_test
    labelled = responses.labels is not None
    given = responses.given(columns.resolve, with_raters=labelled)
    scale = infer_scale(given[training], labelled, responses.place)
    unseen = np.isfinite(given) & np.isnan(scale.lookup(given.ravel()).reshape(given.shape))
    if not labelled and responses.human is not None and unseen.any():
        scores = listing(f"{score:g}" for score in np.unique(given[unseen]))
        declare = "this prompt's scale, in a table of scales," if columns.per_prompt else option("scale")
        log.warnings.append(
            f"{counted(unseen.sum(), 'test score')} ({scores}) off the training rows' scale {scale} "
            f"will be scored by value. Declare {declare} to make them levels."
        )
    return scale


def _scale_for_evaluation(responses: Responses, machine: pd.DataFrame, columns: Columns, log: Log) -> Scale:
    if columns.scale:
        return Scale.parse(columns.scale)
    if responses.labels:
        given = responses.given(columns.resolve, with_raters=True)
        return infer_scale(np.hstack([given, machine]), True, responses.place)
    given = responses.given(columns.resolve, with_raters=False)
    if not is_continuous(given):
        return infer_scale(given, False, responses.place)
    ratings = responses.raters.to_numpy(float)
    if ratings.size and not is_continuous(ratings):
        scale = infer_scale(ratings, False, responses.place)
    else:
        scale = spanning_scale(given[np.isfinite(given)])
    log.notes.append(f"The human score is continuous. Where levels are needed, they are {scale}.")
    return scale


def _dataset(
    responses: Responses, features: pd.DataFrame, columns: Columns, scale: Scale, log: Log
) -> Dataset:
    human, raters, first = responses.human, responses.raters, responses.tables[0]
    if responses.labels is ALL_CEFR:
        warn_of_gaps(scale, log)
        human = None if human is None else relabel(human, scale)
        raters = pd.DataFrame({name: relabel(raters[name].to_numpy(), scale) for name in raters})

    subgroups = {name: categories(responses.text(name), log) for name in first.match(columns.subgroups)}
    prompts = categories(responses.text(columns.prompt), log) if columns.prompt else None
    if human is None:
        human = resolve(raters, str(columns.resolve), scale, log)
    if prompts is not None and (warning := scale_warning(human, prompts)):
        log.warnings.append(warning)
    log.warnings += unnamed_prompt_warnings(first, columns, human)
    lengths = [table.numbers(columns.length) for table in responses.tables if columns.length]
    dataset = Dataset(
        features=features,
        human=human,
        scale=scale,
        ids=responses.ids,
        groups=responses.groups,
        is_test=responses.is_test,
        sampling_weights=responses.sampling_weights,
        not_random=responses.not_random,
        raters=raters if raters.shape[1] else None,
        rater_names=responses.rater_names,
        subgroups=pd.DataFrame(subgroups) if subgroups else None,
        prompts=prompts,
        rated_by=categories(responses.text(responses.rated_by), log) if responses.rated_by else None,
        length=np.concatenate(lengths) if lengths else None,
        score_name=responses.score_name,
        id_name=first.find(columns.id) if columns.id else None,
        group_name=first.find(columns.group) if columns.group else None,
        source=first.source,
        backend=None if BACKEND in features else backend_of(responses.tables),
        simulated=is_simulated(first),
    )
    dataset = with_reference(dataset, columns.resolve, log)
    if columns.scale and dataset.scaled_raters is not None:
        check_declared_scale(responses, dataset.reference_method, dataset.scaled_raters, scale)
    return dataset


def backend_of(tables: Sequence[Table]) -> str | None:
    """The acoustic back end that made the features, which must be the same throughout."""
    found = sorted(
        {name for table in tables if BACKEND in table for name in table.text(BACKEND).unique()} - {""}
    )
    if len(found) > 1:
        raise InputError(
            f"The features in {listing(table.source for table in tables)} come from different back ends "
            f"({listing(found)}), and cannot be compared. Extract them all with one."
        )
    return found[0] if found else None


def _with_log(dataset: Dataset, log: Log) -> Dataset:
    notes, warnings = (tuple(dict.fromkeys(lines)) for lines in (log.notes, log.warnings))
    return replace(dataset, left_out=log.left_out, notes=notes, warnings=warnings)
