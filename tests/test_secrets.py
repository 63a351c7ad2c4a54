"""Model keys go to their provider, and nowhere else."""

import json
import os

import pytest

from support.project import call, shell, write
from support.provider import FORMATS, Error, Say

KEY = "sk-made-up-4f9a1c77e20b5d36"
SPEC = {"goal": "Greet", "checks": [{"shell": "grep hello a.txt"}], "budget": {"steps": 1}}
LETTER = {**SPEC, "output": "a.txt"}


@pytest.fixture
def keyed(wire, monkeypatch):
    monkeypatch.setenv(f"{wire.format.upper()}_API_KEY", KEY)
    return wire


def assert_unseen(project, provider, *shown):
    stored = [path.read_bytes() for path in project.home.rglob("*") if path.is_file()]
    reports = [project.cli(command, "last").stdout for command in ("show", "trace")]
    assert stored
    assert not any(KEY[-12:].encode() in data for data in stored)
    sent = [request.text for request in provider.requests]
    assert not any(KEY[-12:] in text for text in (*sent, *reports, *shown))


def test_the_key_goes_to_the_provider(keyed, provider):
    assert keyed.run(LETTER, "hello").passed
    assert provider.requests[0].key == KEY


def test_a_server_of_one_s_own_is_called_without_a_key(wire, provider):
    assert wire.run(LETTER, "hello").passed
    assert provider.requests[0].key is None


def test_the_usual_key_does_not_stand_in_for_a_named_one(keyed, provider):
    assert keyed.run(LETTER, "hello", api_key_env="TEAM_KEY").passed
    assert provider.requests[0].key is None


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("named", [None, "TEAM_KEY"])
def test_a_missing_key_is_named_and_nothing_is_sent(project, provider, monkeypatch, format, named):
    # Should the guard fail, the request still goes no further than this test's server.
    monkeypatch.setenv(f"{format.upper()}_API_BASE", provider.model(format)["api_base"])
    monkeypatch.delenv(f"{format.upper()}_BASE_URL", raising=False)
    model = provider.model(format, api_base=None, api_key_env=named)

    outcome = project.run({**LETTER, "model": model})

    assert (outcome.ending, provider.requests) == ((1, "error", "model"), [])
    assert f"set {named or f'{format.upper()}_API_KEY'}" in outcome["message"]


def test_commands_get_the_environment_less_model_keys(project, provider, monkeypatch):
    for name in ("TEAM_KEY", "GROQ_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("SHOP_API_KEY", "the-tests-need-this")
    provider.script(shell("env > tool.env"), "Done.")
    spec = {
        "goal": "Look around",
        "model": provider.model(api_key_env="TEAM_KEY"),
        "context": [{"shell": "env > context.env"}],
        "checks": [{"shell": "env > check.env"}],
    }

    assert project.run(spec).code == 0
    for name in ("tool.env", "context.env", "check.env"):
        assert "SHOP_API_KEY=the-tests-need-this" in project.read(name)
        assert KEY not in project.read(name)


@pytest.mark.parametrize("padding", [0, 560])
def test_an_error_that_repeats_the_key_is_blanked(keyed, project, provider, padding):
    said = f"{'.' * padding} Incorrect key: {KEY}"

    result = keyed.run(LETTER, Error(500, said, {"Retry-After": 0}), Error(401, said))

    assert result.reason == "model"
    assert KEY[:6] not in result.message
    assert_unseen(project, provider, result.message)


def test_a_reply_that_repeats_the_key_is_blanked_even_as_it_streams(keyed, project, provider):
    told = Say(f"Your key is {KEY}, I see.", [write("a.txt", "hello")])

    assert keyed.run(SPEC, told, f"Bye {KEY}").passed

    expected = "Your key is [redacted], I see.Bye [redacted]"
    assert keyed.viewer.text == (expected if keyed.viewer.streams else "")
    assert_unseen(project, provider)


def test_a_key_in_a_file_reaches_no_maker_judge_or_output(project, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    project.write({"settings.txt": f"key={KEY}\n"})
    looks = [call("read", path="settings.txt"), shell("cat settings.txt"), call("read", path=KEY)]
    provider.script(looks, write("a.txt", "hello"), "Done.", json.dumps({"passed": True}))
    spec = {
        "goal": "Greet",
        "model": provider.model(),
        "context": [{"file": "settings.txt"}],
        "checks": [
            {"shell": "cat settings.txt a.txt"},
            {"judge": "It is tidy.", "files": ["settings.txt"]},
        ],
    }

    outcome = project.run(spec)

    assert outcome.code == 0
    assert all("key=[redacted]" in request.text for request in provider.requests)
    assert_unseen(project, provider, outcome.stdout, outcome.stderr)


def test_a_fallback_s_key_goes_to_it_alone_and_is_as_secret(project, provider, monkeypatch):
    monkeypatch.setenv("SPARE_KEY", KEY)
    project.write({"settings.txt": KEY})
    look = shell("env > tool.env; cat settings.txt")
    provider.script(Error(503, f"Try {KEY}"), [look, write("a.txt", "hello")], "Done.")
    spare = provider.model("anthropic", api_key_env="SPARE_KEY")

    outcome = project.run({**SPEC, "model": provider.model(retries=0, fallbacks=[spare])})

    assert outcome.code == 0
    assert [request.key for request in provider.requests] == [None, KEY, KEY]
    assert "SPARE_KEY" not in project.read("tool.env")
    assert_unseen(project, provider, outcome.stdout, outcome.stderr)


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "TEAM_KEY"])
def test_a_template_cannot_read_a_key(project, provider, monkeypatch, name):
    monkeypatch.setenv(name, KEY)
    model = provider.model(api_key_env="TEAM_KEY")

    outcome = project.run({**LETTER, "model": model, "goal": f"Use {{{{ env.{name} }}}}"})

    assert (outcome.code, provider.requests) == (2, [])
    assert name in outcome.stderr
    assert KEY not in outcome.stderr


def test_a_word_of_a_command_that_comes_from_env_is_stored_as_its_template(project):
    os.environ["DEPLOY_TOKEN"] = token = "made-up-token-0123"
    spec = {
        "goal": "Work",
        "context": [{"shell": ["test", "-n", "{{ env.DEPLOY_TOKEN }}"]}],
        "checks": [{"shell": ["test", "-f", "{{ env.DEPLOY_TOKEN }}"]}],
        "budget": {"steps": 1},
    }

    outcome = project.run(spec, maker=["No."])

    assert outcome["failed_checks"] == {"test -f '{{ env.DEPLOY_TOKEN }}'": 1}
    assert token not in str(project.events()) + outcome.stderr
    project.write({token: ""})
    assert project.cli("check", "spec.yaml").code == 0
