class Refusal(Exception):
    """An HTTP status, and its cause in words."""

    def __init__(self, status: int, cause: str) -> None:
        self.status, self.cause = status, cause
