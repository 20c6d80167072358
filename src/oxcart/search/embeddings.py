"""Texts as vectors, from a small sentence-transformers model in ONNX."""

import os

import numpy as np
from numpy.typing import NDArray

from oxcart.core.errors import ModelError
from oxcart.core.text import is_chinese, shorten
from oxcart.models.embedding_files import EmbeddingFiles

Vector = NDArray[np.float32]

_MOST_TOKENS = 256
_EVERYDAY_CHINESE = "请把备用钥匙放进储物柜"


class Embedder:
    def __init__(self, files: EmbeddingFiles) -> None:
        # Or ONNX Runtime keeps a device id and reports to Microsoft. Its API's switch comes too late.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # more would spin between calls, and slow the language model
        options.log_severity_level = 4
        try:
            self._tokenizer = Tokenizer.from_file(str(files.tokenizer))
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(_MOST_TOKENS)
            self._session = onnxruntime.InferenceSession(files.weights, options, ["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.size = len(self.vector_of("A first try."))
        except Exception as error:  # both libraries raise bare ones
            raise ModelError(f"{files.weights} cannot be run: {shorten(str(error), 120)}") from error
        tokens = self._tokenizer.encode(_EVERYDAY_CHINESE).tokens
        self.reads_chinese = not {"[UNK]", "<unk>"}.intersection(tokens)
        self.fingerprint = f"{files.weights}:{files.weights.stat().st_size}"

    def can_read(self, text: str) -> bool:
        return self.reads_chinese or not is_chinese(text)

    def vector_of(self, text: str) -> Vector:
        """The mean over its tokens, of length 1.

        Texts go one at a time: in a quantised model, a text's vector would depend on the rest of its batch.
        """
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        by_token = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        mean = np.atleast_2d(by_token).mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), np.float32)
