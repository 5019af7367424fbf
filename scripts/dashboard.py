"""Writes the dashboard for Grafana."""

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
SENSOR = "{{room}} {{instance}}"
WEEKDAYS = {"1": "Mon", "2": "Tue", "3": "Wed", "4": "Thu", "5": "Fri", "6": "Sat", "7": "Sun"}


def metric(name: str, *matchers: str) -> str:
    return f"sniffd_{name}{{{', '.join([CHOSEN, *matchers])}}}"


def rate(name: str) -> str:
    return f"rate({metric(name)}[$__rate_interval])"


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


def count_now(kind: str, colour: str) -> stat.Panel:
    # A sensor without a count stays in view, as NaN.
    [query] = queries((f"{metric(kind)} or {metric('capture_up')} * NaN", SENSOR))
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


def ranges_now() -> table.Panel:
    columns = [f"{kind}{end}" for kind in ("devices", "people") for end in ("_low", "", "_high")]
    names = {
        f"Value #{letter}": column.replace("_", ", ")
        for letter, column in zip(ascii_uppercase, columns, strict=False)
    }
    tidy: dict[str, object] = {"excludeByName": {"Time": True}, "renameByName": names}
    return (
        table.Panel()
        .title("Range now")
        .description("Low to high is meant to hold the true number 80% of the time.")
        .datasource(SOURCE)
        .targets([*table_queries(*(f"max by (instance, room) ({metric(column)})" for column in columns))])
        .transformations(transformations(("merge", {}), ("organize", tidy)))
        .span(12)
        .height(6)
        .decimals(0)
        .override_by_field_type("number", settings({"custom.minWidth": 90}))
    )


def count_over_time(kind: str, description: str) -> timeseries.Panel:
    lines = [(metric(f"{kind}_{end}"), f"{SENSOR}, {end}") for end in ("low", "high")]
    dashed = settings(
        {
            "color": {"mode": "fixed", "fixedColor": "gray"},
            "custom.lineStyle": {"fill": "dash", "dash": [4, 4]},
            "custom.lineWidth": 1,
            "custom.fillOpacity": 0,
            "custom.hideFrom": {"legend": True, "tooltip": False, "viz": False},
        }
    )
    panel = graph(kind.capitalize(), description, (metric(kind), SENSOR), *lines)
    return panel.decimals(0).fill_opacity(12).override_by_query("B", dashed).override_by_query("C", dashed)


def addresses() -> timeseries.Panel:
    return graph(
        "Raw addresses against devices",
        "Phones keep changing their address, so a counter of addresses reads far too high.",
        (metric("devices"), f"{SENSOR}, devices"),
        (metric("window_addresses"), f"{SENSOR}, addresses"),
    ).decimals(0)


