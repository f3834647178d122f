"""A study's options, from flags, a study file or an earlier run's record. All three use the flags' names."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from scoremodels.data.formats.text import open_text
from scoremodels.errors import InputError, suggestion
from scoremodels.options import Columns
from scoremodels.store import record

if TYPE_CHECKING:
    from scoremodels.fitting.lineup import Lineup

T = TypeVar("T")

_VERSION = 1  # of a study file; one that names none is version 1
_PATHS = ("table", "test", "ratings", "pairs", "out")
_LISTS = ("features", "ignore", "exclude", "raters", "subgroups", "select", "sizes")
_NAMED = ("models", "rules", "metrics")
_TEXTS = ("score", "id", "group", "split", "prompt", "resolve", "encoding", "sheet", "scheduler")
_KINDS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(_PATHS, (str | Path, "a path in quotes")),
    **dict.fromkeys(_TEXTS, (str, "text in quotes")),
    **dict.fromkeys((*_LISTS, "where"), (str | int | list | tuple, "a list")),
    **dict.fromkeys(_NAMED, (str | list | dict, "a list of names, or a table")),
    **dict.fromkeys(("folds", "repeats", "seed", "jobs", "min_responses"), (int, "a whole number")),
    **dict.fromkeys(("test_share", "time_limit", "target_qwk"), (int | float, "a number")),
    "scale": (str | list, 'text such as "0:10", or a list of levels'),
    "detection_threshold": (str | int | float, "a level"),
    "no_tune": (bool, "true or false"),
}
# A flag from one of these sets replaces a file's choice among them.
_ALTERNATIVES = ({"split", "test", "test_share", "folds"}, {"features", "ignore"})
# Where and how fast a study ran is no part of what reproduces it.
_NOT_RECORDED = ("out", "jobs", "scheduler")


@dataclass(frozen=True)
class Settings:
    """Only the options that were given."""

    given: dict[str, Any]

    @classmethod
    def of(cls, options: Mapping[str, Any], source: Path | None = None) -> "Settings":
        """Checked options. Paths in a file are relative to that file."""
        given: dict[str, Any] = {}
        for typed, value in options.items():
            name = typed.strip().casefold().replace("-", "_")
            if name not in _KINDS:
                raise InputError(f"{source} has the unknown option '{typed}'. {suggestion(name, _KINDS)}")
            if value is None or (value is False and name == "no_tune") or value in ([], ()):
                continue
            kind, wording = _KINDS[name]
            if not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
                raise InputError(f"{source}: '{typed}' is {value!r}. It must be {wording}.")
            given[name] = _normal(name, value, source)
        return cls(given)

    @classmethod
    def from_command(cls, flags: Mapping[str, Any]) -> "Settings":
        """The flags, over the study file or the record if `table` names one."""
        settings = cls.of(flags)
        path = settings.get("table")
        if path is None or not (path.suffix.lower() == ".toml" or path.name == record.FILE):
            return settings
        options = record.read_record(path)["study"] if path.name == record.FILE else _read_toml(path)
        return cls.of(options, path).overridden_by(cls.of({**flags, "table": None}))

    def get(self, name: str, default: Any = None) -> Any:
        return self.given.get(name, default)

    def need(self, name: str, remedy: str) -> Any:
        if name not in self.given:
            raise InputError(remedy)
        return self.given[name]

    def overridden_by(self, flags: "Settings") -> "Settings":
        replaced = set().union(*(names for names in _ALTERNATIVES if names & flags.given.keys()))
        given = {name: value for name, value in self.given.items() if name not in replaced} | flags.given
        for name in _NAMED:
            # A name on the command line picks that entry of the file, with its parameters.
            if isinstance(defined := self.get(name), dict) and isinstance(flags.get(name), list):
                given[name] = {entry: defined.get(entry, entry) for entry in flags.get(name)}
        return Settings(given)

    def build(self, kind: type[T], **others: Any) -> T:
        """A dataclass, from the options that are among its fields."""
        names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
        return kind(**{name: value for name, value in self.given.items() if name in names} | others)

    def columns(self) -> Columns:
        return self.build(Columns)

    def lineup(self, model: str | None = None, rule: str | None = None) -> "Lineup":
        """`model` and `rule` stand in where none is named."""
        from scoremodels.fitting.lineup import Lineup

        models, rules = self.get("models", model), self.get("rules", rule)
        return Lineup.of(models, rules, self.get("select"), tune=not self.get("no_tune"))

    def to_record(self, folder: Path) -> dict[str, Any]:
        """Paths are relative to the output folder, so that a project can be moved whole."""
        return {
            name: _relative(value, folder) if name in _PATHS else value
            for name, value in self.given.items()
            if name not in _NOT_RECORDED
        }


def _normal(name: str, value: Any, source: Path | None) -> Any:
    if name in _PATHS:
        return (source.parent if source else Path()) / Path(value).expanduser()
    if name == "where":
        return tuple(map(str, value if isinstance(value, list | tuple) else [value]))
    if name not in _LISTS + _NAMED or isinstance(value, dict):
        return value
    entries = value if isinstance(value, list | tuple) else str(value).split(",")
    if any(isinstance(entry, list | dict) for entry in entries):
        raise InputError(
            f"{source}: '{name}' must be a list of names. Settings go in a table, [{name}.NAME]."
        )
    names = [str(entry).strip() for entry in entries if str(entry).strip()]
    return names if name in _NAMED else tuple(names)


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no study file {path}. Check the path.")
    try:
        with open_text(path, None) as file:
            options = tomllib.loads(file.read())
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Text needs quotes, as in score = "accuracy".'
        ) from None
    if (version := options.pop("version", _VERSION)) != _VERSION:
        raise InputError(
            f"{path} has version {version!r}, and this scoremodels reads {_VERSION}. Upgrade it."
        )
    return options


def _relative(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
