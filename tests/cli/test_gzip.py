"""Gzipped volumes as other programs write and read them."""

import gzip
import io
import json
import zlib

import nibabel
import numpy as np
import pytest
from test_segment import conestream

VALUES = np.random.default_rng(2).normal(size=(90, 80, 70)).astype(np.float32)
NIFTI = nibabel.Nifti1Image(VALUES, np.eye(4)).to_bytes()


def segment(path, lower, status=0):
    seed = ",".join(map(str, np.unravel_index(VALUES.argmax(), VALUES.shape)))
    words = f"--seed={seed}", f"--lower={lower}", "--json", "-o", path.parent / "mask.nii.gz"
    return conestream("segment", path, *words, status=status)


def named(name):
    def pack(content):
        packed = io.BytesIO()
        with gzip.GzipFile(name, "wb", fileobj=packed) as file:
            file.write(content)
        return packed.getvalue()

    return pack


def in_members(content):
    """As bgzip and some parallel compressors write. Long names put headers across the reader's pieces."""
    return b"".join(named("n" * 30_000)(content[at : at + 9001]) for at in range(0, len(content), 9001))


@pytest.mark.parametrize(
    "pack", [named("ct.nii"), in_members, bytes, lambda content: gzip.compress(content, 0) + bytes(512)]
)
def test_every_kind_of_gzip_gives_the_same_voxels(tmp_path, pack):
    (tmp_path / "in.nii.gz").write_bytes(pack(NIFTI))
    report = json.loads(segment(tmp_path / "in.nii.gz", -99).stdout)
    assert report["voxels"] == VALUES.size
    assert report["mean"] == pytest.approx(VALUES.mean(dtype=float), abs=1e-6)
    assert report["deviation"] == pytest.approx(VALUES.std(dtype=float))


@pytest.mark.parametrize("at", [2, 400, 1_000_000, -6, -2])
def test_a_damaged_byte_is_refused(tmp_path, at):
    content = bytearray(gzip.compress(NIFTI, 1))
    content[at] ^= 0x10
    (tmp_path / "in.nii.gz").write_bytes(content)
    assert "cut off or damaged" in segment(tmp_path / "in.nii.gz", -99, status=2).stderr


@pytest.mark.parametrize("lower", [-99, 0.2, 4])
def test_a_mask_is_one_member_that_zlib_reads(tmp_path, lower):
    values = np.pad(VALUES, [(0, 0), (0, 0), (0, 200)], constant_values=-9)
    nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), tmp_path / "in.nii")
    report = json.loads(segment(tmp_path / "in.nii", lower).stdout)
    member = zlib.decompressobj(wbits=31)
    mask = nibabel.Nifti1Image.from_bytes(member.decompress((tmp_path / "mask.nii.gz").read_bytes()))
    assert (member.eof, member.unused_data) == (True, b"")
    assert np.sum(mask.dataobj) == report["voxels"]
