"""The language models: where they come from, and running them. They need the `meaning` extra."""

import importlib.util
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock
from numpy.typing import NDArray

from backtrail.errors import BacktrailError

DIMENSIONS = 384  # of both sentence models
_WEIGHTS = "onnx/model_quantized.onnx"
_CHECKPOINT, _CONFIG = "model.safetensors", "config.json"
_MAX_TOKENS = 128
_LIBRARIES = (
    "huggingface_hub",
    "onnx",
    "onnxruntime",
    "safetensors",
    "sentencepiece",
    "tokenizers",
)

_Encoder = Callable[[list[str]], list[list[int]]]  # to the ids of tokens, and of their types


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in _LIBRARIES)


@dataclass(frozen=True)
class Model:
    repository: str
    tokenizer: str = "tokenizer.json"
    is_onnx: bool = False  # otherwise it is converted here, once

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]

    @property
    def folder(self) -> Path:
        """Where its files are: outside the home, so that homes share it and backups omit it."""
        chosen = os.environ.get("BACKTRAIL_MODELS")
        models = Path(chosen) if chosen else platformdirs.user_cache_path("backtrail") / "models"
        return models / self.name

    def is_downloaded(self) -> bool:
        return all((self.folder / name).is_file() for name in (_WEIGHTS, self.tokenizer))

    def is_usable(self) -> bool:
        return self.is_downloaded() and is_installed()

    def download(self) -> None:
        if self.is_downloaded():
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):  # another home may be fetching it
            if not self.is_downloaded():
                self._download()

    def _download(self) -> None:
        self._fetch(self.tokenizer, self.folder)
        if self.is_onnx:
            self._fetch(_WEIGHTS, self.folder)
            return
        from backtrail.search import bert

        source = self.folder / "checkpoint"  # a download that was cut short goes on from here
        checkpoint, config = (self._fetch(name, source) for name in (_CHECKPOINT, _CONFIG))
        converted, target = Path(tempfile.mkdtemp(dir=source)), self.folder / _WEIGHTS
        bert.convert(checkpoint, config, converted / target.name)
        shutil.rmtree(target.parent, ignore_errors=True)
        converted.rename(target.parent)
        shutil.rmtree(source)

    def load(self) -> None:
        _loaded(self)

    def unload(self) -> None:
        _runners.pop(self, None)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector for each text."""
        means = np.array([_loaded(self).run(text).mean(axis=0) for text in texts], np.float32)
        means = means.reshape(-1, DIMENSIONS)
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

    def relevance(self, query: str, text: str) -> float:
        """A cross-encoder's log odds that `text` answers `query`."""
        return float(_loaded(self).run(query, text)[0, 0])

    def _fetch(self, name: str, folder: Path) -> Path:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, name, local_dir=folder, token=False))
        except Exception as error:  # the client raises its own, httpx's and the system's
            raise BacktrailError(
                f"Cannot download the model {self.repository} ({type(error).__name__}). "
                "Search goes on without it."
            ) from error


ENGLISH = Model("Xenova/all-MiniLM-L6-v2", is_onnx=True)
# Its tokenizer.json gives the same tokens, but takes five times the memory.
MULTILINGUAL = Model(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "sentencepiece.bpe.model"
)
RERANKER = Model("cross-encoder/ms-marco-MiniLM-L6-v2")


def sentence_model(language: str) -> Model:
    return ENGLISH if language == "en" else MULTILINGUAL


class _Runner:
    def __init__(self, model: Model) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # no pool of spinning threads
        options.enable_cpu_mem_arena = False
        try:
            path = model.folder / model.tokenizer
            self._encode = (_word_pieces if path.suffix == ".json" else _sentence_pieces)(path)
            self._session = onnxruntime.InferenceSession(
                model.folder / _WEIGHTS, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # neither library has a narrower base class
            raise BacktrailError(
                f"The model in {model.folder} is damaged. Delete that folder to fetch it again."
            ) from error
        self._inputs = [each.name for each in self._session.get_inputs()]

    def run(self, *texts: str) -> NDArray[np.float32]:
        """Run the model on one text or pair.

        It quantises by batch, so neighbours in one would change the result.
        """
        tokens = self._encode([text.encode(errors="replace").decode() for text in texts])
        ids, types = np.array(tokens, np.int64)[:, None]
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
        return np.asarray(self._session.run(None, {n: inputs[n] for n in self._inputs})[0][0])


def _word_pieces(path: Path) -> _Encoder:
    from tokenizers import Tokenizer, Truncation

    tokenizer, truncation = Tokenizer.from_file(str(path)).compile(), Truncation(_MAX_TOKENS)

    def encode(texts: list[str]) -> list[list[int]]:
        given = (texts[0], texts[1]) if texts[1:] else texts[0]
        encoding = tokenizer.encode(given, padding=None, truncation=truncation)
        return [encoding.ids, encoding.type_ids]

    return encode


def _sentence_pieces(path: Path) -> _Encoder:
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(model_file=str(path))
    start, end, unknown = 0, 2, 3  # XLM-R's numbers, in which the other pieces follow one later

    def encode(texts: list[str]) -> list[list[int]]:
        pieces = processor.encode(texts[0])[: _MAX_TOKENS - 2]
        ids = [start, *(piece + 1 if piece else unknown for piece in pieces), end]
        return [ids, [0] * len(ids)]

    return encode


_runners: dict[Model, _Runner] = {}


def _loaded(model: Model) -> _Runner:
    return _runners.get(model) or _runners.setdefault(model, _Runner(model))
