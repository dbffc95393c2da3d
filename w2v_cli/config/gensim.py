"""The equivalents of gensim's names, which error messages offer to a user who types one."""

# These are the keywords of gensim's training, with the options that replace them.
GENSIM_NAMES = {
    "vector_size": "dim",
    "size": "dim",
    "sg": 'architecture="skipgram" or "cbow"',
    "hs": 'objective="hierarchical-softmax"',
    "alpha": "lr",
    "start_alpha": "lr",
    "iter": "epochs",
    "workers": "threads",
    "ns_exponent": "noise_power",
    "max_final_vocab": "max_vocab",
    "max_vocab_size": "count_memory",
    "trim_rule": "vocab",
    "shrink_windows": 'window_mode="dynamic" or "fixed"',
    "min_n": 'subwords="3-6"',
    "max_n": 'subwords="3-6"',
    "bucket": "buckets",
    "callbacks": "progress",
    "compute_loss": "report, which always has the losses",
    "sentences": "the first argument, corpus",
    "corpus_file": "the first argument, corpus",
    "corpus_iterable": "the first argument, corpus",
}
# These are the keywords of gensim's queries.
GENSIM_QUERIES = {
    "topn": "n",
    "positive": "the first argument",
    "negative": "minus",
    "restrict_vocab": "restrict in an evaluation, and otherwise first(n)",
    "case_insensitive": "keep_case, which is its opposite",
    "binary": "format in save; load needs none",
}
# These are the attributes and methods of gensim's models.
GENSIM_ATTRIBUTES = {
    "wv": "the object itself",
    "most_similar": "similar",
    "similar_by_vector": "similar",
    "key_to_index": "index",
    "index_to_key": "words",
    "vectors": "matrix",
    "vector_size": "dim",
    "get_vecattr": "counts",
    "get_mean_vector": "embed",
    "predict_output_word": "predict",
    "evaluate_word_analogies": "eval_analogies",
    "evaluate_word_pairs": "eval_similarity",
    "save_word2vec_format": "save",
    "build_vocab": "w2v_cli.train, which builds the vocabulary itself, or update for new words",
    "train": "update",
}
