"""Writes the dashboard for Grafana."""

from collections.abc import Iterator
from string import ascii_uppercase

from grafana_foundation_sdk.builders import (
    common,
    dashboard,
    prometheus,
    stat,
    statetimeline,
    table,
    timeseries,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = models.DataSourceRef("prometheus", "${datasource}")
# "All" rooms is `.*`, which also matches a sensor that has no room label.
CHOSEN = 'instance=~"$instance", room=~"$room"'
# A rule in alerts.yml records this for each room, also once its sensor has stopped.
REMEMBERED = "sniffd:room:info"
NAME = "{{name}}"
DASHES = {"fill": "dash", "dash": [4, 4]}
WEEKDAYS = {"1": "Mon", "2": "Tue", "3": "Wed", "4": "Thu", "5": "Fri", "6": "Sat", "7": "Sun"}


def metric(name: str, *matchers: str) -> str:
    return f"sniffd_{name}{{{', '.join([CHOSEN, *matchers])}}}"


def rate(name: str) -> str:
    return f"rate({metric(name)}[$__rate_interval])"


def rooms() -> str:
    """A 1 for each chosen room. Its label `name` is the room's name, or else its id, or else its address."""
    sources = (metric("room_info"), f"{REMEMBERED}{{{CHOSEN}}}", metric("capture_up"))
    known = f"{' or on (instance, room) '.join(sources)} or on (instance) up{{{CHOSEN}}} == 0"
    # A room can have two names for a moment after it is renamed, and a join needs one.
    each = f"group by (instance, room, name) (topk by (instance, room) (1, {known}))"
    choices = rf'label_join({each}, "name", "\n", "name", "room", "instance")'
    return rf'label_replace({choices}, "name", "$1", "name", "\n*([^\n]+)(?s:.*)")'


def named(expression: str) -> str:
    return f"({expression}) * on (instance, room) group_left (name) {rooms()}"


def line(expression: str, detail: str = "") -> tuple[str, str]:
    """A query with a line for each room, and its legend."""
    return named(expression), f"{NAME}, {detail}" if detail else NAME


def count(prefix: str = "", modifier: str = "") -> str:
    """Until a room is calibrated, devices stand in for people."""
    return f"({metric(prefix + 'people')}{modifier} or {metric(prefix + 'devices')}{modifier})"


def of_hubs(name: str) -> str:
    return f'sniffd_{name}{{instance=~"$instance"}}'


def queries(*expressions_and_legends: tuple[str, str]) -> list[prometheus.Dataquery]:
    return [
        prometheus.Dataquery()
        .datasource(SOURCE)
        .ref_id(letter)
        .expr(expression)
        .legend_format(legend)
        .range()
        for letter, (expression, legend) in zip(ascii_uppercase, expressions_and_legends, strict=False)
    ]


def table_queries(*expressions: str) -> list[prometheus.Dataquery]:
    unnamed = queries(*((expression, "") for expression in expressions))
    return [query.instant().format(PromQueryFormat.TABLE) for query in unnamed]


def settings(values: dict[str, object]) -> list[models.DynamicConfigValue]:
    return [models.DynamicConfigValue(name, value) for name, value in values.items()]


def transformations(*steps: tuple[str, dict[str, object]]) -> list[models.DataTransformerConfig]:
    return [models.DataTransformerConfig(name, options=options) for name, options in steps]


def colours(mode: models.FieldColorModeId) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(mode)


def graph(title: str, description: str, *lines: tuple[str, str]) -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).placement(styles.LegendPlacement.BOTTOM)
    return (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .targets([*queries(*lines)])
        .span(12)
        .height(8)
        .min(0)
        .line_width(2)
        .span_nulls(False)  # an outage is a gap
        .show_points(styles.VisibilityMode.NEVER)
        .color_scheme(colours(models.FieldColorModeId.PALETTE_CLASSIC))
        .legend(legend.display_mode(styles.LegendDisplayMode.LIST))
        .tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI))
    )


def timeline(title: str, description: str, colour: str, *lines: tuple[str, str]) -> statetimeline.Panel:
    return (
        statetimeline.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .targets([*queries(*lines)])
        .span(24)
        .height(5)
        .color_scheme(colours(models.FieldColorModeId.FIXED).fixed_color(colour))
    )


def in_words(*meanings: tuple[str, str]) -> models.ValueMap:
    """The word and the colour of 0, 1 and so on."""
    return models.ValueMap({str(n): models.ValueMappingResult(*each) for n, each in enumerate(meanings)})


