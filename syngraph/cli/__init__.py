"""The commands. Each reads its options, calls the library and writes the result.

They import slow libraries inside their own bodies, so that ``--help`` responds at once.
"""

import sys

_show_error = sys.excepthook


def _hide_ctrl_c(kind: type[BaseException], error: BaseException, traceback: object) -> None:
    """Until the commands are imported, there is nothing else to catch it."""
    if not any(isinstance(x, KeyboardInterrupt) for x in (error, error.__context__)):
        _show_error(kind, error, error.__traceback__)


sys.excepthook = _hide_ctrl_c
