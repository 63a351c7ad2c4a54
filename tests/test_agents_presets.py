"""The presets, with stand-ins that replay what the real programs printed."""

import json
import os

import pytest

from runner.makers.agents.table import PRESETS
from runner.spec import schema
from support.agent_server import KEY, REPLY
from support.project import REPOSITORY
from support.standins import StandIn, only_on_path, values

RECORDINGS = REPOSITORY / "tests/fixtures/agents"
SPEC = {"goal": "Write hello to answer.txt.", "checks": [{"shell": "grep -x hello answer.txt"}]}
NEVER_PASSES = {**SPEC, "checks": [{"shell": "false"}], "brakes": {"no_progress": 9}}
PASSED = (0, "passed", "checks")
SPENT = {
    "claude": (220, 0.000896),
    "codex": (220, None),
    "gemini": (220, None),
    "aider": (110, 0.002),
}
REFUSED_WITH = {"claude": 1, "codex": 1, "gemini": 145, "aider": 0}

_REPLAY = """
from pathlib import Path
flags = dict(arg[2:].split("=", 1) for arg in args if arg.startswith("--") and "=" in arg)
seen = {name: Path(flags[name]).read_text() for name in ("message-file", "load") if name in flags}
seen.update(stdin=stdin or sys.stdin.read(), env=dict(os.environ))
Path("../seen.json").write_text(json.dumps(seen))
for path in Path(folder).glob(recording + ".*"):
    kind, text = path.suffix[1:], path.read_text().replace(*change)
    to = open(flags[kind], "w") if kind in flags else getattr(sys, kind)
    print(text, end="", file=to, flush=True)
if recording.endswith("-ok"):
    Path("answer.txt").write_text("hello\\n")
"""


def replay(project, preset, case="ok", then="", change=("", "")):
    given = f"folder, recording, change = {(str(RECORDINGS), f'{preset}-{case}', change)!r}"
    return StandIn(project, preset, given + _REPLAY + then)


def seen(project):
    return json.loads((project.base / "seen.json").read_text())


def budgets(program):
    return [float(values(call, "--max-budget-usd")[-1]) for call in program.calls()]


def test_the_schema_names_the_presets_that_exist():
    assert schema.named("spec").at(("agent", "preset"))["enum"] == list(PRESETS)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_reply_and_the_spend_are_read_and_the_prompt_is_no_argument(project, preset):
    program = replay(project, preset)
    project.write({"long.txt": "a long text\n" * 12_000 + "Its end."})

    outcome = project.run({**SPEC, "context": [{"file": "long.txt"}]}, "--agent", preset)

    assert (outcome.ending, outcome["changed"]) == (PASSED, ["answer.txt"])
    assert (outcome["usage"]["tokens"], outcome["usage"]["usd"]) == SPENT[preset]
    assert project.events("agent_finished")[0]["reply"].splitlines()[0] == REPLY
    prompt = seen(project)["message-file" if preset == "aider" else "stdin"]
    assert SPEC["goal"] in prompt and "Its end." in prompt
    assert SPEC["goal"] not in str(program.calls()[0]["args"])
    assert ("cannot see its spend" in outcome.stderr) == (SPENT[preset][1] is None)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_refused_key_is_an_error_that_uses_no_step(project, preset):
    os.environ["OPENAI_API_KEY"] = KEY
    replay(project, preset, "refused", then=f"sys.exit({REFUSED_WITH[preset]})")

    refused = project.run({**SPEC, "agent": preset, "budget": {"steps": 1}})
    replay(project, preset)
    resumed = project.cli("resume", "last", "--json")

    assert refused.ending == (1, "error", "agent")
    assert "Bad key" in refused.stderr and "If it is not logged in" in refused.stderr
    assert KEY not in refused.stdout + refused.stderr + project.cli("trace", "last").stdout
    assert (resumed.ending, resumed["steps"]) == (PASSED, 1)


@pytest.mark.parametrize("code", [0, 2])
@pytest.mark.parametrize("preset", PRESETS)
def test_output_in_an_unknown_shape_is_shown_and_not_taken_for_a_reply(project, preset, code):
    noise = b'[1]\n{"type": 5}\n\xff\nunknown option'
    StandIn(project, preset, f"sys.stdout.buffer.write({noise!r}); sys.exit({code})")

    outcome = project.run({**SPEC, "agent": preset})

    assert outcome.ending == (1, "error", "agent")
    assert "unknown option" in outcome.stderr


@pytest.mark.parametrize("preset", PRESETS)
def test_a_missing_program_is_refused_with_how_to_install_it(project, preset):
    only_on_path(project, "git")

    outcome = project.run({**SPEC, "agent": preset})

    assert outcome.code == 2 and "install it with `" in outcome.stderr


@pytest.mark.parametrize(
    ("preset", "own"),
    [
        ("claude", {"ANTHROPIC"}),
        ("codex", {"OPENAI"}),
        ("gemini", {"GEMINI"}),
        ("aider", {"ANTHROPIC", "OPENAI", "GEMINI"}),
    ],
)
def test_each_gets_the_keys_that_it_can_use(project, preset, own):
    providers = ("ANTHROPIC", "OPENAI", "GEMINI")
    os.environ.update({f"{provider}_API_KEY": KEY for provider in providers})
    replay(project, preset)

    project.run({**SPEC, "agent": preset})

    assert {name for name in providers if f"{name}_API_KEY" in seen(project)["env"]} == own


