"""The banked on-chip memory that holds the detector's integral tile or the network's activations, in turn."""

from collections.abc import Sequence

from amaranth import Array, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.scratch import ScratchSizes
from hdl.pipeline import delay, delay_line, register
from hdl.ram import Ram

PORTS = 2

_BITS_A_CLOCK = 2  # of a rotation's amount: a four-way multiplexer for each bit of data


def scratch_port(sizes: ScratchSizes) -> wiring.Signature:
    """A core's side of the scratch memory, which has one lane for each bank and reads on every clock.

    rows, offsets: lane `i` of port `p` reads the word at index `rows[i] * banks + i + offsets[p]`, wrapping at the end.
        So no two lanes ever need the same bank. With `rows` at zero that is a run of words from any index.
    row_mask: a core that cannot address the whole memory clears its top bits, and its indices then wrap sooner.
    words: what was read, `sizes.read_latency` clocks later.
    write_banks, write_row: a write to that row of each of those banks. It takes the place of port 0's read on that
        clock, and reads from the next clock on see it.
    write_data: a word for each bank, `sizes.write_data_delay` clocks after `write_banks`.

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


def _rotated(m: Module, name: str, items: Sequence[Value], amount: Value, direction: int) -> Sequence[Value]:
    """A barrel rotator: item `i` becomes `items[i + direction * amount]`, after `rotation_clocks`."""
    for stage, low in enumerate(range(0, len(amount), _BITS_A_CLOCK), start=1):
        for bit in range(low, min(low + _BITS_A_CLOCK, len(amount))):
            step = direction << bit
            wires = [Signal(len(item), name=f"{name}_{i}_past_bit{bit}") for i, item in enumerate(items)]
            for i, wire in enumerate(wires):
                m.d.comb += wire.eq(Mux(amount[bit], items[(i + step) % len(items)], items[i]))
            items = wires
        items = [register(m, f"{name}_{i}_rotation{stage}", item) for i, item in enumerate(items)]
        amount = register(m, f"{name}_amount_d{stage}", amount)
    return items


class Scratch(wiring.Component):
    """A memory that gives each lane two words on every clock, from addresses that differ only by a row.

    A read takes one clock to choose the client, `rotation_clocks` to bring each lane's row to its bank, one to add the
    offset, two in the RAM, and `rotation_clocks` to bring each bank's word back to its lane. `sizes.read_latency` is
    their sum. A memory of one bank is split instead into two single-port halves, with the same timing.

    owner: the client that is served. It changes only between jobs.
    clients: a `scratch_port` for each. All of them see the words that are read.
    """

    def __init__(self, sizes: ScratchSizes, clients: int = 1) -> None:
        self.sizes = sizes
        super().__init__({"owner": In(range(clients)), "clients": In(scratch_port(sizes)).array(clients)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if self.sizes.split:
            self._build_halves(m)
        else:
            self._build_banks(m)
        return m

    def _from_owner(self, m: Module, name: str, values: Sequence[Value]) -> Signal:
        """The owner's of `values`, which has one for each client, a clock later."""
        chosen = Signal.like(values[0], name=f"owner_{name}", reset_less=True)
        with m.Switch(self.owner):
            for client, value in enumerate(values[:-1]):
                with m.Case(client):
                    m.d.sync += chosen.eq(value)
            with m.Default():
                m.d.sync += chosen.eq(values[-1])
        return chosen

    def _owner_member(self, m: Module, member: str) -> Signal:
        return self._from_owner(m, member, [getattr(client, member) for client in self.clients])

    def _build_halves(self, m: Module) -> None:
        sizes, clients = self.sizes, self.clients
        indices = [(client.offsets[1] + client.rows[0])[: sizes.row_bits] & client.row_mask for client in clients]
        read_index = register(m, "read_index", self._from_owner(m, "index", indices))
        write_index, writing = self._owner_member(m, "write_row"), self._owner_member(m, "write_banks")
        halves = [Ram(sizes.word_bits, sizes.region_words, name="scratch", latency=1, single_port=True) for _ in "ab"]
        for number, half in enumerate(halves):
            m.submodules[f"half{number}"] = half
            m.d.comb += [
                half.read[0].address.eq(read_index),
                half.write.address.eq(write_index),
                half.write.data.eq(Array(client.write_data[0] for client in clients)[self.owner]),
                half.write.enable.eq(writing & (write_index[-1] == number)),
            ]
        upper_half = delay(m, "upper_half", read_index[-1], halves[0].latency)
        word = register(m, "word", Mux(upper_half, halves[1].read[0].data, halves[0].read[0].data))
        m.d.comb += [words[0].eq(word) for client in clients for words in client.words]

    def _build_banks(self, m: Module) -> None:
        sizes = self.sizes
        rows, row_mask = self._owner_member(m, "rows"), self._owner_member(m, "row_mask")
        write_banks = delay(m, "write_banks", self._owner_member(m, "write_banks"), sizes.rotation_clocks)
        write_row = delay(m, "write_row", self._owner_member(m, "write_row"), sizes.rotation_clocks)
        write_data = self._owner_member(m, "write_data")

        banks = [Ram(sizes.word_bits, sizes.rows, name="scratch", read_ports=PORTS) for _ in range(sizes.banks)]
        for number, bank in enumerate(banks):
            m.submodules[f"bank{number}"] = bank
            m.d.comb += [
                bank.write.data.eq(write_data[number]),
                bank.write.enable.eq(register(m, f"bank{number}_writing", write_banks[number], reset=True)),
            ]

        for port in range(PORTS):
            name = f"port{port}"
            owner_offset = self._from_owner(m, f"offset{port}", [client.offsets[port] for client in self.clients])
            offset = delay_line(m, f"{name}_offset", owner_offset, sizes.rotation_clocks)
            for number, (bank, row) in enumerate(zip(banks, self._bank_rows(m, name, rows, offset), strict=True)):
                address = Mux(write_banks[number], write_row, row & row_mask) if port == 0 else row & row_mask
                m.d.comb += bank.read[port].address.eq(register(m, f"{name}_bank{number}_address", address))
            amount = delay(m, f"{name}_bank_offset", offset[-1][: sizes.bank_bits], 1 + banks[0].latency)
            words = _rotated(m, f"{name}_word", [bank.read[port].data for bank in banks], amount, 1)
            m.d.comb += [
                client.words[port][lane].eq(word) for lane, word in enumerate(words) for client in self.clients
            ]

    def _bank_rows(self, m: Module, name: str, rows: data.View, offset: list[Signal]) -> list[Value]:
        """The row that each bank reads, `rotation_clocks` after `rows` and the first tap of `offset`."""
        bank_bits, bank_rows = self.sizes.bank_bits, []
        for number, row in enumerate(_rotated(m, f"{name}_row", list(rows), offset[0][:bank_bits], -1)):
            # The offset has carried this bank's lane past the last bank, and so into the next row.
            wrapped = register(m, f"{name}_bank{number}_wrapped", number < offset[-2][:bank_bits])
            bank_rows.append((row + offset[-1][bank_bits:] + wrapped)[: len(row)])
        return bank_rows
