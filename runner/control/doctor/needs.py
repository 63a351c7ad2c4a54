"""What a spec needs, by the checks that a run makes at its start.

A run stops at the first thing that it lacks. Here each check is given a spec that is narrowed to
one thing, so that all of them are found at once.
"""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from runner.checks import programs
from runner.commit.deliver import survey
from runner.control import trial
from runner.control.doctor.finding import Finding, has, tried
from runner.control.doctor.machine import PROGRAMS, state_folder, variable
from runner.control.launch import survey_workspace
from runner.control.sketch import RUN, UNKNOWN, Sketch
from runner.journal.redaction import Redactor
from runner.journal.store import default_home
from runner.makers import agents
from runner.makers.agents import admission as agent_admission
from runner.makers.agents.table import program_of
from runner.memory import recall
from runner.models.admission import admit
from runner.models.protocol import ModelError
from runner.models.registry import Models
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
from runner.spec.problems import Failure
from runner.tools import declared
from runner.workspace import environment, sandbox

_DEPENDS = "it depends on an input or a variable that has no value yet"


def findings(sketch: Sketch) -> list[Finding]:
    spec = sketch.spec
    found = [
        *_models(spec),
        *_agents(spec),
        *_programs(spec),
        *_tools(spec),
        *_commits(spec),
        *(variable("variable", name) for name in sketch.variables),
        *_workspace(spec),
        state_folder(),
    ]
    redact = Redactor(environment.model_keys(spec)).text
    shown = (replace(each, name=redact(each.name), detail=redact(each.detail)) for each in found)
    return list(dict.fromkeys(shown))


def _only(spec: Spec, maker: Maker) -> Spec:
    subgoals = {
        name: replace(subgoal, maker=maker, summarizer=None, checks=())
        for name, subgoal in spec.subgoals.items()
        if isinstance(maker, ModelSpec) or maker in (subgoal.maker, *spec.retry_makers())
    }
    return replace(spec, subgoals=subgoals, handoff=())


def _models(spec: Spec) -> Iterator[Finding]:
    models = Models()
    for model in spec.chat_models():
        if model.name == UNKNOWN:
            yield Finding("model", "a model", "unknown", _DEPENDS)
            continue
        yield (opened := tried("model", model.name, partial(_open, models, model)))
        if opened.status == "ok" and model.engine == "hosted":
            yield _key(model)
            alone = _only(spec, replace(model, fallbacks=()))
            yield tried("price", model.name, partial(_price, alone, models))
    if (embedder := spec.memory.embedder) and embedder.name == UNKNOWN:
        yield Finding("model", "the embedder", "unknown", _DEPENDS)
    elif embedder:
        yield tried("model", embedder.name, partial(recall.admit, spec))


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
        yield tried("price", agent.name, partial(agents.admit, installed))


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
    return has(kind, name, is_found, fix)


def _tools(spec: Spec) -> Iterator[Finding]:
    if any(isinstance(tool, McpServer) for tool in spec.declared_tools()):
        yield tried("extra", "mcp", partial(declared.admit, spec))


def _commits(spec: Spec) -> Iterator[Finding]:
    commits = [each for each in spec.commits() if isinstance(each, GitCommit | PullRequest)]
    if not commits:
        return
    needed = ["git", *(["gh"] if any(isinstance(each, PullRequest) for each in commits) else [])]
    found = [_program(spec, name, PROGRAMS[name]) for name in needed]
    yield from found
    if found[0].status != "ok":
        return
    # For the repository, a pull request is a push, and that can be looked into without `gh`.
    pushes = [each for each in commits if isinstance(each, GitCommit) and each.remote != UNKNOWN]
    if len(needed) > 1 and not any(each.remote for each in pushes):
        pushes.append(GitCommit(branch=None, message="", remote="origin"))
    yield tried("repository", str(spec.workspace.path), partial(_survey, spec, tuple(pushes)))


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
    yield tried("workspace", str(settings.path), partial(_is_modest, spec))
    if settings.image == UNKNOWN:
        trouble = sandbox.trouble("docker")
        yield Finding("sandbox", "docker", "missing" if trouble else "unknown", trouble or _DEPENDS)
    elif settings.sandbox != "none":
        yield tried("sandbox", settings.sandbox, partial(sandbox.require, settings))


def _is_modest(spec: Spec) -> None:
    survey_workspace(spec, default_home())
