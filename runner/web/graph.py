"""Where a run's sub-goals and their needs are drawn.

One sub-goal to a row, so that any number stays readable on a phone. The items of a `for_each` are
cells within its box.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from runner.core.state import Goal, State
from runner.spec import plans
from runner.spec.model import declared_name
from runner.text import as_text, one_line, plural

WIDTH = 288
_HEIGHT, _GAP, _PADDING, _CELL, _LANE, _ALL_LANES = 50, 22, 12, 13, 12, 72


@dataclass
class Item:
    name: str
    status: str
    text: str
    step: int | None  # Its latest.
    x: float
    y: float


@dataclass
class Node:
    name: str
    status: str
    detail: str
    needs: list[str]
    step: int | None
    y: float
    height: float
    items: list[Item] = field(default_factory=list)


@dataclass
class Graph:
    nodes: list[Node]
    edges: list[str]  # SVG paths, each from a sub-goal to one that needs it.
    left: float
    height: float
    width: float = WIDTH


def of(state: State) -> Graph:
    declared = plans.declared({"checks": [], **state.source.document})
    goals: defaultdict[str, list[Goal]] = defaultdict(list)
    for goal in state.goals.values():
        goals[declared_name(goal.name)].append(goal)
    needs = {name: declared[name].get("needs", []) for name in goals}
    needs = {name: needs[name] for name in plans.in_running_order(needs)}
    row = {name: index for index, name in enumerate(needs)}
    direct = _direct(needs)
    lanes = _lanes(direct, row)
    count = max(lanes.values(), default=0)
    spacing = min(_LANE, _ALL_LANES / max(count, 1))
    left = count * spacing + (8 if count else 1)
    nodes: dict[str, Node] = {}
    y = 1.0
    for name in needs:
        nodes[name] = _node(state, name, goals[name], needs[name], left, y)
        y += nodes[name].height + _GAP
    edges = []
    for name, need in [(later, need) for later in needs for need in direct[later]]:
        start, end = nodes[need].y + nodes[need].height, nodes[name].y
        if row[name] == row[need] + 1:
            edges.append(f"M{(left + WIDTH) / 2} {start}V{end - 1}")
        else:
            x = left - 6 - lanes[need] * spacing
            edges.append(f"M{left} {start - 14}H{x + 6}q-6 0-6 6V{end + 12}q0 6 6 6H{left - 1}")
    return Graph([*nodes.values()], edges, left, y - _GAP + 1)


def _direct(needs: dict[str, list[str]]) -> dict[str, list[str]]:
    """Without the needs that follow from others."""
    before: dict[str, set[str]] = {}
    direct = {}
    for name, own in needs.items():
        implied = {earlier for need in own for earlier in before[need]}
        before[name], direct[name] = implied.union(own), [n for n in own if n not in implied]
    return direct


def _lanes(direct: dict[str, list[str]], row: dict[str, int]) -> dict[str, int]:
    """A lane beside the boxes for each sub-goal that is needed by one further down."""
    ends = {need: row[name] for name in direct for need in direct[name]}
    taken_until: dict[int, int] = {}
    lanes = {}
    for name in (name for name in row if ends.get(name, 0) > row[name] + 1):
        free = (lane for lane, end in taken_until.items() if end <= row[name])
        lanes[name] = next(free, len(taken_until) + 1)
        taken_until[lanes[name]] = ends[name]
    return lanes


def _node(
    state: State, name: str, goals: list[Goal], needs: list[str], left: float, y: float
) -> Node:
    steps = sum(goal.ledger.steps for goal in goals)
    taken = f" · {plural(steps, 'step')}" if steps else ""
    latest = max((_latest_step(state, goal) or 0 for goal in goals), default=0) or None
    if not goals[0].place:
        status = goals[0].status
        return Node(name, status, status.replace("_", " ") + taken, needs, latest, y, _HEIGHT)
    counts = Counter(goal.status for goal in goals)
    overall = next((s for s in ("active", "pending", "skipped") if counts[s]), "passed")
    across = int((WIDTH - left - 2 * _PADDING) // _CELL)
    items = [
        Item(
            goal.name,
            goal.status,
            one_line(as_text(item.value)),
            _latest_step(state, goal),
            x=left + _PADDING + index % across * _CELL,
            y=y + _HEIGHT + index // across * _CELL,
        )
        for index, (goal, item) in enumerate(
            zip(goals, state.bindings[name].items or (), strict=True)
        )
    ]
    height = _HEIGHT + math.ceil(len(items) / across) * _CELL + _PADDING - 3
    detail = f"{counts['passed']} of {len(goals)} passed{taken}"
    return Node(name, overall, detail, needs, latest, y, height, items)


def _latest_step(state: State, goal: Goal) -> int | None:
    if state.step and goal is state.active:
        return state.step.number
    return goal.episodes[-1].step if goal.episodes else None
