"""The one estimator: any scorer, followed by any rule that suits it."""

import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, column_or_1d

from scoremodels.data.folds import Split
from scoremodels.data.frames import (
    as_pandas,
    column_names,
    match_columns,
    named_frame,
    numbers,
    numeric_columns,
)
from scoremodels.data.limits import ENORMOUS, enormous_cell
from scoremodels.data.scale import Scale
from scoremodels.errors import InputError, cause_of, option
from scoremodels.evaluation.agreement import Moments
from scoremodels.fitted import FittedScorer, fit_rule
from scoremodels.grader import packed
from scoremodels.grader.assembly import only_column, preparations
from scoremodels.grader.contributions import contributions
from scoremodels.grader.orderings import sampled_shapley
from scoremodels.grader.pairs import train_on_pairs
from scoremodels.grader.plain import PlainRule, PlainScorer, plain_rule, plain_scorer
from scoremodels.grader.predictions import prediction_table
from scoremodels.grader.privacy import fit_to_share, without_lone_values
from scoremodels.grader.probes import lacks_text, made_up_rows
from scoremodels.grader.profile import Graded, Profile, learn_profile
from scoremodels.grader.resolve import name_of, needs_distribution, resolve_model, resolve_rule, taken_as_is
from scoremodels.grader.sample import Sample
from scoremodels.grader.splits import inner_splits, is_frozen
from scoremodels.grader.training import Trained, train
from scoremodels.models.recipe import Inputs, Model, Recipe
from scoremodels.options import check_clamp
from scoremodels.plugins.fixed import remembering
from scoremodels.plugins.packing import HOW_TO_SAVE, training_data_in
from scoremodels.plugins.trust import parts_of
from scoremodels.rules.base import Scores
from scoremodels.scorers.preparation import Impute
from scoremodels.scorers.weights import read_weights
from scoremodels.selection import NO_SELECTION, selector
from scoremodels.store.document import record_from_json, record_to_json, write_document
from scoremodels.store.forms import Fill, Floats, Form
from scoremodels.store.record import versions
from scoremodels.text.checks import EMPTY
from scoremodels.text.model import TextModel


class Origin(NamedTuple):
    """Where a grader came from."""

    id_name: str | None
    score_name: str
    backend: str | None  # the acoustic back end that made its features
    provenance: dict[str, Any]


