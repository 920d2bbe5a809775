import subprocess
import sys

INTERRUPTED = """
import signal, sys
sys.addaudithook(
    lambda event, args: (event, *args[:1]) == ("import", "click") and signal.raise_signal(2)
)
signal.signal(signal.SIGINT, signal.default_int_handler)
from anfis_fpga.cli.main import main
main()
"""


def test_an_interruption_during_start_up_prints_no_traceback():
    run = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True)
    assert (run.returncode, run.stderr.strip()) == (1, "Aborted!")
