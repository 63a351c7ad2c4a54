"""`recall` by meaning: a hosted embedder on loopback, and the real embedded model."""

import importlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from runner.control.launch import Launcher
from runner.core.events import RunEnded
from runner.core.ports import Watcher
from runner.journal.store import Journal
from runner.spec import load
from runner.spec.invocation import Invocation
from support.project import call, shell, write

SPEC = {"goal": "Work", "checks": [{"shell": "false"}], "budget": {"steps": 1}}
TOPICS = ("dog|puppy", "car|vehicle", "bread|loaf")
FILES = {"pets.txt": "A dog barks.", "garage.txt": "A car rusts."}
MINI = "embedded/Xenova/all-MiniLM-L6-v2"


class Embeddings(BaseHTTPRequestHandler):
    """OpenAI's format. A text's vector says which of the topics it names."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server = self.server
        server.requests.append((body["input"], self.headers["authorization"]))
        data = [
            {"index": at, "embedding": [*(len(re.findall(t, text)) for t in TOPICS), 0.1]}
            for at, text in enumerate(body["input"])
        ]
        usage = {"prompt_tokens": 5 * len(data), "total_tokens": 5 * len(data)}
        status, reply = 200, {"object": "list", "data": data[::-1], "usage": usage}
        if server.faults:
            status, reply = server.faults.pop(0)
        if status is None:
            server.closing.wait()
            return
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("retry-after", "0")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        server.requests, server.faults, server.closing = [], [], threading.Event()
        server.model = {
            "name": "openai/stub-embedder",
            "api_base": f"http://127.0.0.1:{server.server_port}/v1",
            "price": {"input": 2, "output": 0},
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def sent(server):
    return [text for texts, _ in server.requests for text in texts]


def find(query):
    return call("recall", query=query)


def ids(listing):
    return re.findall(r'^id "(.+?)"', listing, re.M)


def run(project, model, *replies, **changes):
    spec = {**SPEC, "memory": {"recall": {"model": model}}, **changes}
    return project.run(spec, maker=[*replies, "Done."])


def test_files_and_results_are_found_by_meaning_and_the_calls_are_charged(project, server):
    project.write(FILES)
    calls = [find("puppy"), find("vehicle"), find("loaf"), call("recall", id="file:pets.txt")]

    outcome = run(project, server.model, shell("echo fresh bread"), calls)

    _, *found, whole = project.tool_results()
    assert [ids(each)[0] for each in found] == ["file:pets.txt", "file:garage.txt", "r1"]
    assert whole == "A dog barks."
    assert outcome["usage"]["usd"] == pytest.approx(len(sent(server)) * 5 * 2 / 1e6)
    roles = [event["role"] for event in project.events("call_started")]
    assert roles.count("embedder") == len(server.requests) == 4
    assert {key for _, key in server.requests} == {None}


def test_an_exact_word_is_found_where_its_meaning_is_not_known(project, server):
    project.write({**FILES, "parts.txt": "The car needs part ZX-900."})

    run(project, server.model, find("ZX-900"))

    assert ids(project.tool_results()[0])[0] == "file:parts.txt"


def test_the_index_follows_the_files_and_embeds_no_text_twice_even_after_a_resume(project, server):
    project.write(FILES)
    change = shell("mv pets.txt kennel.txt; echo The bread rises. > garage.txt")
    replies = [find("puppy"), change, find("puppy"), find("vehicle"), "Done.", find("loaf")]

    run(project, server.model, *replies)
    project.cli("resume", "last", "--set", "budget.steps=2")

    before, _, moved, gone, changed = project.tool_results()
    assert (ids(before)[0], ids(moved)[0]) == ("file:pets.txt", "file:kennel.txt")
    assert "file:pets.txt" not in ids(moved)
    assert "rusts" not in gone
    assert "file:garage.txt" in ids(changed)[:2]
    assert sent(server).count("A dog barks.") == sent(server).count("The bread rises.\n") == 1


def test_what_is_hidden_ignored_or_a_key_is_neither_sent_nor_found(project, server):
    os.environ["EMBED_KEY"] = "made-up-key-123"
    secrets = {
        "answers.txt": "osprey",
        ".env": "osprey",
        "../outside": "osprey",
        "x.bin": b"osprey\0",
    }
    project.write({**secrets, ".gitignore": ".env", "notes": "dog made-up-key-123", "blank": "\n"})
    for name, target in {"a": "answers.txt", "b": ".env", "c": "../outside"}.items():
        os.symlink(target, name)
    model = {**server.model, "api_key_env": "EMBED_KEY"}
    calls = [find("puppy"), call("recall", id="file:answers.txt")]

    run(project, model, calls, workspace={"hide": ["answers.txt"]})

    found, asked = project.tool_results()
    assert sorted(ids(found)) == ["file:.gitignore", "file:notes", "file:spec.yaml"]
    assert asked.startswith("Error: there is nothing")
    assert "dog [redacted]" in sent(server)
    assert not re.search("osprey|made-up-key", str(sent(server)))
    assert {key for _, key in server.requests} == {"Bearer made-up-key-123"}


def test_a_call_that_could_pass_a_cap_is_not_made(project, server):
    project.write(FILES)
    dear = {**server.model, "price": {"input": 10_000, "output": 0}}

    outcome = run(project, dear, find("puppy"), budget={"usd": 1})

    assert (outcome.ending, server.requests) == ((4, "budget", "usd"), [])


def test_the_cap_on_time_ends_a_call_and_its_reservation_stays_charged(project, server):
    importlib.import_module("runner.memory.recall.meaning")  # Not on the run's time.
    server.faults.append((None, None))

    outcome = run(project, server.model, find("puppy"), budget={"time": 4})

    assert outcome.ending == (4, "budget", "time")
    assert outcome["usage"]["usd"] > 0


def test_cancel_ends_the_indexing_and_progress_is_shown_until_then(project, server):
    project.write({f"file{n}": f"text {n}" for n in range(99)})
    project.spec({**SPEC, "memory": {"recall": {"model": server.model}}}, maker=[find("puppy")])
    shown = []

    class Cancelling(Watcher):
        def on_activity(self, text):
            shown.append(text)
            if "32 of" in text:
                server.faults.append((None, None))
                journal.post("live", RunEnded("stopped", "cancelled"))

    journal = Journal()
    result = Launcher(journal, Cancelling()).start(
        load.load(Invocation(Path("spec.yaml")), "live"), "live"
    )

    assert (result.status, result.reason) == ("stopped", "cancelled")
    assert shown[-2:] == [f"indexing for recall: {n} of 100 passages" for n in (0, 32)]


def test_a_passing_error_is_retried_and_a_lasting_one_can_be_resumed(project, server):
    project.write(FILES)
    server.faults += [
        (429, {"error": {"message": "Slow down"}}),
        (200, {"data": [{"embedding": []}]}),
    ]

    failed = run(project, server.model, find("puppy"), find("puppy"))
    resumed = project.cli("resume", "last", "--json")

    assert failed.ending == (1, "error", "model")
    assert "not a vector for each text" in failed["message"]
    assert len(project.events("call_failed")) == 2
    assert resumed.ending == (4, "budget", "steps")
    assert ids(project.tool_results()[-1])[0] == "file:pets.txt"


@pytest.mark.parametrize(
    "reply", ["<html>", {}, {"data": [1]}, {"data": [{"embedding": ["a"], "index": "x"}]}]
)
def test_a_reply_that_holds_no_vectors_is_an_error_of_the_model(project, server, reply):
    server.faults.append((200, reply))

    outcome = run(project, {**server.model, "retries": 0}, find("puppy"))

    assert outcome.ending == (1, "error", "model")


def test_vectors_that_change_in_length_are_an_error_of_the_model(project, server):
    server.faults.append((200, {"data": [{"embedding": [1.0, 2.0]}]}))

    outcome = run(project, server.model, find("puppy"))

    assert outcome.ending == (1, "error", "model")
    assert "vectors of 2 numbers and now of 4" in outcome["message"]


def test_a_folder_with_a_broken_model_is_an_error_of_the_model(project):
    names = [
        "onnx/model.onnx",
        "tokenizer.json",
        "tokenizer_config.json",
        "special_tokens_map.json",
    ]
    project.write({f"../model/{name}": "broken" for name in names})
    project.write({"../model/config.json": '{"hidden_size": 4}'})

    outcome = run(project, "embedded/../model", find("puppy"))

    assert outcome.ending == (1, "error", "model")
    assert "cannot be loaded" in outcome["message"]


def test_an_unknown_price_is_refused_under_the_users_cap_and_otherwise_noticed(project, server):
    del server.model["price"]

    capped = run(project, server.model, find("puppy"), budget={"usd": 1})
    assert (capped.code, server.requests) == (2, [])
    assert "price of openai/stub-embedder is unknown" in capped.stderr

    free = run(project, server.model, find("puppy"))
    assert "leaves out embeddings" in free.stderr
    assert free["usage"]["usd"] is None


def test_a_listed_model_is_charged_at_its_listed_price(project, server):
    model = {"name": "openai/text-embedding-3-small", "api_base": server.model["api_base"]}

    outcome = run(project, model, find("puppy"), budget={"steps": 1, "usd": 1})

    assert outcome.ending == (4, "budget", "steps")
    assert sum(event["charge"].get("usd", 0) for event in project.events("call_finished")) > 0


@pytest.mark.parametrize(
    ("model", "fix"),
    [
        ("openai/text-embedding-3-small", "set OPENAI_API_KEY"),
        ("openai/gpt-4o", "name an embedding model"),
        ("embedded/.", "lacks onnx/model.onnx"),
        ({"name": MINI, "params": {"pooling": "max"}}, "`mean` or `cls`"),
        ({"name": MINI, "fallbacks": [MINI]}, "no fallbacks"),
    ],
)
def test_an_embedder_that_cannot_work_is_refused_before_the_run(project, model, fix):
    outcome = run(project, model)

    assert outcome.code == 2
    assert fix in outcome.stderr


def test_a_missing_extra_is_refused_with_the_command_that_installs_it(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastembed", None)

    outcome = run(project, MINI)

    assert outcome.code == 2
    assert 'pip install ".[recall]"' in outcome.stderr


def test_the_two_native_libraries_load_in_one_process():
    program = "import runner.memory.recall.meaning, fastembed"

    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.real_model
def test_the_embedded_model_finds_passages_that_share_no_word_with_the_query(project):
    project.write(
        {
            "a.md": "Customers get their money back within thirty days of a purchase.",
            "b.md": "The database is copied to tape every night at two.",
            "c.md": "Staff may work from home on Fridays.",
            "../said": "The puppy chewed through a slipper.",
        }
    )
    queries = ["refund policy", "backup schedule", "remote employment", "dog destroying footwear"]
    later = [write("d.md", "Volcanoes spew molten rock."), find("lava eruption")]

    outcome = run(project, MINI, shell("cat ../said"), list(map(find, queries)), later)

    best = [ids(each)[0] for each in project.tool_results() if ids(each)]
    assert best == ["file:a.md", "file:b.md", "file:c.md", "r1", "file:d.md"]
    assert outcome["usage"]["calls"] == 4
