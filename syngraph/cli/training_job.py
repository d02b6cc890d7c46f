"""What ``train`` does: from data to a model folder, with its report and its card."""

import logging
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

import click

from syngraph.cli import options
from syngraph.cli.inputs import load_for_training
from syngraph.cli.output.metrics import describe_training
from syngraph.cli.training_options import ChooseConfig
from syngraph.errors import InputError
from syngraph.evaluation.evaluate import Evaluation, evaluate, seen_rows
from syngraph.evaluation.extraction import ExtractionEvaluation
from syngraph.evaluation.report import Report
from syngraph.models.custom import NO_CUSTOM_MODULES
from syngraph.models.distributed import process_group
from syngraph.models.runtime import Runtime
from syngraph.storage.manifest import CARD, MODEL, REPORT
from syngraph.storage.migrations import DEFAULTS_VERSION, hashed_settings, with_defaults_of
from syngraph.training.checkpoint import defaults_version_in
from syngraph.training.fit import data_hash, fit
from syngraph.training.resolve import Plan, resolve
from syngraph.training.tracking import tracking
from syngraph.utils.files import atomic_file, atomic_folder, has_checkpoint, is_finished, write_text
from syngraph.utils.formatting import plural, quote_list
from syngraph.utils.permissions import ANY_MODE, OWNER_ONLY, mode_of
from syngraph.utils.progress import no_progress_bars, quiet
from syngraph.utils.stamp import is_unedited_result, stamp

log = logging.getLogger(__name__)


def run_training(
    data: Sequence[Path], out: Path, settings: ChooseConfig, params: options.Params
) -> None:
    """Every rank trains, and only the main one writes."""
    runtime = options.runtime(params)
    with process_group(runtime.device) as (ranks, device):
        runtime = replace(runtime, ranks=ranks, device=device)
        may_be_finished = ranks.is_main and params["resume"] and not params["overwrite"]
        finished = ranks.broadcast(may_be_finished and is_finished(out, MODEL))
        if ranks.is_main and finished:
            _describe_finished(data, out, settings, runtime, params)
        elif ranks.is_main:
            _train_and_report(data, out, settings, runtime, params)
        elif not finished:
            with no_progress_bars():
                fit(_load_and_resolve(data, settings, runtime, params))


def _describe_finished(
    data: Sequence[Path],
    out: Path,
    settings: ChooseConfig,
    runtime: Runtime,
    params: options.Params,
) -> None:
    """Describe the finished model. It is an error if it was trained on different rows."""
    info, corpus = MODEL.read_manifest(out), load_for_training(data, params)
    remedy = "Pass --overwrite to train it again, or choose another folder."
    with quiet():
        plan = resolve(settings(corpus), corpus, runtime)
        then, now = hashed_settings(info.settings), hashed_settings(plan.recorded)
        if then != now:  # They decide the trees and the split, and so the hash.
            plan = resolve(info.settings, corpus, runtime)
    if data_hash(plan) != info.data_hash:
        raise InputError(
            f"{out} is finished, but the data differs: it was trained on different texts, labels "
            f"or trees ({plural(sum(info.rows.values()), 'row')}). {remedy}"
        )
    if changed := [key for key in then | now if then.get(key) != now.get(key)]:
        log.warning("%s has other settings: %s. %s", out, quote_list(changed), remedy)
    log.info("%s is finished, so there is nothing to resume. Use evaluate to score it.", out)
    click.echo(describe_training(out, info, None))


