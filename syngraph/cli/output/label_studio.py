"""Predictions as tasks for Label Studio, with the config that shows them."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import click

from syngraph.io.label_studio_tasks import LabelStudioTasks
from syngraph.storage.manifest import ModelInfo
from syngraph.tasks.extracted import ExtractedDocument
from syngraph.tasks.prediction import Prediction
from syngraph.utils.formatting import printable


def write_tasks(
    answers: Iterable[ExtractedDocument | Prediction], info: ModelInfo, out: Path | None
) -> None:
    span_labels = info.labels if info.task.extracts else ()
    tasks = LabelStudioTasks(
        span_labels, info.task.relation_labels, is_multi_label=info.multi_label
    )
    with out.open("w", encoding="utf-8") if out else nullcontext(sys.stdout) as stream:
        tasks.write(stream, answers)
    advice = "In Label Studio, paste this into Labeling Interface > Code, and import the tasks:"
    for line in (advice, *tasks.config().splitlines()):
        click.echo(printable(line), err=True)
