"""The sweep on tuned ONNX Runtime.

It is apart from ort_model so that plain inference does not pay for importing SciPy.
"""

from pathlib import Path

from . import methods
from .ort_model import Classifier

if __name__ == "__main__":
    parser = methods.new_parser(__doc__)
    parser.add_argument("--graphs", type=Path, required=True, help="from ort_export")
    methods.main(Classifier, parser.parse_args())
