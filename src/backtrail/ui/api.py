"""The router and error model that the JSON API's routes share. `/openapi.json` describes them."""

from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer
from pydantic import BaseModel


class Failure(BaseModel):
    error: str


def api_router() -> APIRouter:
    # The dependency only documents the token: `Access` has checked it by now.
    return APIRouter(
        prefix="/api",
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={"4XX": {"model": Failure, "description": "The request was refused."}},
    )
