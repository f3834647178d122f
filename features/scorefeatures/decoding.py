"""Turn the bytes of a recording into blocks of samples, with FFmpeg. The bytes are not trusted."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np

from scorefeatures.errors import SpeechError, TooLong

try:
    import av
except ImportError:  # it has no wheel for some systems, on which all else works
    av = None  # type: ignore[assignment]

AudioSource = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]

MIN_RATE, MAX_RATE = 8_000, 384_000
MAX_CHANNELS = 64
# Only formats that hold their own sound. A playlist or a concat script would name other files or addresses.
_FORMATS = "aac,aiff,amr,asf,au,avi,caf,flac,ircam,matroska,mov,mp3,mpegts,nistsphere,ogg,voc,w64,wav,wv"
_BLOCK_VALUES = 1 << 20
_DAMAGED_SHARE = 0.05  # of the packets; a seam between joined files spoils one
_LONGEST_PACKET = 10.0  # seconds; what claims more spans a seam or a pause in recording
_SHORTEST_GAP, _LONGEST_GAP = 0.06, 60.0  # seconds; less is a clock's jitter, and more a seam
_QUICKLY_DECODED = 1 << 21  # bytes
_TAG_BYTES = 4096
_MP3_HEADER = re.compile(rb"\x00{9}(Xing|Info)")
_MOST_SEAMS = 500


class _Clock:
    """Finds the pauses that a recorder or a call left out, and that only the timestamps show."""

    def __init__(self) -> None:
        self._by_stamps = self._by_lengths = np.nan  # when the last sound ended

    def gap_before(self, stamp: float | None, length: float) -> float:
        start = self._by_stamps if stamp is None else stamp
        # A stamp that only makes up for early ones is no gap, and neither is a clock's slow drift.
        gap = min(start - self._by_stamps, start - self._by_lengths)
        if not -1 < gap < _LONGEST_GAP:  # the start, or a seam between joined files
            gap, self._by_lengths = 0.0, start
        gap = gap if gap >= _SHORTEST_GAP else 0.0
        self._by_stamps, self._by_lengths = start + length, self._by_lengths + gap + length
        return gap


class Recording:
    """An open recording. Its format is told by its content, and its length by its packets: headers err."""

    def __init__(self, file: IO[bytes], name: str, max_seconds: float) -> None:
        self._file, self._max_seconds = file, max_seconds
        self.name = name

    def scan(self) -> tuple[float, list[int]]:
        """The seconds, and where joined MP3 files meet. It refuses too long a recording without decoding."""
        seconds, seams = 0.0, []
        with self._packets(self._file) as (stream, packets):
            tick, is_mp3 = float(stream.time_base or 0), stream.container.format.name == "mp3"
            clock = _Clock()
            for packet in packets:
                if 0 < (length := (packet.duration or 0) * tick) < _LONGEST_PACKET:
                    stamp = None if packet.pts is None else packet.pts * tick
                    seconds += clock.gap_before(stamp, length) + length
                check_length(seconds, self._max_seconds)
                if is_mp3 and packet.pos and _MP3_HEADER.search(bytes(packet)):
                    seams.append(packet.pos)
        return seconds, seams

    def blocks(self) -> Iterator[tuple[int, np.ndarray]]:
        """The sample rate, which joined files may change, and the next frames by channels."""
        for (rate, channels, _), frames in groupby(self._frames(), lambda each: _shape(each[1])):
            waiting = av.AudioFifo()
            for gap, frame in frames:
                if gap:
                    if waiting.samples:
                        yield rate, _array(waiting)
                    yield rate, np.zeros((round(gap * rate), 1), np.float32)
                frame.pts = None
                waiting.write(frame)
                if waiting.samples * channels >= _BLOCK_VALUES:
                    yield rate, _array(waiting)
            if waiting.samples:
                yield rate, _array(waiting)

    def _frames(self) -> Iterator[tuple[float, av.AudioFrame]]:
        """Each frame, after the seconds of silence that are missing before it."""
        seconds, decoded, damaged = 0.0, 0, 0
        for part in self._parts():
            with self._packets(part) as (stream, packets):
                clock = _Clock()
                for packet in packets:
                    try:
                        frames = stream.decode(packet)
                    except av.FFmpegError:
                        damaged += 1
                        continue
                    for frame in frames:
                        check_signal(frame.sample_rate, frame.layout.nb_channels)
                        decoded += 1
                        length = frame.samples / frame.sample_rate
                        gap = clock.gap_before(frame.time, length)
                        seconds += gap + length
                        check_length(seconds, self._max_seconds)
                        yield gap, frame
        if damaged > (1 + _DAMAGED_SHARE * decoded if decoded else 0):
            raise SpeechError(
                f"{self.name} is damaged: part of it cannot be decoded. Export or copy it again."
            )

    def _parts(self) -> Iterator[IO[bytes]]:
        """Joined MP3 files are decoded apart, or each would bring its encoder's padding as a gap."""
        self._file.seek(0)
        is_short_wav = self._file.read(4) == b"RIFF" and self._file.seek(0, os.SEEK_END) < _QUICKLY_DECODED
        seams = [] if is_short_wav else self.scan()[1]
        if not 0 < len(seams) <= _MOST_SEAMS:
            yield self._file
            return
        for start, stop in pairwise([0, *seams, self._file.seek(0, os.SEEK_END)]):
            self._file.seek(start)
            yield io.BytesIO(self._file.read(stop - start))

    @contextmanager
    def _packets(self, file: IO[bytes]) -> Iterator[tuple[av.AudioStream, Iterator[av.Packet]]]:
        options = {
            "format_whitelist": _FORMATS,
            "codec_whitelist": _audio_decoders(),
            "protocol_whitelist": "none",
        } | _wav_options(file)
        # Before release 19, av must be told not to refuse a file whose tags are not UTF-8.
        lenient: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
        file.seek(0)
        try:
            with av.open(file, "r", container_options=options, **lenient) as container:
                stream = self._track(container.streams.audio)
                if stream.codec_context is None:
                    raise ValueError("no decoder")
                yield stream, container.demux(stream)
        except SpeechError:
            raise
        except (av.FFmpegError, OSError, ValueError, OverflowError):  # the last three are from a wild seek
            raise SpeechError(
                f"{self.name} is in a format that cannot be read, or is damaged. "
                "Export it again, as WAV, FLAC, MP3, M4A, Ogg or WebM."
            ) from None

    def _track(self, tracks: Sequence[av.AudioStream]) -> av.AudioStream:
        """The one that a player would play. Another may hold the examiner, or nothing."""
        if not tracks:
            raise SpeechError(f"{self.name} has no sound track. Record it again.")
        chosen = [track for track in tracks if track.disposition & av.stream.Disposition.default] or tracks
        if len(chosen) > 1:
            raise SpeechError(
                f"{self.name} has {len(tracks)} sound tracks, and no single default. "
                "Export the speaker's track alone."
            )
        return chosen[0]


