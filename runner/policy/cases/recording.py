"""`test --from RUN`: a recorded run, written down as a case."""

import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from runner.core import events as ev
from runner.core.result import result_of
from runner.journal.redaction import Redactor
from runner.journal.store import Journal
from runner.models.registry import Models
from runner.policy.cases import overlay, running
from runner.policy.cases.dumping import dump
from runner.policy.cases.suite import SUFFIXES
from runner.spec import load
from runner.spec.invocation import Invocation
from runner.spec.model import HttpCheck
from runner.spec.problems import KeyPath, Refusal, dotted
from runner.workspace import environment, tree
from runner.workspace.ignore import IgnoreRules, patterns
from runner.workspace.snapshots import Snapshots, files_in
from runner.workspace.tree import Entry

Data = dict[str, Any]


def case_file(journal: Journal, run: str, folder: Path) -> str:
    """The text of a `*.test.yaml` that is to lie in `folder`."""
    recording = _Recording(journal, run)
    source = recording.state.source
    data = {
        "spec": os.path.relpath(source.path, folder.resolve()),
        "workspace": os.path.relpath(source.workspace, folder.resolve()),
        "cases": [{key: value for key, value in recording.case().items() if value}],
    }
    text = dump(data)
    return Redactor(environment.model_keys(recording.spec)).text(text)


class _Recording:
    def __init__(self, journal: Journal, run: str) -> None:
        self.state = state = journal.state(run)
        if state.status in ("queued", "running", "interrupted") or state.reason == "cancelled":
            raise Refusal(f"run {run} did not come to an end of its own: choose one that did")
        if not state.files.start or not os.path.isdir(state.source.workspace):
            raise Refusal(f"run {run} has no workspace to make a case from: choose another")
        self.records = list(journal.records(run))
        self.blobs = journal.blobs(run)
        self.snapshots = Snapshots(state.files.start, self.blobs)
        self.spec = running.with_placeholders(lambda: load.rebuild(state.source, run))
        # Where the run ended on its spend, the case has to spend as much.
        self.counts_spend = bool(state.cap and state.cap.name in ("tokens", "usd"))

    def case(self) -> Data:
        result = result_of(self.state)
        named = ("status", "reason", "steps", "subgoals", "changed", "tampered")
        return {
            "name": f"as run {result.run} went",
            "inputs": result.inputs,
            "set": self._settings(),
            "prices": self._prices(),
            "files": self._first_files(),
            "replies": self._replies(),
            "answers": list(self._answers()),
            "expect": {key: getattr(result, key) for key in named},
        }

    def _settings(self) -> Data:
        """What `--set`, `--model` and later edits have made different from the spec's file."""
        source = self.state.source
        written = load.origins(Invocation(Path(source.path)))
        values = {key: value for key, (value, _) in written.items()}
        found = dict(_differing(source.document, values, ()))
        # Which model it was matters only to its price, and `prices` gives that.
        if not self.counts_spend:
            found = {k: v for k, v in found.items() if k not in ("model", "models.maker")}
        if "agent" in source.document:
            found = {k: v for k, v in found.items() if k.partition(".")[0] != "agent"}
        return found

    def _prices(self) -> Data:
        used = [*self.spec.working_models(), *self.spec.judges()] if self.counts_spend else []
        hosted = (model for model in used if model.engine == "hosted" and not model.price)
        tiers = {model.name: Models()[model].profile.tariff.tiers for model in hosted}
        return {name: msgspec.to_builtins(found[0][1]) for name, found in tiers.items() if found}

    def _first_files(self) -> Data:
        """All that the run changed, and all that has changed since, as it was at the start."""
        files, source, first = self.state.files, self.state.source, self.snapshots.first
        root, include = Path(source.workspace), self.spec.workspace.include
        present: Iterable[str] = IgnoreRules.thaw(self.blobs.get(files.ignore)).files(root)
        present = map(str, patterns(list(include)).match_files(present)) if include else present
        touched = {*files.changed, *files.adopted}
        specs = {source.path, *source.extended}
        found = {}
        with self.blobs.batch():
            for path in sorted({*first, *present, *touched}):
                if path.endswith(SUFFIXES) or str(root / path) in specs:
                    continue
                then, now = first.get(path), tree.read_within(root, path, self.blobs)
                if path in touched or (then != now and any(map(tree.has_content, (then, now)))):
                    found[path] = self._file(then)
        return found

    def _file(self, entry: Entry | None) -> Any:
        if not entry or not tree.has_content(entry):
            return None
        return overlay.written_down(self.blobs.get(entry.digest), entry.mode)

    def _replies(self) -> Data:
        replies: dict[str, list[Any]] = {"maker": [], "judge": [], "summarizer": [], "http": []}
        services = {check.name for check in self.spec.checks() if isinstance(check, HttpCheck)}
        roles: dict[int, str] = {}
        subjects: dict[tuple[str | None, str], str] = {}
        for record in self.records:
            match event := record.event:
                case ev.CallStarted(call, role):
                    roles[call] = role
                case ev.CallFinished(call) if roles[call] in replies:
                    replies[roles[call]].append(self._reply(event))
                case ev.AgentFinished(reply=reply) if record.step:
                    replies["maker"] += [*self._agents_work(record.step), reply]
                case ev.Checked(verdict) if verdict.check in services and verdict.subject:
                    key = record.subgoal, verdict.check
                    if record.step or subjects.get(key) != verdict.subject:
                        said = {"score": verdict.score, "reason": verdict.explanation()}
                        replies["http"].append({"passed": verdict.passed, **said})
                    subjects[key] = verdict.subject
        # A case's prompts can need more summaries than the run's did, and it writes its own.
        del replies["summarizer"]
        return {role: given for role, given in replies.items() if given}

    def _reply(self, event: ev.CallFinished) -> Any:
        message, usage = event.reply.message, msgspec.to_builtins(event.usage)
        usage.pop("estimated", None)
        calls = [{"tool": c.name, "args": c.parsed() or c.arguments} for c in message.calls]
        details = {"cut_off": event.reply.cut_off, "usage": self.counts_spend and usage}
        details = {key: value for key, value in details.items() if value}
        if not details and not (calls and message.text):
            return calls[0] if len(calls) == 1 else calls or message.text
        return {"text": message.text, "calls": calls, **details}

    def _agents_work(self, step: int) -> list[Any]:
        """An agent's tool calls are not seen, so one turn makes the changes that its step left."""
        sets = self.snapshots.changes_over(self.state.files.stretches.get(step, []))
        left = {path: new for changes in sets for path, (_, new) in files_in(changes).items()}
        calls = [_call_that_leaves(path, self._file(new)) for path, new in left.items()]
        return [calls] if calls else []

    def _answers(self) -> Iterator[Data]:
        reason, edited, snapshot = "", set[str](), self.state.files.start
        for record in self.records:
            match record.event:
                case ev.HandedOff(reason=reason):
                    pass
                case ev.FilesChanged(by="user", snapshot=snapshot, paths=paths):
                    edited.update(paths)
                case ev.Answered(_, answer, text):
                    now = self.snapshots[snapshot]
                    files = {path: self._file(now[path]) for path in sorted(edited)}
                    yield {"when": reason, answer: text, **({"files": files} if files else {})}
                    edited.clear()


