"""The conversion as an Apache Beam job."""
