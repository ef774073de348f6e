"""The browsers that are signed in, and the credentials that stand for each."""

import secrets

from backtrail.store.database import Database
from backtrail.store.digests import keyed_digest
from backtrail.ui.sign_in.interface import SessionsInterface
from backtrail.ui.tokens import is_same

APP = "app"  # the purpose of the credential that opens the app

_ID_LENGTH = 12
_SIGNATURE_LENGTH = 24  # with the id, it has to fit in a host name


class Sessions(SessionsInterface):
    """The signed-in browsers' sessions.

    A session is an id. Its credentials are signed with the token, so a new token ends them.
    """

    def __init__(self, settings: Database, token: str) -> None:
        self._settings = settings
        self._token = token
        rows = settings.rows("SELECT id, proof FROM sessions")
        self._live = {session for session, proof in rows if proof == self._sign(session, "stored")}

    def __len__(self) -> int:
        return len(self._live)

    def __contains__(self, session: str) -> bool:
        return session in self._live

    def start(self) -> str:
        session = secrets.token_hex(_ID_LENGTH // 2)
        row = [session, self._sign(session, "stored")]
        self._settings.execute("INSERT INTO sessions VALUES (?, ?)", row)
        self._live.add(session)
        return session

    def end(self, session: str) -> None:
        self._settings.execute("DELETE FROM sessions WHERE id = ?", [session])
        self._live.discard(session)

    def end_all(self) -> int:
        self._settings.execute("DELETE FROM sessions")
        ended, self._live = self._live, set()
        return len(ended)

    def credential(self, session: str, purpose: str) -> str:
        """A secret that is good for one purpose, for as long as the session lasts."""
        return session + self._sign(session, purpose)

    def verify(self, credential: str, purpose: str) -> str | None:
        """The live session that `credential` was issued to, for this purpose."""
        session = credential[:_ID_LENGTH]
        if session in self._live and is_same(credential, self.credential(session, purpose)):
            return session
        return None

    def _sign(self, session: str, purpose: str) -> str:
        signature = keyed_digest(self._token.encode(), "session", f"{session} {purpose}")
        return signature[:_SIGNATURE_LENGTH]
