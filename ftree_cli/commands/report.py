"""`ftree report`: one page to hand over."""

from typing import Annotated

from typer import Argument, Option

from ftree_cli import __version__
from ftree_cli.commands.option_names import with_option_names
from ftree_cli.commands.options import DEFAULT_SEED, ModelPath, Run, Seed


def report(
    model_path: ModelPath,
    *,
    output: Annotated[str, Option("--output", "-o", metavar="FILE.html", help="Where to write the page.")],
    seed: Seed = DEFAULT_SEED,
    run: Run,
) -> None:
    """Write one self-contained HTML page: accuracy, drivers, and any forecasts with their totals."""
    from ftree_cli.reports.explainers import explainer_of
    from ftree_cli.reports.page.accuracy import accuracy_section
    from ftree_cli.reports.page.drivers import drivers_section
    from ftree_cli.reports.page.markup import page
    from ftree_cli.reports.page.training import data_section
    from ftree_cli.store.model_file import load_model
    model = load_model(model_path, True, run.threads)
    e = explainer_of(model.learner)
    t = model.learner.training
    open(output,"wb").write(page("Forecast of oil",[accuracy_section(model,{},[.1,.9]),drivers_section(model.learner,e,t and t.predictors,seed,1),data_section(model,e.method)],[],"x"))
