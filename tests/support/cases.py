"""The failure cases in CUWHY_CASES, which live outside the project. To record its sets again, on an idle sm_90 GPU:

PYTHONPATH=tests python3 -m support.cases tests/fixtures/cases
"""

import fcntl
import hashlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from recording.archives import write_fixture
from support.programs import CACHE, ROOT, nvcc, toolkit
from support.running import COMMAND, cuwhy, run

CASES = Path(os.environ.get("CUWHY_CASES", ROOT.parent / "shared/cases"))
FIXTURES = ROOT / "tests/fixtures/cases"
RECORDED_SETS = ["driver", "libraries"]
FLAGS = {
    "": [],
    "kernels": ["-lineinfo"],
    "driver": ["-lineinfo", "-lcuda"],
    "libraries": ["-lineinfo", "-lcublas", "-lcufft", "-lcurand"],
}


def build_cases(cases, subset, folder, command):
    built = run(cases / "build", folder, *command, timeout=1800, CASES=cases / subset)
    assert built.status == 0, built.stderr


def compiler(version, linkage, subset):
    command = nvcc(version) + FLAGS[subset]
    if linkage == "shared":
        command += ["-cudart=shared", f"-Xlinker=-rpath={toolkit(version)}/lib64"]
    if subset == "libraries":
        command.append(f"-Xlinker=-rpath={toolkit(version)}/lib64")
    return command


def built_cases(version, linkage, subset=""):
    command = compiler(version, linkage, subset)
    sources = [CASES / "build", *sorted((CASES / subset).glob("*.cu")), *sorted(CASES.glob("*.h"))]
    digest = hashlib.sha256(b"".join([repr(command).encode(), *(source.read_bytes() for source in sources)]))
    folder = CACHE / f"cases-{version}-{linkage}-{digest.hexdigest()[:8]}"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            build_cases(CASES, subset, folder, command)
            (folder / ".complete").touch()
    return folder


def judge_set(folder, sources, *options):
    judged = run(sys.executable, CASES / "judge-set", COMMAND, folder, sources, *options, timeout=1800)
    assert judged.status == 0, judged.stdout + judged.stderr
    return judged.stdout.strip()


def marked_lines(sources):
    return {
        name: f"{source.name}:{number}"
        for source in sources.glob("*.cu")
        for number, line in enumerate(source.read_text().splitlines(), 1)
        for name in line.partition("// mistake:")[2].split()
    }


def recorded_set(cases, subset):
    """NAME/wanted.json, and for NAME/mistake and NAME/repair the trace, the report and what the program printed."""
    folder, files = cases / subset / "built", {}
    build_cases(cases, subset, folder, compiler("13.0", "static", subset))
    print(f"{subset}: {judge_set(folder, cases / subset)}", flush=True)
    lines = marked_lines(cases / subset)
    for row in run(folder / "cases", "--list").stdout.splitlines():
        name, mentions, _ = row.split("\t")
        files[f"{name}/wanted.json"] = json.dumps({"mentions": mentions.split(), "line": lines.get(name)}).encode()
        for form, arguments in (("mistake", [name]), ("repair", [name, "fixed"])):
            trace, report = folder / f"{name}-{form}.jsonl", folder / f"{name}-{form}.json"
            traced = cuwhy("run", "--trace", trace, "--report", report, "--", folder / "cases", *arguments, cwd=folder)
            files[f"{name}/{form}.stdout"] = traced.stdout.encode()
            files |= {f"{name}/{form}{path.suffix}": path.read_bytes() for path in (trace, report)}
    return files


def record(into):
    # Traces hold paths, and these say nothing about a machine.
    with tempfile.TemporaryDirectory() as folder:
        cases = shutil.copytree(CASES, Path(folder, "cases"))
        for subset in RECORDED_SETS:
            write_fixture(into / f"{subset}.tar.xz", recorded_set(cases, subset))


if __name__ == "__main__":
    record(Path(sys.argv[1]))
