"""Sphinx's settings. `make docs` runs Doxygen and then Sphinx, and treats warnings as errors."""

import sys
from pathlib import Path

import usmem

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS / "_ext"))

project = "usmem"
release = usmem.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "breathe",
    "name_links",
    "native_entries",
    "public_names",
    "repository_links",
    "signatures",
]

myst_heading_anchors = 4
# Dashes only: curly quotes would spoil strings such as "cuda" in docstrings.
smartquotes_action = "D"

# A reference to a name that does not exist is a broken link, unless the name is another library's.
nitpicky = True
nitpick_ignore_regex = [
    ("py:(class|exc|data)", r"(?!usmem\.[A-Za-z]).*"),
    ("py:.*", r"(numpy|torch|cupy|jax|dpctl|mpi4py)\..*"),
    ("(c|cpp):identifier", ".*"),
]
default_role = "literal"

PROTOCOLS = """
    array array_interface arrow_c_array arrow_c_device_array arrow_c_schema cuda_array_interface
    cuda_stream dlpack dlpack_device sycl_usm_array_interface
"""
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "special-members": ",".join(f"__{name}__" for name in PROTOCOLS.split()),
    "private-members": "_get_capsule,_pointer",
}
autodoc_member_order = "groupwise"
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

breathe_projects = {"usmem": DOCS.parent / "build/doxygen/xml"}
breathe_default_project = "usmem"
breathe_domain_by_extension = {"h": "c", "hpp": "cpp"}
breathe_show_include = False

html_theme = "furo"
html_title = f"usmem {release}"
html_static_path = ["_static"]
html_css_files = ["usmem.css"]
html_copy_source = False
html_show_copyright = False
copybutton_exclude = ".linenos, .gp, .go"
