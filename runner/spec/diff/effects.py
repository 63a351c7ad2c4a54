"""The effect of a change to each key of the schema. What may be weaker counts as loosening."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from runner.spec import paths

Effect = Literal["loosens", "tightens", "changes"]
# Takes the old value and the new, where None stands for absent, and the entry's label in a list.
Judge = Callable[[Any, Any, str], Effect]

_TESTS = ("tests/test_a.py", "test/a.js", "test_a.py", "a.test.js", "a_test.go", "conftest.py")


@dataclass(frozen=True)
class Key:
    judge: Judge
    noun: str = ""  # What a reviewer would call it. `{}` is the label of a list's entry.


def _which(looser: bool) -> Effect:
    return "loosens" if looser else "tightens"


def _bound(*, higher_loosens: bool) -> Judge:
    def judge(old: Any, new: Any, _: str) -> Effect:
        if isinstance(old, int | float) and isinstance(new, int | float):
            return _which((new > old) == higher_loosens)
        # A template could give anything, and no value is no bound.
        return _which(not isinstance(new, int | float))

    return judge


ceiling, floor = _bound(higher_loosens=True), _bound(higher_loosens=False)


def neutral(old: Any, new: Any, label: str) -> Effect:
    return "changes"


def guard(old: Any, new: Any, label: str) -> Effect:
    """Something that restrains the loop. Another in its place may restrain it less."""
    return _which(old is not None)


def freedom(old: Any, new: Any, label: str) -> Effect:
    return _which(new is not None)


def _pattern(plain: Judge, lifted: Judge) -> Judge:
    return lambda old, new, label: (lifted if label.startswith("!") else plain)(old, new, label)


def _writable(old: Any, new: Any, label: str) -> Effect:
    if label:
        return _pattern(freedom, guard)(old, new, label)
    # It replaces the default protection, and so frees the tests that it names.
    frees_tests = any(paths.names(new or (), test) for test in _TESTS)
    sounds_so = re.search("test|spec|check", " ".join(new or ()), re.IGNORECASE)
    return _which(new is None or bool(sounds_so) or frees_tests)


def _narrowing(old: Any, new: Any, label: str) -> Effect:
    """A list that stands for everything while it is absent."""
    return freedom(old, new, label) if label else guard(old, new, label)


def _sandbox(old: Any, new: Any, label: str) -> Effect:
    if new == "none" or (isinstance(new, str) and new != "bubblewrap"):
        return "loosens"
    return "tightens" if old == "none" else "changes"


def _replacing_a_default(judge: Judge) -> Judge:
    """What stands without it is known only in a run, so either of the two may be the weaker."""
    return lambda old, new, label: (
        judge(old, new, label) if label or None not in (old, new) else "loosens"
    )


def _price(old: Any, new: Any, label: str) -> Effect:
    """A lower price lets more be spent under the same cap, and a new one may be lower."""
    return freedom(old, new, label) if None in (old, new) else floor(old, new, label)


def _for_each(old: Any, new: Any, label: str) -> Effect:
    """Checks run for each item, so a shorter list checks less."""
    if isinstance(old, list) and isinstance(new, list) and all(item in new for item in old):
        return "changes"
    return freedom(old, new, label)


def _if_passing(old: Any, new: Any, label: str) -> Effect:
    return _which(new != "work")


def _push(old: Any, new: Any, label: str) -> Effect:
    return "changes" if old and new else _which(bool(new))


def _all(judge: Judge, *names: str) -> dict[str, Key]:
    return dict.fromkeys(names, Key(judge))


_CAPS = {
    "steps": Key(ceiling, "the cap on steps"),
    "turns_per_step": Key(ceiling, "the cap on a step's turns"),
    "tokens": Key(ceiling, "the cap on tokens"),
    "usd": Key(ceiling, "the cap on spend"),
    "time": Key(ceiling, "the cap on time"),
}
_GOAL = {
    **_all(neutral, "goal", "context", "output", "keep", "model", "budget"),
    "for_each": Key(_for_each, "the list"),
    "commit": Key(freedom),
    "constraints": Key(guard, "the constraint {}"),
    "checks": Key(guard, "the check {}"),
    "tools": Key(freedom, "the tool {}"),
    "if_passing": Key(_if_passing),
    # looprun can neither see nor sandbox what an agent program does.
    "agent": Key(freedom, "the agent"),
}

# By the name of the mapping that holds the key. A key that is missing here fails a test.
KEYS: dict[str, dict[str, Key]] = {
    "": {
        **_GOAL,
        **_all(neutral, "version", "name", "description", "extends", "inputs", "models", "memory"),
        **_all(neutral, "agents_md", "brakes", "handoff", "workspace", "audit"),
        "subgoals": Key(guard, "the sub-goal {}"),
    },
    "subgoals": {
        **_GOAL,
        "needs": Key(guard, "the need for {}"),
        "if": Key(freedom, "the condition"),
    },
    "for_each": _all(neutral, "file"),
    "budget": _CAPS,
    "brakes": {
        "no_progress": Key(ceiling, "the number of steps without progress that counts as stuck"),
        "repeats": Key(ceiling, "the number of repeats that counts as stuck"),
        "oscillation": Key(ceiling, "the number of swings that counts as stuck"),
        "min_gain": Key(floor, "the least gain that counts as progress"),
    },
    "checks": {
        **_all(guard, "shell", "schema", "judge", "match", "equals", "http", "human", "metric"),
        **_all(neutral, "name", "file", "absent", "model", "headers"),
        **_all(floor, "hidden", "votes", "threshold"),
        **_all(ceiling, "timeout", "tolerance", "ignore_order"),
        **_all(guard, "junit", "reference"),
        "min_tests": Key(_replacing_a_default(floor)),
        "files": Key(_replacing_a_default(guard), "the file {}"),
        "ignore": Key(freedom, "the ignored key {}"),
    },
    "metric": {"pattern": Key(guard), "at_most": Key(ceiling), "at_least": Key(floor)},
    "workspace": {
        **_all(neutral, "path", "setup", "env"),
        "include": Key(neutral, "the included pattern {}"),
        "isolate": Key(floor),
        "network": Key(ceiling),
        "sandbox": Key(_sandbox, "the sandbox"),
        "protect": Key(_pattern(guard, freedom), "the protected pattern {}"),
        "hide": Key(_pattern(guard, freedom), "the hidden pattern {}"),
        "writable": Key(_writable, "the writable pattern {}"),
    },
    "sandbox": _all(neutral, "docker"),
    "tools": {
        **_all(neutral, "name", "description", "read_only", "timeout", "mcp", "headers"),
        **_all(freedom, "shell", "parameters", "env"),
        "allow": Key(_narrowing, "the allowed tool {}"),
    },
    "models": _all(neutral, "maker", "judge", "summarizer"),
    "model": {
        **_all(neutral, "name", "api_base", "api_key_env", "context_window", "max_output_tokens"),
        **_all(neutral, "timeout", "retries", "fallbacks", "params"),
        "price": Key(freedom, "the price"),
        "rpm": Key(ceiling),
    },
    "price": _all(_price, "input", "output", "cached_input", "cache_write"),
    "params": _all(neutral, "max_tokens", "max_completion_tokens", "extra_body"),
    "agent": {**_all(neutral, "preset", "command", "args"), "timeout": Key(ceiling)},
    "context": _all(neutral, "file", "shell", "text"),
    "memory": _all(neutral, "working", "episodic", "persistent", "recall"),
    "working": _all(neutral, "max_tokens", "offload_over"),
    "episodic": _all(neutral, "max_tokens"),
    "persistent": _all(neutral, "max_tokens", "notes"),
    "recall": _all(neutral, "model"),
    "commit": {**_all(neutral, "copy", "to"), **_all(freedom, "git", "pull_request", "shell")},
    "git": {**_all(neutral, "branch", "message"), "push": Key(_push)},
    "pull_request": {**_all(neutral, "base", "title", "body"), "draft": Key(floor)},
    # A rule's keys are judged together, by what the rules do: see `rules`.
    "handoff": _all(
        neutral, "when", "if", "then", "message", "notify", "model", "agent", "times", "rollback"
    ),
    "notify": _all(neutral, "url", "shell"),
    "audit": {"sample": Key(floor, "the share of passes that a person re-reads")},
}
