"""Every stage of a pipeline side by side: skin probes, Gabor responses, eye match, parts, result."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ffp import gabor
from ffp.skin import SkinMap
from host.images import to_grey
from host.output.drawing import draw_faces
from host.pipelines.eyes.geometry import Eyes, View
from host.pipelines.eyes.matching import Match
from host.pipelines.paper.parts import AREA, PARTS
from host.results import Analysis, Face

_SIDE = 480  # a panel's longer side
_TITLE, _GAP = 24, 4
_MOST_FACES = 6  # whose parts are shown
_SKIN, _OTHER, _REGION = (255, 60, 60), (60, 140, 255), (255, 230, 0)
_LOG_ODDS_SHOWN = (-8, 4)  # from dark to bright


def draw_stages(pixels: np.ndarray, analysis: Analysis, font: str | None = None) -> Image.Image:
    """`analysis` must have kept its stages. One that did not run gets no panel."""
    stages, grey = analysis.stages, to_grey(pixels)
    zoom = _SIDE / max(grey.shape)
    size = (max(round(grey.shape[1] * zoom), 1), max(round(grey.shape[0] * zoom), 1))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    panels = {}
    if stages and stages.skin:
        panels["Skin probes and regions"] = _skin(small, stages.skin, zoom)
    if stages and stages.matches:
        # The view with the best match comes last, on top of those that overlap it.
        matches = sorted(stages.matches, key=lambda match: match.log_odds.max())
        panels["Gabor responses: " + ", ".join(gabor.ORIENTATIONS)] = _responses(matches, size, zoom)
        panels["Eye match"] = _eye_match(matches, to_grey(small), zoom)
    if placed := [face for face in analysis.faces if face.eyes][:_MOST_FACES]:
        panels["Upright parts"] = _parts(grey, placed, size[1])
    panels["Result"] = draw_faces(small, [_scaled(face, zoom) for face in analysis.faces], font)
    return _side_by_side(panels)


def _skin(small: np.ndarray, skin: SkinMap, zoom: float) -> Image.Image:
    inside = cv2.resize(skin.mask.view(np.uint8), small.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    pixels = np.where(inside[..., None], small, small // 3)
    x, y, is_skin = skin.probes.T
    for dy, dx in np.ndindex(2, 2):
        rows, columns = (
            np.minimum((at * zoom).astype(int) + more, side - 1)
            for at, more, side in zip((y, x), (dy, dx), small.shape, strict=False)
        )
        pixels[rows, columns] = np.where(is_skin[:, None], _SKIN, _OTHER)
    image = Image.fromarray(pixels)
    for left, top, width, height in np.multiply(skin.regions, zoom):
        ImageDraw.Draw(image).rectangle((left, top, left + width, top + height), outline=_REGION)
    return image


def _responses(matches: list[Match], size: tuple[int, int], zoom: float) -> Image.Image:
    """The four orientations in the four quarters."""
    canvas = np.full((size[1], size[0], len(gabor.ORIENTATIONS)), 64, np.uint8)
    for match in matches:
        _paint(canvas, (match.responses.astype(int) * 2 + 128).clip(0, 255).astype(np.uint8), match.view, zoom)
    planes = canvas.transpose(2, 0, 1)
    return Image.fromarray(np.block([[planes[0], planes[1]], [planes[2], planes[3]]])).resize(size)


def _eye_match(matches: list[Match], small_grey: np.ndarray, zoom: float) -> Image.Image:
    """At each place, the best match at any size."""
    heat = np.zeros_like(small_grey)
    for match in matches:
        layer = np.zeros_like(heat)
        _paint(
            layer, np.interp(match.log_odds.max(axis=0), _LOG_ODDS_SHOWN, (0, 255)).astype(np.uint8), match.view, zoom
        )
        np.maximum(heat, layer, out=heat)
    colours = cv2.applyColorMap(heat, cv2.COLORMAP_INFERNO)[..., ::-1]
    return Image.fromarray(np.maximum(colours, small_grey[..., None] // 3))


def _paint(canvas: np.ndarray, values: np.ndarray, view: View, zoom: float) -> None:
    """`values` has a pixel for each of the middle of `view`, less any margin."""
    first = complex(view.width - values.shape[1] + 1, view.height - values.shape[0] + 1) / 2
    origin, across, down = (view.to_picture(first + step) * zoom - 0.5 - 0.5j for step in (0, 1, 1j))
    columns = np.array([across - origin, down - origin, origin])
    matrix = np.array([columns.real, columns.imag])
    cv2.warpAffine(values, matrix, canvas.shape[1::-1], canvas, borderMode=cv2.BORDER_TRANSPARENT)


def _parts(grey: np.ndarray, faces: list[Face], height: int) -> Image.Image:
    """A column for each face."""
    pairs = [Eyes(*(complex(*eye) for eye in face.eyes)) for face in faces]
    tiles = np.block([[np.pad(part.view(eyes).cut(grey), 1) for eyes in pairs] for part in PARTS])
    zoom = max(min(height // len(tiles), _SIDE // (AREA[0] * len(faces))), 1)
    return Image.fromarray(tiles.repeat(zoom, axis=0).repeat(zoom, axis=1))


def _scaled(face: Face, zoom: float) -> Face:
    box = [max(value * zoom, 1) for value in face.box]
    return Face(face, box=box, eyes=face.eyes and np.multiply(face.eyes, zoom).tolist())


def _side_by_side(panels: dict[str, Image.Image]) -> Image.Image:
    font = ImageFont.load_default(_TITLE * 0.6)
    widths = [max(panel.width, round(font.getlength(title))) + _GAP for title, panel in panels.items()]
    sheet = Image.new("RGB", (sum(widths) - _GAP, _TITLE + max(panel.height for panel in panels.values())))
    for (title, panel), left in zip(panels.items(), np.cumsum([0, *widths]).tolist(), strict=False):
        ImageDraw.Draw(sheet).text((left, _TITLE / 2), title, font=font, anchor="lm")
        sheet.paste(panel, (left, _TITLE))
    return sheet
