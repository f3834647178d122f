"""The data folder's builder, on tiny made-up downloads in each corpus's format."""

import json
import shlex
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import soundfile

from experiments import features
from experiments.corpora.build import SOURCES, build
from experiments.corpora.text_measures import text_measures
from scorefeatures import read_audio

pytestmark = pytest.mark.skipif(not find_spec("pocketsphinx"), reason="needs pocketsphinx's dictionary")

ASAP_HEADER = "essay_id\tessay_set\tessay\trater1_domain1\trater2_domain1\trater3_domain1\tdomain1_score\n"


@pytest.fixture
def downloads(tmp_path):
    (tmp_path / "downloads" / "unpacked").mkdir(parents=True)
    return tmp_path / "downloads" / "unpacked"


@pytest.fixture
def built(downloads, tmp_path):
    """Build the data folder, and read one of its tables."""

    def table(name):
        list(build(downloads.parent, tmp_path / "data"))
        return pd.read_csv(tmp_path / "data" / name, dtype={"id": str, "speaker": str})

    return table


def test_asap_keeps_six_prompts_and_the_resolved_score(downloads, built):
    lines = [
        '1\t1\t"Dear cat, it\x92s ""fine."" Go"\t4\t5\t\t9',
        '2\t5\t"An unpaired quote\t2\t4\t\t3',
        "3\t6\tcat\t1\t1\t\t1",
        "4\t7\tcat dog\t8\t8\t\t16",
    ]
    (downloads / "training_set_rel3.tsv").write_text(ASAP_HEADER + "\n".join(lines), "latin-1")
    table = built("assessments/asap.csv")
    assert table.loc[1, "id":"split"].tolist() == ["2", 5, 3, 2, 4, "train"]
    assert table["f_words"].tolist() == [6, 3, 1]
    assert table["f_frequency"][2] == round(np.log(3 / 12), 4)


def test_ellipse_keeps_its_text_and_its_ids(downloads, built):
    traits = ["Overall", "Cohesion", "Syntax", "Vocabulary", "Phraseology", "Grammar", "Conventions"]
    about = {"gender": "Male", "grade": 8, "race_ethnicity": "White", "prompt": "Pets", "SES": None}
    texts = ["I like cats.\n\nhowever, dogz bark!", "?"]
    essays = {"text_id_kaggle": ["1.99E+11", "007"], "full_text": texts, "num_words": 6}
    pd.DataFrame(essays | about | dict.fromkeys(traits, 2.5)).to_csv(
        downloads / "ELLIPSE_Final_github_test.csv", index=False
    )
    table = built("assessments/ellipse.csv")
    assert (table["id"].tolist(), table["text"].tolist()) == (["1.99E+11", "007"], texts)
    measures = ["overall", "f_misspelt", "f_lower_starts", "f_links"]
    assert table.loc[0, measures].tolist() == [2.5, 0.4082, 0.5, 0.1667]
    assert table.loc[1].filter(regex="^f_").dropna().to_dict() == {"f_words": 0}


def test_cefr_keeps_its_own_split(downloads, built):
    for split in ("dev", "test", "train"):
        (downloads / f"CEFR-SP_Wikiauto_{split}.txt").write_text(f'" A {split} café .\t1\t2\n', "utf-8")
    table = built("assessments/cefr.csv")
    assert table["split"].tolist() == ["train", "dev", "test"]
    assert table.loc[2, "id":"rater2"].tolist() == ["2", '" A test café .', 1, 2]


def test_hanna_has_a_row_for_each_story(downloads, built):
    cells = {"Model": ["Human", "GPT-2"], "BLEU Ξ§": "[100.0, 100.0]"}
    for criterion, rating in (("CH", 1), ("CX", 2)):
        cells |= {f"Human {number} {criterion}": f"[{rating}, {number}]" for number in (1, 2, 3)}
        for model in ("Beluga-13B", "OrcaPlatypus", "Mistral-7B", "Llama-13B", "ChatGPT"):
            cells |= {f"{model} {criterion} {way}": str([way / 3, -1.0]) for way in (1, 2)}
    pd.DataFrame(cells).to_csv(downloads / "hanna_metric_scores_llm.csv", index=False)
    assert built("assessments/hanna-coherence.csv").loc[3].tolist() == ["3", 1, "GPT-2", 1, 2, 3, *[-1] * 5]
    complexity = built("assessments/hanna-complexity.csv")
    assert complexity.loc[0].tolist() == ["0", 0, "Human", 2, 2, 2, *[0.3333] * 5]


