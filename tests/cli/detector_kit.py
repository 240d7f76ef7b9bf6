"""The messages of other people's senders, written from their documents and sharing no code with the service."""

import json
import struct
import time
import zlib

import blosc
import cbor2
import lz4.block
import numpy as np

SELF_DESCRIBED = b"\xd9\xd9\xf7"


def adzmq(counter, pixels, attributes="", **more):
    """Printed as the plugin prints it, with attributes that are not escaped."""
    header = {"htype": "array-1.0", "type": pixels.dtype.name, "shape": pixels.shape, "frame": counter}
    header |= {"timeStamp": time.time(), "encoding": ""} | more
    return [f'{json.dumps(header)[:-1]}, "ndattr":{{{attributes}}}}}'.encode(), pixels.tobytes()]


def compressed_adzmq(counter, pixels, codec):
    """The plugin sends as many bytes as the plain frame has, whatever follows the compressed data in its buffer."""
    plain = pixels.tobytes()
    packed = {
        "blosc": lambda: blosc.compress(plain, pixels.itemsize, cname="zstd"),
        "zlib": lambda: zlib.compress(plain),
        "lz4": lambda: lz4.block.compress(plain, store_size=False),
        "lz4hdf5": lambda: pack_lz4(pixels).value[2],
        "bslz4": lambda: pack_bslz4(pixels, 8192 // pixels.itemsize).value[2][12:],
    }[codec]()
    return [adzmq(counter, pixels, encoding=codec)[0], packed.ljust(len(plain), b"\xa5")[: len(plain)]]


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


def dectris_start(series, images, start_deg=0.0, increment_deg=0.0, **more):
    axes = {"chi": {"increment": 0.0, "start": 30.0}, "omega": {"increment": increment_deg, "start": start_deg}}
    return dectris("start", series, number_of_images=images, channels=["threshold_1"], goniometer=axes, **more)


def dectris_channels(pixels, pack=pack_bslz4, shape=None):
    tag = {"uint8": 64, "uint16": 69, "uint32": 70, "float32": 85}[pixels.dtype.name]
    return {"threshold_1": cbor2.CBORTag(40, [list(shape or pixels.shape), cbor2.CBORTag(tag, pack(pixels))])}


def dectris_image(series, image_id, pixels, pack=pack_bslz4, shape=None):
    return dectris("image", series, image_id=image_id, data=dectris_channels(pixels, pack, shape))
