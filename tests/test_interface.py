"""Whatever a release offered is still offered. Additions pass."""

import subprocess
import sys

from support import FIXTURES, ROOT


def test_the_released_interface_is_kept():
    done = subprocess.run([sys.executable, ROOT / "scripts" / "interface.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    released = {line for path in FIXTURES.glob("interface-*.txt") for line in path.read_text().splitlines()}
    assert released and sorted(released - set(done.stdout.splitlines())) == []
