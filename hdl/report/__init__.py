"""From a detect job's result to the sensor's I2C registers, its face pin and its lines of text."""

from hdl.report.face_table import FaceTable
from hdl.report.outlets import Outlets

__all__ = ["FaceTable", "Outlets"]
