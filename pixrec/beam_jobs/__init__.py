"""The conversion as an Apache Beam job, and PTransforms for pipelines of your own."""

from pixrec.beam_jobs.runners import make_pipeline

__all__ = ["make_pipeline"]
