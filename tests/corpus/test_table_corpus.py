"""Tables as corpora: every format gives the lines of the equivalent text, or a message that names the fault."""

import bz2
import datetime
import decimal
import gzip
import json
import logging
import lzma
import os
import shutil
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import DIM, rows, w2v, write, write_lines

import w2v_cli
from w2v_cli import W2VError
from w2v_cli.config.settings import checked, records
from w2v_cli.corpus import counting
from w2v_cli.corpus.inputs import open_corpus
from w2v_cli.corpus.tables import database, events
from w2v_cli.evaluation.likelihood import score_likelihood
from w2v_cli.model.tokens import Tokenizer

EVENTS = {"item": "i", "group": "g"}
ORDERED = EVENTS | {"order": "t"}
CSV = 'g,i,t\nz,007,10\na,NA,2\nz,"nuts, salted",9\na,whole milk,2\nz,7.0,10\n'
COLUMNS = {"g": list("zazaz"), "i": ["007", "NA", "nuts, salted", "whole milk", "7.0"], "t": [10, 2, 9, 2, 10]}
RECORDS = pa.table(COLUMNS).to_pylist()
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
LINES = [["nuts, salted", "007", "7.0"], ["NA", "whole milk"]]


def corpus_of(source, **options):
    return open_corpus([source] if isinstance(source, str | Path) else source, records(checked(options))[1])


def lines(source, **options):
    return list(corpus_of(source, **options).lines(Tokenizer()))


def refused(source, **options):
    with pytest.raises(W2VError) as caught:
        lines(source, **options)
    return str(caught.value)


