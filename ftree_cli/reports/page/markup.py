"""The pieces of the page. Every plain string is escaped on its way in, and only `Html` passes as it is."""

import base64
import html
import io
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from ftree_cli.wording import printable

# Browsers then refuse to run or fetch anything, whatever the page holds.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
STYLE = """
:root { color-scheme: light }
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2329; max-width: 54em; margin: 2.5em auto;
  padding: 0 1.2em; overflow-wrap: break-word }
h1 { font-size: 1.9em; line-height: 1.2; margin: 0 0 .6em }
h2 { font-size: 1.3em; margin: 1.8em 0 .5em; padding-bottom: .2em; border-bottom: 2px solid #0072b2 }
h3 { font-size: 1.05em; margin: 1.4em 0 .3em }
li { margin: .3em 0 }
aside { border-left: 4px solid #d55e00; padding: .1em 1em; margin: 1em 0; background: #fdf5ef }
figure { margin: 1em 0 }
img { max-width: 100% }
figcaption, footer { color: #56616b; font-size: .88em }
footer { margin-top: 2.5em }
.table { overflow-x: auto }
table { border-collapse: collapse; width: 100%; margin: .8em 0; font-size: .92em }
th, td { padding: .3em .6em; text-align: left; border-bottom: 1px solid #dde2e6 }
th { border-bottom-color: #56616b; vertical-align: bottom }
.number { text-align: right; font-variant-numeric: tabular-nums }
td.number { white-space: nowrap }
@page { margin: 16mm }
@media print {
  body { font-size: 10pt; max-width: none; margin: 0; padding: 0 }
  h2, h3, p:has(+ .table), p:has(+ figure) { break-after: avoid }
  figure, tr, aside, .short { break-inside: avoid }
  img { max-height: 230mm }
  .table { overflow: visible }
  td:not(.number) { overflow-wrap: anywhere }
}
"""
MOST_UNBROKEN_ROWS = 15


class Html(str):
    """Text that is already markup."""


@dataclass
class Section:
    title: str
    parts: list[Html] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)  # sentences for the top of the page


def tag(name: str, *content: str, **attributes: str) -> Html:
    """A trailing underscore is dropped from an attribute's name."""
    inside = "".join(part if isinstance(part, Html) else _escaped(part) for part in content)
    return Html(f"{_opening(name, attributes)}{inside}</{name}>\n")


def table(headers: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> Html:
    """The columns after the first `text_columns` hold numbers."""

    def line(name: str, cells: Sequence[str]) -> Html:
        looks = [{"class_": "number"} if place >= text_columns else {} for place in range(len(cells))]
        return tag("tr", *(tag(name, cell, **look) for cell, look in zip(cells, looks, strict=True)))

    grid = tag("table", tag("thead", line("th", headers)), tag("tbody", *(line("td", row) for row in rows)))
    return tag("div", grid, class_="table short" if len(rows) <= MOST_UNBROKEN_ROWS else "table")


def picture(draw: Callable[[io.BytesIO], None], description: str, caption: str) -> Html:
    """As an image, an SVG keeps its ids and styles to itself, and nothing in it can run."""
    draw(svg := io.BytesIO())
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
    return tag(
        "figure", Html(_opening("img", {"alt": description, "src": source})), tag("figcaption", caption)
    )


def page(title: str, sections: Sequence[Section], notices: Sequence[str], footer: str) -> bytes:
    head = [
        Html(
            '<meta charset="utf-8">\n<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        ),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'),
        tag("title", title),
        tag("style", Html(STYLE)),
    ]
    body = [tag("h1", title), _bullets(finding for section in sections for finding in section.findings)]
    if notices:
        body.append(tag("aside", tag("h3", "Notices about the data"), _bullets(notices)))
    body += [tag("section", tag("h2", section.title), *section.parts) for section in sections]
    document = tag("html", tag("head", *head), tag("body", *body, tag("footer", footer)), lang="en")
    return f"<!DOCTYPE html>\n{document}".encode(errors="replace")


def number(value: float, digits: int = 3) -> str:
    """Rounded to significant digits, with no exponent unless it is huge or tiny."""
    if not math.isfinite(value):
        return "n/a"
    if value == 0 or not 1e-5 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    text = f"{round(value, decimals):,.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def numbers(*values: float) -> list[str]:
    """With as many digits as it takes to tell them apart, such as for years or latitudes."""
    spread = max(values) - min(values)
    extra = math.log10(max(map(abs, values)) / spread) if 0 < spread < math.inf else 0
    return [number(value, 3 + min(max(int(extra), 0), 9)) for value in values]


def percent(share: float) -> str:
    return f"{round(100 * share)}%" if math.isfinite(share) else "n/a"


def joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _bullets(sentences: Iterable[str]) -> Html:
    return tag("ul", *(tag("li", sentence) for sentence in sentences))


def _opening(name: str, attributes: dict[str, str]) -> str:
    pairs = (f' {key.removesuffix("_")}="{_escaped(value)}"' for key, value in attributes.items())
    return f"<{name}{''.join(pairs)}>"


def _escaped(text: str) -> str:
    return html.escape(printable(text))
