import subprocess
import sys
from pathlib import Path

ASKED = ["server.address", "browser.gatherUsageStats", "server.fileWatcherType", "client.disableDataExport"]


def test_streamlit_reads_our_defaults():
    code = f"import streamlit; print([streamlit.get_option(name) for name in {ASKED}])"
    said = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2], text=True)
    assert said.strip() == str(["localhost", False, "none", True])
