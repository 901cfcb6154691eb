"""Runs in Model Garden's venv: converts COCO with its script, and decodes its records and ours with its decoder."""

import glob
import sys

import numpy as np
import tensorflow as tf
from absl import flags
from official.vision.data import create_coco_tf_record
from official.vision.dataloaders import tf_example_decoder

coco, folder = sys.argv[1:]
flags.FLAGS(["script", "--num_processes=0"])
decoder = tf_example_decoder.TfExampleDecoder(include_mask=True)
for split in ("train", "val"):
    annotations = f"{coco}/annotations/instances_{split}2017.json"
    create_coco_tf_record._create_tf_record_from_coco_annotations(
        annotations, [f"{coco}/{split}2017"], f"{folder}/theirs/{split}", 1, annotations, include_masks=True
    )
for writer in ("ours", "theirs"):
    decoded = {}
    for example in tf.data.TFRecordDataset(glob.glob(f"{folder}/{writer}/*.tfrecord")).map(decoder.decode):
        source_id = example.pop("source_id").numpy().decode()
        example["groundtruth_instance_masks"] = tf.cast(example["groundtruth_instance_masks"], tf.uint8)
        del example["groundtruth_instance_masks_png"]
        decoded |= {f"{source_id} {name}": value.numpy() for name, value in example.items()}
    np.savez(f"{folder}/{writer}.npz", **decoded)
