"""Converts the download of HuggingFaceTB/SmolLM3-3B in the current folder to f16.gguf."""

import json
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  It teaches NumPy the type of the weights.
from safetensors import safe_open

config = json.loads(Path("config.json").read_text())
layers, heads, kv_heads = (
    config[f"num_{name}"] for name in ("hidden_layers", "attention_heads", "key_value_heads")
)

writer = gguf.GGUFWriter("f16.gguf", "smollm3", use_temp_file=True)
writer.add_block_count(layers)
writer.add_head_count(heads)
writer.add_head_count_kv(kv_heads)
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

tokenizer = json.loads(Path("tokenizer.json").read_text())
added = {each["content"]: each for each in tokenizer["added_tokens"]}
ids = tokenizer["model"]["vocab"] | {token: each["id"] for token, each in added.items()}
tokens = sorted(ids, key=ids.get)
kinds = {
    token: gguf.TokenType.CONTROL if each["special"] else gguf.TokenType.USER_DEFINED
    for token, each in added.items()
}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smaug-bpe")
writer.add_token_list(tokens)
writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
gguf.SpecialVocab(".", load_merges=True).add_to_gguf(writer)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, layers)
for path in sorted(Path().glob("*.safetensors")):
    with safe_open(path, "numpy") as weights:
        for name in weights.keys():  # noqa: SIM118  It is not a dictionary.
            tensor = weights.get_tensor(name)
            if count := {"q_proj": heads, "k_proj": kv_heads}.get(name.split(".")[-2]):
                # llama.cpp rotates neighbouring rows of a head, and the download rotates its two halves.
                tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            kind = "float32" if tensor.ndim == 1 else "float16"
            writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), tensor.astype(kind))

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