def _train_and_report(
    data: Sequence[Path],
    out: Path,
    settings: ChooseConfig,
    runtime: Runtime,
    params: options.Params,
) -> None:
    """Train and save. Only then score the test rows, if there are any, and describe the model."""
    replaces = params["overwrite"] or params["resume"]  # A resumed run was allowed to replace it.
    resume = params["resume"] or not params["overwrite"]  # Only --overwrite alone starts again.
    if not replaces and has_checkpoint(out, MODEL) and MODEL.found_in(out):
        raise InputError(
            f"{out} contains a model, and a run to replace it was interrupted. "
            "Pass --resume to finish that run, or --overwrite to start again."
        )

    modes = {name: mode_of(out / name) for name in (CARD, REPORT)}  # Before they are replaced.
    with ExitStack() as until_scored:
        with _offer_to_resume(out), atomic_folder(out, MODEL, overwrite=replaces) as folder:
            tracker = until_scored.enter_context(tracking(params["track"], out.resolve()))
            version = defaults_version_in(folder) if resume else DEFAULTS_VERSION
            plan = _load_and_resolve(data, settings, runtime, params, version)
            preset = Path(params["model"]).name
            model = fit(plan, preset=preset, folder=folder, resume=resume, tracker=tracker)
            model.save(folder)

        split = next((name for name in ("test", "val") if plan.corpus.splits.get(name)), None)
        # Validation rows need not be encoded again. Test rows are scored as predict would.
        predictor = model.predictor(runtime, cache="read" if split == "val" else "off")
        evaluation: Evaluation | ExtractionEvaluation | None
        if split != "test" and model.held_out is not None:
            evaluation = evaluate(predictor, plan.corpus, split or "train", model.held_out)
        else:
            evaluation = evaluate(predictor, plan.corpus, split) if split else None
        tested = evaluation.metrics if evaluation and split == "test" else None
        if evaluation and tested:
            evaluation = replace(evaluation, seen=seen_rows(model.labelled, plan.corpus))
            for note in evaluation.notes:
                log.warning("%s", note)
            named = {f"test_{name}": value for name, value in evaluation.headline.items()}
            tracker.log_metrics(named, epoch=model.info.epochs)

    # Training a model without trees needs no parser, and must not fetch one for this.
    explaining = None if params["no_texts"] else model.predictor(runtime)
    basis = _basis(evaluation, split)
    report = Report(out.resolve().name, model, basis, evaluation, explaining, parses=False)
    mistakes = _write_reports(out, report, modes, pages=not params["no_report"])
    click.echo(describe_training(out, model.info, evaluation if tested else None, mistakes))


def _load_and_resolve(
    data: Sequence[Path],
    settings: ChooseConfig,
    runtime: Runtime,
    params: options.Params,
    version: int = DEFAULTS_VERSION,
) -> Plan:
    corpus = load_for_training(data, params)
    NO_CUSTOM_MODULES.check(config := settings(corpus))
    # Only the first rank has the checkpoint.
    config = with_defaults_of(runtime.ranks.broadcast(version), config)
    with runtime.ranks.local_main_first():
        return resolve(config, corpus, runtime)


@contextmanager
def _offer_to_resume(out: Path) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit, OSError):
        if has_checkpoint(out, MODEL):
            log.warning("The last checkpoint is kept. Add --resume to continue from it.")
        raise


def _basis(evaluation: Evaluation | ExtractionEvaluation | None, split: str | None) -> str:
    if evaluation is None:
        return "No rows were held out, so there are no metrics. Run syngraph evaluate on new rows."
    rows = evaluation.metrics.rows
    if split == "test" and evaluation.seen:
        return f"Measured on {plural(rows, 'test row')}. {evaluation.about_seen()}"
    if split == "test":
        return f"Measured on {plural(rows, 'test row')}, which were not used in training."
    if split is None:
        return (
            f"Measured by cross-validation on the {plural(rows, 'training row')}. The explanations "
            "come from the final model, which was trained on all of them."
        )
    return (
        f"Measured on {plural(rows, 'validation row')}. They were also used to choose the epoch "
        "and to calibrate, so expect a slightly lower score on new rows."
    )


def _write_reports(
    model: Path, report: Report, modes: Mapping[str, int], *, pages: bool
) -> Path | None:
    """People share models, so the page that quotes texts goes next to the folder. Return it."""
    without_texts, beside = replace(report, predictor=None), _mistakes_page(model.resolve())
    write_text(model / CARD, without_texts.card(), modes[CARD])
    if pages:
        write_text(model / REPORT, without_texts.page(), modes[REPORT])
    if not (pages and report.predictor and report.evaluation and report.evaluation.mistakes):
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
