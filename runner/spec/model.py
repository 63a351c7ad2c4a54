"""The spec as the interpreter reads it: templates filled in, defaults applied, units made plain."""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar, Literal

from msgspec import Struct

# A string runs in the shell. A tuple is a program and its arguments.
Command = str | tuple[str, ...]
Brake = Literal["gave_up", "repeats", "oscillation", "no_progress"]
Then = Literal["ask", "stop", "retry", "skip"]
BRAKES: tuple[Brake, ...] = ("gave_up", "repeats", "oscillation", "no_progress")


class Frozen(Struct, frozen=True, kw_only=True):
    pass


class Price(Frozen, frozen=True):
    """US dollars for a million tokens."""

    input: float
    output: float
    cached_input: float
    cache_write: float


class ModelSpec(Frozen, frozen=True):
    name: str
    api_base: str | None
    api_key_env: str | None
    context_window: int | None
    max_output_tokens: int | None
    price: Price | None
    timeout: float
    retries: int
    params: dict[str, Any]
    rpm: float | None = None
    fallbacks: tuple["ModelSpec", ...] = ()

    @property
    def engine(self) -> str:
        """`script`, `embedded`, or else `hosted` for all that litellm reaches."""
        prefix, slash, _ = self.name.partition("/")
        return prefix if slash and prefix in ("script", "embedded") else "hosted"

    @property
    def place(self) -> str:
        """The file of a script, or the repository or the folder of an embedded model."""
        return self.name.partition("/")[2]


class AgentSpec(Frozen, frozen=True):
    """A program as the maker. It has a `preset` or a `command`."""

    preset: str | None
    command: Command | None
    args: tuple[str, ...]
    timeout: float

    @property
    def name(self) -> str:
        # Only the program: a list is filled in from templates, so it may hold secrets from `env`.
        words = self.command.split() if isinstance(self.command, str) else self.command or ()
        return f"agent/{self.preset or words[0]}"


Maker = ModelSpec | AgentSpec


class CommandTool(Frozen, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]  # The JSON Schema of all its arguments, as one object.
    command: Command  # An item that uses `args` is a `Late` template.
    env: dict[str, str]
    timeout: float
    read_only: bool


class McpServer(Frozen, frozen=True):
    """It has a `command` or a `url`."""

    command: Command | None
    url: str | None
    allow: tuple[str, ...] | None
    env: dict[str, str]
    headers: dict[str, str]
    timeout: float


class Memory(Frozen, frozen=True):
    """Sizes are in tokens. Those that are None follow from the maker's window."""

    working: int | None
    offload_over: int | None
    episodic: int | None
    persistent: int | None
    notes: str | None
    embedder: ModelSpec | None


class BaseCheck(Frozen, frozen=True):
    # Checks run in rounds, cheapest first. A round runs only when the ones before it pass.
    cost: ClassVar[Literal[0, 1, 2]] = 0
    name: str
    timeout: float
    hidden: bool
    loaded_from: Path | None  # The file that holds its schema or its expected data.


class Metric(Frozen, frozen=True):
    pattern: str
    at_most: float | None = None
    at_least: float | None = None


class ShellCheck(BaseCheck, frozen=True):
    command: Command
    junit: str | None
    min_tests: int | None
    metric: Metric | None


class SchemaCheck(BaseCheck, frozen=True):
    schema: dict[str, Any]
    file: str


class MatchCheck(BaseCheck, frozen=True):
    pattern: str
    file: str
    absent: bool


class EqualsCheck(BaseCheck, frozen=True):
    expected: Any
    file: str
    ignore: tuple[str, ...]
    ignore_order: bool
    tolerance: float


class JudgeCheck(BaseCheck, frozen=True):
    cost = 1
    rubric: str
    files: tuple[str, ...]
    reference: str | None
    model: ModelSpec
    votes: int
    threshold: float


class HttpCheck(BaseCheck, frozen=True):
    cost = 1
    url: str
    files: tuple[str, ...]
    headers: dict[str, str]


class HumanCheck(BaseCheck, frozen=True):
    cost = 2
    question: str
    files: tuple[str, ...]


Check = HumanCheck | ShellCheck | SchemaCheck | MatchCheck | EqualsCheck | JudgeCheck | HttpCheck


class CopyCommit(Frozen, frozen=True):
    paths: tuple[str, ...]
    to: str


class GitCommit(Frozen, frozen=True):
    branch: str | None
    message: str
    remote: str | None


class PullRequest(Frozen, frozen=True):
    base: str | None
    title: str
    body: str | None
    draft: bool


class ShellCommit(Frozen, frozen=True):
    command: Command


class ApplyCommit(Frozen, frozen=True):
    """What an isolated run with no `commit` does: write its changes to the original."""


Commit = CopyCommit | GitCommit | PullRequest | ShellCommit | ApplyCommit


class WorkspaceSpec(Frozen, frozen=True):
    path: Path
    isolate: bool
    include: tuple[str, ...] | None
    setup: Command | None
    env: dict[str, str]
    protect: tuple[str, ...]
    writable: tuple[str, ...] | None
    hide: tuple[str, ...]
    sandbox: Literal["none", "bubblewrap", "docker"]
    image: str
    network: bool


