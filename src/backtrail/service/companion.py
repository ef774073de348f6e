from backtrail.service.core import Core


class Companion:
    def __init__(self, core: Core) -> None:
        self._core = core
