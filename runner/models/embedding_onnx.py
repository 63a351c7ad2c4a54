"""`embedded/REPO-or-FOLDER` as an embedder: an ONNX model in this process, through fastembed."""

import importlib.util
import json
import os
from functools import cache
from pathlib import Path
from typing import Any

from runner.core.budget import Tariff
from runner.core.ports import Watcher
from runner.models.protocol import ModelError
from runner.spec.model import ModelSpec
from runner.text import one_line

_WEIGHTS = "onnx/model.onnx"
_NEEDED = (
    _WEIGHTS,
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
)
_POOLINGS = ("mean", "cls")


class OnnxEngine:
    batch = 8  # A batch cannot be stopped half way.
    tariff: Tariff | None = None

    def __init__(self, spec: ModelSpec) -> None:
        self._place = spec.place
        self._is_folder = self._place.startswith(("/", "."))
        self._pooling = spec.params.get("pooling", "mean")
        if self._pooling not in _POOLINGS or spec.params.keys() - {"pooling"}:
            raise ModelError("lasting", "its `params` take only `pooling`, as `mean` or `cls`")
        if self._is_folder:
            _require_files(self._place)
        self._model: Any = None

    def load(self) -> None:
        folder = self._place if self._is_folder else _download(self._place)
        _require_files(folder)
        self._model = _load(folder, self._pooling)

    def embed(self, texts: list[str]) -> tuple[list[list[float]], int | None]:
        return [vector.tolist() for vector in self._model.embed(texts)], None


def import_runtime() -> None:
    """If it is installed."""
    # Otherwise it reports its use to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    if importlib.util.find_spec("onnxruntime"):
        importlib.import_module("onnxruntime")


def _require_files(folder: str) -> None:
    if lacking := [name for name in _NEEDED if not Path(folder, name).is_file()]:
        fix = "name an ONNX export, such as embedded/Xenova/all-MiniLM-L6-v2"
        raise ModelError("lasting", f"it lacks {', '.join(lacking)}: {fix}")


def _download(repository: str) -> str:
    from runner.models import hub

    return hub.download(repository, list(_NEEDED), Watcher(), nested=True)


@cache
def _load(folder: str, pooling: str) -> Any:
    import_runtime()
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from onnxruntime.capi import onnxruntime_pybind11_state as onnx  # type: ignore[import-untyped]

    name = f"{folder} {pooling}"
    try:
        width = json.loads(Path(folder, "config.json").read_text())["hidden_size"]
        if all(known["model"] != name for known in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(
                name, PoolingType[pooling.upper()], True, ModelSource(hf=name), width, _WEIGHTS
            )
        model = TextEmbedding(name, cache_dir=folder, specific_model_path=folder)
        list(model.embed(["A model of another kind fails only when it is used."]))
    except (ValueError, KeyError, onnx.InvalidProtobuf, onnx.InvalidGraph, onnx.Fail) as error:
        cause = one_line(repr(error), 300)
        raise ModelError("lasting", f"it cannot be loaded ({cause}): check {folder}") from error
    return model