def _differing(value: Any, written: Data, at: KeyPath) -> Iterator[tuple[str, Any]]:
    key = dotted(at)
    if key in written:
        if written[key] != value:
            yield key, value
    elif at and not any(each.startswith(f"{key}.") for each in written):
        if value not in ({}, []) and at != ("models",):
            yield key, value
        elif at == ("models",):
            yield from ((f"models.{role}", model) for role, model in value.items())
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _differing(inner, written, (*at, name))
    else:
        items = [each.split(".")[len(at)] for each in written if each.startswith(f"{key}.")]
        if not isinstance(value, list) or set(items) != set(map(str, range(len(value)))):
            yield key, value
        else:
            for index, inner in enumerate(value):
                yield from _differing(inner, written, (*at, index))


def _call_that_leaves(path: str, file: Any) -> Data:
    if isinstance(file, str):
        return {"tool": "write", "args": {"path": path, "content": file}}
    name = shlex.quote(f"./{path}")
    steps = [f"rm -f {name}", *([f'mkdir -p "$(dirname {name})"'] if file else [])]
    if file and "link" in file:
        steps.append(f"ln -s -- {shlex.quote(file['link'])} {name}")
    elif file:
        content = shlex.quote(file.get("base64") or file["text"])
        steps.append(f"printf %s {content}{' | base64 -d' * ('base64' in file)} > {name}")
        steps += [f"chmod +x {name}"] if file.get("executable") else []
    return {"tool": "shell", "args": {"command": " && ".join(steps)}}
