"""The entailment model. This is the only module that imports torch and transformers."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from rubric.judging.embedded.relative_positions import only_used_positions
from rubric.support.display import one_line
from rubric.support.errors import RubricError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Pair = tuple[str, str]
"""A premise and a hypothesis."""

Vector: TypeAlias = "NDArray[np.float64]"

_BATCH_TOKENS = 768
# As shares of the model's depth. The last layers encode little besides the entailment itself.
_POOLED_DEPTHS = (2 / 3, 5 / 6)
# Padding changes a probability by about 1e-6, so a pair this close to a rounding boundary is scored alone.
_ROUNDING_MARGIN = 5e-5
_OTHER_JUDGES = "name a hosted judge with `--judge MODEL`, or use recorded votes with `--replay FILE`"


class Score(NamedTuple):
    """Probabilities, rounded to two decimal places."""

    entails: float
    contradicts: float


@dataclass(frozen=True, slots=True)
class PoolingRequest:
    premise: str
    hypothesis: str


class Pooled(NamedTuple):
    """Hidden states: their means over the premise and over the hypothesis, and their maxima over both."""

    means: Vector
    maxima: Vector
    tokens: int


def require_extra() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise RubricError(
            "the embedded judge needs the `local` extra, which is not installed",
            'in a clone of the project, run `pip install ".[local]"` (for a small CPU-only torch, first '
            f"install it as https://pytorch.org/get-started/locally/ shows); or {_OTHER_JUDGES}",
        )


class EntailmentModel:
    """A tokenizer and a classifier from transformers. Not thread-safe."""

    def __init__(self, name: str, tokenizer: Any, network: Any) -> None:
        self._tokenizer, self._network = tokenizer, network
        labels = {label.lower(): index for index, label in network.config.id2label.items()}
        if "entailment" not in labels:
            raise RubricError(
                f"`{name}` is not an entailment model: none of its labels is `entailment`",
                "name a model that was trained for natural language inference",
            )
        self._entails, self._contradicts = labels["entailment"], labels.get("contradiction")
        positions = getattr(network.config, "max_position_embeddings", None) or 512
        # Four go to separators, and RoBERTa reserves two positions.
        self.capacity: int = min(tokenizer.model_max_length, positions) - 6
        self.count_tokens = lru_cache(maxsize=4096)(self._count_tokens)

    def _count_tokens(self, text: str) -> int:
        encoded = self._tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False)
        return len(encoded["input_ids"])

    def score_batch(self, pairs: Sequence[Pair]) -> dict[Pair, Score]:
        """Score the first pair, and others of similar length. No score depends on the rest of the batch."""
        sizes = {pair: self.count_tokens(pair[0]) + self.count_tokens(pair[1]) for pair in pairs}
        first = sizes[pairs[0]]
        # Padding costs as much as text.
        similar_length = [pair for pair, size in sizes.items() if abs(size - first) <= first * 0.1 + 2]
        batch = similar_length[: max(1, _BATCH_TOKENS // (first + 4))]
        scores = {}
        for pair, exact in zip(batch, self._run(batch), strict=True):
            if len(batch) > 1 and any(abs(p * 100 % 1 - 0.5) < _ROUNDING_MARGIN * 100 for p in exact):
                exact = self._run([pair])[0]
            scores[pair] = Score(round(exact[0], 2), round(exact[1], 2))
        return scores

    def pool(self, request: PoolingRequest) -> Pooled:
        """It is run alone, since the padding of a batch would change the last digits."""
        import numpy as np

        inputs, output = self._forward([(request.premise, request.hypothesis)], output_hidden_states=True)
        layers = output.get("hidden_states") or output["encoder_hidden_states"]
        states = [layers[round(depth * (len(layers) - 1))][0].double().numpy() for depth in _POOLED_DEPTHS]
        in_hypothesis = np.array([part == 1 for part in inputs.sequence_ids(0)])
        means = [state[part].mean(axis=0) for state in states for part in (~in_hypothesis, in_hypothesis)]
        maxima = [state.max(axis=0) for state in states]
        return Pooled(np.concatenate(means), np.concatenate(maxima), int((~in_hypothesis).sum()))

    def _forward(self, batch: Sequence[Pair], **options: bool) -> tuple[Any, Any]:
        import torch

        premises, hypotheses = map(list, zip(*batch, strict=True))
        # A `[SEP]` in the evidence has to stay text.
        inputs = self._tokenizer(
            premises, hypotheses, padding=True, split_special_tokens=True, return_tensors="pt"
        )
        with torch.inference_mode(), only_used_positions(self._network, inputs["input_ids"].shape[1]):
            return inputs, self._network(**inputs, **options)

    def _run(self, batch: Sequence[Pair]) -> list[tuple[float, float]]:
        rows = self._forward(batch)[1].logits.softmax(-1).tolist()
        contradiction = self._contradicts
        return [(row[self._entails], 0.0 if contradiction is None else row[contradiction]) for row in rows]


def load_model(name: str, revision: str | None) -> EntailmentModel:
    """Load the model from a folder or the local Hugging Face cache, or else download it."""
    try:
        with _quiet():
            try:
                tokenizer, network = _load(name, revision, local_files_only=True)
            except Exception:
                tokenizer, network = _load(name, revision, local_files_only=False)
    except ImportError as error:
        raise RubricError(
            f"the embedded judge cannot start: {one_line(str(error), 200)}",
            f'in a clone of the project, run `pip install ".[local]"` again; or {_OTHER_JUDGES}',
        ) from None
    except Exception as error:  # the hub, the tokenizer and safetensors share no base class
        raise RubricError(
            f"cannot load the embedded judge's model `{name}`: {one_line(str(error), 200)}",
            "its first use needs the network and disk space; set `model` in a profile to a folder that "
            f"contains it, {_OTHER_JUDGES}",
        ) from None
    return EntailmentModel(name, tokenizer, network)


def _load(name: str, revision: str | None, local_files_only: bool) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    source = {"revision": revision, "local_files_only": local_files_only}
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False, **source)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise OSError("its tokenizer files are missing")
    # Half precision is slow on most CPUs, and its results differ between them.
    network, report = AutoModelForSequenceClassification.from_pretrained(
        name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True, **source
    )
    if report["missing_keys"]:
        raise OSError("it has no trained classifier")
    return tokenizer, network.eval().requires_grad_(False)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence the loaders, and leave the host program's own settings as they were."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from transformers.utils import logging as transformers_logging

        loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub")]
        levels, had_bars = (
            [logger.level for logger in loggers],
            transformers_logging.is_progress_bar_enabled(),
        )
        transformers_logging.disable_progress_bar()
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
            if had_bars:
                transformers_logging.enable_progress_bar()
