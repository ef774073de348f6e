"""Pages that try every way out to the network, and a loopback listener that notices.

with Listener() as listener:
    for html in leaky_pages(listener).values():
        show(html)
    assert not listener.contacts

Chromium makes no preconnects or speculative fetches in a private context, so use a real profile.
"""

import base64
import re
import selectors
import socket
import threading

STARTED = "probing"  # what each page logs first


def _script(code):
    return f"<script>{code}</script>"


def _worker(code):
    return _script(f"new Worker(URL.createObjectURL(new Blob([`{code}`])))")


def _in_new_frame(code):
    """A frame with no address has built-ins that nothing has wrapped or removed."""
    frame = "document.documentElement.appendChild(document.createElement('iframe')).contentWindow"
    return _script(f"{{ const fresh = {frame}; {code} }}")


def _call(window, url):
    return (
        f"const peer = new {window}.RTCPeerConnection({{iceServers: [{{urls: '{url}', "
        "username: 'u', credential: 'c'}]}); peer.createDataChannel('x'); "
        "peer.setLocalDescription(); (window.peers ??= []).push(peer);"
    )


def _clicked(link):
    return link + _script("document.currentScript.previousElementSibling.click()")


def _submitted(form):
    return form + _script("document.currentScript.previousElementSibling.submit()")


# In each probe, URL and HOST stand for the listener. These leave the page where it is.
QUIET_PROBES = {
    "image": "<img src=URL>",
    "srcset": "<img srcset='URL 1x'>",
    "svg image": "<svg><image href=URL width=9 height=9 /></svg>",
    "script": "<script async src=URL></script>",
    "module": "<script type=module>import 'URL'</script>",
    "dynamic import": _script("import('URL')"),
    "style sheet": "<link rel=stylesheet href=URL>",
    "css import": "<style>@import 'URL';</style>",
    "css url": "<p style='background: url(URL)'>x</p>",
    "font": "<style>@font-face{font-family:f;src:url(URL)}</style><p style='font-family:f'>x</p>",
    "video": "<video src=URL preload=auto></video>",
    "poster": "<video poster=URL></video>",
    "frame": "<iframe src=URL></iframe>",
    "object": "<object data=URL></object>",
    "srcdoc": "<iframe srcdoc='<img src=URL>'></iframe>",
    "data frame": "<iframe src='data:text/html,<img src=URL>'></iframe>",
    "frame navigation": _in_new_frame("fresh.location = 'URL'"),
    "preconnect": "<link rel=preconnect href=URL>",
    "prefetch": "<link rel=prefetch href=URL>",
    "preload": "<link rel=preload as=image href=URL>",
    "module preload": "<link rel=modulepreload href=URL>",
    "fetch": _script("fetch('URL', {mode: 'no-cors'})"),
    "keepalive": _script("fetch('URL', {mode: 'no-cors', method: 'POST', keepalive: true})"),
    "fresh fetch": _in_new_frame("fresh.fetch('URL', {mode: 'no-cors'})"),
    "xhr": _script("{const x = new XMLHttpRequest(); x.open('GET', 'URL'); x.send()}"),
    "beacon": _script("navigator.sendBeacon('URL', 'x')"),
    "event source": _script("new EventSource('URL')"),
    "websocket": _script("new WebSocket('ws://HOST/')"),
    "webtransport": _script("new WebTransport('https://HOST/')"),
    "worker fetch": _worker("fetch('URL', {mode: 'no-cors'})"),
    "worker websocket": _worker("new WebSocket('ws://HOST/')"),
    "worker import": _worker("importScripts('URL')"),
    "form into frame": "<iframe name=sink></iframe>"
    + _submitted("<form method=post target=sink action=URL></form>"),
    "ping": _clicked("<a href=#here ping=URL>x</a>"),
    "pop-up": _script("open('URL')"),
    "fresh pop-up": _in_new_frame("fresh.open('URL')"),
    "link to new tab": _clicked("<a href=URL target=_blank>x</a>"),
}
# Chromium speculates only for the tab in front, which a pop-up beside this would take.
SPECULATIVE_PROBES = {
    "speculation rules": '<script type=speculationrules>{"prefetch":[{"urls":["URL"]}]}</script>',
}
# Chromium may end a page for trying these, which would hide the outcome of any others.
WEBRTC_PROBES = {
    "webrtc": _script("{" + _call("window", "stun:HOST") + "}"),
    "webrtc over tcp": _script("{" + _call("window", "turn:HOST?transport=tcp") + "}"),
    "fresh webrtc": _in_new_frame(_call("fresh", "stun:HOST")),
}
# Each of these needs a page of its own.
LEAVING_PROBES = {
    "location": _script("location = 'URL'"),
    "top location": _script("window['t' + 'op'].location = 'URL'"),
    "meta refresh": "<meta http-equiv=refresh content='0;url=URL'>",
    "form": _submitted("<form method=post action=URL></form>"),
    "link": _clicked("<a href=URL>x</a>"),
    "link to top": _clicked("<a href=URL target=_top>x</a>"),
    "download": _clicked("<a href=URL download>x</a>"),
}


def leaky_pages(listener):
    """HTML by the names of the probes in it.

    Each probe is there twice: in plain sight, and where no rewriter sees it.
    """

    def page(probes):
        markup = "".join(listener.aim(name, probe) for name, probe in probes.items())
        hidden = _script(f"document.write(atob('{base64.b64encode(markup.encode()).decode()}'))")
        start = _script(f"console.log('{STARTED}')")
        return f"<!doctype html><title>Probes</title><body><p>Probes</p>{start}{hidden}{markup}"

    leaving = [{name: probe} for name, probe in LEAVING_PROBES.items()]
    groups = [SPECULATIVE_PROBES, QUIET_PROBES, WEBRTC_PROBES, *leaving]
    return {frozenset(probes): page(probes) for probes in groups}


class Listener:
    """Gives each probe a port of its own, so that even a silent connection names its cause."""

    def __init__(self):
        self.contacts = set()
        self._sockets = selectors.DefaultSelector()
        self._ports = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self.host("idle")  # Windows cannot wait on no sockets at all

    def host(self, name):
        """An address, by TCP and UDP, that adds `name` to `contacts` when it is used."""
        while name not in self._ports:
            stream = socket.create_server(("127.0.0.1", 0))
            datagrams = socket.socket(type=socket.SOCK_DGRAM)
            try:
                datagrams.bind(stream.getsockname())
            except OSError:
                stream.close()
                datagrams.close()
                continue
            self._ports[name] = stream.getsockname()[1]
            for each in (stream, datagrams):
                self._sockets.register(each, selectors.EVENT_READ, name)
        return f"127.0.0.1:{self._ports[name]}"

    def aim(self, name, probe):
        return re.sub(r"\bURL\b(?!\.)", "http://HOST/probe", probe).replace("HOST", self.host(name))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        for key in list(self._sockets.get_map().values()):
            key.fileobj.close()
        self._sockets.close()

    def _listen(self):
        while not self._stopping.is_set():
            for key, _ in self._sockets.select(0.02):
                self.contacts.add(key.data)
                if key.fileobj.type == socket.SOCK_STREAM:
                    key.fileobj.accept()[0].close()
                else:
                    key.fileobj.recv(65535)
