"""The re-finding game."""

from fastapi import APIRouter

router = APIRouter()
