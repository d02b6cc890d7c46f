"""Choosing an export's shortcuts on a user's texts. Their labels, if they have any, are not used.

Changes are counted against the same export without shortcuts.
"""

import math
import random
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from syngraph.data.checks import row_digest
from syngraph.data.duplicates import near_copies
from syngraph.data.example import Example, is_blank
from syngraph.errors import option
from syngraph.export.bound import RISK, changes_allowed, lowest_margin, texts_needed
from syngraph.export.distillation import distil
from syngraph.inference.cascade import Cascade
from syngraph.inference.predictor import Predictor
from syngraph.inference.student import Ngrams, Student
from syngraph.parsing.language import is_other_language
from syngraph.parsing.parser import WORDS_ONLY
from syngraph.storage.manifest import Shortcuts
from syngraph.tasks.abstention import Thresholds
from syngraph.tasks.label_space import Calibration
from syngraph.utils.formatting import plural

_MAX_TEXTS = 20_000
_MIN_ANSWERED = 0.02  # A student that answers fewer costs as much as it saves.
_PARSER_SHARE = 0.2  # Of the time. It is not measured, so that the choice is the same every time.


@dataclass
class Choice:
    """The shortcuts, if any are safe, and sentences about what was found."""

    shortcuts: Shortcuts | None = None
    student: Student | None = None
    report: list[str] = field(default_factory=list)


class _Answers(NamedTuple):
    """The plain export's, and the CPU time that they took."""

    labels: list[frozenset[str]]
    scores: np.ndarray
    seconds: float


class _Trial(NamedTuple):
    """A student's held-out answers, and the CPU time that it takes for all texts."""

    student: Student
    logits: np.ndarray
    margins: np.ndarray
    changes: np.ndarray
    seconds: float


class _Plan(NamedTuple):
    """``answered`` and ``changed`` have an entry for each of the held-out ``rows``."""

    skips_parser: bool
    min_margin: float
    rows: np.ndarray
    answered: np.ndarray
    changed: np.ndarray

    @property
    def cost(self) -> float:
        return float(1 - self.answered.mean()) * (1 - _PARSER_SHARE if self.skips_parser else 1)


def choose_shortcuts(
    export: Predictor,
    documents: Sequence[Example],
    *,
    max_changed: float,
    saved: Thresholds,
    labelled: Collection[str],
    embeddings: np.ndarray,
) -> Choice:
    """``export`` has no thresholds in force. ``labelled`` has the digests of its training rows."""
    if reason := export.task.why_no_shortcuts:
        return Choice(report=[f"The export takes no shortcuts, because {reason}."])
    by_digest = {row_digest(each): each for each in documents if not is_blank(each.text)}
    digests = random.Random(0).sample(list(by_digest), min(len(by_digest), _MAX_TEXTS))
    rows, needed = [by_digest[each] for each in digests], texts_needed(max_changed)
    if len(rows) < needed:
        return Choice(
            report=[
                f"The export takes no shortcuts, because {option('max_changed', max_changed)} "
                f"needs at least {needed:,} different texts, and there are {len(rows):,}."
            ]
        )

    # A model is too confident on its training rows for the loss of their trees to show.
    new = np.flatnonzero([each not in labelled for each in digests])
    no_student = _why_no_student(export, saved)
    no_skipping = _why_not_skipping(export, len(new), texts_needed(max_changed, RISK / 2))
    plans: list[_Plan] = []
    trial, share_of_time = None, 1.0
    if not (no_student and no_skipping):
        answers = _answers(export, rows)
        risk = RISK if no_student or no_skipping else RISK / 2  # Two plans share it.
        if not no_student and (trial := _try_student(export, rows, answers, embeddings)):
            allowed = changes_allowed(len(rows), max_changed, risk)
            plans.append(_plan(trial, np.arange(len(rows)), None, allowed))
        if not no_skipping:
            allowed = changes_allowed(len(new), max_changed, risk)
            if skipping := _try_skipping(export, rows, answers, new, allowed):
                changes, share_of_time = skipping
                plans.append(_plan(trial, new, changes, allowed))

    plan = min((x for x in plans if x.cost < 1), key=lambda x: x.cost, default=None)
    answered = plan.answered.mean() if plan else 0
    no_student = no_student or "it would change too many labels"
    no_skipping = no_skipping or "the trees change too many labels"
    report = [
        f"A small linear model, the student, answers {answered:.0%} of the texts."
        if answered
        else f"There is no student, because {no_student}.",
        "The parser is skipped."
        if plan and plan.skips_parser
        else f"The parser is not skipped, because {no_skipping}.",
    ]
    if plan is None:
        return Choice(report=[*report, "So the export takes no shortcuts."])

    choice = Choice(Shortcuts(max_changed=max_changed, skips_parser=plan.skips_parser))
    sizes = [len(rows[at].text) for at in plan.rows]
    cost = np.average(~plan.answered, weights=sizes) * (share_of_time if plan.skips_parser else 1)
    if trial and answered:
        choice = _with_student(choice, trial, plan, answers.scores)
        cost += trial.seconds / answers.seconds
    outcome = (
        f"With these shortcuts, the export is about {1 / cost:.1f} times as fast as without. On "
        f"{plural(len(plan.rows), 'held-out text')}, {plural(int(plan.changed.sum()), 'label')} "
        f"changed ({plan.changed.mean():.2%}). With {1 - RISK:.0%} confidence, at most "
        f"{100 * max_changed:g}% will change on similar texts."
    )
    return replace(choice, report=[*report, outcome])


