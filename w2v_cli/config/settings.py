"""The name, default, range and help text of every option of training, and the defaults of other commands.

The options are the fields of two records. `Settings` shapes a model and is stored in it, and `RunSettings` steers one
run. Flags, config keys and Python keywords all derive from those fields.
"""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from w2v_cli.config.gensim import GENSIM_NAMES
from w2v_cli.config.objectives import OBJECTIVES, Objective
from w2v_cli.config.options import Option, options_of, parse_lengths
from w2v_cli.errors import W2VError

DEFAULT_MODEL = "model.npz"
# Each format has its own default file name, so that one format never overwrites another by default.
DEFAULT_OUTPUTS = {
    "model": DEFAULT_MODEL,
    "text": "vectors.txt",
    "binary": "vectors.bin",
    "glove": "vectors.glove.txt",
    "projector": "vectors.tsv",
    "fasttext": "model.fasttext.bin",
    "csv": "vectors.csv",
    "parquet": "vectors.parquet",
    "npy": "vectors.npy",
}
FORMATS = tuple(DEFAULT_OUTPUTS)
DEFAULT_RESTRICT = 300_000  # An evaluation looks at this many of the most frequent words.
DEFAULT_RECOMMENDATIONS = 20  # An evaluation of items makes this many recommendations for each question.
DEFAULT_FREQUENT = 2000  # A comparison of two models examines this many of the most frequent words.
DEFAULT_MOVED = 20  # It lists this many of those that moved most.
DEFAULT_SPLITS = 5  # An evaluation of labels averages over this many random splits of the nodes.
DEFAULT_TRAIN_SHARE = 0.5  # Each split trains the classifier on this share of the nodes.
THRESHOLDS = {"mikolov": 100.0, "npmi": 0.5}  # The default threshold of each scoring of phrases.
# With --window-mode line, two limits bound the cost of a very long line.
LINE_REACH = 1000  # A context is at most this many tokens from its word.
LINE_CONTEXTS = 64  # A word has at most this many contexts.
DEFAULT_ATTRIBUTE_WEIGHT = 1.0
DEFAULT_RATE = 0.05


