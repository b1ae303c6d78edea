"""Retake the screenshots from real searches: `make screenshots`."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from gravad_engine.jobs.settings import Settings
from gravad_engine.jobs.worker import Worker
from gravad_tui.app import GravadApp

HERE = Path(__file__).parent
EVENTS = ["GW170104", "GW170608", "GW170729", "GW170809", "GW170823", "GW190521_074359"]


async def take(app: GravadApp) -> None:
    async with app.run_test(size=(104, 26)) as pilot:

        async def shoot(name: str, *keys: str) -> None:
            await pilot.press(*keys)
            await app.keys_handled()
            await pilot.pause(0.3)
            while any(job.open for job in app.worker.jobs):
                await pilot.pause(0.3)
            await pilot.pause(0.3)
            app.save_screenshot(f"{name}.svg", str(HERE))

        app.worker.add([*EVENTS, "sim:50_40", "sim:90_20", "GW150914", "GW151226"])
        await shoot("results", "4")
        await shoot("events", "1", "slash", *"local", "enter", "j", "j")
        await shoot("grid", "2", "a", "r")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as home:
        os.environ["GRAVAD_HOME"] = home
        worker = Worker(Settings(strain_dir=data / "strain", psd_dir=data / "psd"))
        worker.start()
        try:
            asyncio.run(take(GravadApp(worker)))
        finally:
            worker.stop()
