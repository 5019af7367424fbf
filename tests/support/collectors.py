"""One of every Prometheus collector, each with all that it can serve."""

from collections import Counter
from dataclasses import replace

from sniffd.capture.radio.health import RadioHealth
from sniffd.core.forecast import Expectation, Forecast, Step
from sniffd.core.head_count_record import Record
from sniffd.core.tick import UNITS
from sniffd.hub.metrics import SensorsCollector
from sniffd.hub.sender import BurstSender
from sniffd.hub.sensor_state import SensorHealth
from sniffd.outputs.metrics import StatusCollector
from sniffd.outputs.mqtt.broker import Broker
from sniffd.outputs.status import HistoryHealth
from sniffd.settings.mqtt import MqttSettings
from tests.support.ticks import counting_room, make_tick

ROOM = counting_room(
    make_tick(people=8),
    settings={"room": {"name": "Lab", "floor": 1, "capacity": 24, "opening_hours": "0-24"}},
)
STATUS = replace(
    ROOM.status(),
    history=HistoryHealth(None, 0, 0),
    calibrated=True,
    head_count_record=Record(10, 1.5, 8),
    last_head_count_time=0,
)
STEPS = (Step(STATUS.now + 3600, True, Expectation(9, 7, 12, 8)),)
FORECASTS = {unit: Forecast(STATUS.now, unit, (), STEPS, ()) for unit in UNITS}
SNIFFER = SensorHealth(True, None, 0.1, 0.1, 1.0, messages=1, dropped=Counter(), restarts=0, version="0.4.0")
COLLECTORS = [
    StatusCollector([lambda: replace(STATUS, forecast=FORECASTS["people"])]),
    StatusCollector([lambda: replace(STATUS, forecast=FORECASTS["devices"])]),
    RadioHealth(1, [2412]),
    Broker(MqttSettings(host="127.0.0.1")),  # it is never told to connect
    BurstSender(lambda *_: True, "topic", b"secret"),
    StatusCollector([lambda: replace(STATUS, name="lab")]),
    SensorsCollector({"lab": lambda: {"door": SNIFFER}}),
]
SAMPLES = [
    (metric.type, sample)
    for collector in COLLECTORS
    for metric in collector.collect()
    for sample in metric.samples
]
