"""Where downloads and parses are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The user's cache folder, or ``SYNGRAPH_CACHE``. It may not exist yet."""
    if chosen := os.environ.get("SYNGRAPH_CACHE"):
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_cache_path("syngraph", appauthor=False)
