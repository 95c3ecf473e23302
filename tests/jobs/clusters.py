"""A real scheduler and real workers on loopback, as a user starts them."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from distributed import Client


@contextmanager
def running_cluster(folder, *worker_options, workers=2):
    """The workers start in an empty folder, with a workspace of their own, and cannot import Earmark."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["EARMARK_HOME"] = str(folder / "workers-home")
    file = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *map(str, arguments), *local]
            process = subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.terminate)
            return process

        scheduler = start("scheduler", "--port", 0, "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert scheduler.poll() is None, "the scheduler stopped"
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        options = ["--nthreads", 1, "--local-directory", folder, *worker_options]
        started = [start("worker", address, *options) for _ in range(workers)]
        with Client(address, set_as_default=False) as client:
            if workers:
                client.wait_for_workers(workers, timeout=120)
        yield SimpleNamespace(address=address, workers=started, scheduler=scheduler, folder=folder)
