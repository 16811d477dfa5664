"""The signals of a design, under the hierarchical names that they have in its Verilog."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase

from amaranth import Elaboratable, Signal, Value
from amaranth.hdl import _ir, _nir
from amaranth.lib import wiring

from ffp.errors import FfpError


def named_signals(design: _ir.Design, netlist: _nir.Netlist, root: Elaboratable) -> dict[str, _nir.SignalField]:
    """Each signal at or below the component `root`. A struct or an array is listed as its fields.

    A port is listed in its component, and any other signal in the lowest module that holds all its uses.
    """
    depth = len(design.fragments[design.elaboratables[root]].name)
    ports = {fragment: dict(_ports(fragment)) for fragment in design.fragments}
    port_ids = {id(signal) for named in ports.values() for signal in named.values()}
    others = defaultdict(list)
    for signal, fragment in design.signal_lca.items():
        if signal.name and id(signal) not in port_ids:  # Amaranth's own helpers have no name
            others[fragment].append(signal)

    found = {}
    for fragment in _below(design.elaboratables[root]):
        named = ports[fragment]
        for signal in others[fragment]:
            stem = signal.name.lstrip("$")  # a VCD file takes a leading $ for a keyword
            names = itertools.chain([stem], (f"{stem}${number}" for number in itertools.count(1)))
            named[next(name for name in names if name not in named)] = signal
        for name, signal in named.items():
            fields = _fields(netlist, signal)
            parents = {path[:-1] for path in fields if path}
            for path, field in fields.items():
                if path not in parents and len(field.value):
                    found[".".join([*design.fragments[fragment].name[depth:], name, *map(str, path)])] = field
    return found


def _fields(netlist: _nir.Netlist, signal: Signal) -> dict[tuple, _nir.SignalField]:
    """The netlist names an enum's members, but a state machine's states are known only to its signal's decoder."""
    fields = netlist.signal_fields.get(signal, {})
    if not (fields and signal.decoder) or fields[()].enum_variants:
        return fields
    states = {}
    with contextlib.suppress(KeyError):  # at the first number that is no state
        for number in range(1 << len(signal)):
            states[number] = signal.decoder(number).removesuffix(f"/{number}")
    return {(): _nir.SignalField(fields[()].value, signed=False, enum_name=signal.name, enum_variants=states)}


def _below(fragment: _ir.Fragment) -> Iterator[_ir.Fragment]:
    yield fragment
    for child, _, _ in fragment.subfragments:
        yield from _below(child)


def _ports(fragment: _ir.Fragment) -> Iterator[tuple[str, Signal]]:
    for origin in fragment.origins or ():
        if isinstance(origin, wiring.Component):
            for path, _, value in origin.signature.flatten(origin):
                if isinstance(signal := Value.cast(value), Signal):
                    yield "__".join(map(str, path)), signal


def matching(pattern: str, names: list[str]) -> list[str]:
    """The names that `pattern` gives: a signal's, with `*` for any text, or that of a module, a port or a struct."""
    forms = (pattern, f"{pattern}.*", f"{pattern}__*")
    if found := [name for name in names if any(fnmatchcase(name, form) for form in forms)]:
        return found
    stems = {".".join(parts[:end]) for parts in (name.split(".") for name in names) for end in range(1, len(parts) + 1)}
    alike = get_close_matches(pattern, sorted(stem for stem in stems if stem.count(".") <= pattern.count(".")))
    modules = dict.fromkeys(name.split(".")[0] for name in names if "." in name)
    advice = f"did you mean {' or '.join(alike)}?" if alike else f"names begin with {', '.join(modules)}"
    raise FfpError(f"no signal is called {pattern!r}: {advice}")
