"""Everything a run is given besides its corpus, read and checked before the corpus is touched."""

import dataclasses
import logging
import os
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from w2v_cli.corpus.inputs import Corpus
from w2v_cli.errors import W2VError
from w2v_cli.evaluation.benchmarks import read_benchmark
from w2v_cli.formats.loading import load, load_model, vectors_of
from w2v_cli.formats.saving import Output
from w2v_cli.formats.tables import read_weights, read_word_list
from w2v_cli.model import Model
from w2v_cli.settings import HIERARCHICAL, TREE_HAS_NO_OUTPUTS, Settings, flag
from w2v_cli.sources import one_stdin
from w2v_cli.targets import check_targets, is_stream
from w2v_cli.tokens import Tokenizer

log = logging.getLogger(__name__)
_FIXED_BY_MODEL = ("dim", "objective", "architecture", "tokenize", "lowercase")
_NOT_INHERITED = ("epochs", "lr", "seed", "freeze")


class Request:
    def __init__(self, given: Mapping[str, Any], corpus: Corpus, config: str | None = None) -> None:
        given = {"noise": "file", **given} if given.get("noise_file") else given
        settings = Settings(**given)
        self.outputs = [Output.named(path, settings.format) for path in settings.output]
        self._check_paths(settings, corpus, config)
        self.base = load_model(settings.update, "--update") if settings.update else None
        self.settings = settings = _inherited(given, self.base) if self.base else settings
        _check_combination(settings)

        tokenizer = Tokenizer.of(settings)
        self.allowed = read_word_list(settings.vocab, tokenizer) if settings.vocab else None
        self.noise_weights = read_weights(settings.noise_file, tokenizer) if settings.noise_file else None
        self.benchmarks = list(map(read_benchmark, settings.eval))
        self.init = vectors_of(load(settings.init)) if settings.init else None
        if self.init and self.init.dim != settings.dim:
            if "dim" in given or self.base:
                raise W2VError(
                    f"{settings.init} has dimension {self.init.dim}, not {settings.dim}; give the same --dim"
                )
            self.settings = dataclasses.replace(settings, dim=self.init.dim)
        self.fingerprints = {
            "--vocab": _fingerprint(self.allowed and sorted(set(self.allowed))),
            "--noise-file": _fingerprint(self.noise_weights and sorted(self.noise_weights.items())),
            "--init": _fingerprint(self.init.words, self.init.matrix) if self.init else "",
            "--update": _fingerprint(self.base.tokens, self.base.inputs) if self.base else "",
        }
        self.resumed = self._checkpoint_to_resume()

    def _check_paths(self, settings: Settings, corpus: Corpus, config: str | None) -> None:
        sides = [config, settings.vocab, settings.noise_file, settings.init, *settings.eval]
        inputs = [path for path in (*corpus.paths, *sides) if path]
        one_stdin(*inputs, settings.update)
        if settings.checkpoint and is_stream(settings.checkpoint):
            raise W2VError(f"--checkpoint must be a file that can be replaced, not {settings.checkpoint}")
        extras = [path for path in (settings.checkpoint, settings.report) if path]
        check_targets([*(path for output in self.outputs for path in output.paths), *extras], inputs)
        if settings.update:  # only a whole model may replace it
            lesser = [path for output in self.outputs if output.format != "model" for path in output.paths]
            check_targets([*lesser, *extras], [settings.update])
        for path in (*extras, *settings.output):
            folders = (os.path.realpath(folder) + os.sep for folder in corpus.folders)
            if not is_stream(path) and os.path.realpath(path).startswith(tuple(folders)):
                log.warning(f"{path} is inside the corpus's folder, so the next run will refuse it as an input")

    def _checkpoint_to_resume(self) -> Model | None:
        path = self.settings.checkpoint
        if not path or not os.path.exists(path):
            return None
        if not self.settings.resume:
            if _is_finished_model(path):
                raise W2VError(f"{path} is a finished model, which --checkpoint would replace; name another file")
            log.warning(f"{path} exists and will be replaced; to carry on from it, stop now and add --resume")
            return None
        model = load_model(path, "--resume")
        if model.checkpoint is None:
            raise W2VError(
                f"{path} is a finished model, not a checkpoint; name another file, or train it further with --update"
            )
        then, now = model.settings.stored(), self.settings.stored()
        differences = [
            f"{flag(name)} was {then[name]} and is now {now[name]}" for name in now if then[name] != now[name]
        ]
        if self.base and self.fingerprints["--update"] == _fingerprint(model.tokens, model.inputs):
            # The run finished, and its output replaced the model that it updated.
            self.fingerprints["--update"] = model.checkpoint.state.inputs.get("--update", "")
        recorded = model.checkpoint.state.inputs
        differences += [f"{name} differs" for name, value in self.fingerprints.items() if recorded.get(name) != value]
        if differences:
            raise self.cannot_resume(", ".join(differences))
        return model

    def cannot_resume(self, difference: str) -> W2VError:
        return W2VError(
            f"cannot resume from {self.settings.checkpoint}: {difference}; repeat the original command, "
            "or name a new --checkpoint to start afresh"
        )


def _is_finished_model(path: str) -> bool:
    try:
        return load_model(path, "--checkpoint").checkpoint is None
    except W2VError:
        return False


def _inherited(given: Mapping[str, Any], base: Model) -> Settings:
    stored = base.settings.stored()
    for name in _FIXED_BY_MODEL:
        if given.get(name, stored[name]) != stored[name]:
            raise W2VError(
                f"{given['update']} has {flag(name)} {stored[name]}, which an update cannot change; drop {flag(name)}"
            )
    return Settings(**{name: value for name, value in stored.items() if name not in _NOT_INHERITED} | dict(given))


def _check_combination(settings: Settings) -> None:
    derived = settings.center or settings.vectors != "input"
    faults = {
        "--resume needs --checkpoint FILE": settings.resume and not settings.checkpoint,
        "--freeze needs --init VECTORS, whose rows it keeps": settings.freeze and not settings.init,
        "--center and --vectors would change the rows that --freeze keeps; drop them": settings.freeze and derived,
        TREE_HAS_NO_OUTPUTS: settings.objective == HIERARCHICAL and settings.vectors != "input",
        "--noise-file replaces --noise; drop one of them": settings.noise_file and settings.noise != "file",
        "the noise is to come from a file; pass --noise-file FILE or another --noise": (
            settings.noise == "file" and not settings.noise_file
        ),
        f"--update cannot extend a {HIERARCHICAL} model, since new counts change its tree; start from its vectors "
        "with --init": settings.update and settings.objective == HIERARCHICAL,
    }
    for message, present in faults.items():
        if present:
            raise W2VError(message)


def _fingerprint(description: object, matrix: np.ndarray | None = None) -> str:
    if description is None:
        return ""
    checksum = zlib.crc32(repr(description).encode())
    return f"{checksum if matrix is None else zlib.crc32(np.ascontiguousarray(matrix).data, checksum):08x}"
