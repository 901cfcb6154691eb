"""What each Beam runner needs, so that naming it is all that a user has to do."""

import atexit
import copy
import importlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from typing import Any

import apache_beam as beam
from apache_beam.options import pipeline_options

from pixrec.beam_jobs import wheel
from pixrec.errors import InputError
from pixrec.records import storage

_DASK = "apache_beam.runners.dask.dask_runner.DaskRunner"
_FN_API = "apache_beam.runners.portability.fn_api_runner.fn_runner.FnApiRunner"  # Beam 2.65 has no short name for it.


class Runner:
    """Beam's options, checked and completed.

    Args:
        options: PipelineOptions, which are left unchanged, or a list of Beam's flags.
    """

    def __init__(self, options: Any) -> None:
        is_flags = not isinstance(options, pipeline_options.PipelineOptions)
        self.options = pipeline_options.PipelineOptions(list(options)) if is_flags else copy.deepcopy(options)
        try:
            standard = self.options.view_as(pipeline_options.StandardOptions)
            name = (standard.runner or "direct").rpartition(".")[2].lower().removesuffix("runner")
            self.is_local, self.is_dask, self.is_dataflow = (
                name in ("direct", "fnapi"),
                name == "dask",
                name == "dataflow",
            )
            if self.is_local:
                # DirectRunner would download a program from the internet first, and then fall back to this.
                standard.runner = _FN_API
            elif self.is_dask:
                _require("distributed", extra="dask")
                standard.runner = _DASK
                importlib.import_module(_DASK.rpartition(".")[0])  # Defines its flags.
            elif self.is_dataflow:
                _require("google.cloud.storage", extra="gcp")
            if is_flags:
                self._refuse_unknown_flags()
        except SystemExit:  # argparse has printed why.
            raise InputError("One of Beam's flags has a value that it cannot take.") from None

    @property
    def is_dry_run(self) -> bool:
        return self.is_dataflow and bool(self.options.view_as(pipeline_options.TestOptions).dry_run)

    @property
    def template(self) -> str | None:
        return self.options.view_as(pipeline_options.GoogleCloudOptions).template_location if self.is_dataflow else None

    def check_reachable(self, paths: Iterable[str]) -> None:
        local = next((path for path in paths if not storage.is_remote(path)), None) if self.is_dataflow else None
        if local is not None:
            raise InputError(f"Dataflow's workers cannot reach the local path {local}. Use a gs:// URL instead.")

    def take_local_workers(self) -> int | None:
        """The number of processes that --direct_num_workers asks for, leaving Beam itself to run in one.

        Beam's own worker processes listen on every network interface, and hang the job when one dies.
        """
        direct = self.options.view_as(pipeline_options.DirectOptions)
        is_given = any(flag.startswith("--direct_num_workers") for flag in self.options._flags or ())
        count: int = direct.direct_num_workers
        direct.direct_num_workers, direct.direct_running_mode = 1, "in_memory"
        return count if count > 1 or (count == 1 and is_given) else None

    def pipeline(self, partitions: int | None = None) -> Any:
        """A pipeline on this runner. `partitions` is how many parts Dask makes of its input, unless a flag says."""
        if self.is_dask:
            dask = self.options.view_as(importlib.import_module(_DASK.rpartition(".")[0]).DaskOptions)
            if not dask.npartitions and not dask.partition_size:
                dask.npartitions = partitions
        elif not self.is_local:
            self._send_pixrec()
            self._make_local_staging_folders()
        try:
            return beam.Pipeline(options=self.options)
        except (ValueError, ImportError) as error:
            raise InputError(f"Beam refuses its options: {error}") from None

    def _send_pixrec(self) -> None:
        folder = tempfile.mkdtemp(prefix="pixrec-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        # A container of the user's own may hold other versions, and may have no way to fetch ours.
        has_own_container = self.options.view_as(pipeline_options.WorkerOptions).sdk_container_image
        setup = self.options.view_as(pipeline_options.SetupOptions)
        setup.extra_packages = [wheel.build(folder, pinned=not has_own_container), *(setup.extra_packages or ())]
        if setup.setup_file:
            setup.setup_file = os.path.abspath(setup.setup_file)  # Beam crashes on a bare file name.

    def _make_local_staging_folders(self) -> None:
        """Beam would retry for ever."""
        cloud = self.options.view_as(pipeline_options.GoogleCloudOptions)
        for folder in (cloud.staging_location, os.path.dirname(cloud.template_location or "")):
            if folder and not storage.is_remote(folder):
                os.makedirs(folder, exist_ok=True)

    def _refuse_unknown_flags(self) -> None:
        """Beam would ignore a misspelt flag, be it one of its own or one of ours."""
        known = self.options.get_all_options()
        if unknown := self.options.get_all_options(retain_unknown_options=True).keys() - known.keys():
            raise InputError(f"--{min(unknown)} is a flag of neither pixrec nor Beam.")


def _require(module: str, extra: str) -> None:
    try:
        importlib.import_module(module)
    except ImportError:
        raise InputError(
            f'This runner needs more packages. Run pip install ".[{extra}]" in the pixrec checkout.'
        ) from None


def make_pipeline(options: Any) -> Any:
    """A `beam.Pipeline` whose workers will have pixrec. It also knows DaskRunner by name.

    Args:
        options: PipelineOptions, or a list of Beam's flags.
    """
    return Runner(options).pipeline()
