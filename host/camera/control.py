"""Setting up the OV7670, and reading the camera core's reports."""

from collections.abc import Iterator

from ffp import ov7670
from ffp.camera import REPORT, reading_jobs, set_up_jobs, take_job
from ffp.errors import FfpError
from ffp.gateware import BoardInfo
from ffp.ov7670 import Register, Settings
from ffp.progress import Wait
from ffp.wire import Request
from host.devices.board.link import Link
from host.devices.board.session import Answer, Session

Report = dict[str, int]


class Control:
    """Errors name the wires to check."""

    def __init__(self, link: Link, info: BoardInfo) -> None:
        if "camera" not in info.cores:
            raise FfpError("the board was built with no camera: build it with --camera, and load it again")
        self._link, self._info, self.sizes = link, info, info.cores["camera"]

    def identify(self) -> None:
        answers = self._link.execute([*self._read(Register.PID), *self._read(Register.VER)])
        found = b"".join(answer.payload for answer in answers[1::2])
        if found == b"\xff\xff":
            raise FfpError("no camera answers: check its power, XCLK, SIOC and SIOD, and that RESET is high, PWDN low")
        if found == b"\0\0":
            raise FfpError("the camera's SIOD stays low: check the camera's power, and the pull-up resistor")
        if found != ov7670.PRODUCT_ID:
            raise FfpError(
                f"the camera's id is {found.hex()}, and an OV7670's {ov7670.PRODUCT_ID.hex()}: "
                "check the module's type, and the pull-up resistor on SIOD"
            )

    def configure(self, settings: Settings, wait: Wait | None = None) -> None:
        requests = [self._info.run("camera", job) for job in set_up_jobs(settings)]
        *_, answer = self._link.execute(requests + self.ask_if_configured(), wait=wait)
        if not is_configured(answer):
            raise FfpError("the camera does not keep its settings: check its power, and that RESET is high")

    def settle(self, slot: int, wait: Wait | None = None) -> Report:
        """Lets the settings take effect. The report is on the last frame, which is left in `slot`."""
        frames = ov7670.SETTLING_FRAMES if self._link.transport.baud else 2  # a virtual camera needs no more

        def take_all(session: Session) -> Iterator[Report]:
            answers = []
            for answer in session.exchange([self.take(slot)] * frames + [self.take(slot ^ 1)]):
                answers.append(answer)
                if wait:
                    wait.total, wait.done = frames + 1, len(answers)
            yield report_of(answers[-1])

        (report,) = self._link.persist(take_all)  # a link fault stops the capture, so then all are taken again
        return report

    def take(self, slot: int, face: bool = False) -> Request:
        return self._info.run("camera", take_job(slot, face))

    def ask_if_configured(self) -> list[Request]:
        return self._read(Register.TSLB)

    def fault_in(self, report: Report) -> str:
        """Why a frame is not whole."""
        lines = 2 * self.sizes.height
        if not report["clocked"]:
            return "the camera gives no pixel clock: check its power, XCLK and PCLK"
        if not report["synced"]:
            return "the camera's frames never end: check VSYNC"
        if not report["lines"]:
            return "the camera's frames have no lines: check HREF"
        if report["ragged"] or report["lines"] != lines:
            shape = "lines of the wrong length" if report["ragged"] else f"{report['lines']} lines, not {lines}"
            return f"the camera's frames have {shape}: shorten the wires, and keep PCLK beside a ground wire"
        return "the SDRAM does not keep up with the camera: build with a higher --clock"

    def _read(self, register: int) -> list[Request]:
        return [self._info.run("camera", job) for job in reading_jobs(register)]


def report_of(answer: Answer) -> Report:
    return REPORT.from_bytes(bytes(answer.payload))


def is_configured(answer: Answer) -> bool:
    """A camera that has lost power sends frames of the same shape, but with the colour in the luma's place."""
    return not answer.payload[0] & ov7670.CHROMA_FIRST
