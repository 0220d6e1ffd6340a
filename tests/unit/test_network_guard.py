import subprocess
import sys

import pytest

# The event is raised by hand, so no packet is sent even if the guard is broken.
PRETEND = "import sys; sys.audit('socket.connect', None, ('host.invalid', 443))"


def test_reaching_another_host_is_refused_and_noted_here_and_in_a_child(network_log):
    with pytest.raises(PermissionError):
        exec(PRETEND)
    assert subprocess.run([sys.executable, "-c", PRETEND], capture_output=True, check=False).returncode == 1
    assert network_log.read_text().count("host.invalid") == 2
    network_log.unlink()