def count_now(kind: str, colour: str) -> stat.Panel:
    # A room without a count stays in view, as NaN.
    [query] = queries((f"{named(metric(kind))} or on (instance, room) {rooms()} * NaN", NAME))
    no_count = models.DashboardSpecialValueMapOptions(
        models.SpecialValueMatch.NULL_AND_NAN, models.ValueMappingResult("no count", "gray")
    )
    return (
        stat.Panel()
        .title(f"{kind.capitalize()} now")
        .datasource(SOURCE)
        .with_target(query.instant())
        .span(6)
        .height(6)
        .decimals(0)
        .no_value("no count")
        .mappings([models.SpecialValueMap(no_count)])
        .color_scheme(colours(models.FieldColorModeId.FIXED).fixed_color(colour))
        .graph_mode(styles.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
    )


def by_room(title: str, description: str, columns: dict[str, str]) -> table.Panel:
    """A row for each room. `columns` has the query of each heading."""
    headings = {
        f"Value #{letter}": heading for letter, heading in zip(ascii_uppercase, columns, strict=False)
    }
    tidy: dict[str, object] = {
        "excludeByName": dict.fromkeys(("Time", "instance", "room"), True),
        "renameByName": headings | {"name": "room"},
    }
    figures = (named(f"max by (instance, room) ({query})") for query in columns.values())
    return (
        table.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .targets([*table_queries(*figures)])
        .transformations(transformations(("merge", {}), ("organize", tidy)))
        .span(12)
        .height(6)
        .decimals(0)
        .override_by_field_type("number", settings({"custom.minWidth": 90}))
    )


def ranges(title: str, prefix: str = "") -> table.Panel:
    names = [f"{kind}{end}" for kind in ("devices", "people") for end in ("_low", "", "_high")]
    columns = {name.replace("_", ", "): metric(prefix + name) for name in names}
    return by_room(title, "Low to high is meant to hold the true number 80% of the time.", columns)


def head_counts() -> table.Panel:
    columns = {
        "mean error": metric("calibration_error_people"),
        "drifted": metric("calibration_drifted"),
        "days since the last": f"(time() - {metric('last_head_count_timestamp_seconds')}) / 86400",
    }
    description = "In people, on the last ten head counts. Drifted is 1 if most of them were out of range."
    return by_room("Head counts", description, columns).override_by_name(
        "mean error", settings({"decimals": 1})
    )


def count_over_time(kind: str, description: str) -> timeseries.Panel:
    lines = [line(metric(f"{kind}_{end}"), end) for end in ("low", "high")]
    dashed = settings(
        {
            "color": {"mode": "fixed", "fixedColor": "gray"},
            "custom.lineStyle": DASHES,
            "custom.lineWidth": 1,
            "custom.fillOpacity": 0,
            "custom.hideFrom": {"legend": True, "tooltip": False, "viz": False},
        }
    )
    panel = graph(kind.capitalize(), description, line(metric(kind)), *lines)
    return panel.decimals(0).fill_opacity(12).override_by_query("B", dashed).override_by_query("C", dashed)


def addresses() -> timeseries.Panel:
    return graph(
        "Raw addresses against devices",
        "Phones keep changing their address, so a counter of addresses reads far too high.",
        line(metric("devices"), "devices"),
        line(metric("window_addresses"), "addresses"),
    ).decimals(0)


def joined() -> timeseries.Panel:
    return (
        graph(
            "Devices that joined a network",
            "Needs capture.data_frames. The access points' own count includes distant stations.",
            line(metric("joined_devices"), "joined"),
            line(metric("access_point_stations"), "by the access points"),
        )
        .decimals(0)
        .span(24)
        .height(6)
        .no_value("data frames are not read")
    )


def signal_bands() -> timeseries.Panel:
    return (
        graph(
            "Devices by signal band",
            "Each line is the count at one signal limit, summed over the chosen sensors. "
            "The strip between two lines is a band; the top ones are the neighbours.",
            (f"sum by (min_rssi_dbm) ({metric('devices_above')})", "from {{min_rssi_dbm}} dBm"),
        )
        .decimals(0)
        .fill_opacity(12)
        .line_width(1)
    )


def forecast() -> timeseries.Panel:
    return (
        graph(
            "Forecast against the count",
            "What was expected an hour before, in people or, without a calibration, devices.",
            line(count()),
            line(count("forecast_", " offset 1h"), "forecast"),
        )
        .decimals(0)
        .height(6)
        .override_by_query("B", settings({"custom.lineStyle": DASHES}))
    )


def by_day_and_hour(expression: str) -> str:
    """The mean of four weeks, for each hour of the week."""
    # count_values makes a label of a number, which files each sample under its day and hour.
    local = "vector(time() + 3600 * ($utc_offset))"
    day = f'count_values("day", (day_of_week({local}) + 6) % 7 + 1)'
    hour = f'label_replace(count_values("hour", hour({local})), "hour", "0$1", "hour", "(.)")'
    filed = f"* on () group_left (day) {day} * on () group_left (hour) {hour}"
    return f"avg_over_time((({expression}) {filed})[4w:5m])"


def week_of_a_room() -> table.Panel:
    people, devices = (by_day_and_hour(f"avg({metric(unit)})") for unit in ("people", "devices"))
    return typical_week(
        "A typical week, per room",
        "Mean people in each calibrated room. Until one of the chosen rooms is, it shows devices.",
        f"{people} or on () {devices}",
    )


def week_of_the_building() -> table.Panel:
    people, devices = of_hubs("building_people"), of_hubs("building_devices")
    all_calibrated = f"unless on () ({devices} unless {people})"
    # The unit is the present one, so an hour in which only calibrated rooms had a count does not decide it.
    in_people = f"{by_day_and_hour(f'sum({people}) {all_calibrated}')} {all_calibrated}"
    return typical_week(
        "Building, a typical week",
        "Mean people in all the rooms that had a count, or devices while any room has no calibration.",
        f"{in_people} or on () {by_day_and_hour(f'sum({devices})')}",
    )


def typical_week(title: str, description: str, query: str) -> table.Panel:
    matrix: dict[str, object] = {
        "rowField": "day",
        "columnField": "hour",
        "valueField": "Value",
        "emptyValue": "null",
    }
    day_column = "day\\hour"
    weekdays = models.ValueMap({number: models.ValueMappingResult(name) for number, name in WEEKDAYS.items()})
    shaded = settings({"custom.cellOptions": {"type": "color-background"}, "custom.minWidth": 36})
    return (
        table.Panel()
        .title(title)
        .description(f"{description} It covers the four weeks up to the end of the time range.")
        .datasource(SOURCE)
        .targets([*table_queries(query)])
        .transformations(
            transformations(
                ("sortBy", {"sort": [{"field": "hour"}]}),
                ("groupingToMatrix", matrix),
                ("sortBy", {"sort": [{"field": day_column}]}),
            )
        )
        .span(24)
        .height(9)
        .min(0)
        .decimals(0)
        .color_scheme(colours(models.FieldColorModeId.CONTINUOUS_BLUES))
        .override_by_field_type("number", shaded)
        .override_by_name(day_column, settings({"mappings": [weekdays], "custom.width": 90}))
    )


def states() -> statetimeline.Panel:
    answering = f"max by (instance, room) (3 + 0 * {metric('devices')} or 1 + {metric('capture_up')})"
    state = f'{named(answering)} or 0 * {rooms()} and on (instance) up{{instance=~"$instance"}} == 0'
    words = in_words(
        ("no answer", "dark-red"), ("deaf", "red"), ("no estimate", "orange"), ("counting", "green")
    )
    return timeline("State", "Whether each room has a count.", "gray", (state, NAME)).mappings([words])


def occupied() -> statetimeline.Panel:
    panel = timeline("Occupied", "A gap is a time with no count.", "gray", line(metric("occupied")))
    return panel.span(12).height(6).mappings([in_words(("free", "green"), ("occupied", "blue"))])


def share_of_capacity() -> timeseries.Panel:
    share = line(f"{count()} / {metric('room_capacity_people')}")
    panel = graph("Share of capacity", "Without a calibration, devices stand in for people.", share)
    return panel.unit("percentunit").height(6).no_value("needs room.capacity")


def troubles(title: str, *lines: tuple[str, str]) -> statetimeline.Panel:
    panel = timeline(title, "The room's status page says what to do.", "orange", *lines)
    return panel.no_value("none").show_value(styles.VisibilityMode.NEVER)


def problems() -> statetimeline.Panel:
    return troubles(
        "Problems",
        line(f"{metric('sniffer_problem')} == 1", "sensor {{sniffer}}: {{reason}}"),
        line(f"{metric('radio_adapters')} > {metric('radio_adapters_up')}", "an adapter is not listening"),
        line(f"{metric('history_up')} == 0", "the history is not saved"),
    )


def health_graphs() -> list[timeseries.Panel]:
    estimate_seconds = f"{rate('estimate_seconds_total')} / {rate('estimates_total')}"
    return [
        graph("Probe requests", "Per second, before any filter.", line(rate("probe_requests_total"))),
        graph("Frames dropped", "Per second.", line(rate("frames_dropped_total"), "{{reason}}")),
        graph("Time per estimate", "It must stay well below the interval.", line(estimate_seconds))
        .unit("s")
        .interval("1m"),
        graph(
            "Fixed equipment", "Devices that never leave, and are not counted.", line(metric("fixed_devices"))
        ),
    ]


def building_graphs() -> list[timeseries.Panel]:
    def lines(template: str) -> Iterator[tuple[str, str]]:
        """Each NAME in braces stands for that metric of the building, and then of each floor."""
        names = ("people", "devices", "capacity_people", "rooms_missing")
        for whole, legend in ("building", "Building {{hub}}"), ("floor", "Floor {{floor}} {{hub}}"):
            total = template.format_map({name: of_hubs(f"{whole}_{name}") for name in names})
            # A hub has no name, so its address is shown, but only where there are several to tell apart.
            addressed = f'label_replace({total}, "hub", "$1", "instance", "(.*)")'
            several = f"count({of_hubs('building_rooms_missing')}) > 1"
            yield f"{addressed} and on () {several} or ignoring (hub) ({total})", legend

    total, unit = "{people} or {devices}", "People, or devices while any of the rooms has no calibration."
    share = f"({total}) / {{capacity_people}}"
    return [
        graph("Building and floors", unit, *lines(total)).decimals(0),
        graph(
            "Building and floors, share of capacity", "Of the rooms that have a count.", *lines(share)
        ).unit("percentunit"),
        graph(
            "Building and floors, rooms missing", "Above 0, a total is incomplete.", *lines("{rooms_missing}")
        ).decimals(0),
    ]


def label_variable(label: str, selector: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(SOURCE)
        .query(f"label_values({selector}, {label})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .current(models.VariableOption(True, "All", "$__all"))
    )


def dashboard_json() -> str:
    known = f'__name__=~"sniffd_capture_up|{REMEMBERED}"'
    board = (
        dashboard.Dashboard("Room occupancy (sniffd)")
        .uid("sniffd")
        .tags(["sniffd"])
        .time("now-24h", "now")
        .refresh("1m")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(label_variable("instance", f"{{{known}}}"))
        .with_variable(label_variable("room", f'{{{known}, instance=~"$instance"}}').all_value(".*"))
        .with_variable(
            dashboard.TextBoxVariable("utc_offset")
            .label("Hours from UTC")
            .description("For the typical week: PromQL knows no time zones.")
            .default_value("0")
            .current(models.VariableOption(True, "0", "0"))
        )
        .with_panel(count_now("devices", "blue"))
        .with_panel(count_now("people", "orange"))
        .with_panel(ranges("Range now"))
        .with_panel(count_over_time("devices", "Dashed lines are the range. A gap is an outage."))
        .with_panel(count_over_time("people", "Needs a calibration.").no_value("no calibrated count"))
        .with_panel(occupied())
        .with_panel(share_of_capacity())
        .with_panel(ranges("In an hour", "forecast_").no_value("no forecast"))
        .with_panel(forecast())
        .with_panel(troubles("Warnings", line(f"{metric('estimate_warning')} == 1", "{{reason}}")))
        .with_panel(addresses())
        .with_panel(signal_bands())
        .with_panel(joined())
        .with_panel(week_of_a_room())
        .with_panel(head_counts().span(24).no_value("none yet"))
        .with_row(dashboard.Row("Building"))
    )
    for panel in building_graphs():
        board.with_panel(panel.span(8).no_value("needs a hub"))
    board.with_panel(week_of_the_building().no_value("needs a hub"))
    board.with_row(dashboard.Row("Sensor health")).with_panel(states()).with_panel(problems())
    for panel in health_graphs():
        board.with_panel(panel.span(6))
    built = board.build()
    for number, built_panel in enumerate(built.panels or (), 1):
        built_panel.id_val = number
    return JSONEncoder(sort_keys=True, indent=2).encode(built) + "\n"
