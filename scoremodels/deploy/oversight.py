"""The base of what `compare` and `monitor` return."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Self

import pandas as pd

from scoremodels.analysis.batch import Batch
from scoremodels.data.roles import is_simulated
from scoremodels.deploy.administration import Administration
from scoremodels.deploy.batch import as_written
from scoremodels.errors import counted, listing
from scoremodels.files import check_folder, staged_folder, write_csv
from scoremodels.grader.whole_test import WholeTestGrader
from scoremodels.report.folder import write_report
from scoremodels.report.result import Report, gathered


class Oversight(Report):
    KIND: ClassVar[str]  # of output, in the folder's record

    @classmethod
    def of(
        cls,
        batch: Batch,
        responses: Administration,
        title: str,
        graders: Mapping[str, tuple[WholeTestGrader, str]],
    ) -> Self:
        """`graders` gives each one's role, with its file's name if it has one."""
        found = gathered({topic: topic.find(batch) for topic in cls.topics}, {})
        found["warnings"] = list(dict.fromkeys([*responses.log.warnings, *found["warnings"]]))
        subtitle = f"{counted(len(responses.table), 'response')} in {responses.table.source}"
        if names := " and ".join(name for _, name in graders.values() if name):
            subtitle = f"{names}, on {subtitle}"
        if responses.groups is not None:
            subtitle += f", in {counted(len(set(responses.groups)), 'group')} by {responses.group_name}"
        fitted = [cell.provenance for grader, _ in graders.values() for cell in grader.cells.values()]
        simulated = is_simulated(responses.table) or any(each.get("simulated") for each in fitted)
        facts = [(role, _described(*grader)) for role, grader in graders.items()]
        return cls(**found, title=title, subtitle=subtitle, simulated=simulated, facts=facts)

    @classmethod
    def check_folder(cls, folder: Path, inputs: Sequence[Path]) -> None:
        """Refuse before the work what `save` would refuse after it."""
        check_folder(folder, cls.KIND, ["report.html", "summary.md", f"{cls.BESIDE[0]}.csv"], inputs)

    def save(self, folder: str | Path) -> Path:
        """Write the page and the tables, replacing an earlier run's. Returns the page's path."""
        main: pd.DataFrame = self.frames[self.BESIDE[0]]
        levels = {name: as_written(main[name]) for name in ("old", "new", "change", "human") if name in main}
        with staged_folder(Path(folder), self.KIND) as staging:
            write_csv(main.assign(**levels), staging / self.path_of(self.BESIDE[0]))
            write_report(self, staging)
        return Path(folder) / "report.html"


def _described(grader: WholeTestGrader, name: str) -> str:
    made = [cell.provenance for cell in grader.cells.values()]
    systems = listing(dict.fromkeys(f"{each.get('model')}+{each.get('rule')}" for each in made))
    if len(made) == 1:
        text = f"{systems}, fitted to {counted(made[0].get('rows', 0), 'response')}"
    else:
        text = f"{len(made)} graders ({systems}), fitted"
    day = f" on {made[0]['fitted_on']}" if "fitted_on" in made[0] else ""
    return f"{name}: {text}{day}" if name else text + day
