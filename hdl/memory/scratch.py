"""The banked on-chip memory that holds the detector's integral tile or the network's activations, in turn."""

from collections.abc import Sequence

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.scratch import ScratchSizes
from hdl.pipeline import delay, delay_line, register
from hdl.ram import Ram

_BITS_A_CLOCK = 2  # of a rotation's amount: a four-way multiplexer for each bit of data
_RAM_LATENCY = 2


def scratch_port(sizes: ScratchSizes) -> wiring.Signature:
    """A core's side of the scratch memory, which has one lane for each bank and reads on every clock.

    rows, offset: lane `i` reads the word at index `rows[i] * banks + i + offset`, wrapping at the end. So no two lanes
        ever need the same bank. With `rows` at zero that is a run of words from any index.
    row_mask: a core that cannot address the whole memory clears its top bits, and its indices then wrap sooner.
    subtract, second_offset: each lane also reads a word at this offset, and subtracts it from the first. The offsets
        must differ by a multiple of `sizes.pair_stride`.
    words: the results, `sizes.read_latency` clocks later.
    write_banks, write_row: a write to that row of each of those banks. It spoils any second word on that clock. Reads
        from the next clock on see it.
    load_banks, write_data: each bank has a buffer of one word, which takes `write_data` while its bit of `load_banks`
        is set, as all are unless driven. A write stores what is loaded up to `sizes.write_data_delay` clocks after it.

    A split memory has no second word and no buffer, and a write spoils the read of its own half.
    """
    words = data.ArrayLayout(sizes.word_bits, sizes.banks)
    return wiring.Signature(
        {
            "rows": Out(data.ArrayLayout(sizes.row_bits, sizes.banks)),
            "offset": Out(sizes.index_bits),
            "row_mask": Out(sizes.row_bits, init=sizes.rows - 1),
            "subtract": Out(1),
            "second_offset": Out(sizes.index_bits),
            "words": In(words),
            "write_banks": Out(sizes.banks),
            "write_row": Out(sizes.row_bits),
            "load_banks": Out(sizes.banks, init=(1 << sizes.banks) - 1),
            "write_data": Out(words),
        }
    )


def _turned(m: Module, name: str, items: Sequence[Value], amount: Value, stride: int) -> Sequence[Value]:
    """Item `i` becomes `items[i + stride * amount]`, without a register."""
    for bit, turning in enumerate(amount):
        wires = [Signal(len(item), name=f"{name}_{i}_past_bit{bit}") for i, item in enumerate(items)]
        for i, wire in enumerate(wires):
            m.d.comb += wire.eq(Mux(turning, items[(i + (stride << bit)) % len(items)], items[i]))
        items = wires
    return items


def _rotated(m: Module, name: str, items: Sequence[Value], amount: Value, stride: int) -> Sequence[Value]:
    """A barrel rotator: `_turned`, with a register after each _BITS_A_CLOCK bits of `amount`."""
    for stage, low in enumerate(range(0, len(amount), _BITS_A_CLOCK), start=1):
        items = _turned(m, f"{name}_stage{stage}", items, amount[low : low + _BITS_A_CLOCK], stride << low)
        items = [register(m, f"{name}_{i}_stage{stage}", item) for i, item in enumerate(items)]
        amount = register(m, f"{name}_amount_d{stage}", amount)
    return items


