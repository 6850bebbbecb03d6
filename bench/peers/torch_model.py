"""The stock transformers model, as both tuned scripts start from it."""

from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, PreTrainedModel


def load(folder: Path, dtype: torch.dtype = torch.float32) -> PreTrainedModel:
    """Load a classifier whose last feed-forward block sees the first position only."""
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=dtype)
    model.requires_grad_(False)
    if model.config.model_type == "distilbert":
        attention = model.base_model.transformer.layer[-1].sa_layer_norm
    else:
        attention = model.base_model.encoder.layer[-1].attention.output
    attention.register_forward_hook(lambda _module, _inputs, output: output[:, :1])
    return model


def forward(
    model: PreTrainedModel,
    ids: torch.Tensor,
    segments: torch.Tensor,
    mask: torch.Tensor,
) -> torch.Tensor:
    has_segments = getattr(model.config, "type_vocab_size", 0) > 1
    extra = {"token_type_ids": segments} if has_segments else {}
    return model(input_ids=ids, attention_mask=mask, **extra).logits
