import pytest
from manual import run_page


def test_the_guide_to_generated_code():
    pytest.importorskip("warppack.codegen", exc_type=ImportError)
    assert run_page("docs/kernels.md")["cubin"].startswith(b"\x7fELF")
