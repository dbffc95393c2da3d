"""Standard error: messages, warnings and progress."""

import contextlib
import logging
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from w2v_cli.progress import Progress, Watcher, unwatched

_LOG_EVERY = 30  # seconds between progress lines when standard error is not a terminal
_bars: list[Any] = []


def say(message: str) -> None:
    """A line that does not tear the progress bar. A closed terminal must not end a long run."""
    with contextlib.suppress(OSError):
        for bar in _bars:
            bar.clear()
        print(message, file=sys.stderr, flush=True)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say("warning: " * (record.levelno >= logging.WARNING) + record.getMessage())


def show_messages(quiet: bool = False) -> None:
    logger = logging.getLogger("w2v_cli")
    logger.handlers, logger.propagate = [_Handler()], False
    logger.setLevel(logging.WARNING if quiet else logging.INFO)


@contextlib.contextmanager
def watching(quiet: bool) -> Iterator[Watcher]:
    show_messages(quiet)
    with showing(unwatched if quiet else _Display(sys.stderr.isatty())) as watch:
        yield watch


@contextlib.contextmanager
def showing(progress: Watcher | bool | None) -> Iterator[Watcher]:
    """True is a bar, wherever standard error goes: a notebook is no terminal."""
    try:
        yield _Display(True) if progress is True else progress or unwatched
    finally:
        _close_bar()


def _close_bar() -> None:
    while _bars:
        _bars.pop().close()


class _Display:
    """A bar on a terminal. Elsewhere, a line now and then, so that logs stay short however many epochs there are."""

    def __init__(self, on_terminal: bool) -> None:
        self.on_terminal, self.last_line, self.last_tenth = on_terminal, 0.0, 0

    def __call__(self, progress: Progress) -> None:
        reading, fraction = progress.stage != "training", progress.fraction
        title = progress.stage if reading else f"epoch {progress.epoch}/{progress.epochs}"
        if progress.finished:
            tenth = 10 * progress.epoch // progress.epochs if progress.epochs else 0
            if fraction == 1:
                _close_bar()
            if reading or progress.scores or tenth > self.last_tenth:
                say("  ".join([title, _figures(progress), *map(_score, progress.scores)]))
                self.last_line, self.last_tenth = 0 if reading else progress.seconds, tenth
        elif self.on_terminal:
            self._draw(title, progress)
        elif progress.seconds > self.last_line + _LOG_EVERY:
            say(f"{title}  {_figures(progress)}")
            self.last_line = progress.seconds

    def _draw(self, title: str, progress: Progress) -> None:
        from tqdm import tqdm

        layout = (
            f"{title}  {{desc}}" if progress.fraction is None else f"{title} {{percentage:3.0f}}%|{{bar}}| {{desc}}"
        )
        if not _bars:
            _bars.append(tqdm(total=1, bar_format=layout, leave=False, dynamic_ncols=True))
        _bars[0].bar_format, _bars[0].n = layout, min(progress.fraction or 0, 1)
        with contextlib.suppress(OSError):
            _bars[0].set_description_str(_figures(progress))


def _figures(progress: Progress) -> str:
    speed = progress.words / max(progress.seconds, 1e-3)
    parts = [f"{speed / 1e6:.1f}M words/s" if speed >= 1e6 else f"{speed:,.0f} words/s"]
    if progress.fraction is None:
        parts.append(f"{progress.words:,} so far")
    if progress.loss is not None:
        parts.append(f"loss {progress.loss:.4f}  rate {progress.rate:.5f}")
    if progress.fraction is not None and progress.first_fraction < progress.fraction < 1:
        left = round(progress.seconds * (1 - progress.fraction) / (progress.fraction - progress.first_fraction))
        parts.append(f"{left // 3600}:{left // 60 % 60:02}:{left % 60:02} left".removeprefix("0:"))
    return "  ".join(parts)


def _score(score: Mapping[str, Any]) -> str:
    if "macro_f1" in score:
        return f"{score['file']} micro-F1 {score['micro_f1']:.4f} macro-F1 {score['macro_f1']:.4f}"
    for field in {"accuracy", "hit_rate"} & score.keys():
        share = f"{score[field]:.2%} of {score['answered']:,}" if score["answered"] else "undefined: nothing answered"
        popular = f" (popularity {score['baselines']['popularity'][field]:.2%})" if "baselines" in score else ""
        return f"{score['file']} {field.replace('_', ' ')} {share}{popular * bool(score['answered'])}"
    return f"{score['file']} spearman " + ("undefined" if score["spearman"] is None else f"{score['spearman']:.3f}")
