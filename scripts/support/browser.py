"""A Chromium for the tests of the pages."""

import os
import shutil

from support.environment import run


def find_chromium() -> str | None:
    """``None`` leaves Playwright to use its own build."""
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def install_debians_chromium() -> None:
    """Only as root, as in a container: a test script should not ask for a password."""
    if not find_chromium() and shutil.which("apt-get") and os.geteuid() == 0:
        run("apt-get", "update", "-qq")
        run("apt-get", "install", "-qq", "--no-install-recommends", "chromium", "fonts-dejavu-core")
