"""gzip, bzip2, xz and zstd. Every stream of a file is read, since `bz2.open` and `lzma.open` stop in silence."""

import bz2
import lzma
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, cast

from isal import igzip_lib
from xopen import xopen

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PIECE = 1 << 17  # bytes that are read, or unpacked, at once
MAGIC_SIZE = 10  # bytes that tell the formats apart; none of them is a newline
_PADDING = b"\0\r\n "  # between and after streams


def _zstd() -> Any:
    window = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdDecompressor(options={window: window.bounds()[1]})  # as `zstd --long` needs


_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    rb"\x1f\x8b": lambda: igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP),
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.BZ2Decompressor,
    rb"\xfd7zXZ\0": lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ),
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _zstd,  # a frame, or a skippable one
}


def decompressor_for(head: bytes) -> Callable[[], Any] | None:
    return next((new for magic, new in _DECOMPRESSORS.items() if re.match(magic, head)), None)


def decompressed(new: Callable[[], Any], pieces: Iterable[bytes]) -> Iterator[bytes]:
    stream = None
    for data in pieces:
        while (data := data if stream else data.lstrip(_PADDING)) or (stream and not stream.needs_input):
            stream = stream or new()
            if piece := stream.decompress(data, PIECE):
                yield piece
            data, stream = (stream.unused_data, None) if stream.eof else (b"", stream)
    if stream:
        raise EOFError("it ends inside a compressed stream")


def compressing(raw: BinaryIO, suffix: str) -> BinaryIO:
    """A stream that writes to `raw` in the format of this extension, with a checksum."""
    if suffix == ".zst":
        return cast(BinaryIO, zstd.ZstdFile(raw, "wb", options={zstd.CompressionParameter.checksum_flag: 1}))
    return xopen(raw, "wb", threads=0, format=cast(Any, suffix[1:]))
