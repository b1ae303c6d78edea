import pytest

from gravad_engine.data import catalogue
from gravad_engine.errors import GravadError


def test_the_bundled_table_is_what_gwoscs_export_gives(shared):
    export = shared / "catalog" / "event-versions_GWTC-5.0.csv"
    assert catalogue.table_from_export(export) == catalogue.TABLE.read_text()


def test_there_are_391_events_and_282_have_masses():
    events = catalogue.events()
    assert len({event.name for event in events}) == 391
    assert sum(event.binary is not None for event in events) == 282


def test_bounds_are_absolute_and_masses_are_redshifted():
    event = catalogue.find_event("GW150914")
    assert event.mass1_source == (34.6, 32.0, 39.0)
    assert event.binary[:2] == pytest.approx((34.6 * 1.1, 30.0 * 1.1))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (" gw150914 ", "GW150914"),
        ("GW190521", "GW190521"),
        ("GW190521_030229", "GW190521"),
        ("GW190521_07", "GW190521_074359"),
        ("GW191204_17", "GW191204_171526"),
    ],
)
def test_an_exact_name_wins_and_then_a_unique_prefix(text, name):
    assert catalogue.find_event(text).name == name


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("GW1708", "could be GW170809, GW170814"),
        ("GW150915", "did you mean GW150914"),
        ("150914", "did you mean GW150914"),
        ("banana", "gravad events"),
    ],
)
def test_other_names_get_suggestions(text, hint):
    with pytest.raises(GravadError, match=hint):
        catalogue.find_event(text)
