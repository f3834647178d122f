"""Stored formats: a grader as plain forms in JSON, and the record of a run."""


def __getattr__(name: str) -> object:
    if name != "load":
        raise AttributeError(name)
    from scoremodels.grader import load

    return load
