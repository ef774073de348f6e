"""Connecting a browser that Backtrail did not start."""

from cryptography.hazmat.primitives.hashes import SHA256
from fastapi import APIRouter, Response

from backtrail.capture.authority import Authority
from backtrail.web.frame import Frame, host_name

router = APIRouter(prefix="/setup")


@router.get("")
def setup(frame: Frame) -> Response:
    presence = frame.backtrail.presence
    certificate = Authority(frame.backtrail.home.path).certificate
    return frame.render(
        "setup/setup.html",
        proxy=presence.proxy,
        proxy_host=presence.host if frame.can_replay else host_name(frame.request),
        network_urls={host: presence.url_at(host) for host in presence.network_hosts},
        authority=certificate.subject.rfc4514_string().removeprefix("CN="),
        fingerprint=certificate.fingerprint(SHA256()).hex(" ").upper(),
    )


@router.get("/connection")
def connection(frame: Frame) -> Response:
    return frame.render("setup/connection.html", proxy=frame.backtrail.presence.proxy)


@router.get("/backtrail-ca.crt")
def certificate(frame: Frame) -> Response:
    pem = Authority(frame.backtrail.home.path).certificate_path.read_bytes()
    return Response(pem, media_type="application/x-x509-ca-cert")
