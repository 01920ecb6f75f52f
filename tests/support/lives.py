"""The program of scenarios in test_programs/process/lives.cu."""

from support.programs import build, line_ending

SOURCE = "test_programs/process/lives.cu"


def lives(version="13.0", *flags, **options):
    return build(SOURCE, version, *flags, **options)


def line_of(mark):
    return line_ending(SOURCE, f"SITE: {mark}")


def lines_in(failures):
    """With no driver, each failure after the first is a sighting of it."""
    return [site["line"] for failure in failures for site in (failure["site"], *failure["seen_at"])]
