"""Before a run starts or resumes: can its models be reached, and can its cap on money be kept?"""

import math

from runner.models.registry import Models
from runner.spec import load
from runner.spec.model import ModelSpec, Spec, with_fallbacks
from runner.spec.overrides import EMBEDDED_DEFAULT
from runner.spec.problems import KeyPath

_HOW_TO_PRICE = (
    "To price it, write `model: {{name: {}, price: {{input: 1.00, output: 4.00}}}}`, in US dollars "
    "for a million tokens (0 for a server of your own)."
)


def admit(
    spec: Spec, run: str, models: Models, *, with_makers: bool = True
) -> tuple[Spec, list[str]]:
    """The spec to run, and what the user should be told about it."""
    used = spec.chat_models() if with_makers else with_fallbacks(spec.judges())
    unpriced = [model.name for model in used if not models[model].profile.tariff.tiers]
    notices = _advice(spec) if with_makers else []
    if not unpriced:
        return spec, notices
    unknown, fix = f"the price of {unpriced[0]} is unknown", _HOW_TO_PRICE.format(unpriced[0])
    if caps := usd_caps_set_by_the_user(spec):
        message = f"{unknown}, so this cap cannot be kept. {fix}"
        raise load.blame(spec.source, caps[0], message)
    if spec.budget.usd == math.inf:
        return spec, notices
    notices.append(f"The default cap on usd is off, because {unknown}. {fix}")
    return load.rebuild(spec.source, run, {"budget.usd": "unlimited"}), notices


def usd_caps_set_by_the_user(spec: Spec) -> list[KeyPath]:
    own = (name for name, subgoal in spec.subgoals.items() if subgoal.budget.usd != math.inf)
    caps: list[KeyPath] = [("subgoals", name, "budget", "usd") for name in own]
    if "usd" in spec.source.document.get("budget", {}) and spec.budget.usd != math.inf:
        caps.insert(0, ("budget", "usd"))
    return caps


def _advice(spec: Spec) -> list[str]:
    advice = []
    for subgoal in spec.subgoals.values():
        if subgoal.maker.name == EMBEDDED_DEFAULT:
            advice.append(
                "This is the small embedded default model. For harder work name another with "
                "`model:`, --model or LOOPRUN_MODEL."
            )
        if isinstance(subgoal.maker, ModelSpec) and subgoal.tools:
            advice += [
                f"{model.name} has no native tool calls: use ollama_chat/{model.name[7:]} instead."
                for model in with_fallbacks([subgoal.maker])
                if model.name.startswith("ollama/")
            ]
    if any(judge.name.startswith("embedded/HuggingFaceTB/SmolLM") for judge in spec.judges()):
        advice.append("A model this small is no reliable judge: name another in `models.judge`.")
    return list(dict.fromkeys(advice))
