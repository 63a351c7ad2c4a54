"""`init`: a first spec, and what to type next."""

import os
import re
import shlex
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from runner.cli.output import json_option, print_json, say
from runner.policy.starting import detection, templates, writing
from runner.spec.problems import Refusal

_MODELS = {
    "ANTHROPIC_API_KEY": "anthropic/claude-sonnet-4-5",
    "OPENAI_API_KEY": "openai/gpt-5",
    "GEMINI_API_KEY": "gemini/gemini-2.5-pro",
}


def _templates(_: click.Context, __: click.Parameter, typed: str) -> list[CompletionItem]:
    known = templates.shipped().items()
    return [CompletionItem(n, help=each.description) for n, each in known if n.startswith(typed)]


@click.command()
@click.argument("template", default=templates.DEFAULT, shell_complete=_templates)
@click.option("--list", "only_list", is_flag=True, help="List the templates, and write nothing.")
@click.option("--name", default="spec", metavar="NAME", help="Write NAME.yaml, not spec.yaml.")
@click.option(
    "--test-command",
    metavar="COMMAND",
    help="The project's test command, if init finds none or the wrong one.",
)
@click.option(
    "-C",
    "root",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="The project's folder, which is made if need be.",
)
@json_option
def init(
    template: str, only_list: bool, name: str, test_command: str | None, root: Path, as_json: bool
) -> None:
    """Write a spec from TEMPLATE (by default fix-tests), fitted to this project."""
    if only_list:
        return _list(as_json)
    chosen = templates.named(template)
    name = name.removesuffix(".yaml")
    if not re.fullmatch(r"\w[\w-]*", name):
        raise Refusal(f"--name {name}: use letters, digits, `-` and `_`, and `-C DIR` for a folder")
    found = _tests(chosen, test_command, root)
    command = found[0].command if found else None
    draft = templates.draft(chosen, name, command)
    written = writing.write(draft, root)
    notes, steps = _notes(chosen, draft, found), _next_steps(draft, root)
    if as_json:
        facts = {"template": template, "spec": str(root / draft.spec), "test_command": command}
        files = [str(root / each) for each in written]
        commands = [line for lines in steps.values() for line in lines]
        return print_json(facts | {"written": files, "notes": notes, "next": commands})
    say(f"Wrote {root / draft.spec} from the template {template}. {chosen.description}")
    if written[1:]:
        say(f"Beside it: {', '.join(written[1:])}")
    say("\n".join(["", *notes]))
    for purpose, lines in steps.items():
        say("\n  ".join([f"\n{purpose}:", *lines]))
    return say(
        "\n--model takes any litellm name, such as openai/gpt-5 with OPENAI_API_KEY, or\n"
        "ollama_chat/MODEL with no key. To keep your choice, add `model: NAME` to the spec.\n"
        "`looprun init --list` shows the other templates."
    )


def _list(as_json: bool) -> None:
    if as_json:
        known = templates.shipped().items()
        print_json([{"name": name, "description": each.description} for name, each in known])
    else:
        say(f"Write one with `looprun init TEMPLATE`:\n{templates.listing()}")


def _tests(template: templates.Template, given: str | None, root: Path) -> list[detection.Tests]:
    if given is None:
        try:
            return detection.found_in(root) if template.runs_tests else []
        except OSError as error:
            raise Refusal(
                f"{error.filename} cannot be read ({error.strerror}): give `--test-command COMMAND`"
            ) from error
    if not template.runs_tests:
        raise Refusal(f"the template {template.folder.name} runs no tests: drop `--test-command`")
    if not given.strip():
        raise Refusal("`--test-command` is empty: give the command that runs your tests")
    return [detection.Tests(given.strip())]


def _notes(
    template: templates.Template, draft: templates.Draft, found: list[detection.Tests]
) -> list[str]:
    if found:
        notes = [f"Its check is `{found[0].command}`.", found[0].lack]
        notes += [f"This project also has `{each.command}`." for each in found[1:]]
        lists = (name for name in draft.if_absent if name.endswith(".md"))
        notes += [f"Put your tasks in {name}, as lines of `- [ ] TASK`." for name in lists]
        return list(filter(None, notes))
    if template.runs_tests:
        return [
            "No tests were found here, so it comes with a sample to work on.",
            f"If you have tests, put their command after `shell:` in {draft.spec}.",
        ]
    return ["It comes with a sample to work on. Try that, then put your own files in its place."]


def _next_steps(draft: templates.Draft, root: Path) -> dict[str, list[str]]:
    steps = {}
    if root.resolve() != Path.cwd():
        steps["Go to its folder"] = [f"cd {shlex.quote(str(root))}"]
    run = f"looprun {draft.spec}"
    if draft.replies:
        steps["Try it with no model and no key, then put the sample back"] = [
            f"{run} --model script/{draft.replies}",
            "looprun restore last --step 0",
        ]
    else:
        steps["See where the checks stand, with no model"] = [f"looprun check {draft.spec}"]
    steps["Run it with a model, and read what it changed"] = [
        *_with_model(run),
        "looprun show last --diff",
    ]
    cases = draft.spec.removesuffix(".yaml") + ".test.yaml"
    if draft.replies:
        steps["Test the spec after you edit it"] = [f"looprun test {cases}"]
    else:
        steps["Keep that run as a test of the spec"] = [f"looprun test --from last -o {cases}"]
    return steps


def _with_model(run: str) -> list[str]:
    if os.environ.get("LOOPRUN_MODEL"):
        return [run]
    if held := next(filter(os.environ.get, _MODELS), None):
        return [f"{run} --model {_MODELS[held]}"]
    key, model = next(iter(_MODELS.items()))
    return [f"export {key}=YOUR_KEY", f"{run} --model {model}"]
