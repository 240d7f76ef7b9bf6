"""Reconstruction from arrays of every kind, and configurations."""

import gc
import logging
import os
import subprocess
import sys

import nibabel
import numpy as np
import pytest
import tifffile
from library_kit import ROUNDING_HU, SCANNER, error_hu, program, read_stack, run, with_keys

import conestream


def test_gives_the_commands_volume_in_the_same_place(scan, backend, tmp_path):
    words = "--patient-position", "FFDL", "--backend", backend, "-o", tmp_path / "command.nii"
    program("reconstruct", scan.config, scan.folder / "frames", *words)
    result = conestream.reconstruct(conestream.Config(scan.config, patient_position="FFDL"), scan.frames, backend)
    result.save(tmp_path / "python.nii")
    assert (tmp_path / "python.nii").read_bytes() == (tmp_path / "command.nii").read_bytes()
    image = nibabel.load(tmp_path / "command.nii")
    assert np.array_equal(result.volume, image.get_fdata().T)
    assert result.affine == pytest.approx(np.diag([-1, -1, 1, 1]) @ image.affine[:, [2, 1, 0, 3]])
    assert (result.status, result.units, result.views_used, result.missing_views) == ("complete", "HU", 90, [])


def unaligned(frames):
    return np.frombuffer(b"\0" + frames.tobytes(), frames.dtype, offset=1).reshape(frames.shape)


LAYOUTS = {
    "list": list,
    "fortran": np.asfortranarray,
    "sinograms": lambda frames: frames.swapaxes(0, 1).copy().swapaxes(0, 1),
    "transposed": lambda frames: frames.swapaxes(1, 2).copy().swapaxes(1, 2),
    "reversed": lambda frames: np.flip(np.flip(frames).copy()),
    "cropped": lambda frames: np.pad(frames, 3)[3:-3, 3:-3, 3:-3],
    "thinned": lambda frames: frames.repeat(2, axis=2)[:, :, ::2],
    "unaligned": unaligned,
    "memoryview": memoryview,
    "mixed": lambda frames: [frame.astype("f4" if view % 2 else ">u2") for view, frame in enumerate(frames)],
    **{name: lambda frames, name=name: frames.astype(name) for name in (">u2", "u4", ">i4", "i8", "f4", ">f4", "f8")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_same_bits(scan, backend, layout):
    session, frames = conestream.Session(scan.config, backend, live=False), LAYOUTS[layout](scan.frames)
    expected = session.reconstruct(scan.frames)
    assert error_hu(session.reconstruct(frames), expected) == 0
    session.begin()
    for view, frame in enumerate(np.asarray(frames) if layout == "memoryview" else frames):
        session.push(view, frame, copy=view % 3 == 0)
    assert error_hu(session.finish(), expected) == 0


def test_reads_a_file_where_it_is_mapped(scan, tmp_path):
    scan.frames.astype(">u2").tofile(tmp_path / "frames.raw")
    mapped = np.memmap(tmp_path / "frames.raw", ">u2", "r", shape=scan.frames.shape)
    assert error_hu(conestream.reconstruct(scan.config, mapped), conestream.reconstruct(scan.config, scan.frames)) == 0


def test_the_volume_is_shared_and_outlives_all_else(scan, backend):
    session = conestream.Session(scan.config, backend)
    result = session.reconstruct(scan.frames)
    volume, copy = result.volume, result.volume.copy()
    assert np.shares_memory(volume, result.volume) and not volume.flags.writeable
    del result
    for _ in range(3):
        session.reconstruct(scan.frames[::-1])
    del session
    gc.collect()
    assert np.array_equal(volume, copy)


def test_a_dictionary_takes_arrays_paths_and_numpy_numbers(scan):
    expected = conestream.reconstruct(scan.config, scan.frames)
    dark, bad_pixels = (tifffile.imread(scan.folder / f"{name}.tif") for name in ("dark", "bad_pixels"))
    config = with_keys(
        "detector", dark=dark, flat=scan.folder / "flat.tif", bad_pixels=bad_pixels > 0, rows=np.int64(96)
    )
    config["geometry"] = {"source_to_axis_mm": 785, "source_to_detector_mm": 1200, "angles_deg": 4.0 * np.arange(90)}
    assert error_hu(conestream.reconstruct(config, scan.frames), expected) == 0
    assert config["detector"]["dark"] is dark

    angle, zero = np.radians(4 * np.arange(90)), np.zeros(90)
    toward, u = np.c_[-np.sin(angle), np.cos(angle), zero], np.c_[np.cos(angle), np.sin(angle), zero]
    config["geometry"] = {"vectors": np.c_[-785 * toward, 415 * toward, 3 * u, zero, zero, zero - 3]}
    assert error_hu(conestream.reconstruct(config, scan.frames), expected) < ROUNDING_HU


def test_text_and_stacks_of_flats_configure_too(scan):
    flats = read_stack(scan.folder / "flats")
    config = conestream.Config(conestream.Config.from_yaml(scan.config.read_text(), scan.folder), flat=flats)
    assert (config.frames_shape, config.volume_shape) == ((90, 96, 128), (20, 60, 64))
    expected = conestream.reconstruct(conestream.Config(scan.config, flat=flats.mean(axis=0)), scan.frames)
    assert error_hu(conestream.reconstruct(config, scan.frames), expected) == 0


def test_a_number_is_a_dark_or_a_flat_as_in_a_file(scan):
    expected = conestream.reconstruct(with_keys("detector", dark=90.5, flat=42000), scan.frames)
    config = conestream.Config(SCANNER, dark=90.5, flat=np.uint16(42000))
    assert error_hu(conestream.reconstruct(config, scan.frames), expected) == 0


def test_files_keep_their_decimal_points_in_a_german_program(tmp_path):
    made = subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "commas"], capture_output=True)
    if made.returncode != 0:
        pytest.skip("the package locales is not installed")
    script = f"""
import locale, sys, numpy as np, conestream
locale.setlocale(locale.LC_NUMERIC, "commas")
conestream.grow(np.ones((1, 96, 128)), (0, 0, 0), lower=0, affine=np.diag([0.5, 0.5, 0.5, 1])).save(sys.argv[1])
conestream.Config({with_keys("detector", dark=str(tmp_path / "ones.nrrd"))})
print(locale.str(0.5))
"""
    assert run(sys.executable, "-c", script, tmp_path / "ones.nrrd", env=os.environ | {"LOCPATH": tmp_path}) == "0,5\n"
    assert b"(0,0,0.5)" in (tmp_path / "ones.nrrd").read_bytes()


