"""Every page and report is rendered here, so that every value is escaped unless a template says otherwise."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from sniffd.core.version import __version__

# A template is named by its path within the package.
_TEMPLATES = Environment(
    loader=PackageLoader("sniffd", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(version=__version__, **values)
