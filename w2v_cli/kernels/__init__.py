"""The compiled inner loops, which are the only code that imports Numba.

`train` holds the Hogwild kernel, and is the place to start reading. `partition` and `blocks` hold the kernels of the
repeatable scheduler. Both end in `update`. `scan`, `hash_table` and `walks` serve the reading of a corpus.
"""
