"""What a spec needs and what this machine has, by the checks that a run makes at its start.

A run stops at the first thing that it lacks. Here each check is given a spec that is narrowed to
one thing, so that all of them are found at once.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from runner import extras
from runner.checks import programs
from runner.commit.deliver import survey
from runner.control import trial
from runner.control.launch import survey_workspace
from runner.control.sketch import RUN, UNKNOWN, Sketch
from runner.journal.redaction import Redactor
from runner.journal.store import Journal, default_home
from runner.makers import agents
from runner.makers.agents import admission as agent_admission
from runner.makers.agents.table import PRESETS, program_of
from runner.memory import recall
from runner.models.admission import admit
from runner.models.fallbacks import with_fallbacks
from runner.models.protocol import ModelError
from runner.models.registry import Models
from runner.spec import keys
from runner.spec.model import (
    Command,
    Commit,
    GitCommit,
    Maker,
    McpServer,
    ModelSpec,
    PullRequest,
    ShellCheck,
    ShellCommit,
    Spec,
)
from runner.spec.problems import Failure, Refusal
from runner.tools import table
from runner.workspace import environment, sandbox

Status = Literal["ok", "missing", "unknown"]

_USUAL_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY")
_PROGRAMS = {
    "git": "`git` and `pull_request` commits need it: install it, as with `apt install git`",
    "gh": "`pull_request` needs GitHub's `gh`: install it, and run `gh auth login`",
}
_DEPENDS = "it depends on an input or a variable that has no value yet"


class Finding(Struct, frozen=True):
    kind: str
    name: str
    status: Status
    detail: str = ""  # What is wrong and how to mend it, or what else is worth knowing.


def of_machine() -> list[Finding]:
    present = filter(keys.is_model_key, os.environ)
    found = [_variable("key", name) for name in dict.fromkeys([*_USUAL_KEYS, *sorted(present)])]
    for extra in extras.EXTRAS:
        found.append(_has("extra", extra, extras.is_installed(extra), extras.how_to_install(extra)))
    found += [_has("program", name, shutil.which(name), fix) for name, fix in _PROGRAMS.items()]
    found += [_has("agent", name, shutil.which(name), it.install) for name, it in PRESETS.items()]
    trouble = sandbox.trouble("bubblewrap")
    found.append(_has("sandbox", "bubblewrap", not trouble, trouble or ""))
    # Asking the engine may start it, or reach another machine, so only a spec's need does that.
    if shutil.which("docker"):
        found.append(
            Finding("sandbox", "docker", "ok", "it is installed; its engine was not asked")
        )
    else:
        found.append(Finding("sandbox", "docker", "missing", sandbox.trouble("docker") or ""))
    return [*found, _state()]


def of_spec(sketch: Sketch) -> list[Finding]:
    spec = sketch.spec
    found = [
        *_models(spec),
        *_agents(spec),
        *_programs(spec),
        *_tools(spec),
        *_commits(spec),
        *(_variable("variable", name) for name in sketch.variables),
        *_workspace(spec),
        _state(),
    ]
    redact = Redactor(environment.model_keys(spec)).text
    shown = (replace(each, name=redact(each.name), detail=redact(each.detail)) for each in found)
    return list(dict.fromkeys(shown))


def _has(kind: str, name: str, is_there: object, fix: str) -> Finding:
    return Finding(kind, name, "ok") if is_there else Finding(kind, name, "missing", fix)


def _tried(kind: str, name: str, check: Callable[[], list[str] | None]) -> Finding:
    """`check` raises what would stop a run, and returns what a run would only remark on."""
    try:
        return Finding(kind, name, "ok", " ".join(check() or ()))
    except (Refusal, Failure, ModelError) as error:
        return Finding(kind, name, "missing", str(error))


def _variable(kind: str, name: str) -> Finding:
    is_set = os.environ.get(name, "").strip() if kind == "key" else name in os.environ
    return _has(kind, name, is_set, f"set it, as with `export {name}=...`")


def _only(spec: Spec, maker: Maker) -> Spec:
    subgoals = {
        name: replace(subgoal, maker=maker, summarizer=None, checks=())
        for name, subgoal in spec.subgoals.items()
        if isinstance(maker, ModelSpec) or maker == subgoal.maker or maker in _stronger(spec)
    }
    return replace(spec, subgoals=subgoals, handoff=())


def _stronger(spec: Spec) -> list[Maker | None]:
    return [rule.maker for rule in spec.handoff]


def _models(spec: Spec) -> Iterator[Finding]:
    models = Models()
    for model in with_fallbacks([*spec.working_models(), *spec.judges()]):
        if model.name == UNKNOWN:
            yield Finding("model", "a model", "unknown", _DEPENDS)
            continue
        yield (opened := _tried("model", model.name, partial(_open, models, model)))
        if opened.status == "ok" and not model.name.startswith(("script/", "embedded/")):
            yield _key(model)
            alone = _only(spec, replace(model, fallbacks=()))
            yield _tried("price", model.name, partial(_price, alone, models))
    if (embedder := spec.memory.embedder) and embedder.name == UNKNOWN:
        yield Finding("model", "the embedder", "unknown", _DEPENDS)
    elif embedder:
        yield _tried("model", embedder.name, partial(recall.admit, spec))


def _open(models: Models, model: ModelSpec) -> None:
    models[model]


def _price(spec: Spec, models: Models) -> list[str]:
    return admit(spec, RUN, models)[1]


def _key(model: ModelSpec) -> Finding:
    from runner.models import hosted  # litellm takes seconds to import.

    if UNKNOWN in (model.api_key_env, model.api_base):
        return Finding("key", model.name, "unknown", _DEPENDS)
    engine = hosted.HostedModel(model)
    try:
        given = engine.credentials()
    except ModelError as error:
        return Finding("key", model.name, "missing", str(error))
    if given.get("api_key", "none") != "none":
        return Finding("key", model.name, "ok", f"{engine.key_variable} is set")
    if model.api_base or engine.provider.startswith("ollama"):
        return Finding("key", model.name, "ok", "it is called without one")
    report = hosted.litellm.validate_environment(model.name)  # type: ignore[attr-defined]
    if report["keys_in_environment"] or "api_key" in model.params:
        return Finding("key", model.name, "ok")
    if wanted := [name for name in report["missing_keys"] if name.endswith("_API_KEY")]:
        return Finding("key", model.name, "missing", f"it needs a key: set {' or '.join(wanted)}")
    # A cloud also finds credentials in files and roles, which only a call would show.
    unset = ", ".join(report["missing_keys"]) or engine.key_variable
    detail = f"not set: {unset}. Only a call would show whether it has other credentials"
    return Finding("key", model.name, "unknown", detail)


def _agents(spec: Spec) -> Iterator[Finding]:
    for agent in dict.fromkeys(spec.agents()):
        if agent.name == f"agent/{UNKNOWN}":
            yield Finding("agent", "an agent", "unknown", _DEPENDS)
            continue
        if name := agent_admission.program_name(agent):
            fix = program_of(agent).install
            yield _program(spec, name, fix, kind="agent", by_setup=True)
        # It has been looked for, and with a `setup` admission goes straight on to the caps.
        installed = replace(_only(spec, agent), workspace=replace(spec.workspace, setup="true"))
        yield _tried("price", agent.name, partial(agents.admit, installed))


def _programs(spec: Spec) -> Iterator[Finding]:
    for command, confined, after_setup in _commands(spec):
        if not (name := programs.installed_program(command)):
            continue
        if confined and spec.workspace.sandbox == "docker":
            detail = f"it must be in the image {spec.workspace.image}, which was not started"
            yield Finding("program", name, "unknown", detail)
        else:
            yield _program(spec, name, programs.advice(name), by_setup=after_setup)


def _commands(spec: Spec) -> Iterator[tuple[Command, bool, bool]]:
    """Each command, whether it runs in the sandbox, and whether it runs after `setup`."""
    if spec.workspace.setup:
        yield spec.workspace.setup, False, False
    confined = [check.command for check in spec.checks() if isinstance(check, ShellCheck)]
    free = [commit.command for commit in spec.commits() if isinstance(commit, ShellCommit)]
    free += [rule.notify.shell for rule in spec.handoff if rule.notify and rule.notify.shell]
    for subgoal in spec.subgoals.values():
        confined += [entry.shell for entry in subgoal.context if entry.shell]
        confined += [tool.command for tool in subgoal.declared_tools if tool.command]
    yield from ((command, True, True) for command in confined)
    yield from ((command, False, True) for command in free)


def _program(
    spec: Spec, name: str, fix: str, *, kind: str = "program", by_setup: bool = False
) -> Finding:
    if name == UNKNOWN or spec.workspace.env.get("PATH") == UNKNOWN:
        return Finding(kind, "a program" if name == UNKNOWN else name, "unknown", _DEPENDS)
    as_it_is = replace(spec, workspace=replace(spec.workspace, setup=None))
    is_found = agent_admission.is_found(as_it_is, name)
    if not is_found and by_setup and spec.workspace.setup:
        return Finding(kind, name, "unknown", "it was not found, and `setup` may install it")
    return _has(kind, name, is_found, fix)


def _tools(spec: Spec) -> Iterator[Finding]:
    declared = (tool for subgoal in spec.subgoals.values() for tool in subgoal.declared_tools)
    if any(isinstance(tool, McpServer) for tool in declared):
        yield _tried("extra", "mcp", partial(table.admit, spec))


def _commits(spec: Spec) -> Iterator[Finding]:
    commits = [each for each in spec.commits() if isinstance(each, GitCommit | PullRequest)]
    if not commits:
        return
    needed = ["git", *(["gh"] if any(isinstance(each, PullRequest) for each in commits) else [])]
    found = [_program(spec, name, _PROGRAMS[name]) for name in needed]
    yield from found
    if found[0].status != "ok":
        return
    # For the repository, a pull request is a push, and that can be looked into without `gh`.
    pushes = [each for each in commits if isinstance(each, GitCommit) and each.remote != UNKNOWN]
    if len(needed) > 1 and not any(each.remote for each in pushes):
        pushes.append(GitCommit(branch=None, message="", remote="origin"))
    yield _tried("repository", str(spec.workspace.path), partial(_survey, spec, tuple(pushes)))


def _survey(spec: Spec, commits: tuple[Commit, ...]) -> None:
    bare = {
        name: replace(subgoal, checks=(), commit=(), unbound=False)
        for name, subgoal in spec.subgoals.items()
    }
    in_place = replace(spec.workspace, isolate=False, sandbox="none")
    alone = replace(spec, declared=bare, subgoals=bare, commit=commits, workspace=in_place)
    try:
        with trial.scratch_run(alone, RUN, with_makers=False) as runtime:
            survey(runtime)
    except Failure as error:
        # Its last line is about resuming a run, and there is none.
        raise Failure(str(error).rpartition("\n")[0] or str(error)) from error


def _workspace(spec: Spec) -> Iterator[Finding]:
    settings = spec.workspace
    yield _tried("workspace", str(settings.path), partial(_is_modest, spec))
    if settings.image == UNKNOWN:
        trouble = sandbox.trouble("docker")
        yield Finding("sandbox", "docker", "missing" if trouble else "unknown", trouble or _DEPENDS)
    elif settings.sandbox != "none":
        yield _tried("sandbox", settings.sandbox, partial(sandbox.require, settings))


def _is_modest(spec: Spec) -> None:
    survey_workspace(spec, default_home())


def _state() -> Finding:
    return _tried("state", str(default_home()), _write_state)


def _write_state() -> None:
    with Journal() as journal:
        try:
            tempfile.TemporaryFile(dir=journal.home).close()
        except OSError as error:
            fix = "set LOOPRUN_HOME to a folder that can be"
            raise Failure(f"it cannot be written ({error.strerror}): {fix}") from error
