"""Runs a core's bench on its C++ translation, for jobs too long for Amaranth's simulator."""

import asyncio
import ctypes
from collections.abc import Awaitable, Callable
from functools import cache
from pathlib import Path
from typing import Any

from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from sim.board.compiler import library_of
from sim.board.cxx import to_cxx
from sim.board.expressions import WORD
from sim.testbenches.core_bench import CoreBench, CoreHarness

_SHIM = Path(__file__).with_name("compiled.cc")
_WORDS = {"job": 4, "table_write": 1, "drive": 2, "watch": 4}  # as in that file


class _InWords(wiring.Component):
    """The harness, with each port cut into machine words."""

    def __init__(self, harness: wiring.Component) -> None:
        self.harness = harness
        flows = {name: (Out if name == "watch" else In)(WORD).array(count) for name, count in _WORDS.items()}
        super().__init__(flows)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.harness = harness = self.harness
        m.d.comb += [getattr(harness, name).eq(Cat(getattr(self, name))) for name in _WORDS if name != "watch"]
        m.d.comb += Cat(self.watch).eq(harness.watch)
        return m


@cache
def compiled_library(harness: wiring.Component) -> ctypes.CDLL:
    """For any harness with the ports of a `CoreHarness`."""
    library = ctypes.CDLL(str(library_of(to_cxx(_InWords(harness)), _SHIM)))
    library.bench_new.restype = ctypes.c_void_p
    return library


def simulate_compiled(harness: CoreHarness, test: Callable[[CoreBench], Awaitable[None]], **options: Any) -> None:
    """Like `simulate`. A harness that is given again is not translated again."""
    library = compiled_library(harness)
    core = ctypes.c_void_p(library.bench_new())
    ports = {name: ctypes.create_string_buffer(count * WORD // 8) for name, count in _WORDS.items()}

    def put(name: str, value: int) -> None:
        ports[name].raw = value.to_bytes(len(ports[name]), "little")

    async def tick() -> int:
        library.bench_tick(core, *ports.values())
        return int.from_bytes(ports["watch"].raw, "little")

    async def run() -> None:
        await test(CoreBench(harness, put, tick, **options))

    try:
        asyncio.run(run())
    finally:
        library.bench_delete(core)
