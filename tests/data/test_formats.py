"""Strain files as users have them."""

import gzip
import warnings
from dataclasses import replace

import h5py
import numpy as np
import pytest

from gravad_engine import GravadError, run_search
from gravad_engine.data.formats import Hints, open_strain
from gravad_engine.data.strain import Strain
from tests.cli.test_commands import gravad, rows
from tests.helpers import write_strain

SMALL = Strain("V1", 1186741846, 1024, np.random.default_rng(0).normal(0, 1e-19, 2048), "")


def as_gwosc_text(strain):
    header = (
        f"# Gravitational wave strain for GW150914 for {strain.detector} (see http://losc.ligo.org)\n"
        f"# This file has {strain.sample_rate:.0f} samples per second\n"
        f"# starting GPS {strain.start:.0f} duration {strain.duration:.0f}\n"
    )
    return header + "".join(f"{sample:.16e}\n" for sample in strain.samples[:])


@pytest.fixture
def frames():
    with warnings.catch_warnings(action="ignore"):  # gwpy's and LAL's own
        pytest.importorskip("lalframe", reason="no frame library: make install EXTRAS=gwf")
        yield


def test_gw150914_gives_one_snr_from_every_format(shared, tmp_path, frames):
    def snr(path):
        return run_search("GW150914", strain=path, cache=False).snr["H1"]

    original = shared / "strain" / "GW150914" / "H-H1_LOSC_4_V2-1126259446-32.hdf5"
    strain, formats = open_strain(original)[0].read(), shared / "formats"
    (tmp_path / "strain.txt.gz").write_bytes(gzip.compress(as_gwosc_text(strain).encode(), 1))
    single = write_strain(tmp_path, replace(strain, samples=strain.samples.astype(np.float32)))
    others = formats / original.with_suffix(".gwf").name, formats / "GW150914_H1_pycbc.hdf"
    for path in (*others, tmp_path / "strain.txt.gz", single):
        assert snr(path) == pytest.approx(snr(original), rel=1e-3), path
    assert snr(formats / "H-H1_LOSC_16_V1-1126259446-32.hdf5") == pytest.approx(
        snr(original), rel=0.02
    )


@pytest.mark.parametrize(
    ("name", "detectors", "start", "rate"),
    [
        ("H-H1_GWOSC_16KHZ_R2-1242442952-32.gwf", ["H1"], 1242442952, 16384),
        ("HLV-HW100916-968654552-1.gwf", ["H1", "L1", "V1"], 968654552, 16384),
        ("HLV-HW100916-968654552-1.hdf", ["H1", "L1", "V1"], 968654552, 16384),
        ("L1_data_32s.hdf5", ["L1"], 1242442951.3999023, 4096),
        ("V-V1_GWOSC_4KHZ_R1-1186741846-32.txt.gz", ["V1"], 1186741846, 4096),
    ],
)
def test_each_shared_format_is_read(shared, frames, name, detectors, start, rate):
    strains = open_strain(shared / "formats" / name)
    assert [(s.detector, s.start, s.sample_rate) for s in strains] == [
        (d, start, rate) for d in detectors
    ]
    assert all(1e-23 < np.std(strain.samples[:]) < 1e-15 for strain in strains)


def test_a_start_time_is_asked_for_and_never_guessed(shared):
    bare, original = shared / "formats" / "GW170608_H1_raw.hdf5", shared / "strain" / "GW170608"
    assert "give --strain-start" in gravad("search", "GW170608", "--strain", bare).stderr
    (row,) = rows(
        gravad("search", "GW170608", "--strain", bare, "--strain-start", 1180922490.5, "--json")
    )
    assert (
        row["snr"] == run_search("GW170608", strain_dir=original, detectors="H1", cache=False).snr
    )


def test_a_detector_and_a_rate_are_asked_for_too(tmp_path):
    path = tmp_path / "bare.txt"
    np.savetxt(path, SMALL.samples)
    steps = (
        (Hints(), "H1=FILE"),
        (Hints("V1"), "--strain-start"),
        (Hints("V1", (), 5.0), "--sample-rate"),
    )
    for hints, option in steps:
        with pytest.raises(GravadError, match=option):
            open_strain(path, hints)
    assert open_strain(path, Hints("V1", (), 5.0, 1024))[0].end == 7


def test_the_user_cannot_rename_a_detector_that_the_file_names(tmp_path):
    with pytest.raises(GravadError, match="holds V1 strain, and not H1"):
        open_strain(write_strain(tmp_path, SMALL), Hints("H1"))


