"""TFRecord framing, the Example message and storage, with no TensorFlow."""
