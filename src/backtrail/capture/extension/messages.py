"""What the extension sends. It was gathered inside hostile pages, so every part has a limit."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, AwareDatetime, Base64Bytes, BaseModel, Field

from backtrail.ingest.events import Navigation
from backtrail.page.urls import resolve
from backtrail.store.exchange import MAX_BODY_BYTES

_CLOCK_SLACK = timedelta(minutes=5)
_MAX_SNAPSHOT_LENGTH = 16_000_000
_MAX_FILES = 20_000


def _web_address(text: str) -> str:
    if (url := resolve(text)) is None:
        raise ValueError("this is not a web address")
    return url


def _plausible(time: datetime) -> datetime:
    if not datetime(2000, 1, 1, tzinfo=UTC) < time < datetime.now(UTC) + _CLOCK_SLACK:
        raise ValueError("the browser's clock is wrong")
    return time.astimezone(UTC)


def _webp(image: bytes) -> bytes:
    if (image[:4], image[8:12]) != (b"RIFF", b"WEBP"):
        raise ValueError("this is not a WebP picture")
    return image


Address = Annotated[str, Field(max_length=16_000), AfterValidator(_web_address)]
_Time = Annotated[AwareDatetime, AfterValidator(_plausible)]
_Seconds = Annotated[float, Field(ge=0, le=86_400)]
_Text = Annotated[str, Field(max_length=2000)]
# A frame is named by its address. One that a script wrote has none, and is named by a number.
_Frames = Annotated[list[Annotated[str, Field(max_length=16_000)]], Field(max_length=1000)]
_Headers = Annotated[list[tuple[str, str]], Field(max_length=1000)]


class PageLoad(BaseModel, frozen=True):
    url: Address
    time: _Time


class View(PageLoad, frozen=True):
    """A page in a tab, from its request or the change of route that led to it."""

    route_of: PageLoad | None = None

    @property
    def load(self) -> PageLoad:
        """The request for its document, which no script can misreport."""
        return self.route_of or self


class HttpExchange(BaseModel):
    """A request and its response as the browser reports them, with the body decoded."""

    url: Address
    time: _Time
    method: str = Field("GET", pattern=r"^[\w-]{1,40}$")
    status: int = Field(200, ge=100, le=999)
    destination: str = Field("", pattern="^[a-z]{0,20}$")  # as in Sec-Fetch-Dest
    request_headers: _Headers = []
    response_headers: _Headers = []
    credentials: _Headers = Field([], repr=False)  # request headers that are never stored
    request_body: Base64Bytes = Field(b"", repr=False)  # only its keyed digest is stored
    body: Base64Bytes = Field(b"", max_length=2 * MAX_BODY_BYTES)
    truncated: Literal["", "length"] = ""
    ip: str = Field("", max_length=100)
    protocol: str = Field("", max_length=40)


class Secrets(BaseModel):
    """The credentials to take out of any body that repeats them. A late capture has none."""

    headers: _Headers = Field([], repr=False)
    typed: list[_Text] = Field([], max_length=100, repr=False)


class Versioned(BaseModel):
    version: Literal[1, 2] = 1  # of this format. The first release's extension sends none.


class _Message(Versioned):
    view: View
    time: _Time
    secrets: Secrets = Secrets(headers=[], typed=[])


class PageMessage(_Message):
    """A message that can begin a visit. A view's first says how the browser got there."""

    navigation: Navigation | None = None
    head: HttpExchange | None = None
    redirects: list[HttpExchange] = Field([], max_length=50)


class Document(PageMessage):
    """The page as it was served."""

    kind: Literal["document"]
    exchange: HttpExchange


class Files(_Message):
    """What a page or frame loaded, and what it used that the browser gave no copy of."""

    kind: Literal["files"]
    within: _Frames = []  # that frame and those around it
    exchanges: list[HttpExchange] = Field([], max_length=_MAX_FILES)
    cached: list[Address] = Field([], max_length=_MAX_FILES)


class FrameSnapshot(BaseModel):
    url: Address  # the frame's, with a parameter that names this state of it
    html: str = Field(max_length=_MAX_SNAPSHOT_LENGTH)
    within: _Frames = []  # itself and those around it
    names: _Frames = []  # all by which its files may name it


class Snapshot(PageMessage):
    kind: Literal["snapshot"]
    html: str = Field(min_length=1, max_length=_MAX_SNAPSHOT_LENGTH)
    frames: list[FrameSnapshot] = Field([], max_length=100)
    layout: str = Field("", max_length=_MAX_SNAPSHOT_LENGTH)
    is_remnant: bool = False  # only the paragraphs that no whole snapshot caught


class Screenshot(_Message):
    kind: Literal["screenshot"]
    within: _Frames = []  # the frames that it may show
    image: Annotated[Base64Bytes, Field(max_length=2**21), AfterValidator(_webp)]


class AddressChange(_Message):
    """A page's scripts have changed its address, and it is still the same page."""

    kind: Literal["move"]
    address: Address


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


Message = Annotated[
    Document | Files | Snapshot | Screenshot | AddressChange | Reading | Click,
    Field(discriminator="kind"),
]


class StateRequest(Versioned):
    known: str | None = None  # the tag of the state that the extension has
    is_browsing: bool = False  # whether a page was opened since it last asked


class Page(BaseModel):
    url: Address
