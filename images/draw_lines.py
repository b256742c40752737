"""Draws the pictures of protocols/illusion.yaml: python images/draw_lines.py"""

from itertools import product
from pathlib import Path

from PIL import Image, ImageDraw

SIZE = 224
HEIGHTS = {"top": 72, "bottom": 152}
FINS = {"steep": (14, 20), "flat": (22, 12)}  # how far a fin reaches along the line, and away from it


def draw_line(canvas: ImageDraw.ImageDraw, height: int, length: int, reach: int = 0, spread: int = 0) -> None:
    """A centred line. A negative reach turns its fins inward."""
    canvas.line([(SIZE - length) // 2, height, (SIZE + length) // 2, height], fill=0, width=3)
    for side, direction in product((-1, 1), repeat=2):
        end = (SIZE + side * length) // 2
        canvas.line([end, height, end + side * reach, height + direction * spread], fill=0, width=3)


for drawing, length, slant, longer in product(("control", "illusion"), (80, 100, 120), FINS, HEIGHTS):
    image = Image.new("1", (SIZE, SIZE), 1)
    reach, spread = FINS[slant]
    for place, height in HEIGHTS.items():
        sign = 1 if place == longer else -1
        if drawing == "control":  # the lines are as long as the illusion's whole figures
            draw_line(ImageDraw.Draw(image), height, length + 2 * reach * (sign > 0))
        else:
            draw_line(ImageDraw.Draw(image), height, length, sign * reach, spread)
    image.save(Path(__file__).parent / "lines" / f"{drawing}-{length}-{slant}-{longer}.png", optimize=True)
