"""The subcommands of `ffp` and their options. Nothing heavy is imported, so that help comes at once."""

import argparse
from pathlib import Path

from boards import DEFAULT_BOARD, SHIPPED_BOARDS
from ffp import __version__
from ffp.arguments import ArgumentParser


def _integers(text: str) -> list[int]:
    try:
        return [int(number) for number in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected whole numbers with commas between them, not {text!r}") from None


def _add_rotate_option(parser: argparse._ActionsContainer) -> None:
    explanation = "turn each picture clockwise by this many degrees first; boxes are in the turned picture"
    parser.add_argument("--rotate", type=int, choices=(0, 90, 180, 270), metavar="90|180|270", help=explanation)


def _add_device_options(parser: argparse.ArgumentParser, gateware_only: bool = False) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("device")
    add = group.add_argument
    if gateware_only:
        add("--device", required=True, metavar="sim|SERIAL_PORT", help="simulated gateware or a board")
    elif parser.get_default("device"):
        add("--device", metavar="sim|SERIAL_PORT", help="simulated gateware (default) or a board")
    else:
        add("--device", metavar="model|sim|SERIAL_PORT", help="the Python model (default), a simulation or a board")
    add("--baud", type=int, metavar="N", help="the serial port's rate (default: the fastest that works)")
    add("--board", metavar="NAME", help=f"{', '.join(SHIPPED_BOARDS)} or a board file (default: {DEFAULT_BOARD})")
    return group


def _add_analyze_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="an image, a folder, a video, or an http or rtsp address")
    add("--json", action="store_true", help="print one JSON object a line, for each image or frame")
    add("--csv", type=Path, metavar="FILE", help="also write a table for spreadsheets, with a row for each face")
    add("--decimal-comma", action="store_true", help="with --csv: write 0,5 for a half, and semicolons between cells")
    add("--draw", type=Path, metavar="DIR", help="save each image and video with its faces marked; overwrites nothing")
    add("--stills", action="store_true", help="with --draw: save a video as a JPEG for each frame, not as one MP4")
    add("--font", metavar="FILE", help="with --draw: the labels' font, for names in other scripts")
    add("--stages", action="store_true", help="with --draw: show skin probes, Gabor responses, eye match and parts too")
    add("--cropped", action="store_true", help="take each image as one face")
    _add_analyzer_options(parser)


def _add_live_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="CAMERA|VIDEO", help="a webcam's number (default: 0), a video or an address")
    add("--json", action="store_true", help="serve no page, and print one JSON object a line, for each frame")
    add("--port", type=int, metavar="N", help="the page's port on 127.0.0.1 (default: 8642); 0 takes any free one")
    add("--width", type=int, metavar="PIXELS", help="reduce wider frames to this width, for a higher frame rate")
    add("--smoothing", type=float, metavar="SECONDS", help="the scores' time constant (default: 0.3); 0 for none")

    add = parser.add_argument_group("the board's camera").add_argument
    add("--camera", action="store_true", help="use it; with --device sim, an image or a VIDEO is what it sees")
    add("--mirror", action="store_true", help="exchange left and right")
    add("--flip", action="store_true", help="exchange top and bottom; with --mirror, for a camera that is upside down")
    add("--exposure", type=float, metavar="MS", help="from 0.1 to 33 (default: automatic)")
    _add_analyzer_options(parser)


def _add_sensor_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scene", nargs="?", metavar="SCENE", help="the image or video that sim or model sees (default: the demo's)")
    add("--device", metavar="model|sim|SERIAL_PORT", help="the Python model (default), a simulation or a board")
    add("--board", metavar="NAME", help=f"{', '.join(SHIPPED_BOARDS)} or a board file (default: {DEFAULT_BOARD})")
    add("--frames", type=int, metavar="N", help="stop after N reports (default: at the scene's end, or at Ctrl-C)")
    add("--json", action="store_true", help="print one JSON object a line, for each report")
    add("--screen", type=Path, metavar="IMAGE", help="save what a monitor shows for the last report, as PNG or JPEG")

    group = parser.add_argument_group("what sim and model are built with; a board keeps its own")
    add = group.add_argument
    add("--model", metavar="NAME|FILE", help="a shipped model or a model file (default: the board's)")
    add("--detector", metavar="neural|FILE", help="ours (default), or one that you trained")
    add("--min-confidence", type=float, metavar="P", help="keep faces that it is this sure of (default: 2/3)")
    add("--mirror", action="store_true", help="exchange left and right")
    add("--flip", action="store_true", help="exchange top and bottom")
    _add_rotate_option(group)


def _add_analyzer_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_rotate_option(parser)
    add("--pipeline", choices=("default", "paper"), help="a detector and one network, or skin, eyes and face parts")
    add("--model", metavar="NAME|FILE", help="a shipped model or a model file (default: the board's, or paper)")
    add("--min-score", type=float, metavar="P", help="name no expression whose score is below this, from 0 to 1")

    add = _add_device_options(parser).add_argument
    add("--host-first", action="store_true", help="spare a slow link: search for skin here, and send only the regions")

    add = parser.add_argument_group("eyes and distance").add_argument
    add("--fov", type=float, metavar="DEGREES", help="the camera's field of view across the picture's width")
    add("--calibration", metavar="FILE", help="in the place of --fov: what `ffp calibrate` wrote")
    add("--range", type=float, nargs=2, metavar="CM", help="keep only faces between these distances, such as 45 75")
    add("--eye-template", metavar="FILE", help="a template from `python -m training.paper eyes`")

    add = parser.add_argument_group("identity").add_argument
    add("--gallery", metavar="FILE", help="name the faces of the people that `ffp enroll` put there")
    add("--identity-threshold", type=float, metavar="T", help="from 0 to 1; a higher one names fewer faces")

    add = parser.add_argument_group("skin (paper pipeline)").add_argument
    add("--skin", metavar="NAME", help="the skin model: hsl (default), rgb, histogram, bayes or gaussian")
    add("--skin-spacings", type=_integers, metavar="N,N,...", help="between probes, in pixels (default: 20,10,5)")
    add("--adapt-skin", action="store_true", help="search again with thresholds taken from the best face found")

    _add_detection_options(parser)


def _add_detection_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("detection").add_argument
    add("--detector", metavar="neural|haar|FILE", help="ours (default), an OpenCV cascade, or one that you trained")
    add("--min-confidence", type=float, metavar="P", help="keep faces that it is this sure of (default: 2/3)")
    add("--min-size", type=int, metavar="PIXELS", help="skip smaller faces (default: the smallest that it can read)")

    add = parser.add_argument_group("detection with a cascade; each of these chooses --detector haar").add_argument
    add("--cascade", metavar="NAME|XML", help="an OpenCV cascade (default: frontalface_default)")
    add("--scale-factor", type=float, metavar="F", help="the ratio between the face sizes searched (default: 1.2)")
    add("--min-neighbors", type=int, metavar="N", help="a face needs more than this many hits (default: 3)")


def _add_enroll_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("gallery", type=Path, metavar="GALLERY", help="the file to make or change; alone, it is listed")
    # With nargs="?", argparse would refuse a folder that follows an option.
    add("folder", type=Path, metavar="[FOLDER]", help="a subfolder of photos for each person").required = False
    add("--remove", action="append", metavar="NAME", help="take this person out; may be repeated")
    _add_rotate_option(parser)
    add("--cropped", action="store_true", help="take each image as one face")
    _add_detection_options(parser)


def _add_listen_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recordings", nargs="+", metavar="AUDIO", help="a sound file, a video with sound, or a folder")
    add("--json", action="store_true", help="print one JSON object a line, for each file")
    add("--model", metavar="NAME|FILE", help="a model from `python -m training.speech` (default: speech)")
    _add_device_options(parser)


def _add_selftest_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="NAME|FILE", help="the model that the board was built with (default: the board's usual one)")
    add("--cascade", metavar="NAME|XML", help="the cascade that it was built with (default: frontalface_default)")
    add("--camera", action="store_true", help="it was built with --camera; a real board says so by itself")
    _add_device_options(parser, gateware_only=True)


