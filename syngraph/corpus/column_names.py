"""The names that people usually give their columns."""

import re
import unicodedata

TEXT_NAMES = frozenset(
    {
        *("text", "texts", "sentence", "review", "comment", "tweet", "message", "feedback"),
        *("body", "content", "document", "description", "utterance", "question", "query"),
        *("title", "subject", "headline", "summary", "abstract"),
        *("reviewtext", "commenttext", "tweettext", "fulltext"),
    }
)
LABEL_NAMES = frozenset(
    {
        *("label", "labels", "class", "category", "categories", "target", "y", "tag", "tags"),
        *("sentiment", "polarity", "emotion", "rating", "stars", "topic", "topics", "intent"),
    }
)
HEADER_NAMES = frozenset(
    {
        *("comments", "reviews", "tweets", "messages", "sentences", "questions", "responses"),
        *("notes", "remarks", "id", "name", "date", "timestamp"),
    }
)
"""Others that mark a header, but do not say which column to read."""


def name_key(name: str) -> str:
    """What is left of a column's name without case, spaces, hyphens and underscores."""
    start = name[:500]  # Any cell may be tried as a name, and no name is this long.
    return re.sub(r"[\s_\-\ufeff]", "", unicodedata.normalize("NFC", start)).casefold()
