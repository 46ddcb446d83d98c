"""`ftree show`: look inside a model."""

import sys
from typing import Annotated, cast

from typer import Option

from ftree_cli.commands.options import ModelPath, PlotPath, Run, TableOutput
from ftree_cli.errors import UsageError


def show(
    model_path: ModelPath,
    *,
    out: TableOutput,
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
    """Draw a tree, list its nodes or members, or reprint RuleFit's terms."""
    if node is not None and leaves:
        raise UsageError("Ask for --node or for --leaves, not both.")

    from ftree_cli.reports.drawing import draw_tree
    from ftree_cli.reports.explainers import TermExplainer, explainer_of
    from ftree_cli.reports.plots.canvas import check_plot_path
    from ftree_cli.reports.plots.trees import plot_tree
    from ftree_cli.reports.trees import TreeView
    from ftree_cli.store.model_file import load_model
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.tables.drafts import outlasting_readers
    from ftree_cli.tables.writer import write_table

    check_plot_path(plot)
    check_outputs([out.output, plot], [model_path])
    explainer = explainer_of(load_model(model_path).learner)
    if (model := explainer.trees) is None:
        if tree or node is not None or leaves:
            raise UsageError("--tree, --node and --leaves are for trees, and this is a RuleFit model.")
        write_table(cast(TermExplainer, explainer).terms(plot), out.output, out.format)
        return

    if (tree or 1) > model.forest.size:
        raise UsageError(f"--tree {tree}: this model's trees are numbered 1 to {model.forest.size}.")
    view = TreeView(model, (tree or 1) - 1)
    chosen = None if node is None else view.find(node)
    if plot:
        plot_tree(view, chosen, plot)
    if chosen is not None:
        write_table(view.member_table(chosen), out.output, out.format)
    elif leaves:
        write_table(view.leaf_table(model.data.predictors), out.output, out.format)
    elif out.output == "-" and (out.format == "table" or (out.format is None and sys.stdout.isatty())):
        with outlasting_readers():
            print(draw_tree(view))
    else:
        write_table(view.node_table(), out.output, out.format)
