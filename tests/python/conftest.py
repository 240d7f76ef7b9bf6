"""The package must be importable, and $CONESTREAM must be the program of the same build."""

import functools

import pytest
from library_kit import SCANNER, simulate

import conestream


@pytest.fixture(params=["cpu", "cuda"])
def backend(request):
    if request.param == "cuda" and (obstacle := why_no_cuda()):
        pytest.skip(obstacle)
    return request.param


@functools.cache
def why_no_cuda():
    try:
        conestream.Session(SCANNER, "cuda")
    except RuntimeError as error:
        return str(error)


@pytest.fixture(scope="session")
def scan(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("scan"), "--series", 32)
