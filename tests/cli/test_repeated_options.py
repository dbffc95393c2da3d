"""An option that takes one value gets a warning when it is given twice."""

from support import rows, w2v


def test_the_last_value_is_used_and_a_word_is_not_an_option(model):
    done = w2v("similar", model, "g0w0", "-n", 5, "-n2")
    assert len(rows(done)) == 2 and "-n takes one value" in done.stderr
    assert "takes one value" not in w2v("similar", model, "-n", 2, "--", "-n", "-n", status=1).stderr


def test_switches_and_options_that_repeat_get_no_warning(corpus):
    done = w2v("vocab", corpus, "--lowercase", "--lowercase", "--min-count=1", "--min-count=2", "--quiet")
    assert done.stderr == "warning: --min-count takes one value and was given 2 times; only 2 is used\n"
    assert "takes one" not in w2v("train", "absent", "-o", "a.npz", "-o", "b.npz", status=2).stderr
