"""The main job from each kind of installation, outside the checkout. All hold the build under test: the portable build
and a fresh clone each take a whole build, and are left to scripts/test-install."""

import re
import shutil

import pytest
from support.player import line_of, player
from support.programs import ROOT
from support.running import BUILD, run

pytestmark = pytest.mark.thorough


def succeeds(*command, **options):
    result = run(*command, **options)
    assert result.status == 0, result.stdout + result.stderr
    return result.stdout


def check_main_job(prefix, folder):
    command = prefix / "bin/cuwhy"
    [library] = prefix.rglob("libcuwhy.so")
    program = shutil.copy(player(), folder)
    by_hand = run(program, "rows", cwd=folder, LD_PRELOAD=library, CUWHY_SIMULATE="h100")
    assert f"player.cu:{line_of('the rows')}" in by_hand.stderr
    failed = run(command, "run", "--simulate", "h100", "--", program, "rows", cwd=folder)
    assert failed.status == 1 and "copy.rows-exceed-array" in failed.stderr
    succeeds(command, "run", "--simulate", "h100", "--", program, "launch", cwd=folder)
    assert run(command, "run", "--", "printenv", "LD_PRELOAD", cwd=folder, LD_PRELOAD=None).stdout == f"{library}\n"
    assert "Its repair" in succeeds(command, "explain", "copy.rows-exceed-array", cwd=folder)
    assert list(prefix.glob("share/man/man1/cuwhy.1*"))


def test_meson_install_also_when_moved(tmp_path):
    succeeds("meson", "install", "-C", BUILD, "--destdir", tmp_path / "root", "--no-rebuild")
    [command] = (tmp_path / "root").rglob("bin/cuwhy")
    check_main_job(command.parents[1], tmp_path)
    check_main_job(command.parents[1].rename(tmp_path / "moved"), tmp_path)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    if not shutil.which("dpkg-deb"):
        pytest.skip("needs dpkg-deb")
    folder = tmp_path_factory.mktemp("packages")
    succeeds(ROOT / "scripts/package", "--from", BUILD, folder, XZ_OPT="-0", DPKG_DEB_COMPRESSOR_LEVEL=0)
    return folder


def test_deb(packages, tmp_path):
    [package] = packages.glob("cuwhy_*_amd64.deb")
    succeeds("dpkg-deb", "--extract", package, tmp_path / "root")
    prefix = tmp_path / "root/usr"
    check_main_job(prefix, tmp_path)
    versions = succeeds("readelf", "--version-info", prefix / "bin/cuwhy", *prefix.rglob("*.so"))
    needed = re.findall(r"Name: GLIBC_2\.(\d+)\S* +Flags", versions)
    assert succeeds("dpkg-deb", "--field", package, "Depends") == f"libc6 (>= 2.{max(map(int, needed))})\n"


def test_tarball(packages, tmp_path):
    [package] = packages.glob("cuwhy-*-linux-x86_64.tar.xz")
    succeeds("tar", "-xf", package, cwd=tmp_path)
    [prefix] = tmp_path.iterdir()
    check_main_job(prefix, tmp_path)
    documents = prefix / "share/doc/cuwhy"
    assert "libcapstone" in (documents / "copyright").read_text()
    for page in [documents / "README.md", *documents.glob("docs/**/*.md")]:
        for link in re.findall(r"\]\(([\w./-]+\.(?:md|json|cu))[#)]", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
