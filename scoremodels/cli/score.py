"""The command that scores recordings."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scoremodels.cli import audio as shared
from scoremodels.cli.console import progress, say
from scoremodels.cli.graders import Trust
from scoremodels.errors import InputError, counted
from scoremodels.options import TableFile

if TYPE_CHECKING:
    from scoremodels.speech.result import PhoneScore, Score, SpeechScore, WordScore
    from scoremodels.speech.scoring_manifest import ScoredManifest

_DOUBTFUL_STRESS = 7.5  # nearer wrong than right
_TOO_MANY_UNKNOWN = (
    "No sentence scores: half the words or more are in no dictionary. Add them with --lexicon."
)


def score(
    file: Annotated[
        TableFile,
        typer.Argument(metavar="AUDIO|MANIFEST", help="A recording, or a table with id, audio and text."),
    ],
    text: Annotated[
        str | None,
        typer.Option(
            help='What was to be read; for a manifest, its column, or "" if none. [default: recognise it]'
        ),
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
    phones: Annotated[
        str | None,
        typer.Option(
            metavar="COL", help="Pronunciations, as in W IY1 | K AO0 L; for a manifest, their column."
        ),
    ] = None,
    id_column: shared.IdColumn = None,
    audio: shared.AudioColumn = None,
    audio_dir: shared.AudioDir = None,
    no_page_audio: Annotated[
        bool, typer.Option("--no-page-audio", help="Leave the recordings out of the teacher's page.")
    ] = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    trust: Trust = (),
) -> None:
    """Score read English: accuracy, fluency and prosody from 0 to 10, and each word and phone."""
    from scoremodels.speech.scoring import score_speech, upgrade_hint
    from scoremodels.speech.scoring_manifest import is_manifest, score_manifest

    source, encoding, sheet = file
    scoring: dict[str, Any] = {
        "backend": backend,
        "models": models or (),
        "grader": grader,
        "lexicon": lexicon,
    }
    if grader and trust:
        from scoremodels.grader import load

        scoring["grader"] = load(grader, trust)
    if is_manifest(source, has_out=out is not None):
        if out is None or as_json:
            raise InputError(
                f"The scores of a manifest, like {source.name}, go to a folder. "
                + ("Give --out DIR, not --json." if as_json else "Give --out DIR.")
            )
        with progress("Scoring") as show:
            scored = score_manifest(
                source,
                out,
                id=id_column,
                audio=audio,
                text=text,
                phones=phones,
                audio_dir=audio_dir,
                page_audio=not no_page_audio,
                encoding=encoding,
                sheet=sheet,
                jobs=jobs,
                scheduler=scheduler,
                notify=say,
                progress=show,
                **scoring,
            )
        _report(scored)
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
    result = score_speech(source, text, phones=phones, **scoring)
    if as_json:
        typer.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        typer.echo("\n".join(_lines(result)) + ("" if backend or grader else upgrade_hint()))


def _report(scored: "ScoredManifest") -> None:
    if scored.noisy:
        say(f"Recordings with loud background noise (see audio_warning): {scored.noisy:,}.")
    if scored.mismatched:
        say(f"Recordings that do not seem to be of their text (text_match is 'no'): {scored.mismatched:,}.")
    if scored.unusual:
        say(f"Recordings that seem looped, reversed or not English (see unusual): {scored.unusual:,}.")
    if scored.unjudged:
        say(f"{_TOO_MANY_UNKNOWN} Recordings: {scored.unjudged:,}.")
    total, failed = scored.recordings, len(scored.failures)
    typer.echo(f"Scored {total - failed:,} of {total:,} recordings with {scored.backend}; {failed:,} failed.")
    for path, rows in scored.tables.items():
        typer.echo(f"  {path}: {rows:,} rows")
    typer.echo(f"  {scored.page}: the class at a glance")


def _lines(result: "SpeechScore") -> list[str]:
    given_text = result.text_source == "given"
    lines = [f"{'Text' if given_text else 'Recognised'}: {result.text}"]
    if result.audio_warning:
        lines.append(result.audio_warning)
    if result.unusual:
        lines.append(f"The speech seems to be {result.unusual}, so its scores are low.")
    elif not (result.text_match or result.audio_warning):
        doubt = (
            "The recording does not seem to be of this text" if given_text else "Few words could be made out"
        )
        lines.append(f"{doubt}, so the scores are low.")
    width = max(map(len, [*result.scores, *(word.word for word in result.words)]))
    sentence = [f"  {name:<{width}}  {_shown(score)}" for name, score in result.scores.items()]
    lines += ["", *(sentence or [_TOO_MANY_UNKNOWN])]
    if result.completeness is not None and given_text and result.text_match:
        read, pace = result.completeness, result.words_correct_per_minute
        lines += ["", f"Read {read:.0%} of the words, at {pace:.0f} words correct a minute."]
        if read < 1:
            lines.append("The words that were not read lower the accuracy.")
    if any(word.scores or word.status != "ok" for word in result.words):
        lines += ["", "Words", *(f"  {word.word:<{width}}  {_about(word)}".rstrip() for word in result.words)]
    if result.insertions:
        lines += ["", "Not in the text"]
        for each in result.insertions:
            what = f"{each.repeats}, said twice" if each.repeats else f"about {counted(each.words, 'word')}"
            place = f"after {result.words[each.before_word - 1].word}" if each.before_word else "at the start"
            lines.append(f"  {what}, {place}, at {each.start:.2f} s")
    wrong = [_fault(word, phone) for word in result.words for phone in word.phones if phone.mispronounced]
    if wrong:
        lines += ["", "Mispronounced phones", *wrong]
    elif result.weakest_phones:
        lines += ["", "Weakest phones"]
        lines += [
            f"  {phone.phone} in {phone.word}, at {phone.start:.2f} s, sounds like {phone.sounds_like}"
            for phone in result.weakest_phones
        ]
    return [*lines, "", f"Back end: {result.backend}"]


def _about(word: "WordScore") -> str:
    if word.status != "ok":
        return word.status
    cells = []
    for name, score in word.scores.items():
        if name != "stress" or score.level is not None:
            cells.append(_shown(score))
        elif score.value < _DOUBTFUL_STRESS:
            cells.append("check the stress")
    if word.pronunciation_guessed:
        cells.append("pronunciation guessed")
    return "  ".join(cells)


def _fault(word: "WordScore", phone: "PhoneScore") -> str:
    line = f"  {phone.phone} /{phone.ipa}/ in {word.word}, at {phone.start:.2f} s: "
    line += f"{phone.machine_accuracy:.1f} of 2"
    return f"{line}, sounds like {phone.sounds_like} /{phone.sounds_like_ipa}/" if phone.sounds_like else line


def _shown(score: "Score") -> str:
    if score.level is not None:
        level = score.level if isinstance(score.level, str) else f"{score.level:g}"
        return f"{score.value:4.1f}  (level {level})"
    likely = "" if score.low is None else f"  (90% range {score.low:.1f} to {score.high:.1f})"
    return f"{score.value:4.1f}{likely}"