def test_measured_angles_replace_the_planned(scan):
    turned = conestream.reconstruct(scan.config, np.roll(scan.frames, -5, axis=0), angles_deg=20 + 4 * np.arange(90))
    assert error_hu(turned, conestream.reconstruct(scan.config, scan.frames)) < ROUNDING_HU


def test_blank_frames_degrade_a_scan_and_then_fail_it(scan, backend, caplog):
    frames = scan.frames.copy()
    frames[7] = 0
    with caplog.at_level(logging.INFO, "conestream"):
        result = conestream.reconstruct(scan.config, frames, backend)
    assert (result.status, result.missing_views) == ("degraded", [7])
    assert caplog.messages[0].startswith(f"back end: {backend}") and caplog.messages[1:] == result.warnings
    frames[20:] = 0
    with pytest.raises(conestream.ScanFailed, match="neither side") as failure:
        conestream.reconstruct(scan.config, frames, backend)
    assert (failure.value.result.status, failure.value.result.views_used) == ("failed", 19)


def with_vectors(rows):
    return SCANNER | {"geometry": {"vectors": rows}}


def test_bad_input_raises_ordinary_exceptions(scan, tmp_path):
    frames, reconstruct = scan.frames, conestream.reconstruct
    result = reconstruct(scan.config, frames)
    for error, cause, call in [
        (ValueError, "89 frames, but the geometry has 90", lambda: reconstruct(SCANNER, frames[1:])),
        (ValueError, "0 frames", lambda: reconstruct(SCANNER, [])),
        (ValueError, "96 columns and 128 rows", lambda: reconstruct(SCANNER, list(frames.swapaxes(1, 2)))),
        (ValueError, r"\[view, row, column\].* not \(96, 90, 128", lambda: reconstruct(SCANNER, frames.swapaxes(0, 1))),
        (ValueError, r"^geometry.vectors: vectors\[0\]: ", lambda: conestream.Config(with_vectors(np.ones((90, 12))))),
        (ValueError, "vectors is empty", lambda: conestream.Config(with_vectors([]))),
        (TypeError, "^patient_id must be a string", lambda: result.save_dicom(tmp_path / "series", patient_id=7)),
        (ValueError, "dimensions", lambda: reconstruct(SCANNER, frames[None])),
        (ValueError, "view .*line integrals", lambda: reconstruct(SCANNER, np.log(42000 / np.maximum(frames, 1)))),
        (ValueError, "3 doses", lambda: reconstruct(SCANNER, frames, doses=[1, 1, 1])),
        (ValueError, "auto, cpu or cuda", lambda: reconstruct(SCANNER, frames, "gpu")),
        (ValueError, "^detector: unknown key 'colums'", lambda: conestream.Config(with_keys("detector", colums=3))),
        (ValueError, "^dark: .*detector.rows is 96", lambda: conestream.Config(SCANNER, dark=np.zeros((0, 128)))),
        (ValueError, "nrrd", lambda: result.save(tmp_path / "volume.txt")),
        (ValueError, "patient_position", lambda: result.save_dicom(tmp_path / "series")),
        (TypeError, "complex", lambda: reconstruct(SCANNER, frames + 0j)),
        (TypeError, "generator", lambda: reconstruct(SCANNER, (frame for frame in frames))),
        (TypeError, "str", lambda: reconstruct(SCANNER, "frames")),
        (TypeError, "ndarray", lambda: reconstruct(frames, SCANNER)),
        (FileNotFoundError, "none.yaml", lambda: reconstruct(tmp_path / "none.yaml", frames)),
        (OSError, "does not exist", lambda: result.save(tmp_path / "none/volume.nii")),
    ]:
        with pytest.raises(error, match=cause):
            call()
    assert not list(tmp_path.iterdir())