def joined() -> timeseries.Panel:
    return (
        graph(
            "Devices that joined a network",
            "Needs capture.data_frames. The access points' own count includes distant stations.",
            (metric("joined_devices"), f"{SENSOR}, joined"),
            (metric("access_point_stations"), f"{SENSOR}, by the access points"),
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


def typical_week() -> table.Panel:
    # count_values makes a label of a number, which files each sample under its day and hour.
    local = "vector(time() + 3600 * ($utc_offset))"
    day = f'count_values("day", (day_of_week({local}) + 6) % 7 + 1)'
    hour = f'label_replace(count_values("hour", hour({local})), "hour", "0$1", "hour", "(.)")'
    filed = f"* on () group_left (day) {day} * on () group_left (hour) {hour}"
    people, devices = (
        f"avg_over_time((avg({metric(unit)}) {filed})[4w:5m])" for unit in ("people", "devices")
    )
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
        .title("A typical week")
        .description(
            "Mean people per calibrated sensor, over the four weeks up to the end of the time range. "
            "Until one of the chosen sensors has a calibration, it shows devices."
        )
        .datasource(SOURCE)
        .targets([*table_queries(f"{people} or on () {devices}")])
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
    state = f"3 + 0 * {metric('devices')} or 1 + {metric('capture_up')} or 0 * (up{{{CHOSEN}}} == 0)"
    meanings = [("no answer", "dark-red"), ("deaf", "red"), ("no estimate", "orange"), ("counting", "green")]
    words = {str(number): models.ValueMappingResult(*meaning) for number, meaning in enumerate(meanings)}
    return (
        statetimeline.Panel()
        .title("State")
        .datasource(SOURCE)
        .targets([*queries((state, SENSOR))])
        .span(24)
        .height(5)
        .mappings([models.ValueMap(words)])
        .color_scheme(colours(models.FieldColorModeId.FIXED).fixed_color("gray"))
    )


def occupied() -> statetimeline.Panel:
    words = {
        "0": models.ValueMappingResult("free", "green"),
        "1": models.ValueMappingResult("occupied", "blue"),
    }
    return (
        statetimeline.Panel()
        .title("Occupied")
        .description("A gap is a time with no count.")
        .datasource(SOURCE)
        .targets([*queries((metric("occupied"), SENSOR))])
        .span(12)
        .height(6)
        .mappings([models.ValueMap(words)])
        .color_scheme(colours(models.FieldColorModeId.FIXED).fixed_color("gray"))
    )


def share_of_capacity() -> timeseries.Panel:
    share = f"({metric('people')} or {metric('devices')}) / {metric('room_capacity_people')}"
    panel = graph("Share of capacity", "Without a calibration, devices stand in for people.", (share, SENSOR))
    return panel.unit("percentunit").height(6).no_value("needs room.capacity")


def warnings() -> statetimeline.Panel:
    return (
        statetimeline.Panel()
        .title("Warnings")
        .description("Reasons to doubt the count. The sensor's status page says what to do.")
        .datasource(SOURCE)
        .targets([*queries((f"{metric('estimate_warning')} == 1", SENSOR + ", {{reason}}"))])
        .span(24)
        .height(4)
        .no_value("none")
        .show_value(styles.VisibilityMode.NEVER)
        .color_scheme(colours(models.FieldColorModeId.FIXED).fixed_color("orange"))
    )


def health_graphs() -> list[timeseries.Panel]:
    estimate_seconds = f"{rate('estimate_seconds_total')} / {rate('estimates_total')}"
    return [
        graph("Probe requests", "Per second, before any filter.", (rate("probe_requests_total"), SENSOR)),
        graph("Frames dropped", "Per second.", (rate("frames_dropped_total"), SENSOR + ", {{reason}}")),
        graph("Time per estimate", "It must stay well below the interval.", (estimate_seconds, SENSOR))
        .unit("s")
        .interval("1m"),
        graph(
            "Fixed equipment",
            "Devices that never leave, and are not counted.",
            (metric("fixed_devices"), SENSOR),
        ),
    ]


def building_graphs() -> list[timeseries.Panel]:
    def lines(expression: str) -> list[tuple[str, str]]:
        """Each NAME in braces stands for that metric of the building, and then of each floor."""
        names = ("people", "devices", "capacity_people", "rooms_missing")
        return [
            (
                expression.format_map({n: f'sniffd_{whole}_{n}{{instance=~"$instance"}}' for n in names}),
                legend,
            )
            for whole, legend in (
                ("building", "Building {{instance}}"),
                ("floor", "Floor {{floor}} {{instance}}"),
            )
        ]

    count, unit = "{people} or {devices}", "People, or devices while any of the rooms has no calibration."
    share = f"({count}) / {{capacity_people}}"
    return [
        graph("Building and floors", unit, *lines(count)).decimals(0),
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
    board = (
        dashboard.Dashboard("Room occupancy (sniffd)")
        .uid("sniffd")
        .tags(["sniffd"])
        .time("now-24h", "now")
        .refresh("1m")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(label_variable("instance", "sniffd_capture_up"))
        .with_variable(label_variable("room", 'sniffd_capture_up{instance=~"$instance"}').all_value(".*"))
        .with_variable(
            dashboard.TextBoxVariable("utc_offset")
            .label("Hours from UTC")
            .description("For the typical week: PromQL knows no time zones.")
            .default_value("0")
            .current(models.VariableOption(True, "0", "0"))
        )
        .with_panel(count_now("devices", "blue"))
        .with_panel(count_now("people", "orange"))
        .with_panel(ranges_now())
        .with_panel(count_over_time("devices", "Dashed lines are the range. A gap is an outage."))
        .with_panel(count_over_time("people", "Needs a calibration.").no_value("no calibrated count"))
        .with_panel(occupied())
        .with_panel(share_of_capacity())
        .with_panel(warnings())
        .with_panel(addresses())
        .with_panel(signal_bands())
        .with_panel(joined())
        .with_panel(typical_week())
        .with_row(dashboard.Row("Building"))
    )
    for panel in building_graphs():
        board.with_panel(panel.span(8).no_value("needs a hub"))
    board.with_row(dashboard.Row("Sensor health")).with_panel(states())
    for panel in health_graphs():
        board.with_panel(panel.span(6))
    built = board.build()
    for number, built_panel in enumerate(built.panels or (), 1):
        built_panel.id_val = number
    return JSONEncoder(sort_keys=True, indent=2).encode(built) + "\n"
