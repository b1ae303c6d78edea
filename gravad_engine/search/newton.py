"""The default search: survey the range, climb the best distinct hills, stop at their tops."""

import functools
from collections.abc import Iterator

import numpy as np

from gravad_engine.data import simulation
from gravad_engine.search import survey
from gravad_engine.search.bank import Bank, load_bank
from gravad_engine.search.party import Party
from gravad_engine.search.steps import Fit, Step
from gravad_engine.signal.conditioning import Conditioned, condition
from gravad_engine.signal.matched_filter import MatchedFilter

MAX_CLIMBS = 12
WORTH_CLIMBING = 0.6  # of the survey's best squared SNR; a hill's top can be that much higher
_CANDIDATES = 64  # loudest survey templates among which distinct hills are looked for
_DISTINCT = 0.9  # overlap under which two of them count as different hills
_NOISELESS = 0.9  # share of the data's power that a template must explain to be polished


def search(data: Conditioned, gps: float, spins: bool) -> Iterator[Step]:
    """The steps to the best template that merges within 0.15 s of `gps`."""
    matched_filter, bank = MatchedFilter(data, gps), load_bank(spins)
    for found in survey.run(bank, matched_filter):
        yield Step("survey", len(found.power), loudest(bank, found, gps))
    yield from ascend(matched_filter, found, spins, len(found.power))


def loudest(bank: Bank, found: survey.Survey, gps: float) -> Fit:
    top = found.power.sum(axis=1).argmax()
    return Fit.of(bank.parameters[top], found.power[top], found.times[top], gps)


def ascend(
    matched_filter: MatchedFilter, found: survey.Survey, spins: bool, templates: int
) -> Iterator[Step]:
    """Climb from a survey, counting on from `templates`."""
    bank, power = load_bank(spins), found.power.sum(axis=1)
    hills = survey.distinct_hills(bank, found, _CANDIDATES, _DISTINCT)[:MAX_CLIMBS]
    hills = [hill for hill in hills if power[hill] >= WORTH_CLIMBING * power[hills[0]]]
    party = Party(matched_filter, bank.positions[hills], bank.parameters[hills], spins)
    yield from _follow(party, "climb", templates)

    top = party.leader
    if (reached := float(top.power.sum())) > _NOISELESS * matched_filter.data.power:
        start = np.asarray(top.position)[None], np.asarray(top.parameters)[None]
        finisher = Party(matched_filter, *start, spins, exact_power=reached)
        yield from _follow(finisher, "polish", templates + party.templates)


def _follow(party: Party, stage: str, templates: int) -> Iterator[Step]:
    while party.going:
        party.step()
        reason = None if party.going else party.stop_reason
        yield Step(stage, templates + party.templates, party.fit, reason)


@functools.cache
def warm_up(detectors: tuple[str, ...], spins: bool) -> None:
    """Compile or load the kernels for this network, by starting a search of made-up noise."""
    curve, rng = simulation.default_noise_curve(), np.random.default_rng(0)
    strains = [simulation.to_strain(d, simulation.noise_spectrum(curve, rng)) for d in detectors]
    data = condition(strains, dict.fromkeys(detectors, curve), simulation.MERGER)
    next(step for step in search(data, simulation.MERGER, spins) if step.stage == "climb")
