"""The interest profile."""

from fastapi import APIRouter

router = APIRouter()
