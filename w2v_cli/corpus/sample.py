"""A little of a corpus, taken evenly from the blocks that are counted."""

from collections.abc import Iterable, Iterator

_SPAN = 4096  # bytes
_PER_BLOCK = 8
_MOST = 24


class Sample:
    def __init__(self) -> None:
        self._runs: list[tuple[bytearray, bool]] = []  # and whether each begins a line
        self._step, self._seen = 1, 0

    def taking(self, blocks: Iterable[bytearray]) -> Iterator[bytearray]:
        for block in blocks:
            end = 0
            for offset in range(0, len(block), max(_SPAN, len(block) // _PER_BLOCK + 1)):
                if self._seen % self._step == 0 and end < len(block):
                    end = self._take(block, max(offset, end))
                self._seen += 1
            yield block

    def _take(self, block: bytearray, offset: int) -> int:
        """Keep some whole lines, or the two ends of a long one. Returns where they end."""
        start = block.find(b"\n", max(0, offset - 1), -1) + 1 if self._seen else 0
        begins = bool(start) or not self._seen
        start = start or offset
        end = block.find(b"\n", start + _SPAN) + 1 or len(block)
        long = end - start > 2 * _SPAN
        self._runs.append((block[start : start + _SPAN] + block[end - 256 : end] if long else block[start:end], begins))
        if len(self._runs) == _MOST:
            self._runs, self._step = self._runs[::2], 2 * self._step
        return end

    @property
    def text(self) -> str:
        return "\n".join(run.decode(errors="ignore") for run, _ in self._runs)

    @property
    def runs(self) -> list[list[str]]:
        """Of lines that follow one another, leaving out blank ones. The first starts the corpus."""
        texts = (run.decode(errors="ignore") for run, begins in self._runs if begins)
        return [[line.strip(" ") for line in text.split("\n") if line.strip()] for text in texts]
