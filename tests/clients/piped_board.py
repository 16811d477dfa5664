"""Runs an example in MicroPython, with the modules of a board whose I2C bus is this program's input and output."""

import sys


def act(action, value=0):
    print(f"!{action} {value}")
    return int(sys.stdin.readline())


class Bus:
    def __init__(self, *_, **__):
        pass

    def _begin(self, byte):
        act("S")
        if not act("W", byte):
            act("P")
            raise OSError(19)

    def writeto(self, address, content):
        self._begin(address << 1)
        for byte in content:
            act("W", byte)
        act("P")

    def readfrom_into(self, address, content):
        self._begin(address << 1 | 1)
        for place in range(len(content)):
            content[place] = act("R", len(content) - 1 - place)
        act("P")


class LockedBus(Bus):
    locked = False

    def try_lock(self):
        assert not self.locked
        self.locked = True
        return True

    def unlock(self):
        self.locked = False

    def _begin(self, byte):
        assert self.locked
        super()._begin(byte)


sys.modules["machine"] = type("machine", (), {"I2C": Bus, "Pin": int})
sys.modules["board"] = type("board", (), {"I2C": LockedBus})
sys.modules["time"] = type("time", (), {"sleep": lambda _: print("asleep")})
__import__(sys.argv[1])
