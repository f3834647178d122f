"""results/README.md and claims.csv, from the claims and the page's template."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import StrictUndefined, Template

from experiments.scripts import SCRIPTS
from experiments.studies.bench import Bench
from experiments.studies.verdicts import MARGIN, Claim, shown

TEMPLATE = Path(__file__).with_name("readme.md.jinja")
HEADLINES = (
    "The logit leads at every size",
    "The lead survives a better rule",
    "CART is worst",
    "The regressions level off",
    "Hard cases are harder",
    "Routing",
    "Averaged rkRatio",
    "Biphones beat",
    "Combining beats",
    "Quantized, selected",
    "ListNet beats",
    "The ordered logit",
    "The mode is",
    "The chosen",
    "4,000 pairs",
)


def write(bench: Bench, claims: Mapping[str, Sequence[Claim]], features: Mapping[str, int]) -> None:
    """`features` counts those of each corpus."""
    bench.write(
        "claims",
        [
            {
                "study": study,
                "claim": claim.text,
                "corpus": claim.corpus,
                "verdict": claim.verdict,
                "quantity": claim.quantity,
                "part": name,
                "floor": claim.floor,
                "difference": difference.value,
                **dict(zip(("low", "high"), difference.interval(), strict=True)),
            }
            for study, section in claims.items()
            for claim in section
            for name, difference in claim.differences.items()
        ],
    )
    template = Template(
        TEMPLATE.read_text("utf-8"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    rows = {study: "\n".join(_rows(section)) for study, section in claims.items()}
    page = template.render(rows=rows, brief=_brief(claims), scripts=SCRIPTS, margin=MARGIN, features=features)
    (bench.results / "README.md").write_text(page, "utf-8")


def _brief(claims: Mapping[str, Sequence[Claim]]) -> dict[str, str]:
    """Each headline claim's verdict on each corpus."""
    verdicts: dict[str, dict[str, list[str]]] = {}
    for study, section in claims.items():
        for claim in section:
            if claim.text.startswith(HEADLINES) and "chosen once" not in claim.text:
                row = verdicts.setdefault(f"{study} | {claim.text}", {})
                row.setdefault(claim.verdict, []).append(claim.corpus)
    return {
        name: "; ".join(
            f"*{verdict}* on {', '.join(dict.fromkeys(corpora))}" for verdict, corpora in row.items()
        )
        for name, row in verdicts.items()
    }


def _rows(claims: Sequence[Claim]) -> list[str]:
    """A claim's rows stand together, and only the first names it."""
    together: dict[str, list[Claim]] = {}
    for claim in claims:
        together.setdefault(claim.text, []).append(claim)
    rows = []
    for group in together.values():
        for earlier, claim in zip([None, *group], group, strict=False):
            text, source = (
                claim.text * (not earlier),
                claim.source * (not earlier or earlier.source != claim.source),
            )
            named = claim.differences if len(claim.differences) <= 2 else [claim.deciding]
            parts = "; ".join(f"{name}: {shown(claim.differences[name])}" for name in named)
            finding = f"{claim.quantity}, {parts}"
            passed = f"{claim.passed} of {len(claim.differences)}"
            rows.append(f"| {text} | {source} | {claim.corpus} | {finding} | {passed} | *{claim.verdict}* |")
    return rows
