"""A speed-up for DeBERTa, which otherwise projects all 512 relative positions in each layer of each batch.

A batch of n tokens uses only the distances within n of zero, so leaving out the others changes no score.
It relies on attributes of transformers' implementation. A model that lacks them runs as it is.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def only_used_positions(network: Any, length: int) -> Iterator[None]:
    """While it is open, the network takes no input of more than `length` tokens."""
    encoder = getattr(network.base_model, "encoder", None)
    layers = [module for module in network.modules() if hasattr(module, "pos_ebd_size")]
    span = layers[0].pos_ebd_size if layers else 0
    if encoder is None or not hasattr(encoder, "get_rel_embedding") or length >= span:
        yield
        return
    used = encoder.get_rel_embedding()[span - length : span + length]
    encoder.get_rel_embedding = lambda: used
    for layer in layers:
        layer.pos_ebd_size = length
    try:
        yield
    finally:
        del encoder.get_rel_embedding
        for layer in layers:
            layer.pos_ebd_size = span