def test_native_has_each_speakers_first_utterances(downloads, built, tmp_path):
    for chapter, count in (("19-227", 2), ("19-198", 14), ("118-5", 1)):
        folder = downloads.joinpath("LibriSpeech", "train-clean-5", *chapter.split("-"))
        folder.mkdir(parents=True)
        names = [f"{chapter}-{number:04}" for number in range(count)]
        (folder / f"{chapter}.trans.txt").write_text("".join(f"{name} IT'S SO\n" for name in names))
        for name in names:
            soundfile.write(folder / f"{name}.flac", np.sin(np.arange(1600)) / 2, 16_000)
    table = built("native/manifest.csv")
    assert len(table) == 16
    assert table.loc[15].tolist() == ["19-227-0000", "19", "audio/19-227-0000.opus", "IT'S SO"]
    assert len(read_audio(tmp_path / "data" / "native" / table["audio"][0])) == 1600


def test_speechocean_is_copied_and_measured(downloads, built, command, monkeypatch):
    def in_this_process(*words):
        command(shlex.join(map(str, words)) + (" --jobs 1" if words[0] == "extract" else ""))

    monkeypatch.setattr(features, "_command", in_this_process)
    aspects, five = ("accuracy", "fluency", "prosodic"), [6, 7, 8, 9, 10]
    word = {"text": "BOOK", "phones": "B UH0 K", "accuracy": 9}
    scores = {
        "scores.json": dict.fromkeys(aspects, 8) | {"text": "BOOK", "words": [word]},
        "scores-detail.json": dict.fromkeys(aspects, five) | {"words": [{"accuracy": five}]},
    }
    for folder in ("WAVE", "resource", "train", "test"):
        (downloads / folder).mkdir()
    for file, content in scores.items():
        (downloads / "resource" / file).write_text(json.dumps({"01": content, "02": content}))
    burst = np.random.default_rng(0).normal(0, 0.1, 16_000) * np.hanning(16_000) ** 4
    for split, name in (("train", "01"), ("test", "02")):
        soundfile.write(downloads / "WAVE" / f"{name}.WAV", burst, 16_000)
        for file, value in {
            "wav.scp": f"WAVE/{name}.WAV",
            "utt2spk": name,
            "spk2gender": "f",
            "spk2age": 9,
        }.items():
            (downloads / split / file).write_text(f"{name}\t{value}\n")
    utterances, words = built("tables/utterances.csv"), built("tables/words.csv")
    assert utterances.loc[1, "id":"accuracy_r1"].tolist() == ["02", "02", "test", "f", "child", 8, 6]
    assert words.loc[0, "id":"accuracy_r1"].tolist() == ["01.0", "BOOK", "01", "train", 9, 6]
    assert [table.filter(regex="^f_").shape[1] for table in (utterances, words)] == [21, 18]
    assert built("speechocean762/resource/released-train-accuracy.csv").to_numpy().tolist() == [["01", 8]]


def test_what_is_absent_is_named_and_what_is_there_is_kept(downloads, tmp_path):
    (tmp_path / "data" / "native").mkdir(parents=True)
    (downloads / "train-clean-5").mkdir()
    for source, line in zip(SOURCES, build(downloads, tmp_path / "data"), strict=True):
        assert ("kept" if source.outputs == ("native",) else f"no {source.download}") in line
    assert [path.name for path in (tmp_path / "data").rglob("*")] == ["native"]


def test_a_failure_leaves_nothing_behind(downloads, tmp_path):
    (downloads / "CEFR-SP_Wikiauto_train.txt").write_text("A cat .\t1\t1\n")
    with pytest.raises(FileNotFoundError, match="dev"):
        list(build(downloads, tmp_path / "data"))
    assert not list((tmp_path / "data").iterdir())


@pytest.mark.parametrize("name", ["ellipse", "cefr"])
def test_the_text_measures_are_those_of_the_shared_tables(shared, name):
    table = pd.read_csv(shared / "assessments" / f"{name}.csv")
    expected = table.filter(regex="^f_")[::50]
    found = text_measures(table["text"][::50], corpus=table["text"])
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-9, rtol=0)
