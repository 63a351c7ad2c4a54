"""Whole runs over the loopback provider, in one wire format, streamed or not."""

from pathlib import Path

from runner.control.launch import Launcher, new_id
from runner.core.ports import Watcher
from runner.journal.store import Journal
from runner.spec.invocation import Invocation
from runner.spec.load import load
from support.provider import FORMATS

WAYS = [(format, streams) for format in FORMATS for streams in (False, True)]


class Viewer(Watcher):
    def __init__(self, streams):
        self.streams = streams
        self.text = ""
        self.activities = []

    def on_text(self, text):
        self.text += text

    def on_activity(self, text):
        self.activities.append(text)


def run_watched(project, spec, viewer):
    project.spec(spec)
    run = new_id()
    with Journal() as journal:
        return Launcher(journal, viewer).start(load(Invocation(Path("spec.yaml")), run), run)


class Wire:
    def __init__(self, project, provider, format, streams):
        self.project, self.provider, self.format = project, provider, format
        self.viewer = Viewer(streams)

    def run(self, spec, *replies, **model):
        self.provider.script(*replies)
        spec = {**spec, "model": self.provider.model(self.format, **model)}
        result = run_watched(self.project, spec, self.viewer)
        assert not self.provider.refusals, self.provider.refusals
        streamed = {bool(request.body.get("stream")) for request in self.provider.requests}
        assert streamed <= {self.viewer.streams}
        return result
