import contextlib

import pytest

import natmal
from natmal.labelling import session as sessions
from natmal.labelling.outputs import Outputs
from natmal.labelling.sheet import LabelSheet
from natmal.labelling.trainer import Trainer


class TrainerAtHand(Trainer):
    """In this process, which saves starting another."""

    async def run(self, method, *arguments):
        return method(self, *arguments)

    def close(self):
        pass


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Opens a session on a file in the test's folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sessions, "TrainerProcess", TrainerAtHand)

    def opened(name="rows.csv", text_column=None):
        source, outputs = natmal.TextSource(name, text_column), Outputs.beside(tmp_path / "model.natmal", name)
        return contextlib.closing(sessions.Session(LabelSheet.read(source, pairs=bool(text_column)), outputs))

    return opened
