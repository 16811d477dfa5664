"""Tells a bootloader in an ECP5's flash from an ordinary bitstream, by the bitstream's first commands."""

import re

HEADER_BYTES = 4096  # enough for the padding and the comment that may come before the commands

# The preamble, a few short commands, and then the one that sets control register 0.
_CONTROL_REGISTER = re.compile(rb"\xff\xff\xbd\xb3.{0,64}?\x22\0\0\0(.{4})", re.DOTALL)
_MULTIBOOT = 1 << 20


def is_bootloader(flash_start: bytes) -> bool:
    """A bootloader hands over to a second bitstream further on in the flash, so it must turn multiboot on."""
    control = _CONTROL_REGISTER.search(flash_start)
    return bool(control and int.from_bytes(control[1], "big") & _MULTIBOOT)
