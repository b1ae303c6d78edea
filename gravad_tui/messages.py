"""What screens ask the app to do."""

from dataclasses import dataclass

from textual.message import Message


@dataclass
class QueueTargets(Message):
    targets: list[str]


@dataclass
class CancelJob(Message):
    number: int
