import pytest


@pytest.fixture(scope="session")
def traffic_program(run, source, tmp_path_factory):
    program = tmp_path_factory.mktemp("traffic") / "traffic"
    run("weftcc", "-D_GNU_SOURCE", source / "test/ofi/traffic.c", "-o", program)
    return program
