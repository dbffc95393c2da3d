"""Reading and writing gzip, bzip2, xz and zstd.

A compressed file may hold several streams, one after another. `bz2.open` and `lzma.open` stop without an error when a
later stream is damaged, so this module runs its own loop over the streams.
"""

import bz2
import lzma
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

from zlib_ng import gzip_ng, zlib_ng

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK = 1 << 17  # The number of bytes that are read or decompressed at once.
MAGIC_SIZE = 10  # This many first bytes tell the formats apart. No signature holds a newline.
_PADDING = b"\0\r\n "  # These bytes may come between streams and after the last.
_WINDOW = zstd.DecompressionParameter.window_log_max  # Files from `zstd --long` need the largest.
# Each of these reads one stream, with the interface of `bz2.BZ2Decompressor`.
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    rb"\x1f\x8b": lambda: zlib_ng._ZlibDecompressor(wbits=16 + zlib_ng.MAX_WBITS),  # 16 asks for gzip's framing.
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.BZ2Decompressor,
    rb"\xfd7zXZ\0": lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ),
    # A zstd file may start with a skippable frame.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": lambda: zstd.ZstdDecompressor(options={_WINDOW: _WINDOW.bounds()[1]}),
}
# Each of these wraps a stream, and writes its format's checksum.
COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    # Without a name or a time in its header, the same content gives the same file. Higher levels gain little.
    ".gz": lambda raw: gzip_ng.GzipNGFile(filename="", mode="wb", compresslevel=2, fileobj=raw, mtime=0),
    ".bz2": lambda raw: bz2.BZ2File(raw, "wb"),
    ".xz": lambda raw: lzma.LZMAFile(raw, "wb"),  # noqa: SIM115
    ".zst": lambda raw: zstd.ZstdFile(raw, "wb", options={zstd.CompressionParameter.checksum_flag: 1}),
}


def decompressor_for(head: bytes) -> Callable[[], Any] | None:
    """Return the function that makes decompressors for a file that starts with `head`, or None if it is plain."""
    return next((new for signature, new in _DECOMPRESSORS.items() if re.match(signature, head)), None)


def decompressed(new_decompressor: Callable[[], Any], chunks: Iterable[bytes]) -> Iterator[bytes]:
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
