"""What the loop itself costs, beside the loops that a user might pick instead.

    python tests/benchmarks/bench_peers.py PEERS_PYTHON [--rounds N] [--only NAME ...]

PEERS_PYTHON has peers/requirements.txt installed. A server on loopback asks each loop, with no
delay, to read one 2 KB file after another. The loops take turns, so drift falls on all alike.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

TURNS, FILES = 200, 50
PEERS = {
    "http.client": "with_http_client.py",
    "litellm": "with_litellm.py",
    "LangChain": "with_langchain.py",
    "pydantic-ai": "with_pydantic_ai.py",
    "mini-swe-agent": "with_mini_swe_agent.py",
}
FRAMEWORKS = ("LangChain", "pydantic-ai", "mini-swe-agent")
LOOPRUN = [sys.executable, "-m", "runner"]
# The peers get the settings that keep litellm off the network, as looprun does.
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "PYTHONPATH": str(Path(__file__).resolve().parents[2]),
    "OPENAI_API_KEY": "made-up-key",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",
}


class Handler(BaseHTTPRequestHandler):
    """It parses nothing, so that a long prompt costs the server next to no time."""

    protocol_version, wbufsize, disable_nagle_algorithm = "HTTP/1.1", -1, True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.sent += len(body)
        message = self.message(body)
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 20}
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": "stop"}
        reply = {
            "id": f"reply-{len(self.server.turns)}",
            "object": "chat.completion",
            "created": 1,
            "model": "bench",
            "choices": [choice],
            "usage": {**usage, "total_tokens": sum(usage.values())},
        }
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data := json.dumps(reply).encode())))
        self.end_headers()
        self.wfile.write(data)

    def message(self, body):
        if b'"tools"' not in body:
            return {"content": "It has read many of the pages, and goes on. " * 20}
        self.server.turns.append(time.perf_counter())
        turn = len(self.server.turns)
        path, is_over = f"{turn % FILES}.txt", turn > TURNS
        if b'"bash"' in body:
            command = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT" if is_over else f"cat {path}"
            function = {"name": "bash", "arguments": json.dumps({"command": command})}
        elif is_over:
            self.server.done.touch()
            return {"content": "Done."}
        else:
            function = {"name": "read", "arguments": json.dumps({"path": path})}
        call = {"id": f"call_{turn}", "type": "function", "function": function}
        return {"content": None, "tool_calls": [call]}

    def log_message(self, *_):
        pass


def write_spec(root, url):
    """Only the caps are raised. The journal, the snapshots and the memory are as they come."""
    price = {"input": 1, "output": 1}
    spec = {
        "goal": "Read on",
        "model": {
            "name": "openai/bench",
            "api_base": url,
            "context_window": 200_000,
            "price": price,
        },
        "checks": [{"shell": "test -e ../done"}],
        "budget": dict.fromkeys(("turns_per_step", "tokens", "usd"), "unlimited"),
    }
    (root / "spec.yaml").write_text(json.dumps(spec))


def measure(name, peers_python):
    with (
        tempfile.TemporaryDirectory() as base,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as it,
    ):
        it.turns, it.sent, it.done = [], 0, Path(base, "done")
        threading.Thread(target=it.serve_forever, daemon=True).start()
        url, store, root = f"http://127.0.0.1:{it.server_port}/v1", *folders(base, "store", "work")
        for number in range(FILES):
            (root / f"{number}.txt").write_text(f"Page {number:02} has this line, no more. " * 66)
        write_spec(root, url)
        command = [*LOOPRUN, "spec.yaml"]
        if name in PEERS:
            command = [peers_python, Path(__file__).with_name("peers") / PEERS[name], url, store]
        seconds, used = timed(command, root, HOME=base, LOOPRUN_HOME=str(store))
        it.shutdown()
        assert len(it.turns) == TURNS + 1, f"{name} took {len(it.turns)} turns"
        return {
            "whole process, s": seconds,
            # From the second request on, for the first reply sets off imports.
            "a turn, ms": 1e3 * (it.turns[-1] - it.turns[1]) / (TURNS - 1),
            "stored, MB": sum(path.stat().st_size for path in store.rglob("*")) / 1e6,
            "sent, MB": it.sent / 1e6,
            "memory, MB": used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
        }


def folders(base, *names):
    for name in names:
        Path(base, name).mkdir()
        yield Path(base, name)


def timed(command, folder, **variables):
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=ENVIRONMENT | variables, stdout=log, stderr=log
        )
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        log.seek(0)
        assert status == 0, log.read()[-3_000:]
    return seconds, used


def validating():
    with tempfile.TemporaryDirectory() as base:
        write_spec(Path(base), "http://127.0.0.1:1/v1")
        bare = [sys.executable, "-c", "import click, yaml, jinja2, jsonschema"]
        commands = [*LOOPRUN, "validate", "spec.yaml"], bare
        pairs = [[timed(command, base)[0] for command in commands] for _ in range(21)]
    return [statistics.median(times) for times in zip(*pairs, strict=True)]


def report(medians):
    measures = list(medians["looprun"])
    print(f"{'':16}" + "".join(f"{measure:>18}" for measure in measures))
    for name, figures in medians.items():
        print(f"{name:16}" + "".join(f"{figures[measure]:18.2f}" for measure in measures))
    targets = [
        ("whole process, s", "litellm", 1.1),
        ("a turn, ms", "litellm", 1.2),
        *(("a turn, ms", framework, 1) for framework in FRAMEWORKS),
        ("stored, MB", "LangChain", 0.01),
    ]
    for measure, peer, most in targets:
        if peer in medians:
            verdict(
                f"{measure}, against {peer}",
                medians["looprun"][measure],
                medians[peer][measure],
                most,
            )
    verdict("validate, s, against its imports", *validating(), 2)


def verdict(what, own, theirs, most):
    met = "met" if own / theirs <= most else "MISSED"
    print(f"{what}: {own:.2f} / {theirs:.2f} = {own / theirs:.3g}, at most {most}: {met}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("peers_python", type=os.path.abspath)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=PEERS, default=PEERS)
    given = parser.parse_args()
    names = ["looprun", *given.only]
    # One round more than is counted, since the first writes bytecode and fills the disk's cache.
    _, *rounds = (
        {name: measure(name, given.peers_python) for name in names} for _ in range(given.rounds + 1)
    )
    report(
        {
            name: {key: statistics.median(each[name][key] for each in rounds) for key in figures}
            for name, figures in rounds[0].items()
        }
    )


if __name__ == "__main__":
    main()
