"""Runs in Model Garden's venv: reads records through its input reader, decoders and parsers, as its tasks do."""

import sys

import numpy as np
from official.core import config_definitions, input_reader
from official.vision.dataloaders import classification_input, maskrcnn_input, segmentation_input, tf_example_decoder

folder = sys.argv[1]
SIZE = [32, 32]
anchors = {"min_level": 3, "max_level": 4, "num_scales": 1, "aspect_ratios": [1.0], "anchor_size": 2}


def first_batch(decoder, parser, is_training=False):
    config = config_definitions.DataConfig(input_path=f"{folder}/train-*", global_batch_size=2, is_training=is_training)
    reader = input_reader.InputReader(config, decoder_fn=decoder.decode, parser_fn=parser.parse_fn(is_training))
    return next(iter(reader.read()))


detection = (
    tf_example_decoder.TfExampleDecoder(include_mask=True),
    maskrcnn_input.Parser(SIZE, include_mask=True, **anchors),
)
_, evaluated = first_batch(*detection)
_, trained = first_batch(*detection, is_training=True)
_, segmented = first_batch(segmentation_input.Decoder(), segmentation_input.Parser(SIZE))
images, labels = first_batch(classification_input.Decoder(), classification_input.Parser(SIZE, num_classes=2))
np.savez(
    f"{folder}/read.npz",
    **{name: evaluated["groundtruths"][name] for name in ("source_id", "boxes", "classes", "is_crowds")},
    trained_classes=trained["gt_classes"],
    trained_masks=trained["gt_masks"],
    semantic=segmented["masks"],
    images=images,
    labels=labels,
)
