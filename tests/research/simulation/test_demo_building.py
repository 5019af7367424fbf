import csv
import json
import re

from tests.support.program import eventually, http_get


def test_the_demo_has_twelve_rooms_a_term_a_forecast_and_one_dead_sensor(start_daemon):
    demo = start_daemon("demo", "--building")
    eventually(lambda: demo.get("/healthz")[1].count("\n") == 1, seconds=180)
    assert demo.get("/healthz")[1].startswith("seminar: its sensor has fallen silent")
    rooms = json.loads(demo.get("/rooms.json")[1])
    assert len(rooms) == 12
    assert all(room["simulated"] and room["room"]["open"] for room in rooms.values())
    eventually(lambda: demo.metrics().get('sniffd_forecast_people{room="reading"}'))
    eventually(lambda: demo.metrics()['sniffd_people{room="reading"}'] > 10, seconds=180)  # the window fills
    public = re.search(r"visitors' page is at (http://127.0.0.1:\d+/)", demo.log)[1]
    eventually(lambda: json.loads(http_get(f"{public}busy.json?room=reading")[1])["rooms"][0]["today"])
    assert "No count" in http_get(f"{public}display?room=seminar")[1].partition("<template>")[0]
    assert f"{public}?room=reading" in demo.get("/rooms/reading/sign.html")[1]
    weeks = csv.DictReader(demo.get("/report.csv?by=week")[1].splitlines())
    assert sum(row["room"].startswith("Reading room") and bool(row["people_peak"]) for row in weeks) >= 14
