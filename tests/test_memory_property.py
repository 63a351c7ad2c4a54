"""Whatever the history, the prompt fits its limits, holds the goal, and keeps calls answered."""

import json
import random
from unittest import mock

import pytest

from runner.core.messages import Message, Reply, ToolCall
from runner.models.scripted import ScriptedModel
from runner.text import size

GOAL, RULE = "Chart the coast", "Keep off the rocks"
WINDOW = 32_000


class RandomMaker:
    """Stands in for every model, and holds each of the maker's prompts to the limits."""

    def __init__(self, rng, memory):
        self.rng, self.prompts = rng, 0
        self.bytes = {tier: 4 * memory[tier]["max_tokens"] for tier in memory}

    def __call__(self, attempt):
        if attempt.role == "summarizer":
            said = self.rng.choice(["ok", "", self.text(100), self.text(20_000)])
            return Reply(Message("assistant", said)), None
        self.verify(attempt.request)
        count = self.rng.choice([0, *[1] * 10, 2, 3, 3, 20])
        calls = tuple(self.tool_call() for _ in range(count))
        return Reply(Message("assistant", self.text(self.rng.choice([9, 9, 900])), calls)), None

    def text(self, most):
        return "".join(
            self.rng.choices(["tide ", "é ", "海", "\n"], k=self.rng.randint(1, most) // 3)
        )

    def tool_call(self):
        name, arguments = self.rng.choice(
            [
                *[("read", {"path": f"{self.rng.randrange(12)}.txt"})] * 6,
                ("write", {"path": "out.txt", "content": self.text(self.rng.choice([99, 20_000]))}),
                ("note", {"text": "note " + self.text(900)}),
                ("plan", {"items": [{"text": self.text(300)} for _ in range(5)]}),
                ("delegate", {"task": "Sound the bay"}),
                ("nonsense", {}),
            ]
        )
        return ToolCall("", name, json.dumps(arguments, ensure_ascii=False))

    def verify(self, request):
        self.prompts += 1
        system, opening, *turns = request.messages
        assert GOAL in system.text and RULE in system.text
        listed = system.text.partition("\n- This command exits 0: false\n")[2].splitlines()
        kept = [GOAL, RULE, *(f"{line}\n" for line in listed if line and line[0] != "#")]
        assert sum(map(size, kept)) <= self.bytes["persistent"]
        told = opening.text.partition("# Earlier steps\n")[2].partition("\n\n# The checks")[0]
        assert size(told) <= self.bytes["episodic"]
        summary = opening.text.partition("in this step, summarised\n")[2]
        assert size(summary) + sum(each.size() for each in turns) <= self.bytes["working"]
        assert request.size() // 3 < WINDOW
        unanswered = []
        for message in turns:
            if message.role == "tool":
                assert message.answers == unanswered.pop(0)
            else:
                assert not unanswered
                unanswered = [call.id for call in message.calls]
        assert not unanswered


@pytest.mark.parametrize("seed", range(12))
def test_every_prompt_of_a_random_history_is_whole_and_within_its_limits(project, seed):
    rng = random.Random(seed)
    memory = {
        "working": {"max_tokens": rng.choice([300, 1_000, 4_000, 40_000])},
        "episodic": {"max_tokens": rng.choice([100, 400])},
        "persistent": {"max_tokens": rng.choice([20, 150, 1_000])},
    }
    maker = RandomMaker(rng, memory)
    project.write({f"{n}.txt": maker.text(2 ** (n + 5)) for n in range(12)})
    spec = {
        "goal": GOAL,
        "constraints": [RULE],
        "model": {"name": project.script(maker=[]), "context_window": WINDOW},
        "tools": ["read", "write", "note", "plan", "delegate"],
        "checks": [{"shell": "false"}],
        "memory": memory,
        "budget": {"steps": 6, "turns_per_step": 20, "tokens": "unlimited"},
        "brakes": {"no_progress": "unlimited", "repeats": "unlimited"},
    }

    with mock.patch.object(ScriptedModel, "complete", lambda model, attempt: maker(attempt)):
        outcome = project.run(spec)

    assert outcome.ending == (4, "budget", "steps")
    assert maker.prompts > 20 and project.events("window_compacted")
