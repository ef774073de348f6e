import asyncio

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from backtrail.bookmarks.service import Bookmarks
from backtrail.ingest.annotations import Annotation, Highlight
from backtrail.page.quotes import TextQuote
from backtrail.replay.library import Library
from backtrail.stars.service import Stars
from tests.support.exchanges import page
from tests.support.service import browse, command, opened

FRONT, STORY = "https://paper.test/", "https://paper.test/otters"
HEADLINES = "<ul id=top>" + "".join(
    f"<li><a href=/{name}>The {name} are back in the river</a>"
    for name in ("otters", "eels", "pike")
)


def test_an_assistant_can_search_read_and_change_nothing(home, capfd):
    with opened(home) as backtrail:
        browse(
            backtrail,
            page(FRONT, "Today", markup=HEADLINES),
            page(STORY, "They eat <b>crayfish</b>.", request={"Referer": FRONT}, time=9),
        )
        backtrail.get(Bookmarks).add("headlines", backtrail.get(Library).visit(FRONT), "#top")
        added = Annotation(("food",), "Hungry", (Highlight(TextQuote("crayfish")),))
        backtrail.get(Stars).star(STORY, None, added)

    async def converse():
        program, *arguments = command(home, "mcp")
        server = StdioServerParameters(command=program, args=arguments)
        async with stdio_client(server) as streams, ClientSession(*streams) as assistant:
            await assistant.initialize()
            assert all(t.annotations.readOnlyHint for t in (await assistant.list_tools()).tools)

            async def ask(tool, **arguments):
                return (await assistant.call_tool(tool, arguments)).structuredContent

            (result,) = (await ask("search", query="crayfish"))["results"]
            assert (result["url"], result["passage"]) == (STORY, "They eat crayfish.")
            assert result["link"].endswith(
                f"/web/20260301120009/{STORY}#:~:text=They%20eat%20crayfish."
            )
            (star,) = (await ask("list_stars", tag="food"))["stars"]
            assert (star["note"], star["highlights"][0]["link"][-8:]) == ("Hungry", "crayfish")
            assert "They eat **crayfish**." in (await ask("read_page", url=STORY))["result"]
            assert (await ask("list_trails"))["trails"][0]["pages"] == [FRONT, STORY]
            assert (await ask("get_bookmark", name="headlines", url=FRONT))["links"][0] == STORY
            missing = await assistant.call_tool("read_page", {"url": "nowhere.test"})
            assert missing.isError
            assert "not a page in the archive" in missing.content[0].text

    with capfd.disabled():  # the client hands the server a real standard error
        asyncio.run(converse())
