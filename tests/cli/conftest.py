"""Fixtures that the tests of the sender library share, and those of the viewer."""

import shutil
from functools import partial

import format_kit
import nibabel
import numpy as np
import pytest
import tifffile
from browser import chromium
from sender_kit import COUNTS, DETECTOR, Sender, install, load
from service_kit import ROUNDING_HU, run, serve, write_config
from viewer_kit import store_scans


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("sender"))


@pytest.fixture(scope="session")
def connect(prefix):
    return partial(Sender, load(prefix))


@pytest.fixture(scope="session")
def check_volume(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    tifffile.imwrite(folder / "frames.tif", COUNTS)
    config = write_config(folder / "scanner.yaml", detector=DETECTOR)
    assert run("reconstruct", config, folder / "frames.tif", "-o", folder / "volume.nii").returncode == 0

    def check(scan):
        volumes = [nibabel.load(f"{each}/volume.nii").get_fdata() for each in (folder, scan)]
        assert np.abs(volumes[0] - volumes[1]).max() < ROUNDING_HU

    return check


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def page(browser):
    browser.resize(1280, 800)
    yield browser
    errors, browser.errors = browser.errors, []
    browser.open("about:blank")
    assert errors == []


@pytest.fixture(scope="session")
def stored_scans(tmp_path_factory):
    store_scans(root := tmp_path_factory.mktemp("stored"))
    return root


@pytest.fixture
def archive(tmp_path, stored_scans):
    """A service that finds the stored scans in its output folder."""
    shutil.copytree(stored_scans, tmp_path / "scans")
    with serve(tmp_path) as service:
        yield service


@pytest.fixture
def viewer(archive, page):
    page.open(archive.url)
    page.wait_for_text("#status", "Ready")
    return page


@pytest.fixture(scope="session")
def small_volume(tmp_path_factory):
    """What the frames of format_kit give as a TIFF stack."""
    path = tmp_path_factory.mktemp("formats") / "frames.tif"
    tifffile.imwrite(path, format_kit.COUNTS)
    volume, _ = format_kit.reconstruct(path)
    assert format_kit.bead_in_lps(volume) == pytest.approx(format_kit.BEAD, abs=0.7)
    return volume.get_fdata()
