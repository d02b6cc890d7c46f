"""Where ``train`` puts its card and its report. People share a model, so it quotes no text."""

import stat
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path

from syngraph.evaluation.report import Report
from syngraph.storage.manifest import CARD, MODEL, REPORT
from syngraph.utils.files import atomic_file, write_text
from syngraph.utils.permissions import ANY_MODE, OWNER_ONLY, mode_of
from syngraph.utils.stamp import is_unedited_result, stamp


def report_modes(model: Path) -> dict[str, int]:
    """Take them before the folder is replaced, since the new one starts without these files."""
    return {name: mode_of(model / name) for name in (CARD, REPORT)}


def write_reports(
    model: Path, report: Report, modes: Mapping[str, int], *, pages: bool
) -> Path | None:
    """Gives the page that quotes the wrong rows, if there is one. It lies beside the folder."""
    without_texts, beside = replace(report, explainer=None), _mistakes_page(model.resolve())
    write_text(model / CARD, without_texts.card(), modes[CARD])
    if pages:
        write_text(model / REPORT, without_texts.page(), modes[REPORT])
    if not (pages and report.explainer and report.evaluation and report.evaluation.mistakes):
        beside.unlink(missing_ok=True)  # It would describe the model that was replaced.
        return None
    files = (model / name for name in (MODEL.manifest, REPORT))
    is_public = mode_of(model) & stat.S_IXOTH and all(
        mode_of(path) & stat.S_IROTH for path in (model, *files)
    )
    with atomic_file(beside, ANY_MODE if is_public else OWNER_ONLY) as path:
        path.write_bytes(report.page().encode())
        stamp(path)
    return beside


def _mistakes_page(model: Path) -> Path:
    """The first name that is free, or that holds an earlier run's unedited page."""
    endings = ("" if number == 1 else f"-{number}" for number in count(1))
    paths = (model.with_name(f"{model.name}.mistakes{ending}.html") for ending in endings)
    return next(
        path
        for path in paths
        if not path.is_symlink() and (not path.exists() or is_unedited_result(path))
    )
