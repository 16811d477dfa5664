"""Network addresses among the names that a user types."""

import re
from pathlib import PurePosixPath
from typing import TypeGuard

_ADDRESS = re.compile(r"(?i)(?P<scheme>(?:https?|rtsps?)://)(?P<login>[^/?#]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)")


def is_address(name: object) -> TypeGuard[str]:
    """Only a string can be one, so a `Path` is always a file."""
    return isinstance(name, str) and bool(_ADDRESS.match(name))


def without_password(name: object) -> str:
    """A name as results and messages show it."""
    if not (is_address(name) and (parts := _ADDRESS.match(name)) and ":" in (parts["login"] or "")):
        return str(name)
    return f"{parts['scheme']}{parts['login'].split(':')[0]}:***@{name[parts.end('login') :]}"


def file_name(address: str) -> str:
    """The last part of an address's path, as a name that any file system takes."""
    path = parts["path"] if (parts := _ADDRESS.match(address)) else ""
    return re.sub(r"[^\w.-]", "_", PurePosixPath(path).name).strip(".")[-100:] or "stream"
