"""Search by meaning. Vectors are stored by their passage's hash, so no text is embedded twice."""

import hashlib

import msgspec
import numpy

from runner.checks import judge
from runner.memory.recall.index import Hit, Index
from runner.models.embedding import Embedder
from runner.models.embedding_onnx import import_runtime
from runner.runtime import Runtime

# Once usearch 2.26 is loaded, importing ONNX Runtime 1.32 crashes the process. So that comes first
# even for a hosted embedder, since a later run in this process may have an embedded one.
import_runtime()

import usearch.index  # noqa: E402

_LONGEST_QUERY = 2_000
# Some providers refuse an input that is blank.
_LIVE = (
    "SELECT DISTINCT digest FROM passages"
    " WHERE digest NOT NULL AND trim(text, char(9, 10, 13, 32)) != ''"
)


class Vectors:
    def __init__(self, runtime: Runtime, index: Index) -> None:
        model = runtime.spec.memory.embedder
        assert model
        self._runtime, self._index, self._database = runtime, index, index.database
        self._embedder = Embedder(runtime.meter, model)
        # `resume --set` can name another model, whose vectors mean something else.
        identity = msgspec.json.encode([model.name, model.params])
        self._model = hashlib.sha256(identity).hexdigest()[:16]
        self._graph: usearch.index.Index | None = None
        self._held: set[int] = set()

    def search(self, query: str, most: int) -> list[Hit]:
        live = {digest for (digest,) in self._database.execute(_LIVE)}
        if not live:
            return []
        self._embed_what_is_new()
        [wanted] = self._embed([query[:_LONGEST_QUERY]], "embedding the query")
        nearest = self._graph_of(live, len(wanted)).search(wanted, most)
        return [self._index.newest_with(int(digest)) for digest in nearest.keys]

    def _embed_what_is_new(self) -> None:
        select = f"{_LIVE} EXCEPT SELECT digest FROM vectors WHERE model = ?"
        new = [digest for (digest,) in self._database.execute(select, (self._model,))]
        for done in range(0, len(new), self._embedder.batch):
            batch = new[done : done + self._embedder.batch]
            texts = [self._index.newest_with(digest).snippet for digest in batch]
            vectors = self._embed(texts, f"indexing for recall: {done:,} of {len(new):,} passages")
            with self._database:  # Each batch is kept, for it has been paid for.
                self._database.executemany(
                    "INSERT INTO vectors VALUES (?, ?, ?)",
                    (
                        (self._model, digest, vector.tobytes())
                        for digest, vector in zip(batch, vectors, strict=True)
                    ),
                )

    def _embed(self, texts: list[str], activity: str) -> numpy.ndarray:
        runtime = self._runtime
        assert runtime.state.active
        for_judges = judge.one_round(runtime, runtime.spec.subgoals[runtime.state.active.name])
        return numpy.array(self._embedder.embed(texts, activity, for_judges), numpy.float32)

    def _graph_of(self, live: set[int], dimensions: int) -> usearch.index.Index:
        if self._graph is None:
            self._graph = usearch.index.Index(ndim=dimensions, metric="cos", dtype="f16")
        self._require_width(self._graph.ndim, dimensions)
        for digest in self._held - live:
            self._graph.remove(digest)
        self._held &= live
        select = "SELECT vector FROM vectors WHERE model = ? AND digest = ?"
        for digest in sorted(live - self._held):
            self._runtime.deadline.poll()
            [stored] = self._database.execute(select, (self._model, digest)).fetchone()
            self._require_width(len(vector := numpy.frombuffer(stored, numpy.float32)), dimensions)
            self._graph.add(digest, vector, threads=1)
            self._held.add(digest)
        return self._graph

    def _require_width(self, before: int, now: int) -> None:
        if before != now:
            raise self._embedder.error(
                f"it gave vectors of {before} numbers and now of {now}: if the server has another "
                "model now, name that one"
            )