@pytest.mark.parametrize(
    ("preset", "args", "default"),
    [
        ("claude", ["--permission-mode", "plan"], "acceptEdits"),
        ("codex", ["--sandbox=read-only"], "workspace-write"),
        ("codex", ["-s", "read-only"], "workspace-write"),
        ("gemini", ["--approval-mode", "plan"], "auto_edit"),
    ],
)
def test_args_replace_the_default_permissions(project, preset, args, default):
    program = replay(project, preset)

    project.run({**SPEC, "agent": preset})
    project.run({**SPEC, "agent": {"preset": preset, "args": args}})

    usual, own = (call["args"] for call in program.calls())
    assert default in usual and default not in own and set(args) <= set(own)


def test_reported_tokens_count_towards_the_cap(project):
    replay(project, "codex")

    outcome = project.run({**NEVER_PASSES, "agent": "codex", "budget": {"tokens": 400}})

    assert (outcome.ending, outcome["steps"]) == ((4, "budget", "tokens"), 2)


@pytest.mark.parametrize("preset", ["codex", "gemini"])
def test_a_cap_on_usd_is_refused_where_no_cost_is_reported(project, preset):
    program = replay(project, preset)

    outcome = project.run({**SPEC, "agent": preset, "budget": {"usd": 1}})

    assert outcome.code == 2 and "reports no cost" in outcome.stderr
    assert not program.calls()


def test_claude_is_told_what_is_left_and_args_can_only_lower_it(project):
    program = replay(project, "claude")
    agent = {"preset": "claude", "args": ["--max-budget-usd", "0.0015"]}

    outcome = project.run({**NEVER_PASSES, "agent": agent, "budget": {"usd": 0.002}})

    assert outcome.ending == (4, "budget", "usd")
    assert budgets(program) == [0.0015, 0.001104, 0.000208]


def test_claude_leaves_the_judge_enough_and_has_no_budget_without_a_cap(project):
    program = replay(project, "claude")
    judge = {"name": project.script(judge=[{"passed": True}]), "price": {"input": 1, "output": 1}}
    judged = {**SPEC, "checks": [{"judge": "It greets."}], "models": {"judge": judge}}

    assert project.run({**judged, "agent": "claude", "budget": {"usd": 1}}).ending == PASSED
    project.run({**SPEC, "agent": "claude", "budget": {"usd": "unlimited"}})

    capped, free = (values(call, "--max-budget-usd") for call in program.calls())
    assert 0.5 < float(capped[0]) < 1 and not free


def test_when_claude_runs_out_of_budget_its_work_is_still_checked(project):
    work = "Path('answer.txt').write_text('hello'); sys.exit(1)"
    replay(project, "claude", "budget", then=work)

    outcome = project.run({**SPEC, "agent": "claude", "budget": {"usd": 0.0001}})

    assert outcome.ending == PASSED
    assert (outcome["usage"]["tokens"], outcome["usage"]["usd"]) == (110, 0.000448)


def test_a_result_that_was_printed_before_a_hang_counts(project):
    replay(project, "claude", then="import time; time.sleep(600)")
    agent = {"preset": "claude", "timeout": 2}

    outcome = project.run({**SPEC, "agent": agent, "output": "r.md", "checks": [{"match": REPLY}]})

    assert (outcome.ending, outcome["usage"]["usd"]) == (PASSED, SPENT["claude"][1])


def test_steps_that_never_report_cannot_each_spend_the_whole_cap(project):
    StandIn(project, "claude", "import time; time.sleep(600)")
    agent = {"preset": "claude", "timeout": 1}

    outcome = project.run({**SPEC, "agent": agent, "budget": {"usd": 2}})

    assert (outcome.ending, outcome["steps"]) == ((4, "budget", "usd"), 1)
    assert (outcome["usage"]["usd"], outcome["usage"]["estimated"]) == (2, True)
    assert "charged the $2.00" in outcome.stderr


def test_aiders_cost_of_zero_is_unknown(project):
    replay(project, "aider", change=("0.002", "0.0"))

    outcome = project.run({**SPEC, "agent": "aider"})

    assert (outcome["usage"]["tokens"], outcome["usage"]["usd"]) == (110, None)
    assert "reported no cost" in outcome.stderr


def test_aider_is_handed_the_named_files_first_and_nothing_private(project):
    program = replay(project, "aider")
    project.write(
        {
            "a_large.txt": "x" * 100_000,
            "src/z_named.py": "x" * 100_000,
            "src/small one.py": "x",
            "image.bin": b"\0\xff",
            ".gitignore": "ignored.txt",
            **dict.fromkeys((".env", "ignored.txt", "answers/key.txt", "../outside.txt"), "x"),
        }
    )
    (project.root / "link.txt").symlink_to("../outside.txt")
    goal = "Mend z_named.py, which reads .env."

    project.run({**SPEC, "goal": goal, "agent": "aider", "workspace": {"hide": ["answers/"]}})

    handed = ("src/z_named.py", "spec.yaml", "src/small one.py")
    assert seen(project)["load"] == "".join(f'/add "{name}"\n' for name in handed)
    assert "\n.env, .gitignore, a_large.txt, image.bin\n" in seen(project)["message-file"]
    assert "--no-git" in program.calls()[0]["args"]
    assert not list(project.home.rglob("llm"))
