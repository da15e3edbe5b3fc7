import pytest
from profiles import SLOW


@pytest.fixture(scope="session")
def slow(run, tmp_path_factory):
    program = tmp_path_factory.mktemp("slow") / "slow"
    run("weftcc", "-g", "-pthread", SLOW, "-o", program)
    return program
