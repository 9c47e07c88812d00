"""Find health reports in social-media posts."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from smm4h.base.errors import UserError
    from smm4h.estimator import PostClassifier
    from smm4h.pipeline import run
    from smm4h.scoring.loading import load
    from smm4h.selection.power_set import best_subset
    from smm4h.study.counting import count
    from smm4h.study.evaluation import evaluate
    from smm4h.study.merging import merge
    from smm4h.study.reading import read_posts
    from smm4h.study.suggesting import suggest
    from smm4h.text.cleaning import clean

__version__ = "0.2.0"
__all__ = [
    "PostClassifier",
    "UserError",
    "best_subset",
    "clean",
    "count",
    "evaluate",
    "load",
    "merge",
    "read_posts",
    "run",
    "suggest",
]

# ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Imported on first use, so that `smm4h --help` and a compressed model never wait for torch.
_HOMES = {
    "PostClassifier": "estimator",
    "UserError": "base.errors",
    "best_subset": "selection.power_set",
    "clean": "text.cleaning",
    "count": "study.counting",
    "evaluate": "study.evaluation",
    "load": "scoring.loading",
    "merge": "study.merging",
    "read_posts": "study.reading",
    "run": "pipeline",
    "suggest": "study.suggesting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'smm4h' has no attribute {name!r}")
    # Some libraries draw a random number as they are imported.
    with import_module("smm4h.base.randomness").own_randomness():
        return globals().setdefault(name, getattr(import_module(f"smm4h.{_HOMES[name]}"), name))