def parquet(columns):
    pq.write_table(pa.table(columns), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


def delimited(delimiter, **options):
    return pd.DataFrame(COLUMNS).to_csv(sep=delimiter, **{"index": False} | options)


def timed(*times):
    return write("t.csv", "g,i,t\n" + "".join(f'u,{i},"{time}"\n' for i, time in enumerate(times)))


FORMS = {
    "csv": CSV,
    **{name: delimited(mark) for name, mark in {"tsv": "\t", "semicolons": ";", "bars": "|", "spaces": " "}.items()},
    "all quoted, with an index": delimited(",", quoting=1, index=True),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "mixed endings": CSV.replace("\n", "\r\n", 2).rstrip(),
    "titles and blanks": 'Sales, "all shops\n\n,,\n' + CSV.replace("\n", "\n\n  \n"),
    "padded": CSV.replace("g,i,t", " g , i , t").replace("NA,", " NA , "),
    "joined by cat": CSV.replace("a,NA", "\ufeffg,i,t\na,NA"),
    "gzip": gzip.compress(CSV.encode()),
    "json lines": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "json array": json.dumps(RECORDS, indent=2),
    "json in bzip2": bz2.compress(JSON_LINES.encode()),
    "parquet": parquet(COLUMNS),
    "parquet in xz": lzma.compress(parquet(COLUMNS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_file_gives_the_same_lines(form):
    assert lines(write("table", FORMS[form]), **ORDERED) == LINES


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).astype("category"),
        lambda columns: pd.DataFrame(columns, dtype=object).set_index("g"),
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        pa.record_batch,
        lambda columns: pa.table(columns).to_reader(),
    ],
)
def test_tables_in_memory(make):
    assert lines(make(COLUMNS), **ORDERED) == LINES
    assert "no column 'x'; its columns are" in refused(make(COLUMNS), item="x", group="g")
    assert "item= and group=" in refused(make(COLUMNS))


def test_a_series_still_holds_token_lists():
    assert lines(pd.Series([["a", "b"]])) == lines(pl.Series([["a", "b"]])) == [["a", "b"]]


def test_standard_input_and_other_encodings():
    done = w2v("vocab", "-", "--item=i", "--group=g", "--min-count=1", "--encoding=utf-16", stdin=CSV.encode("utf-16"))
    assert [word for word, _ in rows(done)] == ["007", "nuts, salted", "7.0", "NA", "whole milk"]


def test_a_folder_of_partitions_in_several_formats():
    write("d/g=a%2Fb/part-0", parquet({"i": [7], "t": [10]}))
    write("d/g=a%2Fb/part-1", "t;i\n9;8\n")
    write("d/g=a%2Fb/part-2", "")
    write("d/g=007/part-0", '{"i": 9, "t": 1}')
    write("d/g=__HIVE_DEFAULT_PARTITION__/part-0", "i,t\nlost,1\n")
    write("d/_SUCCESS", "done")
    assert lines("d", **ORDERED) == [["9"], ["8", "7"]]
    assert sorted(lines(shutil.make_archive("d", "zip", "d"), **ORDERED)) == [["8", "7"], ["9"]]


@pytest.mark.parametrize(
    ("values", "ids"),
    [
        (pa.array([7.0, None, float("nan"), 1e15]), ["7", "1000000000000000"]),
        (pa.array([2**64 - 1, None], pa.uint64()), [str(2**64 - 1)]),
        (pa.array([decimal.Decimal(10**30 + 1)], pa.decimal128(38, 2)), [str(10**30 + 1)]),
        (pa.array([b"007", "猫".encode()]), ["007", "猫"]),
        (pa.array(["a\r\nb", "\tc\td\u00a0", " ", "e\0f\u2028g", "\ufeff猫"]), ["a  b", "c d", "e f g", "猫"]),
    ],
)
def test_ids_stay_as_typed(values, ids):
    assert lines(write("t", parquet({"g": [1] * len(values), "i": values})), **EVENTS) == [ids]
    assert lines(write("t", parquet({"c": pa.ListArray.from_arrays([0, len(values)], values)})), column="c") == [ids]


def test_ids_of_mixed_types_stay_as_typed():
    values, ids = [7.0, None, 10**40 + 1, "007", float("nan"), "1.0"], [["7", str(10**40 + 1), "007", "1.0"]]
    assert lines(write("t", "\n".join(json.dumps({"g": 1, "i": value}) for value in values)), **EVENTS) == ids
    assert lines(write("t", json.dumps({"c": values})), column="c") == ids
    assert (
        lines(pd.DataFrame({"g": 1, "i": values}), **EVENTS) == lines(pd.DataFrame({"c": [values]}), column="c") == ids
    )
    frame = pd.DataFrame({"c": [{10, 2}, None], "month": pd.period_range("2024-01", periods=2, freq="M")})
    assert lines(frame, column="c") == [["10", "2"]] and lines(frame, column="month") == [["2024-01"], ["2024-02"]]
    assert lines(write("t", pd.DataFrame({"g": 1, "i": [7, None, 10]}).to_csv()), **EVENTS) == [["7", "10"]]


@pytest.mark.parametrize("number", [2.5, 2.0**60])
def test_fractions_and_rounded_floats_are_no_ids(number):
    for source in (pa.table({"g": [1], "i": [number]}), write("t", json.dumps({"g": 1, "i": number}))):
        assert "store the ids as integers or text" in refused(source, **EVENTS)


def test_rows_with_empty_cells_are_counted(caplog):
    corpus = corpus_of(write("t.csv", "g,i,t\n1,a,1\n,b,2\n1, ,3\n1,c,\n1,d,0\n"), **ORDERED)
    census = counting.count_corpus(corpus, *records({}), None, lambda _: None)
    assert (census.tokens, census.skipped_rows) == (2, 3)
    assert caplog.messages == ["skipped 3 of the 5 rows of t.csv for an empty 'i' or 'g' or 't'"]
    assert "every row has an empty 'i'" in refused(write("t.csv", "g,i\n1,\n"), **EVENTS)
    assert "no rows" in refused(write("t.csv", "g,i\n"), **EVENTS)


@pytest.mark.parametrize(
    "times",
    [
        ("10", "9.5", "-1e3"),
        (2**62 + 2, 2**62 + 1, 2**62),
        ("2024-01-02", "2024-01-01T23:00:00Z", "2024-01-02 01:00:00+05:00"),
        tuple(f"2024-01-01 00:00:00.00000000{n}" for n in (3, 2, 1)),
        ("1/2/2025 8:26", "12/13/2024 1:00 PM", "12/13/2024 9:00 AM"),
        ("01.03.2024", "13.02.2024", "02.02.2024"),
        ("1 Apr 2024", "March 5, 2024", "09-Feb-2024"),
        ("10:00", "9:30:01", "9:30"),
    ],
)
def test_order_is_that_of_numbers_or_times(times):
    assert lines(timed(*times), **ORDERED) == [["2", "1", "0"]]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (("01/01/2024", "01/02/2024"), "t.csv, row 2: '01/02/2024' may have its day, month or year first"),
        (
            ("01-02-03",),
            "row 1: '01-02-03' may have its day, month or year first; give its form with --time-format",
        ),
        (("1", "2", "soon"), "row 3: cannot read 'soon'"),
        (("13/01/2024", "01/13/2024"), "row 2: cannot read '01/13/2024'"),
        (("1,500",), "cannot read '1,500'"),
        (("2024_10", "2025_1"), "cannot read '2024_10'"),
        (("2024-03-31 00:50 GMT", "2024-03-31 02:05 BST"), "row 2: cannot read '2024-03-31 02:05 BST'"),
        ((20240131, 20240201), "from 20240131 to 20240201 in 't' count; pass --time-format"),
        ((202401310930, 202402010930), "pass --time-format"),
        ((0, 1800), "pass --time-format"),
    ],
)
def test_doubtful_orders_are_refused(times, message):
    assert message in refused(timed(*times), **ORDERED, gap="1h")