@dataclass(frozen=True)
class Settings:
    """The options that shape a model. It stores them, and they cannot change on --resume."""

    objective: str = Option("|".join(OBJECTIVES), "neg", "Objective", fixed=True).field(
        "The loss to train with. neg is word2vec's negative sampling, and nce is noise-contrastive estimation, whose "
        "scores are log probabilities. The full objectives use every word in place of a sample."
    )
    architecture: str = Option("skipgram|cbow", "skipgram", "Context", fixed=True).field(
        "skipgram predicts a word from each word near it, one pair at a time. cbow predicts it from the mean of those "
        "words' vectors."
    )
    dim: int = Option("int", 100, "Options", low=1, high=65_536, fixed=True).field(
        "The number of dimensions of each vector."
    )
    subwords: str = Option("lengths", "off", "Vocabulary", fixed=True).field(
        "Build each word's vector from its character n-grams too, as fastText does, so that unseen words get one. Give "
        "the lengths, such as 3-6."
    )
    buckets: int = Option("int", 2_000_000, "Vocabulary", low=1, high=2**30, fixed=True).field(
        "For --subwords: the number of hash buckets that the n-grams share."
    )
    window: int = Option("int", 5, "Context", low=1, high=10_000).field(
        "The most words on each side of a word that count as its context."
    )
    window_mode: str = Option("dynamic|fixed|line|harmonic|exponential", "dynamic", "Context").field(
        "How the window is used. dynamic draws a width up to --window for each word, as word2vec does. fixed always "
        "uses --window. harmonic draws a width so that a word at distance d has weight 1/d. line uses the whole line "
        "in any order, as for a shopping basket. exponential, for CBOW, weighs the whole line by --context-decay at "
        "each step away."
    )
    partners: float = Option("float", 0.0, "Context", low=0, high=LINE_CONTEXTS).field(
        "Pair each token with only this many others on average, drawn at random from its window, so that long lines do "
        "not supply most of the pairs. 0 pairs it with all of them.  [default: 0]"
    )
    partner_power: float = Option("float", 0.0, "Context", low=-1, high=1).field(
        "Multiply --partners by n to this power, where n is the number of tokens in the window. With -0.5, a basket "
        "four times as large supplies twice as many pairs.  [default: 0]"
    )
    context: str = Option("both|forward", "both", "Context").field(
        "both predicts a word from the words on either side of it. forward predicts it only from those before it, as "
        "for a user's next item."
    )
    context_decay: float = Option("float", 1.0, "Context", low=0.01, high=1).field(
        "For CBOW with --context forward or --window-mode exponential: multiply a word's weight in the context by this "
        "for each step away. 1 weighs them all alike.  [default: 1, or 0.75 for an exponential window]"
    )
    negative: int = Option("int", 5, "Objective", low=1, high=10_000).field(
        "The number of negative samples (noise words) for each real pair."
    )
    noise: str = Option("unigram|log-uniform|uniform|file", "unigram", "Objective").field(
        "The distribution of negative samples: unigram follows the words' counts, log-uniform their ranks, and file "
        "the weights of --noise-file."
    )
    noise_power: float = Option("float", 0.75, "Objective").field(
        "For unigram noise: draw a word in proportion to its count raised to this power. Lower values draw rare words "
        "more often."
    )
    self_noise: float = Option("float", 0.03, "Objective", low=0, high=1).field(
        "For skip-gram with nce: the chance, for each pair, that the input word is also used as a negative sample. "
        "This stops the model from predicting a word as its own context."
    )
    sample: float = Option("float", 1e-4, "Context", low=0, high=1).field(
        "word2vec's threshold t for subsampling frequent words: a word with frequency f keeps a share sqrt(t/f) + t/f "
        "of its occurrences. 0 keeps all.  [default: 1e-4, or from the counts of a small corpus]"
    )
    epochs: int = Option("int", 5, "Options", low=1, high=1_000_000, inherited=False).field(
        "The number of passes over the corpus.  [default: 5, or more for a small corpus]"
    )
    lr: float | None = Option("float", None, "Learning", low=1e-12, inherited=False).field(
        "The learning rate at the start. It falls linearly to nearly 0 by the end.  [default: 0.05, or 0.033 for "
        "text with the default --row-rates]"
    )
    optimizer: str = Option("sgd|adagrad", "sgd", "Learning").field(
        "sgd is plain stochastic gradient descent. adagrad also lowers each vector's learning rate the more that "
        "vector is trained.  [default: sgd, or adagrad with --attributes for items]"
    )
    dropout: float = Option("float", 0.0, "Learning", low=0, high=0.9).field(
        "The share of the context vector's values that are set to zero at each step, to prevent overfitting.  "
        "[default: 0]"
    )
    weight_decay: float = Option("float", 0.0, "Learning", low=0, high=1).field(
        "Each time a word occurs, shrink its vectors by this times the learning rate. That improves word vectors, but "
        "biases probabilities.  [default: 0.03 for a fresh run of neg on text, and otherwise 0]"
    )
    attribute_weight: float | None = Option("float", None, "Vocabulary", low=1e-6, high=1e6).field(
        "Scales the influence of --attributes. For items, 1 makes them weigh as much as the item's own vector. In a "
        "graph, 1 sends 60% of a walk's steps from nodes to attributes, and 2 sends 75%.  [default: 1]"
    )
    row_rates: bool = Option("bool", False, "Learning").field(
        "Give rare words a higher learning rate, and frequent words a lower one.  [default: on with --subwords or "
        "--graph, and for three or more epochs of skip-gram with neg on text]"
    )
    inertia: float = Option("float", 3.0, "Continuing", low=0, high=10**6, inherited=False, for_tuning=False).field(
        "For --update: how much to lower the learning rate of words that the model has already seen often, so that it "
        "does not forget them. 0 trains old and new words alike."
    )
    shuffle: bool = Option("bool", True, "Learning").field(
        "Train on the corpus's chunks in a new random order each epoch."
    )
    vectors: str = Option("input|output|sum", "input", "Learning").field(
        "Training learns an input (word) and an output (context) vector for each word. This picks the one that queries "
        "and exports use, or their sum."
    )
    center: bool = Option("bool", False, "Learning").field(
        "Subtract the mean of all word vectors from each one after training."
    )
    seed: int = Option("int", 1, "Learning", low=0, high=2**63 - 1, inherited=False).field(
        "The seed of the random numbers."
    )
    repeatable: bool = Option("bool", False, "Machines").field(
        "Make the result depend only on the seed, and not on the number or timing of threads. Training takes longer."
    )
    kernel: str | None = Option("float|int8", None, "Machines", inherited=False).field(
        "The arithmetic of training. int8 computes gradients from 8-bit copies of the vectors, which is quicker for "
        "skip-gram with negative sampling or NCE. The model is float32 with either.  [default: int8 where it applies "
        "and is quicker, otherwise float]"
    )
    parts: int | None = Option("int", None, "Machines", low=1, high=128).field(
        "For --repeatable: the number of partitions of the vocabulary. At most this many threads, over all machines, "
        "can work at once.  [default: 16; fewer under 96 words, more over 2 million]"
    )
    min_count: int = Option("int", 5, "Vocabulary", low=1, high=2**63 - 1).field(
        "Ignore words that occur fewer times than this."
    )
    max_vocab: int | None = Option("int", None, "Vocabulary", low=1, high=2**63 - 1).field(
        "Keep only this many of the most frequent words."
    )
    keep_rare: bool | None = Option("bool", None, "Vocabulary").field(
        "Store the tokens that were too rare for the vocabulary, with their counts, so that a later --update can add "
        "to them. Anyone with the model can read them.  [default: only for items, for nodes and with --create]"
    )
    tokenize: str = Option("auto|whitespace|prose|words|chars|jieba", "auto", "Tokens", fixed=True).field(
        "How text is split into tokens. whitespace takes them as typed. prose takes punctuation off words, and keeps "
        "don't, 3.14, C++, hashtags and emoji whole. words keeps only letters and digits. chars is like words, but "
        "makes each Han character or kana a token. jieba is like words, but segments Chinese. auto chooses prose, "
        "jieba or whitespace from the corpus."
    )
    keep_inside: str = Option("marks", "", "Tokens", fixed=True).field(
        "Further punctuation marks to keep between two letters, such as \"'-\" for don't and e-mail with --tokenize "
        "words."
    )
    normalize_text: str = Option("auto|off|nfc|nfkc", "auto", "Tokens", fixed=True).field(
        "Apply Unicode normalisation. nfc joins letters to their accents. nfkc also turns full-width letters and "
        "ligatures into plain ones. auto is nfc for words, and off for the ids of items and nodes."
    )
    lowercase: bool = Option("bool", False, "Tokens", fixed=True).field("Convert the text to lower case.")
    fold_dotted_i: bool = Option("bool", True, "Tokens", fixed=True).field(
        "With --lowercase, turn İ into a plain i. Unicode's own rule gives an i with a second dot."
    )
    phrases: bool = Option("bool", False, "Vocabulary", fixed=True).field(
        "Find names and terms of up to four words, and train each as one word, such as New_York. Queries and updates "
        "then join them too."
    )
    freeze: bool = Option("bool", False, "Continuing", inherited=False).field(
        "Do not train the vectors that come from --init. Only the other words learn."
    )
    walks: int | None = Option("int", None, "Walks", low=1, high=1_000_000).field(
        "The number of random walks that start from each node.  [default: 20]"
    )
    walk_length: int | None = Option("int", None, "Walks", low=2, high=100_000).field(
        "The number of nodes in each walk.  [default: 80]"
    )
    p: float | None = Option("float", None, "Walks", low=1e-9, high=1e9).field(
        "node2vec's return parameter. Above 1, a walk seldom steps straight back; below 1, it often does.  [default: 1]"
    )
    q: float | None = Option("float", None, "Walks", low=1e-9, high=1e9).field(
        "node2vec's in-out parameter. Above 1, walks stay near their start; below 1, they explore.  [default: 1]"
    )
    directed: bool = Option("bool", False, "Walks").field("Walk each edge only from its first node to its second.")

    @property
    def rate(self) -> float:
        """The starting learning rate."""
        return DEFAULT_RATE if self.lr is None else self.lr

    @property
    def ngram_lengths(self) -> tuple[int, int] | None:
        """The shortest and longest character n-grams, or None without --subwords."""
        return parse_lengths(self.subwords)

    @property
    def reach(self) -> int:
        """The furthest that a context can be from its word."""
        return LINE_REACH if self.window_mode == "line" else self.window

    @property
    def ordered(self) -> bool:
        """Whether training heeds the order within a line, as it does unless each line is taken as a basket."""
        return self.window_mode != "line"

    @property
    def suits_items(self) -> bool:
        """Whether these are the settings of a recommender, as the presets for items are."""
        return not self.ordered or self.models_history or (self.window_mode == "harmonic" and self.traits.softmax)

    @property
    def composes_attributes(self) -> bool:
        """Whether attributes have rows of their own. In a graph they only steer the walks."""
        return self.attribute_weight is not None and not self.walks

    @property
    def gathering_option(self) -> str:
        """An option that is set and that needs each batch's vectors to be gathered, if there is one."""
        options = {
            "--attributes": self.composes_attributes,
            "--optimizer adagrad": self.optimizer == "adagrad",
            "--dropout": self.dropout > 0,
            "--context-decay": self.models_history,
        }
        return next((option for option, is_set in options.items() if is_set), "")

    @property
    def models_history(self) -> bool:
        """Whether each item is predicted from the decaying mean of those before it."""
        return self.architecture == "cbow" and self.context == "forward" and self.context_decay < 1

    @property
    def filters_contexts(self) -> bool:
        """Whether each word is predicted from a mean of its line that fades to both sides."""
        return self.window_mode == "exponential"

    @property
    def most_contexts(self) -> int:
        """The largest number of contexts that one token can be paired with."""
        if self.partners:
            return min(math.ceil(self.partners * (2 * self.reach) ** max(self.partner_power, 0)), LINE_CONTEXTS)
        if self.window_mode == "line":
            return LINE_CONTEXTS
        return self.window * (1 if self.context == "forward" else 2)

    @property
    def traits(self) -> Objective:
        """The properties of the objective."""
        return OBJECTIVES[self.objective]

    @property
    def effective_self_noise(self) -> float:
        """The value of --self-noise where it applies, and otherwise 0."""
        applies = self.traits.self_noise and self.architecture == "skipgram" and not self.gathering_option
        return self.self_noise if applies else 0.0

    def stored(self) -> dict[str, Any]:
        """Return the settings as a model file stores them, with the default learning rate filled in."""
        return dataclasses.asdict(self) | {"lr": self.rate}


