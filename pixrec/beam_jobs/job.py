"""The shard writer, mapped over the plan by Beam."""

from collections.abc import Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from pixrec.datasets import staging
from pixrec.datasets.finalize import Finalizer
from pixrec.datasets.manifest import Manifest
from pixrec.datasets.plan import ShardTask
from pixrec.datasets.shard import write_shard


def run(tasks: Sequence[ShardTask], finalize: Finalizer, options: Any) -> Manifest:
    if not isinstance(options, PipelineOptions):
        options = PipelineOptions(list(options))
    with beam.Pipeline(options=options) as pipeline:
        _ = pipeline | beam.Create(tasks) | beam.Map(write_shard)
    receipts = [staging.find(task.output, task.split, task.digest) for task in tasks]
    return finalize(receipt for receipt in receipts if receipt)
