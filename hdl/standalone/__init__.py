"""One core with all that it needs around it: frames stream in, and results stream out."""

from hdl.standalone.gabor import GaborSetup
from hdl.standalone.haar import HaarSetup
from hdl.standalone.network import NetworkSetup
from hdl.standalone.packets import Status
from hdl.standalone.sensor import SensorSetup
from hdl.standalone.setup import Setup
from hdl.standalone.skin import SkinSetup
from hdl.standalone.wrapper import StreamCore

__all__ = ["GaborSetup", "HaarSetup", "NetworkSetup", "SensorSetup", "Setup", "SkinSetup", "Status", "StreamCore"]
