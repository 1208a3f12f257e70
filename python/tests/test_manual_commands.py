import numpy as np
import pytest
from manual import shell, snippets


@pytest.mark.usefixtures("temperature")
def test_the_command_for_a_rate_distortion_table():
    table = shell(*snippets("docs/cli.md", "sh")).splitlines()[-3:]
    relative, resolved, max_error = np.loadtxt(table, usecols=(0, 1, 2), unpack=True)
    assert relative.tolist() == [1e-2, 1e-3, 1e-4]
    assert (max_error <= resolved).all()
