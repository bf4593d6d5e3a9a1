"""The same one-tool agent in each framework. A run never raises: an error is one of its endings."""

import asyncio
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import agents
import openai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


@dataclass
class AgentTask:
    url: str
    api: str
    stream: bool
    prompt: str
    tool_result: str


@dataclass
class AgentRun:
    text: str = ""
    saved: list = field(default_factory=list)  # what the tool was called with
    ending: str | None = None  # a finish reason, a status or an error


async def node(task):
    script = Path(__file__).with_name("node_agent.js")
    process = await asyncio.create_subprocess_exec(
        "node", script, json.dumps(asdict(task)), stdout=asyncio.subprocess.PIPE
    )
    return AgentRun(**json.loads((await process.communicate())[0]))


def _in_python(framework):
    async def start(task):
        run = AgentRun()

        def save(note: str) -> str:
            """Save a note."""
            run.saved.append(note)
            return task.tool_result

        try:
            run.text, run.ending = await framework(task, save)
        except Exception as error:
            run.ending = f"{type(error).__name__}: {getattr(error, 'code', None) or error}"
        return run

    return start


@_in_python
async def langchain(task, save):
    model = ChatOpenAI(
        model="m",
        base_url=task.url,
        api_key="none",
        streaming=task.stream,
        use_responses_api=task.api == "responses",
    )
    state = await create_agent(model, [save]).ainvoke({"messages": [("user", task.prompt)]})
    last = state["messages"][-1]
    about = last.response_metadata
    return last.text, str(about.get("incomplete_details") or about.get("finish_reason"))


@_in_python
async def openai_agents(task, save):
    kind = agents.OpenAIResponsesModel if task.api == "responses" else agents.OpenAIChatCompletionsModel
    async with openai.AsyncOpenAI(base_url=task.url, api_key="none") as client:
        agent = agents.Agent("clerk", model=kind("m", client), tools=[agents.function_tool(save)])
        if task.stream:
            result = agents.Runner.run_streamed(agent, task.prompt)
            async for _ in result.stream_events():
                pass
        else:
            result = await agents.Runner.run(agent, task.prompt)
    return result.final_output, None


AGENTS = {"node": node, "langchain": langchain, "openai-agents": openai_agents}
