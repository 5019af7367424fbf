"""Builds a Prometheus metric with labels, for every folder that reports on itself."""

from collections.abc import Mapping, Sequence
from typing import Any

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily


def labelled_metric(name: str, meaning: str, labels: Sequence[str], values: Mapping[Any, float]) -> Metric:
    """A counter if the name ends in _total, or else a gauge. With several labels, each key is a tuple."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    metric = kind(name, meaning, labels=labels)
    for key, value in values.items():
        metric.add_metric([str(part) for part in (key if len(labels) > 1 else [key])], value)
    return metric
