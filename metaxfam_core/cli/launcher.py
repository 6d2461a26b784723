"""Starts the dashboard's server."""

import os
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

from metaxfam_core.errors import UserError
from metaxfam_core.execution.queue import SCHEDULER_VARIABLE
from metaxfam_core.storage import workspace

# Also in .streamlit/config.toml. As flags, no other config file or variable can override them.
SAFE_FLAGS = (
    "--server.address=127.0.0.1",
    "--server.allowedHosts=127.0.0.1",
    "--server.allowedHosts=localhost",
    "--server.showEmailPrompt=false",
    "--browser.gatherUsageStats=false",
    "--client.showErrorDetails=none",
    "--client.toolbarMode=viewer",
)


def app_path() -> Path:
    """Inside the package when installed from a wheel, and beside it in a checkout."""
    installed = Path(__file__).parents[1] / "dashboard" / "app.py"
    return installed if installed.exists() else Path(__file__).parents[2] / "app.py"


def launch(port: int | None, plugin_paths: Sequence[str], scheduler: str | None) -> None:
    if port is not None and not 1 <= port <= 65535:
        raise UserError(f"The port cannot be {port}. Allowed: 1 to 65535.")
    for path in plugin_paths:
        if not Path(path).is_file():
            raise UserError(f"There is no plug-in file {path}.")
    workspace.folder("fits")  # Migrates an older workspace, and refuses a newer one.
    if scheduler:
        from metaxfam_core.execution.cluster import Cluster

        Cluster(scheduler).close()
        os.environ[SCHEDULER_VARIABLE] = scheduler
    flags = [*SAFE_FLAGS, *([f"--server.port={port}"] if port else [])]
    # In this process: on Windows, exec neither waits for the new program nor quotes its arguments.
    sys.argv[1:] = ["run", str(app_path()), *flags]
    runpy.run_module("streamlit", run_name="__main__")
