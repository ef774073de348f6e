"""Connecting a browser that Backtrail did not start."""

from cryptography.hazmat.primitives.hashes import SHA256
from fastapi import APIRouter, Response

from backtrail.capture.proxy.authority import Authority
from backtrail.capture.proxy.service import ProxyService
from backtrail.ui.frame import Frame, host_name

router = APIRouter(prefix="/setup")


@router.get("")
def setup(frame: Frame) -> Response:
    server = frame.core.server
    certificate = Authority(frame.core.home.path).certificate
    return frame.render(
        "proxy/setup.html",
        proxy=frame.get(ProxyService).proxy,
        proxy_host=server.host if frame.can_replay else host_name(frame.request),
        network_urls={host: server.url_at(host) for host in server.network_hosts},
        authority=certificate.subject.rfc4514_string().removeprefix("CN="),
        fingerprint=certificate.fingerprint(SHA256()).hex(" ").upper(),
    )


@router.get("/connection")
def connection(frame: Frame) -> Response:
    return frame.render("proxy/connection.html", proxy=frame.get(ProxyService).proxy)


@router.get("/backtrail-ca.crt")
def certificate(frame: Frame) -> Response:
    pem = Authority(frame.core.home.path).certificate_path.read_bytes()
    return Response(pem, media_type="application/x-x509-ca-cert")
