import pytest

from fanetd_sitl.reproduce import finished
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.reproduce.wavegan import _solve_batch as solve_batch

BATCHES = [(5, 110, first) for first in (0, 5, 10)]


def solved(out, batches=BATCHES, stop_at=None):
    """The results, and how many of them were there already."""
    counts = []

    def on_progress(step, done, total):
        counts.append(done)
        if done == stop_at:
            raise KeyboardInterrupt

    return Study("wavegan", False, out, 1, on_progress).map("", solve_batch, batches), counts[0]


def test_interrupted_work_goes_on_where_it_was(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        solved(tmp_path, stop_at=2)
    results, kept = solved(tmp_path)
    assert kept == 2 and solved(tmp_path, BATCHES[::-1]) == (results[::-1], 3)
    next(tmp_path.rglob("*.json")).write_text("[{")
    assert solved(tmp_path)[1] == 2


def test_work_is_done_again_once_a_shipped_model_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(finished, "SHIPPED", tmp_path)
    kept = []
    for weights in (b"old", b"old", b"new"):
        (tmp_path / "wavegan-10.onnx").write_bytes(weights)
        finished._digest.cache_clear()
        kept.append(solved(tmp_path, BATCHES[:1])[1])
    assert kept == [0, 1, 0]
