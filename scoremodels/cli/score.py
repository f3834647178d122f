"""The command that scores recordings."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scoremodels.cli import audio as shared
from scoremodels.cli import options as given
from scoremodels.cli.console import progress, say
from scoremodels.errors import InputError

if TYPE_CHECKING:
    from scoremodels.speech.manifest import Manifest
    from scoremodels.speech.scoring import Score, SpeechScore

_TABLES = frozenset({".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".parquet", ".jsonl", ".json", ".gz"})
_TOO_MANY_UNKNOWN = (
    "No sentence scores: half the words or more are in no dictionary. Add them with --lexicon."
)


def score(
    source: Annotated[
        Path,
        typer.Argument(metavar="AUDIO|MANIFEST", help="A recording, or a table with id, audio and text."),
    ],
    text: Annotated[
        str | None,
        typer.Option(help="What was to be read; for a manifest, its column. [default: recognise it]"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write a manifest's scores.")
    ] = None,
    backend: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="sphinx, neural or a file. [default: neural, if it is installed]"),
    ] = None,
    models: shared.Models = None,
    grader: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A grader from `scoremodels fit`.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one recording's scores as JSON.")] = False,
    lexicon: shared.ExtraWords = None,
    id_column: shared.IdColumn = None,
    audio: shared.AudioColumn = None,
    audio_dir: shared.AudioDir = None,
    encoding: given.Encoding = None,
    sheet: given.Sheet = None,
    jobs: given.Jobs = None,
    scheduler: given.Scheduler = None,
) -> None:
    """Score the accuracy, fluency and prosody of read English, from 0 to 10."""
    if source.suffix.lower() in _TABLES:
        if out is None or as_json:
            raise InputError(
                f"The scores of a manifest, like {source.name}, go to a folder. "
                + ("Give --out DIR, not --json." if as_json else "Give --out DIR.")
            )
        from scoremodels.speech.manifest import Manifest

        manifest = Manifest(
            source, id_column, audio, text, audio_dir, lexicon=lexicon, encoding=encoding, sheet=sheet
        )
        _score_manifest(manifest, out, backend, models or [], grader, jobs, scheduler)
        return
    if source.is_dir():
        raise InputError(
            f"{source} is a folder. List its recordings and their texts in a manifest, and give that."
        )
    for_manifests = {"--out": out, "--id": id_column, "--audio": audio, "--audio-dir": audio_dir}
    for flag, value in (
        for_manifests | {"--encoding": encoding, "--sheet": sheet, "--scheduler": scheduler}
    ).items():
        if value is not None:
            raise InputError(f"{flag} is for a manifest, and {source.name} is not a table. Leave it out.")
    from scoremodels.speech.scoring import score_speech

    result = score_speech(source, text, backend=backend, models=models or (), grader=grader, lexicon=lexicon)
    typer.echo(
        json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else "\n".join(_lines(result))
    )


def _score_manifest(
    manifest: "Manifest",
    out: Path,
    backend: str | None,
    models: list[str],
    grader: Path | None,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    from scoremodels.files import refuse_clash
    from scoremodels.speech.extraction import measured
    from scoremodels.speech.manifest import failure_notes
    from scoremodels.speech.scoring import FILES, write_scores
    from scoremodels.speech.scoring_tables import Graders, default_backend, open_grader

    if manifest.path.resolve() in [(out / name).resolve() for name in FILES]:
        raise InputError(f"The scores would replace {manifest.path}. Choose another --out.")
    refuse_clash(out, "scores", FILES)
    own = open_grader(grader)
    batch, notes = manifest.batch(backend or default_backend(own, bool(models)), models)
    graders = Graders.for_backend(batch.backend.name, own)
    say(*notes)
    known, total = set(batch.failures), len(batch.recordings)
    with progress("Scoring") as show, measured(batch, out, jobs, scheduler, show) as pieces:
        counts = write_scores(pieces, graders, out)
    say(*failure_notes({name: cause for name, cause in batch.failures.items() if name not in known}))
    if mismatched := counts.pop("mismatched"):
        say(f"Recordings that do not seem to be of their text (text_match is 'no'): {mismatched:,}.")
    if unjudged := counts.pop("unjudged"):
        say(f"{_TOO_MANY_UNKNOWN} Recordings: {unjudged:,}.")
    failed = len(batch.failures)
    typer.echo(
        f"Scored {total - failed:,} of {total:,} recordings with {batch.backend.name}; {failed:,} failed."
    )
    for name, rows in counts.items():
        typer.echo(f"  {out / name}: {rows:,} rows")


def _lines(result: "SpeechScore") -> list[str]:
    lines = [f"{'Text' if result.text_source == 'given' else 'Recognised'}: {result.text}"]
    if not result.text_match:
        lines.append("The recording does not seem to be of this text, so its scores are low.")
    width = max(map(len, [*result.scores, *(word.word for word in result.words)]))
    sentence = [f"  {name:<{width}}  {_shown(score)}" for name, score in result.scores.items()]
    lines += ["", *(sentence or [_TOO_MANY_UNKNOWN])]
    if any(word.scores or word.status != "ok" for word in result.words):
        lines += ["", "Words"]
        for word in result.words:
            cells = [*map(_shown, word.scores.values()), *([] if word.status == "ok" else [word.status])]
            lines.append(f"  {word.word:<{width}}  {'  '.join(cells)}".rstrip())
    if result.weakest_phones:
        lines += ["", "Weakest phones"]
        lines += [
            f"  {phone.phone} in {phone.word}, at {phone.start:.2f} s, sounds like {phone.sounds_like}"
            for phone in result.weakest_phones
        ]
    lines += ["", f"Back end: {result.backend}"]
    if result.backend.startswith("sphinx"):
        lines[-1] += '. The neural one is more accurate: pip install ".[neural]"'
    return lines


def _shown(score: "Score") -> str:
    if score.level is not None:
        level = score.level if isinstance(score.level, str) else f"{score.level:g}"
        return f"{score.value:4.1f}  (level {level})"
    likely = "" if score.low is None else f"  (90% range {score.low:.1f} to {score.high:.1f})"
    return f"{score.value:4.1f}{likely}"
