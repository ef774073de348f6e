from backtrail.service.core import Core


class Trails:
    def __init__(self, core: Core) -> None:
        self._core = core
