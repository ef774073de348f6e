from backtrail.service.core import Core


class Timeline:
    def __init__(self, core: Core) -> None:
        self._core = core
