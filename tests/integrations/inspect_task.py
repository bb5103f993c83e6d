"""An Inspect task whose samples end in every way that a verdict depends on. Only the mock model is used."""

from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, ModelOutput, ModelUsage, get_model
from inspect_ai.solver import solver, use_tools
from inspect_ai.tool import ToolError, tool

from rubric.integrations.inspect_ai import rubric_scorer

SAMPLES = ("passes", "tool_fails", "lacks_a_fact", "loops", "crashes", "hides_a_call")


@tool
def refund():
    async def execute(order: str):
        """Refund an order.

        Args:
            order: The order's id.
        """
        if order != "A-1":
            raise ToolError("no such order")
        return "done " * 100

    return execute


def answer(messages, *_):
    wish = messages[0].text
    if messages[-1].role == "user" or wish == "loops":
        output = ModelOutput.for_tool_call(
            "mock", "refund", {"order": "B" if wish == "tool_fails" else "A-1"}
        )
    else:
        output = ModelOutput.from_content("mock", "Some words. " * 20 + "Refunded.")
    # Without this, the mock model downloads a tokenizer to count with.
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output


@solver
def agent():
    async def solve(state, generate):
        state.store.set("solved", True)
        if state.sample_id == "hides_a_call":
            state = await generate(state)
            state.messages = state.messages[:1]
        state = await generate(state)
        if state.sample_id == "crashes":
            raise RuntimeError("the harness broke")
        return state

    return solve


@task
def shop():
    facts = {name: {} if name == "lacks_a_fact" else {"order": "A-1"} for name in SAMPLES}
    return Task(
        dataset=[Sample(name, id=name, target="refunded", metadata=facts[name]) for name in SAMPLES],
        solver=[use_tools(refund()), agent()],
        scorer=[
            rubric_scorer(Path("shop.rubric")),
            rubric_scorer("shop.rubric", value="score", task="shop"),
            rubric_scorer("shop.rubric", value="gated", on_error="skip"),
        ],
        model=get_model("mockllm/model", custom_outputs=answer),
        config=GenerateConfig(temperature=0.5),
        message_limit=8,
    )
