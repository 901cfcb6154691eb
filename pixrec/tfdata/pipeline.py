"""Whole input pipelines."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from pixrec.datasets import reader
from pixrec.datasets.workers import keep_freed_memory
from pixrec.errors import InputError
from pixrec.records.storage import PathLike
from pixrec.tfdata import shards
from pixrec.tfdata.options import Options
from pixrec.tfdata.parsing import Parser, as_function


def load(
    path: PathLike,
    split: str | None = None,
    *,
    batch_size: int | None = None,
    shuffle: bool = False,
    seed: int = 0,
    repeat: bool | int = False,
    ragged: bool = False,
    drop_remainder: bool = False,
    context: tf.distribute.InputContext | None = None,
    **options: Any,
) -> tf.data.Dataset:
    """One split as dicts of tensors, named as `pixrec.open` names them.

    Args:
        path: A folder that pixrec wrote, or other people's TFRecords as a file, a folder or a glob.
        split: It may be left out if there is only one.
        batch_size: Batches are padded to their largest example, and objects get a `valid` column.
        shuffle: In another order each epoch.
        seed: Decides those orders.
        repeat: True for ever, or a number of epochs.
        ragged: Batch whatever varies in size as a `tf.RaggedTensor`, instead of padding it.
        drop_remainder: Leave out a last batch that is not full.
        context: Read only this worker's share, and take `batch_size` as that of all replicas together.
        options: See `Options`.
    """
    if batch_size is not None and batch_size < 1:
        raise InputError(f"batch_size is {batch_size}, but must be at least 1.")
    if batch_size is None and (ragged or drop_remainder):
        raise InputError("ragged and drop_remainder are about batches. Pass batch_size.")
    source = reader.open(path, split)
    is_padded = batch_size is not None and not ragged
    parse = Parser(
        source.schema,
        Options(**options),
        is_trusted=source.is_converted,
        is_padded=is_padded,
        partial=source.manifest.splits[source.split].partial if source.manifest else None,
        clouds=source.clouds.shards if source.clouds else (),
    )
    keep_freed_memory()
    worker = context or tf.distribute.InputContext()

    dataset = shards.records(source, seed if shuffle else None, worker.input_pipeline_id, worker.num_input_pipelines)
    if repeat:
        dataset = dataset.repeat(None if repeat is True else repeat)
    dataset = dataset.map(as_function(parse), num_parallel_calls=tf.data.AUTOTUNE)
    if batch_size is not None:
        batch_size = worker.get_per_replica_batch_size(batch_size)
        if ragged:
            dataset = dataset.ragged_batch(batch_size, drop_remainder)
        else:
            dataset = dataset.padded_batch(batch_size, padding_values=parse.paddings(), drop_remainder=drop_remainder)

    # A strategy that is handed the whole dataset must deal out examples: its own way with files would lose some.
    policies, settings = tf.data.experimental.AutoShardPolicy, tf.data.Options()
    settings.experimental_distribute.auto_shard_policy = policies.OFF if context else policies.DATA
    return dataset.prefetch(tf.data.AUTOTUNE).with_options(settings)


def input_fn(path: PathLike, split: str | None = None, **arguments: Any) -> Callable[..., tf.data.Dataset]:
    """A function for `strategy.distribute_datasets_from_function`. It takes `load`'s arguments.

    Each record goes to exactly one replica each epoch, however many shards there are.
    """

    def dataset_fn(input_context: tf.distribute.InputContext | None = None) -> tf.data.Dataset:
        return load(path, split, context=input_context, **arguments)

    return dataset_fn
