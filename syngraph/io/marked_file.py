"""Reading a file with markup for one task, and saying what that leaves out."""

import logging
from dataclasses import replace

from syngraph.data.input_file import InputFile
from syngraph.data.labels import NoLabels
from syngraph.data.options import Hints, TaskName
from syngraph.errors import InputError
from syngraph.io.annotations import find_annotations
from syngraph.io.annotations.base import Annotations
from syngraph.io.columns import Columns
from syngraph.io.formats.annotators import OF
from syngraph.io.formats.headers import LABEL_NAMES, name_key
from syngraph.io.markup.aspects import AspectColumns
from syngraph.io.markup.base import Markup, SpanMarkup, TargetMarkup
from syngraph.io.span_documents import with_spans
from syngraph.io.table_examples import read_columns
from syngraph.io.target_rows import LABEL_COLUMN, as_targets, target_table
from syngraph.utils.formatting import quote_list

log = logging.getLogger(__name__)


def read_marked(markup: Markup, hints: Hints) -> tuple[InputFile, Columns]:
    """Targets stay rows, even for extraction: only the caller knows which rows it may join."""
    table, task = markup.table, _choose_task(markup, hints)
    annotations = _other_annotations(markup, hints)
    if markup.text_column and not hints.options.text_columns:
        hints = replace(hints, options=replace(hints.options, text_columns=(markup.text_column,)))
    names_own = isinstance(markup, TargetMarkup) and set(hints.target_columns) <= {*markup.names}
    has_others = hints.has_target_columns(table) and not names_own
    if task == "text-classification" or has_others or (task == "extraction" and not hints.labelled):
        return _read_without_markup(markup, hints, annotations)

    texts, columns = read_columns(table, _with_targets(hints, ()), annotations, has_label=False)
    if len(texts.text_columns) > 1:
        raise InputError(f"{table.name} marks spans in one text. Give --text-column only once.")
    if isinstance(markup, SpanMarkup):
        texts = with_spans(texts, markup, names_unlabelled=task == "extraction")
        if task == "extraction":
            _note_text_labels(texts, markup, hints, annotations)
            return texts, columns
        markup = as_targets(texts, markup, len(hints.target_columns))
    assert isinstance(markup, TargetMarkup)
    return _read_targets(texts, markup, hints, annotations)


def _choose_task(markup: Markup, hints: Hints) -> TaskName:
    if hints.task:
        return hints.task
    names_others = not set(map(name_key, hints.label_columns)) <= set(map(name_key, markup.columns))
    return "text-classification" if names_others and markup.has_labels else markup.task


def _other_annotations(markup: Markup, hints: Hints) -> Annotations:
    """What the table says of whole texts."""
    found = find_annotations(markup.table, hints)
    own = {name.partition(OF)[0] for name in markup.columns}
    return replace(
        found,
        tool=markup.tool or found.tool,
        questions={name: read for name, read in found.questions.items() if name not in own},
        aliases={alias: name for alias, name in found.aliases.items() if name not in own},
        reserved=[*found.reserved, *markup.columns],
    )


def _read_without_markup(
    markup: Markup, hints: Hints, annotations: Annotations
) -> tuple[InputFile, Columns]:
    table = markup.table
    if hints.labelled:
        what = "spans" if isinstance(markup, SpanMarkup) else "targets"
        task = "extraction" if what == "spans" else "target-classification"
        is_named = bool(hints.label_columns) and table.has(*hints.label_columns)
        if markup.has_labels and not is_named and not _text_labels(markup, annotations):
            raise NoLabels(
                f"{table.name} labels {what}, and not whole texts. Use it with --task {task}, or "
                "name a --label-column that is about the texts."
            )
        note = "%s: left out the %s that it marks. To learn them, pass --task %s."
        log.warning(note, table.name, what, task)
    return read_columns(table, hints, annotations)


def _read_targets(
    texts: InputFile, markup: TargetMarkup, hints: Hints, annotations: Annotations
) -> tuple[InputFile, Columns]:
    if others := [x for x in hints.options.target_columns if x not in markup.names]:
        note = "%s has no column %s, so the targets that it marks are used."
        log.warning(note, texts.table.name, quote_list(others))
    table, left_out = target_table(texts, markup)
    options = replace(hints.options, text_columns=texts.text_columns)
    if markup.has_labels:
        others = [x for x in options.label_columns if x not in markup.columns]
        if not (others and table.has(*others)):
            _note_text_labels(texts, markup, hints, annotations)
            options = options.with_label_columns([LABEL_COLUMN] if hints.labelled else [])
        annotations = Annotations(annotations.tool, left_out=left_out)
    else:
        annotations = find_annotations(table, hints)
        is_named = options.label_columns or (
            hints.label_columns and table.has(*hints.label_columns)
        )
        if hints.labelled and not is_named and table.has("relation"):
            options = options.with_label_columns(["relation"])
    hints = _with_targets(replace(hints, options=options), markup.names)
    file, columns = read_columns(table, hints, annotations)
    if isinstance(markup, AspectColumns) and hints.task != "extraction":
        file = replace(file, label_columns=tuple(markup.columns), target_columns=())
    return replace(file, task="target-classification"), columns


def _with_targets(hints: Hints, names: tuple[str, ...]) -> Hints:
    options = replace(hints.options, target_columns=names)
    return replace(hints, options=options, remembered=replace(hints.remembered, target_columns=()))


def _text_labels(markup: Markup, annotations: Annotations) -> list[str]:
    """The questions and the filled columns that seem to label whole texts."""
    table = markup.table
    named = (x for x in table.columns if name_key(x) in (*LABEL_NAMES, "cats"))
    names = dict.fromkeys([*annotations.questions, *named])
    others = (x for x in names if x not in (*markup.columns, *annotations.imported))
    return [x for x in others if not table.has(x) or any(cell for [cell] in table.select(x))]


def _note_text_labels(
    texts: InputFile, markup: Markup, hints: Hints, annotations: Annotations
) -> None:
    names = [x for x in _text_labels(markup, annotations) if x not in texts.text_columns]
    if names and hints.labelled:
        log.warning(
            "%s: left out %s, which may label whole texts. To learn that instead, pass --task "
            "text-classification.",
            texts.table.name,
            quote_list(names),
        )
