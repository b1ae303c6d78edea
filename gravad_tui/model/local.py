"""Which events have strain on this machine."""

import threading
from pathlib import Path

from gravad_engine import paths
from gravad_engine.data import catalogue, strain_dir
from gravad_engine.data.gwosc import cache
from gravad_engine.errors import GravadError
from gravad_tui.model.disk import Watch


class LocalData:
    def __init__(self) -> None:
        self.problem: str | None = None
        self._folder: Path | None = None
        self._in_folder: dict[str, str] = {}
        self._downloaded: dict[str, str] = {}
        self._downloads = Watch([paths.downloads()])

    def detectors(self, folder: Path | None, job_ended: bool) -> dict[str, str]:
        """By event. Those in `folder` come later, since a site's archive is slow to walk."""
        if folder != self._folder:
            self._folder, self._in_folder, self.problem = folder, {}, None
            if folder:
                threading.Thread(target=self._walk, args=[folder], daemon=True).start()
        if self._downloads.changed() or job_ended:
            found = cache.detectors_by_event()
            self._downloaded = {event: "".join(names) for event, names in found.items()}
        return self._downloaded | self._in_folder

    def _walk(self, folder: Path) -> None:
        try:
            files = strain_dir.scan(folder)
        except (GravadError, OSError) as error:
            self.problem = str(error)
            return
        found = {
            event.name: "".join(sorted({file.detector for file in files if file.holds(event.gps)}))
            for event in catalogue.events()
        }
        if folder == self._folder:
            self._in_folder = {event: names for event, names in found.items() if names}
