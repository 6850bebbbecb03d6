"""Writes the small graphs in internal/model/testdata/onnx.

Run onnx_export.py first. Both need onnx, and this one onnxruntime too.
"""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnxruntime.quantization import quantize_dynamic

MODEL = Path(__file__).parents[1] / "internal/model"
TARGET = MODEL / "testdata/onnx"
IDS = "int64[b,n] input_ids"
LOGITS = "float[b,3] logits"
CAST = "logits = Cast<to=1>(input_ids)"
GRAPHS = {
    # Its number of classes is left open, and it mixes the two types of input.
    "sums": (
        "int32[1,n] input_ids, int32[1,n] attention_mask, "
        + "int32[1,n] token_type_ids, int64[1,n] position_ids",
        "float[1,c] scores",
        """positions = Cast<to=6>(position_ids)
        a = ReduceSum(attention_mask)
        b = ReduceSum(token_type_ids)
        c = ReduceSum(positions)
        sums = Concat<axis=1>(a, b, c)
        scores = Cast<to=1>(sums)""",
    ),
    "one-output": (
        f"{IDS}, int64[b,n] attention_mask",
        "float[1,1] logits",
        "sum = ReduceSum(attention_mask) logits = Cast<to=1>(sum)",
    ),
    "fixed-batch": ("int64[8,n] input_ids", LOGITS, CAST),
    "fixed-length": ("int64[b,128] input_ids", LOGITS, CAST),
    "unknown-input": (f"{IDS}, float[b,n] pixel_values", LOGITS, CAST),
    "float-input": ("float[b,n] input_ids", LOGITS, CAST),
    "tagger": (IDS, "float[b,n,3] logits", CAST),
    "softmax": (IDS, LOGITS, "z = Cast<to=1>(input_ids) logits = Softmax(z)"),
}


def parse(inputs: str, output: str, body: str) -> onnx.ModelProto:
    header = '<ir_version: 8, opset_import: ["": 17]>'
    return onnx.parser.parse_model(f"{header} g ({inputs}) => ({output}) {{ {body} }}")


def main() -> None:
    TARGET.mkdir(exist_ok=True)
    for name, parts in GRAPHS.items():
        onnx.save(parse(*parts), TARGET / f"{name}.onnx")
    model = parse(IDS, LOGITS, "logits = Identity(weight)")
    weight = onnx.numpy_helper.from_array(np.ones((1, 3), np.float32), "weight")
    model.graph.initializer.append(weight)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.onnx")
        onnx.save(
            model, path, save_as_external_data=True, location="data", size_threshold=0
        )
        (TARGET / "external.onnx").write_bytes(path.read_bytes())
    quantize_dynamic(
        onnx.load(MODEL / "modeltest/checkpoints/convbert-onnx/model.onnx"),
        TARGET / "quantised.onnx",
        op_types_to_quantize=["MatMul"],
    )


if __name__ == "__main__":
    main()
