"""The models: the architectures and sizes of public checkpoints, with seeded random weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import transformers as hf

Built = tuple[torch.nn.Module, tuple[torch.Tensor, ...]]

_MINILM = {
    "hidden_size": 384,
    "num_hidden_layers": 6,
    "num_attention_heads": 12,
    "intermediate_size": 1536,
}
SMOLLM = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "tie_word_embeddings": True,
}


class Encoder(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return (self.model(*inputs).last_hidden_state,)


class Decoder(torch.nn.Module):
    """The last token's logits, and the keys and values that the tokens add to each layer."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor, *past: torch.Tensor) -> tuple[torch.Tensor, ...]:
        cache = hf.DynamicCache(config=self.model.config)
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(tokens, past_key_values=cache, use_cache=True, logits_to_keep=1).logits
        count = tokens.shape[1]
        return logits, *(x[:, :, -count:] for at in cache.layers for x in (at.keys, at.values))


def text(config: dict[str, int], batch: int, length: int) -> Built:
    model = hf.BertModel(hf.BertConfig(**config), add_pooling_layer=False)
    lengths = length - torch.arange(batch) * (length // (2 * batch))
    mask = (torch.arange(length) < lengths[:, None]).long()
    return Encoder(model), (torch.randint(30000, (batch, length)), mask)


def image(make: Callable[[], torch.nn.Module]) -> Built:
    model, pixels = make(), torch.randn(1, 3, 224, 224)
    # Without real statistics, the activations of a deep random network vanish or explode.
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        model.train()(torch.randn(2, 3, 224, 224))
    return Encoder(model), (pixels,)


def llm(length: int, context: int) -> Built:
    model = hf.LlamaForCausalLM(hf.LlamaConfig(**SMOLLM))
    past = [torch.randn(1, 3, context, 64) for _ in range(60 if context else 0)]
    return Decoder(model), (torch.randint(49152, (1, length)), *past)


@dataclass(frozen=True)
class Model:
    make: Callable[[], Built]
    dtype: torch.dtype = torch.float32

    def build(self, dtype: torch.dtype | None = None) -> Built:
        """The same numbers at every call. `dtype` holds them in a wider type."""
        torch.manual_seed(0)
        module, inputs = self.make()
        for step in (self.dtype, dtype or self.dtype):
            for parameter in module.parameters():
                parameter.data = parameter.data.to(step)
            inputs = tuple(x.to(step) if x.is_floating_point() else x for x in inputs)
        return module.eval().requires_grad_(False), inputs


MODELS = {
    "minilm-1x32": Model(partial(text, _MINILM, 1, 32)),
    "minilm-2x512": Model(partial(text, _MINILM, 2, 512)),
    "bert-1x128": Model(partial(text, {}, 1, 128)),
    "vit-1": Model(partial(image, lambda: hf.ViTModel(hf.ViTConfig(), add_pooling_layer=False))),
    "resnet50-1": Model(partial(image, lambda: hf.ResNetModel(hf.ResNetConfig()))),
    "mobilenetv2-1": Model(partial(image, lambda: hf.MobileNetV2Model(hf.MobileNetV2Config()))),
    "smollm-prefill-256": Model(partial(llm, 256, 0)),
    "smollm-decode-256": Model(partial(llm, 1, 256)),
    "bert-1x128-bf16": Model(partial(text, {}, 1, 128), torch.bfloat16),
    "smollm-decode-256-bf16": Model(partial(llm, 1, 256), torch.bfloat16),
}
