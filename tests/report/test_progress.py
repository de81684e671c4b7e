import io
import sys

import pytest

from survcal.progress import track


@pytest.mark.parametrize("terminal", [True, False])
def test_a_bar_is_drawn_only_on_a_terminal(terminal, monkeypatch):
    class Stream(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", Stream())
    assert list(track(iter("abc"), "Fitting [red]", total=3)) == ["a", "b", "c"]
    shown = sys.stderr.getvalue()
    assert "Fitting [red]" in shown if terminal else shown == ""
