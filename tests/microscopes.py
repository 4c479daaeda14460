"""Write small files in microscope makers' formats, for cases that no real sample shows."""

import struct

import imagecodecs
import numpy as np
import tifffile
import zarr


def drawn(*shape, dtype="uint16"):
    return np.random.default_rng(0).integers(1, np.iinfo(dtype).max, shape).astype(dtype)


def write_czi(path, blocks, xml="", compression=0):
    """Each block is (pixels, {dimension: start}); `size` is a pyramid level's full size."""
    content, entries = bytearray(544), []
    for pixels, place in blocks:
        entries.append(_czi_entry(pixels, dict(place), len(content), compression))
        data = _czi_data(pixels, compression)
        head = struct.pack("<iiq", 0, 0, len(data)) + entries[-1].ljust(240, b"\0")
        content += _segment(b"ZISRAWSUBBLOCK", head + data)
    text = f"<ImageDocument><Metadata>{xml}</Metadata></ImageDocument>".encode()
    metadata = len(content)
    content += _segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(text)) + text)
    header = struct.pack("<i48xqq", 1, len(content), metadata).ljust(512, b"\0")
    content += _segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    content[:544] = _segment(b"ZISRAWFILE", header)
    path.write_bytes(content)
    return path


def _segment(name, body):
    return struct.pack("<16sqq", name, len(body), len(body)) + body


def _czi_entry(pixels, place, position, compression):
    stored = dict(zip("YX", pixels.shape, strict=False))
    sizes = dict(zip("YX", place.pop("size", pixels.shape), strict=False))
    kind = pixels.itemsize - 1 + 3 * (pixels.ndim == 3)
    place = {"X": 0, "Y": 0} | place
    return struct.pack("<2siqii6xi", b"DV", kind, position, 0, compression, len(place)) + b"".join(
        struct.pack("<4siifi", d.encode(), start, sizes.get(d, 1), 0, stored.get(d, 1))
        for d, start in place.items()
    )


def _czi_data(pixels, compression):
    if compression == 4:
        return imagecodecs.jpegxr_encode(pixels)
    plain = (pixels[..., ::-1] if pixels.ndim == 3 else pixels).tobytes()
    if compression == 6:
        return b"\x03\x01\x01" + imagecodecs.zstd_encode(plain[::2] + plain[1::2])
    return {2: imagecodecs.lzw_encode, 5: imagecodecs.zstd_encode}.get(compression, bytes)(plain)


def write_lif(path, images):
    """Each image is (name, axes, pixels), and perhaps its tiles' x and y in pixels.

    M is the tiles, L the spectrum, S blue, green and red.
    """
    elements = "".join(_lif_element(n, *image) for n, image in enumerate(images))
    text = (
        '<LMSDataContainerHeader Version="2"><Element Name="run">'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    )
    content = struct.pack("<IIBI", 0x70, 2 * len(text) + 5, 42, len(text)) + text.encode(
        "utf-16-le"
    )
    for number, (_, _, pixels, *_) in enumerate(images):
        content += struct.pack("<IIBQBI", 0x70, 0, 42, pixels.nbytes, 42, len(str(number)))
        content += str(number).encode("utf-16-le") + pixels.tobytes()
    path.write_bytes(content)
    return path


def _lif_element(number, name, axes, pixels, places=()):
    tiles = "".join(f'<Tile PosX="{0.01 + x * 5e-7}" PosY="{y * 5e-7}"/>' for x, y in places)
    ids = {"X": 1, "Y": 2, "Z": 3, "T": 4, "L": 5, "M": 10}
    steps = dict(zip(axes, zip(pixels.shape, pixels.strides, strict=True), strict=True))
    count, step = steps.get("C") or steps.get("S") or (1, 0)
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="{(3 - c) * ("S" in axes)}" '
        f'Resolution="{pixels.itemsize * 8}" BytesInc="{c * step}"><ChannelProperty>'
        f"<Key>DyeName</Key><Value>Leica/Dye {c}</Value></ChannelProperty></ChannelDescription>"
        for c in range(count)
    )
    dimensions = "".join(
        f'<DimensionDescription DimID="{ids[axis]}" NumberOfElements="{n}" BytesInc="{step}" '
        f'Length="{(n - 1) * (60 if axis == "T" else 5e-7)}" Unit="{"s" if axis == "T" else "m"}"/>'
        for axis, (n, step) in steps.items()
        if axis in ids
    )
    return (
        f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
        f"<Dimensions>{dimensions}</Dimensions></ImageDescription>"
        f'<Attachment Name="TileScanInfo" SwapXY="0">{tiles}</Attachment></Image></Data>'
        f'<Memory Size="{pixels.nbytes}" MemoryBlockID="{number}"/></Element>'
    )


def write_oif(path, tzc):
    settings = ["[Axis Parameter Common]", 'AxisOrder="XYCZT"']
    for number, size in ((2, tzc.shape[2]), (3, tzc.shape[1]), (4, tzc.shape[0])):
        settings += [f"[Axis {number} Parameters Common]", f"MaxSize={size}"]
    path.write_bytes(b"\xff\xfe" + "\r\n".join(settings).encode("utf-16-le"))
    (folder := path.with_name(f"{path.name}.files")).mkdir()
    for t, z, c in np.ndindex(tzc.shape[:3]):
        tifffile.imwrite(folder / f"s_C{c + 1:03}Z{z + 1:03}T{t + 1:03}.tif", tzc[t, z, c])
    return path


def write_zarr(path, pixels, axes, version=2, **options):
    units = {"t": "minute", "y": "nanometer", "x": "nanometer"}
    scale = [{"type": "scale", "scale": [{"t": 2, "y": 500, "x": 500}.get(a, 1) for a in axes]}]
    pyramid = {
        "axes": [{"name": axis, "unit": units.get(axis)} for axis in axes],
        "datasets": [{"path": "0", "coordinateTransformations": scale}],
    }
    group = describe_zarr(path, {"multiscales": [pyramid]}, version)
    group.create_array("0", data=pixels, **options)
    return path


def describe_zarr(path, about, version=2):
    attributes = about if version == 2 else {"ome": about}
    return zarr.create_group(path, zarr_format=version, attributes=attributes)
