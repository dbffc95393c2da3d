"""Filling in the settings that can be chosen only once the corpus has been counted."""

import dataclasses

from w2v_cli.training.kernel_choice import choose_kernel
from w2v_cli.training.reading import EncodedCorpus
from w2v_cli.training.repeatable.parts import choose_parts
from w2v_cli.training.repeatable.processes import SingleProcess
from w2v_cli.training.request import Request


def settle(request: Request, corpus: EncodedCorpus, processes: SingleProcess) -> Request:
    """Return the request with every setting decided."""
    settings = request.settings
    if settings.tokenize == "auto":
        settings = dataclasses.replace(settings, tokenize=corpus.tokenizer.mode)
    if settings.normalize_text == "auto":
        settings = dataclasses.replace(settings, normalize_text=corpus.tokenizer.form)
    words = len(corpus.vocabulary)
    parts = choose_parts(settings, words)
    processes.check_parts(parts, words // 2 if settings.traits.softmax else words)
    kept = corpus.counts * corpus.vocabulary.keep_probabilities(settings.sample)
    settings = dataclasses.replace(settings, kernel=choose_kernel(settings, kept), parts=parts)
    return dataclasses.replace(request, settings=settings)
