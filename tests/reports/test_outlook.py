"""The words and tables of the report's totals."""

import re

import numpy as np

from ftree_cli.data import Grid, Schema
from ftree_cli.reports.page.outlook import View, totals_section
from ftree_cli.reports.plots.forecasts import Panels
from ftree_cli.units import Axis


def test_a_total_is_read_at_its_end_and_split_at_its_history():
    schema = Schema((), None, {"oil": Grid("number", np.arange(3.0), axis=Axis("month", from_dates=True))})
    mean = np.array([[1000.0, 3000, 4000], [100, 200, 300]])
    bands, nowhere = np.array([0.9 * mean, 1.2 * mean]), np.zeros(mean.shape, bool)
    listed = Panels(["total", "north"], schema, [0.1, 0.9], mean, bands, nowhere, nowhere)
    section = totals_section(View(2, None, listed, produced=mean[:, :1]), 7, False)
    assert section.findings == [
        "For the 7 rows together, cumulative oil to an age of 2 months is 4,000 (80% band: 3,600 to 4,800), "
        "of which 3,000 is still to come."
    ]
    cells = re.findall(r"<td.*?>(.*?)</td>", "".join(section.parts))
    assert cells[6:] == ["north", "300", "270", "360", "100", "200"]
