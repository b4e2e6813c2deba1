"""Summaries, paragraphs and plots. This layer formats results and computes none."""

from dimred.report.apa import Paragraph
from dimred.report.blocks import Facts, Table
from dimred.report.rounding import PValue
from dimred.report.summary import Displayed, Summary, to_docx

__all__ = ["Displayed", "Facts", "PValue", "Paragraph", "Summary", "Table", "to_docx"]
