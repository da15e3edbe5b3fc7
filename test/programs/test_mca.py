"""Open MPI's parameters for binding, mapping and variables are honoured or refused."""

import pytest
from test_weftrun import CPUS, bindings, two_cpus

BOTH, FIRST, SECOND = CPUS[:2], CPUS[:1], CPUS[1:2]
SHOW = ["sh", "-c", 'echo "$WEFTRUN_RANK $A $B"']


def spelled(how, name, value):
    """The options and the variables that give a parameter in that way."""
    return ([how, name, value], {}) if how.startswith("-") else ([], {how + name: value})


@pytest.mark.parametrize("how", ["--mca", "-gmca", "--prtemca", "OMPI_MCA_", "PRTE_MCA_"])
@pytest.mark.parametrize("name, value, ranks, expected", [
    ("hwloc_base_binding_policy", "none", 2, [BOTH, BOTH]),
    ("hwloc_default_binding_policy", "core:overload-allowed", 3, [FIRST, SECOND, FIRST]),
    ("hwloc_base_bind_to_socket", "true", 2, [BOTH, BOTH]),
    ("hwloc_base_bind_to_socket", "0", 2, [FIRST, SECOND]),
    ("rmaps_base_mapping_policy", "slot:PE=2", 2, [BOTH, BOTH]),
    ("rmaps_default_mapping_policy", "ppr:2:core", None, [FIRST, FIRST, SECOND, SECOND]),
    ("rmaps_default_mapping_policy", ":oversubscribe", 2, [FIRST, SECOND]),
    ("rmaps_base_cpus_per_rank", "2", 2, [BOTH, BOTH]),
    ("rmaps_ppr_n_pernode", "3", None, [BOTH] * 3),
    ("rmaps", "^mindist", 2, [FIRST, SECOND]),
    ("orte_default_dash_host", "localhost:2", None, [FIRST, SECOND]),
])
def test_placement(run, how, name, value, ranks, expected):
    words, env = spelled(how, name, value)
    machine = two_cpus("pack:1 core:2 pu:1")
    machine["env"] |= env
    assert bindings(run, *words, *(["-n", ranks] if ranks else []), **machine) == expected


def test_an_option_beats_a_parameter_which_beats_a_variable(run):
    machine = two_cpus("pack:1 core:2 pu:1")
    machine["env"] |= {"OMPI_MCA_hwloc_base_binding_policy": "core",
                       "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
                       "OMPI_MCA_rmaps_base_mapping_policy": "ppr:2:core"}
    assert bindings(run, **machine) == [FIRST, FIRST, SECOND, SECOND]
    none = ["--mca", "hwloc_default_binding_policy", "none"]
    assert bindings(run, *none, "-N", 2, **machine) == [BOTH, BOTH]
    assert bindings(run, "--bind-to", "core", *none, "--map-by", "slot", **machine) == [FIRST]


@pytest.mark.parametrize("how", ["--mca", "--omca", "OMPI_MCA_"])
def test_a_list_of_variables(run, how):
    words, env = spelled(how, "mca_base_env_list", "A=1 2;HOME;B=x=y;")
    result = run("weftrun", *words, *SHOW, ":", "-x", "B=own", *SHOW, env=env)
    assert sorted(result.stdout.splitlines()) == ["0 1 2 x=y", "1 1 2 own"]


def test_a_list_for_one_program_with_its_own_delimiter(run):
    result = run("weftrun", *SHOW, ":", "--mca", "mca_base_env_list", "A=1;2+B=3", *SHOW,
                 env={"OMPI_MCA_mca_base_env_list_delimiter": "+"})
    assert sorted(result.stdout.splitlines()) == ["0  ", "1 1;2 3"]


@pytest.mark.parametrize("name, value", [
    ("hwloc_base_binding_policy", "desk"), ("rmaps_base_mapping_policy", "dist"),
    ("rmaps_default_ranking_policy", "age"), ("hwloc_default_cpu_list", "1-"),
    ("rmaps", "mindist"), ("hwloc_base_bind_to_core", "perhaps"), ("mca_base_env_list", "=1"),
    ("prte_default_hostfile", "/no/such"), ("orte_xterm", "0")])
def test_what_cannot_be_honoured(run, name, value):
    refused = run("weftrun", "--mca", name, value, "echo", "ran", status=2)
    assert refused.stdout == "" and f"{name} {value} cannot be honoured" in refused.stderr
    # Not by each rank's own weftrun either.
    result = run("weftrun", "-n", 2, "weftrun", "echo", "ran", env={f"OMPI_MCA_{name}": value})
    assert result.stdout == "ran\nran\n" and result.stderr.count("\n") == 1
    assert f"OMPI_MCA_{name}={value} cannot be honoured, and is ignored" in result.stderr


def test_a_variable_for_hardware_that_is_not_there(run):
    result = run("weftrun", "echo", "ran", env={"HWLOC_SYNTHETIC": "core:2 pu:1",
                                                "OMPI_MCA_hwloc_base_binding_policy": "l3cache"})
    assert result.stdout == "ran\n" and "is ignored: found no l3cache" in result.stderr


def test_what_moves_no_rank_passes_in_silence(run):
    result = run("weftrun", "--mca", "rmaps_base_verbose", 5, "--mca", "rmaps_base_ranking_policy",
                 "slot", "true", env={"OMPI_MCA_rmaps_base_oversubscribe": "1",
                                      "OMPI_MCA_btl": "self", "OMPI_MCA_hwloc_base_cpu_list": ""})
    assert result.stderr == ""
