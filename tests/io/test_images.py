import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from helpers import SAMPLE, SAMPLE_TEXT, get_texts, run_python
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image, ImageOps

from plateread import ImageError, Photo
from plateread.io.images import load_image, load_photo

BGR = load_image(SAMPLE)
RGB = Image.fromarray(BGR[..., ::-1])


def encode_image(image, file_format, **options):
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def encode_rotated_jpeg(orientation, transposition):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode_image(RGB.transpose(transposition), "JPEG", exif=exif, quality=95)


def encode_heic():
    pillow_heif = pytest.importorskip("pillow_heif", reason="needs pillow-heif's encoder")
    file = io.BytesIO()
    pillow_heif.from_pillow(RGB).save(file, quality=90)
    return file.getvalue()


def make_read_only(array):
    array.flags.writeable = False
    return array


def encode_12_bit(suffix, pixels):
    return cv2.imencode(suffix, pixels * np.uint16(16))[1].tobytes()


def add_hot_pixels(pixels):
    pixels[0, 0] = pixels[100, 200:202] = 65535
    return pixels


def encode_jpeg_with_malformed_exif():
    """Orientation 6, and an XResolution tag of type ASCII, which Pillow cannot serialise again."""
    entries = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 4, b"abc")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    return encode_image(RGB.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=95)


FORMS = {
    "malformed EXIF": encode_jpeg_with_malformed_exif,
    "no end marker": lambda: encode_image(RGB, "JPEG")[:-2],
    "progressive, no end marker": lambda: encode_image(RGB, "JPEG", progressive=True)[:-2],
    "12-bit RGBA": lambda: encode_12_bit(".png", cv2.cvtColor(BGR, cv2.COLOR_BGR2BGRA)),
    "12-bit PPM": lambda: encode_12_bit(".ppm", BGR),
    "10-bit with hot pixels": lambda: add_hot_pixels(BGR * np.uint16(4)),
    "AVIF": lambda: encode_image(RGB, "AVIF", speed=10),
    "BytesIO": lambda: io.BytesIO(SAMPLE.read_bytes()),
    "EXIF 6": lambda: encode_rotated_jpeg(6, Image.Transpose.ROTATE_90),
    "EXIF 3": lambda: encode_rotated_jpeg(3, Image.Transpose.ROTATE_180),
    "EXIF 2": lambda: encode_rotated_jpeg(2, Image.Transpose.FLIP_LEFT_RIGHT),
    "EXIF in a PIL image": lambda: Image.open(io.BytesIO(encode_rotated_jpeg(8, Image.Transpose.ROTATE_270))),
    "progressive": lambda: encode_image(RGB, "JPEG", progressive=True),
    "CMYK": lambda: encode_image(RGB.convert("CMYK"), "JPEG"),
    "alpha": lambda: encode_image(RGB.convert("RGBA"), "PNG"),
    "palette": lambda: encode_image(RGB.quantize(), "PNG"),
    "16-bit": lambda: cv2.imencode(".png", BGR * np.uint16(257))[1].tobytes(),
    "12-bit colour": lambda: cv2.imencode(".png", BGR * np.uint16(16))[1].tobytes(),
    "12-bit colour TIFF": lambda: cv2.imencode(".tif", BGR * np.uint16(16))[1].tobytes(),
    "12-bit grey": lambda: cv2.imencode(".png", np.asarray(RGB.convert("L")) * np.uint16(16))[1].tobytes(),
    "WebP": lambda: encode_image(RGB, "WEBP"),
    "TIFF": lambda: encode_image(RGB, "TIFF"),
    "BMP": lambda: encode_image(RGB, "BMP"),
    "HEIC": encode_heic,
    "PIL": lambda: RGB,
    "grey": lambda: np.asarray(RGB.convert("L"))[..., None],
    "BGRA": lambda: cv2.cvtColor(BGR, cv2.COLOR_BGR2BGRA),
    "floats": lambda: BGR / 255,
    "read-only": lambda: make_read_only(BGR.copy()),
    "non-contiguous": lambda: np.asfortranarray(BGR),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_clean_photo(pipeline, form):
    image = FORMS[form]()
    (plate,), (clean,) = pipeline.read(image), pipeline.read(BGR)
    assert load_photo(image).grey.mean() == pytest.approx(Photo(BGR).grey.mean(), abs=2)
    assert plate.text == SAMPLE_TEXT
    assert np.abs(np.subtract(plate.box, clean.box)).max() <= 4


def test_the_name_of_a_file_does_not_matter(pipeline, tmp_path):
    path = tmp_path / "größe 车牌.PNG"
    path.write_bytes(SAMPLE.read_bytes())
    assert get_texts(pipeline.read(path)) == get_texts(pipeline.read(str(path))) == [SAMPLE_TEXT]


def test_transparent_pixels_are_white_not_whatever_lay_under_them():
    assert load_image(np.array([[[0, 0, 0, 0], [9, 9, 9, 255]]], np.uint8)).tolist() == [[[255] * 3, [9] * 3]]


def encode_png_header(width, height):
    def encode_chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    return (
        b"\x89PNG\r\n\x1a\n"
        + encode_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
        + encode_chunk(b"IDAT", b"")
    )


@pytest.mark.filterwarnings("error::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (b"", "empty"),
        (b"plain text, long enough to look at", "not an image"),
        (SAMPLE.read_bytes()[:9000], "truncated"),
        (encode_image(RGB, "PNG")[:9000], "truncated"),
        (encode_png_header(12_000, 11_000), "120 megapixels"),
        (encode_png_header(90_000, 90_000), "120 megapixels"),
        ("no/such/file.jpg", "no/such/file.jpg: No such file"),
        (np.zeros((3, 40, 40), np.uint8), "shape"),
        (np.zeros((0, 5), np.uint8), "shape"),
        (np.full((40, 40), np.nan), "NaN"),
        (np.full((40, 40), 200.0), r"0\.\.1"),
        (np.zeros((40, 40), np.int64), "int64"),
        (None, "NoneType"),
        (io.StringIO("text"), "text mode"),
        ("http://admin:s3cret@127.0.0.1/a.jpg", "^http://127.0.0.1: No such file.*URLs are not downloaded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_image_is_refused_with_its_cause(pipeline, image, cause):
    with pytest.raises(ImageError, match=cause):
        pipeline.read(image)


def test_heic_without_its_extra_names_the_extra(tmp_path):
    (tmp_path / "a.heic").write_bytes(encode_heic())
    code = """
import sys; sys.modules["pi_heif"] = None
from plateread import Pipeline
print(next(Pipeline().read_many(sys.argv[1:])).error)
"""
    assert "heif extra" in run_python(code, tmp_path / "a.heic")


def returns_plates_or_raises_image_error(pipeline, image):
    try:
        return all(0 <= plate.confidence <= 1 for plate in pipeline.read(image))
    except ImageError:
        return True


@given(
    arrays.arrays(
        st.sampled_from(["u1", "u2", ">u2", "f2", "f4", "f8", "i4", "?"]),
        st.one_of(
            arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5),
            st.tuples(st.integers(1, 70), st.integers(1, 140), st.sampled_from([1, 3, 4])),
        ),
    )
)
def test_any_array_gives_a_result_or_an_image_error_and_is_left_unchanged(pipeline, array):
    before = array.tobytes()
    assert returns_plates_or_raises_image_error(pipeline, array)
    assert array.tobytes() == before


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF", "BMP"])
def test_any_damaged_file_gives_a_result_or_an_image_error(pipeline, file_format):
    original, rng = encode_image(RGB.reduce(4), file_format), np.random.default_rng(0)
    for _ in range(40):
        damaged = np.frombuffer(original, np.uint8).copy()
        damaged[rng.integers(0, rng.choice([200, len(original)]), 3)] = rng.integers(0, 256, 3)
        assert returns_plates_or_raises_image_error(
            pipeline, damaged[: rng.choice([len(original), rng.integers(len(original))])].tobytes()
        )


def test_a_grey_file_is_writable_so_that_kernels_are_not_recompiled():
    flags = load_image(encode_image(RGB.convert("L"), "PNG")).flags
    assert flags.writeable and flags.c_contiguous


def test_an_open_file_is_read_from_its_start_and_left_open():
    with SAMPLE.open("rb") as file:
        file.read(100)
        assert np.array_equal(load_image(file), BGR)
        assert not file.closed


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}], ids=str)
def test_a_jpeg_without_its_last_pixels_is_rejected(options):
    noise = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    data = encode_image(Image.fromarray(noise), "JPEG", **options)
    assert np.array_equal(load_image(data[:-2]), load_image(data))
    for missing_byte_count in range(10, 300):
        with pytest.raises(ImageError, match="truncated"):
            load_image(data[:-missing_byte_count])


