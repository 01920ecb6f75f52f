"""Includes between the top folders point only the way that docs/architecture.md says."""

import re

from support.programs import ROOT


def layer_by_folder():
    """From the page's own sentence, so that the two cannot drift apart. The top layer is 0."""
    [sentence] = re.findall(r"Dependencies point one way:([^.]*)\.", (ROOT / "docs/architecture.md").read_text())
    return {name: index for index, layer in enumerate(sentence.split("→")) for name in re.findall(r"`(\w+)`", layer)}


def included_folders(folder):
    for path in sorted((ROOT / folder).rglob("*")):
        if path.suffix in {".cpp", ".hpp", ".cu", ".h", ".S"}:
            for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', path.read_text(), re.M):
                top = ((path.parent if name.startswith(".") else ROOT) / name).resolve().relative_to(ROOT).parts[0]
                if (ROOT / top).is_dir() and top != folder:
                    yield str(path.relative_to(ROOT)), top


def test_a_folder_includes_only_from_lower_layers():
    layers = layer_by_folder()
    includes = [(folder, path, top) for folder in layers for path, top in included_folders(folder)]
    assert ("analyzers", "analyzers/rule.hpp", "model") in includes
    assert [(path, top) for folder, path, top in includes if layers.get(top, -1) <= layers[folder]] == []


def test_every_folder_of_the_product_has_a_layer():
    built = {path.parent.name for path in ROOT.glob("*/meson.build")}
    assert built - {"tests", "bench"} == set(layer_by_folder())


def test_the_test_programs_know_nothing_of_cuwhy():
    assert list(included_folders("test_programs")) == []
