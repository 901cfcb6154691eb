"""A shard's counts as Beam metrics. They are for watching: the manifest is made from the receipts."""

from apache_beam.metrics import Metrics

from pixrec.datasets.staging import Receipt

NAMESPACE = "pixrec"


def report(receipt: Receipt) -> Receipt:
    counts = {"shards": 1, "records": receipt.records, "bytes": receipt.bytes, "objects": receipt.counts.objects}
    for finding in receipt.counts.findings:
        counts[finding.action] = counts.get(finding.action, 0) + 1
    for name, count in counts.items():
        Metrics.counter(NAMESPACE, name).inc(count)
    return receipt
