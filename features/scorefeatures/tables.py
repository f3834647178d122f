"""Join measured rows to the manifest, giving failed recordings their rows too."""

from collections.abc import Mapping, Sequence

import pandas as pd

from scorefeatures.rows import OK, Tables


def join_tables(
    recordings: pd.DataFrame,
    measured: Tables,
    failures: Mapping[str, str],
    prompts: Mapping[str, Sequence[str]],
    word_ratings: pd.DataFrame | None,
    backend: str,
) -> Tables:
    """`measured` is indexed by position among the recordings that did not fail."""
    recordings = recordings.reset_index(drop=True)
    ids = recordings["id"]
    causes = ids.map(failures.get).dropna()
    succeeded = recordings.index.difference(causes.index)
    utterances, words, phones = (table.set_axis(succeeded[table.index]) for table in measured)

    unscored = [(row, word, cause) for row, cause in causes.items() for word in prompts.get(ids[row], [])]
    utterances = _with_failed(utterances, causes.to_frame("status").assign(backend=backend))
    words = _with_failed(words, pd.DataFrame(unscored, columns=["row", "word", "status"]).set_index("row"))

    word_ids = _numbered(ids[words.index])
    word_labels = pd.DataFrame({"id": word_ids, "utterance": ids[words.index].array, "backend": backend})
    rated = (
        (pd.DataFrame() if word_ratings is None else word_ratings).reindex(word_ids).reset_index(drop=True)
    )
    carried = recordings.drop(columns=["id", "audio", "text"]).loc[words.index].reset_index(drop=True)
    carried = carried.rename(columns={name: f"sentence_{name}" for name in rated})

    owners = ids[phones.index] + "." + phones.pop("word_index").astype(str).astype(ids.dtype).array
    phone_labels = pd.DataFrame(
        {"id": _numbered(owners), "word_id": owners.array, "utterance": ids[phones.index].array}
    ).assign(status=OK, backend=backend)
    return Tables(
        _side_by_side(recordings[["id"]], recordings.drop(columns="id"), utterances),
        _side_by_side(word_labels, pd.concat([carried, rated], axis=1), words),
        _side_by_side(phone_labels, pd.DataFrame(), phones),
    )


def _with_failed(measured: pd.DataFrame, failed: pd.DataFrame) -> pd.DataFrame:
    if failed.empty:
        return measured
    # Beside empty cells, pandas 2 would turn False into 0.0.
    measured = measured.astype(dict.fromkeys(measured.select_dtypes(bool), object))
    floats = {name: kind for name, kind in measured.dtypes.items() if kind.kind == "f"}
    return pd.concat([measured, failed.reindex(columns=measured.columns).astype(floats)]).sort_index(
        kind="stable"
    )


def _numbered(owners: pd.Series) -> list[str]:
    return [
        f"{owner}.{n}" for owner, n in zip(owners, owners.groupby(owners.to_numpy()).cumcount(), strict=True)
    ]


def _side_by_side(labels: pd.DataFrame, carried: pd.DataFrame, measured: pd.DataFrame) -> pd.DataFrame:
    """Labels, then the user's columns (renamed where they clash with ours), then the features."""
    ours = {*labels, *measured}
    carried = carried.rename(columns=lambda name: f"manifest_{name}" if name in ours else name)
    described = [name for name in measured if not name.startswith("f_")]
    measured = measured.reset_index(drop=True)
    return pd.concat([labels, measured[described], carried, measured.drop(columns=described)], axis=1)