@dataclass(frozen=True)
class RunSettings:
    """The options that steer one run: where things come from and go, and what it may use."""

    output: tuple[str, ...] = Option("paths", (), "Options", for_tuning=False).field(
        "The file to write; repeat it for several. An .npz holds the whole model. For vectors alone, use .txt, .bin, "
        f".csv, .parquet or .npy.  [default: {DEFAULT_MODEL}]"
    )
    format: str | None = Option("|".join(FORMATS), None, "Options", for_tuning=False).field(
        "The output's format, if its extension does not say so. model is the .npz, text and binary are word2vec's "
        "formats, and projector is TensorBoard's."
    )
    force: bool = Option("bool", False, "Options").field(
        "Replace an output or a checkpoint even if it holds another kind of file, or an unfinished run."
    )
    noise_file: str | None = Option("path", None, "Objective").field(
        "Draw negative samples by the weights in this file of `word weight` lines."
    )
    threads: int | None = Option("int", None, "Options", low=1, high=1024).field(
        "The number of threads to use.  [default: one for each available CPU]"
    )
    mpi: bool = Option("bool", False, "Machines", for_tuning=False).field(
        "Train one model across the processes that mpiexec or srun starts, each of which holds a part of it. This "
        "implies --repeatable."
    )
    vocab: str | None = Option("path", None, "Vocabulary").field("Keep only the words listed in this file.")
    attributes: str | None = Option("path", None, "Vocabulary").field(
        "A file of `item attribute...` rows, or a table with a column for each kind of attribute, such as the brand. "
        "An item's attributes become part of its vector, so even an item with no events gets one. With --graph, walks "
        "pass through the attributes instead, and the defaults become --walks 80, --negative 1, and an --lr of 0.006, "
        "or more with fewer walks."
    )
    plain_text: bool = Option("bool", False, "Corpus").field(
        "Read the corpus as text even if it looks like a table, JSON, markup or an edge list.  [default: on only with "
        "--tokenize whitespace]"
    )
    separator: str | None = Option("delimiter", None, "Layout").field(
        "What separates the items on a line of text, in place of spaces, such as , or tab. With --column, it splits "
        "each cell into items."
    )
    delimiter: str | None = Option("delimiter", None, "Layout").field(
        "What separates the cells of a table, such as , or tab or ::.  [default: detected]"
    )
    header: bool | None = Option("bool", None, "Layout").field(
        "Whether the table has a header row that names its columns.  [default: detected]"
    )
    column: tuple[str, ...] = Option("names", (), "Corpus").field(
        "Read the text, or the lists of items, in this column of a table. Repeat it to join columns."
    )
    item: str | None = Option("name", None, "Corpus").field(
        "Read a table of events, such as purchases, with items in this column. This implies the preset baskets, or "
        "history with --order."
    )
    group: tuple[str, ...] = Option("names", (), "Corpus").field(
        "The column of the user, session or basket. Events that share it form one sequence. Repeat it to group by "
        "several columns."
    )
    order: str | None = Option("name", None, "Corpus").field(
        "Sort each group's events by this column of times or numbers.  [default: the file's order]"
    )
    gap: str | None = Option("duration", None, "Corpus").field(
        "Split a group into sessions wherever the --order column has a pause longer than this, such as 30m."
    )
    where: tuple[str, ...] = Option("conditions", (), "Rows").field(
        "Keep only the table's rows that match, such as 'rating >= 4'. Repeat it to require several."
    )
    time_format: str | None = Option("text", None, "Rows").field(
        "How the table's times are written: a strptime format such as '%d/%m/%y %H:%M', or s, ms, us or ns for "
        "numbers.  [default: detected]"
    )
    graph: bool = Option("bool", False, "Options").field(
        "The input is an edge list of `node node [weight]` rows. Train on random walks over it, with the defaults that "
        "`w2v presets graph` shows."
    )
    source: str | None = Option("name", None, "Edges").field(
        "In a table of edges, the column of each edge's first node."
    )
    target: str | None = Option("name", None, "Edges").field(
        "In a table of edges, the column of each edge's second node."
    )
    weight: str | None = Option("name", None, "Edges").field("In a table of edges, the column of each edge's weight.")
    bipartite: bool | None = Option("bool", None, "Edges").field(
        "The two columns hold different kinds of node, such as users and films. Each id gets its column's name as a "
        "prefix, as in userId:7.  [default: only for KONECT's bipartite files]"
    )
    adjacency: bool = Option("bool", False, "Edges").field(
        "The graph is an adjacency list: each line is a node and its neighbours."
    )
    encoding: str = Option("codec", "utf-8", "Layout").field("The encoding of the input, such as gb18030 or cp1252.")
    encoding_errors: str = Option("strict|replace", "strict", "Layout").field(
        "strict stops at bytes that are not valid in the encoding. replace turns them into U+FFFD and goes on."
    )
    count_memory: str = Option("size", "2G", "Machines").field(
        "The most memory to use for counting words. If there are too many distinct ones, the rarest are dropped and "
        "the counts become approximate."
    )
    temp_dir: str | None = Option("path", None, "Machines").field(
        "The folder for temporary files. The encoded corpus takes 4 bytes a token there.  [default: the system's]"
    )
    checkpoint: str | None = Option("path", None, "Continuing", for_tuning=False).field(
        "Save the state of training to this file at intervals, on Ctrl-C or SIGTERM, and at the end."
    )
    checkpoint_every: str = Option("duration", "10m", "Continuing", for_tuning=False).field(
        "The time between checkpoints."
    )
    resume: bool = Option("bool", False, "Continuing", for_tuning=False).field(
        "Continue from the --checkpoint file if it exists, and otherwise start afresh."
    )
    update: str | None = Option("path", None, "Continuing", for_tuning=False).field(
        "Continue training this model or vector file on the corpus, adding any new words. A model's settings are kept, "
        "except --seed, --inertia and (for text) --epochs and --lr. --output may be this same model."
    )
    create: bool = Option("bool", False, "Continuing", for_tuning=False).field(
        "For a scheduled job: update the --update model in place. If it does not exist yet, create it. If the input "
        "has nothing to train on, leave it as it is."
    )
    start: str | None = Option("time", None, "Continuing", for_tuning=False).field(
        "For --update on a table of events: only those from this value of --order on are new. Earlier ones serve as "
        "context, and are neither predicted nor counted again."
    )
    init: str | None = Option("path", None, "Continuing").field(
        "Start from the word vectors in this file, and from random vectors for any other words. Words that the corpus "
        "lacks are dropped; --update keeps them."
    )
    eval: tuple[str, ...] = Option("paths", (), "Scoring").field(
        "Score the model on this file while it trains. The file may hold analogies, rated word pairs, held-out "
        "baskets, node labels or held-out edges. Repeat it for several."
    )
    eval_kind: str | None = Option("analogies|pairs|items|labels|links", None, "Scoring").field(
        "What the --eval files hold: analogy questions, rated word pairs, held-out baskets or sessions, node labels, "
        "or held-out edges.  [default: detected from each file]"
    )
    score_column: str | None = Option("name", None, "Scoring").field(
        "In a file of rated word pairs, the column of the ratings, by name or by number from 1."
    )
    label_column: str | None = Option("name", None, "Scoring").field(
        "The column of the labels, in a file with several columns."
    )
    keep_case: bool = Option("bool", False, "Scoring").field(
        "Match the words of --eval files exactly, so that Apple is not apple."
    )
    report: str | None = Option("path", None, "Scoring", for_tuning=False).field(
        "Write a JSON report of the run to this file, with its counts, losses, scores and times."
    )
    quiet: bool = Option("bool", False, "Options").field("Print only warnings and errors.")

    @property
    def side_inputs(self) -> list[str]:
        """The files that a run reads and never writes, besides its corpus and its config."""
        return [path for path in (self.vocab, self.noise_file, self.init, self.attributes, *self.eval) if path]

    @property
    def adds_events(self) -> bool:
        """Whether the run updates a model from a table of events, whose counts are worth keeping even with no pair."""
        return bool(self.update) and self.item is not None

    @property
    def reads_table(self) -> bool:
        """Whether the corpus is a table of text or of events."""
        return bool(self.column) or self.item is not None


