import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data, which is never committed."""
    folder = Path(os.environ.get("SCOREMODELS_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        reason = f"needs the shared data in {folder} (set SCOREMODELS_DATA to move it)"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return folder.resolve()
