"""Reads TFRecords with tf.data, which checks their CRCs, and parses Model Garden's detection keys on every core."""

import glob
import sys
import time

import tensorflow as tf

started = time.perf_counter()
FEATURES = {
    "image/encoded": tf.io.FixedLenFeature((), tf.string),
    "image/source_id": tf.io.FixedLenFeature((), tf.string),
    "image/height": tf.io.FixedLenFeature((), tf.int64),
    "image/width": tf.io.FixedLenFeature((), tf.int64),
    "image/object/class/label": tf.io.VarLenFeature(tf.int64),
    "image/object/is_crowd": tf.io.VarLenFeature(tf.int64),
    "image/object/area": tf.io.VarLenFeature(tf.float32),
    "image/object/mask": tf.io.VarLenFeature(tf.string),
} | {f"image/object/bbox/{corner}": tf.io.VarLenFeature(tf.float32) for corner in ("xmin", "ymin", "xmax", "ymax")}

records = tf.data.TFRecordDataset(sorted(glob.glob(sys.argv[1])), num_parallel_reads=tf.data.AUTOTUNE)
parsed = records.batch(32).map(lambda batch: tf.io.parse_example(batch, FEATURES), tf.data.AUTOTUNE)
count = parsed.reduce(0, lambda total, batch: total + tf.size(batch["image/height"]))
print(f"records={count}\nseconds={time.perf_counter() - started}")
