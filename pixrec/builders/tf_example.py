"""The one place outside tfdata that needs TensorFlow."""

from typing import Any


def to_tf_example(serialized: bytes) -> Any:
    try:
        import tensorflow as tf
    except ImportError as error:
        error.add_note("A tf.train.Example needs TensorFlow. Install it, or use the serialised bytes, which do not.")
        raise
    return tf.train.Example.FromString(serialized)
