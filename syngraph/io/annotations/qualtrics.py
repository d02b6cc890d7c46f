"""Qualtrics puts facts about each response before its answers. ``headers`` knows its header."""

from syngraph.data.labels import LeftOut
from syngraph.data.table import Table, cell_text
from syngraph.io.annotations.base import Annotations

_RESERVED = (
    *("StartDate", "EndDate", "RecordedDate", "Duration (in seconds)", "Progress", "Finished"),
    *("Status", "ResponseId", "IPAddress", "LocationLatitude", "LocationLongitude"),
    *("RecipientLastName", "RecipientFirstName", "RecipientEmail", "ExternalReference"),
    *("DistributionChannel", "UserLanguage"),
)
# Status, as an export with labels and one with numbers write it.
_NOT_GENUINE = {
    *("survey preview", "survey test", "spam", "survey preview spam", "imported spam"),
    *("offline survey preview", "ex spam", "1", "2", "8", "9", "12", "17", "40"),
}


def read_qualtrics(table: Table) -> Annotations | None:
    if not table.has("StartDate", "ResponseId"):
        return None
    states = enumerate((cell_text(x).strip().lower() for [x] in table.select("Status")), start=1)
    left_out = {row: LeftOut.NOT_GENUINE for row, status in states if status in _NOT_GENUINE}
    return Annotations("Qualtrics", reserved=_RESERVED, left_out=left_out)
