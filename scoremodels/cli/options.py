"""Flags, made from the declared options. One that is not given is None, so a study file can supply it."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from scoremodels.cli.console import command_line
from scoremodels.options import OPTIONS, Kind, Option

Command = TypeVar("Command", bound=Callable[..., None])

_TYPES: dict[Kind, Any] = {Kind.PATH: Path, Kind.REPEATED: list[str], Kind.WHOLE: int, Kind.NUMBER: float}


def as_flag(name: str, value: object = None) -> str:
    """An option as it is typed on the command line. A switch is named with the value True."""
    flag = "--" + name.replace("_", "-")
    return flag if value is None or value is True else f"{flag} {command_line(value)}"


def flag_of(name: str) -> Any:
    """The annotation that makes a parameter that option's flag."""
    entry = OPTIONS[name]
    if entry.kind is Kind.SWITCH:
        return Annotated[bool, typer.Option(as_flag(entry.key), help=entry.help)]
    declared = typer.Option(as_flag(name), metavar=entry.metavar, help=_help(entry), show_default=False)
    return Annotated[_TYPES.get(entry.kind, str) | None, declared]


def takes_flags(name: str) -> Callable[[Command], Command]:
    """Give a command the flag of every option declared for it. It receives them as `**flags`."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        for entry in OPTIONS.values():
            if name in entry.commands and entry.key not in signature.parameters:
                default = False if entry.kind is Kind.SWITCH else None
                kind = inspect.Parameter.KEYWORD_ONLY
                parameters.append(
                    inspect.Parameter(entry.key, kind, default=default, annotation=flag_of(entry.name))
                )
        command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def _help(entry: Option) -> str:
    if entry.default in (None, ()) or "[default" in entry.help:
        return entry.help
    return f"{entry.help} [default: {entry.default}]"


OutFolder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")]

# The flags that other commands share with a study.
if TYPE_CHECKING:
    Score = str | None
    Id = str | None
    Group = str | None
    Subgroups = str | None
    Exclude = str | None
    Encoding = str | None
    Sheet = str | None
    Scheduler = str | None
    Jobs = int | None
    Seed = int | None
else:
    Score, Id, Group, Subgroups = map(flag_of, ("score", "id", "group", "subgroups"))
    Exclude, Encoding, Sheet = map(flag_of, ("exclude", "encoding", "sheet"))
    Jobs, Scheduler, Seed = map(flag_of, ("jobs", "scheduler", "seed"))
