"""The sensor's picture on a monitor. docs/video.md describes it."""

from ffp.video.labels import label_table
from ffp.video.screen import Screen
from ffp.video.timing import SOCKETS, Axis, Timing

__all__ = ["SOCKETS", "Axis", "Screen", "Timing", "label_table"]
