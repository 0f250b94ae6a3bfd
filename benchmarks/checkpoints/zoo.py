"""The pretrained models, which are downloaded from Hugging Face, and a batch for each."""

import argparse

import torch
import transformers

MODELS = {
    "bert": ("google-bert/bert-base-uncased", "AutoModelForMaskedLM"),
    "gpt2": ("openai-community/gpt2", "AutoModelForCausalLM"),
    "resnet": ("microsoft/resnet-50", "AutoModelForImageClassification"),
}
TASKS = ["inference", "training"]

Batch = dict[str, torch.Tensor]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--sequences", type=int, default=4, help="in a batch of text")
    parser.add_argument("--length", type=int, default=128, help="of a sequence")
    parser.add_argument("--images", type=int, default=8, help="in a batch")
    parser.add_argument("--autocast", action="store_true", help="to bfloat16")


def load(name: str, options: argparse.Namespace) -> tuple[torch.nn.Module, Batch, torch.Tensor]:
    """The model, a batch and its labels."""
    path, kind = MODELS[name]
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = getattr(transformers, kind).from_pretrained(path)
    torch.manual_seed(0)
    if name == "resnet":
        # The first call would set this, and so make Dynamo trace again.
        model.config.problem_type = "single_label_classification"
        images = torch.randn(options.images, 3, 224, 224)
        return model, {"pixel_values": images}, torch.randint(1000, (options.images,))
    tokens = torch.randint(1000, 20000, (options.sequences, options.length))
    return model, {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}, tokens
