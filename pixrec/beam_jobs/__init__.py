"""The conversion as an Apache Beam job, and PTransforms for pipelines of your own."""

from pixrec.beam_jobs.read import ReadDataset
from pixrec.beam_jobs.runners import make_pipeline
from pixrec.beam_jobs.write import WriteDataset

__all__ = ["ReadDataset", "WriteDataset", "make_pipeline"]
