"""Writes a GPT-2 of transformers as a file for llama.cpp, in single precision."""

import json

import gguf


def write(model, tokenizer, path):
    config = model.config
    writer = gguf.GGUFWriter(path, "gpt2")
    writer.add_block_count(config.n_layer)
    writer.add_context_length(config.n_positions)
    writer.add_embedding_length(config.n_embd)
    writer.add_feed_forward_length(4 * config.n_embd)
    writer.add_head_count(config.n_head)
    writer.add_layer_norm_eps(config.layer_norm_epsilon)

    tokens = tokenizer.convert_ids_to_tokens(range(config.vocab_size))
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    kinds[config.eos_token_id] = gguf.TokenType.CONTROL
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config.n_layer)
    for name, weight in model.named_parameters():
        # GPT-2's layers keep their matrices transposed.
        values = weight.T if ".h." in name and weight.ndim == 2 else weight
        writer.add_tensor(
            names.get_name(name, (".weight", ".bias")), values.detach().contiguous().numpy()
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