@pytest.mark.parametrize("suffix", ["h5", "gwf"])
def test_rival_strain_channels_are_listed_and_one_can_be_chosen(tmp_path, frames, suffix):
    from gwpy.timeseries import TimeSeries, TimeSeriesDict

    names = ["H1:CALIB_STRAIN", "H1:CALIB_STRAIN_CLEAN", "H1:WIND"]
    series = {
        name: TimeSeries(SMALL.samples * scale, t0=SMALL.start, sample_rate=1024, name=name)
        for scale, name in enumerate(names, 1)
    }
    TimeSeriesDict(series).write(path := tmp_path / f"data.{suffix}")
    with pytest.raises(GravadError, match=f"--channel from {names[0]}, {names[1]}$"):
        open_strain(path)
    (strain,) = open_strain(path, Hints(channels=(names[1],)))
    np.testing.assert_array_equal(strain.samples[:], SMALL.samples * 2)


def test_a_frames_quality_bits_are_obeyed_and_only_the_wanted_span_is_kept(tmp_path, frames):
    from gwpy.timeseries import TimeSeries, TimeSeriesDict

    parts = {"V1:X_STRAIN": (SMALL.samples, 1024), "V1:X_DQMASK": (np.int32([3, 1]), 1)}
    series = {
        n: TimeSeries(x, t0=SMALL.start, sample_rate=r, name=n) for n, (x, r) in parts.items()
    }
    TimeSeriesDict(series).write(tmp_path / "data.gwf")
    (strain,) = open_strain(tmp_path / "data.gwf", Hints(span=(SMALL.start + 0.5, np.inf)))
    assert strain.start == SMALL.start + 0.5
    np.testing.assert_array_equal(strain.samples, np.r_[SMALL.samples[512:1024], [np.nan] * 1024])


def with_times(separator, decimals=6):
    times = SMALL.start + np.arange(2048) / 1024
    lines = (
        f"{t:.{decimals}f}{separator}{x:.16e}\n" for t, x in zip(times, SMALL.samples, strict=True)
    )
    return f"time{separator}V1\n" + "".join(lines)


@pytest.mark.parametrize(
    "text",
    [
        as_gwosc_text(SMALL),
        "\ufeff" + as_gwosc_text(SMALL).replace("\n", "\r\n") + "\r\n",
        "".join(f'"{line}"\n' for line in as_gwosc_text(SMALL).splitlines()),
        with_times(" "),
        with_times(","),
        with_times(";").replace(".", ","),
    ],
    ids=["clean", "windows", "quoted", "times", "csv", "german"],
)
def test_text_as_people_save_it_gives_the_same_strain(tmp_path, text):
    (tmp_path / "saved.csv").write_bytes(text.encode())
    (strain,) = open_strain(tmp_path / "saved.csv")
    assert (strain.detector, strain.start, strain.sample_rate) == ("V1", SMALL.start, 1024)
    np.testing.assert_array_equal(strain.samples, SMALL.samples)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "".join(as_gwosc_text(SMALL).splitlines(True)[:-9]),
            "2039 samples where its header promises",
        ),
        (as_gwosc_text(SMALL).replace(".", ","), "decimal marks"),
        (with_times(",", decimals=2), "evenly rising times"),
        (as_gwosc_text(SMALL) + "the end\n", "line 2052"),
        ("".join(f"{sample:.2E}\n" for sample in SMALL.samples), "rounded to a few digits"),
    ],
    ids=["cut", "decimal commas", "rounded times", "footer", "three digits"],
)
def test_text_that_would_be_misread_is_refused(tmp_path, text, cause):
    (tmp_path / "saved.txt").write_text(text)
    with pytest.raises(GravadError, match=cause):
        open_strain(tmp_path / "saved.txt")


@pytest.mark.parametrize("suffix", ["hdf5", "gwf", "txt", "txt.gz", "png"])
@pytest.mark.parametrize("content", [b"", b"IGWD\0\x08" + bytes(500), b"<html>404</html>"], ids=len)
def test_an_empty_cut_or_wrong_file_is_one_line(tmp_path, suffix, content):
    (path := tmp_path / f"H1.{suffix}").write_bytes(content)
    with pytest.raises(GravadError, match=r"is not a whole|has no rows of numbers"):
        open_strain(path)


def test_a_cut_frame_does_not_crash_the_process(shared, tmp_path):
    whole = (shared / "formats" / "H-H1_LOSC_4_V2-1126259446-32.gwf").read_bytes()
    (tmp_path / "cut.gwf").write_bytes(whole[:300_000])
    done = gravad("search", "--strain", tmp_path / "cut.gwf")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


def test_a_spectrum_is_not_taken_for_strain(tmp_path):
    with h5py.File(tmp_path / "H1.h5", "w") as file:
        file.create_dataset("psd", data=np.ones(99999)).attrs.update(x0=0, dx=1 / 4096, xunit="Hz")
    with pytest.raises(GravadError, match="no series of real numbers in time"):
        open_strain(tmp_path / "H1.h5")


def test_hdf5_is_searched_without_gwpy_even_beside_frames(shared):
    arguments = "search", "GW150914", "--strain-dir", shared
    done = gravad(*arguments, python=["-X", "importtime"])
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert (done.returncode, imported & {"h5py", "gwpy", "gwosc"}) == (0, {"h5py"})
