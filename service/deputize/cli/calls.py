"""Calling the service from a command."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

import typer

from deputize.api.client import Client, connect
from deputize.system.home import Home

T = TypeVar("T")
TaskId = Annotated[str, typer.Argument(metavar="ID")]


def ask(home: Home, question: Callable[[Client], Awaitable[T]]) -> T:
    async def connected() -> T:
        async with connect(home) as client:
            return await question(client)

    return asyncio.run(connected())
