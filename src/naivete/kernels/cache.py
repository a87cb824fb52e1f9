"""Machine code on disk, one file for each kernel and signature.

The files lie in a folder that is named after the package's source, so any edit compiles afresh. A
file that is missing, damaged or cannot be written costs a compilation, and never an error.
"""

import hashlib
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
import numba

_PACKAGE = Path(__file__).parents[1]
_OWN_ROOT = _PACKAGE / "kernels" / "__pycache__" / "naivete"
_DIGEST_SIZE = 16  # Bytes: far too many for two digests to match by chance.


def read(key: str) -> bytes | None:
    """What was written under that key, from the first folder that has it whole."""
    for folder in _folders():
        with suppress(OSError):
            stored = (folder / _file_name(key)).read_bytes()
            checksum, content = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
            if checksum == _digest(content):
                return content
    return None


def write(key: str, content: bytes) -> None:
    """Keep the content in the first folder that takes it."""
    for folder in _folders():
        with suppress(OSError):
            if folder.parent == _OWN_ROOT:
                _remove_folders_of_older_source(folder)
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as staging:
                staged = Path(staging, "code")
                staged.write_bytes(_digest(content) + content)
                staged.replace(folder / _file_name(key))
            return


def source_stamp() -> str:
    """A digest of every module in the package."""
    return _digest(b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))).hex()


@cache
def _folders() -> list[Path]:
    """NUMBA_CACHE_DIR, the package's own folder and the user's cache folder, in that order."""
    roots = [_OWN_ROOT]
    if numba.config.CACHE_DIR:
        roots.insert(0, Path(numba.config.CACHE_DIR, "naivete"))
    users_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if os.path.isabs(users_cache):
        roots.append(Path(users_cache, "naivete"))
    stamp = source_stamp()
    return [root / stamp for root in roots]


def _file_name(key: str) -> str:
    compiler = (sys.version, numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK)
    return f"{_digest(f'{key} {compiler}'.encode()).hex()}.nbc"


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:_DIGEST_SIZE]


def _remove_folders_of_older_source(current: Path) -> None:
    """Only inside the package. Other installations may share the other roots."""
    for folder in _OWN_ROOT.glob("*"):
        if folder != current:
            shutil.rmtree(folder, ignore_errors=True)
