"""Writes a fitted model as sniffd/counting/model.toml."""

import json
from hashlib import sha256

_INTRODUCTION = """\
# The estimator's fitted constants. `python -m benchmarks.accuracy refit` writes this file; do not edit it.
# docs/method.md explains them. The version is a checksum of the rest, and a calibration records it.
"""
_LAYERS = {
    "first": "A row for each cue, and a column for each unit of the first layer.",
    "second": "A row for each unit of the first layer, and a column for each of the second.",
    "outputs": "A row for each unit of the second layer. The columns are logits: own, further and doubt.",
}


def model_text(model):
    lines = ["[range]", *(f"{name} = {value:.3f}" for name, value in model.range._asdict().items())]
    for (title, meaning), layer in zip(_LAYERS.items(), model.layers, strict=True):
        inputs = model.cues if title == "first" else [f"unit {n + 1}" for n in range(len(layer.weights))]
        lines += ["", f"# {meaning}", f"[layers.{title}]"]
        for name, row in zip(["bias", *inputs], [layer.bias, *layer.weights], strict=True):
            numbers = ",".join(f"{value:7.3f}" for value in row)
            lines.append(f"{json.dumps(name):40} = [{numbers}]")
    constants = "\n".join(lines) + "\n"
    return f'{_INTRODUCTION}version = "{sha256(constants.encode()).hexdigest()[:8]}"\n\n{constants}'
