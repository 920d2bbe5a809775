"""Where tools, builds and other files that can be made again are kept."""

import os
from pathlib import Path

import platformdirs

from anfis_fpga.errors import AnfisError


def cache_dir(name: str) -> Path:
    """A folder in the user's cache, which ``ANFIS_FPGA_CACHE`` moves."""
    root = os.environ.get("ANFIS_FPGA_CACHE") or platformdirs.user_cache_dir("anfis-fpga")
    folder = Path(root).absolute() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AnfisError(
            f"cannot make the cache folder {folder}: {error.strerror}; "
            "set ANFIS_FPGA_CACHE to a folder that you can write to"
        ) from error
    return folder
