"""Taking the sample of its events that a model of items keeps, and checking that --eval is held out of them."""

import functools

import numpy as np

from w2v_cli.corpus.spool import LINE_END, Spool
from w2v_cli.errors import W2VError
from w2v_cli.kernels.state import CONTEXT_ONLY
from w2v_cli.model.overlap import EventSample, keys_of, name_hashes
from w2v_cli.training.reading import EncodedCorpus
from w2v_cli.training.repeatable.processes import SingleProcess
from w2v_cli.training.request import Request, StartingPoint


def sample_events(
    request: Request, start: StartingPoint, corpus: EncodedCorpus, spool: Spool, processes: SingleProcess
) -> EventSample | None:
    """Return the sample for the run's model, or None for a model of words or nodes."""
    tests = [test for test in request.benchmarks if test.kind == "items"]
    earlier = start.base.event_sample if start.base else None
    if start.resumed:
        sample = start.resumed.event_sample
    elif request.noun == "item" or tests or earlier:
        own = _sample_spool(spool, name_hashes(corpus.vocabulary.words))
        sample = functools.reduce(EventSample.merged, processes.allgather(own))
        if earlier and request.run.start and earlier.was_trained_on(sample.keys, sample.keys):
            raise W2VError(
                f"{request.run.update} has already learnt from events from {request.run.start} on, which would be "
                "counted twice; give a later --from, or to train on them again, choose them with --where instead"
            )
        sample = earlier.updated(sample) if earlier else sample
    else:
        sample = None
    if sample:
        for test in tests:
            test.require_held_out(sample, corpus.vocabulary.words, request.settings.ordered)
    return sample


def _sample_spool(spool: Spool, hashes: np.ndarray) -> EventSample:
    sample = EventSample()
    unfinished: list[np.ndarray] = []  # The parts of a line that goes on in the next block.
    for ids in spool.blocks():
        if LINE_END in ids:
            finished, ids = np.split(ids, [np.flatnonzero(ids == LINE_END)[-1] + 1])
            lines = np.concatenate([*unfinished, finished])
            runs, wholes = keys_of(np.where(lines < 0, lines, lines % CONTEXT_ONLY), hashes)
            sample = sample.with_keys(np.concatenate([runs[lines[lines >= 0] < CONTEXT_ONLY], wholes]))
            unfinished = []
        unfinished.append(ids)
    return sample
