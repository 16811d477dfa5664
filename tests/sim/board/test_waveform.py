import numpy as np
import pytest
from amaranth import Signal, signed
from vcd.reader import TokenKind, tokenize

from ffp import wire
from ffp.errors import FfpError
from ffp.gateware import GatewareSpec
from hdl.memory.sdram import Controller
from hdl.system import System
from host.devices.board.link import Link
from sim.board.virtual_board import VirtualBoard
from sim.testbenches.echo_core import JOB, EchoCore

SPEC, CONTENT = GatewareSpec(clock_mhz=12), bytes(range(100, 140))


class Watched(EchoCore):
    """With signals of awkward shapes, and a register that nothing reads."""

    def elaborate(self, platform):
        m = super().elaborate(platform)
        negated = Signal(signed(9))
        wide = Signal(signed(100))
        unread = Signal(4)
        m.d.comb += [negated.eq(-self.result.payload), wide.eq(negated.shift_left(60))]
        m.d.sync += unread.eq(unread + 1)
        return m


def new_board():
    return VirtualBoard(SPEC, lambda: System(SPEC, {"echo": Watched()}), variant="watched")


def run_job(board):
    link = Link(board, "sim")
    link.connect()
    return link.execute([*wire.write_memory(0, CONTENT), wire.run_job(0, JOB.to_bytes(address=0, words=20))])[-1]


@pytest.fixture(scope="module")
def board():
    return new_board()


@pytest.fixture(scope="module")
def recorded(board):
    began = board.clocks
    with board.record("echo", "runner.cycles", "sdram.port", trigger="echo.job__valid", clocks=400) as recording:
        answer = run_job(board)
    return recording.waveform, answer, board.clocks - began


def test_a_recording_shows_what_the_job_did(recorded):
    waveform, answer, _ = recorded
    values = {name: trace.values for name, trace in waveform.traces.items()}
    taken = (values["echo.result__valid"] & values["echo.result__ready"]) == 1
    assert bytes(values["echo.result__payload"][taken].tolist()) == answer.payload == CONTENT[::2]
    assert values["echo.job__valid"].tolist() == [1] * answer.cycles + [0] * (400 - answer.cycles)
    assert values["runner.cycles"][-1] == answer.cycles
    assert set(values["echo.job__payload.words"]) == {20}
    assert waveform.traces["echo.fsm_state"].counts()["give"] == 20
    assert waveform.traces["echo.fsm_state"].equals("give").tolist() == taken.tolist()
    assert values["echo.negated"][taken].tolist() == [-byte for byte in answer.payload]
    assert values["echo.wide"][taken].tolist() == [-byte << 60 for byte in answer.payload]
    assert "echo.unread" not in values


def test_recording_changes_no_clock_and_a_span_may_start_anywhere(recorded):
    waveform, answer, clocks = recorded
    plain, later = new_board(), new_board()
    began = plain.clocks
    assert (run_job(plain), plain.clocks - began) == (answer, clocks)
    with later.record("echo.done", start=waveform.first_clock - began + 50, clocks=100) as recording:
        assert run_job(later) == answer
    assert recording.waveform.first_clock == waveform.first_clock + 50
    assert (
        recording.waveform.traces["echo.done"].values.tolist() == waveform.traces["echo.done"].values[50:150].tolist()
    )


def test_the_vcd_file_holds_every_change_at_its_time(recorded, tmp_path):
    waveform, path = recorded[0], tmp_path / "job.vcd"
    waveform.save(path)
    waveform.save(path)  # over its own kind
    scopes, names, changes, time = [], {}, {}, None
    with path.open("rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.SCOPE:
                scopes.append(token.data.ident)
            elif token.kind is TokenKind.UPSCOPE:
                scopes.pop()
            elif token.kind is TokenKind.VAR:
                names[token.data.id_code] = ".".join([*scopes[1:], token.data.reference])
            elif token.kind is TokenKind.CHANGE_TIME:
                time = token.data
            elif token.kind in (TokenKind.CHANGE_SCALAR, TokenKind.CHANGE_VECTOR, TokenKind.CHANGE_STRING):
                changes.setdefault(names[token.data.id_code], {})[time] = token.data.value
    assert changes.keys() == {"clk", *waveform.traces}
    for name, trace in waveform.traces.items():
        shown = None
        for clock, value in enumerate(trace.values.tolist(), waveform.first_clock):
            shown = changes[name].get(clock * 83_334, shown)  # picoseconds at 12 MHz
            assert shown == trace.labels[value] if trace.labels else int(shown) == value % (1 << trace.width)

    path.write_text("my notes")
    with pytest.raises(FfpError, match="is not an earlier waveform"):
        waveform.save(path)
    assert path.read_text() == "my notes"


def test_a_read_returns_after_the_controller_s_declared_latency(recorded):
    port = {name.removeprefix("sdram.port__"): trace.values for name, trace in recorded[0].traces.items()}
    asked, answered = np.flatnonzero(port["request__valid"] & port["request__ready"]), np.flatnonzero(port["answered"])
    controller = Controller(SPEC.sdram, SPEC.clock_hz)
    controller._MustUse__used = True
    assert min(answered - asked) == controller.latency


@pytest.mark.parametrize(
    ("patterns", "options", "message"),
    [
        (["echo.dome"], {}, "did you mean echo.done"),
        (["xyz"], {}, "names begin with .*link"),
        (["echo.unread"], {}, "no effect on any pin"),
        ([], {}, "at least one signal"),
        (["echo"], {"trigger": "echo.job"}, "trigger must be one signal"),
        (["*"], {"clocks": 1 << 24}, "fewer signals or fewer clocks"),
        (["echo"], {"clocks": 0}, "number of clocks"),
        (["echo.done"], {"trigger": "echo.job__valid"}, "trigger echo.job__valid stayed at zero"),
        (["echo.done"], {"start": 500}, "only 100 ran"),
    ],
)
def test_a_recording_that_cannot_be_made_says_why(board, recorded, patterns, options, message):
    with pytest.raises(FfpError, match=message):
        with board.record(*patterns, **options) as recording:
            board.wait(100)
        _ = recording.waveform
