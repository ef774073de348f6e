"""The pages of semantic bookmarks."""

from fastapi import APIRouter

from backtrail.web.pages.bookmarks import digest, editing, feed, picker

router = APIRouter()
for page in (digest, editing, feed, picker):
    router.include_router(page.router)
