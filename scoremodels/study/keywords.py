"""Give a public function the keywords, and their documentation, that the declared options call for."""

import inspect
from collections.abc import Callable
from functools import wraps
from textwrap import fill
from typing import Any, TypeVar, cast

from scoremodels.errors import suggestion
from scoremodels.options import OPTIONS, Option

Function = TypeVar("Function", bound=Callable[..., Any])


def takes_options(command: str) -> Callable[[Function], Function]:
    """The function receives those that were given as `**options`."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        declared = {
            entry.keyword: entry for entry in OPTIONS.values() if entry.keyword and command in entry.commands
        }
        added = [
            inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=_default(entry))
            for keyword, entry in declared.items()
            if keyword not in signature.parameters
        ]
        known = [each.name for each in own + added]

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for keyword in keywords.keys() - known:
                hint = suggestion(keyword, known)
                raise TypeError(f"{function.__name__}() has no keyword '{keyword}'. {hint}")
            return function(*arguments, **keywords)

        checked.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        described = "".join(f"{each.name}\n{_described(declared[each.name])}\n" for each in added)
        checked.__doc__ = (inspect.getdoc(function) or "").replace("\nExamples\n", f"{described}\nExamples\n")
        return cast(Function, checked)

    return decorate


def _default(entry: Option) -> Any:
    return None if entry.default == () else entry.default


def _described(entry: Option) -> str:
    return fill(entry.python_help, 106, initial_indent="    ", subsequent_indent="    ")
