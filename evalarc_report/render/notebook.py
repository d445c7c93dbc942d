"""Draw the report's opening for a notebook."""

from evalarc_report.model.blocks import IntervalChart, Paragraph, Table
from evalarc_report.model.report import Report
from evalarc_report.render.markdown import TONE_MARKS
from evalarc_report.render.page.environment import environment


def html(report: Report) -> str:
    """Draw the finding, the leading section as the terminal shows it, the gates and warnings."""
    blocks: list[Paragraph | Table] = []
    for block in report.blocks(report.lead, "terminal"):
        if isinstance(block, IntervalChart):
            blocks.append(block.as_table())
        elif isinstance(block, Paragraph | Table):
            blocks.append(block)
    template = environment().get_template("notebook.html.j2")
    return template.render(report=report, blocks=blocks, TONE_MARKS=TONE_MARKS)