def _add_waveform_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "signals",
        nargs="+",
        metavar="SIGNAL",
        help="a signal, a port or a module, such as gabor.filters; * is any text",
    )
    add("--out", type=Path, metavar="FILE", help="the VCD file to write; without it, the signals are only listed")
    add("--image", metavar="FILE", help="the picture to analyze meanwhile (default: the demo's photo)")
    add("--trigger", metavar="SIGNAL", help="count from the first clock on which this is not zero")
    add("--start", type=int, metavar="CLOCKS", help="let this many clocks pass first (default: 0)")
    add("--clocks", type=int, metavar="N", help="the length of the span (default: 1000)")
    add("--cropped", action="store_true", help="take the image as one face")
    parser.set_defaults(device="sim")
    _add_analyzer_options(parser)


def _add_layers_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("image", metavar="IMAGE", help="a picture with at least one face")
    add("--out", type=Path, metavar="FILE", help="also save every value, as a NumPy .npz file")
    add("--cropped", action="store_true", help="take the image as one face")
    parser.set_defaults(device="sim")
    _add_analyzer_options(parser)


def _add_baseline_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    add = parser.add_argument
    add("--json", action="store_true", help="print one JSON object a line, for each photo")
    add("--draw", type=Path, metavar="DIR", help="save a picture of what was measured; overwrites nothing")
    add("--cropped", action="store_true", help="take each image as one face")
    return parser


def make_parser() -> argparse.ArgumentParser:
    parser = ArgumentParser(prog="ffp", description="Find faces and their expressions, on an FPGA or its model.")
    parser.add_argument("--version", action="version", version=f"ffp {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        # An option that is not given is not passed on, so its default is stated once, where it is used.
        return commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)

    _add_analyze_options(command("analyze", "find the faces and expressions in images, folders and videos"))
    _add_live_options(command("live", "follow the faces that a camera or a video shows, on a page or as JSON lines"))
    _add_sensor_options(command("sensor", "listen to a board's sensor build, to its simulation or to its model"))
    add = command("calibrate", "fit a camera's distances to faces at measured distances").add_argument
    add("table", type=Path, metavar="CSV", help="the columns distance_cm and file (see docs/eyes-and-distance.md)")
    add("--out", type=Path, required=True, metavar="FILE", help="the calibration to write, for `analyze --calibration`")
    _add_enroll_options(command("enroll", "put people in a gallery for `analyze --gallery`, or take them out"))
    _add_listen_options(command("listen", "find the emotion of the voice in each recording"))
    add = _add_baseline_options(
        command("geometry", "baseline: compare lips and eyes with a neutral photo")
    ).add_argument
    add("neutral", metavar="NEUTRAL", help="a colour photo of the person at rest")
    add("photos", nargs="+", metavar="PHOTO", help="a colour photo of the same person")
    add = _add_baseline_options(command("mouth", "baseline: rank four photos by their mouths")).add_argument
    add("photos", nargs=4, metavar="PHOTO", help="one person happy, surprised, sad and angry, in any order")
    _add_selftest_options(command("selftest", "check a board's link, memory, cores and camera"))
    _add_waveform_options(command("waveform", "record the simulated gateware's signals over a span of clocks"))
    _add_layers_options(command("layers", "compare each layer's values from the model and from the gateware"))
    command("demo", "run a photo through the simulated gateware, and check it against the model")
    return parser