class _Unavailable(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` tells what a grader can do."""


class Grader(RegressorMixin, BaseEstimator):
    """A scorer and a rule, as one scikit-learn regressor that predicts a level.

    It is what `fit`, `Result.fit_best` and `load` return. It takes pandas, polars and Arrow frames, whose
    columns it matches by name, or arrays in the order of `features`. There is no `predict_proba`:
    scikit-learn requires that to agree with `predict`, and cut points do not.

    Parameters
    ----------
    scorer : estimator, str or Model
        A regressor, classifier or `Pipeline`, which is fitted as it is. A name or a `Model` is prepared and
        tuned as in a bake-off.
    rule : rule or str
        What cuts the raw score into levels, such as `Rescale()` or "kappa".
    scale : Scale, str or list, optional
        The levels, as in "0:9:0.5" or "A1,A2,B1". Inferred from `y` if not given.
    cv : int or splitter, optional
        Fit the rule on scores that are out of these folds, as a scorer that overfits needs.
    select : str or transformer, optional
        Choose features first: "top5", "quantized", or a selector of your own.
    clamp : float, optional
        Keep each feature within this many SDs of its training mean.
    tune : bool
        Whether to search the model's grid.
    seed : int
        The seed of the folds, and of any `random_state` that a `Model` leaves unset.
    profile : bool
        Whether to learn what `predict_table` and `save` need. That can cost three more fits, so turn it off
        inside a search.

    Examples
    --------
    >>> table = scoremodels.simulate(300, 4)
    >>> grader = scoremodels.Grader(scoremodels.CumulativeLink(), scoremodels.KappaCuts())
    >>> grader = grader.fit(table.filter(like="f_"), table["score"], groups=table["speaker"])
    >>> scores = grader.predict_table(table)
    >>> grader.save("grader.json")
    """

    _scorer: FittedScorer | PlainScorer
    _takes: str  # what the scorer is given: "numbers", a "table" or one "column" of texts
    text_model: TextModel | None = None  # makes features from a text, for a grader that was fitted with one
    # With metadata routing, a search hands on the groups that it splits by.
    __metadata_request__fit = {"groups": True}  # noqa: RUF012
    _origin = Origin(None, "score", None, {})  # until it is fitted

    def __init__(
        self,
        scorer: Any,
        rule: Any,
        scale: Scale | str | Iterable[Any] | None = None,
        cv: Any = None,
        *,
        select: Any = None,
        clamp: float | None = None,
        tune: bool = True,
        seed: int = 0,
        profile: bool = True,
    ):
        self.scorer = scorer
        self.rule = rule
        self.scale = scale
        self.cv = cv
        self.select = select
        self.clamp = clamp
        self.tune = tune
        self.seed = seed
        self.profile = profile

    def fit(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from rated responses. `groups` names each one's speaker, whom no fold then parts."""
        if y is None:
            raise ValueError("Grader requires y to be passed, but the target y is None.")
        y = as_pandas(y)
        rated = y if isinstance(y, pd.Series | pd.Categorical) else column_or_1d(y, warn=True)
        X, _, groups = indexable(as_pandas(X) if hasattr(type(X), "column_names") else X, rated, groups)
        names = _numeric_names(X)
        if (cell := enormous_cell(_numeric_part(X, names))) is not None:
            raise InputError(f"The feature '{names[cell[1]]}' at position {cell[0]} {ENORMOUS}")
        weights = read_weights(sample_weight, len(rated))
        counted = rated if weights is None else rated[weights > 0]
        scale = Scale.infer(counted) if self.scale is None else Scale.parse(self.scale)
        human = scale.encode(rated) if weights is None else scale.lookup(rated)
        scale.encode(counted)  # refuses a score that is off the scale
        self.fit_sample(Sample(X, human, scale, None if groups is None else np.asarray(groups), weights))
        name = getattr(y, "name", None)
        return self.named(score_name=name if isinstance(name, str) else "score")

    @remembering()
    def fit_sample(self, sample: Sample) -> Self:
        """`fit`, for rows that have been checked."""
        recipe, rule = self._recipe(), resolve_rule(name_of(self.rule), self.rule, self.tune)
        if needs_distribution(rule) and not recipe.gives_distribution:
            raise InputError(
                f"{name_of(self.rule)} needs a distribution over levels, and {recipe.name} has no "
                "predict_proba. Choose another rule, or a scorer such as CumulativeLink."
            )
        seed = int(np.random.SeedSequence([self.seed, sample.n_counted]).generate_state(1)[0] >> 1)
        splits = inner_splits(self.cv, recipe, sample, seed if self.cv is None else self.seed)
        sample = _for_recipe(sample, recipe)
        if self.profile and sample.judgements is None:
            sample, recipe = fit_to_share(sample, recipe)
        trained = self._train(recipe, sample, splits, seed)
        # No fits are spent on out-of-fold scores that nothing would look at.
        held_out = (trained.overfits or self.cv is not None) and (
            getattr(rule, "learns", True) or self.profile
        )
        self.training_scores_ = trained.out_of_fold() if held_out else trained.in_sample
        self.scale_, self.parameters_ = sample.scale, trained.parameters
        self._scorer, self.scorer_ = trained.scorer, trained.scorer.pipeline
        self.rule_ = fit_rule(rule, self.training_scores_, sample.human, sample.scale, sample.weights)

        names = trained.preparation.columns or column_names(sample.features)
        self._takes = "numbers" if trained.preparation.takes_numbers else "table"
        if np.ndim(sample.features) == 1:  # texts, for a bare vectoriser
            self._takes, name = "column", getattr(sample.features, "name", None)
            names = [name] if isinstance(name, str) else names
        self.n_features_in_ = len(names) if names else _width(sample.features)
        for stale in ("feature_names_in_", "text_model"):
            self.__dict__.pop(stale, None)
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)
        self._profile = self._learn_profile(recipe, trained, sample) if self.profile else None
        self._origin = Origin(None, "score", None, self._provenance(recipe, sample))
        self._probes = made_up_rows(sample.features, self._inputs) if self.profile else None
        return self

    @classmethod
    def from_json(cls, document: dict[str, Any], parts: dict[str, Any]) -> Self:
        """The inverse of `to_json`. `parts` has the scorer or the rule, where that has no plain form."""
        scale = Scale(document["scale"])
        levels, cut_points = (
            record_from_json(Floats | None, document[key]) for key in ("levels", "cut_points")
        )
        scorer: PlainScorer | FittedScorer
        if "scorer" in parts:
            scorer = FittedScorer(parts["scorer"], scale, levels)
        else:
            scorer = PlainScorer(record_from_json(tuple[Form, ...], document["forms"]), levels, scale)
        grader = cls(scorer, parts.get("rule", PlainRule(cut_points, scale)), scale)
        grader._scorer, grader.scorer_ = scorer, parts.get("scorer", scorer)
        grader.rule_, grader.scale_, grader._profile = grader.rule, scale, Profile.from_json(document)
        grader._origin = Origin(**{name: document[name] for name in Origin._fields})
        grader.feature_names_in_ = np.array(list(map(str, document["features"])), object)
        grader.n_features_in_ = len(grader.feature_names_in_)
        if plug_in := document.get("plug_in"):
            grader._takes, grader._probes = plug_in["takes"], pd.DataFrame(plug_in["probes"]["rows"])
        else:
            grader._takes, grader._probes = "numbers", None
            grader.predict_table(np.zeros((1, grader.n_features_in_)))  # its parts fit together
        if "text" in document:
            grader.text_model = TextModel.from_json(document["text"])
        return grader

    def named(self, **parts: Any) -> Self:
        """Say more of the grader's origin."""
        self._origin = self._origin._replace(**parts)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each response's level: a number, or a label on a labelled scale."""
        levels = self._graded(self.scores(X)).levels
        return self.scale_.decode(levels)

    def predict_raw(self, X: Any) -> Floats:
        """The score before the rule. Labels count as 1, 2, 3..."""
        return self.scores(X).raw

    @property
    def predict_distribution(self) -> Callable[[Any], Floats]:
        """`predict_distribution(X)` is a probability for every level, from a scorer that gives them."""
        scorer = self._scorer if hasattr(self, "_scorer") else self._recipe()
        if not scorer.gives_distribution:
            name = self.provenance.get("model", name_of(self.scorer))
            raise _Unavailable(f"The model {name} gives no probabilities. Use predict_raw.")
        return lambda X: np.asarray(self.scores(X).distribution)

    def predict_table(self, X: Any, explain: bool = False) -> pd.DataFrame:
        """`raw`, `score`, `low`, `high`, any probabilities as `p_LEVEL`, `unusual` and `review_priority`.

        A human's score lies from `low` to `high` nine times in ten. `unusual` says why a response needs a
        human instead, if it does. `review_priority` is the expected gain in QWK from a human's score, in
        units of squared error. With `explain`, `base` and the columns `by_FEATURE` add up to `raw`, and
        a grader of texts names the words that most moved its word score, in `words_up` and `words_down`.
        """
        profile, given = self.profile_, self.read(X)
        if self._takes == "numbers":
            features = given = np.clip(given, -profile.limit, profile.limit)
        else:
            features = _numeric_part(given, profile.names)
        causes: Any = self.text_model.causes(X) if self.text_model else ""
        if self._takes != "numbers" and self._probes is not None:
            causes = np.where(lacks_text(given, self._probes), EMPTY, causes)
        table = prediction_table(features, self._graded(self._scores_of(given)), profile, self.scale_, causes)
        if explain:
            table = table.join(self._explanation(given))
        if explain and self.text_model:
            table["words_up"], table["words_down"] = self.text_model.word_score.movers(
                self.text_model.read(X)
            )
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Quadratic weighted kappa."""
        machine, y = self._graded(self.scores(X)).levels, as_pandas(y)
        human = self.scale_.encode(y) if self.scale_.labels else column_or_1d(y, dtype=float)
        if len(human) != len(machine) or not np.isfinite(human).all():
            raise InputError(f"y must hold a score for each of the {len(machine):,} responses.")
        return float(Moments.of(human, machine, read_weights(sample_weight, len(human))).qwk)

    def scores(self, X: Any) -> Scores:
        """The raw scores, and the distribution over levels if there is one."""
        return self._scores_of(self.read(X))

    def read(self, X: Any) -> Any:
        """New responses as the scorer takes them. This is the one place where columns are matched."""
        check_is_fitted(self)
        names = column_names(X)
        if self.backend and "backend" in (names or ()):
            for backend in pd.Series(as_pandas(X["backend"])).dropna().unique():
                self.check_backend(backend)
        if self.text_model:
            X = self.text_model.with_features(X)
        is_ready = self._takes == "numbers" and isinstance(X, pd.DataFrame) and names == list(self._inputs)
        if hasattr(self, "feature_names_in_") and not is_ready:
            X = match_columns(X, self._inputs)
        if self._takes == "column" and names:
            return only_column(as_pandas(X))
        return numbers(X, self.n_features_in_) if self._takes == "numbers" else X

    def check_backend(self, backend: str | None) -> None:
        """Refuse features from another acoustic back end: the same names would mean other numbers."""
        if backend and self.backend and backend != self.backend:
            raise InputError(
                f"The grader was fitted on features from the back end {self.backend}, and these come from "
                f"{backend}. Extract them with the grader's back end, or fit a grader on this one."
            )

    def save(self, path: str | Path) -> None:
        """Write the grader as JSON, which never holds code. It warns if the file keeps training data."""
        write_document(self.to_json(), Path(path))

    def to_json(self) -> dict[str, Any]:
        scorer, rule = self.plain_scorer(), plain_rule(self.rule_, self.scale_)
        document = {
            **self._origin._asdict(),
            "scale": self.scale_.labels or self.scale_.levels,
            "features": self._inputs,
            **({"text": self.text_model.to_json()} if self.text_model else {}),
            "levels": record_to_json((scorer or self._scorer).levels),
            "cut_points": record_to_json(rule and rule.cut_points_),
            **self.profile_.to_json(),
            "forms": record_to_json(scorer.forms if scorer else ()),
        }
        parts = ({} if scorer else {"scorer": self.scorer_}) | ({} if rule else {"rule": self.rule_})
        return document | {"plug_in": self._packed(parts)} if parts else document

    def plain_scorer(self) -> PlainScorer | None:
        """The scorer as plain forms, if it has them."""
        if isinstance(self._scorer, PlainScorer):
            return self._scorer
        return plain_scorer(self._scorer, self.profile_) if self._inputs == self.profile_.names else None

    @property
    def forms(self) -> tuple[Form, ...]:
        scorer = self.plain_scorer()
        return scorer.forms if scorer else ()

    @property
    def fills_with_medians(self) -> bool:
        """Whether an empty cell takes the training median, and does not go to the model as such."""
        if forms := self.forms:  # trees that take empty cells are saved as filling them with infinities
            return not any(isinstance(form, Fill) and np.isinf(form.values).any() for form in forms)
        steps = (part for part in parts_of(self.scorer_) if isinstance(part, Impute))
        return any(np.isfinite(getattr(step, "medians_", np.nan)).all() for step in steps)

    def probe(self) -> Graded:
        """The scores of the made-up rows that a plug-in's file holds."""
        return self._graded(self._scores_of_frame(self._made_up_rows()))

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that it reads. Unnamed ones are x0, x1 and so on."""
        if text := self.text_model:
            return (*(name for name in self._inputs if name not in text.names), text.column)
        return self._inputs

    @property
    def _inputs(self) -> tuple[str, ...]:
        """The columns that the scorer takes, which include those made from a text."""
        unnamed = (f"x{position}" for position in range(self.n_features_in_))
        return tuple(map(str, getattr(self, "feature_names_in_", unnamed)))

    @property
    def profile_(self) -> Profile:
        check_is_fitted(self)
        if self._profile is None:
            raise _Unavailable("This grader was fitted with profile=False. Fit it again without that.")
        return self._profile

    @property
    def provenance(self) -> dict[str, Any]:
        """The model, rule, parameters, data and versions that made it."""
        return self._origin.provenance

    @property
    def id_name(self) -> str | None:
        return self._origin.id_name

    @property
    def score_name(self) -> str:
        return self._origin.score_name

    @property
    def backend(self) -> str | None:
        return self._origin.backend

    def _recipe(self) -> Recipe:
        for role, part in (("scorer", self.scorer), ("rule", self.rule)):
            if isinstance(part, type):
                raise InputError(f"The {role} must be an instance: {part.__name__}(), not {part.__name__}.")
        if isinstance(self.scorer, PlainScorer | FittedScorer):
            raise InputError("A loaded grader cannot be fitted again. Make a new one.")
        if not hasattr(self.scorer, "fit"):
            return resolve_model(name_of(self.scorer), self.scorer)
        if self.select is None and self.clamp is None:
            return taken_as_is(self.scorer)
        return resolve_model(name_of(self.scorer), Model(self.scorer, grid={}, cv=False))

    def _train(self, recipe: Recipe, sample: Sample, splits: list[Split], seed: int) -> Trained:
        check_clamp(self.clamp)
        ways = preparations(recipe, sample.features, selector(self.select), self.clamp)
        if sample.judgements is not None:
            if self.select is not None:
                raise InputError(f"Feature selection needs ratings, not pairs. Leave {option('select')} out.")
            return train_on_pairs(recipe, ways[-1], sample, self.seed, self.tune)
        return train(recipe, ways, sample, splits, seed, self.tune)

    def _learn_profile(self, recipe: Recipe, trained: Trained, sample: Sample) -> Profile:
        out_of_fold = None
        with suppress(Exception):  # a scorer that cannot be fitted to a part of the rows still scores
            out_of_fold = self._graded(trained.in_sample if is_frozen(recipe) else trained.out_of_fold())
        table = self.read(sample.features)
        names = self.features if self._takes == "numbers" else _numeric_names(table)
        features = table if self._takes == "numbers" else _numeric_part(table, names)
        if sample.judgements is not None:
            features = np.vstack([features, sample.judgements.features])
        return learn_profile(
            names, without_lone_values(features), sample, self._graded(self.training_scores_), out_of_fold
        )

    def _provenance(self, recipe: Recipe, sample: Sample) -> dict[str, Any]:
        return {
            "model": recipe.name,
            "rule": name_of(self.rule),
            "selection": NO_SELECTION if self.select is None else name_of(self.select),
            "clamp": self.clamp,
            "parameters": self.parameters_,
            "seed": self.seed,
            "rows": len(sample),
            "weighted": sample.weights is not None,
            "fitted_on": date.today().isoformat(),
            "versions": versions(),
        }

    def _packed(self, parts: dict[str, Any]) -> dict[str, Any]:
        """The scorer or the rule, by skops. Saving fails unless what comes back gives the same scores."""
        name, rows = f"{self.provenance['model']}+{self.provenance['rule']}", self._made_up_rows()
        try:
            probes = packed.probes_to_json(rows, self.probe())
            saved, returned = packed.pack(parts)
            twin = copy(self)
            twin.rule_ = returned.get("rule", self.rule_)
            if "scorer" in returned:
                twin._scorer = replace(self._scorer, pipeline=returned["scorer"])
            if not packed.gives_saved_scores(probes, twin.probe(), self.scale_):
                raise ValueError("a copy of it gives other scores")
        except Exception as error:
            raise InputError(f"{name} cannot be saved ({cause_of(error)}). {HOW_TO_SAVE}") from error
        for caution in packed.cautions(saved, training_data_in(parts, self.provenance["rows"])):
            warnings.warn(caution, packed.Caution, stacklevel=4)
        takes = "numbers" if self._takes_array else self._takes
        return {"takes": takes, "numeric": self.profile_.names, "probes": probes, **saved}

    def _explanation(self, given: Any) -> pd.DataFrame:
        """The base is the raw score of a response with every feature at its training median."""
        if scorer := self.plain_scorer():
            features = given if self._takes == "numbers" else _numeric_part(given, self._inputs)
            # A version 1 file holds the medians only as what fills an empty cell.
            summaries = self.profile_.summaries
            medians = summaries.medians[:-1] if summaries else np.full(len(self._inputs), np.nan)
            base, added = contributions(scorer.forms, scorer.levels, features, medians)
        else:
            rows, typical = named_frame(given).set_axis(self._inputs, axis=1), self._made_up_rows()[:1]
            with remembering():
                base, added = sampled_shapley(lambda mixed: self._scores_of_frame(mixed).raw, rows, typical)
        table = pd.DataFrame(added, columns=[f"by_{name}" for name in self._inputs], copy=False)
        table.insert(0, "base", base)
        return table

    def _made_up_rows(self) -> pd.DataFrame:
        if self._probes is None:
            raise InputError(
                "This grader was fitted to neither a table nor texts, so it cannot be saved or explained. "
                "Put the step that made its input, such as a vectoriser, into its pipeline."
            )
        return self._probes

    @property
    def _takes_array(self) -> bool:
        is_unnamed = self._takes == "table" and not hasattr(self, "feature_names_in_")
        return self._takes == "numbers" or (is_unnamed and self._inputs == self.profile_.names)

    def _scores_of_frame(self, inputs: pd.DataFrame) -> Scores:
        if self._takes == "column":
            return self._scores_of(only_column(inputs))
        return self._scores_of(numbers(inputs, self.n_features_in_) if self._takes_array else inputs)

    def _scores_of(self, given: Any) -> Scores:
        scores = self._scorer.scores(given)
        if not np.isfinite(scores.raw).all():
            raise InputError("This grader's model takes no empty cells. Fill them in, or fit it as a Model.")
        return scores

    def _graded(self, scores: Scores) -> Graded:
        levels = np.asarray(self.rule_.predict(scores))
        return Graded(
            scores, levels.astype(float) if levels.dtype.kind in "iuf" else self.scale_.encode(levels)
        )

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        if not isinstance(self.scorer, PlainScorer | FittedScorer | Recipe) or not self.provenance:
            return super().__repr__(N_CHAR_MAX)
        made = f"{self.provenance.get('model')}+{self.provenance.get('rule')}"
        return f"<Grader {made}: {self.score_name} on {self.scale_}, from {len(self.features)} features>"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.scorer, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.scorer).input_tags
        else:
            tags.input_tags.allow_nan = True
        return tags


def _for_recipe(sample: Sample, recipe: Recipe) -> Sample:
    sample = sample.that_count()
    if recipe.inputs is Inputs.AS_GIVEN:
        return sample
    # Weights average 1, so that their unit does not change what a penalty means.
    weights = None if sample.weights is None else sample.weights / sample.weights.mean()
    return replace(sample, features=named_frame(sample.features), weights=weights)


def _width(X: Any) -> int:
    return np.shape(X)[1] if np.ndim(X) > 1 else 1


def _numeric_names(X: Any) -> tuple[str, ...]:
    """Of the columns of numbers. Sparse features, such as counts of words, are not described."""
    if hasattr(X, "toarray") or np.ndim(X) != 2:
        return ()
    return tuple(numeric_columns(named_frame(X)))


def _numeric_part(X: Any, names: tuple[str, ...]) -> Floats:
    if not names:
        return np.empty((np.shape(X)[0] if hasattr(X, "shape") else len(X), 0))
    return named_frame(X)[list(names)].to_numpy(float, na_value=np.nan)
