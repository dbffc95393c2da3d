"""Reading and writing gzip, bzip2, xz and zstd.

A compressed file may hold several streams, one after another. `bz2.open` and `lzma.open` stop without an error when a
later stream is damaged, so this module runs its own loop over the streams.
"""

import bz2
import lzma
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, Protocol, cast

from zlib_ng import gzip_ng, zlib_ng

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK = 1 << 17  # The number of bytes that are read or decompressed at once.
MAGIC_SIZE = 10  # This many first bytes tell the formats apart. No signature holds a newline.
_PADDING = b"\0\r\n "  # These bytes may come between streams and after the last.


class Decompressor(Protocol):
    """A decompressor of one stream, with the interface of `bz2.BZ2Decompressor`."""

    @property
    def eof(self) -> bool: ...

    @property
    def needs_input(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def _gzip_decompressor() -> Decompressor:
    """Return the decompressor of zlib-ng that has this interface. The 16 asks it for a gzip header and trailer."""
    return zlib_ng._ZlibDecompressor(wbits=16 + zlib_ng.MAX_WBITS)


def _zstd_decompressor() -> Decompressor:
    """Return a decompressor that accepts the largest window, which files written by `zstd --long` need."""
    window = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdDecompressor(options={window: window.bounds()[1]})


_DECOMPRESSORS: dict[bytes, Callable[[], Decompressor]] = {
    rb"\x1f\x8b": _gzip_decompressor,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.BZ2Decompressor,
    rb"\xfd7zXZ\0": lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ),
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _zstd_decompressor,  # A zstd file may start with a skippable frame.
}


_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    # Without a name or a time in its header, the same content gives the same file. Higher levels gain little.
    ".gz": lambda raw: gzip_ng.GzipNGFile(filename="", mode="wb", compresslevel=2, fileobj=raw, mtime=0),
    ".bz2": lambda raw: bz2.BZ2File(raw, "wb"),
    ".xz": lambda raw: lzma.LZMAFile(raw, "wb"),  # noqa: SIM115
    ".zst": lambda raw: zstd.ZstdFile(raw, "wb", options={zstd.CompressionParameter.checksum_flag: 1}),
}
COMPRESSIONS = tuple(_COMPRESSORS)


def decompressor_for(head: bytes) -> Callable[[], Decompressor] | None:
    """Return the function that makes decompressors for a file that starts with `head`, or None if it is plain."""
    for signature, new_decompressor in _DECOMPRESSORS.items():
        if re.match(signature, head):
            return new_decompressor
    return None


def decompressed(new_decompressor: Callable[[], Decompressor], chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the content of every stream, in chunks that are not empty. Raise an error if any stream is incomplete."""
    stream = None
    for data in chunks:
        while data or (stream is not None and not stream.needs_input):
            if stream is None:
                data = data.lstrip(_PADDING)
                if not data:
                    break
                stream = new_decompressor()
            content = stream.decompress(data, CHUNK)
            if content:
                yield content
            data = b""
            if stream.eof:
                data = stream.unused_data
                stream = None
    if stream is not None:
        raise EOFError("it ends inside a compressed stream")


def compressing(raw: BinaryIO, suffix: str) -> BinaryIO:
    """Return a stream that writes to `raw`, with a checksum, in the format that one of COMPRESSIONS names."""
    return cast(BinaryIO, _COMPRESSORS[suffix](raw))
