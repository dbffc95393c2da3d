"""The display of progress on standard error, for the commands and for Python callers who pass `progress=True`."""

import contextlib
import dataclasses
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from w2v_cli.progress import Progress, Watcher, unwatched

ShowProgress = Watcher | bool  # True asks for a bar.
_SECONDS_BETWEEN_LINES = 30  # When there is no bar.
_QUICK_QUERY = 1  # A query gets a bar only after this many seconds.
_QUERY_UNITS = {"embedding": "documents", "recommending": "users", "searching": "words", "clustering": "words"}
_open_bars: list[Any] = []  # It holds at most one tqdm bar.


def say(message: str) -> None:
    """Print a line on standard error, in place of any progress bar. A closed terminal does not end a long run."""
    with contextlib.suppress(OSError):
        for bar in _open_bars:
            bar.clear()
        print(message, file=sys.stderr, flush=True)


@contextlib.contextmanager
def showing(progress: ShowProgress) -> Iterator[Watcher]:
    """Turn a `progress` argument into a watcher, and remove any bar at the end.

    True asks for a bar even if standard error is not a terminal, as in a notebook.
    """
    try:
        yield ProgressDisplay(with_bar=True) if progress is True else progress or unwatched
    finally:
        _close_bar()


def giving(wrap: Callable[[Any], Any], watch: Watcher) -> Watcher:
    """Return a watcher that passes reports on, with `wrap` around the model that their `vectors` returns."""

    def watcher(progress: Progress) -> None:
        model = progress.vectors
        watch(dataclasses.replace(progress, vectors=lambda: wrap(model())) if model else progress)

    return watcher


def _close_bar() -> None:
    while _open_bars:
        _open_bars.pop().close()


class ProgressDisplay:
    """A watcher that draws a bar, or else prints an occasional line, so that the log of a long run stays short."""

    def __init__(self, with_bar: bool) -> None:
        self._with_bar = with_bar
        self._last_line_at = 0.0  # In seconds since the stage began.
        self._last_tenth = 0  # The tenth of the epochs that the last line reported.

    def __call__(self, progress: Progress) -> None:
        title = f"epoch {progress.epoch}/{progress.epochs}" if progress.stage == "training" else progress.stage
        if progress.finished:
            self._report_end(title, progress)
        elif self._with_bar:
            if progress.stage not in _QUERY_UNITS or progress.seconds > _QUICK_QUERY:
                _draw_bar(title, progress)
        elif progress.seconds > self._last_line_at + _SECONDS_BETWEEN_LINES:
            say(f"{title}  {_figures(progress)}")
            self._last_line_at = progress.seconds

    def _report_end(self, title: str, progress: Progress) -> None:
        """Print a line for a finished stage, for an epoch that was scored, and for each tenth of the epochs."""
        training = progress.stage == "training"
        tenth = 10 * progress.epoch // progress.epochs if progress.epochs else 0
        if progress.fraction == 1:
            _close_bar()
        if not training or progress.scores or tenth > self._last_tenth:
            say("  ".join([title, _figures(progress), *map(_score, progress.scores)]))
            self._last_line_at = progress.seconds if training else 0
            self._last_tenth = tenth


def _draw_bar(title: str, progress: Progress) -> None:
    from tqdm import tqdm

    layout = f"{title}  {{desc}}" if progress.fraction is None else f"{title} {{percentage:3.0f}}%|{{bar}}| {{desc}}"
    if not _open_bars:
        _open_bars.append(tqdm(total=1, bar_format=layout, leave=False, dynamic_ncols=True))
    bar = _open_bars[0]
    bar.bar_format = layout
    bar.n = min(progress.fraction or 0, 1)
    with contextlib.suppress(OSError):
        bar.set_description_str(_figures(progress))


def _figures(progress: Progress) -> str:
    """Return the speed, the loss and the time left, as far as they are known."""
    speed = progress.words / max(progress.seconds, 1e-3)
    unit = _QUERY_UNITS.get(progress.stage, "words")
    parts = [f"{speed / 1e6:.1f}M {unit}/s" if speed >= 1e6 else f"{speed:,.0f} {unit}/s"]
    if progress.fraction is None:
        parts.append(f"{progress.words:,} so far")
    if progress.loss is not None:
        parts.append(f"loss {progress.loss:.4f}  rate {progress.rate:.5f}")
    if progress.fraction is not None and progress.first_fraction < progress.fraction < 1:
        left = round(progress.seconds * (1 - progress.fraction) / (progress.fraction - progress.first_fraction))
        parts.append(f"{left // 3600}:{left // 60 % 60:02}:{left % 60:02} left".removeprefix("0:"))
    return "  ".join(parts)


def _score(score: Mapping[str, Any]) -> str:
    """Describe the result of an --eval file in a few words."""
    name = score["file"]
    if "macro_f1" in score:
        return f"{name} micro-F1 {score['micro_f1']:.4f} macro-F1 {score['macro_f1']:.4f}"
    if "spearman" in score:
        return f"{name} spearman " + ("undefined" if score["spearman"] is None else f"{score['spearman']:.3f}")
    field = next(field for field in ("auc", "accuracy", "hit_rate") if field in score)
    start = f"{name} {field.replace('_', ' ')}"
    if not score["answered"]:
        return f"{start} undefined: nothing answered"
    if field == "auc":
        ((method, scores),) = score["baselines"].items()
        return f"{start} {score['auc']:.4f} ({method.replace('adamic_adar', 'Adamic-Adar')} {scores['auc']:.4f})"
    baseline = f" (popularity {score['baselines']['popularity'][field]:.2%})" if "baselines" in score else ""
    return f"{start} {score[field]:.2%} of {score['answered']:,}{baseline}"
