"""pydantic-ai's agent, which stores nothing."""

from common import GOAL, URL, read
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

agent = Agent(OpenAIChatModel("bench", provider=OpenAIProvider(base_url=URL)), tools=[read])
agent.run_sync(GOAL, usage_limits=UsageLimits(request_limit=None))