def _why_no_student(export: Predictor, saved: Thresholds) -> str | None:
    if saved.min_familiarity:
        return f"only the encoder can check {option('min_familiarity')}"
    return "it gives each text only one label" if export.info.multi_label else None


def _why_not_skipping(export: Predictor, new: int, needed: int) -> str | None:
    if export.info.parsing.parser == WORDS_ONLY or not export.info.needs_parser:
        return "this model already predicts without one"
    if new < needed:
        return (
            f"testing that needs {needed:,} texts that the model was not trained or validated "
            f"on, and there are {new:,}"
        )
    return None


def _answers(export: Predictor, rows: Sequence[Example]) -> _Answers:
    list(export.predict(rows[:1]))  # Loading the parser is not part of the time.
    labels, scores, started = [], [], time.process_time()
    for found in export.predict(rows):
        labels.append(frozenset(found.labels))
        scores.append(np.array([found.scores[name] for name in export.info.labels]))
    return _Answers(labels, np.array(scores), time.process_time() - started)


def _try_student(
    export: Predictor, rows: Sequence[Example], answers: _Answers, embeddings: np.ndarray
) -> _Trial | None:
    texts, lang, started = [x.text for x in rows], export.info.parsing.lang, time.process_time()
    ngrams = Ngrams.of(texts, export.featurizer.tokenizer)
    is_readable = [not is_other_language(text, lang) for text in texts]
    seconds = time.process_time() - started
    if not (found := distil(ngrams, answers.scores, np.array(near_copies(texts)), embeddings)):
        return None
    student, logits = found
    changes = logits.argmax(1) != answers.scores.argmax(1)
    return _Trial(student, logits, student.margins(ngrams, logits) * is_readable, changes, seconds)


def _try_skipping(
    export: Predictor, rows: Sequence[Example], answers: _Answers, new: np.ndarray, allowed: int
) -> tuple[np.ndarray, float] | None:
    """Which ``new`` rows change and the share of the time that is left, unless too many change."""
    parts, shortcuts = (
        (export.info, export.featurizer, export.backend),
        Shortcuts(skips_parser=True),
    )
    skipping = Cascade(*parts, thread_safe=True, shortcuts=shortcuts)
    list(skipping.predict(rows[:1]))
    changes, started = np.zeros(len(new), bool), time.process_time()
    for at, found in enumerate(skipping.predict([rows[at] for at in new])):
        changes[at] = frozenset(found.labels) != answers.labels[new[at]]
        if changes.sum() > allowed:
            return None
    return changes, (time.process_time() - started) / len(new) / (answers.seconds / len(rows))


def _plan(
    trial: _Trial | None, rows: np.ndarray, if_skipping: np.ndarray | None, allowed: int
) -> _Plan:
    """The student answers as many of the ``rows`` as the ``allowed`` changes leave room for."""
    none, skips_parser = np.zeros(len(rows), bool), if_skipping is not None
    if_left = none if if_skipping is None else if_skipping
    if trial:
        margins, changes = trial.margins[rows], trial.changes[rows]
        least = lowest_margin(margins, changes, if_left, allowed)
        if (answered := margins >= least).mean() >= _MIN_ANSWERED:
            return _Plan(skips_parser, least, rows, answered, np.where(answered, changes, if_left))
    return _Plan(skips_parser, math.inf, rows, none, if_left)


def _with_student(choice: Choice, trial: _Trial, plan: _Plan, scores: np.ndarray) -> Choice:
    """On the held-out texts that it answers, its scores are scaled to match the model's."""
    assert choice.shortcuts is not None
    own = plan.rows[plan.answered]
    raw = softmax(trial.logits[own], axis=1)
    slope = Calibration.fit(raw, scores[own], multi_label=False).slope
    shortcuts = choice.shortcuts.model_copy(update={"min_margin": plan.min_margin})
    return Choice(shortcuts, replace(trial.student, slope=np.array(slope)))
