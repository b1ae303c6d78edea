import gzip

import numpy as np
import pytest

from gravad_engine.data import strain_dir
from gravad_engine.data.formats import open_strain
from gravad_engine.data.noise_curve import read_noise_curve
from gravad_engine.data.strain import Strain
from gravad_engine.errors import GravadError
from tests.helpers import write_strain

RAMP = Strain("L1", 1e9 + 0.25, 1024, np.arange(8192.0), "")
CURVE = "10 4e-46\n100 1e-46\n1000 9e-46\n"


@pytest.mark.parametrize("layout", ["gwosc", "gwpy"])
def test_a_span_is_read_from_either_layout(tmp_path, layout):
    (strain,) = open_strain(write_strain(tmp_path, RAMP, layout, name="mine.h5"))
    part = strain.read(1e9 + 1.25, 1e9 + 2.25)
    assert (part.detector, part.start, part.sample_rate) == ("L1", 1e9 + 1.25, 1024)
    np.testing.assert_array_equal(part.samples, np.arange(1024, 2048))


@pytest.mark.parametrize("kept", [0, 100, 30_000])
def test_a_cut_file_is_named(tmp_path, kept):
    path = write_strain(tmp_path, RAMP)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(GravadError, match="not a whole HDF5"):
        open_strain(path)


def test_a_folder_tree_is_scanned_through_links_and_loops(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "tree").mkdir()
    write_strain(tmp_path / "elsewhere", RAMP)
    (tmp_path / "tree" / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "tree" / "loop").symlink_to(tmp_path / "tree")
    (file,) = strain_dir.scan(tmp_path / "tree")
    assert file.holds(1e9 + 8.2)
    assert not file.holds(1e9 + 9.1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", CURVE.encode()),
        ("commas.csv", b'My curve\n"f","psd"\n' + CURVE.replace(" ", ",").encode()),
        ("tabs.tsv", CURVE.replace(" ", "\t").encode() + b"\n\n"),
        ("german.csv", b"f;psd\n10,0;4,0E-46\n100;1E-46\n1000;9E-46\n;\n"),
        ("falling.txt", "".join(CURVE.splitlines(True)[::-1]).encode()),
        ("padded.txt", f"0 0\n8 inf\n{CURVE}1500 nan\n4096 0\n".encode()),
        ("packed.txt.gz", gzip.compress(CURVE.encode())),
        ("windows.txt", ("\ufeff# f psd\n" + CURVE).replace("\n", "\r\n").encode()),
    ],
)
def test_a_noise_curve_is_interpolated_and_has_no_weight_outside(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    psd = read_noise_curve(tmp_path / name).at(np.array([5.0, 55.0, 2000.0]))
    np.testing.assert_allclose(psd, [np.inf, 2.5e-46, np.inf])


def test_an_asd_is_squared(tmp_path):
    (tmp_path / "asd").write_text("10 2e-23\n1000 3e-23\n")
    np.testing.assert_allclose(read_noise_curve(tmp_path / "asd", asd=True).psd, [4e-46, 9e-46])


@pytest.mark.parametrize(
    ("content", "asd", "cause"),
    [
        (CURVE, True, "holds a PSD"),
        ("10 2e-23\n1000 3e-23\n", False, "holds an ASD"),
        ("", False, "no rows of numbers"),
        ("10,5 1,2e-46\n99,5 1,2e-46\n", False, "decimal marks"),
        ("f psd\n10 1e-46\n20 ?\n", False, "line 3 is not a row of 2"),
        ("f psd\nn/a 1e-46\n20 1e-46\n900 1e-46\n", False, "line 2"),
        ("10 1e-46 1e-46\n20 1e-46 1e-46\n", False, "3 column"),
        ("10 1e-46\n1000 1e-46\n100 1e-46\n", False, "in order"),
        ("10 -46\n1000 -46\n", False, "negative"),
        ("1 1e-46\n2 1e-46\n", False, "no values between"),
    ],
)
def test_a_bad_noise_curve_is_named(tmp_path, content, asd, cause):
    (tmp_path / "curve").write_text(content)
    with pytest.raises(GravadError, match=cause):
        read_noise_curve(tmp_path / "curve", asd=asd)
