"""The monitor's picture. Start at core.py."""

from hdl.video.core import Video

__all__ = ["Video"]