def _wav_options(file: IO[bytes]) -> dict[str, str]:
    file.seek(0)
    if not (header := file.read(8)).startswith(b"RIFF"):
        return {}
    # A recorder that was stopped short leaves a file that goes on past its stated end.
    outruns = file.seek(0, os.SEEK_END) > int.from_bytes(header[4:], "little") + _TAG_BYTES
    # Searching plain samples for a hidden codec would take ten times as long as reading them.
    return {"ignore_length": str(int(outruns)), "max_probe_packets": "1"}


@contextmanager
def open_recording(source: AudioSource, max_seconds: float) -> Iterator[Recording]:
    """A file by its path, its bytes, or the rest of an open file, which is left open."""
    if av is None:
        raise SpeechError(
            "Reading recordings needs the package av, which is not installed. Run: pip install av. "
            "On a system that it has no wheel for, such as macOS 13, install it from conda-forge."
        )
    if isinstance(source, str | os.PathLike):
        name, file = Path(source).name, _opened(Path(source))
    else:
        name, file = "The recording", io.BytesIO(_content(source))
    with file:
        if not file.read(1):
            raise SpeechError(f"{name} is an empty file. Record or copy it again.")
        yield Recording(file, name, max_seconds)


def check_signal(rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise SpeechError(
            f"The sample rate, {rate:,} Hz, is outside {MIN_RATE:,} to {MAX_RATE:,} Hz. Record again."
        )
    if channels > MAX_CHANNELS:
        raise SpeechError(f"The recording has over {MAX_CHANNELS} channels. Export the speaker's alone.")


def check_length(seconds: float, max_seconds: float) -> None:
    # A codec's padding must not refuse a recording of just the longest length.
    if seconds > max_seconds + 1:
        limit = f"{max_seconds / 60:g} minutes" if max_seconds >= 120 else f"{max_seconds:g} seconds"
        raise TooLong(f"The recording is longer than {limit}. Split it.")


def _opened(path: Path) -> IO[bytes]:
    # Unlike Path.is_file, this does not raise on a name that is too long.
    if not os.path.isfile(path):  # noqa: PTH113
        raise SpeechError(f"There is no file {path}. Correct the path.")
    try:
        file = io.FileIO(path)
    except OSError as error:
        raise SpeechError(f"Cannot open {path}: {error.strerror}. Allow access to it.") from None
    file.name = ""  # FFmpeg would take the suffix as a hint
    return file


def _content(source: bytes | bytearray | memoryview | IO[bytes]) -> bytes | bytearray | memoryview:
    if isinstance(source, bytes | bytearray | memoryview):
        return source
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise SpeechError("The recording must be a path, bytes, or a file opened with 'rb'.")
    return source.read()


@cache
def _audio_decoders() -> str:
    """With only these allowed, no picture is decoded, however large it claims to be."""
    names = []
    for name in av.codecs_available:
        try:
            if av.Codec(name, "r").type == "audio":
                names.append(name)
        except ValueError:  # an encoder
            continue
    return ",".join(names)


def _shape(frame: av.AudioFrame) -> tuple[int, int, tuple[str, str]]:
    return frame.sample_rate, frame.layout.nb_channels, (frame.format.name, frame.layout.name)


def _array(waiting: av.AudioFifo) -> np.ndarray:
    frame = waiting.read()
    assert frame is not None
    values = frame.to_ndarray()
    return values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
