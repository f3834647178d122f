"""What `compare` and `monitor` both return: tables, and the page that explains them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from scoremodels.deploy.administration import Administration
from scoremodels.errors import counted, listing
from scoremodels.files import check_folder, staged_folder, write_csv
from scoremodels.grader.whole_test import WholeTestGrader
from scoremodels.report.cells import sheet_of
from scoremodels.report.charts import Estimate
from scoremodels.report.markup import summary_markdown
from scoremodels.report.parts import Fold, Page, Part, Table
from scoremodels.report.render import write_page

KEYS = ("trait", "prompt")


@dataclass(frozen=True, eq=False, repr=False)
class PagedResult:
    tables: dict[str, pd.DataFrame]
    page: Page

    KIND: ClassVar[str]
    MAIN: ClassVar[str]  # the table that is written beside the page

    @classmethod
    def check_folder(cls, folder: Path, inputs: Sequence[Path]) -> None:
        """Refuse before the work what `save` would refuse after it."""
        check_folder(folder, cls.KIND, ["report.html", "summary.md", f"{cls.MAIN}.csv"], inputs)

    @property
    def warnings(self) -> list[str]:
        return list(self.page.warnings)

    def summary(self) -> str:
        """The questions, their answers and the warnings, as plain text."""
        answers = [f"{card.question} {card.answer}. {card.detail}" for card in self.page.cards]
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        return "\n\n".join([*(f"{flag}." for flag in self.page.flags), *answers, *warnings])

    def save(self, folder: str | Path) -> Path:
        """Write the page and the tables, replacing an earlier run's. Returns the page's path."""
        with staged_folder(Path(folder), self.KIND) as staging:
            write_csv(self._main_table(), staging / f"{self.MAIN}.csv")
            (staging / "summary.md").write_text(summary_markdown(self.page), "utf-8")
            write_page(self.page, staging)
        return Path(folder) / "report.html"

    def _main_table(self) -> pd.DataFrame:
        return self.tables[self.MAIN]

    def __repr__(self) -> str:
        return self.summary()


def table_of_rows(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Without the columns `trait` and `prompt` where no row has one."""
    table = pd.DataFrame(rows)
    return table.drop(columns=[key for key in KEYS if key in table and table[key].isna().all()])


def cell_name(row: Any) -> str:
    """A row's trait and prompt, as far as it has them."""
    trait, prompt = (row.get(key) for key in KEYS)
    return " on ".join(
        [*([trait] if pd.notna(trait) else []), *([f"prompt {prompt}"] if pd.notna(prompt) else [])]
    )


def in_cell(row: Any, text: str) -> str:
    return f"{text} ({name})" if (name := cell_name(row)) else text


def shown(
    name: str, title: str, data: pd.DataFrame, caption: str, columns: dict[str, str], percent: str = ""
) -> Table:
    """A table of these columns under these headings, after any trait and prompt."""
    headings = {"trait": "Trait"} | columns
    sheet = sheet_of(data, [*KEYS, *columns], headings=headings, percent=percent.split())
    return Table(name, title, sheet, caption, data)


def per_cell(table: pd.DataFrame, parts_of: Callable[[pd.DataFrame], list[Part]]) -> list[Part]:
    """The parts for a table's rows; with several traits or prompts, a fold for each."""
    if not (keys := [key for key in KEYS if key in table]):
        return parts_of(table)
    cells = table.groupby(keys, sort=False, dropna=False)
    return [Fold(cell_name(rows.iloc[0]), parts_of(rows)) for _, rows in cells]


def signed(row: Any, column: str, form: str = ".3f", unit: str = "") -> str:
    """A difference, with its interval if it has one."""
    value, low, high = (row[name] for name in (column, f"{column}_low", f"{column}_high"))
    if pd.isna(value):
        return "an undefined amount"
    interval = "" if pd.isna(low) else f" (95% interval {low:+z{form}} to {high:+z{form}})"
    return f"{value:+z{form}}{unit}{interval}"


def estimate_of(name: str, row: Any, column: str, style: str = "") -> Estimate:
    return Estimate(name, row[column], row[f"{column}_low"], row[f"{column}_high"], style)


def sources(responses: Administration) -> str:
    """What was looked at: '2,500 responses in test.csv, in 125 groups by speaker'."""
    text = f"{counted(len(responses.table), 'response')} in {responses.table.source}"
    if responses.groups is None:
        return text
    return f"{text}, in {counted(len(set(responses.groups)), 'group')} by {responses.group_name}"


def described(grader: WholeTestGrader, name: str) -> str:
    made = [cell.provenance for cell in grader.cells.values()]
    systems = listing(dict.fromkeys(f"{each.get('model')}+{each.get('rule')}" for each in made))
    if len(made) == 1:
        text = f"{systems}, fitted to {counted(made[0].get('rows', 0), 'response')}"
    else:
        text = f"{len(made)} graders ({systems}), fitted"
    day = f" on {made[0]['fitted_on']}" if "fitted_on" in made[0] else ""
    return f"{name}: {text}{day}" if name else text + day


def flags_of(responses: Administration, graders: Sequence[WholeTestGrader]) -> list[str]:
    fitted = (cell.provenance.get("simulated") for grader in graders for cell in grader.cells.values())
    return ["Simulated data"] if responses.simulated or any(fitted) else []