@pytest.mark.parametrize(("power", "unit"), [*enumerate(["seconds", "milliseconds", "microseconds", "nanoseconds"])])
def test_gaps_in_epoch_numbers(power, unit, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "w2v_cli")
    monkeypatch.setattr(events, "STEP", 2)
    times = [
        (1_700_000_000 + seconds) * 1000**power + extra for seconds, extra in [(0, 0), (1800, 0), (3600, 1), (3601, 1)]
    ]
    assert lines(timed(*times), **ORDERED, gap="30m") == [["0", "1"], ["2", "3"]]
    assert f"as {unit} since 1970" in caplog.text


@pytest.mark.parametrize("kind", [pa.timestamp("ns"), pa.timestamp("ms", "Asia/Tokyo"), pa.date32(), pa.string()])
def test_gaps_in_times(kind):
    times = pa.array([datetime.datetime(2024, 1, day) for day in (4, 1, 2)]).cast(kind)
    path = write("t", parquet({"g": [1, 1, 1], "i": list("abc"), "t": times}))
    assert lines(path, **ORDERED, gap="1d") == [["b", "c"], ["a"]]
    assert "u, row 1: cannot read '10'" in refused([path, write("u", FORMS["parquet"])], **ORDERED)


def test_many_events_keep_their_order_on_many_threads():
    groups, times = np.random.default_rng(0).integers([[5000], [4]], size=(2, 300_000))
    pq.write_table(pa.table({"g": groups, "i": np.arange(len(groups)), "t": times}), "t", row_group_size=20_000)
    expected = {}
    for row, (group, time) in enumerate(zip(groups.tolist(), times.tolist(), strict=True)):
        expected.setdefault(group, []).append((time, row))
    assert lines("t", **ORDERED, threads=4) == [[str(row) for _, row in sorted(line)] for line in expected.values()]


def test_a_table_trains_and_scores_as_its_text_does():
    baskets = np.random.default_rng(0).integers(30, size=(200, 4))
    frame = pd.DataFrame({"g": np.tile(np.arange(200), 4), "i": baskets.T.ravel()})
    options = dict(dim=DIM, sample=0, threads=1, config="baskets")
    text = w2v_cli.train(write_lines("c.txt", baskets), **options)
    for source in (frame, write("t.csv", frame.to_csv())):
        table = w2v_cli.train(source, **EVENTS, **options, checkpoint="state.npz", resume=True, output="m.npz")
        assert table.words == text.words and np.array_equal(table.matrix, text.matrix)
    assert table.report["resumed_at"] == 1
    assert score_likelihood(text._model, corpus_of(frame, **EVENTS), 99) == score_likelihood(
        text._model, corpus_of("c.txt"), 99
    )
    assert "new item" in w2v_cli.train(pd.DataFrame({"c": [["new item", 3]] * 5}), column="c", update="m.npz").words


