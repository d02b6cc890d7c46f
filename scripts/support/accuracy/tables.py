"""The ledger as Markdown, between the marks that a page has for each table."""

import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence

from support.accuracy import plan
from support.accuracy.ledger import Entry, Ledger
from support.accuracy.plan import CORPORA, MULTI, TEST_SETS
from support.accuracy.published import PAPERS, Figure
from syngraph.evaluation.bootstrap import Difference
from syngraph.evaluation.candidates import control_name
from syngraph.presets import DEFAULT_PRESET
from syngraph.utils.formatting import points

Row = Sequence[str]

_MARKED = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_REUTERS = ("reuters", MULTI)


def filled(page: str, ledger: Ledger) -> str:
    return _MARKED.sub(lambda mark: f"{mark[1]}{_TABLES[mark[2]](ledger)}\n{mark[3]}", page)


def _default(ledger: Ledger) -> str:
    rows = [
        (
            title,
            _headline(entry, test_set),
            *(_headline(ledger.entries[f"{test_set}/{x}"], test_set) for x in plan.BASELINES),
        )
        for test_set, title in TEST_SETS.items()
        if (entry := ledger.entries.get(f"{test_set}/{DEFAULT_PRESET}"))
        and f"{test_set}/{plan.BASELINES[0]}" in ledger.entries
    ]
    header = ("test rows", "the default", *(f"`{name}`" for name in plan.BASELINES))
    return _parts(_table(header, rows), _not_run(_missing(ledger, "default")))


def _accurate(ledger: Ledger) -> str:
    rows = [
        (CORPORA[job.corpus], f"`{job.name}`", _spread(entry.accuracy))
        for job in plan.JOBS["accurate"]
        if (entry := ledger.entries.get(f"{job.corpus}/{job.name}"))
    ]
    header = ("test rows", "model", "accuracy")
    return _parts(_table(header, rows), _not_run(_missing(ledger, "accurate")))


def _papers(name: str) -> Callable[[Ledger], str]:
    def table(ledger: Ledger) -> str:
        rows = [
            (
                title,
                f"`{job.name}`",
                *map(_spread, (entry.accuracy, entry.precision, entry.recall, entry.f1)),
                _figure(PAPERS.get(job.name, {}).get(test_set, ())),
            )
            for test_set, title in TEST_SETS.items()
            for job in plan.JOBS[name]
            if job.corpus == test_set.replace(MULTI, "reuters")
            and (entry := ledger.entries.get(f"{test_set}/{job.name}"))
        ]
        first = "exact match" if name == "reuters" else "accuracy"
        header = ("test rows", "model", first, "precision", "recall", "F1", "published")
        return _parts(_table(header, rows), _not_run(_missing(ledger, name)))

    return table


def _recipes(ledger: Ledger) -> str:
    rows = [
        (
            TEST_SETS[test_set],
            f"`{recipe}`",
            *map(_spread, (entry.accuracy, entry.precision, entry.recall, entry.f1)),
            _headline(ledger.entries[f"{test_set}/{plan.at_half(recipe)}"], test_set),
            _figure(PAPERS[model][test_set]),
        )
        for test_set in _REUTERS
        for recipe, model in plan.REUTERS_RECIPES.items()
        if (entry := ledger.entries.get(f"{test_set}/{recipe}"))
    ]
    header = ("test rows", "recipe", "exact match", "precision", "recall", "F1", "at 0.5")
    return _parts(_table((*header, "published"), rows), _not_run(_missing(ledger, "recipes")))


def _curves(ledger: Ledger) -> str:
    rows = [
        (CORPORA[corpus], f"`{model}`", ", ".join(f"{100 * score:.1f}" for score in entry.curve))
        for corpus, recipe in plan.BERT_CAPSULES.items()
        for model in ("rnn-capsule", recipe)
        if (entry := ledger.entries.get(f"{corpus}/{model}"))
    ]
    return _parts(_table(("corpus", "model", "validation accuracy by epoch, seed 0"), rows))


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


def _hardware(ledger: Ledger) -> str:
    kinds = sorted({entry.hardware for entry in ledger.entries.values()})
    return _parts(f"Measured on {'; '.join(kinds)}." if kinds else "")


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


def _headline(entry: Entry, test_set: str) -> str:
    metrics = [entry.accuracy, entry.f1] if test_set in _REUTERS else [entry.accuracy]
    return " / ".join(map(_spread, metrics))


def _spread(values: Sequence[float]) -> str:
    deviation = f" ± {100 * statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{100 * statistics.mean(values):.1f}{deviation}"


def _figure(figure: Figure) -> str:
    return " / ".join(map(str, figure))


def _table(header: Row, rows: Sequence[Row]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) if rows else ""


def _parts(*parts: str) -> str:
    """With blank lines around, or Markdown would take them for part of the marks."""
    return "".join(f"\n{part}\n" for part in parts if part)


_TABLES: dict[str, Callable[[Ledger], str]] = {
    "hardware": _hardware,
    "default": _default,
    "accurate": _accurate,
    "syntax": _syntax,
    "recipes": _recipes,
    "curves": _curves,
    **{name: _papers(name) for name in ("sentences", "reuters", "capsules")},
}
