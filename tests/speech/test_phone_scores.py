"""The paper's scores against slow, plain calculations that share no code with the product."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from scorefeatures.acoustic import Position, sphinx_files
from scorefeatures.acoustic.gaussians import bounded_exp, log_sum_exp
from scorefeatures.acoustic.hmm import HmmModel
from scorefeatures.align import align
from scorefeatures.audio import find_speech, read_audio
from scorefeatures.lexicon import Word
from scorefeatures.scores.columns import pronunciation_features
from scorefeatures.scores.native import MEASURES, NativeStatistics, biphone_priors, native_statistics
from scorefeatures.scores.pronunciation import PAPER_SCORES, competitor_likelihoods
from scorefeatures.training.ranks import fit_rank_curves

PHONES = ("AA", "IY", "K", "S", "SIL")
WORDS = [Word("SKA", (("S", "K", "AA1"),)), Word("KEY", (("K", "IY1"),)), Word("AH", (("AA1",),))]


def toy_model(random):
    """Monophones, and biphones of their own before AA and K."""
    biphones = np.tile(np.arange(5), (5, 1))
    biphones[0, :4], biphones[2, :4] = range(5, 9), range(9, 13)
    means = random.normal(0, 0.12, (39, 2, 39))
    variances = random.uniform(0.9, 1.1, means.shape)
    weights = random.dirichlet([5, 5], 39)
    return HmmModel(PHONES, biphones, random.uniform(0.3, 0.8, (5, 3)), weights, means, variances)


def density(model, state, frames):
    parts = stats.norm.logpdf(frames[:, None], model.means[state], np.sqrt(model.variances[state])).sum(
        axis=2
    )
    return special.logsumexp(parts, b=model.weights[state], axis=1)


def along_best_split(model, hmm, frames):
    by_state = [density(model, 3 * hmm + s, frames) for s in range(3)]
    splits = combinations(range(1, len(frames)), 2)
    return max((np.r_[by_state[0][:i], by_state[1][i:j], by_state[2][j:]] for i, j in splits), key=np.sum)


@pytest.fixture(scope="module")
def worked():
    random = np.random.default_rng(1)
    model, frames = toy_model(random), random.normal(size=(45, 39)).astype(np.float32)
    centres = dict.fromkeys(MEASURES, 0.0) | {"hmmLike": -55.5, "hmmLPst": -1.5, "hmmPost": 0.3}
    native = NativeStatistics(
        np.log(random.dirichlet([3] * 4, 5)),
        {name: random.normal(centre, 0.1, (5, 4)) for name, centre in centres.items()},
        {name: random.uniform(0.5, 2, (5, 4)) for name in MEASURES},
        random.uniform(0.2, 0.9, (5, 4)),
        random.uniform(1, 3, (5, 4)),
    )
    found = align(model, frames, WORDS)
    rate, rows = len(found.phone) / found.seconds.sum(), []
    for phone, right, start, stop in zip(found.phone, found.right, found.start, found.stop, strict=True):
        like = np.array(
            [along_best_split(model, hmm, frames[start:stop]) for hmm in model.biphones[right, :4]]
        )
        joint = np.exp(like + native.log_prior[right][:, None])
        posterior, seconds, at = joint[phone] / joint.sum(axis=0), (stop - start) / 100, (right, phone)
        rank = stats.rankdata(-like.mean(axis=1))[phone]
        row = {
            "hmmLike": like[phone].mean(),
            "hmmLPst": np.log(posterior).mean(),
            "hmmPost": posterior.mean(),
        }
        for name, measure in {"likeDist": "hmmLike", "postDist": "hmmPost", "lpstDist": "hmmLPst"}.items():
            row[name] = stats.norm.cdf(row[measure], native.mean[measure][at], native.sd[measure][at])
        row["durDist"] = stats.lognorm.pdf(
            seconds * rate, native.sd["logDuration"][at], scale=np.exp(native.mean["logDuration"][at])
        )
        row["segClass"] = float(rank == 1)
        row["rkRatio"] = 100 / (1 + ((rank - 1) / 3 / native.rank_a[at]) ** native.rank_b[at])
        rows.append(row | {"seconds": seconds})
    expected = pd.DataFrame(rows).assign(
        word=[0, 0, 0, 1, 1, 2], vowel=[False, False, True, False, True, True]
    )
    return expected, pronunciation_features(found, frames, native)


@pytest.mark.parametrize("score", PAPER_SCORES)
def test_score_and_its_conversions_match_a_plain_calculation(worked, score):
    expected, rows = worked
    assert expected[score].nunique() > 1
    np.testing.assert_allclose(rows.phones[f"f_{score}"], expected[score], rtol=1e-3)
    conversions = {
        "average": lambda phones: phones[score].mean(),
        "vowels": lambda phones: phones[score][phones["vowel"]].mean(),
        "consonants": lambda phones: phones[score][~phones["vowel"]].mean(),
        "weighted": lambda phones: np.average(phones[score], weights=phones["seconds"]),
    }
    for name, convert in conversions.items():
        by_word = [convert(phones) for _, phones in expected.groupby("word")]
        np.testing.assert_allclose(rows.words[f"f_{score}_{name}"], by_word, rtol=1e-3)
        assert rows.utterance[f"f_{score}_{name}"] == pytest.approx(convert(expected), rel=1e-3)


@pytest.fixture(scope="module")
def swapped(shared, sphinx):
    """The rows of native vowels as said, and of wrong ones put in their place in the prompt.

    The text ends in an unknown word, which must not swallow the spoilt words before it.
    """
    samples = read_audio(shared / "native" / "audio" / "1088-134315-0001.opus")
    text = pd.read_csv(shared / "native" / "manifest.csv")["text"][1]
    right = sphinx.measure(samples, text).tables().phones
    lexicon, changed = {}, []
    for word, phones in right.groupby("word"):
        vowels = phones.index[phones["stress"] == "1"]
        if phones["word_index"].nunique() == 1 and len(phones) > 2 and len(vowels):
            spelt = phones["phone"].copy()
            spelt[vowels[0]] = "IY" if spelt[vowels[0]] in {"AA", "AO", "AH", "AE", "AY", "OW"} else "AA"
            lexicon[word] = (tuple(spelt),)
            changed.append(word + str(vowels[0] - phones.index[0]))
    wrong = sphinx.measure(samples, text, lexicon=lexicon).tables().phones
    assert len(changed) > 10
    return [
        table.set_index(table["word"] + table.groupby("word_index").cumcount().astype(str)).loc[changed]
        for table in (right, wrong)
    ]


# durDist knows only how long a phone lasted, so a wrong phone need not lower it.
@pytest.mark.parametrize("score", [score for score in PAPER_SCORES if score != "durDist"])
def test_score_falls_for_a_wrong_phone(swapped, score):
    right, wrong = (side[f"f_{score}"] for side in swapped)
    assert wrong.mean() < right.mean()
    assert (wrong < right).sum() > 2 * (wrong > right).sum()


@given(st.integers(0, 10_000))
def test_aligner_finds_the_best_of_all_paths(seed):
    random = np.random.default_rng(seed)
    model, frames = toy_model(random), random.normal(size=(9, 39)).astype(np.float32)
    like = np.array([density(model, state, frames) for state in range(39)])
    paths = []
    for way in ([2, 0], [3, 1]):
        for phones in (way, [4, *way], [*way, 4]):
            hmms = model.biphones[[*phones[1:], 4], phones]
            states, stay = (3 * hmms[:, None] + range(3)).ravel(), model.stay[phones].ravel()
            for cuts in combinations(range(1, 9), len(states) - 1):
                edges = np.array([0, *cuts, 9])
                score = like[np.repeat(states, np.diff(edges)), range(9)].sum()
                score += (np.diff(edges) - 1) @ np.log(stay) + np.log(1 - stay[:-1]).sum()
                paths.append((score, way, edges[::3][phones.index(way[0]) :][:3].tolist()))
    found = align(model, frames, [Word("EITHER", (("K", "AA"), ("S", "IY")))])
    assert (found.phone.tolist(), [*found.start, found.stop[-1]]) == max(paths)[1:]


def test_sphinx_scores_each_segments_own_chains_as_it_does_any_states(sphinx, speak):
    model, lengths = sphinx.model, np.array([3, 8, 5])
    frames = model.frames(speak("book case"))[20:36]
    chains = np.array([model.states(left, left + 7, 0)[:-1] for left in range(3)])
    states, columns = np.unique(chains, return_inverse=True)
    own = columns.reshape(3, -1).repeat(lengths, axis=0)
    expected = np.take_along_axis(model.log_likelihoods(frames, states), own, axis=1)
    spans = np.column_stack([np.cumsum(lengths) - lengths, np.cumsum(lengths)])
    found = model.chain_likelihoods(frames, chains, spans, np.zeros(len(spans), int))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_two_alignments_have_the_same_competitors_together_as_apart(sphinx, speak):
    model, text = sphinx.model, "seven green fish swam slowly under the old stone bridge"
    frames = model.frames(find_speech(speak(text)).samples)
    both = [align(model, frames, sphinx.words(each)) for each in (text, "a green fish under stone")]
    for together, alignment in zip(competitor_likelihoods(model, frames, *both), both, strict=True):
        np.testing.assert_allclose(together, competitor_likelihoods(model, frames, alignment)[0], atol=1e-3)


def test_sphinx_likelihoods_are_those_of_its_mixtures(sphinx, speak):
    model = sphinx.model
    frames = model.frames(find_speech(speak("seven green fish")).samples)[20:91:7]
    names, weights = sphinx_files.read_definition()[0], sphinx_files.read_weights()
    means, variances = sphinx_files.read_gaussians()
    for phone in ("IY", "S", "N"):
        states = np.sort(model.states(3, 7, Position.INSIDE)[model.phones.index(phone)])
        book, streams = names.index(phone), frames.reshape(-1, 3, 1, 13)
        parts = stats.norm.logpdf(streams, means[book], np.sqrt(variances[book])).sum(axis=3)
        expected = [special.logsumexp(parts, b=weights[:, state], axis=2).sum(axis=1) for state in states]
        np.testing.assert_allclose(model.log_likelihoods(frames, states).T, expected, atol=2e-3)


@given(st.lists(st.floats(-500, 500), min_size=1, max_size=30))
def test_log_sum_exp_matches_scipy(values):
    assert log_sum_exp(np.array([values]), 1)[0] == pytest.approx(special.logsumexp(values), abs=1e-3)


def test_native_statistics_fall_back_to_the_monophone():
    varied, constant, rare = np.arange(20.0), np.full(20, 3.0), np.array([50.0, 60.0])
    values = np.r_[varied, constant, rare]
    rows = pd.DataFrame(dict.fromkeys([*MEASURES, "rho"], values / 100))
    native = native_statistics(rows.assign(phone=1, right=[0] * 20 + [2] * 20 + [3] * 2), np.zeros((5, 4)))
    np.testing.assert_allclose(native.mean["hmmLike"][:, 1], [0.095] + [values.mean() / 100] * 4)
    assert native.sd["hmmLike"][0, 1] == pytest.approx(varied.std(ddof=1) / 100)
    assert native.rank_a[0, 1] == 1 / 3  # the 90th percentile, 0.171, is under one competitor


def test_priors_are_native_frequencies_before_each_phone():
    priors = np.exp(biphone_priors(PHONES, [[WORDS[0]]] * 3000 + [[Word("SA", (("S", "AA1"),))]] * 1000))
    np.testing.assert_allclose(priors[PHONES.index("AA")], [0, 0, 0.75, 0.25], atol=0.002)


def test_fitting_recovers_a_rank_curve(sphinx):
    rho = np.tile(np.arange(10) / 38, 5)
    rated = pd.DataFrame({"phone": "K", "right": "AA", "rho": rho, "human": 100 / (1 + (rho / 0.2) ** 3)})
    start = replace(sphinx.native, rank_a=np.ones((40, 39)))
    fitted, k = fit_rank_curves(start, sphinx.model.phones, rated), sphinx.model.phones.index("K")
    assert (fitted.rank_a[0, k], fitted.rank_b[0, k]) == pytest.approx((0.2, 3), rel=0.06)
    assert (np.delete(fitted.rank_a, k, axis=1) == 1).all()


def test_bounded_exp_matches_numpy_within_its_bounds():
    values = np.linspace(-80, 80, 10_001, dtype=np.float32)
    expected = np.exp(values.clip(-60, 60).astype(float))
    bounded_exp(values)
    np.testing.assert_allclose(values, expected, rtol=5e-6)