@pytest.mark.parametrize(
    "content",
    [
        'id,c\n1,"a ""b""\nc"\n2,\n3,"d, e"\n',
        'c\na "b" c\nd, e\n',
        'id\tc\n1\ta "b" c\n3\td, e\n',
        '{"id": 0}\n{"c": "a \\"b\\"\\nc"}\n{"c": null}\n{"c": "d, e"}\n',
        parquet({"c": [None, 'a "b"\r\nc', "d, e"]}),
    ],
    ids=range(5),
)
def test_a_column_of_text(content):
    assert lines(write("t", content), column="c") == [["a", '"b"', "c"], ["d,", "e"]]
    assert lines("t", column="c", separator=",")[1] == ["d", "e"]


def test_a_stray_quote_swallows_no_rows_of_tsv():
    assert lines(write("t", 'g\ti\n1\t"a\n1\tb\n1\t12"\n'), **EVENTS) == [['"a', "b", '12"']]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('Title\ng,i\n1,"a\nb"\n\n2,b,c\n', "t, line 6: '2,b,c' has 3 cells, not 2"),
        ("g,i,x\n" + "1,a,b\n" * 30_000 + "2,b\n", "t, line 30002: '2,b' has 2 cells, not 3"),
        ('g,i\n1,a\n1,"b\n2,c\n', "t, line 3: '1,\"b' has a quote"),
        (b"g,i\n1,caf\xe9\n", "t, line 2: bytes that are not valid"),
        ("Title\ng;item;t\n1;2;3\n", "no column 'i'; its columns are 'g', 'item', 't'"),
        ("g,i,i\n1,2,3\n", "several columns named 'i'"),
        ('{"g": 1, "i": 2}\n\n{"g": 1, "i"\n', "t: row 2 is not a valid JSON object"),
        ('{"g": 1, "i": 2}\n[1]\n', "t: row 2 is not a valid JSON object"),
        ('{"g": 1, "i": 2}\n{"g": 1\n{"g": 1, "i": 2}\n', "t: row 2 is not a valid JSON object"),
        ('g,i\n1,"a \\"b\\" c"\n', "not closed or doubled"),
        ('g,i\n"1","12" pizza"\n', "not closed or doubled"),
        ('g,i\n1,a\n2,"b', "t, line 3"),
        ("g i x\n1 a b\n1 a b\n2  b\n", "t, line 4: '2 b' has 2 cells"),
        ("g\ti\n1\ta\n2\n3\tc\n", "t, line 3: '2' has 1 cells"),
        (parquet({"g": [1], "i": [b"\xff\x01"]}), "store them as hexadecimal text"),
        ('[{"g": 1, "i": 2}, {"g"', "cannot read t (Malformed JSON"),
        ('{"g": 1, "i": [2]}\n', "t: the column 'i' holds lists"),
        ('{"g": 1}\n{"x": 1}\n', "its columns are 'g', 'x'"),
        (parquet({"g": [1], "i": [[2]]}), "t: the column 'i' holds lists"),
        (parquet(COLUMNS)[:-9], "cannot read t ("),
        (gzip.compress(CSV.encode())[:-9], "damaged"),
    ],
    ids=range(21),
)
def test_faults_are_named(content, message):
    assert message in refused(write("t", content), **EVENTS)


def test_a_column_may_not_mix_lists_and_text():
    assert "both lists and text" in refused(write("t", '{"c": ["a"]}\n{"c": "b c"}\n'), column="c")
    assert "both lists and text" in refused([write("t", '{"c": ["a"]}'), write("u", "c\nb c\n")], column="c")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "t is a Parquet table, not text; pass --column NAME"),
        ({"item": "i"}, "--item needs --group"),
        ({"group": "g"}, "--group needs --item"),
        ({"order": "t"}, "--order needs --item"),
        (EVENTS | {"gap": "1h"}, "--gap needs --order"),
        (EVENTS | {"column": "c"}, "--column does not go with"),
        (EVENTS | {"separator": ";"}, "with --delimiter"),
        ({"item": "i", "group": "i"}, "the same column"),
        (EVENTS | {"temp_dir": "absent"}, "cannot work on t in absent"),
    ],
)
def test_bad_options(options, message):
    assert message in refused(write("t", FORMS["parquet"]), **options)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert "pip install 'w2v-cli[tables]'" in refused(write("t", CSV), **EVENTS)


