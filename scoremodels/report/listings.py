"""A result's tables as people read them."""

from collections import Counter, defaultdict
from collections.abc import Callable

import pandas as pd

from scoremodels.analysis.acceptance import MISSED
from scoremodels.analysis.analyse import Analysis
from scoremodels.evaluation.metrics import METRICS
from scoremodels.report import crossed
from scoremodels.report.cells import MAX_ROWS, UNDEFINED, Cell, Sheet, sheet_of, verdict_mark
from scoremodels.report.contents import Listing
from scoremodels.report.lookup import has_several_rules, subgroup_names, system_anchors

# A listing that shows some of its table's rows, or shows them in another order.
_ROWS: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "own_limits": lambda table: table[table["subgroup"] == ""],
    "missed_limits": lambda table: table[(table["subgroup"] != "") & (table["verdict"] == MISSED)],
    "subgroup_features": lambda table: table.sort_values(
        "verdict", key=lambda said: said.map(verdict_mark) != "bad", kind="stable"
    ),
}


def metric_columns(result: Analysis) -> list[str]:
    """The metrics' columns, QWK first. Exact agreement says nothing of scores between levels."""
    names = [metric.name for metric in METRICS if metric.columns != "none" and not metric.raw] + ["kappa"]
    if "leaderboard_rounded" in result.notes:
        names = [name for name in names if f"{name}_rounded" not in result.metrics or name == "qwk"]
        names += [name for name in result.metrics if name.endswith("_rounded")]
    if has_several_rules(result) or not result.is_evaluation:
        names += [metric.name for metric in METRICS if metric.raw]
    return [name for name in [*names, *result.options.metrics] if name in result.metrics]


class Listings:
    """Each listing's sheets. A table is formatted once, however many systems it is split among."""

    def __init__(self, result: Analysis) -> None:
        self.result, self._anchors = result, system_anchors(result)
        self._split: dict[str, dict[str, Sheet]] = {}
        self._covered: dict[str, set[str]] = {}

    def whole(self, listing: Listing) -> Sheet | None:
        """The sheet of a listing that is not split, if the result has one."""
        table = self._rows(listing)
        sheet = None if table is None else self._sheet(listing, table)
        if sheet is None or sheet.headings[0] not in ("System", "Source"):
            return sheet
        return sheet._replace(rows=[[self._system(name), *others] for name, *others in sheet.rows])

    def each(self, listing: Listing) -> dict[str, Sheet]:
        """A sheet for each system or model that the listing's table has."""
        if listing.name not in self._split:
            table = self._rows(listing)
            split = self._confusions if listing.name == "confusion" else self._divided
            self._split[listing.name] = {} if table is None else split(listing, table)
        return self._split[listing.name]

    def systems_in(self, listing: Listing) -> set[str]:
        """The systems that the listing's table covers, whether or not the listing has a row for them."""
        if listing.table not in self._covered:
            self._covered[listing.table] = set(self.result.tables[listing.table]["system"].unique())
        return self._covered[listing.table]

    def _rows(self, listing: Listing) -> pd.DataFrame | None:
        table = self.result.tables.get(listing.table)
        if table is None:
            return None
        table = _ROWS[listing.name](table) if listing.name in _ROWS else table
        return table.assign(part=subgroup_names(table)) if "part" in listing.columns.split() else table

    def _sheet(self, listing: Listing, table: pd.DataFrame) -> Sheet | None:
        result = self.result
        match listing.name:
            case "model_by_rule":
                return crossed.model_by_rule(result) if has_several_rules(result) else None
            case "differences" | "recommendation" if not self._anchors:
                return None
            case "limits":
                return crossed.system_by_limit(table)
            case "plateaus":
                return crossed.system_by_size(result)
            case "cut_points" if len(result.levels) <= crossed.MAX_CROSSED_LEVELS:
                return crossed.system_by_level(table)
            case "distribution" if len(result.levels) <= crossed.MAX_CROSSED_LEVELS:
                return crossed.source_by_level(table)
            case "leaderboard":
                first, *others = metric_columns(result)
                return filled(sheet_of(table, ["system", first, *(f"{name}!" for name in others)]))
        sheet = filled(sheet_of(table, listing.columns.split() or None, headings=listing.headings))
        return crossed.transposed(sheet, "Measure") if listing.name == "recommendation" else sheet

    def _divided(self, listing: Listing, table: pd.DataFrame) -> dict[str, Sheet]:
        counts = Counter(table[listing.per].tolist())
        if max(counts.values(), default=0) > MAX_ROWS:
            table = table.groupby(listing.per, sort=False).head(MAX_ROWS)
        columns = listing.columns.split() or None
        sheet = sheet_of(table.drop(columns=listing.per), columns, len(table), listing.headings)
        rows = defaultdict(list)
        for name, row in zip(table[listing.per].tolist(), sheet.rows, strict=True):
            rows[name].append(row)
        return {
            name: filled(sheet._replace(rows=own, omitted=counts[name] - len(own)))
            for name, own in rows.items()
        }

    def _confusions(self, listing: Listing, table: pd.DataFrame) -> dict[str, Sheet]:
        cells = defaultdict(list)
        for system, *cell in table[["system", "human", "machine", "n"]].to_numpy().tolist():
            cells[system].append(cell)
        sheets = {}
        for system, own in cells.items():
            human, machine, counts = zip(*own, strict=True)
            sheets[system] = crossed.heat_map(human, machine, counts, self.result.levels, "Human \\ machine")
        return sheets

    def _system(self, name: Cell) -> Cell:
        if name.text not in self._anchors:
            return name
        mark = "recommended" if name.text == self.result.recommended.name else ""
        return name._replace(mark=mark, link=f"#{self._anchors[name.text]}")


def filled(sheet: Sheet) -> Sheet:
    """Without the columns that say nothing in any row, such as the odds ratios of a model that has none."""
    places = range(1, len(sheet.headings))
    kept = [place for place in places if any(row[place].text not in ("", UNDEFINED) for row in sheet.rows)]
    return sheet if len(kept) == len(places) else sheet.with_columns([0, *kept])
