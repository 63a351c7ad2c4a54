"""`recall`: get back what has left the prompt, by its id or by a search."""

from collections import defaultdict

from runner.memory.limits import limits_for
from runner.memory.recall import history, workspace_files
from runner.memory.recall.index import Hit, Index, explaining_trouble, opened
from runner.memory.recall.paging import page
from runner.models import embedding
from runner.runtime import Runtime
from runner.spec.model import Spec
from runner.text import one_line, size
from runner.tools.base import ToolError, text, tool, whole

_USUAL_HITS = 8
_DEEPEST = 100
_SNIPPET = 300
# Reciprocal rank fusion's usual constant: a passage that both rankings hold beats one's favourite.
_FUSION = 60


def admit(spec: Spec) -> list[str]:
    """What the user should know before a run with an embedder. Raises if it cannot work."""
    if not spec.memory.embedder:
        return []
    if not any("recall" in subgoal.tools for subgoal in spec.subgoals.values()):
        return ["`memory.recall.model` has no effect, because no `tools` has `recall`."]
    return embedding.admit(spec, spec.memory.embedder)


@tool(
    "Get back an earlier tool result or step by its id, or search them all with a query.",
    id=text("Such as r12 or step3"),
    query=text(),
    offset=whole("The first line or hit, from 1"),
    column=whole("Where to begin in that line, from 1"),
    limit=whole("How many lines or hits"),
)
def recall(
    runtime: Runtime,
    id: str = "",
    query: str = "",
    offset: int = 0,
    column: int = 0,
    limit: int = 0,
) -> str:
    if not id and not query.strip():
        raise ToolError("give an `id` or a `query`")
    assert runtime.state.active
    # What is longer would be offloaded in its turn.
    room = limits_for(runtime, runtime.spec.subgoals[runtime.state.active.name]).tool_result
    with explaining_trouble():
        index = runtime.resources.get(
            Index, lambda: opened(runtime.workspace.processes.scratch, runtime.state.seq)
        )
        history.catch_up(runtime, index)
        if not id or id.startswith(workspace_files.PREFIX):
            workspace_files.follow(runtime, index)
        if id and not index.has(id):
            raise ToolError(f"there is nothing with the id `{id}`: try a `query`")
        if not query.strip():
            return page(index.text(id), max(int(offset), 1), max(int(column), 1), int(limit), room)
        hits = index.search(query, _DEEPEST, id) if id else _search(runtime, index, query)
    return _listing(hits, max(int(offset), 1), int(limit) or _USUAL_HITS, room)


def _search(runtime: Runtime, index: Index, query: str) -> list[Hit]:
    by_words = index.search(query, _DEEPEST)
    if not runtime.spec.memory.embedder:
        return by_words
    from runner.memory.recall import meaning  # It needs the extra.

    vectors = runtime.resources.once(meaning.Vectors, lambda: meaning.Vectors(runtime, index))
    by_meaning = vectors.search(query, _DEEPEST)
    scores: dict[int, float] = defaultdict(float)
    for ranking in (by_meaning, by_words):
        for rank, hit in enumerate(ranking):
            scores[hit.passage] += 1 / (_FUSION + rank)
    # Where there is a snippet around the words that matched, it is the one to show.
    hits = {hit.passage: hit for hit in (*by_meaning, *by_words)}
    return sorted(hits.values(), key=lambda hit: -scores[hit.passage])


def _listing(hits: list[Hit], first: int, most: int, room: int) -> str:
    more = "[more hits: go on with offset {}]"
    shown: list[str] = []
    for hit in hits[first - 1 :][:most]:
        place = f"offset {hit.line}" + (f", column {hit.column}" if hit.column > 1 else "")
        title = f" ({hit.title})" if hit.title else ""
        entry = f'id "{hit.source}", {place}{title}\n  {one_line(hit.snippet, _SNIPPET)}'
        room -= size(entry) + 1
        if shown and room < len(more):
            break
        shown.append(entry)
    if hits[(following := first + len(shown)) - 1 :]:
        shown.append(more.format(following))
    return "\n".join(shown) or "(nothing found)"
