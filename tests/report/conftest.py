import pytest

from scoremodels import bakeoff, simulate


@pytest.fixture(scope="session")
def full_report(tmp_path_factory):
    """A bake-off with every section, and the folder that it wrote."""
    table, folder = simulate(720, 5), tmp_path_factory.mktemp("report")
    result = bakeoff(
        table.filter(like="f_"),
        table["rater1"],
        table["speaker"],
        models="logit,linear,gce",
        sizes="100,200,all",
        repeats=2,
        test_share=0.4,
        tune=False,
        raters=table[["rater1", "rater2"]],
        subgroups=table[["gender", "first_language"]],
        prompts=table["prompt"],
        detection_threshold=3,
        out=folder,
    )
    return result, folder
