"""An archived page as one document for the picker, which runs no scripts and makes no requests.

Replay will not do for pointing, since scripts change the tree that examples are learned from.
"""

from importlib.resources import files

from backtrail.bookmarks.method.tree import Tree
from backtrail.replay.inlining import Inliner, inert
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit

_NUMBER = "data-backtrail-node"
_MAX_BYTES = 24 * 2**20  # of embedded files; later ones are left out


def static_page(archive: Archive, visit: Visit, tree: Tree, nonce: str) -> str:
    """The page's HTML with its files inlined, its nodes numbered and the picker's script added.

    This changes `tree`.
    """
    dom = tree.dom
    for element in dom.css(f"[{_NUMBER}]"):
        del element.attrs[_NUMBER]
    for node in tree.nodes:
        if node.elements and node.element.is_element_node:
            node.element.attrs[_NUMBER] = str(node.start)
    Inliner(archive, visit, _MAX_BYTES).inline(dom, tree.base_url)
    script = (files("backtrail.bookmarks") / "static" / "bookmarks-pointing.js").read_text("utf-8")
    doctype, html = inert(dom)
    # First, where no unclosed tag of the page can swallow it.
    return f'{doctype}<script type="module" nonce="{nonce}">{script}</script>{html}'
