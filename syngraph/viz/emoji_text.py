"""Emoji in PNG and PDF. matplotlib reads no bitmap font, so Pillow draws them as images."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import findSystemFonts
from matplotlib.image import BboxImage
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from PIL import Image, ImageDraw, ImageFont

from syngraph.viz.emoji import EMOJI

# Those of Linux, macOS and Windows, each with a size that it has pictures in.
_FONTS = {"NotoColorEmoji.ttf": 109, "Apple Color Emoji.ttc": 160, "seguiemj.ttf": 128}
_BLANK, _BLANK_EMS = "\N{EM SPACE}\N{THIN SPACE}", 1.2


def show_emoji(ax: Axes) -> Axes:
    """Have the texts of ``ax`` draw their emoji in colour, if this machine has a font of them."""
    for text in ax.findobj(Text):
        if EMOJI.search(text.get_text()) and _font():
            text.__class__ = _EmojiText  # An axis or a legend takes no texts but its own.
    return ax


class _EmojiText(Text):
    """Level or upright. It leaves a blank for each emoji, and lays a picture over that."""

    def get_window_extent(self, *args: Any, **kwargs: Any) -> Bbox:
        with nullcontext() if _stays_text() else self._blanked():
            return super().get_window_extent(*args, **kwargs)

    def draw(self, renderer: RendererBase) -> None:
        if _stays_text() or not self.get_visible():
            return super().draw(renderer)
        with self._blanked():
            super().draw(renderer)
        text, font = self.get_text(), self.get_fontproperties()
        box, upright = self.get_window_extent(renderer), self.get_rotation() == 90
        side = _BLANK_EMS * np.asarray(renderer.points_to_pixels(font.get_size_in_points())).item()
        for emoji in EMOJI.finditer(text):
            so_far = EMOJI.sub(_BLANK, text[: emoji.end()])
            along = renderer.get_text_width_height_descent(so_far, font, False)[0] - side
            x, y = box.corners().mean(0) - side / 2
            x, y = (x, box.y0 + along) if upright else (box.x0 + along, y)
            image = BboxImage(
                Bbox.from_bounds(x, y, side, side), origin="upper", figure=self.figure
            )
            image.set_data(np.rot90(_picture(emoji[0]), upright))
            image.draw(renderer)
        return None

    @contextmanager
    def _blanked(self) -> Iterator[None]:
        text = self.get_text()
        self._text = EMOJI.sub(_BLANK, text)  # set_text would ask for another drawing.
        try:
            yield
        finally:
            self._text = text


def _stays_text() -> bool:
    """As in the SVGs that we save, whose viewers have fonts of their own."""
    return bool(matplotlib.rcParams["svg.fonttype"] == "none")


@cache
def _font() -> ImageFont.FreeTypeFont | None:
    files = (path for path in map(Path, findSystemFonts()) if path.name in _FONTS)
    return next((ImageFont.truetype(path, _FONTS[path.name]) for path in files), None)


@cache
def _picture(emoji: str) -> np.ndarray:
    font = _font()
    assert font is not None
    side = int(max(font.size, font.getlength(emoji)))
    picture, middle = Image.new("RGBA", (side, side), "#fff0"), (side / 2, side / 2)
    ImageDraw.Draw(picture).text(middle, emoji, "black", font, "mm", embedded_color=True)
    return np.asarray(picture)
