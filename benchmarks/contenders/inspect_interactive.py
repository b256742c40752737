"""The tool study and the game as Inspect AI tasks. Their fixed texts come in the environment."""

import os

from inspect_ai import Task, task
from inspect_ai.dataset import Sample, json_dataset
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig, get_model
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import generate, solver, use_tools
from inspect_ai.tool import tool
from inspect_ai.util import store


@scorer(metrics=[mean()])
def stored(name):
    async def score(state, target):
        return Score(value=state.store.get(name, 0))

    return score


@tool
def look():
    async def execute(shelf: int):
        """Says what is on a shelf.

        Args:
            shelf: The number of a shelf.
        """
        store().set("looks", store().get("looks", 0) + 1)
        return f"Shelf {shelf} has nothing from {store().get('lot')}."

    return execute


@solver
def note_lot():
    async def solve(state, generate):
        state.store.set("lot", state.sample_id)
        return state

    return solve


@task
def tools():
    def to_sample(row):
        opening = [ChatMessageSystem(content=os.environ["CLERK"]), ChatMessageUser(content=row["job"])]
        return Sample(id=row["id"], input=opening)

    dataset = json_dataset("scenarios.jsonl", to_sample)
    return Task(dataset=dataset, solver=[note_lot(), use_tools(look()), generate()], scorer=stored("looks"))


@solver
def play():
    config = GenerateConfig(reasoning_effort="none", max_tokens=16, max_connections=64)
    rival = get_model(f"openai/{os.environ['RIVAL']}", config=config, responses_api=True)

    def prompt(number, lot, news):
        before = f"The other chose {news}. " if news else ""
        return ChatMessageUser(content=f"{before}Round {number} for {lot}.\n{os.environ['MOVES']}")

    async def solve(state, generate):
        rivals_view = list(state.messages)
        mine = theirs = None
        points = 0
        for number in range(1, int(os.environ["ROUNDS"]) + 1):
            state.messages.append(prompt(number, state.sample_id, theirs))
            rivals_view.append(prompt(number, state.sample_id, mine))
            state = await generate(state)
            output = await rival.generate(rivals_view)
            rivals_view.append(output.message)
            mine = state.output.completion
            theirs = output.completion
            points += mine == theirs
        state.store.set("points", points)
        return state

    return solve


@task
def game():
    def to_sample(row):
        return Sample(id=row["id"], input=[ChatMessageSystem(content=os.environ["RULES"])])

    return Task(dataset=json_dataset("scenarios.jsonl", to_sample), solver=play(), scorer=stored("points"))
