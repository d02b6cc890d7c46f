"""The ledger as Markdown, between the marks that a page has for each table."""

import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence

from support.accuracy import plan
from support.accuracy.ledger import Ledger
from support.accuracy.plan import CORPORA, MULTI, TEST_SETS
from support.accuracy.published import PAPERS
from syngraph.evaluation.bootstrap import Difference
from syngraph.evaluation.candidates import control_name
from syngraph.presets import DEFAULT_PRESET
from syngraph.utils.formatting import points

Row = Sequence[str]

_MARKED = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled(page: str, ledger: Ledger) -> str:
    return _MARKED.sub(lambda mark: f"{mark[1]}{_TABLES[mark[2]](ledger)}\n{mark[3]}", page)


def _default(ledger: Ledger) -> str:
    rows = [
        (
            title,
            _spread(entry.accuracy),
            *(_spread(ledger.entries[f"{test_set}/{x}"].accuracy) for x in plan.BASELINES),
        )
        for test_set, title in TEST_SETS.items()
        if (entry := ledger.entries.get(f"{test_set}/{DEFAULT_PRESET}"))
        and f"{test_set}/{plan.BASELINES[0]}" in ledger.entries
    ]
    header = ("test rows", "the default", *(f"`{name}`" for name in plan.BASELINES))
    return _parts(_table(header, rows), _not_run(_missing(ledger, "default")))


def _by_model(table: str) -> Callable[[Ledger], str]:
    """A row for each model, and a column for each test set. Published figures are in brackets."""

    def cell(ledger: Ledger, test_set: str, name: str) -> str:
        if not (entry := ledger.entries.get(f"{test_set}/{name}")):
            return ""
        published = PAPERS.get(plan.REUTERS_RECIPES.get(name, name), {}).get(test_set)
        return _spread(entry.accuracy) + (f" ({published[0]})" if published else "")

    def rendered(ledger: Ledger) -> str:
        jobs = plan.JOBS[table]
        test_sets = [
            x for x in TEST_SETS if x.replace(MULTI, "reuters") in {j.corpus for j in jobs}
        ]
        header = ["model", *map(TEST_SETS.__getitem__, test_sets)]
        names = dict.fromkeys(job.name for job in jobs)
        rows = [[f"`{name}`", *(cell(ledger, x, name) for x in test_sets)] for name in names]
        if table == "recipes":
            header.append("Reuters-Multi at 0.5")
            for row, name in zip(rows, names, strict=True):
                row.append(cell(ledger, MULTI, plan.at_half(name)))
        return _parts(_table(header, rows), _not_run(_missing(ledger, table)))

    return rendered


def _syntax(ledger: Ledger) -> str:
    rows, missing = [], []
    for model, without in plan.WITHOUT_TREES.items():
        others = (control_name(model), without)
        for corpus in plan.SENTENCES:
            gaps = [ledger.differences.get(f"{corpus}/{model}/{other}") for other in others]
            if not any(gaps):
                missing.append((model, corpus))
                continue
            rows.append((_title(model), CORPORA[corpus], *map(_gap, gaps)))
    header = ("model", "corpus", "real − random trees", "real − no trees")
    return _parts(_table(header, rows), _not_run(missing))


def _missing(ledger: Ledger, table: str) -> list[tuple[str, str]]:
    return [
        (job.name, job.corpus)
        for job in plan.JOBS[table]
        if any(f"{job.corpus}/{name}" not in ledger.entries for name in job.contenders)
    ]


def _not_run(pairs: Sequence[tuple[str, str]]) -> str:
    """Of models and corpora. Models that lack the same corpora are named together."""
    missing = defaultdict(list)
    for model, corpus in pairs:
        missing[_title(model)].append(corpus)
    by_corpora = defaultdict(list)
    for model, corpora in missing.items():
        by_corpora[", ".join(CORPORA[x].removesuffix("-Full") for x in corpora)].append(model)
    said = (f"{', '.join(models)} ({corpora})" for corpora, models in by_corpora.items())
    return f"**Not run:** {'; '.join(said)}." if missing else ""


def _title(model: str) -> str:
    return "the default" if model == DEFAULT_PRESET else f"`{model}`"


def _gap(of: Difference | None) -> str:
    return f"{points(of.difference)} ({points(of.low)} to {points(of.high)})" if of else "not run"


def _spread(values: Sequence[float]) -> str:
    deviation = f" ± {100 * statistics.stdev(values):.1f}" if len(set(values)) > 1 else ""
    return f"{100 * statistics.mean(values):.1f}{deviation}"


def _table(header: Row, rows: Sequence[Row]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) if rows else ""


def _parts(*parts: str) -> str:
    """With blank lines around, or Markdown would take them for part of the marks."""
    return "".join(f"\n{part}\n" for part in parts if part)


_TABLES: dict[str, Callable[[Ledger], str]] = {
    "default": _default,
    "syntax": _syntax,
    **{x: _by_model(x) for x in ("accurate", "sentences", "reuters", "recipes", "capsules")},
}
