"""Join a grader's parts, and fit what comes after the networks on their left-out training speakers."""

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from experiments.speech_graders.fitting import Recipe, out_of_fold, target
from experiments.speech_graders.miscues import fit_match, match_examples
from experiments.speech_graders.phone_examples import Heard
from experiments.speech_graders.phone_fitting import fit_phones, left_out, opinions_of, training_data
from experiments.speech_graders.recordings import BACKENDS, Recordings, hmm
from experiments.speech_graders.sentence_features import Part
from scorefeatures.feedback.miscues import MiscueCosts
from scoremodels.evaluation.agreement import pearson
from scoremodels.speech.arrays import standardised
from scoremodels.speech.scoring_grader import ASPECTS, CLEAR, VERSION, SpeechGrader
from scoremodels.speech.sentence_grader import TOP

COVERAGE = 0.9
COSTS = {  # from miscue_search.csv
    "sphinx": MiscueCosts(floor=10, omitted_word=4, insertion=15, inserted_frame=3),
    "neural": MiscueCosts(floor=10, omitted_word=12, insertion=15, inserted_frame=3.5),
}
WRONG_TEXTS_DOUBTED = {"sphinx": 0.96, "neural": 0.97}  # of learners', on the training folds
NOISE_ALLOWANCE = 3.0  # log odds added to the match of a recording that has the noise warning
FLAT_SCORE = 5.0  # the corpus's rubric: "unstable speech speed, or the intonation is inappropriate"
_KNOTS = np.array([0, 2, 4, 5, 6, 7, 8, 9, 9.5, 10])
_NEIGHBOURS = 200
_SHARES = np.arange(0, 1.01, 0.1).round(1)
_INTONATION = 4  # the last measures of `without_text`

Arrays = dict[str, np.ndarray]


