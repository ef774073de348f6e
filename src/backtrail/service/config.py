"""The optional `config.toml` in the data folder."""

import difflib
import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path

from backtrail.errors import BacktrailError

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}
_RANGES = {"port": (0, 65535), "proxy_port": (0, 65535), "trail_threshold": (0, 1)}


@dataclass(frozen=True, slots=True)
class Config:
    host: str = "127.0.0.1"
    port: int = 8470
    proxy_port: int = 8471
    upstream_ca: str = ""
    loopback_only: bool = False
    meaning: bool = True
    layout: bool = True
    trail_threshold: float = 0.65

    @classmethod
    def read(cls, path: Path) -> "Config":
        try:
            written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            return cls()
        except UnicodeDecodeError:
            raise BacktrailError(f"{path} is not UTF-8. Save it in that encoding.") from None
        except tomllib.TOMLDecodeError as error:
            raise BacktrailError(f"{path} is not valid TOML: {error}.") from None
        kinds = {key: type(default) for key, default in asdict(cls()).items()}
        for key, value in written.items():
            if key not in kinds:
                similar = difflib.get_close_matches(key.lower(), kinds, 1)
                advice = f"Did you mean {similar[0]}?" if similar else f"Use {', '.join(kinds)}."
                raise BacktrailError(f"{path}: there is no setting {key}. {advice}")
            if type(value) is not kinds[key] and (type(value), kinds[key]) != (int, float):
                raise BacktrailError(f"{path}: {key} must be {_KINDS[kinds[key]]}.")
            if (bounds := _RANGES.get(key)) and not bounds[0] <= value <= bounds[1]:
                raise BacktrailError(f"{path}: {key} must be from {bounds[0]} to {bounds[1]}.")
        if written.get("upstream_ca"):
            written["upstream_ca"] = str(path.parent / Path(written["upstream_ca"]).expanduser())
        return cls(**written)
