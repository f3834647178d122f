"""The tables of written responses, each from its corpus's own files."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.corpora.text_measures import text_measures

TRAIN_SHARE = 0.7
_ASAP_PROMPTS = range(1, 7)
_ASAP_NAMES = {
    "essay_id": "id",
    "essay_set": "prompt",
    "domain1_score": "score",
    "rater1_domain1": "rater1",
    "rater2_domain1": "rater2",
}
_ELLIPSE_ABOUT = ("prompt", "gender", "grade", "race_ethnicity", "SES")
_ELLIPSE_TRAITS = ("Overall", "Cohesion", "Syntax", "Vocabulary", "Phraseology", "Grammar", "Conventions")
_HANNA_MODELS = {
    "llm_beluga": "Beluga-13B",
    "llm_orcaplatypus": "OrcaPlatypus",
    "llm_mistral": "Mistral-7B",
    "llm_llama": "Llama-13B",
    "llm_chatgpt": "ChatGPT",
}


def write_asap(download: Path, out: Path) -> None:
    # A line is an essay. The quotes around it stay in its text, as they did for the published figures.
    essays = pd.read_csv(
        download, sep="\t", encoding="latin-1", quoting=csv.QUOTE_NONE, usecols=["essay", *_ASAP_NAMES]
    )
    table = essays[list(_ASAP_NAMES)].rename(columns=_ASAP_NAMES)
    table = table[table["prompt"].isin(_ASAP_PROMPTS)].dropna().astype(int)
    # Word frequencies are those of all eight prompts.
    measures = text_measures(essays["essay"][table.index], corpus=essays["essay"])
    table.assign(split=_random_split(len(table))).join(measures).to_csv(out, index=False)


def write_ellipse(download: Path, out: Path) -> None:
    essays = pd.read_csv(download, dtype={"text_id_kaggle": str})
    table = essays[["text_id_kaggle", *_ELLIPSE_ABOUT, *_ELLIPSE_TRAITS]].rename(columns=str.lower)
    table = table.rename(columns={"text_id_kaggle": "id"}).assign(split=_random_split(len(table)))
    texts = essays["full_text"]
    table.join(text_measures(texts, corpus=texts)).assign(text=texts).to_csv(out, index=False)


def write_cefr(train: Path, out: Path) -> None:
    parts = [
        pd.read_csv(
            train.with_name(f"CEFR-SP_Wikiauto_{split}.txt"),
            sep="\t",
            names=["text", "rater1", "rater2"],
            quoting=csv.QUOTE_NONE,
        ).assign(split=split)
        for split in ("train", "dev", "test")
    ]
    table = pd.concat(parts, ignore_index=True)
    # Each text is one sentence, so how its sentences start says nothing.
    measures = text_measures(table["text"], corpus=table["text"]).drop(columns="f_lower_starts")
    table.join(measures).to_csv(out, index_label="id")


def write_hanna(download: Path, coherence: Path, complexity: Path) -> None:
    """The download has a row for each author, and in each cell a list with a score for each prompt."""
    authors = pd.read_csv(download, index_col="Model")
    for criterion, out in (("CH", coherence), ("CX", complexity)):
        columns = {f"rater{number}": f"Human {number} {criterion}" for number in (1, 2, 3)}
        # Each language model was asked in four ways, of which this is the first.
        columns |= {name: f"{model} {criterion} 1" for name, model in _HANNA_MODELS.items()}
        parts = {
            author: pd.DataFrame({name: json.loads(cells[column]) for name, column in columns.items()})
            for author, cells in authors.iterrows()
        }
        table = pd.concat(parts, names=["author", "prompt"]).swaplevel().reset_index()
        table.round(4).to_csv(out, index_label="id")


def _random_split(rows: int) -> np.ndarray:
    return np.where(np.random.default_rng(0).random(rows) < TRAIN_SHARE, "train", "test")
