"""Input pipelines for TensorFlow, made from the schema that is stored with the data."""

import importlib.util

if importlib.util.find_spec("tensorflow") is None:
    raise ModuleNotFoundError(
        'pixrec.tfdata needs TensorFlow. Run pip install ".[tf]" in the pixrec checkout, or read with pixrec.open.',
        name="tensorflow",
    )

from pixrec.tfdata.parsing import parser
from pixrec.tfdata.pipeline import input_fn, load

__all__ = ["input_fn", "load", "parser"]
