"""Wi-Fi channels. Those at 2.4 and 5 GHz have numbers; 6 GHz reuses the numbers, so it goes by MHz."""


def channel_to_mhz(channel: int) -> int:
    return 2484 if channel == 14 else (2407 if channel < 14 else 5000) + 5 * channel


_NUMBERS = (*range(1, 15), *range(32, 145, 4), *range(149, 178, 4))
_NUMBER_BY_MHZ: dict[int, int] = {channel_to_mhz(number): number for number in _NUMBERS}
_FREQUENCIES_MHZ = (*_NUMBER_BY_MHZ, 5935, *range(5955, 7116, 20))
# Each way to write a channel in the settings, and its frequency.
MHZ_BY_CHANNEL = {name: mhz for mhz in _FREQUENCIES_MHZ for name in (mhz, _NUMBER_BY_MHZ.get(mhz, mhz))}


def channel_name(frequency_mhz: int) -> int:
    """The channel's number, or its MHz if it has none."""
    return _NUMBER_BY_MHZ.get(frequency_mhz, frequency_mhz)
