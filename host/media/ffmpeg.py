"""Opens a file or an address with FFmpeg, for video and sound alike."""

import errno
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import av
from av.container import InputContainer

from ffp.errors import FfpError
from host.images import MAX_PIXELS
from host.media.addresses import is_address

DECODER_LIMITS = {"max_pixels": str(MAX_PIXELS)}
PATIENCE_SECONDS = 15  # for an address that sends nothing
MAX_IMAGE_DOWNLOAD_MIB, MAX_VIDEO_DOWNLOAD_MIB = 256, 4096

# Without "file", so that a server's playlist cannot name a file on this computer.
_NETWORK_PROTOCOLS = "http,https,httpproxy,tcp,tls,crypto,rtp,srtp,udp"
_PLAYLIST_STARTS = (b"#EXTM3U", b"ffconcat ", b"v=0\r\n", b"v=0\n")


@contextmanager
def open_media(name: str | Path) -> Iterator[InputContainer]:
    if not is_address(name):
        with open_file(name) as container:
            yield container
        return
    with ExitStack() as stack, _network_errors(av.InvalidDataError, av.EOFError):
        container = stack.enter_context(_open_address(name))
        if _may_need_to_go_back(container):
            reached_first_frame = _has_a_packet(container)
            container.close()
            if reached_first_frame:
                container = stack.enter_context(_open_address(name))
            else:
                copy = stack.enter_context(tempfile.TemporaryFile())
                copy.writelines(_chunks(name, MAX_VIDEO_DOWNLOAD_MIB))
                copy.seek(0)
                container = stack.enter_context(_open_bytes(copy))
        yield container


@contextmanager
def open_file(path: str | Path) -> Iterator[InputContainer]:
    with Path(path).open("rb") as file:
        if not (start := file.peek()):
            raise FfpError("the file is empty, or truncated")
        if start.startswith(_PLAYLIST_STARTS):
            raise FfpError("this is a playlist: give the files or the addresses in it instead")
        with _open_bytes(file) as container:
            yield container


def download_image(address: str) -> bytes:
    return b"".join(_chunks(address, MAX_IMAGE_DOWNLOAD_MIB))


def _open_bytes(file: IO[bytes]) -> InputContainer:
    """FFmpeg gets the bytes alone. It cannot go by the file's name, and may open nothing that the file names."""

    def seek(offset: int, whence: int) -> int:
        try:
            return file.seek(offset, whence)
        except OSError:  # a damaged index may point anywhere
            return -1

    nameless: Any = SimpleNamespace(read=file.read, seek=seek, tell=file.tell, seekable=file.seekable)
    return av.open(nameless, "r", options={**DECODER_LIMITS, "protocol_whitelist": "none"})


def _open_address(address: str, format: str | None = None) -> InputContainer:
    scheme, rest = address.split(":", 1)
    options = {**DECODER_LIMITS, "protocol_whitelist": _NETWORK_PROTOCOLS, "tls_verify": "1"}
    options["rtsp_flags"] = "prefer_tcp"  # which loses no packets while a frame is analysed
    if certificates := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = certificates
    name = f"{scheme.lower()}:{rest}"
    try:
        return av.open(name, "r", format, options, timeout=PATIENCE_SECONDS)
    except OSError as error:
        if error.errno == errno.EIO and scheme.lower().endswith("s"):  # FFmpeg gives no closer cause
            raise FfpError("no such server, or its certificate is not trusted: SSL_CERT_FILE can name one") from None
        raise


def _may_need_to_go_back(container: InputContainer) -> bool:
    """An MP4's index may follow its frames, and a simple server sends a file only from its start."""
    return container.format.name.startswith("mov") and any(stream.frames for stream in container.streams)


def _has_a_packet(container: InputContainer) -> bool:
    try:
        return next(container.demux()).size > 0
    except (av.FFmpegError, StopIteration):
        return False


def _chunks(address: str, most_mib: int) -> Iterator[bytes]:
    """A file's bytes as they are on its server."""
    size = 0
    with _network_errors(), _open_address(address, "data") as container:
        for packet in container.demux():
            size += packet.size
            if size > most_mib << 20:
                raise FfpError(f"the file is larger than the limit of {most_mib:,} MiB: download it first")
            yield bytes(packet)


@contextmanager
def _network_errors(*passed_on: type[Exception]) -> Iterator[None]:
    try:
        yield
    except av.ExitError:
        raise FfpError(f"nothing came from this address for {PATIENCE_SECONDS} seconds") from None
    except av.FFmpegError as error:
        if isinstance(error, passed_on):
            raise
        raise FfpError(f"cannot read this address: {error.strerror}") from None
