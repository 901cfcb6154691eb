"""Times an epoch of tf.data: read_records.py pixrec|model_garden|decoding masks|boxes|small RECORDS."""

import glob
import statistics
import sys
import time

import tensorflow as tf

SMALL = (320, 320)


def ours(row: str, folder: str) -> tf.data.Dataset:
    import pixrec

    columns = ["boxes", "labels", "areas", "is_crowd", *["masks"] * (row == "masks")]
    features = ["image", "source_id", *(f"objects/{name}" for name in columns)]
    return pixrec.tfdata.load(folder, features=features, size=SMALL if row == "small" else None)


def model_garden(row: str):
    from official.vision.dataloaders import tf_example_decoder

    decoder = tf_example_decoder.TfExampleDecoder(include_mask=row == "masks")

    def decode(serialized):
        example = decoder.decode(serialized)
        return {**example, "image": tf.image.resize(example["image"], SMALL)} if row == "small" else example

    return decode


def decoding(row: str):
    """TensorFlow's JPEG and PNG decoders and next to nothing else, which no parser can beat."""

    ratio = 8 if row == "small" else 1

    def decode(serialized):
        each = tf.io.FixedLenSequenceFeature([], tf.string, allow_missing=True)
        lists = tf.io.parse_single_example(serialized, {"image/encoded": each, "image/object/mask": each})
        image = tf.io.decode_jpeg(lists["image/encoded"][0], 3, ratio, dct_method="INTEGER_ACCURATE")
        if row != "masks":
            return image
        return image, tf.map_fn(lambda png: tf.io.decode_png(png, 1)[0, 0], lists["image/object/mask"], tf.uint8)

    return decode


def main(library: str, row: str, folder: str) -> None:
    if library == "pixrec":
        dataset = ours(row, folder)
    else:
        decode = model_garden(row) if library == "model_garden" else decoding(row)
        records = tf.data.TFRecordDataset(sorted(glob.glob(f"{folder}/*.tfrecord")))
        dataset = records.map(decode, tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)
    seconds = []
    for _ in range(3):  # The first builds the graph.
        started = time.perf_counter()
        # Up to the last example: after it, TensorFlow often sits idle until its autotuner next wakes.
        arrivals = [time.perf_counter() for _ in dataset]
        seconds.append((arrivals[-1] - started) / len(arrivals))
    print(f"seconds={statistics.mean(seconds[1:])}")


if __name__ == "__main__":
    main(*sys.argv[1:])
