"""The API, a file for each subject, and what its handlers ask to be given."""

from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from shotindex.app.keeper import Keeper
from shotindex.app.view import View

Json = dict[str, Any]


async def _keeper(request: Request) -> Keeper:
    return request.app.state.keeper


async def _view(request: Request) -> View:
    keeper = await _keeper(request)
    return keeper.latest or await run_in_threadpool(keeper.view)


TheKeeper = Annotated[Keeper, Depends(_keeper)]
TheView = Annotated[View, Depends(_view)]
