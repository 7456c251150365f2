"""Model folders with random weights, and the networks that they describe, the slow way."""

import json

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax

WIDTH, HEADS, LAYERS, PATCH, SIDE, EPSILON = 32, 2, 2, 4, 4, 1e-6
MEAN, SPREAD = [0.48, 0.45, 0.4], [0.2, 0.25, 0.3]
WORDS = ["</s>", "<unk>", "red", "bus", "cat", "photo"]
TEXT_LENGTH = 12
_SHAPE = {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "layer_norm_eps": EPSILON}
_DINO_BLOCK = [
    *("norm1", "attention.attention.query", "attention.attention.key"),
    *("attention.attention.value", "attention.output.dense", "norm2", "mlp.fc1", "mlp.fc2"),
]
_SIGLIP_BLOCK = [
    *("layer_norm1", "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    *("self_attn.out_proj", "layer_norm2", "mlp.fc1", "mlp.fc2"),
]


def write_dinov2(folder, seed=0):
    layers = [f"encoder.layer.{n}.{part}" for n in range(LAYERS) for part in _DINO_BLOCK]
    shapes = _layers("layernorm", "embeddings.patch_embeddings.projection", *layers)
    shapes |= {f"encoder.layer.{n}.layer_scale{m}.lambda1": (WIDTH,) for n in (0, 1) for m in "12"}
    shapes["embeddings.cls_token"] = (1, 1, WIDTH)
    shapes["embeddings.position_embeddings"] = (1, 1 + SIDE**2, WIDTH)
    return _write(folder, {"model_type": "dinov2", "patch_size": PATCH, **_SHAPE}, shapes, seed)


def write_siglip(folder, seed=0):
    from tokenizers import Tokenizer, models, pre_tokenizers

    towers = [f"{t}_model.encoder.layers.{n}" for t in ("text", "vision") for n in range(LAYERS)]
    head = ["attention.out_proj", "layernorm", "mlp.fc1", "mlp.fc2"]
    shapes = _layers(
        *(f"{block}.{part}" for block in towers for part in _SIGLIP_BLOCK),
        *(f"vision_model.head.{part}" for part in head),
        *("vision_model.embeddings.patch_embedding", "vision_model.post_layernorm"),
        *("text_model.final_layer_norm", "text_model.head"),
    )
    shapes |= {
        "vision_model.embeddings.position_embedding.weight": (SIDE**2, WIDTH),
        "vision_model.head.probe": (1, 1, WIDTH),
        "vision_model.head.attention.in_proj_weight": (3 * WIDTH, WIDTH),
        "vision_model.head.attention.in_proj_bias": (3 * WIDTH,),
        "text_model.embeddings.token_embedding.weight": (len(WORDS), WIDTH),
        "text_model.embeddings.position_embedding.weight": (TEXT_LENGTH, WIDTH),
    }
    config = {"model_type": "siglip", "text_config": _SHAPE, "vision_config": _SHAPE}
    _write(folder, config, shapes, seed)
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(WORDS)}, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"pad_token": "</s>", "do_lower_case": True}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return str(folder)


def _layers(*names):
    shapes = {}
    for name in names:
        shape = (WIDTH, WIDTH)
        if "norm" in name:
            shape = (WIDTH,)
        elif "patch" in name:
            shape = (WIDTH, 3, PATCH, PATCH)
        elif "fc" in name:
            shape = (4 * WIDTH, WIDTH) if name.endswith("fc1") else (WIDTH, 4 * WIDTH)
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


def _write(folder, config, shapes, seed):
    rng = np.random.default_rng(seed)
    tensors = {name: rng.normal(0, 0.15, shape).astype("f") for name, shape in shapes.items()}
    for name, tensor in tensors.items():
        tensor += "norm" in name and name.endswith("weight")
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    scaling = {"image_mean": MEAN, "image_std": SPREAD}
    (folder / "preprocessor_config.json").write_text(json.dumps(scaling))
    return str(folder)


