"""Fixtures that the tests of the sender library share."""

from functools import partial

import nibabel
import numpy as np
import pytest
import tifffile
from sender_kit import COUNTS, DETECTOR, Sender, install, load
from service_kit import run, write_config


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
        assert np.abs(volumes[0] - volumes[1]).max() < 2  # HU.

    return check
