"""Finding each corpus among the downloads, and putting what is made of it in the data folder."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from experiments.corpora import assessments, speech


class Source(NamedTuple):
    name: str
    download: str  # a file or folder, at any depth among the downloads
    outputs: tuple[str, ...]  # within the data folder
    write: Callable[..., None]  # takes the download's path, then each output's


SOURCES = (
    Source("ASAP", "training_set_rel3.tsv", ("assessments/asap.csv",), assessments.write_asap),
    Source(
        "ELLIPSE", "ELLIPSE_Final_github_test.csv", ("assessments/ellipse.csv",), assessments.write_ellipse
    ),
    Source("CEFR-SP", "CEFR-SP_Wikiauto_train.txt", ("assessments/cefr.csv",), assessments.write_cefr),
    Source(
        "HANNA",
        "hanna_metric_scores_llm.csv",
        ("assessments/hanna-coherence.csv", "assessments/hanna-complexity.csv"),
        assessments.write_hanna,
    ),
    Source("Mini LibriSpeech", "train-clean-5", ("native",), speech.write_native),
    Source("speechocean762", "WAVE", ("speechocean762", "tables"), speech.write_speechocean),
)


def build(downloads: Path, data: Path) -> Iterator[str]:
    """Yields a line about each corpus, as it is dealt with."""
    for source in SOURCES:
        if present := [name for name in source.outputs if (data / name).exists()]:
            yield f"{source.name}: kept. To build it again, remove {' and '.join(present)} from {data}."
        elif found := sorted(downloads.rglob(source.download)):
            _write_whole(source, found[0], data)
            yield f"{source.name}: built {' and '.join(source.outputs)} from {found[0]}."
        else:
            yield f"{source.name}: not built, as there is no {source.download} under {downloads}."


def _write_whole(source: Source, download: Path, data: Path) -> None:
    """By way of a draft, so that an interrupted run leaves nothing that the next would keep."""
    data.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=data) as folder:
        drafts = [Path(folder) / Path(name).name for name in source.outputs]
        source.write(download, *drafts)
        for draft, name in zip(drafts, source.outputs, strict=True):
            (data / name).parent.mkdir(exist_ok=True)
            draft.rename(data / name)
