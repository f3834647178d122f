"""The flags that every script takes."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path


def flags(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=_absolute, required=True, help="the folder of reference data")
    parser.add_argument("--work", type=_made, required=True, help="a cache folder, outside the repository")
    return parser


def folders(description: str | None) -> tuple[Path, Path]:
    """The data folder and the cache folder, for a script with no other flag."""
    given = flags(description).parse_args()
    return given.data, given.work


def _absolute(path: str) -> Path:
    return Path(path).expanduser().resolve()


def _made(path: str) -> Path:
    _absolute(path).mkdir(parents=True, exist_ok=True)
    return _absolute(path)
