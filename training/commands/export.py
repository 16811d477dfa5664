"""`python -m training export`."""

import json
import re
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ffp.layers import BIAS_BITS, MAX_SHIFT
from ffp.model_file import load_model
from ffp.network import Network
from ffp.outputs import Kind, json_kind, read_json_object, require_output_file, require_output_folder, write_result
from ffp.rom import FORMATS
from training.budget import Budget

MANIFEST, MANIFEST_VERSION = "roms.json", 1
MANIFEST_KIND = json_kind("the list of an earlier export", "version", "board", "networks")

_WIDTHS = {"weights": 8, "bias": BIAS_BITS, "shift": MAX_SHIFT.bit_length()}


def run(options: Namespace) -> None:
    model, budget = load_model(options.model), Budget.of_board(options.board)
    require_output_folder(options.out)
    files: dict[str, str] = {}
    manifest = {}
    for number, (name, network) in enumerate(model.networks.items()):
        stem = name if re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) else f"{number}_network"  # safe on any file system
        roms = {}
        for part, (words, width) in _memories(network, budget).items():
            file = f"{stem}_{part}.{options.format}"
            files[file] = FORMATS[options.format](words.tolist(), width)
            roms[part] = {"file": file, "width": width, "depth": len(words)}
        manifest[name] = {
            "roms": roms,
            "shapes": network.shapes,
            "weight_shapes": [layer.weights.shape for layer in network.weighted_layers],
            "heads": [asdict(head) for head in network.heads],
            "fraction_bits": network.weighted_layers[-1].fraction_bits,
        }
    listing = options.out / MANIFEST
    require_output_file(listing, MANIFEST_KIND)
    earlier = _exported_files(listing)
    rom_kind = Kind(f"a ROM image that {MANIFEST} lists", lambda path: path.name in earlier)
    for file in files:
        require_output_file(options.out / file, rom_kind)

    # The list goes first, so that an interrupted export leaves no image that the next one would not know.
    content = {"version": MANIFEST_VERSION, "board": budget.board, "networks": manifest}
    write_result(listing, MANIFEST_KIND, json.dumps(content | {"exported": sorted({*earlier, *files})}) + "\n")
    for file, text in files.items():
        write_result(options.out / file, rom_kind, text)
        print(f"Wrote {options.out / file}")
    print(f"Wrote {listing}")


def _exported_files(listing: Path) -> set[str]:
    """What any export has written to this folder, in any format."""
    content = read_json_object(listing)
    try:
        latest = {rom["file"] for network in content["networks"].values() for rom in network["roms"].values()}
        return latest | set(content.get("exported", ()))
    except (KeyError, TypeError, AttributeError):
        return set()


def _memories(network: Network, budget: Budget) -> dict[str, tuple[np.ndarray, int]]:
    """The core's whole table, and the plain numbers, layer after layer, for other designs."""
    words = budget.table(network).words
    unused = max(budget.sizes.with_table().table_words - len(words), 0)
    return {"table": (np.pad(words, (0, unused)), 8 * words.itemsize)} | {
        part: (np.concatenate([getattr(layer, part).ravel() for layer in network.weighted_layers]), width)
        for part, width in _WIDTHS.items()
    }
