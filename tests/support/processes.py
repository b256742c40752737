"""Starts a third party's server on loopback for the length of a test."""

import http.client
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress


@contextmanager
def serving(command, port, health_path, env):
    """Yield the base URL once the server answers at `health_path`. Its own children end with it."""
    command = list(map(str, command))
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=env, start_new_session=True) as process,
    ):
        try:
            give_up = time.monotonic() + 300
            while not _answers(port, health_path):
                if process.poll() is not None or time.monotonic() > give_up:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read().decode(errors='replace')[-2000:]}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _answers(port, path):
    with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    return False
