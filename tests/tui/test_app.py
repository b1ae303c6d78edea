import asyncio
import csv
import threading

import pytest
from textual.events import Key
from textual.widgets import Input, Label, Sparkline, Static

from gravad_engine.jobs import lookahead, store, worker
from gravad_engine.jobs.result import TracePoint
from gravad_engine.jobs.runner import Progress
from gravad_engine.jobs.settings import Settings
from gravad_tui.app import GravadApp
from gravad_tui.widgets.table import Table
from tests.helpers import made_up_result


def drive(script, stored=0):
    async def session():
        app = GravadApp(worker.Worker(Settings()))
        app.worker.start()
        try:
            async with app.run_test(size=(80, 24)) as pilot:
                await until(pilot, lambda: len(app.results) == stored)
                await script(app, pilot)
        finally:
            assert app.worker.stop(timeout=60)

    asyncio.run(session())


async def until(pilot, condition):
    async with asyncio.timeout(180):  # the first search compiles
        while not condition():
            await pilot.pause(0.02)


async def press(pilot, *keys):
    """All at once, as keys arrive over a slow link."""
    for key in keys:
        pilot.app.post_message(Key(key, {"space": " ", "slash": "/"}.get(key)))
    await pilot.pause()
    await pilot.app.keys_handled()


def cells(app, tab):
    table = app.query_one(f"#{tab} Table", Table)
    return [[cell.plain.strip() for cell in table.get_row(key)] for key in table.rows]


def live(app):
    return str(app.query_one("LivePanel Static", Static).content)


@pytest.fixture
def held(monkeypatch):
    """An engine that reports one step, and then the same one until it is released."""
    release = threading.Event()

    def run(name, settings, report, began):
        while not release.wait(0.01):
            report(Progress("searching", (TracePoint("survey", 256, 7.5, 30.0, 20.0),)))
        if name == "sim:20_30":
            raise MemoryError("[bold]no room")
        return made_up_result(id=name, target=name)

    monkeypatch.setattr(lookahead, "run", run)
    return release


def test_a_grid_cell_is_searched_shown_and_exported(tmp_path):
    async def script(app, pilot):
        await press(pilot, "2", "j", "j", "j", "l", "l", "r")
        await until(pilot, lambda: app.results)
        (result,) = store.read_all().results
        assert result.target == "sim:50_40"
        assert app.query_one(Sparkline).data == [point.network_snr for point in result.trace]
        assert f"{result.templates:,}" in live(app)
        assert cells(app, "grid")[3][2] == f"{100 * (result.total_mass / 90 - 1):+.1f}%"
        await press(pilot, "4")
        assert cells(app, "results")[0][2] == f"{result.mass1:.1f}/50.0"
        assert "detector frame" in str(app.query_one("#results .caption", Label).content)
        await press(pilot, "e")
        app.screen.query_one(Input).value = str(tmp_path / "out.csv")
        await press(pilot, "enter")
        (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
        assert float(row["mass1"]) == result.mass1

    drive(script)


def test_the_panel_is_live_and_a_running_job_can_be_cancelled(held):
    async def script(app, pilot):
        await press(pilot, "2", "r")
        await until(pilot, lambda: "7.50" in live(app))
        assert "256" in live(app)
        await press(pilot, "3", "x")
        await until(pilot, lambda: cells(app, "queue")[0][1] == "cancelled")
        assert not app.results

    drive(script)


def test_a_crash_is_a_row_and_the_batch_goes_on(held):
    async def script(app, pilot):
        held.set()
        await press(pilot, "2", "a", "r")
        await until(pilot, lambda: len(app.results) == 80)
        assert cells(app, "queue")[1] == [
            "sim:20_30",
            "failed",
            "sim:20_30 failed: MemoryError('[bold]no room')",
        ]

    drive(script)


def test_marks_survive_the_filter_and_failures_give_their_reason():
    async def script(app, pilot):
        await press(pilot, "1", "space", "slash", *"170817", "enter", "space", "r")
        assert [row[0] for row in cells(app, "events")] == ["GW170817"]
        await until(pilot, lambda: "outside GravAD's range" in live(app))
        assert [row[:2] for row in cells(app, "queue")] == [
            ["GW150914", "failed"],
            ["GW170817", "failed"],
        ]
        await press(pilot, "escape")
        await until(pilot, lambda: len(cells(app, "events")) == 391)

    drive(script)


def test_export_asks_before_it_overwrites_and_survives_a_bad_path(tmp_path):
    async def script(app, pilot):
        await press(pilot, "e")
        for path, message in ((tmp_path / "no" / "x", "cannot be written"), (kept, "exists")):
            app.screen.query_one(Input).value = str(path)
            await press(pilot, "enter")
            assert message in str(app.screen.query_one(Label).content)
        assert kept.read_text() == "mine"
        await press(pilot, "enter")
        assert "sim:50_40" in kept.read_text()

    kept = tmp_path / "kept.csv"
    kept.write_text("mine")
    store.save(made_up_result())
    drive(script, stored=1)
