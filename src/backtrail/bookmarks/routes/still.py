"""An archived page as a still: its looks, in one document that neither runs nor asks for anything.

Replay will not do for pointing, since scripts change the tree that examples are learned from.
"""

from importlib.resources import files

from backtrail.bookmarks.method.tree import Tree
from backtrail.replay.inlining import Inliner, inert
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit

_NUMBER = "data-backtrail-node"
_MOST_BYTES = 24 * 2**20  # of embedded files; later ones are left out


def still(archive: Archive, visit: Visit, tree: Tree, nonce: str) -> str:
    """Changes `tree`. Each of its nodes gets its number, and our script for pointing is added."""
    dom = tree.dom
    for element in dom.css(f"[{_NUMBER}]"):
        del element.attrs[_NUMBER]
    for node in tree.nodes:
        if node.elements and node.element.is_element_node:
            node.element.attrs[_NUMBER] = str(node.start)
    Inliner(archive, visit, _MOST_BYTES).inline(dom, tree.base_url)
    script = (files("backtrail.bookmarks") / "static" / "bookmarks-pointing.js").read_text("utf-8")
    doctype, html = inert(dom)
    # First, where no unclosed tag of the page can swallow it.
    return f'{doctype}<script type="module" nonce="{nonce}">{script}</script>{html}'
