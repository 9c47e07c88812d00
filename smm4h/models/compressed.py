"""Run a compressed model's encoder with ONNX Runtime, without torch or transformers."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from smm4h.models.families import KINDS
from smm4h.models.windows import Windows

GRAPH = KINDS["compressed"].weights
TOKENIZER = "tokenizer.json"


class OnnxModel:
    """An int8 encoder that scores one post at a time, with a post on each core.

    Dynamic quantisation scales activations by their largest value in the batch. Batches of one keep a post's answer
    independent of its neighbours, and need no padding.
    """

    def __init__(self, folder: Path, max_length: int, windows: Windows | None = None, _mixed: bool = False) -> None:
        self.max_length, self.windows = max_length, windows
        self.tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(max(max_length, windows.post_length if windows else 0))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(
            # Given bytes and not a path, the graph has no folder from which to name other files as its weights.
            (folder / GRAPH).read_bytes(),
            options,
            ["CPUExecutionProvider"],
            # On a CPU this fused kernel is several times slower than the two that it replaces.
            disabled_optimizers=["SkipLayerNormFusion"],
        )

    def logits(self, texts: list[str]) -> tuple[np.ndarray, int]:
        """Return (rows, classes) logits for cleaned posts, and the number of posts that were truncated."""
        encodings = self.tokenizer.encode_batch_fast(texts)
        posts = []
        for encoding in encodings:
            ids, special = encoding.ids, encoding.special_tokens_mask or [0]
            posts.append(self.windows.split(ids, self.max_length, special[0], special[-1]) if self.windows else [ids])
        with ThreadPoolExecutor(_cores()) as pool:
            logits = np.concatenate(list(pool.map(self._run, [window for post in posts for window in post])))
        truncated = sum(bool(encoding.overflowing) for encoding in encodings)
        return self.windows.pool(logits, posts) if self.windows else logits, truncated

    def _run(self, input_ids: list[int]) -> np.ndarray:
        return self.session.run(None, {"input_ids": np.array([input_ids], np.int64)})[0]


load = OnnxModel


def _cores() -> int:
    """Count the cores that we may use. Launchers and Ray share them out through OMP_NUM_THREADS."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdigit() and int(limit) else available