class Context(Frozen, frozen=True):
    """Exactly one field is set."""

    file: str | None = None
    shell: Command | None = None
    text: str | None = None


class Budget(Frozen, frozen=True):
    """Infinity stands for no cap."""

    steps: float
    turns_per_step: float
    tokens: float
    usd: float
    time: float


class Brakes(Frozen, frozen=True):
    no_progress: float
    min_gain: float
    repeats: float
    oscillation: float


class Notify(Frozen, frozen=True):
    url: str | None = None
    shell: Command | None = None


class Rule(Frozen, frozen=True):
    when: str
    condition: str | None
    then: Then
    message: str
    notify: Notify | None
    maker: Maker | None
    times: int
    rollback: bool


class Item(Frozen, frozen=True, omit_defaults=True):
    value: Any
    detail: str = ""  # What a checklist has indented under it.
    box: int | None = None  # In a checklist: how many boxes before it have the same text.


class Binding(Frozen, frozen=True, omit_defaults=True):
    """What a run read for a sub-goal, once its `needs` had passed."""

    needed: bool = True
    outputs: dict[str, Any] = {}
    items: tuple[Item, ...] | None = None
    file: str = ""  # Where the items came from.


class SubGoal(Frozen, frozen=True):
    name: str
    # Whether it has `if`, `for_each` or `outputs`, and is yet to be given its `Binding`.
    unbound: bool
    item: Item | None
    run_goal: str
    goal: str
    needs: tuple[str, ...]
    checks: tuple[Check, ...]
    output: str | None
    context: tuple[Context, ...]
    constraints: tuple[str, ...]
    tools: tuple[str, ...]  # The built-in ones. `give_up` is there whenever any tool is.
    declared_tools: tuple[CommandTool | McpServer, ...]
    maker: Maker
    summarizer: ModelSpec | None
    budget: Budget
    if_passing: Literal["work", "skip"]
    keep: Literal["last", "best"]
    commit: tuple[Commit, ...]


class Policy(Frozen, frozen=True):
    """A file that the spec extends, and may not loosen."""

    path: str
    document: dict[str, Any]


class Source(Frozen, frozen=True):
    """All that a spec is built from. A run stores it, so a later edit of a file changes nothing.

    Templates are still unfilled here, which keeps values from `env` out of the journal.
    """

    path: str
    document: dict[str, Any]
    files: dict[str, Any]
    inputs: dict[str, Any]
    workspace: str
    extended: tuple[str, ...] = ()
    policy: Policy | None = None


class Spec(Frozen, frozen=True):
    source: Source
    document: dict[str, Any]  # Filled in, but for `Late` templates.
    bindings: dict[str, Binding]
    name: str
    description: str
    goal: str
    declared: dict[str, SubGoal]  # As written, with nothing in them that a model wrote.
    subgoals: dict[str, SubGoal]
    budget: Budget
    brakes: Brakes
    memory: Memory
    handoff: tuple[Rule, ...]
    workspace: WorkspaceSpec
    commit: tuple[Commit, ...]
    key_variables: frozenset[str]
    agents_md: bool
    audit_sample: float

    def makers(self) -> list[Maker]:
        return [*(subgoal.maker for subgoal in self.subgoals.values()), *self.retry_makers()]

    def retry_makers(self) -> list[Maker]:
        """Those that a handoff rule may put in any sub-goal's charge."""
        return [rule.maker for rule in self.handoff if rule.maker]

    def agents(self) -> list[AgentSpec]:
        return [maker for maker in self.makers() if isinstance(maker, AgentSpec)]

    def working_models(self) -> list[ModelSpec]:
        """The chat models that a run needs, and its checks alone do not."""
        used = [*self.makers(), *(subgoal.summarizer for subgoal in self.subgoals.values())]
        return [model for model in used if isinstance(model, ModelSpec)]

    def judges(self) -> list[ModelSpec]:
        return [check.model for check in self.checks() if isinstance(check, JudgeCheck)]

    def chat_models(self) -> list[ModelSpec]:
        return with_fallbacks([*self.working_models(), *self.judges()])

    def declared_tools(self) -> list[CommandTool | McpServer]:
        return [tool for subgoal in self.subgoals.values() for tool in subgoal.declared_tools]

    def checks(self) -> list[Check]:
        return [check for subgoal in self.subgoals.values() for check in subgoal.checks]

    def commits(self) -> list[Commit]:
        return [*(c for subgoal in self.subgoals.values() for c in subgoal.commit), *self.commit]


def item_name(subgoal: str, number: int) -> str:
    return f"{subgoal}[{number}]"


def declared_name(subgoal: str) -> str:
    return subgoal.partition("[")[0]


class FromEnv(str):
    """A word of a command that was filled in from `env`, and so may be a secret."""

    template: str


def command_line(command: Command) -> str:
    return command if isinstance(command, str) else shlex.join(command)


def show_command(command: Command) -> str:
    """For names, prompts and messages, all of which are stored."""
    if isinstance(command, str):
        return command
    return shlex.join(word.template if isinstance(word, FromEnv) else word for word in command)


def with_fallbacks(models: Iterable[ModelSpec]) -> list[ModelSpec]:
    return [each for model in models for each in (model, *with_fallbacks(model.fallbacks))]
