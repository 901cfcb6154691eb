"""S3 and GCS emulators on loopback, each with a bucket named "bucket"."""

import contextlib
import importlib.util
import os
import socket
import subprocess
import sys
import time
import urllib.request
from unittest import mock

import pytest

from pixrec.records import storage


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(port):
    deadline = time.monotonic() + 60
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port)).close()
        except ConnectionRefusedError:
            assert time.monotonic() < deadline, "the emulator did not start"
            time.sleep(0.1)


@contextlib.contextmanager
def running(folder):
    """Points this process, and those it starts, at the emulators."""
    for module in ("moto", "gcp_storage_emulator", "s3fs", "gcsfs"):
        if importlib.util.find_spec(module) is None:
            pytest.skip(f"{module} is not installed")
    s3, gcs = free_port(), free_port()
    commands = [
        f"moto.server -H 127.0.0.1 -p {s3}",
        f"gcp_storage_emulator start --host 127.0.0.1 --port {gcs} --in-memory --default-bucket bucket",
    ]
    environment = {
        "AWS_ACCESS_KEY_ID": "test-key",
        "AWS_SECRET_ACCESS_KEY": "test-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "STORAGE_EMULATOR_HOST": f"http://127.0.0.1:{gcs}",
        "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        "NO_GCE_CHECK": "true",
    }
    with mock.patch.dict(os.environ, environment), (folder / "log").open("w") as log:
        servers = [
            subprocess.Popen([sys.executable, "-m", *command.split()], stdout=log, stderr=log, cwd=folder)
            for command in commands
        ]
        try:
            wait_for(s3)
            wait_for(gcs)
            urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:{s3}/bucket", method="PUT")).close()
            yield
        finally:
            for server in servers:
                server.kill()
                server.wait()


def upload(folder, url):
    for path in folder.rglob("*"):
        if path.is_file():
            storage.write(f"{url}/{path.relative_to(folder).as_posix()}", path.read_bytes())


def contents(url):
    return {name: storage.read(f"{url}/{name}") for name in storage.walk(url)}
