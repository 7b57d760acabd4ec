import numpy as np
import pytest
from command_runner import refusal, run, summary
from PIL import Image

COLOURS = np.array([[200, 30, 30], [20, 160, 40], [30, 40, 220]])
STRIPES = np.tile(np.repeat([0, 1, 2], [40, 30, 10]), (60, 1))
NOISE = np.random.default_rng(0).integers(-9, 10, (60, 80, 3))
PHOTO = (COLOURS[STRIPES] + NOISE).astype(np.uint8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PHOTO).save("in.png")
    return tmp_path


@pytest.mark.parametrize("options", ["-k 3", "", "--frame 10", "-k 3 --method kmedoids"])
def test_regions_of_one_colour_become_segments(options):
    found = summary("segment", "in.png", "-o", "out.png", *options.split())
    assert [cluster["size"] for cluster in found["clusters"]] == [2400, 1800, 600]
    with Image.open("out.png") as image:
        assert np.array_equal(image, STRIPES)
        np.testing.assert_allclose(image.convert("RGB"), COLOURS[STRIPES], atol=3)


def test_a_phones_photo_comes_out_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(PHOTO).save("in.jpg", exif=exif)
    run("segment", "in.jpg", "-k", 3, "-o", "out.png")
    with Image.open("out.png") as image:
        assert image.size == (60, 80)


def test_transparent_pixels_stay_so_and_take_no_cluster():
    opacity = np.where(STRIPES == 0, 0, 255).astype(np.uint8)
    Image.fromarray(np.dstack([PHOTO, opacity])).save("in.png")
    found = summary("segment", "in.png", "-k", 2, "-o", "out.png")
    assert [cluster["size"] for cluster in found["clusters"]] == [1800, 600]
    with Image.open("out.png") as image:
        assert np.array_equal(image.getchannel("A"), opacity)


def test_deep_greys_are_not_clipped():
    Image.fromarray((1000 + 9000 * STRIPES).astype(np.uint16)).save("in.png")
    assert summary("segment", "in.png", "-k", 5, "-o", "out.png")["k"] == 3


def test_bad_images_are_refused(folder, monkeypatch):
    (folder / "cut.png").write_bytes((folder / "in.png").read_bytes()[:2000])
    (folder / "text.png").write_text("words")
    assert "damaged" in refusal("segment", "cut.png", "-o", "out.png")
    assert "not an image" in refusal("segment", "text.png", "-o", "out.png")
    assert "is the input" in refusal("segment", "in.png", "-o", "in.png")
    monkeypatch.setattr("medoidal._tables.io.images.MAX_PIXELS", 1000)
    assert "the limit" in refusal("segment", "in.png", "-o", "out.png")
    assert not (folder / "out.png").exists()
