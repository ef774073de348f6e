"""The sentence model, which turns text into vectors. It needs the `meaning` extra."""

import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import NDArray

from backtrail.errors import BacktrailError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
_WEIGHTS, _TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"


def model_folder() -> Path:
    """Outside the data folder, so that homes share it and backups leave it out."""
    chosen = os.environ.get("BACKTRAIL_MODELS")
    models = Path(chosen) if chosen else platformdirs.user_cache_path("backtrail") / "models"
    return models / REPOSITORY.partition("/")[2]


def is_installed() -> bool:
    libraries = ("huggingface_hub", "onnxruntime", "tokenizers")
    return all(importlib.util.find_spec(name) for name in libraries)


def is_downloaded() -> bool:
    return all((model_folder() / name).is_file() for name in (_WEIGHTS, _TOKENIZER))


def download() -> None:
    if is_downloaded():
        return
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    import huggingface_hub

    try:
        for name in (_TOKENIZER, _WEIGHTS):
            huggingface_hub.hf_hub_download(REPOSITORY, name, local_dir=model_folder(), token=False)
    except Exception as error:  # the client raises its own, httpx's and the system's
        raise BacktrailError(
            f"Cannot download the model {REPOSITORY} ({type(error).__name__}). "
            "Search goes on by words."
        ) from error


class SentenceModel:
    def __init__(self) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # no pool of spinning threads
        options.enable_cpu_mem_arena = False
        try:
            self._tokenizer = Tokenizer.from_file(str(model_folder() / _TOKENIZER)).compile()
            self._session = onnxruntime.InferenceSession(
                model_folder() / _WEIGHTS, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # neither library has a narrower base class
            raise BacktrailError(
                f"The model in {model_folder()} is damaged. Delete that folder to fetch it again."
            ) from error

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector for each text."""
        # One at a time: the model quantises by batch, so a vector would depend on its neighbours.
        return np.array([self._embed(text) for text in texts], np.float32).reshape(-1, DIMENSIONS)

    def _embed(self, text: str) -> NDArray[np.float32]:
        encoding = self._tokenizer.encode(text.encode(errors="replace").decode(), padding=None)
        ids = np.array([encoding.ids], np.int64)  # the tokenizer's file cuts them at 128
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)