def test_a_small_bright_region_in_dark_16_bit_data_is_not_clipped():
    pixels = np.full((500, 500), 2000, np.uint16)
    pixels[10:16, 10:40] = 200 * 256
    assert np.unique(load_image(pixels)).tolist() == [7, 200]


@pytest.mark.filterwarnings("error")
def test_an_image_under_our_size_limit_raises_no_pillow_warning(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 200_000)
    for file_format in ("JPEG", "TIFF"):
        assert load_image(encode_image(RGB, file_format)).shape == BGR.shape


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "TIFF"])
def test_each_orientation_matches_pillow(file_format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encode_image(RGB.reduce(8), file_format, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert np.array_equal(load_image(data)[..., ::-1], expected)


@pytest.mark.parametrize(("size", "orientation"), [((1281, 801), 1), ((2721, 1701), 1), ((2721, 1701), 6)])
def test_a_lazy_jpeg_has_the_same_pyramid_as_its_array(size, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encode_image(RGB.resize(size), "JPEG", exif=exif, quality=90)
    lazy, expected = load_photo(data), Photo(load_image(data))
    assert (lazy.width, lazy.height) == (expected.width, expected.height)
    for level in (2, 1, 0, 4):
        assert np.abs(lazy.level(level).astype(int) - expected.level(level)).mean() < 1.5
    assert "pixels" not in vars(lazy)
    assert np.array_equal(lazy.colour, expected.colour)
    assert load_photo(data[:-2]).width == expected.width
    with pytest.raises(ImageError, match="truncated"):
        load_photo(data[:-2000])
