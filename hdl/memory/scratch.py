"""The banked on-chip memory that holds the detector's integral tile or the network's activations, in turn."""

from typing import Any

from amaranth import Array, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.scratch import ScratchSizes
from hdl.pipeline import delayed
from hdl.ram import Ram

PORTS = 2


def scratch_port(sizes: ScratchSizes) -> wiring.Signature:
    """A core's side of the scratch memory, which has one lane for each bank.

    On every clock, lane `i` of port `p` reads the word at index `rows[i] * banks + i + offsets[p]`, wrapping at the
    end. With `rows` at zero that is a run of words from any index. A core that cannot address the whole memory
    clears the top bits of `row_mask`, and its indices then wrap sooner.

    A write puts `write_data[b]` into row `write_row` of each bank `b` in `write_banks`. It takes the place of port 0's
    read on that clock; reads from the next clock on see it.

    A split memory reads only at `offsets[1]`, for both ports, and a write spoils the read of its own half.
    """
    words = data.ArrayLayout(sizes.word_bits, sizes.banks)
    return wiring.Signature(
        {
            "rows": Out(data.ArrayLayout(sizes.row_bits, sizes.banks)),
            "row_mask": Out(sizes.row_bits, init=sizes.rows - 1),
            "offsets": Out(sizes.index_bits).array(PORTS),
            "words": In(words).array(PORTS),
            "write_banks": Out(sizes.banks),
            "write_row": Out(sizes.row_bits),
            "write_data": Out(words),
        }
    )


def _rotated(m: Module, items: list[Any], amount: Any, direction: int) -> list[Any]:
    """Item `i` becomes `items[i + direction * amount]`, two bits of `amount` a clock."""
    for low in range(0, len(amount), 2):
        for bit in range(low, min(low + 2, len(amount))):
            step = direction << bit
            items = [Mux(amount[bit], items[(i + step) % len(items)], item) for i, item in enumerate(items)]
            wires = [Signal(len(item), name="rotated") for item in items]
            m.d.comb += [wire.eq(item) for wire, item in zip(wires, items, strict=True)]
            items = list(wires)
        items, amount = [delayed(m, item) for item in items], delayed(m, amount)
    return items


class Scratch(wiring.Component):
    """Serves the client that `owner` names. Two words a bank and clock, through barrel rotators."""

    def __init__(self, sizes: ScratchSizes, clients: int = 1) -> None:
        self.sizes = sizes
        super().__init__({"owner": In(range(clients)), "clients": In(scratch_port(sizes)).array(clients)})

    def _owners(self, m: Module, values: list[Any]) -> Any:
        chosen = Signal.like(values[0], name="owned", reset_less=True)
        with m.Switch(self.owner):
            for client, value in enumerate(values[:-1]):
                with m.Case(client):
                    m.d.sync += chosen.eq(value)
            with m.Default():
                m.d.sync += chosen.eq(values[-1])
        return chosen

    def elaborate(self, platform: Any) -> Module:
        return self._split() if self.sizes.split else self._banked()

    def _split(self) -> Module:
        m = Module()
        sizes, clients = self.sizes, self.clients
        index = [(client.offsets[1] + client.rows[0])[: sizes.row_bits] & client.row_mask for client in clients]
        read_index = delayed(m, self._owners(m, index))
        write_index = self._owners(m, [client.write_row for client in clients])
        writes = self._owners(m, [client.write_banks for client in clients])
        halves = [Ram(sizes.word_bits, sizes.region_words, name="scratch", latency=1, single_port=True) for _ in "ab"]
        for number, half in enumerate(halves):
            m.submodules[f"half{number}"] = half
            m.d.comb += [
                half.read[0].address.eq(read_index),
                half.write.address.eq(write_index),
                half.write.data.eq(Array(client.write_data[0] for client in clients)[self.owner]),
                half.write.enable.eq(writes & (write_index[-1] == number)),
            ]
        word = delayed(m, Mux(delayed(m, read_index[-1]), halves[1].read[0].data, halves[0].read[0].data))
        m.d.comb += [words[0].eq(word) for client in clients for words in client.words]
        return m

    def _banked(self) -> Module:
        m = Module()
        sizes, rotation = self.sizes, self.sizes.rotation_clocks
        rows = self._owners(m, [client.rows for client in self.clients])
        row_mask = self._owners(m, [client.row_mask for client in self.clients])
        write_banks = delayed(m, self._owners(m, [client.write_banks for client in self.clients]), rotation)
        write_row = delayed(m, self._owners(m, [client.write_row for client in self.clients]), rotation)
        write_data = self._owners(m, [client.write_data for client in self.clients])

        banks = [Ram(sizes.word_bits, sizes.rows, name="scratch", read_ports=PORTS) for _ in range(sizes.banks)]
        for number, bank in enumerate(banks):
            m.submodules[f"bank{number}"] = bank
            m.d.comb += bank.write.data.eq(write_data[number])
            m.d.sync += bank.write.enable.eq(write_banks[number])

        for port in range(PORTS):
            offset = self._owners(m, [client.offsets[port] for client in self.clients])
            bank_rows = _rotated(m, list(rows), offset[: sizes.bank_bits], -1)
            early, offset = delayed(m, offset, rotation - 1), delayed(m, offset, rotation)
            for number, bank in enumerate(banks):
                wrapped = delayed(m, number < early[: sizes.bank_bits])
                row = (bank_rows[number] + offset[sizes.bank_bits :] + wrapped)[: sizes.row_bits] & row_mask
                address = delayed(m, Mux(write_banks[number], write_row, row) if port == 0 else row)
                m.d.comb += bank.read[port].address.eq(address)
            amount = delayed(m, offset[: sizes.bank_bits], 3)
            for lane, word in enumerate(_rotated(m, [bank.read[port].data for bank in banks], amount, 1)):
                m.d.comb += [client.words[port][lane].eq(word) for client in self.clients]
        return m
