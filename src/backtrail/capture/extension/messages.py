"""What the extension sends. It was gathered inside hostile pages, so every part has a limit."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, Base64Bytes, BaseModel, Field

from backtrail.page.urls import resolve

_CLOCK_SLACK = timedelta(minutes=5)
_MAX_SNAPSHOT_LENGTH = 16_000_000


def _web_address(text: str) -> str:
    if (url := resolve(text)) is None:
        raise ValueError("this is not a web address")
    return url


def _past(time: datetime) -> datetime:
    if not datetime(2000, 1, 1, tzinfo=UTC) < time < datetime.now(UTC) + _CLOCK_SLACK:
        raise ValueError("the browser's clock is wrong")
    return time.astimezone(UTC)


def _webp(image: bytes) -> bytes:
    if (image[:4], image[8:12]) != (b"RIFF", b"WEBP"):
        raise ValueError("this is not a WebP picture")
    return image


Address = Annotated[str, Field(max_length=16_000), AfterValidator(_web_address)]
_Time = Annotated[AwareDatetime, AfterValidator(_past)]
_Seconds = Annotated[float, Field(ge=0, le=86_400)]
_Text = Annotated[str, Field(max_length=2000)]


class Opening(BaseModel, frozen=True):
    url: Address
    time: _Time


class View(Opening, frozen=True):
    """A page in a tab, from its request or the change of route that led to it."""

    route_of: Opening | None = None

    @property
    def load(self) -> Opening:
        """The request for its document, which no script can misreport."""
        return self.route_of or self


class _Message(BaseModel):
    version: Literal[1] = 1  # of this format. The first release's extension sends none.
    view: View
    time: _Time


class Snapshot(_Message):
    kind: Literal["snapshot"]
    html: str = Field(min_length=1, max_length=_MAX_SNAPSHOT_LENGTH)
    layout: str = Field("", max_length=_MAX_SNAPSHOT_LENGTH)
    is_remnant: bool = False  # only the paragraphs that no whole snapshot caught


class Screenshot(_Message):
    kind: Literal["screenshot"]
    image: Annotated[Base64Bytes, Field(max_length=2**21), AfterValidator(_webp)]


class _Paragraph(BaseModel):
    path: _Text
    text: _Text
    seconds: _Seconds


class ReadingInterval(BaseModel):
    """The body of a "reading" event."""

    seconds: _Seconds
    blocks: list[_Paragraph] = Field([], max_length=2000)
    popup: bool = False


class Reading(_Message):
    kind: Literal["reading"]
    spell: ReadingInterval


class Link(BaseModel):
    """The body of a "click" event."""

    href: Address | Literal[""] = ""
    text: _Text = ""
    context: _Text = ""
    path: _Text = ""
    new_tab: bool = False


class Click(_Message):
    kind: Literal["click"]
    left: View
    link: Link


Message = Annotated[Snapshot | Screenshot | Reading | Click, Field(discriminator="kind")]


class Page(BaseModel):
    url: Address
