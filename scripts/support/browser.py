"""A Chromium and its fonts, for the tests of the pages."""

import os
import shutil
from pathlib import Path

from support.environment import run

_EMOJI_FONT = Path("/usr/share/fonts/truetype/noto/NotoColorEmoji.ttf")


def find_chromium() -> str | None:
    """``None`` leaves Playwright to use its own build."""
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def install_debians_chromium() -> None:
    """Only as root, as in a container: a test script should not ask for a password."""
    missing = ["chromium", "fonts-dejavu-core"] * (not find_chromium())
    missing += ["fonts-noto-color-emoji"] * (not _EMOJI_FONT.exists())
    if missing and shutil.which("apt-get") and os.geteuid() == 0:
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-qq", "--no-install-recommends", *missing)