@pytest.mark.parametrize("path", ["a[1]*?'.x", "s3://bucket/t", "~/t", "a\\[1]"])
def test_names_and_paths_stay_text(path):
    item, group = "i'); DROP TABLE events; --", '"$.g/~0*"'
    frame = pd.DataFrame({item: ["a", "b"], group: 1})
    write("a1xy'.x", parquet({item: ["decoy"], group: [2]}))
    os.mkdir("t[e]m'p")
    for content in (frame.to_parquet(), frame.to_csv(), frame.to_json(orient="records", lines=True)):
        write(path, content)
        assert lines(path, item=item, group=group, temp_dir="t[e]m'p") == [["a", "b"]]
    assert not os.listdir("t[e]m'p")


def test_the_database_loads_no_extension_and_spills_in_its_folder():
    with database.scratch("t", ".") as scratch:
        names = "autoinstall_known_extensions", "autoload_known_extensions", "temp_directory"
        install, load, spill = (scratch.row(f"SELECT current_setting('{name}')")[0] for name in names)
    assert not install and not load and spill.startswith(scratch.folder)


def test_an_interrupt_stops_a_query_and_leaves_nothing():
    with pytest.raises(KeyboardInterrupt), database.scratch("t", ".") as scratch:
        threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        scratch.row("SELECT sum(hash(range)) FROM range(1e10::BIGINT)")
    assert not os.listdir()


RATINGS = [(196, 242, 3, 881250949), (186, 302, 4, 891717742), (196, 2, 5, 878887116), (1, 2, 4, 880606923)]


@pytest.mark.parametrize("delimiter", ["\t", "::", " ", "   ", ",", "→"])
def test_columns_by_number_in_a_file_with_no_header(delimiter):
    write("u.data", "% a comment\n" + "".join(delimiter.join(map(str, row)) + "\n" for row in RATINGS))
    options = {"item": 2, "group": 1, "order": 4, "delimiter": delimiter if delimiter == "→" else None}
    assert lines("u.data", **options) == lines("u.data", **options, header=False) == [["2", "242"], ["302"], ["2"]]
    assert lines("u.data", **options, where="3 >= 4") == [["302"], ["2"], ["2"]]


def test_a_header_that_is_a_number_wins_and_a_doubtful_one_is_refused():
    assert lines(write("t", "2,1\na,u\nb,u\n"), item=2, group=1, header=True) == [["a", "b"]]
    assert lines(write("t", "user,item\n7,a\n7,b\n"), item=2, group=1) == [["a", "b"]]
    assert "pass --header or --no-header" in refused(write("t", "ann,tea\nann,jam\n"), item=2, group=1)


def test_several_groups_and_several_columns():
    write("t", "u,d,i,x\n1,1,a,p q\n1,2,b,\n1,1,c,r\n")
    assert lines("t", item="i", group=["u", "d"]) == [["a", "c"], ["b"]]
    assert lines("t", column=["x", "i"]) == [["p", "q", "a"], ["b"], ["r", "c"]]
    assert lines(write("t", "i;x\n1;a,b c\n"), column="x", separator=",", delimiter=";") == [["a", "b c"]]


def test_a_dotted_name_reaches_into_records():
    records_ = [{"u": {"id": 1}, "a.b": "x", "a": {"b": "y"}, "events": [{"aid": 5}, {"aid": 6}]}]
    for source in (
        write("t", json.dumps(records_[0])),
        write("p", pd.DataFrame(records_).to_parquet()),
        pd.DataFrame(records_),
    ):
        assert lines(source, item="a.b", group="u.id") == [["x"]]
        assert lines(source, column="events.aid") == [["5", "6"]]
        assert "every row has an empty 'events.ts'" in refused(source, column="events.ts")


