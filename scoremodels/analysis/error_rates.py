"""How often each kind of sentence was false in simulation. `experiments.error_rates` writes the table."""

from pathlib import Path

import pandas as pd

FILE = Path(__file__).with_suffix(".csv")
COLUMNS = ["kind", "sentence", "scenario", "measure", "groups", "times", "out_of", "rate", "target"]


def error_rates() -> pd.DataFrame:
    """A row per sentence, scenario and number of test groups.

    `measure` is "false" where `rate` is how often the sentence was untrue, and "found" where it is how often
    something true was said. `rate` is NaN for a sentence that was never said.
    """
    return pd.read_csv(FILE, keep_default_na=False, na_values={"rate": [""]})
