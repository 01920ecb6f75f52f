"""The failure cases and their judge, which live outside the project, on a simulated GPU and on a real one."""

import sys

import pytest
from support.cases import CASES, built_cases, judge_set
from support.programs import TOOLKITS
from support.running import LIBRARY, run

# Binding to a shared runtime is the same for every case, so a few of each kind are enough.
SHARED_CASES = "int_texture|^target_|copy_rows_exceed|copy_to_array|launch_(too_many|grid|after)|stale_error"

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.skipif(not (CASES / "judge").exists(), reason="CUWHY_CASES names no folder of failure cases"),
]


def judge(version, linkage, *options):
    only = SHARED_CASES if linkage == "shared" else ""
    arguments = [LIBRARY, built_cases(version, linkage), version.split(".")[0], "--only", only, *options]
    judged = run(sys.executable, CASES / "judge", *arguments, timeout=1800)
    assert judged.status == 0, judged.stdout + judged.stderr


@pytest.mark.parametrize("linkage", ["static", "shared"])
@pytest.mark.parametrize("version", ["11.8", "13.0"])
def test_simulated(version, linkage):
    judge(version, linkage, "--simulate", "h100")


@pytest.mark.parametrize(("subset", "version"), [("kernels", "11.8"), ("kernels", "13.0"), ("driver", "13.0")])
def test_a_set_simulated(subset, version):
    judge_set(built_cases(version, "static", subset), CASES / subset, "--simulate", "h100")


@pytest.mark.gpu
@pytest.mark.alone
@pytest.mark.parametrize("linkage", ["static", "shared"])
@pytest.mark.parametrize("version", TOOLKITS)
def test_on_a_real_gpu(version, linkage):
    judge(version, linkage)


@pytest.mark.gpu
@pytest.mark.alone
@pytest.mark.parametrize(
    ("subset", "options"), [("driver", []), ("libraries", []), ("kernels", ["--only", "^fault_", "--locate"])]
)
def test_a_set_on_a_real_gpu(subset, options):
    judge_set(built_cases("13.0", "static", subset), CASES / subset, *options)
