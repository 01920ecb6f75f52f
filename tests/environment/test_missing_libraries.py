"""A library of CUDA's that the loader or dlopen cannot find is named, with the versions that are installed."""

import sys

import pytest
from support.linking import FOLDER, shared_runtime
from support.machines import machine
from support.programs import build_host
from support.running import cuwhy

LOAD = """
import ctypes, sys
for name in sys.argv[2:]:
    try:
        ctypes.CDLL(name).cudaRuntimeGetVersion(ctypes.byref(ctypes.c_int()))
    except OSError:
        pass
exit(int(sys.argv[1]))
"""
TOOLKIT = {"usr/local/cuda-98.0/lib64/libcudart.so.98": ""}


@pytest.fixture
def said(tmp_path):
    def run(*command):
        result = cuwhy("run", "--", *command, LD_LIBRARY_PATH=None, HOME=tmp_path, **machine(tmp_path, TOOLKIT))
        return result.status, " ".join(result.stderr.split())

    return run


def test_another_version_is_installed(said):
    words = said(sys.executable, "-c", LOAD, 1, "libcudart.so.99")[1]
    assert "dlopen could not load libcudart.so.99. What is installed is libcudart.so.98 in " in words


def test_another_version_is_loaded(said):
    assert (
        "could not load libcudart.so.99"
        in said(sys.executable, "-c", LOAD, 1, shared_runtime("13.0"), "libcudart.so.99")[1]
    )


def test_a_part_of_cudnn(said):
    assert (
        "could not load libcudnn_ops_infer.so.99" in said(sys.executable, "-c", LOAD, 1, "libcudnn_ops_infer.so.99")[1]
    )


def test_the_version_is_installed_where_the_loader_does_not_look(said):
    assert "cuda-98.0/lib64: add that to LD_LIBRARY_PATH" in said(sys.executable, "-c", LOAD, 0, "libcudart.so.98")[1]


@pytest.mark.parametrize("status", [0, 1])
def test_a_library_that_is_found_under_another_name_is_not_missing(said, status):
    result, words = said(sys.executable, "-c", LOAD, status, "libcudart.so.99", shared_runtime("13.0"))
    assert result == status and "dlopen" not in words


@pytest.mark.parametrize("status", [0, 1])
def test_a_library_that_the_program_does_without_is_named_only_if_it_fails(said, status):
    result, words = said(sys.executable, "-c", LOAD, status, shared_runtime("13.0"), "libcudnn.so.99")
    assert (result, "No libcudnn of any version" in words) == (status, status != 0)


def test_the_loader_cannot_find_it(said):
    library = build_host(f"{FOLDER}/leaf.cpp", "-shared", "-fPIC", "-Wl,-soname,libcudart.so.99", name="libcudart.so")
    words = said(build_host("test_programs/command/empty.cpp", "-Wl,--no-as-needed", library))[1]
    assert "cannot find libcudart.so.99. What is installed is libcudart.so.98" in words


@pytest.mark.parametrize("held", [False, True])
def test_it_is_missing_beneath_the_file_that_dlopen_was_given(said, held):
    def library(name, *needed):
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{name}", "-Wl,--no-as-needed", *needed]
        return build_host("test_programs/command/empty.cpp", *flags, name=name)

    runtime = library("libcudart.so.99")
    plugin = library("libplugin.so", runtime, library("libcudnn.so.99"))
    script = LOAD.replace("except OSError", "except (OSError, AttributeError)")
    words = said(sys.executable, "-c", script, 1, *[runtime] * held, plugin)[1]
    assert f"dlopen could not load {plugin}, which needs libcudnn.so.99. No libcudnn of any version" in words
    assert ("which needs libcudart.so.99. What is installed is libcudart.so.98" in words) != held


def test_dlopen_keeps_its_callers_search_path(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/libcudart.so.97").symlink_to(shared_runtime("13.0"))
    (tmp_path / "app.cpp").write_text('#include <dlfcn.h>\nint main() { return dlopen("libcudart.so.97", 2) ? 0 : 9; }')
    program = build_host(tmp_path / "app.cpp", f"-Wl,-rpath={tmp_path}/own", "-ldl")
    result = cuwhy("run", "--", program)
    assert result.status == 3 and "dlopen" not in result.stderr


WRAPPER_OF_DLSYM = """
#include <dlfcn.h>
extern "C" void* dlsym(void* library, const char* name) {
  void* real = dlvsym(dlopen("libdl.so.2", RTLD_LAZY), "dlsym", "GLIBC_2.2.5");
  void* volatile found = reinterpret_cast<decltype(&dlsym)>(real)(library, name);
  return found;
}
"""


def test_another_preloaded_library_may_wrap_dlsym(tmp_path):
    (tmp_path / "wrapper.cpp").write_text(WRAPPER_OF_DLSYM)
    wrapper = build_host(tmp_path / "wrapper.cpp", "-shared", "-fPIC", "-ldl")
    command = [sys.executable, "-c", LOAD, 0, shared_runtime("13.0")]
    assert cuwhy("run", "--timeout", "60", "--", *command, LD_PRELOAD=wrapper).status == 0


WRAPPER_OF_DLOPEN = """
#include <dlfcn.h>
#include <cstdio>
extern "C" void* dlopen(const char* name, int flags) {
  Dl_info self;
  dladdr(reinterpret_cast<void*>(&dlopen), &self);
  std::puts(self.dli_fname);
  return reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"))(name, flags);
}
"""


def test_a_later_wrapper_of_dlopen_is_called_and_finds_itself(tmp_path):
    """Nsight Compute hands itself out in the place of libcuda."""
    (tmp_path / "wrapper.cpp").write_text(WRAPPER_OF_DLOPEN)
    (tmp_path / "app.cpp").write_text('#include <dlfcn.h>\nint main() { return !dlopen("libcudart.so.96", 2); }')
    wrapper = build_host(tmp_path / "wrapper.cpp", "-shared", "-fPIC", "-ldl")
    script = f'LD_PRELOAD="$LD_PRELOAD {wrapper}" exec {build_host(tmp_path / "app.cpp")}'
    result = cuwhy("run", "--", "sh", "-c", script)
    assert result.stdout.split() == [str(wrapper)] and "libcudart.so.96" in result.stderr
