"""The messages of other people's senders, written from their documents and sharing no code with the service."""

import json
import struct
import time

import cbor2
import lz4.block
import numpy as np

SELF_DESCRIBED = b"\xd9\xd9\xf7"


def adzmq(counter, pixels, attributes="", **more):
    """Printed as the plugin prints it, with attributes that are not escaped."""
    header = {"htype": "array-1.0", "type": pixels.dtype.name, "shape": pixels.shape, "frame": counter}
    header |= {"timeStamp": time.time(), "encoding": ""} | more
    return [f'{json.dumps(header)[:-1]}, "ndattr":{{{attributes}}}}}'.encode(), pixels.tobytes()]


def recastx(scan_index, counter, pixels, complete=True):
    attributes = {"scan_index": scan_index, "image_is_complete": complete}
    header = {"image_attributes": attributes, "frame": int(counter), "shape": pixels.shape, "type": "uint16"}
    return [json.dumps(header).encode(), pixels.tobytes()]


def framed(total, block_bytes, blocks):
    return struct.pack(">QI", total, block_bytes) + b"".join(struct.pack(">I", len(each)) + each for each in blocks)


def pack_lz4(pixels, block_bytes=5000):
    plain = pixels.tobytes()
    blocks = [plain[at : at + block_bytes] for at in range(0, len(plain), block_bytes)]
    smaller = [min(block, lz4.block.compress(block, store_size=False), key=len) for block in blocks]
    return cbor2.CBORTag(56500, ["lz4", 0, framed(len(plain), block_bytes, smaller)])


def pack_bslz4(pixels, block_elements=1000):
    elements = pixels.ravel().view(np.uint8).reshape(-1, pixels.itemsize)
    whole, rest = np.split(elements, [len(elements) // 8 * 8])
    blocks = []
    for at in range(0, len(whole), block_elements):
        bits = np.unpackbits(whole[at : at + block_elements], axis=1, bitorder="little")
        blocks.append(lz4.block.compress(np.packbits(bits.T, bitorder="little").tobytes(), store_size=False))
    data = framed(pixels.nbytes, block_elements * pixels.itemsize, blocks) + rest.tobytes()
    return cbor2.CBORTag(56500, ["bslz4", pixels.itemsize, data])


def dectris(kind, series, **fields):
    message = {"type": kind, "series_id": series, "series_unique_id": f"01H{series}"} | fields
    return [SELF_DESCRIBED + cbor2.dumps(message)]


def dectris_start(series, images, start_deg=0.0, increment_deg=0.0):
    axes = {"chi": {"increment": 0.0, "start": 30.0}, "omega": {"increment": increment_deg, "start": start_deg}}
    return dectris("start", series, number_of_images=images, channels=["threshold_1"], goniometer=axes)


def dectris_image(series, image_id, pixels, pack=pack_bslz4, shape=None):
    tag = {"uint8": 64, "uint16": 69, "uint32": 70, "float32": 85}[pixels.dtype.name]
    array = cbor2.CBORTag(40, [list(shape or pixels.shape), cbor2.CBORTag(tag, pack(pixels))])
    return dectris("image", series, image_id=image_id, data={"threshold_1": array})