@dataclass(frozen=True)
class Rules:
    """The options that say how a basket, a session or a user's history becomes a query."""

    last: int | None = Option("int", None, "Scoring", low=1, high=2**31 - 1).field(
        "Use only the last N items of each basket, session or user."
    )
    repeats: bool = Option("bool", False, "Scoring").field(
        "Allow items to be recommended that are already in the basket or history."
    )
    decay: float | None = Option("float", None, "Scoring", low=1e-6, high=1).field(
        "Each item weighs this much as the one after it.  [default: the model's --context-decay; 0.4 for other models "
        "of sequences; otherwise 1]"
    )


MODEL_OPTIONS = options_of(Settings)
RUN_OPTIONS = options_of(RunSettings)
RULE_OPTIONS = options_of(Rules)
OPTIONS = MODEL_OPTIONS | RUN_OPTIONS


def in_sections(*titles: str) -> tuple[str, ...]:
    """Return the names of the options in some sections of the help."""
    return tuple(name for title in titles for name, option in OPTIONS.items() if option.section == title)


WALKING = in_sections("Walks")
# The options that functions other than training may take for their files.
READING = (*in_sections("Layout", "Rows", "Corpus", "Edges"), "score_column", "label_column", "temp_dir", "force")
NOT_FOR_TUNING = tuple(name for name, option in OPTIONS.items() if not option.for_tuning)


def flag(name: str) -> str:
    """Return the command-line spelling of an option's name."""
    return "--from" if name == "start" else "--" + name.replace("_", "-")  # Python reserves the word `from`.


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """Check options by name and value, and return those that were given. None means that an option was not given."""
    result = {}
    for name, value in options.items():
        if name in GENSIM_NAMES:
            raise W2VError(f"{name} is gensim's name; here it is {GENSIM_NAMES[name]}")
        if name not in OPTIONS:
            raise W2VError(f"unknown option {name!r}; the options are {', '.join(OPTIONS)}")
        if value is not None:
            result[name] = OPTIONS[name].checked(flag(name), value)
    return result


def records(options: Mapping[str, Any]) -> tuple[Settings, RunSettings]:
    """Split checked options into the two records, with defaults for the options that are missing."""
    for_model = {name: value for name, value in options.items() if name in MODEL_OPTIONS}
    for_run = {name: value for name, value in options.items() if name in RUN_OPTIONS}
    return Settings(**for_model), RunSettings(**for_run)
