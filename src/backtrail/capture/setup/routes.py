"""The set-up page, and the downloads of the extension and the proxy's certificate."""

from pathlib import Path

from cryptography.hazmat.primitives.hashes import SHA256
from fastapi import APIRouter, Response

from backtrail.capture.extension.package import Family, extension_package, settings_in
from backtrail.capture.proxy.authority import Authority
from backtrail.capture.proxy.service import ProxyService
from backtrail.ui.frame import Frame, host_name, own_origin
from backtrail.ui.tokens import extension_token

router = APIRouter(prefix="/setup")


@router.get("")
@router.get("/extension")
def setup(frame: Frame, load: str = "") -> Response:
    """Show the set-up page.

    `load` is the folder of an extension that `browse` wrote, and its browser did not load.
    """
    server = frame.core.server
    token = extension_token(frame.core.token)
    # Any site can link here, and must not have its own folder recommended.
    is_ours = load and settings_in(Path(load)).get("pairing", {}).get("token") == token
    certificate = Authority(frame.core.home.path).certificate
    return frame.render(
        "setup/setup.html",
        code=f"{own_origin(frame.request)}/#{token}",
        folder=load if is_ours else "",
        is_firefox="Firefox/" in frame.request.headers.get("user-agent", ""),
        proxy=frame.get(ProxyService).proxy,
        proxy_host=server.host if frame.can_replay else host_name(frame.request),
        network_urls={host: server.url_at(host) for host in server.network_hosts},
        authority=certificate.subject.rfc4514_string().removeprefix("CN="),
        fingerprint=certificate.fingerprint(SHA256()).hex(" ").upper(),
    )


@router.get("/connection")
def connection(frame: Frame) -> Response:
    return frame.render("setup/connection.html", proxy=frame.get(ProxyService).proxy)


@router.get("/extension/backtrail-extension.zip")
def package(browser: Family | None = None) -> Response:
    return Response(extension_package(browser), media_type="application/zip")


@router.get("/backtrail-ca.crt")
def certificate(frame: Frame) -> Response:
    pem = Authority(frame.core.home.path).certificate_path.read_bytes()
    return Response(pem, media_type="application/x-x509-ca-cert")
