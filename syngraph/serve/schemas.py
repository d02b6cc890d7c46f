"""The JSON bodies of the server's requests and responses."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, model_validator

from syngraph.data.example import Example, encodable, examples_of
from syngraph.data.targets import MAX_TARGETS
from syngraph.errors import InputError
from syngraph.explain.explanation import DEFAULT_METHOD, Method
from syngraph.utils.limits import TARGET_CHARACTERS

# JSON can contain half of an emoji (a lone surrogate), which pydantic would refuse.
Text = Annotated[str, BeforeValidator(lambda x: encodable(x) if isinstance(x, str) else x)]
GivenTarget = Text | tuple[StrictInt, StrictInt] | None


class PlainTexts(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"texts": ["not bad at all"]}]}
    )

    texts: list[Text]
    ids: list[StrictInt | Text] | None = Field(
        None, description="Your own id for each text, which comes back with its result."
    )

    @model_validator(mode="after")
    def _has_an_id_for_each_text(self) -> Self:
        if self.ids is not None and len(self.ids) != len(self.texts):
            raise ValueError(f'there are {len(self.ids):,} "ids" for {len(self.texts):,} "texts"')
        return self

    def answer(self, results: Iterable[dict[str, object]]) -> dict[str, object]:
        """The response, given a result for each text."""
        ids = [{}] * len(self.texts) if self.ids is None else [{"id": x} for x in self.ids]
        pairs = enumerate(zip(results, ids, strict=True), start=1)
        return {"results": [result | own | {"row": row} for row, (result, own) in pairs]}

    def examples(self) -> list[Example]:
        return examples_of(self.texts)


class Texts(PlainTexts):
    targets: list[Annotated[list[GivenTarget], Field(max_length=MAX_TARGETS)]] | None = Field(
        None,
        description="If the model takes targets, give a list of them for each text. A target is "
        f"its words or [start, end], with at most {TARGET_CHARACTERS:,} characters.",
    )

    def examples(self) -> list[Example]:
        targets = [[]] * len(self.texts) if self.targets is None else self.targets
        if len(targets) != len(self.texts):
            raise InputError(
                f'"targets" needs one list for each of the {len(self.texts):,} "texts", '
                f"but it has {len(targets):,}."
            )
        return examples_of(
            (x, *own) if own else x for x, own in zip(self.texts, targets, strict=True)
        )


class TextsToExplain(Texts):
    label: Text | None = Field(
        None, description="The label to explain. The default is the top one."
    )
    method: Method = Field(DEFAULT_METHOD, description="How the weights are computed.")


class Target(BaseModel):
    text: str
    start: int | None = Field(description="Null if the target is not in the text.")
    end: int | None


class Result(BaseModel):
    row: int = Field(description="The position of the text in the request, counted from 1.")
    id: int | str | None = Field(None, description="Present if the request had ids.")
    text: str


class Predicted(Result):
    targets: list[Target] | None = Field(None, description="Present if the model takes targets.")
    label: str | None = Field(description="Null if the text got no label. The note says why.")
    labels: list[str] = Field(description="All predicted labels, with the top one first.")
    scores: dict[str, float]
    familiarity: float | None = Field(
        None, description="How like the training texts it is, from 0 to 1, if the model can tell."
    )
    note: str | None = Field(
        None, description="Why there is no label, or a warning such as that the text was truncated."
    )


class Excerpt(BaseModel):
    text: str
    start: int
    end: int


class Phrase(Excerpt):
    weight: float = Field(description="Positive if it supports the explained label.")


class TreeWord(Excerpt):
    head: int | None = Field(description="An index into words, or null for a root.")
    relation: str


class Word(TreeWord, Phrase):
    pass


class Arc(BaseModel):
    head: int = Field(description="An index into words, like dependent.")
    dependent: int
    weight: float = Field(description="How far the label's log-odds fall without this edge.")


class Span(BaseModel):
    start: int
    end: int


class Explained(Predicted):
    explained: str | None
    words: list[Word]
    phrases: list[Phrase]
    arcs: list[Arc]
    method: Method
    unread: list[Span] | None = Field(
        None, description="The parts of a truncated text that the model did not read."
    )


class Predictions(BaseModel):
    results: list[Predicted]


class Explanations(BaseModel):
    results: list[Explained]


class FoundSpan(Span):
    label: str
    text: str
    score: float


class Relation(BaseModel):
    head: int = Field(description="An index into spans, like tail.")
    tail: int
    label: str
    score: float


class RelationWithPath(Relation):
    path: list[int] = Field(
        description="The way through the tree from the head to the tail, as indices into words. It "
        "does not measure what the model relied on."
    )


class _WithSpans(Result):
    spans: list[FoundSpan] = Field(description="Offsets count characters. The end is excluded.")
    note: str | None = Field(None, description="A warning, such as that the text was truncated.")


class Extracted(_WithSpans):
    relations: list[Relation]


class ExtractedOnTree(_WithSpans):
    relations: list[RelationWithPath]
    words: list[TreeWord]
    method: Literal["tree-path"]


class Extractions(BaseModel):
    results: list[Extracted]


class ExtractionsOnTrees(BaseModel):
    results: list[ExtractedOnTree]


class Health(BaseModel):
    status: str
    model: str
    model_id: str = Field(description="A hash of the model's files. It changes if they do.")
    task: str = Field(description="text-classification, target-classification or extraction.")
    labels: list[str] = Field(description="For an extractor, these are the labels of spans.")
    relation_labels: list[str] = Field(description="It is empty for a classifier.")
    multi_label: bool
    targets: int = Field(description="The number of targets that each text needs.")
    min_score: float = Field(description="A text whose top score is lower gets no label.")
    min_familiarity: float = Field(description="A text that is less familiar gets no label.")
    threshold: float | None = Field(description="It is null if the model's own are in force.")
    limits: dict[str, int]


class Error(BaseModel):
    detail: str