class Naive:
    """Takes pictures of exactly SIDE × SIDE patches."""

    def __init__(self, folder):
        self.tensors = load_file(f"{folder}/model.safetensors")

    def dinov2(self, picture):
        tokens = self.convolve("embeddings.patch_embeddings.projection", picture)
        tokens = np.vstack([self.tensors["embeddings.cls_token"][0], tokens])
        tokens = tokens + self.tensors["embeddings.position_embeddings"][0]
        for name in (f"encoder.layer.{n}" for n in range(LAYERS)):
            scales = [self.tensors[f"{name}.layer_scale{m}.lambda1"] for m in "12"]
            tokens = self.block(name, _DINO_BLOCK, tokens, exact_gelu, scales)
        return self.norm("layernorm", tokens)

    def siglip_picture(self, picture):
        tokens = self.convolve("vision_model.embeddings.patch_embedding", picture)
        tokens = self.norm("vision_model.post_layernorm", self.tower("vision_model", tokens))
        head = "vision_model.head"
        weights = np.split(self.tensors[f"{head}.attention.in_proj_weight"], 3)
        biases = np.split(self.tensors[f"{head}.attention.in_proj_bias"], 3)
        inputs = self.tensors[f"{head}.probe"][0], tokens, tokens
        mixed = attend(*(x @ w.T + b for x, w, b in zip(inputs, weights, biases, strict=True)))
        pooled = self.dense(f"{head}.attention.out_proj", mixed)
        wide = self.dense(f"{head}.mlp.fc1", self.norm(f"{head}.layernorm", pooled))
        return (pooled + self.dense(f"{head}.mlp.fc2", tanh_gelu(wide)))[0]

    def siglip_text(self, words):
        ids = [WORDS.index(word) for word in words] + [0] * (TEXT_LENGTH - len(words))
        tokens = self.tensors["text_model.embeddings.token_embedding.weight"][ids]
        tokens = self.norm("text_model.final_layer_norm", self.tower("text_model", tokens))
        return self.dense("text_model.head", tokens[-1])

    def tower(self, name, tokens):
        tokens = tokens + self.tensors[f"{name}.embeddings.position_embedding.weight"]
        for n in range(LAYERS):
            tokens = self.block(f"{name}.encoder.layers.{n}", _SIGLIP_BLOCK, tokens, tanh_gelu)
        return tokens

    def block(self, name, parts, tokens, gelu, scales=(1, 1)):
        first, query, key, value, mix, second, expand, contract = (f"{name}.{p}" for p in parts)
        mixed = attend(*(self.dense(n, self.norm(first, tokens)) for n in (query, key, value)))
        tokens = tokens + scales[0] * self.dense(mix, mixed)
        wide = gelu(self.dense(expand, self.norm(second, tokens)))
        return tokens + scales[1] * self.dense(contract, wide)

    def convolve(self, name, picture):
        cells = ((picture / 255 - MEAN) / SPREAD).reshape(SIDE, PATCH, SIDE, PATCH, 3)
        tokens = np.einsum("ryqxc,ocyx->rqo", cells, self.tensors[f"{name}.weight"])
        return tokens.reshape(-1, WIDTH) + self.tensors[f"{name}.bias"]

    def dense(self, name, x):
        return x @ self.tensors[f"{name}.weight"].T + self.tensors[f"{name}.bias"]

    def norm(self, name, x):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + EPSILON)
        return x * self.tensors[f"{name}.weight"] + self.tensors[f"{name}.bias"]


def attend(*queries_keys_values):
    heads = zip(*(np.split(each, HEADS, axis=1) for each in queries_keys_values), strict=True)
    return np.hstack([softmax(q @ k.T / np.sqrt(q.shape[1]), axis=1) @ v for q, k, v in heads])


def exact_gelu(x):
    return x * (1 + erf(x / np.sqrt(2))) / 2


def tanh_gelu(x):
    return x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2
