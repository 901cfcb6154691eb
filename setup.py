"""Lets Dataflow's --setup_file build the package. The metadata is in pyproject.toml."""

import setuptools

setuptools.setup()
