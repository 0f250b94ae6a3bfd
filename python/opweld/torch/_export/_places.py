"""Where in a model an op comes from."""

from __future__ import annotations

import functools
import re
import traceback
from pathlib import Path

import torch
from torch.fx import Node

_PYTORCH = Path(torch.__file__).parent
_OPWELD = Path(__file__).parents[2]
_FRAME = re.compile(r'File "(.*)", line (\d+)')


@functools.cache
def is_models_code(file: str) -> bool:
    return not any(map(Path(file).is_relative_to, (_PYTORCH, _OPWELD)))


def module_path(node: Node) -> str:
    """Such as "encoder.layer.3.attention". It is empty for the model itself."""
    stack = node.meta.get("nn_module_stack")
    return str(next(reversed(stack.values()))[0]) if stack else ""


def _describe(path: str, frames: list[tuple[str, object]]) -> str:
    frames = [frame for frame in frames if is_models_code(frame[0])] or frames
    return f"in {path or 'the model'}" + (" at {}:{}".format(*frames[-1]) if frames else "")


def place_of(node: Node) -> str:
    """Such as "in encoder.layer.3 at model.py:12"."""
    return _describe(module_path(node), _FRAME.findall(node.meta.get("stack_trace") or ""))


def place_of_error(model: torch.nn.Module, error: Exception) -> str:
    """The same for an error that was raised while the model ran."""
    paths = {id(module): path for path, module in model.named_modules()}
    frames = list(traceback.walk_tb(error.__traceback__))
    owners = [paths.get(id(frame.f_locals.get("self"))) for frame, _ in frames]
    path = next((x for x in reversed(owners) if x is not None), "")
    return _describe(path, [(frame.f_code.co_filename, line) for frame, line in frames])