class Scratch(wiring.Component):
    """A memory that gives each lane a word, or the difference of two, on every clock.

    Barrel rotators bring each lane's row to its bank, and each bank's word back to its lane. They are most of its
    logic. The two words of a pair share the fine part of each rotation, by less than `pair_stride`. Only the coarse
    part, next to the banks, is built twice.

    A read takes one clock to choose the client, `rotation_clocks` to rotate the rows, one to add the offset, two in
    the RAM, one to subtract and `rotation_clocks` to rotate back. `sizes.read_latency` is their sum. A memory of one
    bank is split instead into two single-port halves.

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
        indices = [(client.offset + client.rows[0])[: sizes.row_bits] & client.row_mask for client in clients]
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
        m.d.comb += [client.words[0].eq(word) for client in clients]

    def _build_banks(self, m: Module) -> None:
        sizes, fine_bits = self.sizes, self.sizes.pair_stride.bit_length() - 1
        banks = [
            Ram(sizes.word_bits, sizes.rows, name="scratch", read_ports=2, latency=_RAM_LATENCY)
            for _ in range(sizes.banks)
        ]
        for number, bank in enumerate(banks):
            m.submodules[f"bank{number}"] = bank

        # These count clocks from the choice of the client.
        adding = sizes.rotation_clocks
        arriving = adding + 1 + _RAM_LATENCY
        first = delay_line(m, "offset", self._owner_member(m, "offset"), arriving + 2)
        second = delay_line(m, "second_offset", self._owner_member(m, "second_offset"), arriving)
        subtract = delay(m, "subtract", self._owner_member(m, "subtract"), arriving)

        rows = _rotated(m, "row", list(self._owner_member(m, "rows")), first[0][:fine_bits], -1)
        row_mask = self._owner_member(m, "row_mask")
        first_rows = self._bank_rows(m, "first", rows, first[adding - 1], first[adding], row_mask)
        second_rows = self._bank_rows(m, "second", rows, second[adding - 1], second[adding], row_mask)
        for number, (bank, row) in enumerate(zip(banks, first_rows, strict=True)):
            m.d.comb += bank.read[1].address.eq(register(m, f"first_address_{number}", row))
        self._share_with_writes(m, banks, second_rows)

        def coarsely_turned(name: str, port: int, offset: Value) -> Sequence[Value]:
            words = [bank.read[port].data for bank in banks]
            return _turned(m, name, words, offset[fine_bits : sizes.bank_bits], sizes.pair_stride)

        pairs = zip(
            coarsely_turned("first_word", 1, first[arriving]),
            coarsely_turned("second_word", 0, second[arriving]),
            strict=True,
        )
        differences = []
        for i, (first_word, second_word) in enumerate(pairs):
            minuend = register(m, f"first_word_{i}", first_word)
            subtrahend = register(m, f"second_word_{i}", Mux(subtract, second_word, 0))
            differences.append(register(m, f"difference_{i}", minuend - subtrahend, shape=sizes.word_bits))
        words = _rotated(m, "word", differences, first[arriving + 2][:fine_bits], 1)
        m.d.comb += [client.words.eq(Cat(words)) for client in self.clients]

    def _bank_rows(
        self, m: Module, name: str, rows: Sequence[Value], offset: Value, late_offset: Value, row_mask: Value
    ) -> list[Value]:
        """The row that each bank reads. It comes a clock after `offset` and the finely rotated `rows`."""
        bank_bits, stride, bank_rows = self.sizes.bank_bits, self.sizes.pair_stride, []
        coarse_amount = offset[stride.bit_length() - 1 : bank_bits]
        for number, row in enumerate(_rotated(m, f"{name}_row", rows, coarse_amount, -stride)):
            # The offset has carried this bank's lane past the last bank, and so into the next row.
            wrapped = register(m, f"{name}_wrapped_{number}", number < offset[:bank_bits])
            bank_rows.append((row + late_offset[bank_bits:] + wrapped)[: len(row)] & row_mask)
        return bank_rows

    def _share_with_writes(self, m: Module, banks: Sequence[Ram], read_rows: Sequence[Value]) -> None:
        """Drives each bank's port 0, which writes or else reads the second word."""
        write_banks = delay(m, "write_banks", self._owner_member(m, "write_banks"), self.sizes.rotation_clocks)
        write_row = delay(m, "write_row", self._owner_member(m, "write_row"), self.sizes.rotation_clocks)
        load_banks = Array(client.load_banks for client in self.clients)[self.owner]
        for number, (bank, read_row) in enumerate(zip(banks, read_rows, strict=True)):
            word = Array(client.write_data[number] for client in self.clients)[self.owner]
            address = Mux(write_banks[number], write_row, read_row)
            m.d.comb += [
                bank.read[0].address.eq(register(m, f"second_address_{number}", address)),
                bank.write.data.eq(register(m, f"write_buffer_{number}", word, enable=load_banks[number])),
                bank.write.enable.eq(register(m, f"writing_{number}", write_banks[number], reset=True)),
            ]
