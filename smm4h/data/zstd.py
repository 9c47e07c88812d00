"""Zstandard, as Reddit's dumps use it."""

import io
from typing import IO, Any

import zstandard

WINDOW_BYTES = 2**31
# One byte can unpack to 32,768, so this bounds what a compression bomb takes before it is refused.
STEP_BYTES = 2048


class _Reader(io.RawIOBase):
    """Unlike the library's own reader, this one fails on a download that was cut short."""

    def __init__(self, raw: IO[bytes]) -> None:
        self._raw = raw
        self._decompressor = zstandard.ZstdDecompressor(max_window_size=WINDOW_BYTES)
        self._frame = self._decompressor.decompressobj()
        self._ready = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (size := self._ready.readinto(buffer)):
            packed = self._frame.unused_data or self._raw.read(STEP_BYTES)
            if self._frame.eof:
                if not packed:
                    break
                self._frame = self._decompressor.decompressobj()
            elif not packed:
                raise EOFError
            self._ready = io.BytesIO(self._frame.decompress(packed))
        return size


def open_zstd(raw: IO[bytes]) -> IO[bytes]:
    """Open a file of one frame or several."""
    return io.BufferedReader(_Reader(raw), 1 << 17)