def fit_range(scores: np.ndarray, human: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Knots, and at each the quantiles of the experts' score among the responses scored nearest to it.

    Coverage varies by speaker, so it is raised until a new set of speakers would reach it 19 times in 20.
    """

    def table(coverage: float) -> np.ndarray:
        ends = []
        for knot in _KNOTS:
            distance = np.abs(scores - knot)
            near = distance <= max(np.sort(distance)[_NEIGHBOURS], 0.25)
            ends.append(
                knot + np.quantile(human[near] - scores[near], [(1 - coverage) / 2, (1 + coverage) / 2])
            )
        return np.vstack([_KNOTS, np.maximum.accumulate(ends).T.clip(0, TOP)])

    low, high = SpeechGrader({"range.": table(COVERAGE)}).range("", scores)
    error = pd.Series((low <= human) & (human <= high)).groupby(speakers).mean().sem()
    return table(COVERAGE + 1.645 * np.sqrt(2) * error)


def fit_unscripted(learners: pd.DataFrame, heard: Heard, log: list[dict]) -> tuple[Arrays, np.ndarray]:
    """A ridge regression on what needs no text, and its scores for left-out speakers."""
    measures, states = (
        np.array(each) for each in zip(*map(heard.without_text.get, learners["id"]), strict=True)
    )
    values = np.hstack([measures, states])
    arrays = {
        "unscripted.centre": np.nanmean(values, axis=0),
        "unscripted.unit": np.nanstd(values, axis=0) + 1e-4,
    }
    inputs = standardised(arrays, "unscripted", values)
    targets = np.column_stack([target(learners, aspect) for aspect in ASPECTS])
    tried = {}
    for state_gain in (0.1, 0.3, 1.0):
        gains = np.repeat([1, state_gain], [measures.shape[1], states.shape[1]]).astype(np.float32)
        for penalty in (30, 100, 300, 1000):
            unseen = cross_val_predict(
                Ridge(penalty), inputs * gains, targets, cv=PredefinedSplit(learners["fold"])
            )
            r = np.mean(
                [pearson(unseen[:, i], learners[aspect].to_numpy(float)) for i, aspect in enumerate(ASPECTS)]
            )
            tried[r] = gains, penalty, unseen
            log.append(
                {"setting": "no text: state gain, penalty", "value": f"{state_gain}, {penalty}", "figure": r}
            )
    gains, penalty, unseen = tried[max(tried)]
    ridge = Ridge(penalty).fit(inputs * gains, targets)
    # A straight line overshoots the best speakers and flatters the worst.
    knots = np.quantile(unseen, [0.002, 0.03, 0.15, 0.5, 0.85, 0.998])
    basis = np.column_stack([np.interp(unseen.ravel(), knots, row) for row in np.eye(len(knots))])
    curve = np.array([knots, np.maximum.accumulate(np.linalg.lstsq(basis, targets.ravel())[0]).clip(0, TOP)])
    arrays |= {"unscripted.weights": (ridge.coef_ * gains).T, "unscripted.intercept": ridge.intercept_}
    return arrays | {"unscripted.curve": curve}, np.interp(unseen, *curve)


def fit_intonation(tune: np.ndarray, prosodic: np.ndarray, fluency: np.ndarray) -> Arrays:
    """What the pitch says of the experts' prosodic score, beyond their score for fluency."""
    arrays = {"intonation.centre": np.nanmean(tune, axis=0), "intonation.unit": np.nanstd(tune, axis=0)}
    ridge = Ridge(100).fit(
        np.column_stack([standardised(arrays, "intonation", tune), 10 * fluency]), prosodic
    )
    return arrays | {"intonation.weights": ridge.coef_[:-1], "intonation.intercept": np.array(0.0)}


def english_odds(recordings: Recordings) -> np.ndarray:
    rows = recordings.rows("train", "learner")[::10]
    return np.array([hmm("neural").english(recordings.sound(name, "neural").speech) for name in rows["id"]])


def text_check(recordings: Recordings, backend: str) -> tuple[pd.DataFrame, np.ndarray]:
    return match_examples(recordings, training_data(recordings, backend)[0], COSTS[backend])


def fit_feedback(recordings: Recordings, backend: str) -> tuple[Arrays, dict[str, pd.DataFrame]]:
    """The graders of phones and the check of the text, and tables of their figures on the training folds."""
    arrays, tables = fit_phones(recordings, backend)
    about, fits = recordings.kept(text_check, backend)
    match_arrays, match = fit_match(about, fits, WRONG_TEXTS_DOUBTED[backend])
    arrays |= match_arrays | {"version": np.array(VERSION), "backend": np.array(BACKENDS[backend])}
    arrays |= {"miscue.costs": np.array(COSTS[backend], float), "match.noise": np.array(NOISE_ALLOWANCE)}
    matched = (match >= 0.5).groupby([about["kind"], about["text"], about["poor"]])
    return arrays, tables | {"text_check": matched.agg(n="size", matched="mean").reset_index()}


def fit_blends(
    recordings: Recordings, backend: str, arrays: Arrays, train: Part, recipe: Recipe
) -> tuple[Arrays, dict[str, pd.DataFrame]]:
    """A grader with its blends, its ranges and its scores without a text, and tables of their searches."""
    heard, learners, log = training_data(recordings, backend)[0], recordings.rows("train", "learner"), []
    table, (about, fits) = left_out(recordings, backend)[0], recordings.kept(text_check, backend)
    match = fit_match(about, fits, WRONG_TEXTS_DOUBTED[backend])[1]
    if backend == "neural":
        arrays["bar.english"] = np.array(min(np.quantile(recordings.kept(english_odds), 0.01), 0.0))
    # The experts do not mark down even the flattest of the learners' voices, so the rule starts below it.
    flattest = pd.Series(heard.spread)[learners["id"]].min()
    arrays |= {
        "monotony.knots": flattest * np.array([0.5, 1.0]),
        "monotony.score": np.array(FLAT_SCORE),
    }
    tune = pd.DataFrame({name: heard.without_text[name][0][-_INTONATION:] for name in learners["id"]}).T
    arrays |= fit_intonation(tune.to_numpy(), target(learners, "prosodic"), target(learners, "fluency"))

    by_features, words_by_features = out_of_fold(arrays, train, recipe)
    ids, rated = train.utterances["id"], table[table["source"] == "rated"]
    rated = rated.assign(substitution=SpeechGrader(arrays).phones(opinions_of(rated)).substitution)
    of_word = rated.groupby(rated["utterance"] + "." + rated["word"].astype(str)).max()
    own_match = pd.Series(match.to_numpy(), about["id"])[(about["text"] == "own").to_numpy()]
    ceiling, word_ceiling = (
        pd.Series(each, own_match.index) for each in SpeechGrader(arrays).ceilings(own_match)
    )
    words, of_sentences = of_word.loc[train.words["id"]], rated.groupby("utterance").first().loc[ids]

    def word_scores(share: float, bar: float = CLEAR) -> np.ndarray:
        grader = SpeechGrader(arrays | {"share.word": np.array(share), "bar.word": np.array(bar)})
        scores = grader.words(words_by_features, opinions_of(words), words["substitution"].to_numpy())
        return np.fmin(scores, word_ceiling.reindex(words["utterance"]).to_numpy())

    def sentence_scores(share: float) -> np.ndarray:
        grader = SpeechGrader(arrays | {"share.sentence": np.array(share)})
        scores = grader.sentences(by_features, opinions_of(of_sentences), tune.loc[ids].to_numpy())
        return np.fmin(scores, ceiling.reindex(ids).to_numpy()[:, None])

    def sentence_agreement(share: float) -> float:
        scores = sentence_scores(share)
        return np.mean([pearson(scores[:, i], train.utterances[aspect]) for i, aspect in enumerate(ASPECTS)])

    for name, agreement in (
        ("word", lambda share: pearson(word_scores(share), train.words["accuracy"])),
        ("sentence", sentence_agreement),
    ):
        tried = {share: agreement(share) for share in _SHARES}
        arrays[f"share.{name}"] = np.array(max(tried, key=tried.get))
        log += [
            {"setting": f"phone network's share: {name}", "value": s, "figure": r} for s, r in tried.items()
        ]

    # A higher bar agrees a little better, but would let a flagged word keep its score.
    arrays["bar.word"] = np.array(CLEAR)
    for bar in (0.0, 0.2, CLEAR, 0.6):
        r = pearson(word_scores(arrays["share.word"], bar), train.words["accuracy"])
        log.append({"setting": "substitution from which a word is lowered", "value": bar, "figure": r})

    scores, by_word = sentence_scores(arrays["share.sentence"]), word_scores(arrays["share.word"])
    unscripted_arrays, unscripted = fit_unscripted(learners, heard, log)
    arrays |= unscripted_arrays
    speakers = learners["speaker"]
    arrays["range.word"] = fit_range(
        by_word, train.words["accuracy"].to_numpy(), speakers[words["utterance"]].to_numpy()
    )
    figures = [
        (
            "word accuracy",
            len(by_word),
            pearson(by_word, train.words["accuracy"]),
            pearson(words_by_features, train.words["accuracy"]),
        )
    ]
    for i, aspect in enumerate(ASPECTS):
        human, everyone = train.utterances[aspect].to_numpy(), learners[aspect].to_numpy(float)
        arrays[f"range.{aspect}"] = fit_range(scores[:, i], human, speakers[ids].to_numpy())
        arrays[f"range.unscripted_{aspect}"] = fit_range(unscripted[:, i], everyone, speakers.to_numpy())
        figures.append((aspect, len(human), pearson(scores[:, i], human), pearson(by_features[:, i], human)))
        figures.append(
            (f"{aspect} without a text", len(everyone), pearson(unscripted[:, i], everyone), np.nan)
        )
    released = pd.read_csv(
        recordings.data / "speechocean762/resource/released-train-accuracy.csv", dtype={"id": str}
    )
    released = released.set_index("id")["accuracy"][ids]
    figures.append(
        (
            "accuracy as released",
            len(ids),
            pearson(scores[:, 0], released),
            pearson(by_features[:, 0], released),
        )
    )
    stress = SpeechGrader(arrays).stress(opinions_of(of_word))
    figures.append(
        (
            "word stress",
            len(stress),
            pearson(stress, recordings.word_ratings["stress"][of_word.index].astype(float)),
            np.nan,
        )
    )
    return arrays, {
        "blend_search": pd.DataFrame(log),
        "training_folds": pd.DataFrame(figures, columns=["score", "n", "pearson", "by_features_alone"]),
    }
