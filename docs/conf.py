"""Sphinx settings. Build with ``python -m sphinx -W docs docs/_build``."""

project = "dimred"
author = copyright = "the dimred developers"

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = project
myst_heading_anchors = 3

default_role = "py:obj"
add_module_names = False
autodoc_default_options = {"members": True}
autodoc_mock_imports = ["sklearn"]
autodoc_typehints = "none"
numpydoc_show_class_members = False
