"""One reader for each file format. Each returns a ``table.Table``.

To add a format, write a function from a ``RawFile`` (bytes) or a ``TextFile`` (lines) to a table,
as ``lines`` does, and call it from ``detect``. ``rows.record_table`` builds the table from dicts,
and ``grids.grid_table`` from rows of cells whose header is still to be found. The meaning of
an annotation tool's columns belongs in ``io.annotations``, or for spans in ``io.markup``.
"""