@pytest.mark.parametrize(
    ("where", "items"),
    [
        ("r >= 4", "ab"),
        ("r<10", "bc"),
        ("r != 4.5", "acd"),
        (["r > 1", "kind = 'a b'"], "a"),
        ("kind != x'); DROP TABLE events; --", "abcd"),
        ("day >= 2024-02-01", "cd"),
        ("day < 1 Feb 2024", "ab"),
        ("epoch < 2024-01-02", "a"),
    ],
)
def test_where(where, items):
    rows_ = [
        "a,10,a b,31/01/2024,1704067200000",
        'b,"4,5",c,30/01/2024,1704153600000',
        "c,1,a b,01/02/2024,",
        "d,NA,,02/02/2024,",
    ]
    write("t", "g,i,r,kind,day,epoch\n" + "".join(f"u,{row}\n" for row in rows_))
    assert lines("t", **EVENTS, where=where) == [list(items)]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("t", "a column, one of"),
        ("t > 1 and t < 5", "repeat the option"),
        ("i > 3", "not a number"),
        ("t > soon", "holds numbers"),
        ("t > 99", "none of its 5 rows"),
        ("x = 1", "no column 'x'"),
    ],
)
def test_faulty_conditions(where, message):
    assert message in refused(write("t", CSV), **EVENTS, where=where)


def spelt(form):
    start = datetime.datetime(2021, 3, 28, 11, 50)
    offsets = [(9, 0), (0, 20), (0, 0), (4, 0)]
    return timed(*((start + datetime.timedelta(days, minutes=minutes)).strftime(form) for days, minutes in offsets))


@pytest.mark.parametrize(
    "form",
    [
        "%m/%d/%y %H:%M",
        "%d.%m.%Y %H:%M",
        "%d-%b-%y %I:%M %p",
        "%B %d, %Y, %I:%M %p",
        "%Y-%m-%d %H:%M:%S -0500",
        "%Y-%m-%d %H:%M:%S.%f UTC",
        "%Y-%m-%d %I:%M:%S %p",
        "%Y/%m/%d %H:%M",
        "%m/%d/%Y %I:%M%p",
    ],
)
def test_spellings_of_times(form):
    assert lines(spelt(form), **ORDERED, gap="30m") == [["2", "1"], ["3"], ["0"]]


@pytest.mark.parametrize(
    "form", ["%d.%m.%y %H:%M", "[%d/%b/%Y:%H:%M:%S +0200]", "%a %b %d %H:%M:%S PDT %Y", "%Y年%m月%d日 %H:%M"]
)
def test_other_spellings_need_a_format(form):
    assert "--time-format" in refused(spelt(form), **ORDERED)
    given = form.replace("+0200", "%z")
    assert lines(spelt(form), **ORDERED, gap="30m", time_format=given) == [["2", "1"], ["3"], ["0"]]


def test_zones_and_time_formats():
    assert lines(timed("2024-01-01 09:00 -0500", "2024-01-01 13:00 UTC"), **ORDERED) == [["1", "0"]]
    assert lines(timed("01/02/2024", "02/01/2024"), **ORDERED, time_format="%d/%m/%Y") == [["1", "0"]]
    assert lines(timed(20240131, 20240201, 20240203), **ORDERED, time_format="%Y%m%d", gap="1d") == [["0", "1"], ["2"]]
    assert lines(timed(0, 900, 2000), **ORDERED, time_format="ms", gap="1s") == [["0", "1"], ["2"]]
    assert "row 1: 'x' does not have the form" in refused(timed("x"), **ORDERED, time_format="%Y")
    assert "not a strptime format" in refused(timed("x"), **ORDERED, time_format="%Q")


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_gaps_in_parquet_durations(unit):
    durations = pa.array([datetime.timedelta(minutes=minutes) for minutes in (0, 20, 60)], pa.duration(unit))
    write("t", parquet({"g": [1, 1, 1], "i": list("abc"), "t": durations}))
    assert "pass --time-format" in refused("t", **ORDERED, gap="30m")
    assert lines("t", **ORDERED, gap="30m", time_format=unit) == [["a", "b"], ["c"]]
    assert lines(pd.read_parquet("t"), **ORDERED, gap="30m") == [["a", "b"], ["c"]]


def test_one_id_stays_one_id_and_different_ids_never_merge():
    assert lines([write("a", "g,i\n1,7.0\n"), write("b", "g,i\n1,7.0\n1,8.5\n")], **EVENTS) == [["7.0", "7.0", "8.5"]]
    assert lines(["a", write("b", "g,i\n1,7\n")], **EVENTS) == [["7", "7"]]
