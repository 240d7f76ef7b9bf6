import signal
import weakref

import nibabel
import numpy as np
import pytest
from library_kit import SCANNER, program, simulate

import conestream

SMALL = {
    "detector": {"columns": 64, "rows": 48, "pixel_mm": 6, "flat": 41000},
    "geometry": SCANNER["geometry"] | {"views": 45, "step_deg": 8},
    "volume": {"size": [32, 30, 12], "voxel_mm": 8, "water_per_mm": 0.02},
    "refine": {"iterate": True},
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("small"), scanner=SMALL)


def test_one_call_follows_the_command(small, tmp_path):
    steps = []
    refined = conestream.reconstruct(small.config, small.frames, "cpu", progress=lambda *step: steps.append(step))
    quick = conestream.reconstruct(small.config, small.frames, "cpu", quick=True)
    for result, words in [(refined, []), (quick, ["--quick"])]:
        program("reconstruct", small.config, small.folder / "frames", "-o", tmp_path / "a.nii", "--backend=cpu", *words)
        assert np.array_equal(result.volume, nibabel.load(tmp_path / "a.nii").get_fdata().T)
    assert (quick.is_refined, quick.needs_refining, quick.refinement, quick.wide) == (False, True, None, None)
    assert refined.is_refined and not refined.needs_refining and refined.refinement.passes > 0
    assert refined.refinement.motion.shape == (0, 7)
    assert refined.wide.status == "degraded" and refined.wide.volume.max() > -500
    assert steps and steps == sorted(steps, key=lambda step: step[0]) and 0 <= steps[-1][0] <= 1


def test_frames_are_held_only_if_asked_and_only_until_they_are_refined(small):
    session = conestream.Session(small.config)
    for keep_frames in (False, True):
        frames = small.frames.copy()
        held = weakref.ref(frames)
        session.reconstruct(frames, kv=np.full(45, 100), keep_frames=keep_frames)
        del frames
        assert (held() is not None) == keep_frames
        if not keep_frames:
            with pytest.raises(RuntimeError, match="given back"):
                session.refine()
    assert session.refine().is_refined and held() is None
    with pytest.raises(ValueError, match="kilovolts"):
        session.reconstruct(small.frames, kv=np.full(45, 100e3))


def test_ctrl_c_ends_a_refinement_and_the_session_goes_on(small):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it as ignored.
    session = conestream.Session(small.config)
    session.reconstruct(small.frames, keep_frames=True)
    try:
        with pytest.raises(KeyboardInterrupt):
            session.refine(lambda *_: signal.raise_signal(signal.SIGINT))
    finally:
        signal.signal(signal.SIGINT, before)
    assert session.reconstruct(small.frames).views_used == 45


def test_a_failure_gives_the_quick_volume_with_the_cause(small):
    config = SMALL | {"beam": {"kv": 100, "filtration": {"Al": 3}, "scatter": 0}}
    result = conestream.reconstruct(config, small.frames, kv=np.ones(45))
    assert not result.is_refined and result.findings[-1].code == "not_refined" and "no photons" in result.warnings[-1]
