"""Qualtrics puts facts about each response before its answers. ``headers`` knows its header."""

from syngraph.data.exports.export import Export
from syngraph.data.formats.table import Table

_RESERVED = (
    *("StartDate", "EndDate", "RecordedDate", "Duration (in seconds)", "Progress", "Finished"),
    *("Status", "ResponseId", "IPAddress", "LocationLatitude", "LocationLongitude"),
    *("RecipientLastName", "RecipientFirstName", "RecipientEmail", "ExternalReference"),
    *("DistributionChannel", "UserLanguage"),
)


def read_qualtrics(table: Table) -> Export | None:
    is_export = table.has("StartDate", "ResponseId")
    return Export("Qualtrics", reserved=_RESERVED) if is_export else None
