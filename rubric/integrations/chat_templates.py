"""Puts back the `<think>` that a prompt or its chat template wrote, and that TRL's completions lack."""

from typing import Any

from rubric.support.jsontext import JsonObject
from rubric.transcripts.messages.markup import open_think_tag, split_at_template_tags
from rubric.transcripts.messages.plain_text import text_of, with_text

_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")


def trainer_of(log_metric: object) -> Any:
    """The trainer that called a reward function, or None. It passes no tokenizer, but one of its methods."""
    trainer = getattr(log_metric, "__self__", None)
    return trainer if hasattr(trainer, "processing_class") else None


def tag_left_open(prompt: str | list[JsonObject], trainer: Any) -> str | None:
    """The name of the reasoning tag that is open where the policy starts to write."""
    if isinstance(prompt, str):
        return open_think_tag(prompt)
    if prompt and prompt[-1].get("role") == "assistant":
        prefilled = open_think_tag(text_of(prompt[-1].get("content")), is_prefill=True)
        if prefilled:
            return prefilled
    if trainer is None:
        return None
    rendered = trainer.processing_class.apply_chat_template(
        prompt,
        chat_template=getattr(trainer, "chat_template", None),
        add_generation_prompt=True,
        tokenize=False,
        **getattr(trainer, "chat_template_kwargs", {}),
    )
    return open_think_tag(rendered)


def with_opening_tags(turns: list[JsonObject], tag: str, trainer: Any, token_ids: object) -> list[JsonObject]:
    """Start each of the policy's turns with the tag, and close it if TRL has separated the reasoning.

    TRL's parsers give the same message for `Paris` and for `</think>Paris`, and only the tokens tell them
    apart. The tokens also show whether the template opens the tag again after a tool's result.
    """
    positions = [index for index, turn in enumerate(turns) if turn.get("role") == "assistant"]
    written = [""] * len(positions)
    if trainer is not None and token_ids is not None:
        written = split_at_template_tags(trainer.processing_class.decode(token_ids))
    restored = list(turns)
    for index, text in zip(positions, written, strict=False):
        turn, closing = turns[index], f"</{tag}>"
        is_closed = text.lstrip().startswith(closing) or any(map(turn.get, _REASONING_KEYS))
        # An empty block keeps a stray closing tag in the reply from hiding the text before it.
        content = f"<{tag}>{closing if is_closed else ''}{text_of(turn.get('content'))}"
        restored[index] = turn | {"content": with_text(turn.get("content"), content)}
    return restored
