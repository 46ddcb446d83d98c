"""`ftree show`: look inside a model."""

import sys
from typing import Annotated, cast

from typer import Option

from ftree_cli.commands.options import ModelPath, PlotPath, Run
from ftree_cli.errors import UsageError
from ftree_cli.tables.formats import check_format
from ftree_cli.wording import printable


def show(
    model_path: ModelPath,
    *,
    output: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="Where to write: .csv, .tsv, .parquet, .json or .sql."),
    ] = "-",
    table_or_sql: Annotated[
        str | None, Option("--format", metavar="FORMAT", help="table, csv, tsv, parquet, json or sql.")
    ] = None,
    tree: Annotated[
        int | None, Option(min=1, metavar="K", help="Which tree of an ensemble.", show_default="1")
    ] = None,
    node: Annotated[
        str | None, Option(metavar="PATH", help="List a node's members. A path is 0, then l or r per step.")
    ] = None,
    leaves: Annotated[bool, Option("--leaves", help="List every observation's leaf.")] = False,
    plot: PlotPath = None,
    run: Run,
) -> None:
    """Draw a tree, list its nodes or members, reprint RuleFit's terms, or give the model as SQL."""
    if node is not None and leaves:
        raise UsageError("Ask for --node or for --leaves, not both.")
    format = table_or_sql
    check_format(format, "sql")
    as_sql = format.lower() == "sql" if format else output.lower().endswith((".sql", ".sql.gz"))
    if as_sql and (tree or node is not None or leaves or plot):
        raise UsageError("SQL gives the whole model. Leave out --tree, --node, --leaves and --plot.")

    from ftree_cli.reports.drawing import draw_tree
    from ftree_cli.reports.explainers import TermExplainer, explainer_of
    from ftree_cli.reports.plots.canvas import check_plot_path
    from ftree_cli.reports.plots.trees import plot_tree
    from ftree_cli.reports.trees import TreeView
    from ftree_cli.store.model_file import load_model
    from ftree_cli.tables.destinations import check_outputs, open_output
    from ftree_cli.tables.drafts import outlasting_readers
    from ftree_cli.tables.writer import write_table

    check_plot_path(plot)
    check_outputs([output, plot], [model_path])
    explainer = explainer_of(load_model(model_path).learner)
    if as_sql:
        with open_output(output) as stream:
            lines = explainer.query().split("\n")
            stream.write("\n".join(map(printable, lines) if stream.isatty() else lines).encode())
        return
    if (model := explainer.trees) is None:
        if tree or node is not None or leaves:
            raise UsageError("--tree, --node and --leaves are for trees, and this is a RuleFit model.")
        from ftree_cli.reports.rules import write_terms

        write_terms(cast(TermExplainer, explainer).terms(plot), output, format)
        return

    if (tree or 1) > model.forest.size:
        raise UsageError(f"--tree {tree}: this model's trees are numbered 1 to {model.forest.size}.")
    view = TreeView(model, (tree or 1) - 1)
    chosen = None if node is None else view.find(node)
    if plot:
        plot_tree(view, chosen, plot)
    if chosen is not None:
        write_table(view.member_table(chosen), output, format)
    elif leaves:
        write_table(view.leaf_table(model.data.predictors), output, format)
    elif output == "-" and (format == "table" or (format is None and sys.stdout.isatty())):
        with outlasting_readers():
            print(draw_tree(view))
    else:
        write_table(view.node_table(), output, format)
