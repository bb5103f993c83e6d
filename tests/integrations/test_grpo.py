"""A few steps of TRL's real trainer on a tiny random model. Opt in with RUBRIC_TEST_TRL=1."""

import math
import os

import pytest

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(
        not os.environ.get("RUBRIC_TEST_TRL"), reason="set RUBRIC_TEST_TRL=1, and install trl"
    ),
]

CHECKS = """
required "answers": field_contains(replies.text, task.answer)
scored "sure": not field_contains(replies.text, "maybe")
"""
WORDS = ["Paris", " maybe", " no", "</think>"]
GROUP = 8


def train(tmp_path, reward, answers, steps, template=None, parses=False):
    """Return the trainer, and the text, reward and advantage of each completion."""
    import torch
    from datasets import Dataset
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM, set_seed
    from trl import GRPOConfig, GRPOTrainer, chat_template_utils

    torch.set_num_threads(1)
    set_seed(0)
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer.add_tokens(WORDS)
    if template:
        tokenizer.chat_template = getattr(chat_template_utils, f"{template}_chat_template")
    if parses:
        chat_template_utils.add_response_schema(tokenizer)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes))
    allowed = [tokenizer.encode(word)[0] for word in WORDS]
    seen = []

    class RecordingTrainer(GRPOTrainer):
        def _generate_and_score_completions(self, inputs):
            batch = super()._generate_and_score_completions(inputs)
            rewards = list(self._logs["rewards"]["quiz"])[-len(inputs) :]
            texts = tokenizer.batch_decode(batch["completion_ids"])
            seen.extend(zip(texts, rewards, batch["advantages"].tolist(), strict=True))
            return batch

    config = GRPOConfig(
        output_dir=tmp_path / "out",
        max_steps=steps,
        learning_rate=0.05,
        per_device_train_batch_size=GROUP,
        num_generations=GROUP,
        max_completion_length=3,
        # With so few words to choose from, a random model sometimes answers.
        generation_kwargs={"sequence_bias": [[[token], 30.0] for token in allowed]},
        use_cpu=True,
        bf16=False,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    )
    prompt = [{"role": "user", "content": "Capital of France?"}]
    rows = Dataset.from_list([{"prompt": prompt, "answer": answer} for answer in answers])
    trainer = RecordingTrainer(model, [reward], config, train_dataset=rows, processing_class=tokenizer)
    trainer.train()
    return trainer, seen


@pytest.mark.parametrize(
    ("template", "parses"),
    [
        (None, False),
        ("deepseek_r1_distill", False),
        ("deepseek_r1_distill", True),
        ("qwen3_thinking_2507", True),
    ],
)
def test_each_completion_earns_what_its_reply_deserves(tmp_path, reward_for, template, parses):
    trainer, seen = train(tmp_path, reward_for(CHECKS, value="gated"), ["Paris"], 4, template, parses)
    for text, reward, _ in seen:
        if parses and text.count("</think>") > 1:
            continue  # TRL's parsers differ on which of the tags ends the reasoning.
        reply = text.partition("</think>")[2] if template or "</think>" in text else text
        assert reward == ("Paris" in reply) * (0.5 if "maybe" in reply else 1), text
    assert any("Paris" in text and "</think>" not in text for text, _, _ in seen)
    assert len(seen) == 4 * GROUP and any(advantage > 0 for _, _, advantage in seen)
    logs = trainer.state.log_history[:4]
    assert any(log["grad_norm"] > 0 for log in logs)
    assert sum(log["rewards/quiz/pass_rate"] for log in logs) * GROUP == sum(each[1] > 0 for each in seen)


def test_a_skipped_completion_has_no_advantage(tmp_path, reward_for):
    checks = 'required "c": not regex(final.text, "no") and (regex(final.text, "^Paris") or task.x == 1)'
    trainer, seen = train(tmp_path, reward_for(checks, value="gated", on_error="skip"), [None], 3)
    skipped = [advantage for _, reward, advantage in seen if math.isnan(reward)]
    assert skipped and not any(skipped)
    assert any(advantage for _, _, advantage in seen)
    assert all(parameter.isfinite().all() for parameter in trainer.model.parameters())
