"""LangChain's agent, with its SQLite checkpointer."""

from common import GOAL, STORE, URL, read
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver

with SqliteSaver.from_conn_string(str(STORE / "checkpoints.db")) as saver:
    agent = create_agent(ChatOpenAI(model="bench", base_url=URL), [read], checkpointer=saver)
    settings = {"configurable": {"thread_id": "bench"}, "recursion_limit": 100_000}
    agent.invoke({"messages": [{"role": "user", "content": GOAL}]}, settings)
