import csv
import json

from tests.support.program import eventually


def test_the_demo_has_twelve_rooms_a_term_a_forecast_and_one_dead_sensor(start_daemon):
    demo = start_daemon("demo", "--building")
    eventually(lambda: demo.get("/healthz")[1].count("\n") == 1, seconds=180)
    assert demo.get("/healthz")[1].startswith("seminar: its sniffer has fallen silent")
    rooms = json.loads(demo.get("/rooms.json")[1])
    assert len(rooms) == 12
    assert all(room["simulated"] and room["room"]["open"] for room in rooms.values())
    eventually(lambda: demo.metrics().get('sniffd_forecast_people{room="reading"}'))
    assert demo.metrics()['sniffd_people{room="reading"}'] > 10
    weeks = csv.DictReader(demo.get("/report.csv?by=week")[1].splitlines())
    assert sum(row["room"].startswith("Reading room") and bool(row["people_peak"]) for row in weeks) >= 14
