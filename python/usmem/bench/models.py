"""The names, shapes and types in three models' state dicts, worked out from their architectures."""

import math
from collections.abc import Callable

# The shape and the element type, by name.
Shapes = dict[str, tuple[tuple[int, ...], str]]


def _layer(name: str, *shape: int, bias: bool = False, dtype: str = "float32") -> Shapes:
    weight: Shapes = {f"{name}.weight": (shape, dtype)}
    return weight | {f"{name}.bias": (shape[:1], dtype)} if bias else weight


def _batch_norm(name: str, channels: int) -> Shapes:
    parts = ("weight", "bias", "running_mean", "running_var")
    vectors: Shapes = {f"{name}.{part}": ((channels,), "float32") for part in parts}
    return vectors | {f"{name}.num_batches_tracked": ((), "int64")}


def _convolution(name: str, norm: str, outputs: int, inputs: int, side: int = 1) -> Shapes:
    return _layer(name, outputs, inputs, side, side) | _batch_norm(norm, outputs)


def resnet50() -> Shapes:
    """320 tensors, 97 MiB."""
    shapes, inputs = _convolution("conv1", "bn1", 64, 3, 7), 64
    for stage, blocks in enumerate((3, 4, 6, 3)):
        width = 64 << stage
        for block in range(blocks):
            at = f"layer{stage + 1}.{block}"
            shapes |= _convolution(f"{at}.conv1", f"{at}.bn1", width, inputs)
            shapes |= _convolution(f"{at}.conv2", f"{at}.bn2", width, width, 3)
            shapes |= _convolution(f"{at}.conv3", f"{at}.bn3", 4 * width, width)
            if block == 0:
                at += ".downsample"
                shapes |= _convolution(f"{at}.0", f"{at}.1", 4 * width, inputs)
            inputs = 4 * width
    return shapes | _layer("fc", 1000, inputs, bias=True)


def _inverted_block(at: str, outputs: int, inputs: int, expansion: int, side: int) -> Shapes:
    inner, squeezed = inputs * expansion, inputs // 4
    expands = expansion > 1
    shapes = _convolution(f"{at}.conv_pw", f"{at}.bn1", inner, inputs) if expands else {}
    shapes |= _convolution(f"{at}.conv_dw", f"{at}.bn{1 + expands}", inner, 1, side)
    shapes |= _layer(f"{at}.se.conv_reduce", squeezed, inner, 1, 1, bias=True)
    shapes |= _layer(f"{at}.se.conv_expand", inner, squeezed, 1, 1, bias=True)
    last = "conv_pwl" if expands else "conv_pw"
    return shapes | _convolution(f"{at}.{last}", f"{at}.bn{2 + expands}", outputs, inner)


def efficientnet_b4() -> Shapes:
    """706 tensors, 74 MiB."""
    shapes, inputs = _convolution("conv_stem", "bn1", 48, 3, 3), 48
    # Each stage's blocks, channels and kernel side.
    stages = (2, 24, 3), (4, 32, 3), (4, 56, 5), (6, 112, 3), (6, 160, 5), (8, 272, 5), (2, 448, 3)
    for stage, (blocks, outputs, side) in enumerate(stages):
        for block in range(blocks):
            at = f"blocks.{stage}.{block}"
            shapes |= _inverted_block(at, outputs, inputs, 6 if stage else 1, side)
            inputs = outputs
    shapes |= _convolution("conv_head", "bn2", 4 * inputs, inputs)
    return shapes | _layer("classifier", 1000, 4 * inputs, bias=True)


def decoder_1b() -> Shapes:
    """146 tensors, 2.3 GiB: a language model with the dimensions of Llama 3.2 1B."""
    width, keys, hidden = 2048, 512, 8192
    each_layer = {
        "self_attn.q_proj": (width, width),
        "self_attn.k_proj": (keys, width),
        "self_attn.v_proj": (keys, width),
        "self_attn.o_proj": (width, width),
        "mlp.gate_proj": (hidden, width),
        "mlp.up_proj": (hidden, width),
        "mlp.down_proj": (width, hidden),
        "input_layernorm": (width,),
        "post_attention_layernorm": (width,),
    }
    shapes = _layer("model.embed_tokens", 128256, width, dtype="bfloat16")
    for layer in range(16):
        for name, shape in each_layer.items():
            shapes |= _layer(f"model.layers.{layer}.{name}", *shape, dtype="bfloat16")
    return shapes | _layer("model.norm", width, dtype="bfloat16")


MODELS: dict[str, Callable[[], Shapes]] = {
    "ResNet-50": resnet50,
    "EfficientNet-B4": efficientnet_b4,
    "1B": decoder_1b,
}


def scaled(shapes: Shapes, scale: float) -> Shapes:
    """The same tensors with shorter first axes, for `usmem bench --scale`."""
    return {
        name: ((math.ceil(shape[0] * scale), *shape[1:]) if shape else (), dtype)
        for name, (shape, dtype) in shapes.items()
    }


def nbytes_of(shape: tuple[int, ...], dtype: str) -> int:
    return math.prod(shape) * {"bfloat16": 2, "float32": 4, "int64": 8}[dtype]
