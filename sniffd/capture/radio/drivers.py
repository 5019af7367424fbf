"""Which kind of driver an adapter has."""

from pathlib import Path


def builds_on_mac80211(module: Path) -> bool:
    """`module` is a link to the driver's folder in /sys/module. Where that does not tell, it is no."""
    module = module.resolve()
    return module.name in _users(module.with_name("mac80211"))


def _users(module: Path) -> set[str]:
    """Those that use it through another module count too, as rtw88_8822bu does through rtw88_core."""
    direct = {holder.name for holder in module.glob("holders/*")}
    return direct.union(*(_users(module.with_name(name)) for name in direct))
