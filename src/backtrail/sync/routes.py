"""The sync page: joining a target, the devices, and what is waiting."""

from pathlib import Path

from fastapi import APIRouter, Response

from backtrail.errors import UsageError, about_field
from backtrail.store.encryption import MIN_PASSPHRASE
from backtrail.sync.interface import BucketAccess, parse_target
from backtrail.sync.service import Sync
from backtrail.ui.frame import FormText, Frame

router = APIRouter(prefix="/sync")


@router.get("")
def sync(frame: Frame) -> Response:
    status = frame.get(Sync).status()
    return frame.render("sync/sync.html", status=status, shortest=MIN_PASSPHRASE)


@router.get("/state")
def state(frame: Frame) -> Response:
    return frame.render("sync/state.html", status=frame.get(Sync).status())


@router.post("/join")
def join(
    frame: Frame,
    folder: FormText = "",
    passphrase: FormText = "",
    again: FormText = "",
    forgets: FormText = "",
) -> Response:
    # Another device that is signed in must not name this machine's files.
    if not frame.can_replay:
        raise UsageError("Join on the computer that Backtrail runs on.")
    service, access = frame.get(Sync), BucketAccess()
    with about_field("folder"):
        if not Path(folder.strip()).expanduser().is_absolute():
            raise UsageError(
                "Give the folder's whole path. For a bucket, use `backtrail sync join`."
            )
        target = parse_target(folder)
        is_new = service.is_new(target, access)
    with about_field("again"):
        if is_new and again != passphrase:
            raise UsageError("This makes a new archive there, so type the same passphrase twice.")
    with about_field("passphrase"):
        service.join(target, access, passphrase, share_forgets=forgets != "here")
    return frame.redirect("/sync", f"{'Created' if is_new else 'Joined'} {target}.")


@router.post("/now")
def now(frame: Frame) -> Response:
    frame.get(Sync).wake()
    return frame.redirect("/sync")


@router.post("/remove")
def remove(frame: Frame, device: FormText) -> Response:
    name = frame.get(Sync).remove_device(device).name
    return frame.redirect(
        "/sync", f"Removed {name}. To lock it out too, run “backtrail sync rekey”."
    )


@router.post("/leave")
def leave(frame: Frame) -> Response:
    frame.get(Sync).leave()
    return frame.redirect("/sync", "This computer no longer syncs.")
