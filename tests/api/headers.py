"""Has the compiler judge claims about a runtime's real headers."""

import re
import subprocess

from support.programs import toolkit

# Each with the toolkit that lends it crt/, which comes with the compiler.
CRT_FROM = {"11.8": "11.8", "12.0": "11.8", "12.4": "12.4", "12.9": "12.4", "13.0": "13.0", "13.2": "13.0"}
WITH_HEADERS = list(CRT_FROM)
ALL_RUNTIMES = ["9.2", "10.0", "10.2", "11.0", *WITH_HEADERS]


def runtime_path(version):
    return next((toolkit(version) / ("lib64" if version in WITH_HEADERS else "lib")).glob("libcudart.so.*"))


def compiler(version, source, *flags):
    includes = [f"-I{toolkit(each)}/include" for each in (version, CRT_FROM[version])]
    command = ["g++", "-std=c++17", "-w", *includes, *flags, "-x", "c++", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


def failed_claims(version, preamble, claims):
    """A claim is a constant expression and what it is about."""
    asserts = "".join(f'static_assert({claim}, "{about}");\n' for claim, about in claims)
    compiled = compiler(version, f"{preamble}\n{asserts}", "-fsyntax-only")
    errors = re.findall(r"error: (?:static assertion failed: )?(.*)", compiled.stderr)
    assert bool(errors) == bool(compiled.returncode), compiled.stderr
    return errors
