"""The server's own log, which holds no secret."""

import logging

from tiergate.services.gateway import Gateway


class _RedactingFormatter(logging.Formatter):
    def __init__(self, gateway: Gateway) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._gateway = gateway

    def format(self, record: logging.LogRecord) -> str:
        return self._gateway.ledger.redactor.text(super().format(record))


def install(gateway: Gateway) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter(gateway))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
