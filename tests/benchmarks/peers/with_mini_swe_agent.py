"""mini-swe-agent, saving its trajectory. Its one tool is a shell, so each read starts `cat`."""

import litellm.cost_calculator  # noqa: F401 - it uses this without importing it
from common import GOAL, STORE, URL
from minisweagent.agents.default import DefaultAgent
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models.litellm_model import LitellmModel

model = LitellmModel(
    model_name="openai/bench", model_kwargs={"api_base": URL}, cost_tracking="ignore_errors"
)
templates = {"system_template": "Use the shell.", "instance_template": "{{ task }}"}
DefaultAgent(model, LocalEnvironment(), **templates, output_path=STORE / "run.json").run(GOAL)
