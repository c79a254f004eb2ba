"""A real, small embedding model behind `POST /v1/embeddings`. It runs in the peers' environment."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession, SessionOptions
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
LONGEST_INPUT = 256  # In tokens. The model was published with this limit.

options = SessionOptions()
options.intra_op_num_threads = 1  # The service needs a core too.
session = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
tokenizer.padding = tokenizer.truncation = None
encode = tokenizer.compile().encode


def embed(text: str) -> tuple[list[float], int]:
    *tokens, closing = encode(text).ids
    ids = np.array([[*tokens[: LONGEST_INPUT - 1], closing]], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    return session.run(None, inputs)[0][0].mean(axis=0).tolist(), ids.size


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self._answer({})

    def do_POST(self) -> None:
        made = list(map(embed, json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]))
        data = [{"index": index, "embedding": vector} for index, (vector, _) in enumerate(made)]
        self._answer({"data": data, "usage": {"prompt_tokens": sum(tokens for _, tokens in made)}})

    def _answer(self, body: dict) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
