"""Trains a small network to segment the demo shapes: python examples/train_keras.py RECORDS"""

import sys

import keras
import tensorflow as tf

import pixrec

SIZE = (48, 64)


def with_class_map(batch):
    """Paints each object's class over its mask. Padding has empty masks, so it paints nothing."""
    objects = batch["objects"]
    painted = tf.cast(objects["masks"], tf.int64) * objects["labels"][:, :, None, None]
    return batch["image"], tf.reduce_max(painted, axis=1)


def main(records):
    keras.utils.set_random_seed(0)
    classes = 1 + max(each.id for each in pixrec.open(records, "train").classes["objects"])
    dataset_fn = pixrec.tfdata.input_fn(
        records,
        "train",
        features=["image", "objects/masks", "objects/labels"],
        size=SIZE,
        normalize=True,
        batch_size=8,
        shuffle=True,
    )
    model = keras.Sequential(
        [
            keras.Input((*SIZE, 3)),
            keras.layers.Conv2D(16, 3, padding="same", activation="relu"),
            keras.layers.Conv2D(16, 3, padding="same", activation="relu"),
            keras.layers.Conv2D(classes, 1),
        ]
    )
    model.compile(keras.optimizers.Adam(0.01), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    losses = model.fit(dataset_fn().map(with_class_map), epochs=5, shuffle=False, verbose=2).history["loss"]
    print(f"The loss fell from {losses[0]:.3f} to {losses[-1]:.3f}")


if __name__ == "__main__":
    main(sys.argv[1])
