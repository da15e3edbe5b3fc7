import pytest


@pytest.fixture(scope="session")
def mix(run, source, tmp_path_factory):
    """Random traffic with every byte checked; mix.c has its arguments."""
    program = tmp_path_factory.mktemp("mix") / "mix"
    run("weftcc", "-O2", "-g", source / "test/endurance/mix.c", "-o", program, "-lm")
    return program


@pytest.fixture(params=["shm", "tcp", "rxm"])
def transport(request, providers):
    return providers.get(request.param, {"WEFT_TRANSPORTS": request.param})
