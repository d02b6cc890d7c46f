"""The commands: options in, one library call, result out.

Each imports what is heavy inside its own body, so that ``--help`` answers at once.
"""

import sys

_show_error = sys.excepthook


def _hide_ctrl_c(kind: type[BaseException], error: BaseException, traceback: object) -> None:
    """Until the commands are imported, there is nothing else to catch it."""
    if not any(isinstance(x, KeyboardInterrupt) for x in (error, error.__context__)):
        _show_error(kind, error, error.__traceback__)


sys.excepthook = _hide_ctrl_c
