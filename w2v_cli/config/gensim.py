"""The equivalents of gensim's names, which error messages offer to a user who types one."""

# The keywords of gensim's training.
GENSIM_NAMES = {
    "vector_size": "dim",
    "sg": 'architecture="skipgram" or "cbow"',
    "hs": 'objective="hierarchical-softmax"',
    "alpha": "lr",
    "workers": "threads",
    "ns_exponent": "noise_power",
    "max_final_vocab": "max_vocab",
    "max_vocab_size": "count_memory",
    "shrink_windows": 'window_mode="dynamic" or "fixed"',
    "min_n": 'subwords="3-6"',
    "max_n": 'subwords="3-6"',
    "bucket": "buckets",
    "sentences": "the first argument, corpus",
    "corpus_file": "the first argument, corpus",
}
