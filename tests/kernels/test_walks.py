"""The kernel that makes random walks. The tests of graphs check the walks' distribution."""

import numpy as np
import pytest

from w2v_cli.kernels.walks import Adjacency, Bias, walk


@pytest.mark.parametrize(("cancelled", "expected"), [(0, [1, 2, 1, 2]), (1, [1, 0, 0, 0])])
def test_a_cancelled_call_takes_no_further_step(cancelled, expected):
    one_edge = Adjacency(np.array([0, 0, 1, 2]), np.array([2, 1], np.int32), np.zeros(0), np.zeros(0, np.uint64), False)
    walks = np.array([[1, 0, 0, 0]], np.int32)
    walk(one_edge, Bias(1.0, 1.0, 1.0), 7, 0, walks, 4, np.array([cancelled], np.int64))
    assert walks.tolist() == [expected]
